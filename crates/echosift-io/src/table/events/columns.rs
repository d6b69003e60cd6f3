//! Where a table keeps each field of an event, whichever program or person made it.

use super::raven::{Raven, SELECTION, SEQUENCE_OFFSET, UNLABELLED, VIEW};
use super::write::is_field;
use crate::Result;
use crate::table::inputs::{END, FILE, LABEL, START};
use crate::table::{Row, Table, key};

const DURATION: &[&str] = &["duration", "duration_s", "Delta Time (s)"];
/// Kaleidoscope's layout, which BirdNET writes too, has its own names for the file and the start.
const KALEIDOSCOPE: [&str; 4] = ["INDIR", "FOLDER", "IN FILE", "OFFSET"];

/// The names of the columns that tell an event table's header.
pub(super) fn telling() -> [Vec<&'static str>; 2] {
    [[START, &KALEIDOSCOPE[2..3]].concat(), [END, DURATION].concat()]
}

const LOW_HZ: &[&str] = &[
    "low_hz",
    "Low Freq (Hz)",
    "Low Frequency (Hz)",
    "low_freq",
    "low frequency",
    "freq_min",
    "min_frequency",
    "fmin",
    "low_f",
];
const HIGH_HZ: &[&str] = &[
    "high_hz",
    "High Freq (Hz)",
    "High Frequency (Hz)",
    "high_freq",
    "high frequency",
    "freq_max",
    "max_frequency",
    "fmax",
    "high_f",
];
const KILOHERTZ: [&[&str]; 2] =
    [&["bottom.freq", "Low Freq (kHz)", "low_khz"], &["top.freq", "High Freq (kHz)", "high_khz"]];
const MEASURES: [&str; 6] =
    ["peak_hz", "snr_db", "level_db", "range_m", "bearing_deg", "probability"];

/// Where an event ends.
#[derive(Clone, Copy)]
pub(super) enum End {
    At(usize),
    After(usize),
}

pub(super) struct Columns {
    pub start: usize,
    pub end: End,
    /// The parts of the recording's path.
    pub file: Vec<usize>,
    pub channel: Option<usize>,
    /// The edges of the band, each with its unit in Hz.
    pub band: [(Option<usize>, f64); 2],
    pub score: Option<usize>,
    pub measures: [Option<usize>; 6],
    pub start_utc: Option<usize>,
    pub delays: Option<usize>,
    pub label: Option<usize>,
    /// Names that a person added beside echosift's own labels.
    pub added_label: Option<usize>,
    pub nearest: Option<usize>,
    pub verdict: Option<usize>,
    pub raven: Option<Raven>,
    /// Whether R wrote the table, which spells an empty cell `NA`.
    pub from_r: bool,
    /// The other columns, each under a name that no other has.
    pub extra: Vec<(usize, String)>,
}

impl Columns {
    pub fn of(table: &Table) -> Result<Self> {
        let kaleidoscope = KALEIDOSCOPE.map(|name| table.column(&[name]));
        let start = match kaleidoscope {
            [.., Some(_), Some(offset)] => offset,
            _ => table.require(START)?,
        };
        let end = match (table.column(END), table.column(DURATION)) {
            (None, Some(duration)) => End::After(duration),
            _ => End::At(table.require(END)?),
        };
        let raven = Raven::of(table, start);
        let (End::At(last) | End::After(last)) = end;
        let mut used = vec![start, last];
        let mut take = |names: &[&str]| table.column(names).inspect(|column| used.push(*column));
        let from_r = table.column(&["sound.files"]).is_some();
        let file = match &raven {
            _ if kaleidoscope[2].is_some() => {
                KALEIDOSCOPE[..3].iter().filter_map(|name| take(&[name])).collect()
            }
            Some(_) => {
                let (path, name) = (take(&["Begin Path"]), take(&["Begin File"]));
                let filled = [path, name].into_iter().flatten().find(|it| is_filled(table, *it));
                filled.or_else(|| take(FILE)).into_iter().collect()
            }
            None => take(FILE).into_iter().collect(),
        };
        // warbleR's frequencies are in kHz, also under the `low.f` of its early releases.
        let band =
            [(LOW_HZ, KILOHERTZ[0]), (HIGH_HZ, KILOHERTZ[1])].map(|(hertz, kilohertz)| match take(
                hertz,
            ) {
                Some(at) if from_r && table.headings()[at].ends_with(".f") => (Some(at), 1e3),
                Some(at) => (Some(at), 1.0),
                None => (take(kilohertz), 1e3),
            });
        // An analyst's confidence may be a word.
        let confidence = table.column(&["Confidence"]).filter(|column| is_numeric(table, *column));
        let mut columns = Self {
            start,
            end,
            file,
            channel: take(&["Heard On", "channel"]),
            band,
            score: take(&["score"]).or_else(|| confidence.and_then(|_| take(&["Confidence"]))),
            measures: MEASURES.map(|name| take(&[name])),
            start_utc: take(&["start_utc"]),
            delays: take(&["delays_s"]),
            label: None,
            added_label: None,
            nearest: take(&["nearest"]),
            verdict: take(&["verdict"]),
            raven,
            from_r,
            extra: Vec::new(),
        };
        if let Some(raven) = &columns.raven {
            let counts_rows = |(row, number): (Row<'_>, u32)| {
                row.text(raven.selection).and_then(|text| text.parse().ok()) == Some(number)
            };
            let usual_numbers = raven.ours && table.rows().zip(1..).all(counts_rows);
            let has_view = |row: Row<'_>| row.text(raven.view) == Some(VIEW);
            used.extend([table.column(&["Channel"]), raven.offset].into_iter().flatten());
            used.extend(raven.selection.filter(|_| usual_numbers));
            used.extend(raven.view.filter(|_| table.rows().any(has_view)));
        }
        let unused = |at: &usize| !used.contains(at) && !table.headings()[*at].is_empty();
        let mut others: Vec<usize> = (0..table.headings().len()).filter(unused).collect();
        columns.find_labels(table, &mut others);
        for column in others {
            let heading = match &columns.raven {
                Some(raven) if raven.selection == Some(column) => SELECTION,
                _ => &table.headings()[column],
            };
            let mut names =
                [heading.into()].into_iter().chain((2..).map(|n| format!("{heading} {n}")));
            let is_free = |name: &String| {
                !is_field(name) && columns.extra.iter().all(|(_, taken)| taken != name)
            };
            let name = names.find(is_free).expect("the names do not end");
            columns.extra.push((column, name));
        }
        Ok(columns)
    }

