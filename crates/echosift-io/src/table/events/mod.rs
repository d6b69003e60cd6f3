//! Events from our own tables, annotators' spreadsheets and other programs, and back out.

mod audacity;
mod clips;
mod columns;
mod folder;
mod raven;
mod write;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use self::clips::Classes;
use self::columns::{Columns, End};
pub use self::raven::{SELECTION, SEQUENCE_OFFSET};
use self::raven::{UNLABELLED, Views};
pub use self::write::{EventWriter, RavenStyle, event_columns, event_table};
use super::cell::kept;
use super::inputs::{channel_number, instant, interval};
use super::reader::{Content, key};
use super::{EFFORT_TABLE, Kind, Row, Table, TableFormat, effort_beside};
use crate::{Channel, Error, Event, NameParts, Result, Verdict, name_of};

/// The label of a sound that is unlike all that a model knows.
pub const UNKNOWN: &str = "unknown";
/// The label of what is no sound of interest.
pub const BACKGROUND: &str = "background";

/// The column that lists the channels which `all` stands for, where only some were analysed.
pub const CHANNELS: &str = "channels";

/// Where a review keeps the changes that its `table` does not hold yet.
pub fn journal_path(table: &Path) -> PathBuf {
    let mut name = table.as_os_str().to_owned();
    name.push(".journal");
    name.into()
}

/// Fails if a review has changes that `table` lacks, since they would be missed in silence.
fn refuse_stale(table: &Path) -> Result<()> {
    let cause = "its review has newer verdicts, which `echosift review` writes into it. If that is \
                 running, try again in a moment; if it was killed, start it once more";
    match fs::metadata(journal_path(table)) {
        Ok(journal) if journal.len() > 0 => Err(Error::content(table, cause)),
        _ => Ok(()),
    }
}

/// Reads an event table, whose format it tells by the content, or a folder of them.
///
/// `file` is empty where a table does not name its recording, as in Audacity's labels. In a folder
/// it is then the recording that the table is named after.
pub fn read_events(path: impl AsRef<Path>) -> Result<Vec<Event>> {
    let tables = EventTable::read_all(path.as_ref())?;
    tables.iter().flat_map(EventTable::events).collect()
}

/// The table at `path`. If it is `optional`, a file whose header has no times gives none.
fn parse(path: &Path, times: [&[&str]; 2], optional: bool) -> Result<Option<Table>> {
    let content = Content::read(path)?;
    // With no events, JSON Lines and Audacity's labels are empty files.
    let has_header = matches!(TableFormat::of(path), Ok(TableFormat::Csv | TableFormat::Tsv));
    let table = match content {
        Content::Text(text) if has_header && text.trim().is_empty() && optional => return Ok(None),
        Content::Text(text) if has_header && text.trim().is_empty() => {
            return Err(Error::content(path, "the file is empty"));
        }
        Content::Text(text) if text.trim() == "[]" => {
            Table::of(path, String::new(), audacity::parse)?
        }
        Content::Text(text) if audacity::recognises(&text) => {
            Table::of(path, text, audacity::parse)?
        }
        content if optional && !content.names(&times) => return Ok(None),
        content => Table::parse(path, content, &times)?,
    };
    Ok(Some(table))
}

/// An event table in memory, from which events are made as they are needed.
pub struct EventTable {
    table: Table,
    columns: Columns,
    views: Option<Views>,
    classes: Option<Classes>,
    /// The recording of the rows that name none.
    recording: String,
    /// The table's folder within a folder of tables, with a slash, if its recordings are there.
    prefix: String,
    /// How many events there are up to the end of each selection.
    ends: OnceLock<Vec<u32>>,
}

impl EventTable {
    /// Reads a table, or each in a folder.
    pub fn read_all(path: &Path) -> Result<Vec<Self>> {
        if path.is_dir() {
            let tables = folder::read(path)?;
            return match tables.is_empty() {
                true => Err(Error::content(path, "the folder holds no event tables")),
                false => Ok(tables),
            };
        }
        refuse_stale(path)?;
        Ok(vec![Self::read_as_it_is(path)?])
    }

    /// Reads one table, even if its [journal](journal_path) has changes that it lacks.
    pub fn read_as_it_is(path: &Path) -> Result<Self> {
        let [start, end] = columns::telling();
        Self::new(parse(path, [&start, &end], false)?.expect("it is not optional"))
    }

    fn new(table: Table) -> Result<Self> {
        let columns = Columns::of(&table)?;
        let file = columns.file.last().copied();
        columns.raven.iter().try_for_each(|raven| raven.check_offsets(&table, file))?;
        let identity = [columns.channel, file, Some(columns.start)];
        Ok(Self {
            views: columns.raven.as_ref().and_then(|raven| raven.views(&table, identity)),
            classes: Classes::of(&table, &columns),
            recording: String::new(),
            prefix: String::new(),
            ends: OnceLock::new(),
            table,
            columns,
        })
    }

    /// Gives the rows that name no recording the one that the table is named after.
    pub fn named(self) -> Self {
        if self.recording.is_empty() { self.named_within(Path::new("")) } else { self }
    }

