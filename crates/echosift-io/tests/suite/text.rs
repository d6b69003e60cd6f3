//! Columns of numbers as recordings.

use echosift_io::{Audio, ReadOptions};

use crate::files::*;

fn rows(row: impl Fn(usize, f32, f32) -> String) -> String {
    let audio = tone(200, 2);
    (0..200).map(|frame| row(frame, audio.channels[0][frame], audio.channels[1][frame])).collect()
}

#[test]
fn columns_read_alike_however_they_were_saved() {
    let audio = tone(200, 2);
    let plain = rows(|_, a, b| format!("{a},{b}\n"));
    let utf16 =
        "\u{feff}".encode_utf16().chain(plain.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    let by_row = audio
        .channels
        .iter()
        .map(|channel| channel.iter().map(|value| format!("{value} ")).collect::<String>() + "\n");
    let texts = [
        plain.clone(),
        format!("\u{feff}Tank trial 4\n\nleft,right\n{plain}\n,\n"),
        plain.replace('\n', "\r"),
        plain.replace(',', ";").replace('.', ",").replace('\n', ";\r\n"),
        plain.replace(',', " ").replace('.', ","),
        rows(|_, a, b| format!("  {a:e}   {b:e}\n")),
        rows(|_, a, b| format!("\"{a}\", \"{b}\"\n")),
        ",0,1\n".to_owned() + &rows(|frame, a, b| format!("{frame},{a},{b}\n")),
        "0,1\n".to_owned() + &plain,
        by_row.collect(),
    ];
    for content in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        assert_content(content, &with_rate(), &audio, 0.0);
    }
    let one_column = rows(|_, a, _| format!("{a}\n")).replace('.', ",");
    assert_content(one_column, &with_rate(), &tone(200, 1), 0.0);
}

#[test]
fn the_rate_comes_from_a_column_of_times_or_a_note() {
    let seconds = rows(|frame, a, b| format!("{:.5},{a},{b}\n", 3.0 + frame as f64 / 8000.0));
    for (content, warnings) in [
        (format!("Time (s),a,b\n{seconds}"), 0),
        (
            "a\tb\tt_ms\n".to_owned()
                + &rows(|frame, a, b| format!("{a}\t{b}\t{}\n", frame as f64 / 8.0)),
            0,
        ),
        ("# fs = 8000 Hz\n".to_owned() + &rows(|_, a, b| format!("{a} {b}\n")), 0),
        (seconds.clone(), 1),
    ] {
        assert_eq!(
            assert_content(content, &ReadOptions::default(), &tone(200, 2), 0.0).warnings.len(),
            warnings
        );
    }
    let gap: Vec<&str> = seconds
        .lines()
        .enumerate()
        .filter(|(index, _)| *index != 150)
        .map(|(_, line)| line)
        .collect();
    assert_refused(
        format!("t,a,b\n{}", gap.join("\n")),
        &ReadOptions::default(),
        "not evenly spaced",
    );
}

#[test]
fn headings_pick_columns_and_mark_complex_samples() {
    let options = ReadOptions { variable: Some("Hydrophone".into()), ..with_rate() };
    assert_content(
        "depth,hydrophone\n".to_owned() + &rows(|_, a, b| format!("{b},{a}\n")),
        &options,
        &tone(200, 1),
        0.0,
    );
    let noted = rows(|_, a, _| format!("2024-03-01 12:00:00,{a},calm sea\n"));
    assert_content(format!("time,hydrophone,note\n{noted}"), &options, &tone(200, 1), 0.0);
    let complex = Audio {
        rate: RATE.into(),
        complex: true,
        channels: vec![interleaved(&tone(200, 2)).collect()],
    };
    assert_content(
        "I,Q\n".to_owned() + &rows(|_, a, b| format!("{a},{b}\n")),
        &with_rate(),
        &complex,
        0.0,
    );
}

