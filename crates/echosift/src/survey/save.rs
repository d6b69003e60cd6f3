//! Surveys that are saved: resumed after an interruption, split into shards, and merged.
//!
//! Every saved run writes a journal and then makes its table from journals. A whole run is shard 1
//! of 1, so there is one way to the table and its bytes cannot depend on how the work was done.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::UNIX_EPOCH;

use crate::{Error, Message, Progress, Result, output_format};
use echosift_io::{Output, TableFormat, TableWriter, Target, effort_path, name_of};
use serde::Serialize;
use xxhash_rust::xxh3::Xxh3;

use super::effort::Tally;
use super::journal::{FORMAT, Header, Identity, Journal, Writer};
use super::results::{Columns, Rows, beside, needs_layout, raven_style, working_folder};
use super::{Batch, Effort, Outcome, Summary, Survey};
use crate::error::failure;

/// One of several equal shares of a survey's work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    index: usize,
    count: usize,
}

impl Shard {
    /// Share `index` of `count`, counted from 1.
    pub fn new(index: usize, count: usize) -> Result<Self> {
        let fits = (1..=count).contains(&index) && count <= 100_000;
        Error::require(&[(fits, "a shard is I/N with I from 1 to N, and N at most 100000")])?;
        Ok(Self { index, count })
    }
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (index, count) = text.split_once('/').unwrap_or_default();
        Self::new(index.parse().unwrap_or(0), count.parse().unwrap_or(0))
    }
}

/// Where a survey is saved.
#[derive(Clone, Debug)]
pub struct Destination {
    /// The table. Its effort and settings go beside it.
    pub table: PathBuf,
    /// Its format, if its extension is not to decide.
    pub format: Option<TableFormat>,
    /// Do only this share, and leave its [`journal`](Self::journal) for [`merge`].
    pub shard: Option<Shard>,
    /// Discard what an interrupted run left, and do not resume it.
    pub restart: bool,
    /// Replace files that would be [kept](Target).
    pub force: bool,
}

impl Destination {
    /// The whole survey, in the format of the extension of `table`.
    pub fn new(table: impl Into<PathBuf>) -> Self {
        Self { table: table.into(), format: None, shard: None, restart: false, force: false }
    }

    /// The file that holds the results until the table is written.
    pub fn journal(&self) -> PathBuf {
        match self.shard {
            Some(Shard { index, count }) => {
                beside(&self.table, &format!(".shard-{index}-of-{count}"))
            }
            None => beside(&self.table, ".progress"),
        }
    }

    /// The journals that shards have left beside the table.
    fn shards(&self) -> Result<Vec<PathBuf>> {
        let folder = self.table.parent().unwrap_or(Path::new(""));
        let start = beside(&self.table, ".shard-");
        let mut shards = Vec::new();
        for entry in fs::read_dir(Path::new(".").join(folder)).map_err(failure(folder))? {
            let path = self.table.with_file_name(entry.map_err(failure(folder))?.file_name());
            if path.as_os_str().as_encoded_bytes().starts_with(start.as_os_str().as_encoded_bytes())
            {
                shards.push(path);
            }
        }
        Ok(shards)
    }

    fn format(&self) -> Result<TableFormat> {
        let by_extension = || output_format(&self.table);
        self.format.map_or_else(by_extension, Ok)
    }

    /// The table, its effort and its settings, none of which may be one of `inputs`.
    fn outputs(&self, columns: &Columns, inputs: &[&Path]) -> Result<[Output; 3]> {
        let table = Target::from(&self.table).forced(self.force);
        Ok([
            Output::create(table.clone().holding(columns.content()), inputs)?,
            Output::create(
                table.at(effort_path(&self.table)).holding("a survey's effort"),
                inputs,
            )?,
            Output::create(table.at(self.settings()).holding("a survey's settings"), inputs)?,
        ])
    }

    fn settings(&self) -> PathBuf {
        beside(&self.table, ".settings.json")
    }

    /// Fails if the table is of another survey than `journals`, and was written after them.
    fn refuse_stale(&self, journals: &[Journal]) -> Result<()> {
        let modified = |path: &Path| fs::metadata(path).and_then(|it| it.modified()).ok();
        let settings = fs::read(self.settings()).unwrap_or_default();
        let is_other = |saved: Identity| saved != journals[0].header.identity;
        let is_stale = serde_json::from_slice(&settings).is_ok_and(is_other)
            && journals.iter().all(|journal| modified(&journal.path) < modified(&self.table));
        if self.force || !is_stale {
            return Ok(());
        }
        let cause = "this table is kept, since it is of a later survey than the shards; name another \
                     output, or give `force` to replace it";
        Err(failure(&self.table)(io::Error::new(
            io::ErrorKind::AlreadyExists,
            Message::from(cause),
        )))
    }
}

