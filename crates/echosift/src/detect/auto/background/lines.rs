//! Narrow lines, which fade and wander from bin to bin. Whitening leaves a line with the power of the
//! whole bin that it lies in, which a longer window then gathers into one narrow bin.

use std::ops::Range;

use echosift_signal::{Frames, largest, quantile};
use echosift_simd::quantile_of;

use super::scene::{Resolution, Scene, View};
use crate::detect::auto::parameters::LINE_WANDER;

/// The consecutive spectra in an average.
const GROUP: usize = 8;
/// The fractions of its multiples never fall into step with a period.
const GOLDEN: f64 = 0.618_033_988_749_895;

/// A view of some signals, with their lines evened out at each long window.
pub fn view(scene: &Scene, signals: Range<usize>) -> View {
    let plain = View { signals, line_gains: Vec::new() };
    let gains = |&resolution: &Resolution| {
        let (frames, bins) = (scene.frames_in(resolution, scene.held), scene.bins(resolution));
        let groups = (frames.len() / GROUP).min((frames.len() / GROUP / 4).clamp(6, 12));
        (resolution.0 > scene.whitened && groups >= 4).then_some(())?;
        // Evenly spaced groups could all fall on calls that come at even intervals.
        let place =
            |group: usize| (group as f64 + (group.pow(2) as f64 * GOLDEN).fract()) / groups as f64;
        let first =
            |group: usize| frames.start + (place(group) * (frames.len() - GROUP) as f64) as usize;
        let group = |first: usize| scene.power(&plain, resolution, first..first + GROUP, 0..bins);
        let spectra: Vec<Frames> = (0..groups).map(first).map(group).collect();
        let rows: Vec<&[f32]> = spectra.iter().flat_map(|group| group.rows()).collect();
        let levels = usual_levels(&rows, 0.75, plain.signals.len());
        let chance = 1.0 + 2.5 / ((rows.len() * plain.signals.len()) as f32).sqrt();
        // Beside a line the noise was pressed down too, and is raised again. A band that is low as a
        // whole was held down on purpose.
        let (near, mut gains) = (4 * resolution.0 / scene.whitened, vec![1.0; resolution.0]);
        for (levels, gains) in levels.chunks(near).zip(gains.chunks_mut(near)) {
            let held_down = (1.0 - levels.iter().sum::<f32>() / levels.len() as f32).max(0.0);
            for (&level, gain) in levels.iter().zip(gains) {
                let lower = (level * chance * chance + held_down).clamp(1e-3, 1.0);
                *gain = if level > chance { level } else { lower }.recip();
            }
        }
        Some((resolution, gains))
    };
    View { line_gains: scene.ladder.iter().filter_map(gains).collect(), ..plain }
}

/// Each bin's usual power among some spectra, each a mean over so many `signals`, with a margin where
/// there is a line. What lasts for less than `1 - share` of them is passed over.
///
/// A bin is judged by the greatest of those within a line's wander: in each spectrum, which shows a
/// strong line wherever it is, and on average, which shows a faint one that stays.
pub fn usual_levels(rows: &[&[f32]], share: f64, signals: usize) -> Vec<f32> {
    let mut means = Frames::zeros(rows.len().div_ceil(GROUP), rows[0].len());
    for (mean, group) in means.rows_mut().zip(rows.chunks(GROUP)) {
        group.iter().for_each(|row| echosift_simd::add_scaled(mean, 1.0 / group.len() as f32, row));
    }
    let some: Vec<&[f32]> = rows.iter().copied().step_by(rows.len().div_ceil(48)).collect();
    let (bins, means): (_, Vec<&[f32]>) = (means.width, means.rows().collect());
    let (mut levels, mut column) = (Vec::with_capacity(bins), Vec::new());
    // Bins are taken a few at a time, so that the work does not grow with the wander.
    while levels.len() < bins {
        let (first, wander) = (levels.len(), 1 + (levels.len() as f64 * LINE_WANDER) as usize);
        let near = first.saturating_sub(wander)..bins.min(first + 2 * wander);
        // A loud call spoils the whole of an average, so more of those are passed over.
        let [single, averaged] =
            [(&some, signals, share), (&means, signals * GROUP, share.min(0.5))].map(
                |(rows, count, share)| {
                    // The greatest of `n` independent cells of noise has the quantile `-ln(1 - share^(1/n))`.
                    let excess = -(-share.powf(1.3 / near.len() as f64)).ln_1p() - 1.0;
                    column.clear();
                    column
                        .extend(rows.iter().map(|row| largest(row[near.clone()].iter().copied())));
                    let of_noise = (1.0 + excess / (count as f64).powf(0.6)) as f32;
                    (quantile(&mut column, share) / of_noise, of_noise)
                },
            );
        levels.resize(bins.min(first + wander), (single.0.max(averaged.0), single.1));
    }
    // A line fades by more than noise does, and fills only one of the bins.
    let with_margins = |first: usize| {
        let reach = 24 + first / 8;
        let near = &levels[(first + 8).saturating_sub(reach)..bins.min(first + 8 + reach)];
        let broad = quantile_of(near.iter().step_by(reach / 12).map(|it| it.0), 0.4);
        let margin =
            move |level: f32, most: f32| (level / (1.3 * broad)).powi(2).max(1.0).min(most);
        levels[first..]
            .iter()
            .take(16)
            .map(move |&(level, single)| level * margin(level, 2.0 * single))
    };
    (0..bins).step_by(16).flat_map(with_margins).collect()
}
