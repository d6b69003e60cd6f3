//! FLAC, Ogg and MP3.

use std::ops::Range;

use echosift_io::{Audio, Format, ReadOptions, Recording, read};

use crate::files::*;
use crate::wave::STEP;

#[test]
fn flac_has_the_length_of_its_whole_frames() {
    let audio = tone(200_500, 2);
    let whole = flac(&audio, 200_500, &[]);
    let tagged = [b"ID3\x03\0\0\0\0\0\x05.....", &whole[..], b"TAG", &[b' '; 125]].concat();
    for (content, frames, warnings) in [
        (&whole[..], 200_500, 0),
        (&flac(&audio, 0, &[]), 200_500, 0),
        (&tagged, 200_500, 0),
        (&flac(&audio, 5000, &[]), 200_500, 1),
        (&whole[..whole.len() - 3000], 199_000, 1),
    ] {
        let info =
            assert_content(content, &ReadOptions::default(), &audio.excerpt(0..frames), STEP);
        assert_eq!((info.format, info.warnings.len()), (Format::Flac, warnings));
    }
}

#[test]
fn damage_inside_flac_does_not_shift_the_times_after_it() {
    let mut content = flac(&tone(10 * FLAC_BLOCK, 1), 0, &[]);
    content[9000] ^= 1;
    assert_refused(&content, &ReadOptions::default(), "damaged at frame 4000");
    assert_refused(&content[..60], &ReadOptions::default(), "no samples");
}

#[test]
fn vorbis_that_would_decode_wrongly_is_refused() {
    let path = fixture("six.ogg");
    assert_fails(read(&path, &ReadOptions::default()), &path, "more than two channels");
}

#[test]
fn lossy_files_lose_their_padding_and_seek_exactly() {
    for (name, format) in [("tone.mp3", Format::Mp3), ("tone.ogg", Format::Ogg)] {
        let content = std::fs::read(fixture(name)).unwrap();
        let whole = read(fixture(name), &ReadOptions::default()).unwrap();
        // A shift by one frame would be a mean error of 0.035.
        let error: f32 = interleaved(&whole)
            .zip(interleaved(&tone(100_001, 1)))
            .map(|(a, b)| (a - b).abs())
            .sum();
        assert!(error / 1e5 < 0.02, "{name}: {error}");
        let info = assert_content(&content, &ReadOptions::default(), &whole, 0.0);
        assert_eq!((info.format, info.frames, info.warnings.len()), (format, Some(100_001), 0));

        let folder = Folder::new();
        let cut = folder.put("cut.wav", &content[..content.len() * 9 / 10]);
        let frames = read(&cut, &ReadOptions::default()).unwrap().frames();
        assert!((50_000..95_000).contains(&frames), "{frames}");
        assert_holds(&cut, &ReadOptions::default(), &whole.excerpt(0..frames), 0.0);
    }
}

/// A fixture's bytes and samples.
fn intact(name: &str) -> (Vec<u8>, Audio) {
    (std::fs::read(fixture(name)).unwrap(), read(fixture(name), &ReadOptions::default()).unwrap())
}

/// Where `mark` is found in `content`.
fn places(content: &[u8], mark: &[u8]) -> Vec<usize> {
    (0..content.len()).filter(|&at| content[at..].starts_with(mark)).collect()
}

/// Checks that `content` reads as `whole`, but for one silence of which the only warning gives
/// the frames, and the two packets after it in which the sound returns.
#[track_caller]
fn assert_one_loss(content: &[u8], whole: &Audio) -> Range<usize> {
    let folder = Folder::new();
    let path = folder.put("damaged", content);
    let mut audio = read(&path, &ReadOptions::default()).unwrap();
    let warnings = assert_holds(&path, &ReadOptions::default(), &audio, 0.0).warnings;
    let frames = audio.frames();
    let silent = |frame: usize| audio.channels.iter().all(|channel| channel[frame] == 0.0);
    let start = (0..frames).find(|&frame| (frame..frame + 500).all(silent)).unwrap();
    let end = (start..frames).find(|&frame| !silent(frame)).unwrap_or(frames);
    let [from, to] = [start, end].map(|frame| frame as f64 / whole.rate);
    assert_eq!(
        warnings,
        [&*format!("it is damaged, and is read as silence, at {from:.3} to {to:.3} s")]
    );
    let spoilt = start..frames.min(end + 2304);
    for (channel, whole) in audio.channels.iter_mut().zip(&whole.channels) {
        channel[spoilt.clone()].copy_from_slice(&whole[spoilt.clone()]);
    }
    assert_close(&audio, whole, 1e-6);
    start..end
}

