//! Everything but the recordings that a survey's results depend on.

use std::path::PathBuf;

use echosift_io::ReadOptions;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

use crate::detect::DetectOptions;
use crate::error::failure;
use crate::levels::LevelsOptions;
use crate::passages::PassagesOptions;
use crate::recognize::ClassifyOptions;
use crate::track::TrackOptions;
use crate::{Error, Result};

/// What a survey does, and how it reads its files.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// What to do with each recording.
    pub task: Task,
    /// How to read it.
    #[serde(default)]
    pub read: ReadOptions,
}

/// What to do with each recording.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Task {
    /// Find events.
    Detect {
        /// What to look for.
        options: Box<DetectOptions>,
        /// Whether to save each event's sound.
        #[serde(default)]
        clips: ClipOptions,
    },
    /// Name the source of each recording, or of each of its segments.
    Classify {
        /// The model file.
        model: PathBuf,
        /// How to label.
        #[serde(default)]
        options: ClassifyOptions,
    },
    /// Find the passages of vessels.
    Passages {
        /// What counts as one.
        options: PassagesOptions,
    },
    /// Follow sources in bearing, or targets in range.
    Track {
        /// The array or the sonar.
        options: Box<TrackOptions>,
    },
    /// Measure the level in bands.
    Levels {
        /// The bands and the intervals.
        options: LevelsOptions,
    },
}

/// Whether and how to save each event's sound.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args), command(next_help_heading = "Clips"))]
#[serde(default)]
pub struct ClipOptions {
    /// Save each event's sound in this folder, and name its file in a column `clip`.
    #[cfg_attr(feature = "clap", arg(long, value_name = "FOLDER"))]
    pub clips: Option<PathBuf>,

    /// How much sound to keep before and after each event.
    #[cfg_attr(feature = "clap", arg(long, value_name = "SECONDS", default_value_t = Self::default().clip_padding))]
    pub clip_padding: f64,

    /// Replace clips that would be [kept](echosift_io::Target). It does not change the results.
    #[cfg_attr(feature = "clap", arg(skip))]
    #[serde(skip)]
    pub force: bool,
}

impl Default for ClipOptions {
    fn default() -> Self {
        Self { clips: None, clip_padding: 0.5, force: false }
    }
}

impl Settings {
    /// Detection, on files that describe themselves.
    pub fn detect(options: DetectOptions) -> Self {
        let task = Task::Detect { options: options.into(), clips: ClipOptions::default() };
        Self { task, read: ReadOptions::default() }
    }

    pub(super) fn validate(&self) -> Result<()> {
        self.read.validate().map_err(Error::Usage)?;
        match &self.task {
            Task::Classify { options, .. } => options.validate(),
            Task::Passages { options } => options.validate(),
            Task::Levels { options } => options.validate(),
            Task::Track { options } => options.validate(),
            Task::Detect { options, clips } => {
                let padding_fits = (0.0..=60.0).contains(&clips.clip_padding);
                Error::require(&[(padding_fits, "`clip_padding` must be from 0 to 60 seconds")])?;
                options.validate()
            }
        }
    }

    /// The files that the settings name: a model, a replica, a geometry, a calibration.
    pub fn files(&self) -> Vec<PathBuf> {
        match &self.task {
            Task::Detect { options, .. } => options.files(),
            Task::Track { options } => options.as_detection().files(),
            Task::Classify { model, .. } => vec![model.clone()],
            Task::Passages { options } => options
                .scope
                .as_detection()
                .files()
                .into_iter()
                .chain(options.model.clone())
                .collect(),
            Task::Levels { options } => options.scope.as_detection().files(),
        }
    }

    /// The tables and recordings of a search's examples.
    pub(super) fn example_files(&self) -> &[PathBuf] {
        match &self.task {
            Task::Detect { options, .. } => options.examples.as_ref().map_or(&[], |it| &it.files),
            _ => &[],
        }
    }

    /// Adds to `hash` what the settings name, or hold in memory and do not spell out.
    pub(super) fn hash_contents(&self, hash: &mut Xxh3) -> Result<()> {
        for path in self.files() {
            hash.update(&std::fs::read(&path).map_err(failure(&path))?);
        }
        let options = match &self.task {
            Task::Detect { options, .. } => options,
            Task::Track { options } => &options.as_detection(),
            _ => return Ok(()),
        };
        options
            .examples
            .iter()
            .for_each(|examples| hash.update(format!("{examples:?}").as_bytes()));
        options.trained.iter().for_each(|model| hash.update(&model.0.to_bytes()));
        if let Some(pulse) = &options.sonar.pulse {
            hash.update(
                format!("{} {} {}", pulse.rate, pulse.complex, pulse.channels.len()).as_bytes(),
            );
            pulse.channels.iter().for_each(|channel| hash.update(bytemuck::cast_slice(channel)));
        }
        Ok(())
    }

    pub(super) fn clip_folder(&self) -> Option<&PathBuf> {
        match &self.task {
            Task::Detect { clips, .. } => clips.clips.as_ref(),
            _ => None,
        }
    }
}