impl Survey {
    /// Runs the survey, or its shard, from where an interrupted run with the same settings stopped.
    /// If nothing can be analysed, no table is written.
    pub fn save(&self, destination: &Destination, progress: &dyn Progress) -> Result<Summary> {
        let format = destination.format()?;
        let named = self.settings.files();
        let inputs = self
            .files
            .iter()
            .map(|file| &file.path)
            .chain(&named)
            .chain(self.settings.example_files());
        let inputs: Vec<&Path> = inputs.map(PathBuf::as_path).collect();
        // What would stop the table from being written must show now, and not after the work.
        let (table, columns) = (&destination.table, self.columns());
        let whole = destination.shard.is_none();
        // A shard replaces nothing: that is left to the merge.
        let checked = Destination { force: destination.force || !whole, ..destination.clone() };
        checked.outputs(&columns, &inputs)?;
        Rows::new(io::sink(), table, format, &columns, &self.layout(format), raven_style(None))?;
        Error::require(&[(whole || !self.is_live(), "live input cannot be split into shards")])?;

        let shard = destination.shard.unwrap_or(Shard { index: 1, count: 1 });
        let units = self.units_of(shard);
        let header = Header {
            identity: self.identity()?,
            columns,
            folder: working_folder(),
            shard: (shard.index, shard.count),
            units: units.clone(),
        };
        let path = destination.journal();
        let mut writer = Writer::open(&path, header, destination.restart, !self.is_live())?;
        let next = writer.journal.next;
        if next > units.start {
            let (done, all) = (next - units.start, units.len());
            progress.warn(&format!("resuming {}: {done} of {all} parts are done", path.display()));
        }
        self.run_units(next..units.end, progress, &mut |batch| writer.append(&batch))?;

        let Writer { journal, file } = writer;
        let replay = |take: Take<'_>| journal.replay(&file, take);
        if !whole {
            file.sync_all().map_err(failure(&path))?;
            return Ok(overview(&replay, false)?.0);
        }
        let summary = publish(&journal.header, &replay, destination, &inputs)?;
        drop(file);
        fs::remove_file(&path).map_err(failure(&path))?;
        Ok(summary)
    }

    /// Consecutive units that together weigh what any other shard's do.
    fn units_of(&self, shard: Shard) -> Range<usize> {
        let total: u128 = self.units().map(|unit| u128::from(unit.weight)).sum();
        let edge = |shards: usize| {
            let (limit, mut before) = (total * shards as u128 / shard.count as u128, 0);
            let starts_below = |weight: u64| {
                before += u128::from(weight);
                before - u128::from(weight) < limit
            };
            self.units().map(|unit| unit.weight).map(starts_below).take_while(|&it| it).count()
        };
        edge(shard.index - 1)..edge(shard.index)
    }

    fn identity(&self) -> Result<Identity> {
        let mut recordings = Xxh3::new();
        for file in &self.files {
            let header = file.info.as_ref().map(|it| (it.rate, it.channels, it.frames, &it.clock));
            let outcome = file.skipped.as_ref().map(|(outcome, _)| outcome);
            // A file that was exported again may have the header of the one that it replaced.
            let modified = fs::metadata(&file.path).and_then(|it| it.modified()).ok();
            let modified = modified.and_then(|time| time.duration_since(UNIX_EPOCH).ok());
            let described = serde_json::to_vec(&(file.name(), header, outcome, modified));
            recordings.update(&described.expect("headers are plain data"));
        }
        let mut named_files = Xxh3::new();
        self.settings.hash_contents(&mut named_files)?;
        let settings = serde_json::to_value(&self.settings);
        Ok(Identity {
            format: FORMAT,
            echosift: env!("CARGO_PKG_VERSION").into(),
            build: env!("ECHOSIFT_BUILD").into(),
            inputs: self.inputs.iter().map(|input| name_of(input)).collect(),
            settings: settings.map_err(|error| Error::Usage(error.to_string().into()))?,
            recordings: format!("{:016x}", recordings.digest()),
            named_files: format!("{:016x}", named_files.digest()),
        })
    }
}