#[test]
fn damage_inside_mp3_is_named_and_does_not_shift_the_times_after_it() {
    // One has a varying bit rate and a count of its packets, and the other has neither. The first
    // packet of sound starts 1,105 frames early, after a packet that holds the count.
    for (name, frames, origin) in [("tone.mp3", 576, 576 + 1105), ("steady.mp3", 1152, 0)] {
        let (content, whole) = intact(name);
        let packets = places(&content, &content[..2]);
        let at = packets[20];
        for (bytes, value, first, count) in [
            (at + 4..at + 13, 0xff, 20, 1),
            (at..at + 1, 0, 19, 2),
            (at + 30..packets[27] + 9, 0, 20, 8),
        ] {
            let mut damaged = content.clone();
            damaged[bytes].fill(value);
            let lost = assert_one_loss(&damaged, &whole);
            assert_eq!(lost.start, first * frames - origin);
            // The next few packets borrow bits from those that are lost.
            assert!((count..=count + 5).contains(&(lost.len() / frames)), "{lost:?}");
        }
    }
}

#[test]
fn mp3_times_that_cannot_be_known_are_called_estimates() {
    let (content, folder) = (intact("tone.mp3").0, Folder::new());
    // Two gaps share the stated count, and damage just after that count hides it.
    for (starts, frames) in [(&[3000, 9000][..], 100_001..100_002), (&[288], 100_001..105_000)] {
        let mut damaged = content.clone();
        starts.iter().for_each(|&start| damaged[start..start + 200].fill(0));
        let recording = Recording::open(&folder.put("damaged", damaged), &ReadOptions::default());
        let info = recording.unwrap().info().clone();
        assert!(info.warnings[1].ends_with("times after it are estimates"));
        assert!(frames.contains(&info.frames.unwrap()), "{info:?}");
    }
}

#[test]
fn an_mp3_packet_that_fails_only_in_decoding_is_an_error_there_alone() {
    let (mut content, whole) = intact("tone.mp3");
    // Its length, of 12 bits from the 10th, becomes 1: less than its scale factors take.
    let side = places(&content, &content[..2])[20] + 4;
    content[side + 1..side + 7].copy_from_slice(&[0, 0x08, 0, 0, 0x03, 0xfc]);
    let folder = Folder::new();
    let path = folder.put("damaged", content);
    assert_fails(read(&path, &ReadOptions::default()), &path, "damaged at frame 9839");
    let mut recording = Recording::open(&path, &ReadOptions::default()).unwrap();
    let mut after = Audio::empty(0.0, 0, false);
    recording.seek(20_000).unwrap();
    recording.read(5000, &mut after).unwrap();
    assert_close(&after, &whole.excerpt(20_000..25_000), 1e-6);
}

#[test]
fn tags_and_filling_in_mp3_are_not_damage() {
    let (content, whole) = intact("steady.mp3");
    let (before, after) = content.split_at(places(&content, &content[..2])[20]);
    let tags = [b"TAG", &[b' '; 125][..], b"ID3\x03\0\0\0\0\x02\0", &[0xff; 256]].concat();
    for extra in [&tags[..], &[0; 7]] {
        let content = [before, extra, after, &[0x55; 3000]].concat();
        assert!(assert_content(content, &ReadOptions::default(), &whole, 0.0).warnings.is_empty());
    }
}

/// Gives an Ogg page the checksum of what it now holds.
fn seal(page: &mut [u8]) {
    page[22..26].fill(0);
    let shift = |crc: u32, _| (crc << 1) ^ ((crc >> 31) * 0x04c1_1db7);
    let crc = page.iter().fold(0, |crc, &byte| (0..8).fold(crc ^ u32::from(byte) << 24, shift));
    page[22..26].copy_from_slice(&crc.to_le_bytes());
}

