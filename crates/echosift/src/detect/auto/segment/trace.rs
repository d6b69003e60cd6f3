//! Judges a candidate in what is left of a scene, and follows the track through it to both its ends.

use std::ops::Range;

use echosift_hmm::Lattice;
use echosift_learn::argmax;
use echosift_signal::Region;
use echosift_simd::prelude::*;

use crate::detect::auto::background::{Resolution, Scene, View};
use crate::detect::auto::parameters::TRACE_GAIN;
use crate::detect::auto::scan::{Budget, Candidate, Emission, Flanks, track_bins};

/// The bins that a trace keeps in sight, and the most frames that it goes from its start.
const SIGHT: usize = 32;
const REACH: usize = 96;
/// What each frame must add, in nats. Without it a trace would wander on through noise.
const TOLL: f64 = 0.4;

/// A candidate's significance, if that is still enough, and the extent of its track, if it has one.
pub fn confirm(scene: &Scene, budget: &Budget, found: &Candidate) -> Option<(f64, Option<Region>)> {
    let (view, Region { time, band }) = (&scene.views[found.view], found.region());
    // The mean power at a resolution, and the power, frame and bin of the strongest cell.
    let look = |at: Resolution| {
        let (frames, bins) = (scene.frames_in(at, time), at.bins_in(band));
        let power = scene.power(view, at, frames.clone(), bins.clone()).values;
        let (cell, mean) = (argmax(&power), echosift_simd::sum(&power) / power.len() as f64);
        (mean, (power[cell], frames.start + cell / bins.len(), bins.start + cell % bins.len(), at))
    };
    let (mean, mut best) = look(found.resolution);
    let as_box = found.cells.test.map(|test| test.significance(mean));
    as_box.is_none_or(|significance| significance >= budget.threshold).then_some(())?;
    // A tone is traced through the next longer window, if it stands higher there.
    let too_short = found.resolution.0 > 1 && track_bins(scene, found.resolution).is_none();
    if let Some(&longer) = scene.ladder.iter().find(|&&it| too_short && it > found.resolution) {
        best = Some(look(longer).1).filter(|finer| finer.0 > 1.5 * best.0).unwrap_or(best);
    }
    let (power, frame, bin, at) = best;
    if at.0 < SIGHT {
        return Some((as_box?, None));
    }
    let (emission, scale) = (budget.emission(view.signals.len()), (100.0 / power).min(1.0));
    let (tracer, reach) =
        (Tracer { scene, view, emission, at, scale }, REACH.min(scene.longest as usize / at.hop()));
    let mut bins = bin..bin + 1;
    let earlier: Vec<usize> = (frame.saturating_sub(reach)..=frame).rev().collect();
    let later: Vec<usize> = (frame + 1..scene.frames(at).min(frame + reach)).collect();
    let [before, after] = [earlier, later].map(|frames| tracer.pass(&frames, bin, &mut bins));
    let as_track = before.1 + after.1 + TRACE_GAIN - budget.track_trials(scene, found.view, at);
    (as_box.is_some() || as_track >= budget.threshold - 2.0).then_some(())?;

    let scanned = track_bins(scene, at).map_or(f64::MIN, |_| as_track);
    let time = at.time(frame + 1 - before.0.max(1)..frame + 1 + after.0);
    let track = Region { time: time.widened(-0.48 * at.hop() as f64), band: at.band(bins) };
    let is_track = as_track > budget.threshold - 8.0;
    Some((as_box.unwrap_or(budget.threshold).max(scanned), is_track.then_some(track)))
}

struct Tracer<'a> {
    scene: &'a Scene<'a>,
    view: &'a View,
    emission: Emission,
    at: Resolution,
    /// What the powers are multiplied by, so that a loud track ends where it has faded and not where
    /// its echoes reach the noise.
    scale: f32,
}

impl Tracer<'_> {
    /// The forward algorithm from one bin, for as long as it gains. Returns for how many frames that
    /// is and the log-likelihood ratio, and widens `visited` to the bins in which the track showed.
    fn pass(&self, frames: &[usize], start: usize, visited: &mut Range<usize>) -> (usize, f64) {
        let centred = |bin: usize| bin.saturating_sub(SIGHT / 2).min(self.at.0 - SIGHT);
        let (mut offset, mut lattice, mut flanks) =
            (centred(start), Lattice::new(SIGHT), Flanks::default());
        lattice.set(start - offset..start - offset + 1, 1.0);
        let (mut evidence, mut total, mut best, mut count) = (0.0, 1.0, (0, 0.0), 0);
        // A faint track may fade for a while, but a gap in a loud one is the end.
        let (patience, mut bins) = (2 + (5.0 * self.scale) as usize, visited.clone());
        for group in frames.chunks(8) {
            let (first, aligned) = (group[0].min(group[group.len() - 1]), offset & !15);
            let seen = aligned.saturating_sub(SIGHT)..self.at.0.min(aligned + 80);
            let mut power =
                self.scene.power(self.view, self.at, first..first + group.len(), seen.clone());
            power.values.iter_mut().for_each(|power| *power *= self.scale);
            dispatch!(Level::new(), simd => self.emission.apply(simd, &mut power.values, seen.len(), &mut flanks));
            for frame in group {
                let ratios = &power.row(frame - first)[offset - seen.start..][..SIGHT];
                dispatch!(Level::new(), simd => lattice.step(simd, ratios, 1.0 / total, 0.0));
                (total, count) = (lattice.totals.iter().sum(), count + 1);
                evidence += f64::from(total).ln();
                let bin = offset + argmax(&lattice.totals);
                bins = if total > 1.5 { bins.start.min(bin)..bins.end.max(bin + 1) } else { bins };
                if evidence - best.1 > TOLL * (count - best.0) as f64 {
                    (best, *visited) = ((count, evidence), bins.clone());
                } else if count >= best.0 + patience {
                    return best;
                }
                let moved = centred(bin).clamp(seen.start, seen.end - SIGHT);
                if moved.abs_diff(offset) > SIGHT / 8 {
                    lattice.shift(moved as isize - offset as isize);
                    offset = moved;
                }
            }
        }
        best
    }
}
