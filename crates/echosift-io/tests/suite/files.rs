//! Files built byte by byte, and the checks that most tests share.

use std::path::{Path, PathBuf};

use echosift_io::{Audio, Info, ReadOptions, Recording, read};

pub const RATE: u32 = 8000;

/// A signal in which a wrong channel, scale or frame shows.
pub fn tone(frames: usize, channels: usize) -> Audio {
    let sample =
        |frame: usize, channel: usize| 0.5 * (0.11 * (frame * channel) as f64 + 1.0).sin() as f32;
    let channel = |channel| (0..frames).map(|frame| sample(frame, channel)).collect();
    Audio::real(RATE.into(), (1..=channels).map(channel).collect())
}

pub fn interleaved(audio: &Audio) -> impl Iterator<Item = f32> {
    (0..audio.frames()).flat_map(|frame| audio.channels.iter().map(move |channel| channel[frame]))
}

/// Signed integers of `width` bytes.
pub fn integers(audio: &Audio, width: usize, big_endian: bool) -> Vec<u8> {
    let bytes = |sample: f32| {
        let integer = (f64::from(sample) * 2f64.powi(8 * width as i32 - 1)).round() as i64;
        if big_endian {
            integer.to_be_bytes()[8 - width..].to_vec()
        } else {
            integer.to_le_bytes()[..width].to_vec()
        }
    };
    interleaved(audio).flat_map(bytes).collect()
}

pub fn sized_chunk(name: &[u8; 4], size: u32, content: &[u8]) -> Vec<u8> {
    [name, &size.to_le_bytes(), content].concat()
}

pub fn chunk(name: &[u8; 4], content: &[u8]) -> Vec<u8> {
    [sized_chunk(name, content.len() as u32, content), vec![0; content.len() % 2]].concat()
}

pub fn format_chunk(tag: u16, channels: usize, width: usize) -> Vec<u8> {
    let frame_bytes = (channels * width) as u16;
    let content = [
        [tag, channels as u16].map(u16::to_le_bytes).concat(),
        [RATE, RATE * u32::from(frame_bytes)].map(u32::to_le_bytes).concat(),
        [frame_bytes, 8 * width as u16].map(u16::to_le_bytes).concat(),
    ];
    chunk(b"fmt ", &content.concat())
}

pub fn riff(chunks: &[Vec<u8>]) -> Vec<u8> {
    let content = [b"WAVE".to_vec(), chunks.concat()].concat();
    sized_chunk(b"RIFF", content.len() as u32, &content)
}

/// 16-bit WAV with `metadata` before the samples.
pub fn wav(audio: &Audio, metadata: &[Vec<u8>]) -> Vec<u8> {
    riff(&[
        format_chunk(1, audio.channels.len(), 2),
        metadata.concat(),
        chunk(b"data", &integers(audio, 2, false)),
    ])
}

pub fn rf64_header(channels: usize, size: u64) -> Vec<u8> {
    let sizes = chunk(
        b"ds64",
        &[&[size + 72, size, 0].map(u64::to_le_bytes).concat()[..], &[0; 4]].concat(),
    );
    let chunks = [
        b"WAVE".to_vec(),
        sizes,
        format_chunk(1, channels, 2),
        sized_chunk(b"data", u32::MAX, &[]),
    ];
    sized_chunk(b"RF64", u32::MAX, &chunks.concat())
}

pub fn w64(audio: &Audio) -> Vec<u8> {
    let guid = |name: &[u8]| [name, b"\xf3\xac\xd3\x11\x8c\xd1\x00\xc0\x4f\x8e\xdb\x8a"].concat();
    let chunk = |name: &[u8], content: &[u8]| {
        let size = content.len() + 24;
        [
            &guid(name)[..],
            &(size as u64).to_le_bytes(),
            content,
            &vec![0; size.next_multiple_of(8) - size],
        ]
        .concat()
    };
    let format = chunk(b"fmt ", &format_chunk(1, audio.channels.len(), 3)[8..]);
    let chunks =
        [guid(b"wave"), format, chunk(b"junk", b"odd"), chunk(b"data", &integers(audio, 3, false))];
    chunk(b"riff", &chunks.concat())
}

/// 24-bit AIFF, or AIFF-C with its bytes swapped.
pub fn aiff(audio: &Audio, swapped: bool) -> Vec<u8> {
    let chunk = |name: &[u8], content: &[u8]| {
        [name, &(content.len() as u32).to_be_bytes(), content, &vec![0; content.len() % 2]].concat()
    };
    let common = [
        &(audio.channels.len() as u16).to_be_bytes()[..],
        &(audio.frames() as u32).to_be_bytes(),
        b"\0\x18\x40\x0b\xfa\0\0\0\0\0\0\0",
        if swapped { b"sowt\0\0" } else { b"" },
    ];
    let sound = [b"\0\0\0\x02\0\0\0\0..".to_vec(), integers(audio, 3, !swapped)].concat();
    let kind = if swapped { b"AIFC" } else { b"AIFF" };
    chunk(
        b"FORM",
        &[kind.to_vec(), chunk(b"COMM", &common.concat()), chunk(b"SSND", &sound)].concat(),
    )
}

pub const FLAC_BLOCK: usize = 1000;

