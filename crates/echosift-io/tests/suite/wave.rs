//! WAV and its relatives, AIFF, raw samples and pipes.

use echosift_io::{Audio, Format, Info, ReadOptions, Recording, SampleFormat, write_wav};

use crate::files::*;

/// Half a step of 16 bits, and a little for rounding.
pub const STEP: f32 = 1.6e-5;

#[track_caller]
fn check(content: &[u8], wanted: &Audio) -> Info {
    assert_content(content, &ReadOptions::default(), wanted, STEP)
}

#[test]
fn every_encoding_reads_at_every_channel_count() {
    for (channels, frames) in [(1, 40_001), (2, 20_001), (3, 101), (4, 101), (30, 1201), (256, 301)]
    {
        let audio = tone(frames, channels);
        let unsigned = integers(&audio, 1, false).iter().map(|byte| byte ^ 0x80).collect();
        let doubles =
            interleaved(&audio).flat_map(|sample| f64::from(sample).to_le_bytes()).collect();
        for (tag, width, bytes, tolerance) in [
            (1, 1, unsigned, 0.004),
            (1, 2, integers(&audio, 2, false), STEP),
            (1, 3, integers(&audio, 3, false), 1e-7),
            (1, 4, integers(&audio, 4, false), 1e-9),
            (3, 8, doubles, 0.0),
        ] {
            let content = riff(&[format_chunk(tag, channels, width), chunk(b"data", &bytes)]);
            assert_eq!(
                assert_content(content, &ReadOptions::default(), &audio, tolerance).warnings,
                [""; 0]
            );
        }
        let mut floats = Vec::new();
        write_wav(&mut floats, &audio).unwrap();
        assert_content(floats, &ReadOptions::default(), &audio, 0.0);
    }
}

#[test]
fn extensible_samples_are_scaled_by_their_container() {
    let audio = tone(99, 5);
    let plain = format_chunk(0xfffe, 5, 4);
    let extension = b"\x16\0\x18\0\x03\0\0\0\x01\0\0\0\0\0\x10\0\x80\0\0\xaa\0\x38\x9b\x71";
    let samples: Vec<u8> =
        integers(&audio, 3, false).chunks(3).flat_map(|top| [0, top[0], top[1], top[2]]).collect();
    check(
        &riff(&[chunk(b"fmt ", &[&plain[8..], extension].concat()), chunk(b"data", &samples)]),
        &audio,
    );
}

#[test]
fn other_containers_are_told_by_content() {
    let audio = tone(333, 3);
    let samples = integers(&audio, 2, false);
    let rf64 = [rf64_header(3, samples.len() as u64), samples].concat();
    for (content, format) in [
        (rf64, Format::Rf64),
        (w64(&audio), Format::W64),
        (aiff(&audio, false), Format::Aiff),
        (aiff(&audio, true), Format::Aiff),
    ] {
        let info = check(&content, &audio);
        assert_eq!((info.format, info.warnings.len()), (format, 0));
        let cut = check(
            &content[..content.len() - 8],
            &audio.excerpt(0..if format == Format::Rf64 { 331 } else { 332 }),
        );
        assert_eq!(cut.warnings.len(), 1);
    }
}

#[test]
fn an_id3_tag_may_stand_before_the_header() {
    let audio = tone(333, 2);
    let tag = [&b"ID3\x03\0\0\0\0\x01\x03"[..], &[0; 131]].concat();
    for content in [wav(&audio, &[]), aiff(&audio, false), w64(&audio)] {
        assert_eq!(check(&[&tag[..], &tag, &content].concat(), &audio).warnings, [""; 0]);
    }
}

#[test]
fn a_harp_blocks_gain_is_divided_out() {
    let (audio, mut header) = (tone(3000, 1), harp_chunk(&[(1000, 0), (1000, 125), (1000, 250)]));
    let mut wanted = audio.clone();
    for (block, gain) in [10, 0, 4].into_iter().enumerate() {
        header[8 + 56 + 32 * block + 24] = gain;
        let samples = &mut wanted.channels[0][1000 * block..][..1000];
        samples.iter_mut().for_each(|sample| *sample /= f32::from(gain.max(1)));
    }
    check(&wav(&audio, &[header]), &wanted);
}

