//! Emissions to start training from, estimated from the data.

use echosift_learn::{KMeans, KMeansOptions};
use echosift_simd::squared_distance;
use rand::Rng;

use crate::emission::{Sealed, slices};
use crate::error::ensure;
use crate::limits::{MAX_PARAMETERS, check_frames, check_not_empty, check_states};
use crate::{Discrete, Mixture, Result, Statistics, Training};

/// k-means sees about this many frames a Gaussian at most. Baum-Welch refines with all of them.
const FRAMES_PER_GAUSSIAN: usize = 256;
const KMEANS_ITERATIONS: usize = 10;
/// The frames times states that repeated clusterings may take in all.
const RETRY_BUDGET: usize = 1 << 17;

impl Discrete {
    /// The start for a left-right model: each sequence is cut into `states` equal parts, and each
    /// state counts the symbols of its part, from 1.
    pub fn segmental(
        states: usize,
        symbols: usize,
        sequences: &[impl AsRef<[u32]>],
    ) -> Result<Self> {
        Self::count_segments(states, symbols, &slices(sequences))
    }

    fn count_segments(states: usize, symbols: usize, sequences: &[&[u32]]) -> Result<Self> {
        let mut table = Self::weighted(states, symbols, &mut || 1.0)?;
        let mut counts = vec![1.0; states * symbols];
        for sequence in sequences {
            table.check(sequence)?;
            for (t, &symbol) in sequence.iter().enumerate() {
                counts[t * states / sequence.len() * symbols + symbol as usize] += 1.0;
            }
        }
        let found = &mut Statistics { sums: counts, ..Statistics::default() };
        table.maximise(found, &Training::default());
        Ok(table)
    }
}

impl Mixture {
    /// The start for an ergodic or circular model: k-means shares the frames out among the states,
    /// then each state's among its components.
    pub fn kmeans(
        states: usize,
        components: usize,
        dimensions: usize,
        sequences: &[impl AsRef<[f32]>],
        random: &mut dyn Rng,
    ) -> Result<Self> {
        let frames = Frames::new(states, components, dimensions, &slices(sequences))?;
        frames.mixture(&frames.clusters(&frames.standardised, states, random), random)
    }

    /// The start for a left-right model: each sequence is cut into `states` equal parts, and
    /// k-means shares each state's frames out among its components.
    pub fn segmental(
        states: usize,
        components: usize,
        dimensions: usize,
        sequences: &[impl AsRef<[f32]>],
        random: &mut dyn Rng,
    ) -> Result<Self> {
        let frames = Frames::new(states, components, dimensions, &slices(sequences))?;
        frames.mixture(&frames.segments, random)
    }
}

/// A sample of the training frames, and the shape of the mixture that is wanted.
struct Frames {
    states: usize,
    components: usize,
    dimensions: usize,
    /// Frames less `mean`, in units of `deviation`: no dimension counts for more by its unit.
    standardised: Vec<f32>,
    /// Which of its sequence's `states` equal parts each frame is from.
    segments: Vec<u32>,
    mean: Vec<f64>,
    deviation: Vec<f64>,
}

impl Frames {
    fn new(
        states: usize,
        components: usize,
        dimensions: usize,
        sequences: &[&[f32]],
    ) -> Result<Self> {
        check_states(states)?;
        ensure!(
            (1..=MAX_PARAMETERS / states).contains(&components.saturating_mul(dimensions)),
            Option,
            "a state cannot have {components} Gaussians of {dimensions} dimensions"
        );
        sequences.iter().try_for_each(|sequence| check_frames(sequence, dimensions))?;
        check_not_empty(sequences)?;

        let total = sequences.iter().map(|sequence| sequence.len() / dimensions).sum::<usize>();
        let share = (FRAMES_PER_GAUSSIAN * states * components) as f64 / total as f64;
        // Steps of the golden ratio spread the sample evenly, and lock on to no period of the data.
        let mut phase = 0.0;
        let (mut values, mut segments) = (Vec::new(), Vec::new());
        for sequence in sequences {
            for (t, frame) in sequence.chunks(dimensions).enumerate() {
                if phase < share {
                    values.extend_from_slice(frame);
                    segments.push((t * states * dimensions / sequence.len()) as u32);
                }
                phase += 0.618_033_988_749_895;
                phase -= f64::from(phase >= 1.0);
            }
        }
        let (mean, variance) = moments(values.chunks(dimensions), dimensions);
        let least = Training::default().min_variance;
        let deviation: Vec<_> =
            variance.iter().map(|variance| variance.max(least).sqrt()).collect();
        for frame in values.chunks_mut(dimensions) {
            for ((x, mean), deviation) in frame.iter_mut().zip(&mean).zip(&deviation) {
                *x = ((f64::from(*x) - mean) / deviation) as f32;
            }
        }
        Ok(Self { states, components, dimensions, standardised: values, segments, mean, deviation })
    }

