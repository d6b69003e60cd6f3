//! From sightings to pieces of sound.
//!
//! One sound is sighted many times: in boxes of many shapes, at every resolution, on every channel.
//! The clearest sighting is outlined and its region taken out of the signals. Each later one is
//! measured again on what is left, so those that the region explains fall away, its leakage with
//! them, and a weak sound beside a strong one stays.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use super::array::Array;
use super::boxes::Hit;
use super::budget::Budget;
use super::outline::{outline_box, outline_track};
use super::piece::{Piece, Region};
use super::scan::{Lens, Sightings};
use super::scene::Scene;
use super::tracks::{Seed, Tracer, Track};

/// How many pieces one sighting may give. Its other parts have sightings of their own.
const TURNS: u8 = 3;

#[derive(Clone, Copy)]
enum Clue {
    Box(Hit),
    Track(Seed),
}

#[derive(Clone, Copy)]
struct Lead {
    /// The excess power in standard deviations of noise, which is greatest for the shape that fits.
    clarity: f32,
    lens: u32,
    turns: u8,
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

pub(super) fn pursue(
    scene: &mut Scene,
    sightings: &[Sightings],
    budget: &Budget,
    array: &Array,
) -> Vec<Piece> {
    let mut leads = BinaryHeap::new();
    for (index, Sightings { lens, hits, seeds }) in sightings.iter().enumerate() {
        let lead = |clarity, clue| Lead { clarity, lens: index as u32, turns: TURNS, clue };
        leads.extend(
            hits.iter().map(|hit| lead(box_clarity(lens, hit, hit.power.into()), Clue::Box(*hit))),
        );
        let mut tracks: Vec<(Track, f32)> = Vec::new();
        for seed in seeds {
            tracks.retain(|(track, _)| track.frames().end > seed.frame);
            let known =
                tracks.iter().position(|(track, _)| track.passes(seed)).unwrap_or_else(|| {
                    let track = tracer(scene, lens, budget).trace(seed);
                    let clarity = track_clarity(lens, &track);
                    tracks.push((track, clarity));
                    tracks.len() - 1
                });
            leads.push(lead(tracks[known].1, Clue::Track(*seed)));
        }
    }
    if super::knob("DEBUG", 0.0) > 0.0 {
        eprintln!(
            "leads {} seeds {}",
            leads.len(),
            sightings.iter().map(|s| s.seeds.len()).sum::<usize>()
        );
    }

    let mut pieces = Vec::new();
    while let Some(lead) = leads.pop() {
        let lens = &sightings[lead.lens as usize].lens;
        let rival = leads.peek().map_or(0.0, |rival| rival.clarity);
        let outcome = match &lead.clue {
            Clue::Box(hit) => follow_box(scene, lens, budget, hit, rival),
            Clue::Track(seed) => follow_track(scene, lens, budget, seed, rival),
        };
        match outcome {
            Outcome::Explained => {}
            Outcome::Faded(clarity) => leads.push(Lead { clarity, ..lead }),
            Outcome::Found(mut region, surprise) => {
                let hearing = array.take(scene, &lens.view, &mut region);
                if super::knob("DEBUG", 0.0) > 1.0 {
                    let r = budget.samples_per_hour / 3600.0;
                    let (t, b) = (region.time, region.band());
                    let what = match lead.clue {
                        Clue::Box(h) => format!(
                            "box {}x{}",
                            lens.shapes[h.shape as usize].frames,
                            lens.shapes[h.shape as usize].bins
                        ),
                        _ => "track".into(),
                    };
                    eprintln!(
                        "{:.4} +{:.4} {:.0}-{:.0} w{:.0} p{:.1} s{:.1} c{:.0} {what} n{} v{:?} g{}",
                        (t.low - scene.held.low) / r,
                        t.width() / r,
                        b.low * r,
                        b.high * r,
                        region.width * r,
                        region.power,
                        surprise,
                        lead.clarity,
                        lens.resolution.size,
                        lens.view,
                        region.grain
                    );
                }
                pieces.push(Piece { region, surprise, hearing });
                if lead.turns > 1 {
                    leads.push(Lead { turns: lead.turns - 1, ..lead });
                }
            }
        }
    }
    pieces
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
    Outcome::Found(outline_box(scene, &lens.view, time, band, hit.usual.into()), surprise)
}

fn follow_track(scene: &Scene, lens: &Lens, budget: &Budget, seed: &Seed, rival: f32) -> Outcome {
    if lens.power(scene, seed.frame..seed.frame + 1, seed.bin..seed.bin + 1)[0] < 0.25 * seed.power
    {
        return Outcome::Explained;
    }
    let track = tracer(scene, lens, budget).trace(seed);
    let (surprise, clarity) = (track.evidence - lens.track_trials, track_clarity(lens, &track));
    if surprise < budget.threshold {
        return Outcome::Explained;
    }
    if clarity < FADED * rival {
        return Outcome::Faded(clarity);
    }
    Outcome::Found(outline_track(scene, &lens.view, &lens.resolution, &track), surprise)
}

fn tracer<'a>(scene: &'a Scene, lens: &'a Lens, budget: &Budget) -> Tracer<'a> {
    Tracer { scene, lens, reach: 2 * budget.longest / lens.resolution.hop() }
}

fn box_clarity(lens: &Lens, hit: &Hit, power: f64) -> f32 {
    let variance = lens.shapes[usize::from(hit.shape)].law.variance() + f64::from(hit.unrest);
    ((power - f64::from(hit.usual)) / variance.sqrt()) as f32
}

/// Measured at the median, so that one loud cell does not make a track the clearest sighting of it.
fn track_clarity(lens: &Lens, track: &Track) -> f32 {
    let typical =
        (2.0 * super::quantile(&mut track.powers.clone(), 0.5)).min(track.mean_power() as f32);
    super::knob("TCLAR", 1.2) as f32
        * (typical - 1.0)
        * ((track.powers.len() * lens.view.len()) as f32).sqrt()
}