    /// The same, with names that count from the folder in which the table's own is `within`.
    fn named_within(mut self, within: &Path) -> Self {
        self.recording = name_of(&within.join(folder::recording_name(self.path())));
        let first = self.table.rows().next().map(|row| self.spelled_file(row));
        let is_beside = |name: &String| {
            !NameParts::of(name).absolute && self.path().with_file_name(name).is_file()
        };
        if within != Path::new("") && first.as_ref().is_some_and(is_beside) {
            self.prefix = name_of(within) + "/";
        }
        self
    }

    /// The table's file.
    pub fn path(&self) -> &Path {
        self.table.path()
    }

    /// What goes before the names in it, in a folder of tables.
    pub fn prefix(&self) -> &str {
        &self.prefix
    }

    /// The one recording that the table is about, if it says so apart from its events. A table with
    /// no events then tells of a recording with no calls.
    pub fn recording(&self) -> Option<String> {
        match self.table.rows().next() {
            Some(row) if self.is_placeholder(row) => Some(self.file(row)),
            Some(_) if !self.columns.file.is_empty() => None,
            _ => Some(self.recording.clone()).filter(|name| !name.is_empty()),
        }
    }

    /// The names of its optional columns and extras, for an [`EventWriter`].
    pub fn columns(&self) -> Vec<String> {
        let mut names = self.columns.optional();
        if let Some(classes) = &self.classes {
            names.retain(|name| classes.columns.iter().all(|(_, class)| class != name));
            names.insert(0, "label".into());
        }
        names
    }

    /// How to write it for Raven as it came, if it is a Raven table.
    pub fn raven_style(&self) -> Option<RavenStyle> {
        let (raven, columns) = (self.columns.raven.as_ref()?, &self.columns);
        let heading = |column: Option<usize>| column.map(|at| self.table.headings()[at].clone());
        Some(RavenStyle {
            folder: None,
            names_files: !columns.file.is_empty() || !self.recording.is_empty(),
            marks_ours: raven.ours,
            label: heading(columns.label),
            score: heading(columns.score),
        })
    }

    /// Its effort table: the one beside it, or else the one that its rows name.
    pub fn effort(&self) -> Option<PathBuf> {
        let named = || self.table.rows().next()?.path(self.table.column(&[EFFORT_TABLE])?);
        effort_beside(self.path()).or_else(|| named().map(PathBuf::from).filter(|it| it.is_file()))
    }

    /// The events, in the order of the rows.
    pub fn events(&self) -> impl Iterator<Item = Result<Event>> {
        (0..self.selections()).flat_map(|selection| self.events_of(selection))
    }

    /// One of the [`events`](Self::events), without making those before it.
    pub fn get(&self, index: usize) -> Option<Result<Event>> {
        let ends = self.ends.get_or_init(|| {
            let count = |selection| match self.classes {
                Some(_) => self.events_of(selection).count(),
                None => self.row_of(selection).iter().count(),
            };
            let add = |total: &mut u32, selection| {
                *total += count(selection) as u32;
                Some(*total)
            };
            (0..self.selections()).scan(0, add).collect()
        });
        let selection = ends.partition_point(|end| *end as usize <= index);
        let first = ends[..selection].last().map_or(0, |end| *end as usize);
        (selection < ends.len()).then(|| self.events_of(selection).nth(index - first))?
    }

    /// How many rows there are, with a selection's views counted once.
    fn selections(&self) -> usize {
        self.views.as_ref().map_or(self.table.rows().len(), |views| views.first.len())
    }

    /// The row of a selection, unless it stands for no event.
    fn row_of(&self, selection: usize) -> Option<usize> {
        let row = self.views.as_ref().map_or(selection, |views| views.first[selection] as usize);
        (!self.is_placeholder(self.table.row(row))).then_some(row)
    }

    fn events_of(&self, selection: usize) -> impl Iterator<Item = Result<Event>> {
        let made = self.row_of(selection).map(|row| match (self.event(row), &self.classes) {
            (Ok(clip), Some(classes)) => match classes.events(&clip, self.table.row(row)) {
                Ok(events) => (None, events),
                Err(error) => (Some(Err(error)), Vec::new()),
            },
            (event, _) => (Some(event), Vec::new()),
        });
        let (one, several) = made.unwrap_or_default();
        one.into_iter().chain(several.into_iter().map(Ok))
    }

    /// BirdNET gives a recording with no detections one row, so that its table is not empty.
    fn is_placeholder(&self, row: Row<'_>) -> bool {
        row.text(self.columns.label) == Some("nocall")
            && row.text(self.table.column(&["Species Code"])) == Some("nocall")
    }

    fn spelled_file(&self, row: Row<'_>) -> String {
        let parts = self.columns.file.iter().filter_map(|column| row.path(*column));
        parts.fold(String::new(), |path, part| match path.is_empty() {
            true => part.into(),
            false => path + "/" + part,
        })
    }

