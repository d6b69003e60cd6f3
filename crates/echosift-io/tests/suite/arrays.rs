//! NumPy and MATLAB files.

use std::io::Write;

use echosift_io::{Audio, Format, ReadOptions, TimeAxis, read, write_npy};

use crate::files::*;
use crate::wave::STEP;

fn variable(name: &str) -> ReadOptions {
    ReadOptions { variable: Some(name.into()), ..Default::default() }
}

/// The tone, with itself backwards as the imaginary part.
fn complex_tone() -> Audio {
    let pairs = |channel: &Vec<f32>| {
        channel.iter().zip(channel.iter().rev()).flat_map(|(re, im)| [*re, *im]).collect()
    };
    Audio {
        rate: RATE.into(),
        complex: true,
        channels: tone(50, 3).channels.iter().map(pairs).collect(),
    }
}

#[test]
fn npy_reads_in_either_order_along_either_axis() {
    let audio = tone(40_000, 3);
    let by_frame: Vec<u8> = interleaved(&audio).flat_map(f32::to_le_bytes).collect();
    let by_channel: Vec<u8> = audio
        .channels
        .concat()
        .into_iter()
        .flat_map(|sample| f64::from(sample).to_be_bytes())
        .collect();
    let mut written = Vec::new();
    write_npy(&mut written, &audio.channels.concat(), &[3, 40_000]).unwrap();
    for content in [
        npy("'<f4'", false, "40000, 3", &by_frame),
        npy("'<f4'", true, "3, 40000", &by_frame),
        npy("'>f8'", true, "40000, 3", &by_channel),
        npy("'>f8'", false, "3, 1, 40000", &by_channel),
        written,
    ] {
        assert_content(content, &with_rate(), &audio, 0.0);
    }
    assert_content(
        npy("'>i2'", false, "40000, 3", &integers(&audio, 2, true)),
        &with_rate(),
        &audio,
        STEP,
    );
    let cut = assert_content(npy("'<f4'", false, "50000, 3", &by_frame), &with_rate(), &audio, 0.0);
    assert_eq!(cut.warnings.len(), 1);
}

#[test]
fn npy_holds_complex_half_and_unsigned_numbers() {
    let audio = complex_tone();
    let pairs = (0..50).flat_map(|frame| {
        audio.channels.iter().flat_map(move |channel| &channel[2 * frame..][..2])
    });
    let bytes: Vec<u8> = pairs.flat_map(|value| value.to_le_bytes()).collect();
    assert_content(npy("'<c8'", false, "50, 3", &bytes), &with_rate(), &audio, 0.0);
    for (kind, stored, wanted) in [
        ("'<f2'", [0x3c00u16, 0xb800, 0x0001], [1.0, -0.5, 2f32.powi(-24)]),
        ("'<u2'", [0, 0x8000, 0xc000], [-1.0, 0.0, 0.5]),
    ] {
        let content = npy(kind, false, "3,", &stored.map(u16::to_le_bytes).concat());
        assert_content(content, &with_rate(), &Audio::real(RATE.into(), vec![wanted.into()]), 0.0);
    }
}

#[test]
fn integers_of_64_bits_keep_their_values_in_arrays_alone() {
    let mono = |samples: [f32; 3]| Audio::real(RATE.into(), vec![samples.into()]);
    for (name, kind, values) in [("s", "'<i8'", [-3i64, 0, 70_000]), ("u", "'<u8'", [3, 0, 70_000])]
    {
        let wanted = mono(values.map(|value| value as f32));
        let array = npy(kind, false, "3,", &values.map(i64::to_le_bytes).concat());
        assert_content(npz(&[("x", array.clone())]), &with_rate(), &wanted, 0.0);
        assert_content(array, &with_rate(), &wanted, 0.0);
        let options = ReadOptions { variable: Some(name.into()), ..with_rate() };
        for path in ["whole-v6.mat", "whole-v73.mat"].map(fixture) {
            assert_holds(&path, &options, &wanted, 0.0);
        }
    }
    let audio = mono([-1.0, 0.0, 0.5]);
    let wav = riff(&[format_chunk(1, 1, 8), chunk(b"data", &integers(&audio, 8, false))]);
    assert_content(wav, &ReadOptions::default(), &audio, 0.0);
}

#[test]
fn an_ambiguous_array_names_the_option_that_settles_it() {
    let audio = tone(4, 4);
    let square = npy("'<i2'", false, "4, 4", &integers(&audio, 2, false));
    assert_refused(&square, &with_rate(), "`time_axis`");
    assert_refused(
        &square,
        &ReadOptions { time_axis: Some(TimeAxis::Rows), ..Default::default() },
        "`rate`",
    );
    assert_content(
        &square,
        &ReadOptions { time_axis: Some(TimeAxis::Rows), ..with_rate() },
        &audio,
        STEP,
    );
    for (kind, fortran, shape, cause) in [
        ("'<f4'", false, "20, 2, 2", "more axes"),
        ("'<f4'", false, "0, 2", "empty"),
        ("'<f4'", true, "9000000000000, 2", "too short"),
        ("'<f4'", false, "900000, 9000", "9000 channels"),
        ("'<f4'", true, "9000000000000, 9000000000000", "more numbers"),
        ("'|O'", false, "9,", "plain numbers"),
        (&"[".repeat(5000), false, "9,", "plain numbers"),
    ] {
        assert_refused(npy(kind, fortran, shape, &[0; 400]), &with_rate(), cause);
    }
    assert_refused(b"\x93NUMPY\x02\0\xff\xff\xff\xff{}", &with_rate(), "limit");
}

