//! Start times from names and headers.

use echosift_io::{Clock, ClockSource, Info, ReadOptions, Recording};

use crate::files::*;

fn info(name: &str, metadata: &[Vec<u8>], options: &ReadOptions) -> Info {
    Recording::open(&Folder::new().put(name, wav(&tone(4, 1), metadata)), options)
        .unwrap()
        .info()
        .clone()
}

/// The start, with a question mark if its zone is assumed.
fn start(clock: Option<Clock>) -> String {
    clock.map_or("none".into(), |clock| {
        format!("{}{}", clock.at(0, 1.0), if clock.zone_assumed { "?" } else { "" })
    })
}

#[test]
fn recorders_names_give_the_right_time_or_none() {
    for (name, wanted) in [
        ("5783.240301120000.wav", "2024-03-01T12:00:00Z?"),
        ("20190607.191231235959.wav", "2019-12-31T23:59:59Z?"),
        ("5783.200101010101.wav", "2020-01-01T01:01:01Z?"),
        ("AMAR613.20190604T182000Z.wav", "2019-06-04T18:20:00Z"),
        ("ICLISTENHF1251_20190604T182000.116Z-LPF.flac", "2019-06-04T18:20:00.116Z"),
        ("PAM_20190604_182000_250.wav", "2019-06-04T18:20:00.25Z?"),
        ("MARS_20190604_182000_2kHz.wav", "2019-06-04T18:20:00Z?"),
        ("MARS_20190604_182000_256kHz.wav", "2019-06-04T18:20:00Z?"),
        ("unit_20190604_182000_0001.wav", "2019-06-04T18:20:00Z?"),
        ("AMAR_20190604T182000.6ch.wav", "2019-06-04T18:20:00Z?"),
        ("NRS08_20161231_235960.wav", "2017-01-01T00:00:00Z?"),
        ("channelA_2021-10-11_13-11-09.wav", "2021-10-11T13:11:09Z?"),
        ("Kauai01_100228_022115.x.wav", "2010-02-28T02:21:15Z?"),
        ("5E5BA3C0.WAV", "2020-03-01T12:00:00Z"),
        ("buoy_EST_20090331_220000.wav", "2009-04-01T03:00:00Z"),
        ("79296_002K_UTCm5_CH6_20161227_110000.wav", "2016-12-27T16:00:00Z"),
        ("reef_20161227_110000_UTC+10.wav", "2016-12-27T01:00:00Z"),
        ("reef-UTC-3_20161227_110000.wav", "2016-12-27T14:00:00Z"),
        ("reef_20161227T110000+0530.wav", "2016-12-27T05:30:00Z"),
        ("reef_20161227T110000-0500.wav", "2016-12-27T16:00:00Z"),
        ("SanctSound_MB01_01_671399971_181115000002.wav", "2018-11-15T00:00:02Z?"),
        ("SanctSound_MB01_01_671399971_20181115T000002Z.flac", "2018-11-15T00:00:02Z"),
        ("ARIZONA-1_0+1_20161023$195550.wav", "2016-10-23T19:55:50Z?"),
        ("S4A01234__0__20161023_195550_000.wav", "2016-10-23T19:55:50Z?"),
        ("site7_201103011200.wav", "none"),
        ("WEST_TEST_20161227_110000.wav", "2016-12-27T11:00:00Z?"),
        ("whale.wav", "none"),
        ("20190604.wav", "none"),
        ("67416073.wav", "none"),
        ("1-100032-A.wav", "none"),
        ("site_20190231_120000.wav", "none"),
        ("site_20190604_250000.wav", "none"),
        ("123456789012345678.wav", "none"),
    ] {
        assert_eq!(start(info(name, &[], &ReadOptions::default()).clock), wanted, "{name}");
    }
}

#[test]
fn an_offset_is_read_in_any_spelling_and_a_serial_number_is_not() {
    let west = [
        "-0500",
        "-05:00",
        "-05",
        "-05_00",
        "-05-00",
        "_-0500",
        " -05",
        "\u{2212}0500",
        ".000-0500",
        "-0500_ch1",
        "UTC-5",
        "_UTC-5",
        "_utc-5",
        "_UTC-05:00",
        " (UTC-0500)",
        "_GMT-5",
        "_UTCm05",
        "_20240301_130000-0500",
    ];
    let east = ["+0530", "+05:30", "+05_30", "_+0530", "_UTC+5.5", "_UTC+5.30", "_UTC+05-30"];
    let serial =
        ["-0001", "-0042", "-1234", "-01", "-02", "-5", "-005", "-13", "-05000", "-05dB", "_0500"];
    for (suffixes, wanted) in [
        (&west[..], "2024-03-01T17:00:00Z"),
        (&east, "2024-03-01T06:30:00Z"),
        (&serial, "2024-03-01T12:00:00Z?"),
    ] {
        // Windows allows no colon in a name.
        for suffix in suffixes.iter().filter(|suffix| cfg!(unix) || !suffix.contains(':')) {
            let name = format!("r_20240301_120000{suffix}.wav");
            assert_eq!(start(info(&name, &[], &ReadOptions::default()).clock), wanted, "{name}");
        }
    }
    let counted = info("r-20240301-120000-05.wav", &[], &ReadOptions::default());
    assert_eq!(start(counted.clock), "2024-03-01T12:00:00Z?");
}

