//! Events from our own tables, annotators' spreadsheets, Raven and Audacity.

use std::collections::HashMap;
use std::path::Path;

use csv::StringRecord;
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use super::cell::kept;
use super::inputs::{END, FILE, LABEL, START, channel_number, interval};
use super::reader::{key, numbered_lines, read_text};
use super::write_events::UNLABELLED;
use super::{Kind, Row, Table, TableFormat};
use crate::{Channel, Error, Event, Result, Verdict};

/// Reads an event table in any format but Parquet, which it tells by the content.
///
/// `file` is empty where the table does not name its recording, as in Audacity's labels.
pub fn read_events(path: impl AsRef<Path>) -> Result<Vec<Event>> {
    let path = path.as_ref();
    let text = read_text(path)?;
    // With no events, JSON Lines and Audacity's labels are empty files.
    let has_header = matches!(TableFormat::of(path), Ok(TableFormat::Csv | TableFormat::Tsv));
    if text.trim().is_empty() && !has_header {
        return Ok(Vec::new());
    }
    let table = match audacity(path, &text)? {
        Some(table) => table,
        None => Table::parse(path, &text, &[START, END])?,
    };
    drop(text);
    let columns = Columns::of(&table)?;
    let first_file = table.rows().next().and_then(|row| row.text(columns.file));
    if columns.selection.is_some()
        && columns.offset.is_none()
        && table.rows().any(|row| row.text(columns.file) != first_file)
    {
        let cause =
            "its times run along several recordings; add the File Offset (s) measurement in Raven";
        return Err(Error::content(path, cause));
    }
    let mut selections = HashMap::new();
    let mut events = Vec::with_capacity(table.rows().len());
    for row in table.rows() {
        let event = columns.event(&table, row)?;
        // Raven repeats a selection for each view. The spectrogram's row has the most in it.
        let identity = [columns.selection, columns.channel, columns.file, Some(columns.start)];
        let place = match columns.selection {
            Some(_) => {
                *selections.entry(identity.map(|column| row.text(column))).or_insert(events.len())
            }
            None => events.len(),
        };
        if place == events.len() {
            events.push(event);
        } else if row.text(columns.view).is_some_and(|view| view.starts_with("Spectrogram")) {
            events[place] = event;
        }
    }
    Ok(events)
}

/// Audacity's labels as a table; `None` if `text` is something else.
fn audacity(path: &Path, text: &str) -> Result<Option<Table>> {
    fn cells(line: &str) -> impl Iterator<Item = &str> {
        line.split('\t').map(|cell| cell.trim_matches([' ', '"']))
    }
    let mut lines = numbered_lines(text).filter(|(_, line)| !line.trim().is_empty()).peekable();
    let is_time = |cell: &&str| cell.replace(',', ".").parse::<f64>().is_ok();
    if lines.peek().is_none_or(|(_, line)| cells(line).take(2).filter(is_time).count() < 2) {
        return Ok(None);
    }
    let mut rows = Vec::new();
    while let Some((number, line)) = lines.next() {
        let mut row: StringRecord = cells(line).take(2).collect();
        if row.len() < 2 {
            let cause = "is not an Audacity label: start, end and text between tabs";
            return Err(Error::content(path, format!("line {number} {cause}")));
        }
        // Audacity knows no quotes, but a label that has passed through a spreadsheet may have them.
        let label = line.splitn(3, '\t').nth(2).unwrap_or("");
        let quoted = label.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
        row.push_field(&quoted.map_or(label.into(), |inside| inside.replace("\"\"", "\"")));
        if let Some((_, band)) = lines.next_if(|(_, line)| cells(line).next() == Some("\\")) {
            // An edge of -1 is none.
            row.extend(
                cells(band)
                    .skip(1)
                    .take(2)
                    .map(|edge| if edge.starts_with('-') { "" } else { edge }),
            );
        }
        rows.push((number, row));
    }
    let headings = ["start_s", "end_s", "label", "low_hz", "high_hz"].map(String::from);
    Ok(Some(Table::new(path, headings.into(), rows, Some(b'\t'))))
}

/// Where a table keeps each field of an event.
struct Columns {
    start: usize,
    end: usize,
    file: Option<usize>,
    channel: Option<usize>,
    selection: Option<usize>,
    view: Option<usize>,
    /// Raven's start within the file, where its other times run along several files.
    offset: Option<usize>,
    /// Whether this is a Raven table that we wrote.
    ours: bool,
    numbers: [Option<usize>; 9],
    start_utc: Option<usize>,
    delays: Option<usize>,
    label: Option<usize>,
    nearest: Option<usize>,
    verdict: Option<usize>,
    extra: Vec<usize>,
}

const NUMBERS: [&[&str]; 9] = [
    &["low_hz", "Low Freq (Hz)", "low_freq", "low frequency", "freq_min", "min_frequency", "fmin"],
    &[
        "high_hz",
        "High Freq (Hz)",
        "high_freq",
        "high frequency",
        "freq_max",
        "max_frequency",
        "fmax",
    ],
    &["score"],
    &["peak_hz"],
    &["snr_db"],
    &["level_db"],
    &["range_m"],
    &["bearing_deg"],
    &["probability"],
];