    /// Each frame's cluster, by the tightest of several clusterings. Training seldom recovers from
    /// two Gaussians on one cluster, which matters most when they are few, and trying again is cheap.
    fn clusters(&self, frames: &[f32], centres: usize, random: &mut dyn Rng) -> Vec<u32> {
        let most = if centres > 1 { 10 } else { 1 };
        let tries = (RETRY_BUDGET / (self.segments.len() * self.states)).clamp(1, most);
        let attempt = |_| {
            let options =
                KMeansOptions { centres, iterations: KMEANS_ITERATIONS, seed: random.next_u64() };
            let model = KMeans::fit(frames, self.dimensions, options);
            let labels = model.assign(frames);
            let centre = |label: u32| {
                &model.centres()[label as usize * self.dimensions..][..self.dimensions]
            };
            let frames = frames.chunks(self.dimensions).zip(&labels);
            let spread: f32 =
                frames.map(|(frame, &label)| squared_distance(frame, centre(label))).sum();
            (spread, labels)
        };
        (0..tries).map(attempt).min_by(|a, b| a.0.total_cmp(&b.0)).expect("there is a try").1
    }

    fn members<'a>(&self, frames: &'a [f32], labels: &[u32], label: usize) -> Vec<&'a [f32]> {
        let labelled = frames.chunks(self.dimensions).zip(labels);
        labelled.filter(|&(_, &own)| own as usize == label).map(|(frame, _)| frame).collect()
    }

    /// The mixture in which each frame belongs to the state that `labels` gives it.
    fn mixture(&self, labels: &[u32], random: &mut dyn Rng) -> Result<Mixture> {
        let (mut weights, mut means, mut variances) = (Vec::new(), Vec::new(), Vec::new());
        for state in 0..self.states {
            let own = self.members(&self.standardised, labels, state).concat();
            let parts =
                if own.is_empty() { vec![] } else { self.clusters(&own, self.components, random) };
            for component in 0..self.components {
                // One imagined frame with the spread of all the data keeps a lone frame's Gaussian
                // broad, and makes an empty one the Gaussian of all the data.
                let members = self.members(&own, &parts, component);
                let count = members.len() as f64;
                let (mean, variance) = moments(members.into_iter(), self.dimensions);
                weights.push((count + 1.0) / (parts.len() + self.components) as f64);
                for (d, deviation) in self.deviation.iter().enumerate() {
                    means.push(self.mean[d] + deviation * mean[d]);
                    variances.push(deviation.powi(2) * (count * variance[d] + 1.0) / (count + 1.0));
                }
            }
        }
        Mixture::new(self.components, self.dimensions, weights, means, variances)
    }
}

/// The mean and variance of each dimension (Welford), or zeros if there are no frames.
fn moments<'a>(frames: impl Iterator<Item = &'a [f32]>, dimensions: usize) -> (Vec<f64>, Vec<f64>) {
    let (mut means, mut variances) = (vec![0.0; dimensions], vec![0.0; dimensions]);
    for (seen, frame) in frames.enumerate() {
        let share = 1.0 / (seen + 1) as f64;
        for ((&x, mean), variance) in frame.iter().zip(&mut means).zip(&mut variances) {
            let step = f64::from(x) - *mean;
            *mean += share * step;
            *variance = (1.0 - share) * (*variance + share * step * step);
        }
    }
    (means, variances)
}
