//! How clearly a sound is a ridge: a contour that stands out of its spectrogram across frequency,
//! which a burst of noise does not, and along time, which a steady line does not.

use std::ops::Range;

use echosift_hmm::Lattice;
use echosift_signal::{Frames, Region};
use echosift_simd::prelude::*;

use crate::detect::auto::background::{Resolution, Scene, View};
use crate::detect::auto::scan::Flanks;

/// The distances of the frames that a cell is compared with.
const FLANK: Range<usize> = 4..13;
/// A cell's likelihood ratio is the square of its contrast over `EVEN`, since clutter's tail is a
/// power law. `CAP` makes a ridge long rather than loud, and `GAP` carries it over a faded cell.
const EVEN: f32 = 1.55;
const CAP: f32 = 60.0;
const GAP: f32 = 0.2;

/// The log-likelihood ratio of the best ridge in a box, through the window that suits it best.
pub fn ridge(scene: &Scene, view: &View, Region { time, band }: Region) -> f64 {
    // A sweep across the box is sharpest through about this window, and a harmonic through a longer one.
    let square =
        ((0.85 * (time.width() / band.width()).sqrt()) as usize).next_power_of_two().max(16);
    let longest = scene.ladder[scene.ladder.len() - 1].0.min((time.width() / 1.5) as usize);
    let evidence = |at @ Resolution(size): Resolution| {
        let (frames, bins) =
            (scene.frames_in(at, time), at.bins_in(band.widened(1.0 / size as f64)));
        let width = (bins.len() + 20).next_multiple_of(Lattice::LANES).min(size);
        let first = ((bins.start + bins.end).saturating_sub(width) / 2).min(size - width);
        let rows = frames.start.saturating_sub(FLANK.end - 1)
            ..scene.frames(at).min(frames.end + FLANK.end - 1);
        let power = scene.power(view, at, rows.clone(), first..first + width);
        let own = [
            frames.start - rows.start..frames.end - rows.start,
            bins.start - first..bins.end - first,
        ];
        dispatch!(Level::new(), simd => forward(simd, &power, own, (view.signals.len() as f32).sqrt()))
    };
    let sizes = [square, 2 * square].into_iter().filter(|&size| size <= longest);
    // The bound keeps a loud ridge from gaining by how its frames happen to be counted.
    sizes
        .map(Resolution)
        .map(evidence)
        .fold(0.0, f64::max)
        .min(5.0 * (time.width() * band.width()).sqrt())
}

/// `stretch` gives the mean power of several signals the spread of one's.
#[simd]
fn forward<S: Simd>(simd: S, power: &Frames, own: [Range<usize>; 2], stretch: f32) -> f64 {
    let ([frames, bins], width) = (own, power.width);
    let mut running = vec![0.0; power.values.len() + width];
    for (index, row) in power.rows().enumerate() {
        let (before, after) = running[index * width..].split_at_mut(width);
        after.iter_mut().zip(before.iter().zip(row)).for_each(|(sum, (a, b))| *sum = a + b);
    }
    let mut steady = Frames::zeros(frames.len(), width);
    for (frame, steady) in frames.clone().zip(steady.rows_mut()) {
        let [a, b] = [FLANK.end, FLANK.start].map(|distance| (frame + 1).saturating_sub(distance));
        let [c, d] = [FLANK.start, FLANK.end].map(|distance| power.len().min(frame + distance));
        let (share, [a, b, c, d]) = (
            1.0 / (b - a + d - c).max(1) as f32,
            [a, b, c, d].map(|end| &running[end * width..][..width]),
        );
        (0..width).for_each(|bin| steady[bin] = (b[bin] - a[bin] + d[bin] - c[bin]) * share);
    }
    // Across frequency the mean is of amplitudes, so that other harmonics count for little.
    let (mut ratios, mut steady) =
        (power.excerpt(frames).values, steady.values.as_chunks().0.iter());
    ratios.iter_mut().for_each(|power| *power = power.sqrt());
    Flanks::default().map(
        simd,
        &mut ratios,
        width,
        f32::MAX,
        #[inline(always)]
        |cells, across| {
            let steady = f32x16::load_array_ref(simd, steady.next().expect("the shapes agree"));
            let contrast = cells * cells / (across * across * 1.5).max(steady).max(1.0);
            let contrast = ((contrast - 1.0) * stretch + 1.0).max(0.0) * (1.0 / EVEN);
            (contrast * contrast).min(CAP) + GAP
        },
    );

    let (mut lattice, mut scaled, mut best, mut scale, mut birth) =
        (Lattice::new(width), 0.0, 0.0f32, 1.0, 1.0f32);
    for ratios in ratios.chunks_exact_mut(width) {
        ratios[..bins.start].fill(0.0);
        ratios[bins.end..].fill(0.0);
        // The sums are kept near 1, and the logarithm of what they were divided by beside them.
        let greatest = lattice.step(simd, ratios, scale, birth);
        (best, scale) = (best.max(scaled + greatest.ln()), greatest.max(1.0).recip());
        (scaled, birth) = (scaled + greatest.ln().max(0.0), (birth * scale).max(1e-20));
    }
    best.into()
}