/// A triggered AudioMoth file that keeps frames 0 to 500 and `500 + 256 * blocks` on.
pub fn triggered(audio: &Audio, blocks: usize, comment: &str) -> Vec<u8> {
    let bits = (0..32).map(|bit| if blocks >> bit & 1 == 1 { 1.0 } else { -1.0 } / 32768.0);
    let mut stored = audio.clone();
    stored.channels[0].splice(500..500 + 256 * blocks, bits.chain([0.0; 224]));
    wav(
        &stored,
        &[chunk(b"LIST", &[b"INFO".to_vec(), chunk(b"ICMT", comment.as_bytes())].concat())],
    )
}

#[test]
fn a_triggered_audiomoth_file_has_its_true_length() {
    let (mut audio, folder) = (tone(20_000, 1), Folder::new());
    let gaps = [500..500 + 256 * 70, 19_500..20_000];
    gaps.iter().for_each(|gap| audio.channels[0][gap.start as usize..gap.end as usize].fill(0.0));
    for (name, comment) in [
        ("20240301_120000T.WAV", ""),
        ("renamed.wav", "by AudioMoth 1. Amplitude threshold was 512."),
        ("renamed.wav", "by AudioMoth 1. Frequency trigger (2.0kHz) threshold was 10%."),
    ] {
        let path = folder.put(name, triggered(&audio, 70, comment));
        assert_holds(&path, &ReadOptions::default(), &audio, STEP);
        assert_eq!(Recording::open(&path, &ReadOptions::default()).unwrap().gaps(), gaps);
    }
    let plain = folder.put("plain.wav", triggered(&audio, 70, "by AudioMoth 1."));
    let recording = Recording::open(&plain, &ReadOptions::default()).unwrap();
    assert_eq!(recording.info().frames, Some(20_000 - 256 * 69));
}

#[test]
fn metadata_is_never_taken_for_samples() {
    let audio = tone(101, 1);
    let (format, data) = (format_chunk(1, 1, 3), chunk(b"data", &integers(&audio, 3, false)));
    let (note, unpadded) = (chunk(b"note", b"seven b"), sized_chunk(b"note", 7, b"seven b"));
    let tag = [b"TAG".to_vec(), vec![0; 125]].concat();
    for chunks in [
        [&note, &format, &data],
        [&format, &unpadded, &data],
        [&format, &data, &note],
        [&data, &note, &format],
        [&format, &data, &sized_chunk(b"LIST", 500, b"INFO, cut short")],
        [&format, &data, &tag],
        [&format, &data, &vec![0; 164]],
    ] {
        assert_eq!(check(&riff(&chunks.map(Vec::clone)), &audio).warnings, [""; 0]);
    }
}

#[test]
fn every_whole_frame_survives_a_power_loss() {
    let audio = tone(500, 2);
    let samples = [integers(&audio, 2, false), vec![1, 2, 3]].concat();
    for size in [0, 400, 20_000, u32::MAX] {
        let info =
            check(&riff(&[format_chunk(1, 2, 2), sized_chunk(b"data", size, &samples)]), &audio);
        assert!(info.warnings[0].contains("holds 500"), "{:?}", info.warnings);
    }
}

/// Elsewhere, the file would really take 4 GiB.
#[cfg(target_os = "linux")]
#[test]
fn files_past_4_gib_are_read_to_their_end() {
    use std::io::{Seek, SeekFrom, Write};

    let (tail, size) = (tone(100, 2), (1 << 32) + 4000);
    let wrapped = riff(&[format_chunk(1, 2, 2), sized_chunk(b"data", size as u32, &[])]);
    for header in [rf64_header(2, size), wrapped] {
        let folder = Folder::new();
        let path = folder.put("long.wav", &header);
        let mut file = std::fs::File::options().write(true).open(&path).unwrap();
        file.seek(SeekFrom::Start(header.len() as u64 + size - 400)).unwrap();
        file.write_all(&[integers(&tail, 2, false), chunk(b"note", b"after the samples")].concat())
            .unwrap();

        let mut recording = echosift_io::Recording::open(&path, &ReadOptions::default()).unwrap();
        assert_eq!(recording.info().frames, Some(size / 4));
        let mut found = Audio::empty(0.0, 0, false);
        recording.seek(size / 4 - 100).unwrap();
        recording.read(1000, &mut found).unwrap();
        assert_close(&found, &tail, STEP);
    }
}

