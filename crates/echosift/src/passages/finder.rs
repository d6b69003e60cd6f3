//! From a watch to its passages: swells, their signatures, one row a vessel, and its measures.

use std::ops::Range;
use std::sync::Arc;

use echosift_io::{Audio, Channel, Event};
use rayon::prelude::*;

use super::PassagesOptions;
use super::signature::{Signature, Snapshot, VESSEL};
use super::swell::{REACH_S, Swell, swells, territories, valley};
use super::tracks::tonal_power;
use super::watch::{Account, Place, Timeline, Watch, smooth};
use crate::calibration::Response;
use crate::detect::Format;
use crate::levels::{Bands, LevelsOptions, Meter};
use crate::recognize::{Label, Model, Sound};
use crate::slow::excerpt::{Excerpt, Narrowband};
use crate::slow::octaves::Octaves;
use crate::{Error, Progress, Result, Scope, Silent, Span};

/// The seconds that a unit of work owns, and those that it sees on each side: enough to judge the
/// neighbours of its own swells.
pub(crate) const CORE_S: u64 = 8 * 3600;
pub(crate) const CONTEXT_S: u64 = 2 * REACH_S as u64;
/// The level that is followed is the mean of the octaves over this ratio of frequencies, from the
/// lowest. Ships are loud there, and rain and shrimp are not.
const FOLLOWED: f64 = 100.0;
/// The most unrest of a steady octave. Real ships have up to 3 dB in one octave or two, and songs, choruses
/// and pulse trains 4 to 20 dB.
const UNREST_DB: f32 = 2.5;
/// The fewest and most seconds that are listened to on each side of a closest approach or a foot.
const LISTENED_S: [usize; 2] = [8, 90];
const FOOT_S: usize = 20;
/// The seconds on each side of the loudest moment in which the lines may show a closer
/// approach, and the share of their greatest power under which they do.
const TIMED_S: usize = 300;
const CLEARLY_WEAKER: f32 = 0.75;
/// The seconds on each side of the closest approach whose level is given.
const LEVEL_S: usize = 5;
/// The most that a model hears around it, in seconds on each side and in samples.
const NAMED: (usize, usize) = (30, 1 << 24);
/// A swell so many dB under a neighbour with its signature is a gust in that one's wake.
const DWARFED_DB: f32 = 8.0;
/// The most lines in a row of the table.
const MOST_LINES: usize = 12;
const LOWEST_RATE: f64 = 200.0;

/// The options, set up for recordings of one format.
pub(crate) struct Finder {
    options: PassagesOptions,
    response: Option<Response>,
    model: Option<Arc<Model>>,
    recorded: Format,
    /// The index in the recording of each channel to read.
    pub channels: Vec<usize>,
    octaves: Octaves,
    /// How many of them are followed.
    followed: usize,
    narrowband: Narrowband,
}

/// A passage and its place in the watch.
pub(crate) struct Passage {
    pub start: Place,
    pub end: Place,
    /// None if the recording starts after it or ends before it.
    pub closest: Option<Place>,
    /// All but its file and times.
    pub event: Event,
}

/// What a unit of work sees.
struct View<'a, 'b> {
    watch: &'a Watch<'b>,
    timeline: Timeline,
    /// The level that is followed, in each row of the timeline.
    curve: Vec<f32>,
}

impl View<'_, '_> {
    /// The frames of each feed in the rows within `reach` of one, and `within` some.
    fn around(
        &self,
        row: usize,
        reach: usize,
        within: &Range<usize>,
    ) -> impl Iterator<Item = (usize, Range<u64>)> {
        let rows = row.saturating_sub(reach).max(within.start)..(row + reach + 1).min(within.end);
        self.watch
            .frames(self.timeline.seconds[rows.start]..self.timeline.seconds[rows.end - 1] + 1)
    }

    /// Those, reduced.
    fn excerpt(
        &self,
        plan: &Narrowband,
        row: usize,
        reach: usize,
        within: &Range<usize>,
        with_envelope: bool,
    ) -> Result<Excerpt> {
        let parts = self.around(row, reach, within);
        plan.excerpt(parts.map(|(feed, frames)| (&self.watch.feeds[feed], frames)), with_envelope)
    }

    /// The longest of those.
    fn unbroken(&self, row: usize, reach: usize, within: &Range<usize>) -> (usize, Range<u64>) {
        let parts = self.around(row, reach, within);
        parts.max_by_key(|(_, frames)| frames.end - frames.start).expect("the row is among them")
    }
}

