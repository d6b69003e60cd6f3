//! The hidden Markov model of a tonal sound: its state is a frequency bin and a slope.
//!
//! The forward algorithm sums the likelihood ratio against noise over every path. Transitions reach
//! only a few neighbours and are the same in every bin, so a step is a stencil with lanes across bins.

use echosift_simd::prelude::*;

/// The slopes, in bins a frame. A fraction is shared between the two nearest bins.
const SLOPES: [f32; 9] = [-2.6, -1.6, -0.85, -0.3, 0.0, 0.3, 0.85, 1.6, 2.6];
/// The probability of turning to each neighbouring slope.
const TURN: f32 = 0.12;
/// The probability that a sound goes on for another frame.
const SURVIVAL: f32 = 0.9;
/// Zeros on each side of a row.
const MARGIN: usize = 8;
/// The signal-to-noise ratio in a cell that the emissions are made for.
const SNR: f32 = 2.0;
/// More power than this counts no more, so that a track is long rather than loud.
const CEILING: f32 = 12.0;

/// The likelihood ratio of a cell on a track to one in noise.
#[derive(Clone, Copy)]
pub(super) struct Emission {
    /// Stretches the mean power of several channels to the spread of one's.
    stretch: f32,
    scale: f32,
}

impl Emission {
    pub fn new(channels: usize) -> Self {
        let count = channels as f64;
        let unscaled = Self {
            stretch: if channels == 1 { 1.0 } else { 1.2 * count.sqrt() as f32 },
            scale: 1.0,
        };
        // Whatever the curve, a mean of 1 in noise makes the forward sum a martingale.
        let powers =
            (0..400).map(|step| (f64::from(step) + 0.5) / 400.0 * (1.0 + 20.0 / count.sqrt()));
        let (total, weighted) = powers.fold((0.0, 0.0), |(total, weighted), power| {
            let density = ((count - 1.0) * power.ln() - count * (power - 1.0)).exp();
            (total + density, weighted + density * f64::from(unscaled.ratio(power as f32)))
        });
        Self { scale: (total / weighted) as f32, ..unscaled }
    }

    /// The first terms of `I0(2 sqrt(SNR power))`, which is the ratio for a steady tone.
    #[inline(always)]
    fn ratio(self, power: f32) -> f32 {
        let x = SNR * (1.0 + (power - 1.0) * self.stretch).clamp(0.0, CEILING);
        self.scale * (1.0 + x * (1.0 + x * (0.25 + x * (1.0 / 36.0 + x * (1.0 / 576.0)))))
    }

    /// Turns a frame's powers into likelihood ratios. A track must stand out from the bins around
    /// it, so that a knock, which raises them all, is no evidence.
    pub fn apply(self, frame: &mut [f32], levels: &mut Vec<f32>) {
        dispatch!(Level::new(), simd => apply(simd, self, frame, levels));
    }
}

#[simd]
fn apply<S: Simd>(simd: S, emission: Emission, frame: &mut [f32], levels: &mut Vec<f32>) {
    let groups = frame.as_chunks_mut::<8>().0;
    let count = groups.len();
    levels.clear();
    levels.resize(2 * count + 4, 0.0);
    let (sums, gains) = levels.split_at_mut(count + 4);
    for (sum, [a, b, c, d, e, f, g, h]) in sums[2..].iter_mut().zip(groups.iter()) {
        *sum = ((a + e) + (c + g)) + ((b + f) + (d + h));
    }
    (sums[0], sums[1], sums[count + 2], sums[count + 3]) =
        (sums[5], sums[4], sums[count - 1], sums[count - 2]);
    let allowed = 8.0 * (1.0 + super::knob("ALLOW", 0.25) as f32 / emission.stretch);
    let (low, high) =
        (|a: f32, b: f32| if a < b { a } else { b }, |a: f32, b: f32| if a < b { b } else { a });
    for (index, gain) in gains.iter_mut().enumerate() {
        let [a, b, c, d, e] =
            [sums[index], sums[index + 1], sums[index + 2], sums[index + 3], sums[index + 4]];
        let (second, third) = (high(low(a, b), low(c, d)), low(high(a, b), high(c, d)));
        let median = high(low(second, third), low(high(second, third), e));
        *gain = allowed / high(median, allowed);
    }
    let _ = simd;
    for (group, gain) in groups.iter_mut().zip(gains) {
        *group = group.map(
            #[inline(always)]
            |power| emission.ratio(power * *gain),
        );
    }
}

/// The forward sums of every state at one frame.
#[derive(Clone)]
pub(super) struct Lattice {
    bins: usize,
    /// A row for each slope, with margins.
    sums: Vec<f32>,
    turned: Vec<f32>,
    /// The sum over the slopes, for each bin.
    pub totals: Vec<f32>,
}

impl Lattice {
    pub fn new(bins: usize) -> Self {
        let sums = vec![0.0; SLOPES.len() * (bins + 2 * MARGIN)];
        Self { bins, turned: sums.clone(), sums, totals: vec![0.0; bins] }
    }