/// 16-bit FLAC with uncompressed frames, which states `claimed` frames and keeps these WAV chunks.
pub fn flac(audio: &Audio, claimed: u64, chunks: &[Vec<u8>]) -> Vec<u8> {
    let crc = |bytes: &[u8], polynomial: u32, bits: u32| {
        let shift = |crc: u32, _| (crc << 1) ^ if crc >> (bits - 1) == 1 { polynomial } else { 0 };
        bytes.iter().fold(0, |crc, byte| (0..8).fold(crc ^ u32::from(*byte) << (bits - 8), shift))
    };
    let channels = audio.channels.len() as u64 - 1;
    let description = u64::from(RATE) << 44 | channels << 41 | 15 << 36 | claimed;
    let block = (FLAC_BLOCK as u16).to_be_bytes();
    let mut file =
        [&b"fLaC\0\0\0\x22"[..], &block, &block, &[0; 6], &description.to_be_bytes(), &[0; 16]]
            .concat();
    for chunk in chunks {
        file.extend(
            [&(2 << 24 | (chunk.len() as u32 + 4)).to_be_bytes(), b"riff", &chunk[..]].concat(),
        );
    }
    file.extend(b"\x81\0\0\0");
    for (number, first) in (0..audio.frames()).step_by(FLAC_BLOCK).enumerate() {
        let part = audio.excerpt(first..audio.frames().min(first + FLAC_BLOCK));
        let mut frame = vec![0xff, 0xf8, 0x70, (channels as u8) << 4 | 8];
        frame.extend(char::from_u32(number as u32).unwrap().to_string().bytes());
        frame.extend((part.frames() as u16 - 1).to_be_bytes());
        frame.push(crc(&frame, 0x107, 8) as u8);
        for channel in part.channels {
            frame.push(2);
            frame.extend(integers(&Audio::real(0.0, vec![channel]), 2, true));
        }
        frame.extend((crc(&frame, 0x18005, 16) as u16).to_be_bytes());
        file.extend(frame);
    }
    file
}

/// A HARP chunk for 16-bit mono, whose blocks have these frames and start so many milliseconds
/// after 2021-07-15 00:27.
pub fn harp_chunk(blocks: &[(u32, u32)]) -> Vec<u8> {
    let mut content = vec![0; 56];
    (content[0], content[36]) = (1, blocks.len() as u8);
    for &(frames, start) in blocks {
        content.extend([21, 7, 15, 0, 27 + (start / 60_000) as u8, (start / 1000 % 60) as u8]);
        content.extend(((start % 1000) as u16).to_le_bytes());
        content.extend([0, 2 * frames, 0, RATE, 1, 0].map(u32::to_le_bytes).concat());
    }
    chunk(b"harp", &content)
}

pub fn npy(kind: &str, fortran: bool, shape: &str, numbers: &[u8]) -> Vec<u8> {
    let order = if fortran { "True" } else { "False" };
    let header = format!("{{'descr': {kind}, 'fortran_order': {order}, 'shape': ({shape}), }}\n");
    [b"\x93NUMPY\x01\0", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), numbers]
        .concat()
}

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

/// A folder that goes away with the test.
pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn put(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }
}

pub fn with_rate() -> ReadOptions {
    ReadOptions { rate: Some(RATE.into()), ..Default::default() }
}

#[track_caller]
pub fn assert_close(found: &Audio, wanted: &Audio, tolerance: f32) {
    let shape = |audio: &Audio| (audio.rate, audio.channels.len(), audio.frames(), audio.complex);
    assert_eq!(shape(found), shape(wanted));
    let pairs = found.channels.iter().flatten().zip(wanted.channels.iter().flatten());
    let worst = pairs.map(|(found, wanted)| (found - wanted).abs()).fold(0.0, f32::max);
    assert!(worst <= tolerance, "off by {worst}");
}

/// Checks that `path` holds `wanted`, and that every seek gives the samples of a straight read.
#[track_caller]
pub fn assert_holds(path: &Path, options: &ReadOptions, wanted: &Audio, tolerance: f32) -> Info {
    let whole = read(path, options).unwrap();
    assert_close(&whole, wanted, tolerance);
    let mut recording = Recording::open(path, options).unwrap();
    let frames = whole.frames();
    assert_eq!(recording.info().frames, Some(frames as u64));
    for first in [frames - 1, frames / 2, 0, frames * 9 / 10, frames / 7, frames] {
        let mut part = Audio::empty(0.0, 0, false);
        recording.seek(first as u64).unwrap();
        let count =
            recording.read(7, &mut part).unwrap() + recording.read(1500, &mut part).unwrap();
        assert_eq!(count, 1507.min(frames - first));
        assert!(
            part == whole.excerpt(first..first + count),
            "a seek to {first} gives other samples"
        );
    }
    recording.info().clone()
}

/// Checks that `result` is an error that names `path` and says `cause`.
#[track_caller]
pub fn assert_fails<T>(result: echosift_io::Result<T>, path: &Path, cause: &str) {
    let Err(error) = result else { panic!("no error; wanted {cause:?}") };
    let message = error.to_string();
    assert!(message.starts_with(path.to_str().unwrap()) && message.contains(cause), "{message}");
}

/// Checks that a file with this content is refused for this cause.
#[track_caller]
pub fn assert_refused(content: impl AsRef<[u8]>, options: &ReadOptions, cause: &str) {
    let folder = Folder::new();
    let path = folder.put("recording", content);
    assert_fails(read(&path, options), &path, cause);
}

/// Checks that a file with this content, and no extension to go by, holds `wanted`.
#[track_caller]
pub fn assert_content(
    content: impl AsRef<[u8]>,
    options: &ReadOptions,
    wanted: &Audio,
    tolerance: f32,
) -> Info {
    assert_holds(&Folder::new().put("recording", content), options, wanted, tolerance)
}
