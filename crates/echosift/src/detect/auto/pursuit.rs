//! From sightings to pieces of sound.
//!
//! One sound is sighted many times: in boxes of many shapes, at every resolution, on every channel.
//! The clearest sighting is outlined and its region taken out of the signals. Each later one is
//! measured again on what is left, so those that the region explains fall away, its leakage with
//! them, and a weak sound beside a strong one stays.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use super::MOST_MISFIT;
use super::array::Array;
use super::boxes::Hit;
use super::budget::Budget;
use super::outline::{is_pulsed, outline_box, outline_track};
use super::piece::{Piece, Region};
use super::pulses::TrainSearch;
use super::scan::{Lens, Sightings, scan};
use super::scene::Scene;
use super::taken::Taken;
use super::tracks::{Seed, Tracer, Track};
use super::voice::Voice;

/// How often a box is followed. Its other parts have sightings of their own.
const TURNS: u8 = 4;
const MOST_SCANS: usize = 3;
/// A steady line of this power is a tone, and no blur of a train.
const CLEAR_TONE: f64 = 100.0;

enum Clue {
    Box(Hit),
    /// The seeds along a track that have not been followed yet.
    Track(Vec<Seed>),
}

struct Lead {
    /// The excess power in standard deviations of noise, which is greatest for the shape that fits.
    clarity: f32,
    lens: u32,
    turns: u8,
    deferred: bool,
    clue: Clue,
}

impl Ord for Lead {
    fn cmp(&self, other: &Self) -> Ordering {
        self.clarity.total_cmp(&other.clarity)
    }
}