    /// Takes the label out of `others`: the first column with a usual name and anything in it.
    /// Raven's users name the column as they like, so failing that it is the first of words.
    fn find_labels(&mut self, table: &Table, others: &mut Vec<usize>) {
        /// What names a sound's source, and so outranks a model's guess.
        const SOURCES: [&str; 5] = ["Species", "Class", "Tags", "Common Name", "Species Code"];
        const NOT_LABELS: [&str; 11] = [
            "comment",
            "note",
            "remark",
            "file",
            "path",
            "date",
            "time",
            "analyst",
            "annotator",
            "clip",
            "view",
        ];
        let ours = self.raven.as_ref().is_some_and(|raven| raven.ours);
        let own = table.column(if ours { &["Annotation", "label"] } else { &["label"] });
        others.retain(|column| Some(*column) != own);
        let first_filled = |names: &[&str]| {
            let mut columns = names.iter().filter_map(|name| table.column(&[name]));
            columns.find(|column| others.contains(column) && is_filled(table, *column))
        };
        let labelled = |row: Row<'_>| row.text(own).is_some_and(|text| !ours || text != UNLABELLED);
        if table.rows().any(labelled) {
            (self.label, self.added_label) = (own, first_filled(&SOURCES));
            return;
        }
        let names_things = |column: &usize| {
            let heading = key(&table.headings()[*column]);
            let words = |row: Row<'_>| {
                row.text(*column).is_some_and(|text| text.starts_with(char::is_alphabetic))
                    && row.number(*column).is_err()
            };
            !NOT_LABELS.iter().any(|word| heading.contains(word)) && table.rows().any(words)
        };
        let any_name =
            || self.raven.as_ref().and_then(|_| others.iter().copied().find(names_things));
        self.label = first_filled(LABEL).or_else(any_name).or(own);
        others.retain(|column| Some(*column) != self.label);
    }

    /// The names of the optional fields and the extras that the table has, even if empty.
    pub fn optional(&self) -> Vec<String> {
        let named = [
            ("start_utc", self.start_utc),
            ("delays_s", self.delays),
            ("label", self.label),
            ("nearest", self.nearest),
            ("verdict", self.verdict.or(self.added_label.and(self.nearest))),
            (SEQUENCE_OFFSET, self.raven.as_ref().and_then(|raven| raven.offset)),
        ];
        let fields = named.into_iter().chain(MEASURES.into_iter().zip(self.measures));
        let fields = fields.filter_map(|(name, column)| column.map(|_| name.into()));
        fields.chain(self.extra.iter().map(|(_, name)| name.clone())).collect()
    }
}

pub(super) fn is_filled(table: &Table, column: usize) -> bool {
    table.rows().any(|row| row.text(column).is_some())
}

pub(super) fn is_numeric(table: &Table, column: usize) -> bool {
    is_filled(table, column) && table.rows().all(|row| row.number(column).is_ok())
}
