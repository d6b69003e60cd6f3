//! The passages of vessels in long recordings. docs/passages.md describes the method.
//!
//! A [`watch`] is reduced to a level a second. Each [`swell`] of that level is listened to, and is a
//! vessel if it has a [`signature`] of its own: line [`tracks`], or a propeller's beat. The [`finder`]
//! makes a row of each. [`find_passages`] searches samples in memory, and [`survey`](crate::survey)
//! searches files.

mod finder;
mod signature;
mod swell;
mod tracks;
mod watch;

use std::path::PathBuf;
use std::sync::Arc;

use echosift_io::Event;
use serde::{Deserialize, Serialize};

pub(crate) use self::finder::{CONTEXT_S, CORE_S, Finder, Passage};
pub(crate) use self::watch::{Place, Watch};
use crate::recognize::Model;
use crate::samples::Samples;
use crate::{Error, Progress, Result, Scope};

/// What counts as a passage, and what is said of each.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
#[serde(default)]
pub struct PassagesOptions {
    /// Name each vessel with this model, from the sound round its closest approach.
    #[cfg_attr(feature = "clap", arg(long, value_name = "MODEL"))]
    pub model: Option<PathBuf>,

    /// The least by which a passage raises the level in some octave.
    #[cfg_attr(feature = "clap", arg(long, value_name = "DB", default_value_t = Self::default().rise))]
    pub rise: f64,

    /// The band, channels and time, and the calibration.
    #[cfg_attr(feature = "clap", command(flatten))]
    #[serde(flatten)]
    pub scope: Scope,
}

impl Default for PassagesOptions {
    fn default() -> Self {
        Self { model: None, rise: 4.0, scope: Scope::default() }
    }
}

impl PassagesOptions {
    /// Fails on options that are wrong whatever the recording.
    pub fn validate(&self) -> Result<()> {
        Error::require(&[((0.0..=200.0).contains(&self.rise), "`rise` must be from 0 to 200 dB")])?;
        self.scope.as_detection().validate()
    }

    /// The optional columns of the table, apart from `start_utc`.
    pub fn columns(&self) -> Vec<&'static str> {
        let mut columns = vec!["snr_db", "closest_s", "lines_hz", "shaft_hz", "blades"];
        columns.extend(self.scope.calibration.is_given().then_some("level_db"));
        columns.extend(self.model.iter().flat_map(|_| ["label", "nearest", "probability"]));
        columns
    }

    pub(crate) fn load_model(&self) -> Result<Option<Arc<Model>>> {
        self.model.as_ref().map(|path| Model::load(path).map(Arc::new)).transpose()
    }
}

impl Passage {
    /// Its row, without a file. `seconds` gives the time of a place.
    pub(crate) fn timed(self, seconds: impl Fn(Place) -> f64) -> Event {
        let mut event =
            Event { start_s: seconds(self.start), end_s: seconds(self.end), ..self.event };
        let closest =
            self.closest.map(|place| ("closest_s".into(), format!("{:.1}", seconds(place))));
        event.extra.splice(..0, closest);
        event
    }
}

/// The passages in `samples`, in order of time: the same as a file of these samples gives.
pub fn find_passages(
    samples: &dyn Samples,
    options: &PassagesOptions,
    progress: &dyn Progress,
) -> Result<Vec<Event>> {
    options.validate()?;
    let format = samples.format().checked()?;
    let finder =
        Finder::new(options, options.scope.calibration.response()?, options.load_model()?, format)?;
    options.scope.with_feed(samples, &finder.channels, |feed| {
        progress.begin(
            "finding passages",
            (feed.frames.end - feed.frames.start) * feed.format.channels as u64,
        );
        let (watch, mut events) = (Watch::new(vec![feed], 0, finder.second()), Vec::new());
        for start in watch.seconds().step_by(CORE_S as usize) {
            let (passages, _) =
                finder.find(&watch, start..watch.seconds().end.min(start + CORE_S), progress)?;
            events.extend(
                passages.into_iter().map(|it| it.timed(|place| place.frame as f64 / format.rate)),
            );
        }
        Ok(events)
    })
}
