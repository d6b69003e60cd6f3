//! Detection with a model: each event is labelled and rescored in the tile that found it.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use echosift_io::{Channel, Event};
use rayon::prelude::*;

use super::{
    BACKGROUND, DetectOptions, Detector, Format, Marks, Method, Overview, OverviewPlan, Tile,
    Tiling, unchecked,
};
use crate::likeness::{Bounds, Embedding};
use crate::recognize::{Answer, Hints, Model, Sound, UNKNOWN};
use crate::{Error, Result, Silent, Span};

/// A model that knows background turns down most false alarms, so the search in front of it may
/// give at least this many an hour.
const LENIENT_RATE: f64 = 100.0;
/// The most that a model's odds may add to a score or take from it, as a power of ten.
const SUREST: f64 = 6.0;
/// What the detector's own score still counts for. Little: the model's examples of background were
/// loud too.
const STRENGTH_WEIGHT: f64 = 0.2;
/// An event is taken for background only at this probability, since a lost sound costs more than a
/// review. Between even odds and this it is unknown.
const SURELY_BACKGROUND: f64 = 0.9;
/// A model in memory, for [`DetectOptions::trained`].
#[derive(Clone)]
pub struct SharedModel(pub Arc<Model>);

impl PartialEq for SharedModel {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Debug for SharedModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a model of {:?}", self.0.classes())
    }
}

/// The search whose events are put to a model that knows background. The band and the durations
/// that the options leave open are those of the model's examples.
pub(crate) fn candidates(options: &DetectOptions, hints: Hints, format: Format) -> DetectOptions {
    let mut search = hinted(options, hints, format);
    if options.method == Method::Auto {
        search.false_alarms_per_hour = options.false_alarms_per_hour.max(LENIENT_RATE);
    }
    search
}

fn hinted(options: &DetectOptions, hints: Hints, format: Format) -> DetectOptions {
    let plain = DetectOptions { model: None, trained: None, ..options.clone() };
    if options.sonar.is_active() || !matches!(options.method, Method::Auto | Method::Energy) {
        return plain;
    }
    let held = hints
        .band
        .and_then(|band| Span::try_from((band.low, band.high.min(format.rate / 2.0))).ok());
    DetectOptions {
        band: options.band.or(held),
        duration: options.duration.or(hints.duration),
        ..plain
    }
}

/// Which of a lenient search's events the options asked for.
enum Asked {
    /// Those of at least this score. Up to 0, a score is minus the logarithm of a false alarm rate.
    Score(f64),
    /// Those that this search finds too. Above 0, a score is a ranking and tells no rate.
    FoundBy(Box<dyn Detector>),
}

/// A detector with a model behind it.
pub(super) struct Labelled {
    search: Box<dyn Detector>,
    model: Arc<Model>,
    background: Option<usize>,
    asked: Asked,
    /// For each class whose sounds the model keeps, the likeness from which a sound is one of them.
    least: Vec<Option<f32>>,
    /// Half a usual clip, in frames.
    margin: usize,
}

impl Labelled {
    /// `None` if the options name no model.
    pub fn new(options: &DetectOptions, format: Format) -> Result<Option<Self>> {
        let model = match (&options.trained, &options.model) {
            (Some(SharedModel(model)), _) => model.clone(),
            (None, Some(path)) => Arc::new(Model::load(path)?),
            (None, None) => return Ok(None),
        };
        if format.complex {
            return Err(Error::Data("the samples are complex, and a model needs real ones".into()));
        }
        let hints = model.hints();
        if let Some(band) = hints.band.filter(|band| band.low >= format.rate / 2.0) {
            return Err(Error::Data(
                format!(
                    "it holds nothing above {} Hz, and the model's sounds start at {:.0} Hz",
                    format.rate / 2.0,
                    band.low
                )
                .into(),
            ));
        }
        let background = model.classes().iter().position(|class| class == BACKGROUND);
        let search = if background.is_some() {
            candidates(options, hints, format)
        } else {
            hinted(options, hints, format)
        };
        let asked = match options.false_alarms_per_hour {
            rate if rate == search.false_alarms_per_hour => Asked::Score(f64::MIN),
            rate @ 1.0.. => Asked::Score(-rate.log10()),
            _ => Asked::FoundBy(unchecked(&hinted(options, hints, format), format)?),
        };
        let least = |class: &String| model.sounds.get(class)?.least_score();
        Ok(Some(Self {
            search: unchecked(&search, format)?,
            asked,
            least: model.classes().iter().map(least).collect(),
            margin: (Self::hints(&model).clip_s * format.rate / 2.0).ceil() as usize,
            background,
            model,
        }))
    }

    /// A model of long recordings still hears an event in no more than one piece.
    fn hints(model: &Model) -> Hints {
        Hints { clip_s: model.hints().clip_s.min(model.front_end().piece_s), ..model.hints() }
    }

    /// The seconds in which the model hears an event.
    fn window(&self, tile: &Tile<'_>, event: &Event) -> Range<f64> {
        let seconds = tile.audio.seconds();
        Self::hints(&self.model).window(event.start_s..event.end_s.min(seconds), seconds)
    }