/// Makes one table, with its effort and settings, from all the shards of a survey in any order.
/// If none are given, they are those that were saved for this destination.
pub fn merge(shards: &[PathBuf], destination: &Destination) -> Result<Summary> {
    let shards = if shards.is_empty() { &destination.shards()? } else { shards };
    let mut journals = shards.iter().map(|path| Journal::open(path)).collect::<Result<Vec<_>>>()?;
    journals.sort_by_key(|journal| journal.header.shard);
    let first = journals
        .first()
        .ok_or(Error::Data("there are no shards beside it".into()).in_file(&destination.table))?;
    let count = first.header.shard.1;
    for (journal, expected) in journals.iter().zip(1..) {
        let Header { identity, shard, units, .. } = &journal.header;
        let other = first.path.display();
        let fault = match identity.difference(&first.header.identity) {
            Some(difference) => format!("it was made with {difference}, unlike {other}"),
            None if shard.1 != count => format!("it is one of {} shards, unlike {other}", shard.1),
            None if shard.0 < expected => format!("shard {}/{count} is given twice", shard.0),
            None if journal.next < units.end => {
                format!("it is not finished; run shard {}/{count} again to resume it", shard.0)
            }
            None => continue,
        };
        return Err(Error::Data(fault.into()).in_file(&journal.path));
    }
    let given =
        |index: &usize| journals.binary_search_by_key(index, |it| it.header.shard.0).is_ok();
    if let Some(missing) = (1..=count).find(|index| !given(index)) {
        let given = journals.len();
        return Err(Error::Data(
            format!("shard {missing}/{count} is missing; {given} are given").into(),
        ));
    }
    destination.refuse_stale(&journals)?;
    let replay = |take: Take<'_>| {
        journals.iter().try_for_each(|journal| {
            journal.replay(&File::open(&journal.path).map_err(failure(&journal.path))?, &mut *take)
        })
    };
    let inputs: Vec<&Path> = shards.iter().map(PathBuf::as_path).collect();
    publish(&first.header, &replay, destination, &inputs)
}

type Take<'a> = &'a mut dyn FnMut(&Batch) -> Result<()>;
/// Goes through all of a survey's batches, as often as it is called.
type Replay<'a> = &'a dyn Fn(Take<'_>) -> Result<()>;

/// The summary and, if asked for, each analysed file with its length.
fn overview(replay: Replay<'_>, with_layout: bool) -> Result<(Summary, Vec<(String, f64)>)> {
    let (mut tally, mut layout) = (Tally::default(), BTreeMap::new());
    replay(&mut |batch| {
        tally.add(batch);
        for row in batch.effort.iter().filter(|row| with_layout && row.outcome == Outcome::Analysed)
        {
            layout.insert(row.index, (row.file.clone(), row.duration_s.unwrap_or(row.end_s)));
        }
        Ok(())
    })?;
    Ok((tally.summary, layout.into_values().collect()))
}

/// Writes the effort, the settings and, last of all, the table.
fn publish(
    header: &Header,
    replay: Replay<'_>,
    destination: &Destination,
    inputs: &[&Path],
) -> Result<Summary> {
    #[derive(Serialize)]
    struct Record<'a> {
        #[serde(flatten)]
        identity: &'a Identity,
        summary: &'a Summary,
    }

    let format = destination.format()?;
    let (summary, layout) = overview(replay, needs_layout(format))?;
    if summary.analysed_s == 0.0 {
        return Ok(summary);
    }
    let [table, effort, mut settings] = destination.outputs(&header.columns, inputs)?;
    let style = raven_style(header.folder.as_deref());
    let (effort_path, settings_path) = (effort.path().to_owned(), settings.path().to_owned());
    let mut rows =
        Rows::new(table, &destination.table, format, &header.columns, &layout, style.clone())?;
    let effort = TableWriter::new(effort, TableFormat::Csv, Effort::columns());
    let mut effort = effort.map_err(failure(&effort_path))?;
    let mut write_effort = |row: Option<Effort>| {
        let Some(mut row) = row else { return Ok(()) };
        // The effort names each file as the table does.
        if format == TableFormat::Raven {
            row.file = style.path_of(&row.file);
        }
        effort.write(&row.cells()).map_err(failure(&effort_path))
    };
    let mut open: Option<Effort> = None;
    replay(&mut |batch| {
        for row in &batch.effort {
            if !open.as_mut().is_some_and(|open| open.absorb(row)) {
                write_effort(open.replace(row.clone()))?;
            }
        }
        rows.write(batch)
    })?;
    write_effort(open)?;
    let record = Record { identity: &header.identity, summary: &summary };
    let record = serde_json::to_string_pretty(&record).expect("settings are plain data");
    writeln!(settings, "{record}").map_err(failure(&settings_path))?;

    Output::finish_all([
        effort.finish().map_err(failure(&effort_path))?,
        settings,
        rows.finish()?,
    ])?;
    Ok(summary)
}