impl PartialOrd for Lead {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Lead {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Lead {}

/// What following a lead comes to.
enum Outcome {
    /// What is left of it is noise.
    Explained,
    /// Some of it has been taken, so that other leads come first.
    Faded(f32),
    /// A region and its surprise.
    Found(Region, f64),
}

/// Adds the leads of one lens.
fn open_leads(scene: &Scene, sightings: &Sightings, index: u32, leads: &mut Vec<Lead>) {
    let Sightings { lens, hits, seeds, .. } = sightings;
    let lead = |clarity, clue| Lead { clarity, lens: index, turns: TURNS, deferred: false, clue };
    leads.extend(
        hits.iter().map(|hit| lead(box_clarity(lens, hit, hit.power.into()), Clue::Box(*hit))),
    );
    let mut running: Vec<(Track, usize)> = Vec::new();
    let mut tracer = Tracer::new(scene, lens);
    for seed in seeds {
        running.retain(|(track, _)| track.frames().end > seed.frame);
        if let Some((_, known)) = running.iter().find(|(track, _)| track.passes(seed, 6))
            && let Clue::Track(seeds) = &mut leads[*known].clue
        {
            seeds.push(*seed);
            continue;
        }
        let track = tracer.trace(seed);
        leads.push(lead(track_clarity(lens, &track), Clue::Track(vec![*seed])));
        running.push((track, leads.len() - 1));
    }
}

/// All the pieces of sound in a scene, in the order in which they were taken out of it.
pub(super) fn pursue(scene: &mut Scene, budget: &Budget, array: &Array) -> Vec<Piece> {
    let mut pieces = Vec::new();
    for _ in 0..MOST_SCANS {
        let sightings = scan(scene, budget);
        let found = follow(scene, &sightings, budget, array);
        // Only where sounds are packed can one have lost all its hits to stronger neighbours.
        let packed =
            found.len() > 2 * budget.most_hits && sightings.iter().any(|each| each.thinned);
        pieces.extend(found);
        if !packed {
            break;
        }
    }
    pieces
}

fn follow(
    scene: &mut Scene,
    sightings: &[Sightings],
    budget: &Budget,
    array: &Array,
) -> Vec<Piece> {
    let mut leads = Vec::new();
    for (index, sightings) in (0..).zip(sightings) {
        open_leads(scene, sightings, index, &mut leads);
    }
    let mut leads = BinaryHeap::from(leads);

    let (mut taken, mut trains) = (Taken::default(), TrainSearch::default());
    while let Some(mut lead) = leads.pop() {
        let lens = &sightings[lead.lens as usize].lens;
        let rival = leads
            .peek()
            .filter(|_| lead.turns > 1)
            .map_or(f32::NEG_INFINITY, |rival| rival.clarity);
        lead.turns = lead.turns.saturating_sub(1);
        let mut followed = None;
        let outcome = match &mut lead.clue {
            Clue::Box(hit) if is_taken(&taken, lens, hit) => Outcome::Explained,
            Clue::Box(hit) => follow_box(scene, lens, budget, hit, rival),
            Clue::Track(seeds) => {
                seeds.retain(|seed| {
                    let (time, band) = (
                        lens.resolution.time(seed.frame..seed.frame + 1),
                        lens.resolution.band(seed.bin..seed.bin + 1),
                    );
                    taken.power_in(time, band) < ACCOUNTED * f64::from(seed.power - 1.0).max(1.0)
                });
                follow_track(scene, lens, budget, seeds, rival, &mut followed)
            }
        };
        let (region, surprise) = match outcome {
            Outcome::Explained => continue,
            Outcome::Faded(clarity) => {
                leads.push(Lead { clarity, ..lead });
                continue;
            }
            Outcome::Found(region, surprise) => (region, surprise),
        };
        let view = &lens.view;
        // A long window shows a train of pulses as a comb of lines. The pulses go first.
        let pulsed = !lead.deferred && is_pulsed(scene, view, &region, budget.rate);
        let steady = !pulsed
            && region.power > CLEAR_TONE
            && region.is_line()
            && budget.duration.is_some_and(|asked| region.time.width() > asked.low / MOST_MISFIT);
        let train = (lead.turns > 0 && !steady)
            .then(|| trains.around(scene, view, budget, &region))
            .flatten();
        let defer = pulsed && train.is_none();
        if (defer || train.is_some())
            && let Clue::Track(seeds) = &mut lead.clue
        {
            seeds.extend(followed);
        }
        if defer {
            let (clarity, turns) = (lead.clarity / 8.0, lead.turns.max(1));
            leads.push(Lead { clarity, deferred: true, turns, ..lead });
            continue;
        }
        let (surprise, parts) = match train {
            Some(train) if train.meets => (surprise.max(train.surprise), train.parts()),
            Some(train) => (train.surprise, train.parts()),
            None => {
                let lenses =
                    sightings.iter().map(|each| &each.lens).filter(|other| other.view == *view);
                (surprise, Voice::of(scene, lenses, view, region, array.bottom).parts())
            }
        };
        for (mut region, role) in parts {
            let hearing = array.take(scene, view, &mut region);
            taken.push(Piece { region, surprise, role, view: view.clone(), hearing });
        }
        if lead.turns > 0 || matches!(lead.clue, Clue::Track(_)) {
            leads.push(lead);
        }
    }
    taken.pieces
}

/// A sighting is dropped if taken regions account for this share of its power.
const ACCOUNTED: f64 = 0.5;

fn is_taken(taken: &Taken, lens: &Lens, hit: &Hit) -> bool {
    let shape = &lens.shapes[usize::from(hit.shape)];
    let (time, band) =
        (lens.resolution.time(shape.frames_of(hit)), lens.resolution.band(shape.bins_of(hit)));
    taken.power_in(time, band) >= ACCOUNTED * f64::from(hit.power - 1.0)
}

/// A lead keeps its turn until it has faded to this share of the next.
const FADED: f32 = 0.8;

fn follow_box(scene: &Scene, lens: &Lens, budget: &Budget, hit: &Hit, rival: f32) -> Outcome {
    let shape = &lens.shapes[usize::from(hit.shape)];
    let cells = lens.power(scene, shape.frames_of(hit), shape.bins_of(hit));
    let power = echosift_simd::sum(&cells) / cells.len() as f64;
    let (surprise, clarity) = (shape.surprise(hit, power), box_clarity(lens, hit, power));
    if surprise < budget.threshold {
        return Outcome::Explained;
    }
    if clarity < FADED * rival {
        return Outcome::Faded(clarity);
    }
    let (time, band) =
        (lens.resolution.time(shape.frames_of(hit)), lens.resolution.band(shape.bins_of(hit)));
    let mut region = outline_box(scene, &lens.view, time, band, hit.usual.into());
    // In unbroken song an outline runs on and on. The sound is then what stands out of the song.
    for share in [0.1, 0.25, 0.5] {
        if region.time.width() > budget.longest_sound && region.power >= 4.0 {
            region = outline_box(scene, &lens.view, time, band, (share * power).max(1.0));
        }
    }
    Outcome::Found(region, surprise)
}

fn follow_track(
    scene: &Scene,
    lens: &Lens,
    budget: &Budget,
    seeds: &mut Vec<Seed>,
    rival: f32,
    followed: &mut Option<Seed>,
) -> Outcome {
    let mut tracer = Tracer::new(scene, lens);
    while !seeds.is_empty() {
        let seed = seeds.remove(seeds.len() / 2);
        if lens.power(scene, seed.frame..seed.frame + 1, seed.bin..seed.bin + 1)[0]
            < 0.25 * seed.power
        {
            continue;
        }
        let track = tracer.trace(&seed);
        let (surprise, clarity) = (track.evidence - lens.track_trials, track_clarity(lens, &track));
        if surprise < budget.threshold {
            seeds.retain(|seed| !track.passes(seed, 4));
        } else if clarity < FADED * rival {
            seeds.insert(seeds.len().div_ceil(2), seed);
            return Outcome::Faded(clarity);
        } else {
            *followed = Some(seed);
            return Outcome::Found(
                outline_track(scene, &lens.view, &lens.resolution, &track),
                surprise,
            );
        }
    }
    Outcome::Explained
}

fn box_clarity(lens: &Lens, hit: &Hit, power: f64) -> f32 {
    let variance = lens.shapes[usize::from(hit.shape)].law.variance() + f64::from(hit.unrest);
    ((power - f64::from(hit.usual)) / variance.sqrt()) as f32
}

/// Measured at the median, so that one loud cell does not make a track the clearest sighting of it.
fn track_clarity(lens: &Lens, track: &Track) -> f32 {
    let typical =
        (2.0 * super::quantile(&mut track.powers.clone(), 0.5)).min(track.mean_power() as f32);
    1.2 * (typical - 1.0) * ((track.powers.len() * lens.view.len()) as f32).sqrt()
}
