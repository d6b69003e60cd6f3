use std::fs;
use std::io::Read;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use echosift::io::Audio;
use echosift_report::{ReportOptions, report};
use serde_json::{Value, json};

use crate::{Warnings, noise, save};

fn block<'a>(page: &'a str, id: &str) -> &'a str {
    page.split_once(&format!(r#"id="{id}">"#)).unwrap().1.split_once('<').unwrap().0
}

/// Reports on a table, and gives what the page knows of its cards, its size and the warnings.
fn report_on(folder: &Path, table: &str, options: &ReportOptions) -> (Value, usize, String) {
    let (results, page, warnings) =
        (folder.join("t.csv"), folder.join("t.html"), Warnings::default());
    fs::write(&results, table).unwrap();
    report(&results, &page, options, &warnings).unwrap();
    let text = fs::read_to_string(page).unwrap();
    let packed = block(&text, "about");
    let mut json = String::new();
    flate2::read::GzDecoder::new(&BASE64_STANDARD.decode(packed).unwrap()[..])
        .read_to_string(&mut json)
        .unwrap();
    (serde_json::from_str::<Value>(&json).unwrap()["cards"].take(), text.len(), warnings.text())
}

fn rows_of(cards: &Value) -> Vec<&str> {
    cards.as_object().unwrap().keys().map(String::as_str).collect()
}

#[test]
fn a_card_runs_on_into_the_next_file_but_not_over_a_gap() {
    let folder = tempfile::tempdir().unwrap();
    let names = ["000000", "000020", "000100"].map(|time| format!("a_20240301_{time}.wav"));
    let mut table = String::from("file,start_s,end_s,low_hz,high_hz\n");
    for name in &names {
        save(folder.path(), name, &noise(2000.0, 1, 20.0));
        table += &format!("{name},17,22,100,200\n");
    }
    let (cards, ..) = report_on(folder.path(), &table, &ReportOptions::default());
    assert_eq!(
        (&cards["0"]["time"], &cards["1"]["time"]),
        (&json!([14.0, 25.0]), &json!([14.0, 20.0]))
    );
}

#[test]
fn odd_rows_get_a_card_or_a_reason() {
    let folder = tempfile::tempdir().unwrap();
    save(folder.path(), "a.wav", &noise(2000.0, 2, 4.0));
    save(folder.path(), "silent.wav", &Audio::real(2000.0, vec![vec![0.0; 3]]));
    fs::write(folder.path().join("empty.wav"), "").unwrap();
    let drawn = [
        "a.wav,all,0,0,,",
        "a.wav,2,3.9999,1e12,0,1e12",
        "a.wav,1,-5,1,100,100",
        "a.wav,1,1,2,1000,1000",
        "a.wav,1,1,2,0,1e-300",
        "silent.wav,1,0,1,,",
    ];
    let table =
        |rows: &[&str]| format!("file,channel,start_s,end_s,low_hz,high_hz\n{}\n", rows.join("\n"));
    let (cards, _, warnings) = report_on(folder.path(), &table(&drawn), &ReportOptions::default());
    assert_eq!((rows_of(&cards).len(), &*warnings), (drawn.len(), ""));
    for (row, reason) in [
        ("a.wav,3,1,2,,", "channel 3"),
        ("a.wav,1,4,5,,", "outside its 4 s"),
        ("a.wav,1,1,2,3000,4000", "outside its 0 to 1000 Hz"),
        ("empty.wav,1,1,2,,", "the file is empty"),
        ("gone.wav,1,1,2,,", "gone.wav is not here"),
    ] {
        let (cards, _, warnings) =
            report_on(folder.path(), &table(&[row, drawn[0]]), &ReportOptions::default());
        assert_eq!(rows_of(&cards), ["1"]);
        assert!(warnings.contains(reason), "{warnings}");
    }
}

#[test]
fn the_page_keeps_to_its_size_and_serves_unreviewed_rows_first() {
    let folder = tempfile::tempdir().unwrap();
    save(folder.path(), "a.wav", &noise(2000.0, 1, 10.0));
    let row = |row: usize| {
        format!("a.wav,4,5,100,200,{},{}\n", 99 - row, if row < 5 { "accepted" } else { "" })
    };
    let table = format!(
        "file,start_s,end_s,low_hz,high_hz,score,verdict\n{}",
        (0..20).map(row).collect::<String>()
    );
    let (cards, bytes, _) =
        report_on(folder.path(), &table, &ReportOptions { megabytes: 0.5, ..Default::default() });
    assert!((400_000..=500_000).contains(&bytes), "{bytes}");
    assert_eq!(rows_of(&cards)[0], "5");
}

#[test]
fn the_edges_of_a_picture_hold_no_streaks() {
    let folder = tempfile::tempdir().unwrap();
    save(folder.path(), "a.wav", &noise(2000.0, 1, 20.0));
    let table = "file,start_s,end_s,low_hz,high_hz\na.wav,0,1,100,200\na.wav,9,10,100,200\n";
    report_on(folder.path(), table, &ReportOptions::default());
    let page = fs::read_to_string(folder.path().join("t.html")).unwrap();
    for row in 0..2 {
        let png = BASE64_STANDARD.decode(block(&page, &format!("picture-{row}"))).unwrap();
        let mut reader = png::Decoder::new(std::io::Cursor::new(png)).read_info().unwrap();
        let mut shades = vec![0; reader.output_buffer_size().unwrap()];
        let width = reader.next_frame(&mut shades).unwrap().width as usize;
        // A frame is some 28 columns long, and without sound past the edge its half would repeat.
        for [a, b] in [[0, 10], [width - 1, width - 11]] {
            let changed = shades.chunks(width).filter(|line| line[a] != line[b]).count();
            assert!(changed > 50, "{changed} rows differ between columns {a} and {b}");
        }
    }
}

#[test]
fn a_report_is_never_written_over_its_table() {
    let folder = tempfile::tempdir().unwrap();
    let table = folder.path().join("t.html");
    fs::write(&table, "file,start_s,end_s\n").unwrap();
    let refusal = report(&table, &table, &ReportOptions::default(), &echosift::Silent).unwrap_err();
    assert!(refusal.to_string().contains("destroy the input"));
}