impl Finder {
    /// Fails if the options, which must be valid, do not suit the format.
    pub fn new(
        options: &PassagesOptions,
        response: Option<Response>,
        model: Option<Arc<Model>>,
        recorded: Format,
    ) -> Result<Self> {
        let (channels, rate) = (options.scope.channels_of(recorded)?, recorded.rate);
        let octaves = Octaves::new(rate, options.scope.band);
        if rate < LOWEST_RATE || octaves.bands.is_empty() {
            return Err(Error::Data(format!(
                "passages need a rate of at least {LOWEST_RATE} Hz, and a band of some width above 16 Hz"
            ).into()));
        }
        let followed =
            octaves.bands.partition_point(|band| band.low < FOLLOWED * octaves.bands[0].low);
        let narrowband = Narrowband::new(rate, options.scope.band)?;
        Ok(Self {
            options: options.clone(),
            response,
            model,
            recorded,
            channels,
            octaves,
            followed,
            narrowband,
        })
    }

    /// The frames in a second of a watch.
    pub fn second(&self) -> u64 {
        self.octaves.second
    }

    /// The passages that peak in the `core` seconds of a watch, in order, and the account of those
    /// seconds. A step of progress is a sample.
    pub fn find(
        &self,
        watch: &Watch<'_>,
        core: Range<u64>,
        progress: &dyn Progress,
    ) -> Result<(Vec<Passage>, Vec<Account>)> {
        let (timeline, accounts) =
            watch.timeline(&self.octaves, core.clone(), CONTEXT_S, progress)?;
        let mean = |row: &[f32]| row[..self.followed].iter().sum::<f32>() / self.followed as f32;
        let view = View { watch, curve: timeline.levels.rows().map(mean).collect(), timeline };
        let (curve, seconds) = (&view.curve[..], &view.timeline.seconds);

        let mut swells = swells(curve);
        let near = core.start.saturating_sub(REACH_S as u64)..core.end + REACH_S as u64;
        swells.retain(|swell| near.contains(&seconds[swell.peak]));
        let rows = territories(curve, &Vec::from_iter(&swells));
        let judge = |(swell, rows): (Swell, Range<usize>)| {
            progress.step(0)?;
            Ok(self.signature(&view, &swell, rows)?.map(|signature| (swell, signature)))
        };
        let judged = swells.into_par_iter().zip(rows).map(judge).collect::<Result<Vec<_>>>()?;
        let vessels = one_a_vessel(curve, judged.into_iter().flatten().collect());

        let rows = territories(curve, &Vec::from_iter(vessels.iter().map(|(swell, _)| swell)));
        let passage = |at: usize| {
            // Where another vessel takes over, the level does not come down to the ambient one.
            let meets = [
                at > 0 && rows[at - 1].end > rows[at].start,
                rows.get(at + 1).is_some_and(|next| rows[at].end > next.start),
            ];
            self.passage(&view, &vessels[at], rows[at].clone(), meets)
        };
        let is_own = |at: &usize| core.contains(&seconds[vessels[*at].0.peak]);
        let passages = (0..vessels.len()).into_par_iter().filter(is_own).map(passage);
        Ok((passages.collect::<Result<_>>()?, accounts))
    }

    /// How far each octave rises from the lower of a swell's feet to its peak, in dB.
    fn rises(&self, view: &View<'_, '_>, swell: &Swell) -> Vec<f32> {
        let [top, before, after] =
            [swell.peak, swell.feet[0], swell.feet[1]].map(|row| view.timeline.levels.row(row));
        let foot =
            if view.curve[swell.feet[0]] < view.curve[swell.feet[1]] { before } else { after };
        top.iter().zip(foot).map(|(top, foot)| top - foot).collect()
    }

    /// A swell's signature, if that is a vessel's.
    fn signature(
        &self,
        view: &View<'_, '_>,
        swell: &Swell,
        rows: Range<usize>,
    ) -> Result<Option<Signature>> {
        let rises = self.rises(view, swell);
        if rises.iter().all(|rise| f64::from(*rise) < self.options.rise) {
            return Ok(None);
        }
        let (bands, plan) = (&self.octaves.bands, &self.narrowband);
        let listen = |row: usize, reach: usize, within: &Range<usize>| {
            view.excerpt(plan, row, reach, within, true)
                .map(|excerpt| Snapshot::new(plan, &excerpt))
        };
        let (top, closest) = swell.top(&view.curve, rows.clone());
        let reach = (2 * top.len() / 3).clamp(LISTENED_S[0], LISTENED_S[1]);
        let Some(snapshot) = listen(closest.round() as usize, reach, &rows)? else {
            return Ok(None);
        };
        let band = Span {
            low: self.options.scope.band.map_or(5.0, |it| it.low),
            high: bands[bands.len() - 1].high,
        };
        let feet = || {
            let foot = |row: usize| {
                let reach = (row.abs_diff(swell.peak) / 3).clamp(LISTENED_S[0], FOOT_S);
                listen(row, reach, &(0..view.curve.len())).transpose()
            };
            swell.sides(&view.curve).into_iter().filter_map(foot).collect()
        };
        // What rises in calls or pulses is an animal, unless those are a propeller's.
        let unrest = view.timeline.unrest.row(swell.peak);
        let is_steady =
            |hz: f64| unrest[bands[1..].partition_point(|band| band.low <= hz)] < UNREST_DB;
        let octaves = rises.iter().zip(unrest).take(self.followed);
        let balance: f32 =
            octaves.map(|(rise, unrest)| rise.max(0.0) * (UNREST_DB - unrest).signum()).sum();
        let signature = Signature::new(plan, band, is_steady, &snapshot, feet)?;
        Ok(signature.filter(|it| balance > 0.0 || it.propeller.is_some()))
    }

