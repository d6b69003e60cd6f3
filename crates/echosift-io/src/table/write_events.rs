//! Events as rows of our own table, a Raven selection table or an Audacity label track.

use std::collections::{HashMap, HashSet};
use std::io::{self, Write};

use super::{Cell, Column, Kind, TableFormat, TableWriter};
use crate::error::refuse;
use crate::{Channel, Event, Verdict};

type Field = (&'static str, Kind, for<'a> fn(&'a Event) -> Cell<'a>);

/// Every field of an event, in the order of the columns. Each table has the first [`FIXED`].
const FIELDS: [Field; 18] = [
    ("file", Kind::Text, |event| (&event.file).into()),
    ("channel", Kind::Text, |event| event.channel.into()),
    ("start_s", Kind::Seconds, |event| event.start_s.into()),
    ("end_s", Kind::Seconds, |event| event.end_s.into()),
    ("low_hz", Kind::Number, |event| event.low_hz.into()),
    ("high_hz", Kind::Number, |event| event.high_hz.into()),
    ("score", Kind::Number, |event| event.score.into()),
    ("start_utc", Kind::Time, |event| event.start_utc.into()),
    ("peak_hz", Kind::Number, |event| event.peak_hz.into()),
    ("snr_db", Kind::Number, |event| event.snr_db.into()),
    ("level_db", Kind::Number, |event| event.level_db.into()),
    ("range_m", Kind::Number, |event| event.range_m.into()),
    ("bearing_deg", Kind::Number, |event| event.bearing_deg.into()),
    ("delays_s", Kind::Text, |event| {
        if event.delays_s.is_empty() { Cell::Empty } else { Cell::Numbers(&event.delays_s) }
    }),
    ("label", Kind::Text, |event| event.label.as_ref().into()),
    ("nearest", Kind::Text, |event| event.nearest.as_ref().into()),
    ("probability", Kind::Number, |event| event.probability.into()),
    ("verdict", Kind::Text, |event| match event.verdict {
        Some(Verdict::Accepted) => "accepted".into(),
        Some(Verdict::Rejected) => "rejected".into(),
        None => Cell::Empty,
    }),
];
const FIXED: usize = 7;

/// The columns that stand for the first six fields and the label in a Raven table. Raven has no
/// channel `all`, so `Heard On` keeps that.
const RAVEN: [(&str, Kind); 12] = [
    ("Selection", Kind::Integer),
    ("View", Kind::Text),
    ("Channel", Kind::Integer),
    ("Begin Time (s)", Kind::Seconds),
    ("End Time (s)", Kind::Seconds),
    ("Low Freq (Hz)", Kind::Number),
    ("High Freq (Hz)", Kind::Number),
    ("Begin Path", Kind::Text),
    ("Begin File", Kind::Text),
    ("File Offset (s)", Kind::Seconds),
    ("Heard On", Kind::Text),
    ("Annotation", Kind::Text),
];

/// The annotation of an event that has no label, since some readers refuse an empty one.
pub(super) const UNLABELLED: &str = "unlabelled";

/// The names of the optional columns in which any of `events` has a value, and of their extras.
pub fn event_columns(events: &[Event]) -> Vec<String> {
    let used = FIELDS[FIXED..]
        .iter()
        .filter(|(.., cell)| events.iter().any(|event| cell(event) != Cell::Empty));
    let mut seen = HashSet::new();
    let extras = events.iter().flat_map(|event| &event.extra).map(|(name, _)| name.as_str());
    used.map(|(name, ..)| *name)
        .chain(extras)
        .filter(|name| seen.insert(*name))
        .map(String::from)
        .collect()
}

/// The fields and extras that a table shows.
struct Selection {
    fields: Vec<Field>,
    extras: Vec<String>,
}

impl Selection {
    fn new(optional: &[impl AsRef<str>]) -> Self {
        let names: Vec<&str> = optional.iter().map(AsRef::as_ref).collect();
        let optional = FIELDS[FIXED..].iter().filter(|(name, ..)| names.contains(name));
        let extras = names.iter().filter(|name| FIELDS.iter().all(|field| field.0 != **name));
        Self {
            fields: FIELDS[..FIXED].iter().chain(optional).copied().collect(),
            extras: extras.map(|name| name.to_string()).collect(),
        }
    }

    fn columns(&self) -> impl Iterator<Item = Column> {
        let fields = self.fields.iter().map(|(name, kind, _)| Column::new(*name, *kind));
        fields.chain(self.extras.iter().map(|name| Column::new(name, Kind::Text)))
    }

    fn cells<'a>(&self, event: &'a Event) -> impl Iterator<Item = Cell<'a>> {
        let extra = |name| event.extra.iter().find(|(own, _)| own == name).map(|(_, text)| text);
        let extras = self.extras.iter().map(move |name| Cell::from(extra(name)));
        self.fields.iter().map(move |(.., cell)| cell(event)).chain(extras)
    }
}

