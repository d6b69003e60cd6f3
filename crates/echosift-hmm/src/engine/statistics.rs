//! What the E-step gathers.

/// The sufficient statistics: how often each thing is expected to have happened, given the
/// sequences. What an emission does not need is empty.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Statistics {
    /// Starts in each state.
    pub start: Vec<f64>,
    /// Each transition, laid out as the chain's matrix is.
    pub transitions: Vec<f64>,
    /// The frames of each Gaussian, or of each state that emits counts.
    pub frames: Vec<f64>,
    /// Each state's symbols or counts; or each Gaussian's sums of `x - mean`, which unlike sums
    /// about zero do not cancel far from it.
    pub sums: Vec<f64>,
    /// Each Gaussian's sums of the products of those, laid out as its variances are.
    pub squares: Vec<f64>,
}

/// The same as a batch adds them up.
#[derive(Default)]
pub struct Sums {
    pub start: Vec<f64>,
    pub transitions: Vec<f64>,
    /// In the order that suits the emission's kernel.
    pub emission: Vec<f64>,
}

impl Sums {
    pub fn zeros(states: usize, emission: usize) -> Self {
        let zeros = |length| vec![0.0; length];
        Self {
            start: zeros(states),
            transitions: zeros(states * states),
            emission: zeros(emission),
        }
    }

    pub fn add(&mut self, more: Self) {
        if self.start.is_empty() {
            *self = more;
            return;
        }
        let add =
            |sums: &mut [f64], more: &[f64]| sums.iter_mut().zip(more).for_each(|(a, b)| *a += b);
        add(&mut self.start, &more.start);
        add(&mut self.transitions, &more.transitions);
        add(&mut self.emission, &more.emission);
    }
}