    fn passage(
        &self,
        view: &View<'_, '_>,
        (swell, signature): &(Swell, Signature),
        rows: Range<usize>,
        meets: [bool; 2],
    ) -> Result<Passage> {
        let (curve, bands) = (&view.curve[..], &self.octaves.bands);
        let (sides, feet) = (swell.sides(curve), swell.feet.map(|foot| curve[foot]));
        let is_ambient = |side: usize| !meets[side] && sides.contains(&swell.feet[side]);
        let ambient =
            [0, 1].map(|side| if is_ambient(side) { feet[side] } else { feet[0].min(feet[1]) });
        let heard = swell.heard(curve, rows.clone(), ambient)?;
        let closest = (swell.top(curve, rows).1.round() as usize).clamp(heard.start, heard.end - 1);
        let closest = self.by_lines(view, signature, closest, &heard)?;

        let rises = self.rises(view, swell);
        let greatest = rises.iter().copied().fold(0.0, f32::max);
        let risen = |rise: &f32| *rise >= (greatest / 2.0).min(3.0);
        let octaves = rises.iter().position(risen).unwrap_or(0)
            ..rises.iter().rposition(risen).unwrap_or(0) + 1;
        let band = Span {
            low: bands[octaves.start].low.round(),
            high: bands[octaves.end - 1].high.floor(),
        };
        let top = view.timeline.levels.row(swell.peak);
        let power = |less: f32| {
            octaves
                .clone()
                .map(|at| 10f64.powf(f64::from(top[at] - less * rises[at]) / 10.0))
                .sum::<f64>()
        };

        let rounded = |value: f64| (value * 100.0).round() / 100.0;
        let mut lines_hz = Vec::from_iter(signature.lines_hz.iter().copied().take(MOST_LINES));
        lines_hz.sort_by(f64::total_cmp);
        let lines_hz = Vec::from_iter(lines_hz.iter().map(|hz| format!("{hz:.1}"))).join(" ");
        let mut extra =
            Vec::from_iter((!lines_hz.is_empty()).then_some(("lines_hz".into(), lines_hz)));
        if let Some(propeller) = signature.propeller {
            extra.push(("shaft_hz".into(), format!("{:.3}", propeller.shaft_hz)));
            extra.push(("blades".into(), propeller.blades.to_string()));
        }
        let mut event = Event {
            channel: if let [only] = self.channels[..] {
                Channel::Number(only + 1)
            } else {
                Channel::All
            },
            low_hz: Some(band.low),
            high_hz: Some(band.high),
            score: Some(rounded(f64::from(signature.evidence / VESSEL).log10())),
            snr_db: Some(rounded(10.0 * (power(0.0) / power(1.0)).log10())),
            level_db: self.level(view, view.unbroken(closest, LEVEL_S, &heard), band)?.map(rounded),
            extra,
            ..Event::default()
        };
        if let Some(model) = &self.model {
            let reach = NAMED.0.min(NAMED.1 / 2 / self.channels.len() / self.second() as usize);
            let audio = read(view, view.unbroken(closest, reach, &heard))?;
            let answer = model.answer(Sound::Memory(&audio), &Silent)?;
            let Label { label, nearest, probability, .. } =
                Label::new("", 0.0, 0.0, &answer, model.classes());
            (event.label, event.nearest, event.probability) =
                (Some(label), Some(nearest), Some(probability));
        }
        let places = |row: usize| view.watch.places(view.timeline.seconds[row]);
        let [from, to] = places(closest);
        let closest =
            (sides.len() == 2).then_some(Place { frame: from.frame.midpoint(to.frame), ..from });
        Ok(Passage { start: places(heard.start)[0], end: places(heard.end - 1)[1], closest, event })
    }