#[test]
fn bad_files_are_named_with_the_cause() {
    let mut spoiled = tone(100, 3);
    (spoiled.channels[0][90], spoiled.channels[1][80]) = (f32::INFINITY, f32::NAN);
    let mut floats = Vec::new();
    write_wav(&mut floats, &spoiled).unwrap();
    let whole = wav(&tone(10, 1), &[]);
    let data = chunk(b"data", &[0; 20_000]);
    for (content, cause) in [
        (floats, "frame 80 (0.010 s) of channel 2 is NaN"),
        (Vec::new(), "empty"),
        (whole[..44].to_vec(), "no samples"),
        (whole[..30].to_vec(), "cut short"),
        ([&whole[..24], &[0; 4], &whole[28..]].concat(), "rate of 0.0 Hz"),
        (riff(&[format_chunk(1, 0, 2), data.clone()]), "0 channels"),
        (riff(&[format_chunk(1, 5000, 2), data.clone()]), "5000 channels"),
        (riff(&[format_chunk(0x31, 1, 1), data]), "compressed"),
        (vec![0; 500], "not a recording"),
    ] {
        assert_refused(content, &ReadOptions::default(), cause);
    }
    let folder = Folder::new();
    let path = folder.put("5783.240301120000.sud", [7; 100]);
    assert_fails(echosift_io::read(&path, &ReadOptions::default()), &path, "SoundTrap Host");
}

fn raw() -> ReadOptions {
    ReadOptions { raw: Some(SampleFormat::S16), raw_channels: Some(2), ..with_rate() }
}

#[test]
fn raw_samples_need_their_description() {
    let audio = tone(77, 2);
    assert_content(integers(&audio, 2, false), &raw(), &audio, STEP);
    assert_refused(integers(&audio, 2, false), &ReadOptions { rate: None, ..raw() }, "`rate`");
}

#[test]
fn a_rate_in_the_header_is_not_overruled() {
    let options = ReadOptions { rate: Some(100.0), ..Default::default() };
    let info = assert_content(wav(&tone(9, 1), &[]), &options, &tone(9, 1), STEP);
    assert!(info.warnings[0].contains("`rate` 100 is not used"));
}

#[cfg(unix)]
#[test]
fn a_pipe_gives_frames_as_they_arrive() {
    use std::io::Write;
    use std::os::fd::AsRawFd;

    let audio = tone(300, 2);
    let samples = integers(&audio, 2, false);
    let header = |size| riff(&[format_chunk(1, 2, 2), sized_chunk(b"data", size, &[])]);
    let trailer = chunk(b"LIST", b"INFO and more");
    let finished = riff(&[format_chunk(1, 2, 2), chunk(b"data", &samples), trailer.clone()]);
    for (header, trailer, options) in [
        (header(0), vec![], ReadOptions::default()),
        (header(40), vec![], ReadOptions::default()),
        (header(u32::MAX), vec![1], ReadOptions::default()),
        ([b"ID3\x04\0\0\0\0\0\x02..".to_vec(), header(0)].concat(), vec![], ReadOptions::default()),
        (finished[..44].to_vec(), trailer, ReadOptions::default()),
        (vec![], vec![], raw()),
    ] {
        let (reader, mut writer) = std::io::pipe().unwrap();
        writer.write_all(&[&header, &samples[..400]].concat()).unwrap();
        let path = format!("/dev/fd/{}", reader.as_raw_fd());
        let mut recording = echosift_io::Recording::open(path.as_ref(), &options).unwrap();
        assert_eq!(recording.info().frames, None);
        let mut found = Audio::empty(0.0, 0, false);
        recording.seek(10).unwrap();
        // This would never return if the reader waited for more than it was asked.
        assert_eq!(recording.read(90, &mut found).unwrap(), 90);
        writer.write_all(&[&samples[400..], &trailer].concat()).unwrap();
        drop(writer);
        assert_eq!(recording.read(1000, &mut found).unwrap(), 200);
        assert_eq!(recording.read(1000, &mut found).unwrap(), 0);
        assert_close(&found, &audio.excerpt(10..300), STEP);
        assert!(recording.seek(0).is_err());
    }
}