    fn rows(&mut self) -> impl Iterator<Item = &mut [f32]> {
        self.sums
            .chunks_exact_mut(self.bins + 2 * MARGIN)
            .map(|row| &mut row[MARGIN..MARGIN + self.bins])
    }

    /// Gives a bin this sum, shared evenly between the slopes.
    pub fn set(&mut self, bin: usize, sum: f32) {
        self.rows().for_each(|row| row[bin] = sum / SLOPES.len() as f32);
        self.totals[bin] = sum;
    }

    /// Moves every state down by so many bins.
    pub fn shift(&mut self, bins: isize) {
        for row in self.rows() {
            let (length, distance) = (row.len(), bins.unsigned_abs());
            if bins > 0 {
                row.copy_within(distance.., 0);
                row[length - distance..].fill(0.0);
            } else {
                row.copy_within(..length - distance, distance);
                row[..distance].fill(0.0);
            }
        }
    }

    /// Advances a frame. The old sums are multiplied by `scale`, and a new path of weight `birth`
    /// starts in every bin. Returns the greatest of the totals.
    pub fn step(&mut self, ratios: &[f32], scale: f32, birth: f32) -> f32 {
        dispatch!(Level::new(), simd => step(simd, self, ratios, scale, birth))
    }

    /// The sums, to hand to [`Lattice::source`].
    pub fn sums(&self) -> &[f32] {
        &self.sums
    }

    /// The likeliest slope in a bin.
    pub fn slope(&self, sums: &[f32], bin: usize) -> usize {
        let sum = |slope: usize| sums[slope * (self.bins + 2 * MARGIN) + MARGIN + bin];
        (0..SLOPES.len()).max_by(|&a, &b| sum(a).total_cmp(&sum(b))).unwrap_or(0)
    }

    /// The likeliest (bin, slope) one frame before a state, given that frame's sums.
    pub fn source(&self, sums: &[f32], bin: isize, slope: usize) -> (usize, usize) {
        let (whole, fraction) = (SLOPES[slope].floor(), SLOPES[slope] - SLOPES[slope].floor());
        let mut best = (-1.0, 0, slope);
        for (from, share) in
            [(bin - whole as isize, 1.0 - fraction), (bin - whole as isize - 1, fraction)]
        {
            let from = from.clamp(0, self.bins as isize - 1) as usize;
            for other in slope.saturating_sub(1)..SLOPES.len().min(slope + 2) {
                let turn = if other == slope { 1.0 - 2.0 * TURN } else { TURN };
                let weight = share * turn * sums[other * (self.bins + 2 * MARGIN) + MARGIN + from];
                if weight > best.0 {
                    best = (weight, from, other);
                }
            }
        }
        (best.1, best.2)
    }
}

#[simd]
fn step<S: Simd>(simd: S, lattice: &mut Lattice, ratios: &[f32], scale: f32, birth: f32) -> f32 {
    const COUNT: usize = SLOPES.len();
    let Lattice { bins, sums, turned, totals } = lattice;
    let (bins, pitch) = (*bins, *bins + 2 * MARGIN);
    let (stay, turn) = ((1.0 - 2.0 * TURN) * SURVIVAL * scale, TURN * SURVIVAL * scale);
    for slope in 0..COUNT {
        let row = |slope: usize| &sums[slope * pitch + MARGIN..][..bins];
        let sources = row(slope)
            .iter()
            .zip(row(slope.saturating_sub(1)))
            .zip(row((slope + 1).min(COUNT - 1)));
        for (target, ((own, below), above)) in
            turned[slope * pitch + MARGIN..][..bins].iter_mut().zip(sources)
        {
            *target = stay * own + turn * (below + above);
        }
    }
    totals.fill(0.0);
    // Never quite zero, since subnormal numbers are slow.
    let birth = birth / COUNT as f32 + 1e-20;
    for (slope, speed) in SLOPES.into_iter().enumerate() {
        let fraction = speed - speed.floor();
        let start = (slope * pitch + MARGIN).wrapping_add_signed(-speed.floor() as isize);
        let sources = turned[start..][..bins]
            .as_chunks()
            .0
            .iter()
            .zip(turned[start - 1..][..bins].as_chunks().0);
        let targets = sums[slope * pitch + MARGIN..][..bins]
            .as_chunks_mut()
            .0
            .iter_mut()
            .zip(totals.as_chunks_mut().0);
        for (((near, far), (target, total)), ratio) in
            sources.zip(targets).zip(ratios.as_chunks().0)
        {
            let arriving = f32x8::load_array_ref(simd, near)
                .mul_add(1.0 - fraction, f32x8::load_array_ref(simd, far).mul_add(fraction, birth));
            let sum = arriving * f32x8::load_array_ref(simd, ratio);
            sum.store_array(target);
            (sum + f32x8::load_array_ref(simd, total)).store_array(total);
        }
    }
    f32::from_bits(totals.iter().map(|total| total.to_bits()).fold(0, u32::max))
}
