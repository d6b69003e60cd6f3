//! Running a model on sound of any length, in bounded memory.

use crate::error::check;
use crate::samples::Format;
use echosift_io::{Audio, Cell, Column, Kind, message};
pub use echosift_io::{BACKGROUND, UNKNOWN};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Answer, Cutter, Model, Pool, Sound};
use crate::{Error, Progress, Result};

/// How to label recordings.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
#[serde(default)]
pub struct ClassifyOptions {
    /// Give a label for every so many seconds, not one for each file.
    #[cfg_attr(feature = "clap", arg(long, value_name = "SECONDS"))]
    pub segment: Option<f64>,

    /// Listen only to these channels, counted from 1 [default: those that hear most]
    #[cfg_attr(feature = "clap", arg(long, value_name = "LIST", value_delimiter = ','))]
    pub channels: Vec<usize>,
}

impl ClassifyOptions {
    /// Refuses what is wrong whatever the data.
    pub fn validate(&self) -> Result<()> {
        Error::require(&[(!self.channels.contains(&0), "`channels` counts from 1")])?;
        check("segment", self.segment, 1e-3..=1e9)
    }
}

/// One row of a table of labels.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Label {
    /// The recording.
    pub file: String,
    /// Where the labelled stretch starts, in seconds.
    pub start_s: f64,
    /// Where it ends.
    pub end_s: f64,
    /// `nearest`, or [`UNKNOWN`].
    pub label: String,
    /// The best known class.
    pub nearest: String,
    /// The probability of `nearest`, to six decimals.
    pub probability: f64,
}

impl Label {
    /// The row for an answer among `classes`.
    pub fn new(file: &str, start_s: f64, end_s: f64, answer: &Answer, classes: &[String]) -> Self {
        let nearest = classes[answer.nearest()].clone();
        let label = if answer.unknown { UNKNOWN.into() } else { nearest.clone() };
        let probability = (answer.probabilities[answer.nearest()] * 1e6).round() / 1e6;
        Self { file: file.into(), start_s, end_s, label, nearest, probability }
    }

    /// The columns of the table.
    pub fn columns() -> Vec<Column> {
        let names = ["file", "start_s", "end_s", "label", "nearest", "probability"];
        let kinds =
            [Kind::Text, Kind::Seconds, Kind::Seconds, Kind::Text, Kind::Text, Kind::Number];
        names.into_iter().zip(kinds).map(|(name, kind)| Column::new(name, kind)).collect()
    }

    /// A cell for each column.
    pub fn cells(&self) -> [Cell<'_>; 6] {
        let Self { file, start_s, end_s, label, nearest, probability } = self;
        [
            file.into(),
            (*start_s).into(),
            (*end_s).into(),
            label.into(),
            nearest.into(),
            (*probability).into(),
        ]
    }
}

impl Model {
    /// The answer for each of some clips in memory.
    pub fn recognize(&self, clips: &[&Audio], progress: &dyn Progress) -> Result<Vec<Answer>> {
        clips.par_iter().map(|audio| self.answer(Sound::Memory(*audio), progress)).collect()
    }

    /// The answer for all of a sound.
    pub fn answer(&self, sound: Sound<'_>, progress: &dyn Progress) -> Result<Answer> {
        sound.format().checked()?;
        self.answer_pieces(self.cut(sound), progress)
    }

    pub(crate) fn cut<'a>(&self, sound: Sound<'a>) -> Cutter<'a> {
        Cutter::new(sound, self.front_end().piece_s)
    }

    /// The answer for the part of a sound that its [`cut`](Self::cut) was narrowed to.
    pub(crate) fn answer_pieces(
        &self,
        sound: Cutter<'_>,
        progress: &dyn Progress,
    ) -> Result<Answer> {
        let mut whole = None;
        self.each_segment(sound, progress, |_, _, answer| whole = Some(answer))?;
        whole.ok_or_else(|| Error::Data("there are no samples".into()))
    }

    /// The labels of a sound called `name`: one, or one for each segment. It heeds a cancellation,
    /// but leaves the stages and steps of `progress` to the caller.
    pub fn label(
        &self,
        sound: Sound<'_>,
        name: &str,
        options: &ClassifyOptions,
        progress: &dyn Progress,
    ) -> Result<Vec<Label>> {
        options.validate()?;
        let Format { rate, channels, .. } = sound.format().checked()?;
        let (has, wanted) = (rate / 2.0, self.front_end().highest_hz());
        if has < 0.9 * wanted {
            progress.warn(&format!(
                "{name}: it reaches {has} Hz, and the model listens up to {wanted} Hz"
            ));
        }
        if let Some(number) = options.channels.iter().find(|number| **number > channels) {
            let cause = message!["`channels`", format!(" asks for channel {number} of {channels}")];
            return Err(Error::Data(cause).in_file(name));
        }
        let sound = self.cut(sound).in_segments(options.segment);
        let sound =
            if options.channels.is_empty() { sound } else { sound.on_channels(&options.channels) };
        let mut labels = Vec::new();
        let add = |start_s, end_s, answer| {
            labels.push(Label::new(name, start_s, end_s, &answer, &self.classes))
        };
        self.each_segment(sound, progress, add).map_err(|error| error.in_file(name))?;
        if labels.is_empty() {
            return Err(Error::Data("there are no samples".into()).in_file(name));
        }
        Ok(labels)
    }

    /// Calls `report` with the start, the end and the answer of each segment.
    fn each_segment(
        &self,
        sound: Cutter<'_>,
        progress: &dyn Progress,
        mut report: impl FnMut(f64, f64, Answer) + Send,
    ) -> Result<()> {
        struct Segment {
            number: u64,
            start_s: f64,
            end_s: f64,
            pool: Pool,
        }
        let mut close =
            |done: Segment| report(done.start_s, done.end_s, done.pool.answer(&self.recognizer));
        let mut open: Option<Segment> = None;
        self.describer.in_batches(sound, |cuts| {
            progress.step(0)?;
            let pieces = cuts
                .par_iter()
                .map(|cut| self.describer.pieces(cut))
                .collect::<Result<Vec<_>>>()?;
            let scores = self.recognizer.scores(&pieces.iter().flatten().collect::<Vec<_>>())?;
            let mut rows = scores.rows();
            for (cut, pieces) in cuts.iter().zip(&pieces) {
                if let Some(done) = open.take_if(|segment| segment.number != cut.segment) {
                    close(done);
                }
                let (number, start_s, end_s) = (cut.segment, cut.start_s, cut.end_s);
                let segment =
                    open.get_or_insert(Segment { number, start_s, end_s, pool: Pool::default() });
                segment.end_s = end_s;
                pieces.iter().zip(&mut rows).for_each(|(piece, row)| segment.pool.add(piece, row));
            }
            Ok(())
        })?;
        open.into_iter().for_each(close);
        Ok(())
    }
}