#[test]
fn a_bad_cell_is_named_with_its_line() {
    for (content, cause) in [
        ("a,b\r\n1,2\r\n\r\n3,oops\r\n", "line 4: \"oops\" is not a number"),
        ("a,b\n#DIV/0!,2\n3,4\n", "line 2"),
        ("1,2\n3\n", "line 2 has 1 cells"),
        ("p\n(311)\n5\n", "line 2: \"(311)\" is not a number"),
        ("1\n2\nnan\n", "frame 2"),
        ("file,start_s\na.wav,1\n", "not a recording"),
    ] {
        assert_refused(content, &with_rate(), cause);
    }
}

#[test]
fn a_missing_value_never_vanishes() {
    for (content, line) in [
        ("a,b\n1,2\n,\n3,4\n", 3),
        ("a,b\n,\n1,2\n3,4\n", 2),
        ("a\tb\n1\t2\n\t\n3\t4\n", 3),
        ("1 2\n \n3 4\n", 2),
        ("1;2\n;4\n5;6\n", 2),
        ("1\n2\n\n3\n", 3),
        ("1\r\n\r\n2\r\n", 2),
        ("x\n\"\"\n1\n2\n", 2),
        ("x\nNA\n1\n2\n", 2),
        ("NA,1\n2,3\n4,5\n", 1),
        ("#N/A\n1\n2\n", 1),
        ("1\n2\nnull\n", 3),
        ("t,x\n0,1\n1,2\n,\n3,4\n4,5\n5,6\n6,7\n7,8\n8,9\n9,1\n", 4),
    ] {
        assert_refused(content, &with_rate(), &format!("line {line}: a value is missing"));
    }
}

fn column(samples: &[f32]) -> Audio {
    Audio::real(RATE.into(), vec![samples.into()])
}

#[test]
fn a_line_that_holds_no_sample_is_passed_over() {
    for (content, warnings) in [
        ("1\n2\n3\n\n\n", 0),
        ("1\r\r\n2\r\r\n3\r\r\n", 0),
        ("t,x\n0,1\n,\n0.000125,2\n0.00025,3\n", 0),
        ("Channel 1\n1\n2\n3\n", 0),
        ("x\n\n1\n2\n3\n", 1),
    ] {
        let info = assert_content(content, &with_rate(), &column(&[1.0, 2.0, 3.0]), 0.0);
        assert_eq!(info.warnings.len(), warnings, "{content:?}");
    }
}

#[test]
fn a_thousands_mark_is_not_taken_for_a_decimal_mark() {
    let counts = "512\n".repeat(20);
    for (content, line) in [
        ("\"1,284\"\n\"-2,311\"\n".to_owned(), 1),
        ("a;b\n7;8\n1,284;0.5\n".to_owned(), 3),
        (format!("1,024\n{counts}"), 1),
        (format!("{counts}-1.284\n"), 21),
    ] {
        let cause = format!("line {line}: ");
        assert_refused(&content, &with_rate(), &cause);
        assert_refused(&content, &with_rate(), "a decimal mark or a thousands mark");
    }
    for content in ["\"1,284\"\n\"0,5\"\n", "1.284\n0.500\n"] {
        assert_content(content, &with_rate(), &column(&[1.284, 0.5]), 0.0);
    }
}

#[test]
fn octave_text_holds_variables() {
    let (path, x) = (fixture("octave.mat"), tone(20, 3));
    let named = |name: &str| ReadOptions { variable: Some(name.into()), ..Default::default() };
    for name in ["x", "rec.wide", "rec.counts", "pings(2).y", "c{2}"] {
        assert_holds(&path, &named(name), &x, crate::wave::STEP);
    }
    let iq = Audio { complex: true, channels: vec![interleaved(&tone(20, 2)).collect()], ..x };
    assert_holds(&path, &named("rec.iq"), &iq, 1e-7);

    let plain = "# name: x\n# type: matrix\n# rows: 3\n# columns: 1\n 1\n 2\n 3\n\n\n\
                 # name: fs\n# type: scalar\n8000\n";
    assert_content(plain, &ReadOptions::default(), &column(&[1.0, 2.0, 3.0]), 0.0);
    assert_refused(plain.replace(" 2\n", ""), &ReadOptions::default(), "x should have 3 numbers");
    assert_refused(plain.replace(" 2\n", " NA\n"), &ReadOptions::default(), "frame 1");
}
