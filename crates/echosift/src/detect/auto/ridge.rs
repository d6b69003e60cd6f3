//! How clearly a sound glides: the evidence of a ridge that stands out of its spectrogram both
//! across frequency, which a burst of noise does not, and along time, which a steady line does not.

use std::ops::Range;

use super::lattice::Lattice;
use super::piece::Extent;
use super::scene::{Resolution, Scene, View};

/// The distances of the cells that a cell is compared with, in bins and in frames.
const FLANK: Range<usize> = 4..13;
/// A cell's likelihood ratio is the square of its contrast over `EVEN`, since clutter's tail is a
/// power law. `CAP` makes a ridge long rather than loud, and `GAP` carries it over a faded cell.
const EVEN: f32 = 2.5;
const CAP: f32 = 60.0;
const GAP: f32 = 0.2;

/// The log-likelihood ratio of the best ridge in a box, through the window that suits it best.
pub(super) fn ridge(scene: &Scene, view: &View, time: Extent, band: Extent) -> f64 {
    // A sweep across the box is sharpest through about this window; each of several harmonics,
    // through a longer one.
    let square = (time.width() / band.width()).sqrt();
    let sizes = Extent::new(0.7 * square, (4.0 * square).min(time.width() / 1.5));
    (4..=scene.longest_window.ilog2())
        .map(|octave| 1 << octave)
        .filter(|&size| sizes.holds(size as f64))
        .map(|size| evidence(scene, view, &scene.resolution(size), time, band))
        .fold(0.0, f64::max)
}

fn evidence(
    scene: &Scene,
    view: &View,
    resolution: &Resolution,
    time: Extent,
    band: Extent,
) -> f64 {
    let (size, hop) = (resolution.size as f64, resolution.hop() as f64);
    let all_frames = resolution.frames(scene.len());
    let frames = Extent::new(time.low / hop - 1.5, time.high / hop - 0.5).samples(all_frames);
    let bins = Extent::new(band.low * size - 0.5, band.high * size + 1.5).samples(resolution.size);
    let around = |own: &Range<usize>, end: usize| {
        own.start.saturating_sub(FLANK.end - 1)..end.min(own.end + FLANK.end - 1)
    };
    let (rows, columns) = (around(&frames, all_frames), around(&bins, resolution.size));
    let power = scene.power(view, resolution, rows.clone(), columns.clone());
    let row = |frame: usize| &power[(frame - rows.start) * columns.len()..][..columns.len()];
    let own = bins.start - columns.start..bins.end - columns.start;

    let stretch = (view.len() as f32).sqrt();
    let mut ratios = vec![0.0; bins.len().next_multiple_of(32)];
    let (mut lattice, mut steady) = (Lattice::new(ratios.len()), vec![0.0; bins.len()]);
    let (mut scaled, mut best, mut greatest) = (0.0f64, 0.0f64, 1.0f32);
    for frame in frames {
        let others = FLANK.flat_map(|distance| [frame.wrapping_sub(distance), frame + distance]);
        let others = others.filter(|other| rows.contains(other));
        let share = (others.clone().count() as f32).recip();
        steady.fill(0.0);
        others.for_each(|other| {
            echosift_simd::add_scaled(&mut steady, share, &row(other)[own.clone()])
        });
        let (cells, total) = (row(frame), echosift_simd::sum(row(frame)) as f32);
        for ((ratio, steady), bin) in ratios.iter_mut().zip(&steady).zip(own.clone()) {
            let near =
                &cells[(bin + 1).saturating_sub(FLANK.start)..cells.len().min(bin + FLANK.start)];
            let across = (total - near.iter().sum::<f32>()) / (cells.len() - near.len()) as f32;
            let contrast =
                (1.0 + (cells[bin] / across.max(*steady).max(1.0) - 1.0) * stretch).max(0.0);
            *ratio = GAP + (contrast / EVEN).powi(2).min(CAP);
        }
        // The sums are kept near 1, and the logarithm of what they were divided by beside them.
        scaled += f64::from(greatest.max(1.0)).ln();
        greatest = lattice.step(&ratios, greatest.max(1.0).recip(), (-scaled).exp() as f32);
        best = best.max(scaled + f64::from(greatest).ln());
    }
    best
}