impl Columns {
    fn of(table: &Table) -> Result<Self> {
        let (start, end) = (table.require(START)?, table.require(END)?);
        let view = table.column(&["View"]);
        let raven = key(&table.headings()[start]) == "begintimes";
        let mut used = vec![start, end];
        let mut take = |names: &[&str]| table.column(names).inspect(|column| used.push(*column));
        let mut take_raven = |name| raven.then(|| take(&[name])).flatten();
        let [selection, offset, ..] =
            ["Selection", "File Offset (s)", "View", "Channel", "Begin File"].map(&mut take_raven);
        let mut columns = Self {
            start,
            end,
            file: take(FILE),
            channel: take(&["Heard On", "channel"]),
            selection: selection.filter(|_| view.is_some()),
            view,
            offset,
            ours: table.column(&["Heard On"]).is_some(),
            numbers: NUMBERS.map(&mut take),
            start_utc: take(&["start_utc"]),
            delays: take(&["delays_s"]),
            label: None,
            nearest: take(&["nearest"]),
            verdict: take(&["verdict"]),
            extra: Vec::new(),
        };
        let unused =
            |column: &usize| !used.contains(column) && !table.headings()[*column].is_empty();
        columns.extra = (0..table.headings().len()).filter(unused).collect();
        columns.label = label_column(table, if raven { &columns.extra } else { &[] });
        columns.extra.retain(|column| Some(*column) != columns.label);
        Ok(columns)
    }

    fn event(&self, table: &Table, row: Row<'_>) -> Result<Event> {
        let (mut start_s, mut end_s) = interval(row, self.start, self.end)?;

        // Raven rounds the offset more than the begin time, which in a first file is the same.
        let rounding = if self.ours { 0.0 } else { 0.001 };
        if let Some(offset) =
            row.number(self.offset)?.filter(|offset| (start_s - offset).abs() > rounding)
        {
            (start_s, end_s) = (offset, kept(offset + (end_s - start_s), Kind::Seconds));
        }
        let mut numbers = [None; 9];
        for (number, column) in numbers.iter_mut().zip(self.numbers) {
            *number = row.number(column)?;
        }
        // Raven cannot leave a band empty.
        if self.selection.is_some() && numbers[1] == Some(0.0) {
            (numbers[0], numbers[1]) = (numbers[0].filter(|low| *low != 0.0), None);
        }
        let [low_hz, high_hz, score, peak_hz, snr_db, level_db, range_m, bearing_deg, probability] =
            numbers;
        if let Some((low, high)) = low_hz.zip(high_hz).filter(|(low, high)| low > high) {
            return Err(row.error(format_args!("the band runs backwards, from {low} to {high} Hz")));
        }
        let text = |column| row.text(column).map(String::from);
        let extra = self
            .extra
            .iter()
            .filter_map(|&column| Some((table.headings()[column].clone(), text(Some(column))?)));
        Ok(Event {
            file: text(self.file).unwrap_or_default(),
            channel: match self.channel.zip(row.text(self.channel)) {
                Some((column, text)) if !text.eq_ignore_ascii_case("all") => {
                    Channel::Number(channel_number(row, column)?)
                }
                _ => Channel::All,
            },
            start_s,
            end_s,
            low_hz,
            high_hz,
            score,
            start_utc: parsed(
                row,
                self.start_utc,
                instant,
                "is not a time such as 2024-03-01T12:00:00Z",
            )?,
            peak_hz,
            snr_db,
            level_db,
            range_m,
            bearing_deg,
            delays_s: parsed(row, self.delays, delays, "is not a list of numbers")?
                .unwrap_or_default(),
            label: row.name(self.label).filter(|label| !self.ours || label != UNLABELLED),
            nearest: row.name(self.nearest),
            probability,
            verdict: parsed(row, self.verdict, verdict, "is neither accepted nor rejected")?,
            extra: extra.collect(),
        })
    }
}

/// The first column with a usual name for labels and anything in it. Raven's users name the column
/// as they like, so failing that it is the first of `others` that holds words and is no remark.
fn label_column(table: &Table, others: &[usize]) -> Option<usize> {
    const NOT_LABELS: [&str; 9] =
        ["comment", "note", "remark", "file", "path", "date", "time", "analyst", "annotator"];
    let usual: Vec<usize> = LABEL.iter().filter_map(|name| table.column(&[name])).collect();
    let filled = |column: &usize| table.rows().any(|row| row.text(*column).is_some());
    let names_things = |column: &usize| {
        let heading = key(&table.headings()[*column]);
        let words = |row: Row<'_>| {
            row.text(*column).is_some_and(|text| text.starts_with(char::is_alphabetic))
                && row.number(*column).is_err()
        };
        !NOT_LABELS.iter().any(|word| heading.contains(word)) && table.rows().any(words)
    };
    let ours = table
        .column(&LABEL[..1])
        .or_else(|| table.column(&["Heard On"]).and(usual.first().copied()));
    ours.or_else(|| usual.iter().copied().find(filled))
        .or_else(|| others.iter().copied().find(names_things))
}

fn parsed<T>(
    row: Row<'_>,
    column: Option<usize>,
    parse: fn(&str) -> Option<T>,
    complaint: &str,
) -> Result<Option<T>> {
    let cell = column.zip(row.text(column)).filter(|(_, text)| *text != "NA");
    cell.map(|(column, text)| parse(text).ok_or_else(|| row.cell_error(column, complaint)))
        .transpose()
}

/// A time whose year comes first. With no offset it is UTC, as the column's name says.
fn instant(text: &str) -> Option<Timestamp> {
    let text = text.trim_end_matches(" UTC").replace('/', "-");
    text.parse().ok().or_else(|| TimeZone::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok())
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
        _ => None,
    }
}