pub fn guano(fields: &str) -> Vec<u8> {
    chunk(b"guan", format!("GUANO|Version: 1.0\n\nWA|Timestamp: 1\n{fields}\n\0").as_bytes())
}

pub fn wamd(time: &str) -> Vec<u8> {
    let field = |key: u16, value: &[u8]| {
        [&key.to_le_bytes()[..], &(value.len() as u32).to_le_bytes(), value].concat()
    };
    chunk(b"wamd", &[field(0, &[1, 0]), field(1, b"SM4"), field(5, time.as_bytes())].concat())
}

#[test]
fn guano_and_wamd_give_a_start_or_the_zone_of_the_name() {
    let options = ReadOptions { time_zone: Some("+01:00".into()), ..Default::default() };
    for (name, metadata, wanted) in [
        ("a.wav", guano("Timestamp:  2024-03-01T12:00:00.25-05:00 "), "2024-03-01T17:00:00.25Z"),
        ("a.wav", guano("Timestamp:2024-03-01T12:00:00Z"), "2024-03-01T12:00:00Z"),
        ("a.wav", guano("Timestamp:2024-03-01 12:00:00-4:00"), "2024-03-01T16:00:00Z"),
        ("a.wav", guano("Timestamp:2024-03-01T12:00:00"), "2024-03-01T11:00:00Z"),
        ("a.wav", guano("Timestamp:2024-03-01"), "none"),
        ("a.wav", wamd("2024-03-01 12:00:00-05:00"), "2024-03-01T17:00:00Z"),
        ("S4_20240301_120000.wav", wamd("2024-03-01 12:00:00-05:00"), "2024-03-01T17:00:00Z"),
        ("S4_20240301_170000.wav", wamd("2024-03-01 12:00:00-05:00"), "2024-03-01T17:00:00Z"),
    ] {
        assert_eq!(start(info(name, &[metadata], &options).clock), wanted, "{name}");
    }
    let slowed = info("a.wav", &[guano("TE: 10")], &options);
    assert_eq!((slowed.rate, slowed.warnings.len()), (80_000.0, 1));
}

#[test]
fn a_series_is_one_recorders_files() {
    let series = |name| info(name, &[], &ReadOptions::default()).clock.unwrap().series;
    assert_eq!(series("A_20190604T182000.116Z.wav"), series("A_20190604T182500Z.flac"));
    assert_eq!(
        series("A_20190604T182000Z_20190604T182500Z.wav"),
        series("A_20190604T182500Z_20190604T183000Z.wav")
    );
    assert_ne!(series("5783.240301120000.wav"), series("5784.240301120000.wav"));
    assert_ne!(series("A_20190604_182000_CH1.wav"), series("A_20190604_182000_CH2.wav"));
}

#[test]
fn a_pattern_overrules_the_conventions_and_a_zone_fills_in() {
    let options = |pattern: Option<&str>, zone: Option<&str>| ReadOptions {
        clock_pattern: pattern.map(String::from),
        time_zone: zone.map(String::from),
        ..Default::default()
    };
    for (name, pattern, zone, wanted, warnings) in [
        ("é7_010224-130000.wav", Some("%d%m%y-%H%M%S"), None, "2024-02-01T13:00:00Z?", 0),
        ("unit3_1709294400.wav", Some("_%s."), None, "2024-03-01T12:00:00Z", 0),
        ("A_20240301_120000.wav", Some("%d.%m.%Y"), None, "none", 1),
        ("A_20240301_120000.wav", None, Some("-03:30"), "2024-03-01T15:30:00Z", 0),
        ("A_EST_20240301_120000.wav", None, Some("-03:30"), "2024-03-01T17:00:00Z", 0),
        ("A_20240301T120000Z.wav", None, Some("-03:30"), "2024-03-01T12:00:00Z", 0),
        ("5E5BA3C0.WAV", None, Some("-03:30"), "2020-03-01T12:00:00Z", 0),
        ("unit3_1709294400.wav", Some("_%s."), Some("EST"), "2024-03-01T12:00:00Z", 0),
        ("A_20240301_120000-05.wav", None, None, "2024-03-01T17:00:00Z", 1),
        ("A_20240301_120000-05.wav", Some("%Y%m%d_%H%M%S-"), None, "2024-03-01T12:00:00Z?", 0),
    ] {
        let info = info(name, &[], &options(pattern, zone));
        assert_eq!((start(info.clock).as_str(), info.warnings.len()), (wanted, warnings), "{name}");
    }
    assert!(options(Some("%H%M"), None).validate().is_err());
    assert!(options(Some("%"), None).validate().is_err());
    assert!(options(None, Some("Mars/Olympus")).validate().is_err());
}

