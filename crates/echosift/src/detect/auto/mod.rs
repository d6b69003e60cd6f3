//! The default detector: sounds of any shape against the running background, at a set false alarm
//! rate. docs/detector.md describes it.
//!
//! Each tile goes through four stages, of which each knows only those before it:
//!
//! 1. [`background`] whitens it into a scene;
//! 2. [`scan`] searches that for candidates, at every resolution;
//! 3. [`segment`] turns those into sounds with edges;
//! 4. [`score`] judges and ranks the sounds.

mod background;
mod parameters;
mod plan;
mod scan;
mod score;
mod segment;

use echosift_io::{Channel, Event};
use echosift_signal::{Geometry, Transforms};

use self::background::Scene;
use self::plan::Plan;
use self::segment::{Part, Sound};
use super::{DetectOptions, Detector, Format, Overview, OverviewPlan, Tile, Tiling};
use crate::Result;

/// Fewer frames than this hold no background to judge a sound by, and so no event.
const SHORTEST_RECORD: usize = 64;

/// The detector of [`Method::Auto`](super::Method::Auto).
pub(super) struct Auto {
    plan: Plan,
    overview_plan: Option<OverviewPlan>,
    false_alarms_per_hour: f64,
    geometry: Option<Geometry>,
    transforms: Transforms,
}

impl Auto {
    pub fn new(options: &DetectOptions, format: Format) -> Result<Self> {
        let (plan, geometry) = (Plan::new(options, format), options.geometry(format.channels)?);
        let (overview_plan, false_alarms_per_hour) =
            (plan.overview(), options.false_alarms_per_hour);
        Ok(Self {
            plan,
            overview_plan,
            false_alarms_per_hour,
            geometry,
            transforms: Default::default(),
        })
    }

    /// A sound's event, if the tile owns it.
    fn event(&self, tile: &Tile<'_>, scene: &Scene, sound: &Sound, main: &Part) -> Option<Event> {
        let (baseband, frames, asked) =
            (&scene.baseband, tile.audio.frames() as f64, self.plan.band);
        let frame = |time: f64| (baseband.frame(time) - tile.first_frame as f64).round();
        let (start, end) = (frame(sound.body.time.low), frame(sound.body.time.high));
        // Only after a gap has a tile no context before it, and so owns what starts earlier.
        let start = start.clamp(0.0, frames - 1.0);
        let end = if sound.is_long { end } else { end.min(frames) };
        let hz = |it: f64| ((baseband.bottom + it) * baseband.rate).clamp(asked.low, asked.high);
        let (low_hz, high_hz) = (hz(sound.body.band.low), hz(sound.body.band.high));
        (tile.core.contains(&(start as usize)) && end > 0.0 && low_hz < high_hz).then_some(())?;

        let (mut delays_s, mut bearing_deg) = (Vec::new(), None);
        if let Some(arrivals) = main.arrivals.as_ref().filter(|it| it.only.is_none()) {
            let heard = || {
                baseband
                    .live
                    .iter()
                    .zip(&arrivals.delays)
                    .filter_map(|(&to, it)| Some((to, (*it)?)))
            };
            let first = heard().map(|it| it.1).fold(f64::MAX, f64::min);
            if heard().count() > 1 {
                delays_s.resize(tile.audio.channels.len(), None);
                heard()
                    .for_each(|(to, delay)| delays_s[to] = Some((delay - first) / baseband.rate));
            }
            bearing_deg = scene.geometry.as_ref().and_then(|it| it.bearing(&arrivals.components));
        }
        Some(Event {
            channel: sound.only.map_or(Channel::All, |it| Channel::Number(baseband.live[it] + 1)),
            start_s: start / tile.audio.rate,
            end_s: end.max(start + 1.0) / tile.audio.rate,
            low_hz: Some(low_hz),
            high_hz: Some(high_hz),
            peak_hz: Some(hz(main.outline.peak).clamp(low_hz, high_hz)),
            snr_db: Some(10.0 * (sound.energy / sound.body.cells().max(1.0)).max(1e-3).log10()),
            bearing_deg,
            delays_s,
            ..Event::default()
        })
    }
}

impl Detector for Auto {
    fn tiling(&self) -> Tiling {
        self.plan.tiling()
    }

    fn columns(&self) -> Vec<&'static str> {
        let bearing = self.geometry.is_some().then_some("bearing_deg");
        let delays = (self.plan.format.channels > 1).then_some("delays_s");
        ["peak_hz", "snr_db"].into_iter().chain(bearing).chain(delays).collect()
    }

    fn detect(&self, tile: &Tile<'_>) -> Result<Vec<Event>> {
        self.detect_in(tile, None)
    }

    fn overview_plan(&self) -> Option<&OverviewPlan> {
        self.overview_plan.as_ref()
    }

    fn detect_in(&self, tile: &Tile<'_>, overview: Option<&Overview>) -> Result<Vec<Event>> {
        let (frames, geometry) = (tile.audio.frames(), self.geometry.as_ref());
        let whiten = || background::scene(&self.plan, tile, geometry, &self.transforms);
        let Some(mut scene) = (frames >= SHORTEST_RECORD).then(whiten).flatten() else {
            return Ok(Vec::new());
        };
        let budget = scan::Budget::new(&scene, frames, self.false_alarms_per_hour);
        let candidates = scan::scan(&scene, &budget);

        let mut parts = segment::pursue(&mut scene, &budget, &candidates, score::ridge);
        let core =
            tile.first_frame + tile.core.start as u64..tile.first_frame + tile.core.end as u64;
        let long = |it| segment::long_parts(it, core, &scene.baseband, self.plan.centre_hz);
        parts.extend(overview.map(long).unwrap_or_default());
        let sounds = segment::sounds(&scene, &parts);

        let clutter = score::Clutter::new(&scene, &budget, &sounds);
        let event = |sound: &Sound| {
            let main = &parts[sound.main];
            let score = Some(score::score(&scene, &budget, &clutter, sound, main.outline.spill)?);
            Some(Event { score, ..self.event(tile, &scene, sound, main)? })
        };
        Ok(sounds.iter().filter_map(event).collect())
    }
}
