//! Sorts the rows of event tables into kinds of sound, and says what each kind is like.

use std::io::Write;
use std::path::{Path, PathBuf};

use echosift_io::{Cell, Column, Event, Kind, Locator, Output, TableFormat, Target, name_of};
use echosift_simd::quantile_of;
use serde::{Deserialize, Serialize};

use super::convert::Rewrite;
use super::{ConvertOptions, Converted};
use crate::likeness::{Bounds, Embedding, Kinds, embed_files, kinds};
use crate::{Error, Progress, Result};

/// The column that `cluster` adds.
pub const KIND: &str = "kind";
/// The clearest examples that are named for each kind.
const EXAMPLES: usize = 3;

/// How to sort events into kinds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args), command(about = None, long_about = None))]
#[serde(default)]
pub struct ClusterOptions {
    /// How many kinds to make [default: as many as stand apart, up to 30]
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    pub kinds: Option<usize>,

    /// Where the recordings are, and how the table is written.
    #[cfg_attr(feature = "clap", command(flatten))]
    #[serde(flatten)]
    pub table: ConvertOptions,
}

/// Event tables whose rows each have a kind.
pub struct Clustered {
    tables: Rewrite,
    kinds: Kinds,
    options: ConvertOptions,
    /// For each kind: its median band and length, and its clearest examples.
    profiles: Vec<([Option<f64>; 3], String)>,
}

impl Rewrite {
    /// Each row's recording and bounds.
    fn sounds(&self, options: &ConvertOptions) -> Result<Vec<(&Path, Bounds)>> {
        let sound = |row: Result<(Event, usize)>| {
            let (event, place) = row?;
            let listed = &self.all.recordings[place];
            let Some(path) = &listed.path else {
                let locator =
                    Locator::new(&self.all.sources[listed.source].path, options.audio.as_deref());
                return Err(locator
                    .find(&event.file)
                    .required()
                    .expect_err("it was not found")
                    .into());
            };
            Ok((path.as_path(), Bounds::from(&event)))
        };
        self.all.events().map(sound).collect()
    }
}

/// The embedding of each row of `tables`.
pub fn embed_rows(
    tables: &[PathBuf],
    options: &ConvertOptions,
    progress: &dyn Progress,
) -> Result<Vec<Embedding>> {
    options.read.validate().map_err(Error::Usage)?;
    embed_files(
        &Rewrite::read(tables, options, progress)?.sounds(options)?,
        &options.read,
        progress,
    )
}

/// Listens to each row of `tables`, and sorts the rows into kinds.
pub fn cluster(
    tables: &[PathBuf],
    options: &ClusterOptions,
    progress: &dyn Progress,
) -> Result<Clustered> {
    Error::require(&[(
        options.kinds.is_none_or(|it| (1..=200).contains(&it)),
        "`kinds` must be from 1 to 200",
    )])?;
    options.table.read.validate().map_err(Error::Usage)?;
    let tables = Rewrite::read(tables, &options.table, progress)?;
    let sounds = tables.sounds(&options.table)?;
    let kinds = kinds(&embed_files(&sounds, &options.table.read, progress)?, options.kinds);
    let profile = |kind: usize| {
        let mut rows: Vec<usize> = (0..sounds.len()).filter(|row| kinds.of[*row] == kind).collect();
        let median = |value: fn(Bounds) -> f64| {
            quantile_of(rows.iter().map(|row| value(sounds[*row].1)), 0.5)
        };
        let high_hz = Some(median(|it| it.high_hz)).filter(|hz| hz.is_finite());
        let sizes =
            [high_hz.map(|_| median(|it| it.low_hz)), high_hz, Some(median(Bounds::seconds))];
        rows.sort_by(|a, b| kinds.distances[*a].total_cmp(&kinds.distances[*b]));
        let name = |row: &usize| {
            let (path, bounds) = sounds[*row];
            format!(
                "{} at {:.2} s",
                name_of(path.file_name().unwrap_or_default().as_ref()),
                bounds.start_s
            )
        };
        (sizes, Vec::from_iter(rows.iter().take(EXAMPLES).map(name)).join(", "))
    };
    let profiles = (0..kinds.count).map(profile).collect();
    Ok(Clustered { tables, kinds, options: options.table.clone(), profiles })
}

impl Clustered {
    /// Each row's kind.
    pub fn kinds(&self) -> &Kinds {
        &self.kinds
    }

    /// The rows, as they were read.
    pub fn events(&self) -> impl Iterator<Item = Result<Event>> {
        self.tables.all.events().map(|row| row.map(|(event, _)| event))
    }

    /// A table with a row for each kind: its count, median band and length, and clearest examples.
    pub fn profiles(&self) -> (Vec<Column>, Vec<[Cell<'_>; 6]>) {
        let names = [KIND, "events", "low_hz", "high_hz", "seconds", "clearest"];
        let types =
            [Kind::Integer, Kind::Integer, Kind::Number, Kind::Number, Kind::Seconds, Kind::Text];
        let rows =
            self.profiles.iter().enumerate().map(|(kind, ([low, high, seconds], examples))| {
                let count = self.kinds.of.iter().filter(|own| **own == kind).count();
                [
                    (kind + 1).into(),
                    count.into(),
                    (*low).into(),
                    (*high).into(),
                    (*seconds).into(),
                    examples.into(),
                ]
            });
        (
            names.into_iter().zip(types).map(|(name, kind)| Column::new(name, kind)).collect(),
            rows.collect(),
        )
    }

    /// Fails now if [`save`](Self::save) could not write `target`, so that no long job is in vain.
    pub fn check(target: &Target, tables: &[PathBuf], options: &ClusterOptions) -> Result<()> {
        options.table.format_for(target.path())?;
        Ok(Output::create(target.clone().holding(Self::OUTPUT), tables).map(drop)?)
    }

    const OUTPUT: &str = "a table of kinds";

    /// Saves the rows with their kinds, counted from 1, and their effort.
    pub fn save(
        &mut self,
        target: impl Into<Target>,
        progress: &dyn Progress,
    ) -> Result<Converted> {
        let (target, of) = (target.into().holding(Self::OUTPUT), &self.kinds.of);
        let format = self.options.format_for(target.path())?;
        self.tables.save(target, format, Some((KIND, &|row| (of[row] + 1).to_string())), progress)
    }

    /// Writes the same table to a stream, in the options' format or else in `format`.
    pub fn print(
        &mut self,
        output: impl Write,
        format: TableFormat,
        progress: &dyn Progress,
    ) -> Result<()> {
        let (format, of) = (self.options.format.unwrap_or(format), &self.kinds.of);
        let kind = |row: usize| (of[row] + 1).to_string();
        self.tables
            .write(output, "standard output".as_ref(), format, Some((KIND, &kind)), progress)
            .map(drop)
    }
}