    fn listen(&self, tile: &Tile<'_>, event: &Event) -> Result<Answer> {
        let window = self.window(tile, event);
        let frame = |seconds: f64| (seconds * tile.audio.rate).round() as u64;
        let start = frame(window.start).min(tile.audio.frames() as u64 - 1);
        let channel = if let Channel::Number(number) = event.channel { Some(number) } else { None };
        let sound = self.model.cut(Sound::Memory(tile.audio));
        self.model.answer_pieces(
            sound.within(start..frame(window.end).max(start + 1)).on_channel(channel),
            &Silent,
        )
    }

    /// The event with its label and new score, unless it is likely background and was not `asked` for.
    /// With it comes how much more like its class's sounds it is than it needs to be.
    fn judge(
        &self,
        tile: &Tile<'_>,
        mut event: Event,
        Answer { probabilities, unknown }: Answer,
        asked: bool,
    ) -> Option<(Event, Option<f32>)> {
        let chance = self.background.map_or(0.0, |background| probabilities[background]);
        // The wanted classes may outweigh the background together though none does alone.
        let likely = (0..probabilities.len())
            .filter(|&class| (Some(class) == self.background) == (chance > 0.5));
        let nearest = likely.max_by(|&a, &b| probabilities[a].total_cmp(&probabilities[b]))?;
        let strength = event.score.unwrap_or(0.0);
        if chance > 0.5 && !asked {
            return None;
        }
        if self.background.is_some() {
            let odds = ((1.0 - chance).max(0.0) / chance).log10().clamp(-SUREST, SUREST);
            event.score = Some(odds + STRENGTH_WEIGHT * strength.asinh());
        }
        let class = &self.model.classes()[nearest];
        let likeness = self.least[nearest].map(|least| {
            let own =
                Bounds { end_s: event.end_s.min(tile.audio.seconds()), ..Bounds::from(&event) };
            self.model.sounds[class].score(&Embedding::within(tile.audio, &[own])[0]) - least
        });
        // A call that is far clearer than the examples is new to the views, but not to the embedding.
        let is_known = !unknown || likeness.is_some_and(|likeness| likeness >= 0.0);
        let is_sure = if chance > 0.5 { chance >= SURELY_BACKGROUND } else { is_known };
        event.label = Some(if is_sure { class.clone() } else { UNKNOWN.into() });
        event.nearest = Some(class.clone());
        event.probability = Some(probabilities[nearest]);
        Some((event, likeness))
    }

    /// A model hears a window, and so names every box in it after the call that is there. The label
    /// stays with the box that is most like its class, and with any that is a call in its own right.
    fn settle(&self, tile: &Tile<'_>, judged: &[(Event, Option<f32>)]) -> Vec<Event> {
        let settle = |(event, likeness): &(Event, Option<f32>)| {
            let (window, mut event) = (self.window(tile, event), event.clone());
            let is_owner = |(other, its_likeness): &(Event, Option<f32>)| {
                let is_heard = [Channel::All, event.channel].contains(&other.channel)
                    || event.channel == Channel::All;
                other.nearest == event.nearest
                    && its_likeness > likeness
                    && is_heard
                    && window.end.min(other.end_s) - window.start.max(other.start_s)
                        > (other.end_s - other.start_s) / 3.0
            };
            if likeness.is_some_and(|likeness| likeness < 0.0) && judged.iter().any(is_owner) {
                event.label = Some(UNKNOWN.into());
                event.score = event
                    .score
                    .map(|score| if self.background.is_some() { score.min(0.0) } else { score });
            }
            event
        };
        judged.iter().map(settle).collect()
    }
}

impl Detector for Labelled {
    fn tiling(&self) -> Tiling {
        let Tiling { core, before, after } = self.search.tiling();
        Tiling { core, before: before.max(self.margin), after: after.max(2 * self.margin) }
    }

    fn columns(&self) -> Vec<&'static str> {
        [self.search.columns(), vec!["label", "nearest", "probability"]].concat()
    }

    fn detect(&self, tile: &Tile<'_>) -> Result<Vec<Event>> {
        self.detect_in(tile, None)
    }

    fn overview_plan(&self) -> Option<&OverviewPlan> {
        self.search.overview_plan()
    }

    fn detect_in(&self, tile: &Tile<'_>, overview: Option<&Overview>) -> Result<Vec<Event>> {
        let strict = match &self.asked {
            Asked::FoundBy(search) => search.detect_in(tile, overview)?,
            Asked::Score(_) => Vec::new(),
        };
        let is_asked = |event: &Event| match self.asked {
            Asked::Score(least) => event.score.unwrap_or(0.0) >= least,
            Asked::FoundBy(_) => {
                strict.iter().any(|it| (it.start_s, it.low_hz) == (event.start_s, event.low_hz))
            }
        };
        let label = |event: Event| {
            let asked = is_asked(&event);
            self.listen(tile, &event)
                .map(|answer| self.judge(tile, event, answer, asked))
                .transpose()
        };
        let judged: Result<Vec<_>> =
            self.search.detect_in(tile, overview)?.into_par_iter().filter_map(label).collect();
        Ok(self.settle(tile, &judged?))
    }

    fn marks(&self, tile: &Tile<'_>) -> Result<Vec<Marks>> {
        self.search.marks(tile)
    }
}