    /// The closest approach: the `loudest` row, unless the vessel's lines are clearly stronger elsewhere.
    /// A gust can outdo a faint vessel, but has none of its lines.
    fn by_lines(
        &self,
        view: &View<'_, '_>,
        signature: &Signature,
        loudest: usize,
        heard: &Range<usize>,
    ) -> Result<usize> {
        let (plan, lines_hz) = (&self.narrowband, &signature.lines_hz);
        let rows = loudest.saturating_sub(TIMED_S).max(heard.start)
            ..(loudest + TIMED_S + 1).min(heard.end);
        let power = view.excerpt(plan, loudest, TIMED_S, heard, false)?.power;
        if lines_hz.is_empty() || power.len() < 2 {
            return Ok(loudest);
        }
        let mut tonal =
            tonal_power(&power, plan.lofar.bin_hz(), &lines_hz[..lines_hz.len().min(MOST_LINES)]);
        smooth(&mut tonal, 1);
        // Each pause in the sound costs a frame or two.
        let (top, rows_a_frame) =
            (tonal.iter().copied().fold(0.0, f32::max), rows.len() as f64 / tonal.len() as f64);
        if top <= 0.0
            || tonal[((loudest - rows.start) as f64 / rows_a_frame) as usize] > CLEARLY_WEAKER * top
        {
            return Ok(loudest);
        }
        let heights = || tonal.iter().map(|power| f64::from(power - top / 2.0).max(0.0));
        let moment: f64 = heights().zip(0..).map(|(height, at)| height * f64::from(at)).sum();
        Ok(rows.start + (rows_a_frame * moment / heights().sum::<f64>()) as usize)
    }

    /// The level of the channels' mean power in some frames of a feed, if there is a calibration.
    fn level(
        &self,
        view: &View<'_, '_>,
        (feed, frames): (usize, Range<u64>),
        band: Span,
    ) -> Result<Option<f64>> {
        let Some(response) = &self.response else { return Ok(None) };
        let scope = Scope { band: Some(band), ..self.options.scope.clone() };
        let every = (frames.end - frames.start) as f64 / self.recorded.rate;
        let options = LevelsOptions { bands: Bands::Broadband, every, scope };
        let mut power = 0.0;
        Meter::new(&options, Some(response.clone()), self.recorded)?.measure(
            &view.watch.feeds[feed],
            frames,
            |all, _| {
                let levels = all.iter().filter_map(|(_, levels)| levels.levels_db[0]);
                power += levels.map(|db| 10f64.powf(f64::from(db) / 10.0)).sum::<f64>();
                Ok(())
            },
        )?;
        Ok((power > 0.0).then(|| 10.0 * (power / self.channels.len() as f64).log10()))
    }
}

/// The samples of some frames of a feed, without its gaps.
fn read(view: &View<'_, '_>, (feed, frames): (usize, Range<u64>)) -> Result<Audio> {
    let feed = &view.watch.feeds[feed];
    let mut audio = Audio::empty(feed.format.rate, feed.format.channels, false);
    feed.walk(frames, [feed.core(1), 0], |_, _, tile| {
        for (all, own) in
            audio.channels.iter_mut().zip(tile.iter().flat_map(|it| &it.audio.channels))
        {
            all.extend(tile.iter().flat_map(|tile| &own[tile.core.clone()]));
        }
        Ok(())
    })?;
    Ok(audio)
}

/// Leaves out each swell that is only a shoulder of its higher neighbour: it has that one's signature,
/// and is dwarfed by it or joined to it by a level well over the ambient one.
fn one_a_vessel(curve: &[f32], mut vessels: Vec<(Swell, Signature)>) -> Vec<(Swell, Signature)> {
    let shoulder = |pair: &[(Swell, Signature)]| {
        let (first, second) = (pair[0].0.peak, pair[1].0.peak);
        let lower = usize::from(curve[second] <= curve[first]);
        let ((minor, own), (major, other)) = (&pair[lower], &pair[1 - lower]);
        let ambient =
            minor.feet.iter().chain(&major.feet).map(|&foot| curve[foot]).fold(f32::MAX, f32::min);
        let is_dwarfed = curve[major.peak] - curve[minor.peak] >= DWARFED_DB;
        let stays_up =
            || curve[valley(curve, first..=second)] > ambient + (curve[minor.peak] - ambient) / 3.0;
        (second - first <= REACH_S && (is_dwarfed || stays_up()) && own.is_like(other))
            .then_some(lower)
    };
    while let Some(at) =
        vessels.windows(2).enumerate().find_map(|(at, pair)| Some(at + shoulder(pair)?))
    {
        vessels.remove(at);
    }
    vessels
}