#[test]
fn a_zone_by_name_follows_daylight_saving_time() {
    let options = ReadOptions { time_zone: Some("America/Halifax".into()), ..Default::default() };
    assert_eq!(start(info("A_20240701_120000.wav", &[], &options).clock), "2024-07-01T15:00:00Z");
    assert_eq!(start(info("A_20240101_120000.wav", &[], &options).clock), "2024-01-01T16:00:00Z");
    assert_eq!(info("A_20241103_013000.wav", &[], &options).warnings.len(), 1);
}

pub fn broadcast(time: &str, samples_since_midnight: u64) -> Vec<u8> {
    chunk(
        b"bext",
        &[&[0; 320], time.as_bytes(), &samples_since_midnight.to_le_bytes(), &[0; 256]].concat(),
    )
}

#[test]
fn headers_date_a_file_whose_name_does_not() {
    let noon = 12 * 3600 * u64::from(RATE);
    let comment = chunk(
        b"LIST",
        &[
            b"INFO".to_vec(),
            chunk(b"ICMT", b"Recorded at 12:00:00 01/03/2024 (UTC-5) by AudioMoth"),
        ]
        .concat(),
    );
    for (name, metadata, wanted) in [
        ("take.wav", broadcast("2024-03-0112:00:00", noon + 2000), "2024-03-01T12:00:00.25Z?"),
        ("take.wav", broadcast("2024:03:0112.00.00", 0), "2024-03-01T12:00:00Z?"),
        ("take.wav", broadcast("1970-01-0100:00:07", 0), "none"),
        ("take.wav", broadcast("                  ", noon), "none"),
        ("A_20200101_000000.wav", broadcast("2024-03-0112:00:00", noon), "2020-01-01T00:00:00Z?"),
        ("take.wav", comment.clone(), "2024-03-01T17:00:00Z"),
        ("20240301_120000.WAV", comment, "2024-03-01T17:00:00Z"),
    ] {
        assert_eq!(start(info(name, &[metadata], &ReadOptions::default()).clock), wanted, "{name}");
    }
}

#[test]
fn a_soundtrap_log_gives_the_zone_of_the_name() {
    for (logged, wanted) in [
        ("2024-03-01T12:00:00", "2024-03-01T12:00:01Z"),
        ("3/1/2024 12:00:00 PM", "2024-03-01T12:00:01Z"),
        ("3/1/2024 7:00:00 PM", "2024-03-01T19:00:01Z"),
        ("3/2/2024 12:00:00 AM", "2024-03-02T00:00:01Z"),
        ("1/03/2024 1:00:00 a.m.", "2024-03-01T01:00:01Z"),
        ("3/9/2024 12:00:00 PM", "2024-03-01T14:00:01Z?"),
    ] {
        let folder = Folder::new();
        let log = format!(r#"<WavFileHandler SamplingStartTimeUTC="{logged}"/>"#);
        folder.put("5783.240301140001.log.xml", log);
        let path = folder.put("5783.240301140001.wav", wav(&tone(4, 1), &[]));
        let recording = Recording::open(&path, &ReadOptions::default()).unwrap();
        assert_eq!(start(recording.info().clock.clone()), wanted, "{logged}");
    }
}

#[test]
fn harp_blocks_keep_their_gaps_in_wav_and_flac() {
    // The second block follows the first, to the millisecond that the header can tell.
    let chunks = [format_chunk(1, 1, 2), harp_chunk(&[(1004, 0), (996, 125), (1000, 60_000)])];
    let audio = tone(3000, 1);
    for content in [wav(&audio, &chunks[1..]), flac(&audio, 3000, &chunks)] {
        let info = assert_content(content, &ReadOptions::default(), &audio, crate::wave::STEP);
        let clock = info.clock.unwrap();
        assert_eq!(
            (clock.source, clock.stretches.len(), info.warnings.len()),
            (ClockSource::Harp, 2, 0)
        );
        assert_eq!(clock.at(1999, info.rate).to_string(), "2021-07-15T00:27:00.249875Z");
        assert_eq!(clock.at(2800, info.rate).to_string(), "2021-07-15T00:28:00.1Z");
    }
}
