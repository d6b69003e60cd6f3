//! Events as rows of our own table, a Raven selection table or an Audacity label track.

use std::collections::{HashMap, HashSet};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::raven::{SELECTION, SEQUENCE_OFFSET, UNLABELLED, VIEW};
use crate::error::refuse;
use crate::names::escaped;
use crate::{
    Cell, Channel, Column, Event, Kind, NameParts, TableFormat, TableWriter, Verdict, name_of,
};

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
        Some(Verdict::Unsure) => "unsure".into(),
        None => Cell::Empty,
    }),
];
const FIXED: usize = 7;
/// The extras that hold a number, after the column that shows a table to be of their kind: those of
/// a vessel's passage, an echo and a position.
const NUMBERS: [(&str, &[&str]); 3] = [
    ("closest_s", &["closest_s", "shaft_hz", "blades"]),
    ("range_m", &["speed_m_s", "ping"]),
    ("error_m", &["x_m", "y_m", "z_m", "error_m"]),
];

pub(super) fn is_field(name: &str) -> bool {
    FIELDS.iter().any(|field| field.0 == name)
}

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
    /// The extras that are shown as numbers.
    numbers: Vec<&'static str>,
}

fn number(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| number.is_finite())
}

impl Selection {
    fn new(optional: &[impl AsRef<str>]) -> Self {
        let names: Vec<&str> = optional.iter().map(AsRef::as_ref).collect();
        let optional = FIELDS[FIXED..].iter().filter(|(name, ..)| names.contains(name));
        let extras = names.iter().filter(|name| !is_field(name));
        Self {
            fields: FIELDS[..FIXED].iter().chain(optional).copied().collect(),
            extras: extras.map(|name| name.to_string()).collect(),
            // In another table, a column of one of these names may hold anything.
            numbers: NUMBERS
                .iter()
                .filter(|it| names.contains(&it.0))
                .flat_map(|it| it.1)
                .copied()
                .collect(),
        }
    }

    fn columns(&self) -> impl Iterator<Item = Column> {
        let fields = self.fields.iter().map(|(name, kind, _)| Column::new(*name, *kind));
        let kind =
            |name: &str| if self.numbers.contains(&name) { Kind::Number } else { Kind::Text };
        fields.chain(self.extras.iter().map(move |name| Column::new(name, kind(name))))
    }

    fn cells<'a>(&self, event: &'a Event) -> impl Iterator<Item = Cell<'a>> {
        let extras = self.extras.iter().map(move |name| {
            let text = event.extra(name);
            let number = text.filter(|_| self.numbers.contains(&name.as_str())).and_then(number);
            number.map_or(text.into(), Cell::Number)
        });
        self.fields.iter().map(move |(.., cell)| cell(event)).chain(extras)
    }
}

/// The columns and rows of a table of `events`, with the fixed columns and these `optional` ones.
pub fn event_table<'a>(
    events: &'a [Event],
    optional: &[impl AsRef<str>],
) -> (Vec<Column>, impl Iterator<Item = Vec<Cell<'a>>>) {
    let mut selection = Selection::new(optional);
    let texts = |name| events.iter().filter_map(move |event| event.extra(name));
    selection.numbers.retain(|name| texts(*name).all(|text| number(text).is_some()));
    (
        selection.columns().collect(),
        events.iter().map(move |event| selection.cells(event).collect()),
    )
}

/// What a Raven table has beyond Raven's first seven columns.
#[derive(Clone, Debug, PartialEq)]
pub struct RavenStyle {
    /// The folder from which the events' files are named, since `Begin Path` must be absolute.
    pub folder: Option<PathBuf>,
    /// Whether it has `Begin Path`, `Begin File` and `File Offset (s)`.
    pub names_files: bool,
    /// Whether it has `Heard On`, which keeps the channel `all` that Raven lacks, and spells an
    /// empty label `unlabelled`.
    pub marks_ours: bool,
    /// The heading of the labels, if it has them.
    pub label: Option<String>,
    /// The heading of the scores, if it has them.
    pub score: Option<String>,
}

impl Default for RavenStyle {
    fn default() -> Self {
        let (label, score) = (Some("Annotation".into()), Some("score".into()));
        Self { folder: None, names_files: true, marks_ours: true, label, score }
    }
}

impl RavenStyle {
    fn columns(&self) -> Vec<Column> {
        let always = [
            (SELECTION, Kind::Text),
            ("View", Kind::Text),
            ("Channel", Kind::Integer),
            ("Begin Time (s)", Kind::Seconds),
            ("End Time (s)", Kind::Seconds),
            ("Low Freq (Hz)", Kind::Number),
            ("High Freq (Hz)", Kind::Number),
        ];
        let files = [
            ("Begin Path", Kind::Text),
            ("Begin File", Kind::Text),
            ("File Offset (s)", Kind::Seconds),
        ];
        (always.into_iter().chain(files.into_iter().filter(|_| self.names_files)))
            .chain(self.marks_ours.then_some(("Heard On", Kind::Text)))
            .chain(self.label.as_deref().map(|heading| (heading, Kind::Text)))
            .chain(self.score.as_deref().map(|heading| (heading, Kind::Number)))
            .map(|(name, kind)| Column::new(name, kind))
            .collect()
    }