/// The columns and rows of a table of `events`, with the fixed columns and these `optional` ones.
pub fn event_table<'a>(
    events: &'a [Event],
    optional: &[impl AsRef<str>],
) -> (Vec<Column>, impl Iterator<Item = Vec<Cell<'a>>>) {
    let selection = Selection::new(optional);
    (
        selection.columns().collect(),
        events.iter().map(move |event| selection.cells(event).collect()),
    )
}

/// An event table that is being written. It is whole only after [`finish`](Self::finish).
pub struct EventWriter<W: Write> {
    table: TableWriter<W>,
    format: TableFormat,
    selection: Selection,
    /// Where each file starts when they are joined end to end, in seconds.
    offsets: HashMap<String, f64>,
    written: usize,
}

impl<W: Write> EventWriter<W> {
    /// Starts a table with the fixed columns and the optional `columns`. A name that is not a field
    /// of [`Event`] is looked up in its `extra`.
    ///
    /// `layout` lists each file with its length in seconds. Raven's times run along the files
    /// joined in that order. No other format needs it, nor does a table of one file.
    pub fn new(
        writer: W,
        format: TableFormat,
        columns: &[impl AsRef<str>],
        layout: &[(String, f64)],
    ) -> io::Result<Self> {
        let mut selection = Selection::new(columns);
        let (mut leading, mut offsets) = (&RAVEN[..0], HashMap::new());
        if format == TableFormat::Raven {
            leading = &RAVEN;
            selection.fields.drain(..FIXED - 1);
            selection.fields.retain(|(name, ..)| *name != "label");
            let mut joined = 0.0;
            for (file, seconds) in layout {
                offsets.insert(file.clone(), joined);
                joined += seconds;
            }
        }
        let table = if format == TableFormat::Audacity {
            if layout.len() > 1 {
                refuse!("{ONE_RECORDING}");
            }
            TableWriter::headless(writer, format, vec![Column::new("", Kind::Seconds); 3])
        } else {
            let leading = leading.iter().map(|(name, kind)| Column::new(*name, *kind));
            TableWriter::new(writer, format, leading.chain(selection.columns()).collect())
        }?;
        Ok(Self { table, format, selection, offsets, written: 0 })
    }

    /// Where `file` starts along the joined audio. The only file of a table needs no layout.
    fn offset(&mut self, file: &str) -> io::Result<f64> {
        if self.offsets.is_empty() {
            self.offsets.insert(file.into(), 0.0);
        }
        match self.offsets.get(file) {
            Some(offset) => Ok(*offset),
            None if self.format == TableFormat::Audacity => refuse!("{ONE_RECORDING}"),
            None => refuse!(
                "a Raven table of several recordings needs the length of each, and {file} has none"
            ),
        }
    }

    /// Adds an event.
    pub fn write(&mut self, event: &Event) -> io::Result<()> {
        self.written += 1;
        let mut row = match self.format {
            TableFormat::Audacity => return self.write_label(event),
            TableFormat::Raven => {
                raven_cells(event, self.written, self.offset(&event.file)?).into()
            }
            _ => Vec::with_capacity(FIELDS.len()),
        };
        row.extend(self.selection.cells(event));
        self.table.write(&row)
    }

    fn write_label(&mut self, event: &Event) -> io::Result<()> {
        self.offset(&event.file)?;
        self.table.write(&[
            event.start_s.into(),
            event.end_s.into(),
            event.label.as_ref().into(),
        ])?;
        if event.low_hz.or(event.high_hz).is_none() {
            return Ok(());
        }
        let [low, high] =
            [event.low_hz, event.high_hz].map(|edge| edge.unwrap_or(-1.0).to_string().into());
        self.table.write(&["\\".into(), low, high])
    }

    /// Lets a reader see the events so far.
    pub fn flush(&mut self) -> io::Result<()> {
        self.table.flush()
    }

    /// Ends the table and gives the writer back.
    pub fn finish(self) -> io::Result<W> {
        self.table.finish()
    }
}

const ONE_RECORDING: &str =
    "Audacity labels belong to one recording; for several, write CSV or a Raven table";

fn raven_cells(event: &Event, selection: usize, offset: f64) -> [Cell<'_>; RAVEN.len()] {
    let channel = if let Channel::Number(number) = event.channel { number } else { 1 };
    [
        selection.into(),
        "Spectrogram 1".into(),
        channel.into(),
        (offset + event.start_s).into(),
        (offset + event.end_s).into(),
        event.low_hz.unwrap_or(0.0).into(),
        event.high_hz.unwrap_or(0.0).into(),
        (&event.file).into(),
        event.file.rsplit(['/', '\\']).next().into(),
        event.start_s.into(),
        FIELDS[1].2(event),
        event.label.as_deref().unwrap_or(UNLABELLED).into(),
    ]
}
