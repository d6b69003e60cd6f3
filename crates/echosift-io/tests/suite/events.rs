//! Event tables out and back.

use echosift_io::{
    Channel, Column, Event, EventWriter, Kind, TableFormat, TableWriter, Verdict, event_columns,
    read_events,
};
use parquet::file::reader::{FileReader, SerializedFileReader};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::files::*;

pub fn written(events: &[Event], format: TableFormat) -> std::io::Result<Vec<u8>> {
    let layout = [("a.wav".into(), 0.0005), ("=b, é/b.wav".into(), 900.25)];
    let layout = if format == TableFormat::Audacity { &[] } else { &layout[..] };
    let mut writer = EventWriter::new(Vec::new(), format, &event_columns(events), layout)?;
    events.iter().try_for_each(|event| writer.write(event))?;
    writer.finish()
}

fn text(events: &[Event], format: TableFormat) -> String {
    String::from_utf8(written(events, format).unwrap()).unwrap()
}

#[track_caller]
pub fn parsed(content: impl AsRef<[u8]>) -> Vec<Event> {
    read_events(Folder::new().put("table", content)).unwrap()
}

/// Events with every field, and texts made of these pieces.
pub fn random_events(count: usize, pieces: &[&str]) -> Vec<Event> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(7);
    let event = |index: usize| {
        let mut text = || {
            Some(pieces.sample(&mut random, 3).copied().collect::<String>().trim().to_owned())
                .filter(|text| !text.is_empty())
        };
        let (label, nearest, note) = (text(), text(), text());
        let mut number =
            || random.random_bool(0.8).then(|| 10f64.powf(random.random_range(-12.0..6.0)));
        let (low_hz, score, level_db) = (number(), number(), number().map(|level| -level));
        let start = random.random_range(0..1_000_000_000_000u64);
        Event {
            file: ["a.wav", "=b, é/b.wav"][index % 2].into(),
            channel: [Channel::All, Channel::Number(1), Channel::Number(12)][index % 3],
            start_s: start as f64 / 1e9,
            end_s: (start + 1_234_567_891) as f64 / 1e9,
            low_hz,
            high_hz: low_hz.map(|low| 2.0 * low),
            score,
            start_utc: jiff::Timestamp::from_microsecond(1_600_000_000_000_000 + start as i64).ok(),
            peak_hz: Some(1.234),
            snr_db: score,
            level_db,
            range_m: low_hz,
            bearing_deg: Some(359.5),
            delays_s: [vec![], vec![Some(-0.000125), None, Some(0.0)]][index % 2].clone(),
            label,
            nearest,
            probability: Some(0.5),
            verdict: [
                None,
                Some(Verdict::Accepted),
                Some(Verdict::Rejected),
                Some(Verdict::Unsure),
            ][index % 4],
            extra: note.map(|note| ("@Notes".into(), note)).into_iter().collect(),
        }
    };
    (0..count).map(event).collect()
}

pub const PIECES: [&str; 19] = [
    "=", "+", "-", "@", "'", "'", "\"", "\"", ",", ";", " ", "", "1,5", "5", "SUM(A1)", "鯨", "\t",
    "\n", "\r",
];

#[test]
fn a_round_trip_loses_nothing() {
    for (format, pieces) in [
        (TableFormat::Csv, &PIECES[..]),
        (TableFormat::Tsv, &PIECES),
        (TableFormat::JsonLines, &PIECES),
        (TableFormat::Raven, &PIECES[..16]),
    ] {
        for events in [random_events(2000, pieces), Vec::new()] {
            let mut found = parsed(written(&events, format).unwrap());
            // Raven's joined times are kept besides.
            found
                .iter_mut()
                .for_each(|it| it.extra.retain(|(name, _)| name != echosift_io::SEQUENCE_OFFSET));
            assert_eq!(found.len(), events.len());
            found
                .iter()
                .zip(&events)
                .for_each(|(found, wanted)| assert_eq!(found, wanted, "{format:?}"));
        }
    }
    let label = |Event { start_s, end_s, low_hz, high_hz, label, .. }| Event {
        start_s,
        end_s,
        low_hz,
        high_hz,
        label,
        ..Default::default()
    };
    let labels: Vec<Event> = random_events(2000, &PIECES[..16]).into_iter().map(label).collect();
    assert!(parsed(written(&labels, TableFormat::Audacity).unwrap()) == labels);
}