    /// The `Begin Path` of `file`. Raven cannot quote, so what would break its row is escaped.
    pub fn path_of(&self, file: &str) -> String {
        let path = match &self.folder {
            Some(folder) if file != "-" && !NameParts::of(file).absolute => {
                let path: PathBuf = Path::new(&name_of(folder)).join(file).components().collect();
                name_of(&path)
            }
            _ => file.into(),
        };
        if !path.contains(char::is_control) && path.trim() == path {
            return path;
        }
        escaped(path.as_bytes()).replace(' ', "%20")
    }

    /// The cells of [`columns`](Self::columns) for the selection `number`.
    fn cells<'a>(
        &self,
        event: &'a Event,
        number: usize,
        path: &'a str,
        offset: f64,
    ) -> Vec<Cell<'a>> {
        let channel = if let Channel::Number(number) = event.channel { number } else { 1 };
        let mut cells = Vec::with_capacity(FIELDS.len() + 8);
        cells.extend([
            event.extra(SELECTION).map_or(number.into(), Cell::from),
            event.extra("View").unwrap_or(VIEW).into(),
            channel.into(),
            (offset + event.start_s).into(),
            (offset + event.end_s).into(),
            event.low_hz.unwrap_or(0.0).into(),
            event.high_hz.unwrap_or(0.0).into(),
        ]);
        if self.names_files {
            cells.extend([
                path.into(),
                path.rsplit(['/', '\\']).next().into(),
                event.start_s.into(),
            ]);
        }
        cells.extend(self.marks_ours.then(|| event.channel.into()));
        let label = event.label.as_deref().or(self.marks_ours.then_some(UNLABELLED));
        cells.extend(self.label.as_ref().map(|_| label.into()));
        cells.extend(self.score.as_ref().map(|_| event.score.into()));
        cells
    }
}

/// An event table that is being written. It is whole only after [`finish`](Self::finish).
pub struct EventWriter<W: Write> {
    table: TableWriter<W>,
    format: TableFormat,
    selection: Selection,
    style: RavenStyle,
    /// Where each file starts when they are joined end to end, in seconds.
    offsets: HashMap<String, f64>,
    /// Whether the events say that themselves.
    own_offsets: bool,
    /// The last event's file, and its path for Raven.
    last: (String, String),
    written: usize,
}

impl<W: Write> EventWriter<W> {
    /// Starts a table with the fixed columns and the optional `columns`. A name that is not a field
    /// of [`Event`] is looked up in its `extra`.
    ///
    /// `layout` lists each file with its length in seconds. Raven's times run along the files
    /// joined in that order. No other format needs it, nor does a table of one file or one whose
    /// events have a [`SEQUENCE_OFFSET`].
    pub fn new(
        writer: W,
        format: TableFormat,
        columns: &[impl AsRef<str>],
        layout: &[(String, f64)],
    ) -> io::Result<Self> {
        Self::styled(writer, format, columns, layout, RavenStyle::default())
    }

    /// The same, with a `style` for the case that the format is Raven's.
    pub fn styled(
        writer: W,
        format: TableFormat,
        columns: &[impl AsRef<str>],
        layout: &[(String, f64)],
        style: RavenStyle,
    ) -> io::Result<Self> {
        let mut selection = Selection::new(columns);
        let own_offsets =
            layout.is_empty() && selection.extras.iter().any(|it| it == SEQUENCE_OFFSET);
        let (mut headings, mut offsets) = (Vec::new(), HashMap::new());
        if format == TableFormat::Raven {
            headings = style.columns();
            selection.fields.drain(..FIXED);
            selection.fields.retain(|(name, ..)| *name != "label");
            selection
                .extras
                .retain(|name| ![SELECTION, "View", SEQUENCE_OFFSET].contains(&&**name));
            let mut joined = 0.0;
            for (file, seconds) in layout {
                offsets.insert(file.clone(), joined);
                joined += seconds;
            }
        }
        for mut column in selection.columns() {
            // Raven's own columns keep their meaning.
            if headings.iter().any(|taken| taken.name == column.name) {
                column.name += " 2";
            }
            headings.push(column);
        }
        let table = match format {
            TableFormat::Audacity if layout.len() > 1 => refuse!("{ONE_RECORDING}"),
            TableFormat::Audacity => {
                TableWriter::headless(writer, format, vec![Column::new("", Kind::Seconds); 3])
            }
            _ => TableWriter::new(writer, format, headings),
        }?;
        let last = Default::default();
        Ok(Self { table, format, selection, style, offsets, own_offsets, last, written: 0 })
    }

    /// Where an event's file starts along the joined audio. The only file of a table needs no layout.
    fn offset(&mut self, event: &Event) -> io::Result<f64> {
        let file = &event.file;
        if self.own_offsets && self.format == TableFormat::Raven {
            let offset = event.extra(SEQUENCE_OFFSET).unwrap_or("0");
            let Ok(offset) = offset.parse() else { refuse!("{offset:?} is no {SEQUENCE_OFFSET}") };
            return Ok(offset);
        }
        if self.offsets.is_empty() {
            self.offsets.insert(file.clone(), 0.0);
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
                let offset = self.offset(event)?;
                if self.last.0 != event.file {
                    self.last = (event.file.clone(), self.style.path_of(&event.file));
                }
                self.style.cells(event, self.written, &self.last.1, offset)
            }
            _ => Vec::with_capacity(FIELDS.len()),
        };
        row.extend(self.selection.cells(event));
        self.table.write(&row)
    }

    fn write_label(&mut self, event: &Event) -> io::Result<()> {
        self.offset(event)?;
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