#[test]
fn npz_gives_its_samples_and_rate() {
    for name in ["stored.npz", "deflated.npz"] {
        assert_eq!(
            assert_holds(&fixture(name), &ReadOptions::default(), &tone(50, 3), 0.0).format,
            Format::Npz
        );
        assert_fails(
            read(fixture(name), &variable("y")),
            &fixture(name),
            "its arrays are x (50 x 3)",
        );
    }
}

pub fn npz(arrays: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, array) in arrays {
        archive
            .start_file(
                format!("{name}.npy"),
                zip::write::SimpleFileOptions::default().compression_level(Some(1)),
            )
            .unwrap();
        archive.write_all(array).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

#[test]
fn the_plain_choice_of_variable_and_rate_is_made_and_no_other() {
    let audio = tone(160, 1);
    let array = |length: usize| {
        npy("'<i2'", false, &format!("{length},"), &integers(&tone(length, 1), 2, false))
    };
    let rate = |rate: u32| npy("'<u4'", false, "", &rate.to_le_bytes());
    let options = ReadOptions::default();
    assert_content(
        npz(&[("time", array(160)), ("x", array(160)), ("pulse", array(10)), ("fs", rate(RATE))]),
        &options,
        &audio,
        STEP,
    );
    assert_refused(
        npz(&[("x", array(160)), ("y", array(80)), ("fs", rate(RATE))]),
        &options,
        "`variable`",
    );
    let two_rates = npz(&[("x", array(160)), ("fs", rate(RATE)), ("rate", rate(5))]);
    assert_refused(&two_rates, &options, "`rate`");
    assert_content(&two_rates, &with_rate(), &audio, STEP);
}

#[test]
fn workers_share_a_large_unpacked_array_and_see_it_change() {
    let folder = Folder::new();
    for frames in [600_000, 600_001] {
        let audio = tone(frames, 2);
        let bytes: Vec<u8> = interleaved(&audio).flat_map(f32::to_le_bytes).collect();
        let path = folder
            .put("large.npz", npz(&[("x", npy("'<f4'", false, &format!("{frames}, 2"), &bytes))]));
        std::thread::scope(|scope| {
            for _ in 0..3 {
                scope.spawn(|| assert_holds(&path, &with_rate(), &audio, 0.0));
            }
        });
    }
}

#[test]
fn matlab_arrays_have_the_axes_that_matlab_shows() {
    assert_holds(&fixture("v4.mat"), &ReadOptions::default(), &complex_tone(), 0.0);
    let audio = tone(50, 3);
    for path in ["v6.mat", "v7.mat", "v73.mat"].map(fixture) {
        assert_fails(read(&path, &ReadOptions::default()), &path, "`variable`");
        assert_fails(read(&path, &variable("flags")), &path, "no array flags");
        assert_eq!(assert_holds(&path, &variable("rec.x"), &audio, 0.0).format, Format::Matlab);
        assert_holds(&path, &variable("counts"), &audio, STEP);
        assert_holds(&path, &variable("iq"), &complex_tone(), 0.0);
        assert_holds(&path, &variable("wide"), &audio, 0.0);
        let along = |name, axis| ReadOptions { time_axis: Some(axis), ..variable(name) };
        assert_holds(&path, &along("x", TimeAxis::Rows), &audio, 0.0);
        assert_holds(&path, &along("wide", TimeAxis::Columns), &audio, 0.0);
        let turned = read(&path, &along("x", TimeAxis::Columns)).unwrap();
        assert_eq!(turned.channels.concat(), interleaved(&audio).collect::<Vec<_>>());
    }
}

/// A big-endian version 5 file with a double column `x`, stored in bytes as MATLAB does where it can.
fn narrow_doubles(rows: u32) -> Vec<u8> {
    let words =
        [14, 48, 6, 8, 6, 0, 5, 8, rows, 1, 0x0001_0001, 0x7800_0000, 0x0004_0002, 0x0001_02ff];
    let header = format!("{:124}\x01\0MI", "MATLAB 5.0 MAT-file");
    [header.into_bytes(), words.map(u32::to_be_bytes).concat()].concat()
}

#[test]
fn doubles_that_matlab_stores_as_bytes_keep_their_values() {
    let wanted = Audio::real(RATE.into(), vec![vec![0.0, 1.0, 2.0, 255.0]]);
    assert_content(narrow_doubles(4), &with_rate(), &wanted, 0.0);
    assert_refused(narrow_doubles(2_000_000_000), &with_rate(), "header claims");
}