#[test]
fn damage_inside_ogg_is_named_and_does_not_shift_the_times_after_it() {
    let (content, whole) = intact("long.ogg");
    // Two pages of headers come first.
    let pages = places(&content, b"OggS");
    let end = |page: usize| {
        u32::from_le_bytes(*content[pages[page] + 6..].first_chunk().unwrap()) as usize
    };
    let flipped = |at: usize| {
        let mut content = content.clone();
        content[at] ^= 1;
        content
    };
    let last = pages.len() - 1;
    assert_eq!(assert_one_loss(&flipped(pages[3] + 500), &whole), end(2)..end(4));
    assert_eq!(assert_one_loss(&flipped(pages[last] - 1), &whole), end(last - 2)..end(last));
    assert_eq!(assert_one_loss(&flipped(pages[2]), &whole).start, 0);

    // The first bit of a packet says whether it holds sound.
    let mut undecodable = flipped(pages[3] + 27 + usize::from(content[pages[3] + 26]));
    seal(&mut undecodable[pages[3]..pages[4]]);
    assert_eq!(assert_one_loss(&undecodable, &whole), end(2)..end(3));

    let shorter = whole.excerpt(0..end(last - 1));
    let info = assert_content(flipped(content.len() - 1), &ReadOptions::default(), &shorter, 0.0);
    assert!(info.warnings[0].starts_with("its last page is cut or damaged"));

    let mut endless = flipped(pages[last] + 12);
    seal(&mut endless[pages[last]..]);
    assert_refused(endless, &ReadOptions::default(), "more time than the file can hold");
}

/// As `assert_holds`, by the mean error, since lossy encoders miss single samples by far. A shift
/// of one frame would give 0.035.
fn assert_near(name: &str, wanted: &echosift_io::Audio, tolerance: f32) -> echosift_io::Info {
    let found =
        echosift_io::read(fixture(name), &ReadOptions::default()).unwrap().channels.concat();
    let errors = found.iter().zip(wanted.channels.concat()).map(|(a, b)| (a - b).abs());
    let mean = errors.sum::<f32>() / found.len() as f32;
    assert!(mean < tolerance, "{name} is off by {mean}");
    assert_holds(&fixture(name), &ReadOptions::default(), wanted, 1.0)
}

#[test]
fn m4a_has_its_exact_length_and_seeks() {
    let options = ReadOptions::default();
    for (name, audio, tolerance) in
        [("aac.m4a", tone(140_001, 1), 0.02), ("alac.m4a", tone(4200, 2), 4e-5)]
    {
        let info = assert_near(name, &audio, tolerance);
        assert_eq!((info.format, info.warnings.len()), (echosift_io::Format::Mp4, 0));
        assert_refused(&std::fs::read(fixture(name)).unwrap()[..2000], &options, "no index");
    }
}

#[test]
fn adpcm_and_companded_samples_have_their_exact_length_and_seek() {
    for (name, audio, tolerance) in [
        ("ima.wav", tone(1201, 2), 0.01),
        ("microsoft.wav", tone(1201, 1), 0.01),
        ("ima.aifc", tone(1216, 2), 0.02),
        ("alaw.wav", tone(201, 2), 0.016),
        ("mulaw.aifc", tone(201, 2), 0.016),
    ] {
        let info = assert_near(name, &audio, tolerance);
        assert_eq!(info.warnings, [""; 0], "{name}");
    }
}

#[test]
fn companded_codes_have_the_values_of_g711() {
    for (tag, codes, counts) in [
        (6, [0xd5, 0x55, 0xaa, 0x2a], [8.0, -8.0, 32256.0, -32256.0]),
        (7, [0xff, 0xfe, 0x80, 0x00], [0.0, 8.0, 32124.0, -32124.0]),
    ] {
        let wanted =
            echosift_io::Audio::real(RATE.into(), vec![counts.map(|count| count / 32768.0).into()]);
        let content = riff(&[format_chunk(tag, 1, 1), chunk(b"data", &codes)]);
        assert_content(content, &ReadOptions::default(), &wanted, 0.0);
    }
}