#[test]
fn no_cell_can_run_as_a_formula() {
    for (format, separator) in
        [(TableFormat::Csv, b','), (TableFormat::Tsv, b'\t'), (TableFormat::Raven, b'\t')]
    {
        let table = written(&random_events(2000, &PIECES), format).unwrap();
        for record in csv::ReaderBuilder::new()
            .delimiter(separator)
            .quoting(format != TableFormat::Raven)
            .has_headers(false)
            .from_reader(&table[..])
            .records()
        {
            for cell in record.unwrap().iter().map(str::trim) {
                assert!(
                    !cell.starts_with(['=', '+', '-', '@'])
                        || cell == "-"
                        || cell.parse::<f64>().is_ok(),
                    "{cell}"
                );
            }
        }
    }
}

fn two_events() -> [Event; 2] {
    let first = Event {
        file: "a.wav".into(),
        start_s: 0.1 + 0.2,
        end_s: 48_001.0 / 48_000.0,
        low_hz: Some(50.0),
        high_hz: Some(350.5),
        score: Some(12.25),
        label: Some("up\x1bcall".into()),
        ..Default::default()
    };
    let second = Event {
        file: "=b, é/b.wav".into(),
        channel: Channel::Number(2),
        start_s: 10.0,
        end_s: 11.0,
        ..Default::default()
    };
    [first, second]
}

#[test]
fn each_format_is_spelled_as_its_readers_expect() {
    let events = two_events();
    assert_eq!(
        text(&events, TableFormat::Csv),
        "file,channel,start_s,end_s,low_hz,high_hz,score,label\n\
         a.wav,all,0.3,1.000020833,50,350.5,12.25,up\x1bcall\n\
         \"'=b, é/b.wav\",2,10,11,,,,\n"
    );
    assert_eq!(
        text(&events[1..], TableFormat::Raven).replace('\t', "|"),
        "Selection|View|Channel|Begin Time (s)|End Time (s)|Low Freq (Hz)|High Freq (Hz)|\
         Begin Path|Begin File|File Offset (s)|Heard On|Annotation|score\n\
         1|Spectrogram 1|2|10.0005|11.0005|0.0|0.0|'=b, é/b.wav|b.wav|10.0|2|unlabelled|\n"
    );
    assert_eq!(
        text(&events[..1], TableFormat::Audacity),
        "0.3\t1.000020833\tup\x1bcall\n\\\t50\t350.5\n"
    );
    assert_eq!(
        text(&events, TableFormat::Aligned),
        "file         channel  start_s      end_s  low_hz  high_hz  score  label\n\
         a.wav        all          0.3   1.000021      50    350.5  12.25  up call\n\
         =b, é/b.wav  2           10    11\n"
    );
    assert!(
        written(&events, TableFormat::Audacity).unwrap_err().to_string().contains("one recording")
    );
}

#[test]
fn parquet_keeps_types_and_gaps_across_row_groups() {
    let folder = Folder::new();
    let open = |content| {
        SerializedFileReader::new(
            std::fs::File::open(folder.put("table.parquet", content)).unwrap(),
        )
        .unwrap()
    };
    let rows: Vec<String> = open(written(&two_events(), TableFormat::Parquet).unwrap())
        .into_iter()
        .map(|row| row.unwrap().to_string())
        .collect();
    assert_eq!(
        rows[1],
        r#"{file: "=b, é/b.wav", channel: "2", start_s: 10.0, end_s: 11.0, low_hz: null, high_hz: null, score: null, label: null}"#
    );
    let mut table =
        TableWriter::new(Vec::new(), TableFormat::Parquet, vec![Column::new("n", Kind::Integer)])
            .unwrap();
    (0..1_100_000usize).try_for_each(|row| table.write(&[(row / 1000).into()])).unwrap();
    let file = open(table.finish().unwrap());
    assert_eq!((file.num_row_groups(), file.metadata().file_metadata().num_rows()), (2, 1_100_000));
    assert_eq!(
        file.get_row_group(1)
            .unwrap()
            .get_row_iter(None)
            .unwrap()
            .last()
            .unwrap()
            .unwrap()
            .to_string(),
        "{n: 1099}"
    );
}

#[test]
fn the_name_picks_the_format() {
    assert_eq!(TableFormat::of("OUT.CSV").unwrap(), TableFormat::Csv);
    assert_eq!(TableFormat::of("a.selections.txt").unwrap(), TableFormat::Raven);
    assert_eq!(TableFormat::of("a.labels.txt").unwrap(), TableFormat::Audacity);
    assert_fails(TableFormat::of("a.xlsx"), "a.xlsx".as_ref(), ".parquet");
}
