//! Takes the sounds out of a scene one by one, the loudest first.
//!
//! Each is outlined from a candidate and erased. The other candidates are then judged on what is
//! left, so that a sound's many sightings and its leakage give one part, and a weak sound in another
//! band stays.

use echosift_signal::{Interval, Region};

use super::arrivals::Arrivals;
use super::outline::{Outline, Outliner};
use super::timeline::Timeline;
use super::trace::confirm;
use crate::detect::auto::background::{Scene, View};
use crate::detect::auto::scan::{Budget, Candidate, Cells};

/// What one outline holds: a sound, or a harmonic or a pulse of one.
pub struct Part {
    pub outline: Outline,
    /// `None` if it was seen in the overview.
    pub arrivals: Option<Arrivals>,
    /// The greatest significance of its boxes and its tracks.
    pub significance: f64,
    /// What [`pursue`] was asked to measure of it.
    pub shape: f64,
}

/// `shape` measures each part before it is erased.
pub fn pursue(
    scene: &mut Scene,
    budget: &Budget,
    candidates: &[Candidate],
    shape: fn(&Scene, &View, Region) -> f64,
) -> Vec<Part> {
    // Short windows show a loud sound's edges best, and a channel has them sharper than a beam.
    let order = |(index, Candidate { view, resolution, cells }): (usize, &Candidate)| {
        let signals = &scene.views[*view].signals;
        let gain = signals.len() as f32 / if cells.loud { resolution.0 as f32 } else { 1.0 };
        let is_channel = signals.len() == 1 && signals.start < scene.channels;
        let class = u64::from(cells.loud) + u64::from(cells.loud && is_channel);
        (class << 31 | u64::from(((cells.mean_power - 1.0) * gain.sqrt()).to_bits())) << 31
            | index as u64
    };
    let mut queue: Vec<u64> = candidates.iter().enumerate().map(order).collect();
    queue.sort_unstable();
    let (mut parts, mut timeline) = (Vec::<Part>::new(), Timeline::new(scene.len() as f64));
    for found in queue.iter().rev().map(|key| &candidates[(key % (1 << 31)) as usize]) {
        if is_explained(found, &mut parts, &timeline, budget) {
            continue;
        }
        let mut next = confirm(scene, budget, found)
            .map(|(significance, track)| (found.region(), track, significance));
        for _ in 0..32 {
            let Some((seed, track, significance)) = next else { break };
            // To a long window, a sound that repeats is a line. So lines stay in for the others.
            let plain =
                &View { signals: scene.views[found.view].signals.clone(), line_gains: Vec::new() };
            let view =
                if found.resolution.0 > scene.whitened { &scene.views[found.view] } else { plain };
            let outliner = Outliner { scene, view, seed };
            let mut outline = outliner.outline(track);
            // The scan reports only the strongest of a frame's loud cells, so the others are sought here.
            let (beside, evidence) =
                (Region { band: outline.beside.0, ..outline.body }, outline.beside.1);
            next = (found.cells.loud && evidence > 40.0)
                .then(|| (beside, None, evidence - budget.samples_per_hour.ln()));
            // The faintest only count as clutter.
            let may_pass = significance > budget.asked - 2.0;
            may_pass.then(|| outliner.sharpen(&mut outline));
            let shape = if may_pass { shape(scene, plain, outline.body) } else { 0.0 };
            let arrivals = Arrivals::measure(scene, plain, outline.body);
            arrivals.erase(scene, outline.footprint);

            // An event runs from the first arrival to the end of the last.
            outline.body.time = arrivals.spread(outline.body.time);
            outline.footprint.time = arrivals.spread(outline.footprint.time);
            timeline.insert(outline.footprint.time, parts.len());
            parts.push(Part { outline, arrivals: Some(arrivals), significance, shape });
        }
    }
    parts
}

/// Whether a candidate is another sighting of a part, which then gains its significance, or owes
/// its power to the parts that it touches.
fn is_explained(
    found: &Candidate,
    parts: &mut [Part],
    timeline: &Timeline,
    budget: &Budget,
) -> bool {
    let (region, size) = (found.region(), found.resolution.0 as f64);
    let blurred =
        Region { time: region.time.widened(size / 4.0), band: region.band.widened(0.5 / size) };
    let (Cells { mean_power, test, .. }, mut owed) = (&found.cells, 0.0);
    for index in timeline.near(blurred.time) {
        let Part { outline: Outline { footprint, body, energy, .. }, significance, .. } =
            &mut parts[index];
        let holds = |own: Interval, other: Interval, blur| own.widened(blur).holds(other.middle());
        if holds(footprint.time, region.time, size / 4.0)
            && holds(footprint.band, region.band, 1.0 / size)
        {
            // Far above the threshold, the outline says more than any box.
            if *significance < 20.0 && region.time.width() < 2.0 * footprint.time.width() + size {
                let own = test.map_or(budget.threshold, |it| it.significance((*mean_power).into()));
                *significance = significance.max(own);
            }
            return true;
        }
        owed += *energy * blurred.shared_cells(*body) / body.cells();
    }
    test.is_some() && owed > 0.5 * f64::from(mean_power - 1.0) * region.cells()
}