    fn file(&self, row: Row<'_>) -> String {
        match self.spelled_file(row) {
            name if name.is_empty() => self.recording.clone(),
            name if self.prefix.is_empty() => name,
            name => self.prefix.clone() + &name,
        }
    }

    fn event(&self, index: usize) -> Result<Event> {
        let (row, columns) = (self.table.row(index), &self.columns);
        let (mut start_s, mut end_s) = match columns.end {
            End::At(end) => interval(row, columns.start, end)?,
            End::After(duration) => {
                match (row.required_number(columns.start)?, row.required_number(duration)?) {
                    (start, length @ 0.0..) => (start, kept(start + length, Kind::Seconds)),
                    _ => return Err(row.cell_error(duration, "is negative")),
                }
            }
        };
        let mut extra = self.extras(index);
        if let Some(raven) = &columns.raven
            && let Some((origin, offset)) = raven.in_later_file(row, start_s)?
        {
            (start_s, end_s) = (offset, kept(offset + (end_s - start_s), Kind::Seconds));
            extra.push((SEQUENCE_OFFSET.into(), kept(origin, Kind::Seconds).to_string()));
        }
        let (low_hz, high_hz) = self.band(row)?;
        let [peak_hz, snr_db, level_db, range_m, bearing_deg, probability] =
            columns.measures.map(|column| row.number(column));
        let not_a_time = "is not a time such as 2024-03-01T12:00:00Z";
        let mut event = Event {
            file: self.file(row),
            channel: match columns.channel.zip(row.text(columns.channel)) {
                Some((column, text)) if !text.eq_ignore_ascii_case("all") && text != "NA" => {
                    Channel::Number(channel_number(row, column)?)
                }
                _ => Channel::All,
            },
            start_s,
            end_s,
            low_hz,
            high_hz,
            score: row.number(columns.score)?,
            start_utc: row.parsed(columns.start_utc, instant, not_a_time)?,
            peak_hz: peak_hz?,
            snr_db: snr_db?,
            level_db: level_db?,
            range_m: range_m?,
            bearing_deg: bearing_deg?,
            delays_s: (row.parsed(columns.delays, delays, "is not a list of numbers")?)
                .unwrap_or_default(),
            label: self.name(row, columns.label),
            nearest: row.name(columns.nearest),
            probability: probability?,
            verdict: row.parsed(
                columns.verdict,
                verdict,
                "is neither accepted, rejected nor unsure",
            )?,
            extra,
        };
        if let Some(name) = self.name(row, columns.added_label)
            && (event.label.is_none() || event.is_labelled_by_model())
        {
            // To name a model's row is to review it, even where the two agree.
            event.verdict = event.verdict.or(event.nearest.as_ref().map(|_| Verdict::Accepted));
            event.label = Some(name);
        }
        Ok(event)
    }

    fn name(&self, row: Row<'_>, column: Option<usize>) -> Option<String> {
        let ours = self.columns.raven.as_ref().is_some_and(|raven| raven.ours);
        let is_none =
            |name: &str| ours && name == UNLABELLED || self.columns.from_r && name == "NA";
        row.name(column).filter(|name| !is_none(name))
    }

    fn band(&self, row: Row<'_>) -> Result<(Option<f64>, Option<f64>)> {
        let [low, high] = self.columns.band.map(|(column, unit)| {
            // Rounded, since 1.1 kHz times 1000 is not 1100 Hz in floating point.
            let scaled =
                |edge: f64| if unit == 1.0 { edge } else { (edge * unit * 1e6).round() / 1e6 };
            row.number(column).map(|edge| edge.map(scaled))
        });
        match (low?, high?) {
            // Raven cannot leave a band empty.
            (low, Some(0.0)) if self.columns.raven.is_some() => {
                Ok((low.filter(|it| *it != 0.0), None))
            }
            (Some(low), Some(high)) if low > high => {
                Err(row.error(format_args!("the band runs backwards, from {low} to {high} Hz")))
            }
            band => Ok(band),
        }
    }

    /// The other cells of a row. Raven has some measurements only in another view's.
    fn extras(&self, index: usize) -> Vec<(String, String)> {
        let next = |row: &usize| Some(self.views.as_ref()?.next[*row]? as usize);
        let views = || std::iter::successors(Some(index), next).map(|row| self.table.row(row));
        let cell = |(column, name): &(usize, String)| {
            Some((name.clone(), views().find_map(|row| row.text(*column))?.into()))
        };
        self.columns.extra.iter().filter_map(cell).collect()
    }
}

fn delays(text: &str) -> Option<Vec<Option<f64>>> {
    let delay = |word: &str| match word {
        "null" => Some(None),
        _ => {
            word.replace(',', ".").parse().ok().map(|delay: f64| delay.is_finite().then_some(delay))
        }
    };
    text.split_whitespace().map(delay).collect()
}

fn verdict(text: &str) -> Option<Verdict> {
    match key(text).as_str() {
        "accepted" | "accept" => Some(Verdict::Accepted),
        "rejected" | "reject" => Some(Verdict::Rejected),
        "unsure" => Some(Verdict::Unsure),
        _ => None,
    }
}
