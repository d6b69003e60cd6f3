//! Tells a file's format from its first bytes, and hands it to that format's reader.

use std::fs::File;
use std::io;
use std::path::Path;

use super::format::Format;
use super::id3::id3_length;
use super::opened::Opened;
use super::options::{ReadOptions, check_channels};
use super::pcm::Encoding;
use super::pipe::Pipe;
use super::samples::{Run, Samples};
use super::store::{Store, Tail};
use super::{aiff, flac, foreign, hdf5, matlab, mp3, mp4, numpy, octave, ogg, text, wave};
use crate::error::{invalid, refuse};

pub(super) fn open(path: &Path, options: &ReadOptions) -> io::Result<Opened> {
    if path == Path::new("-") {
        return open_pipe(Pipe::new(io::stdin()), options);
    }
    if path.is_dir() {
        refuse!("this is a folder, and one recording is needed");
    }
    let mut file = File::open(path)?;
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return open_pipe(Pipe::new(file), options);
    }
    let length = metadata.len();
    let (mut head, mut start) = (file.bytes_at(0, 128)?, 0);
    while let tag @ 1.. = id3_length(&head) {
        start += tag;
        head = file.bytes_at(start, 128)?;
    }
    let foreign = foreign::cause(path);
    match head[..] {
        _ if length == 0 => refuse!("the file is empty"),
        [b'f', b'L', b'a', b'C', ..] => flac::open(file, start, length),
        _ if wave::recognises(&head) => wave::open(Tail { file, start }, length - start),
        [b'F', b'O', b'R', b'M', ..] => aiff::open(Tail { file, start }, length - start),
        [b'O', b'g', b'g', b'S', ..] => ogg::open(file),
        // Bare AAC has MP3's frame sync, and no layer.
        [0xff, second, ..] if start > 0 && second & 0xf6 == 0xf0 => {
            refuse!("{}", foreign::BARE_AAC)
        }
        _ if start > 0 => mp3::open(file),
        [_, _, _, _, b'f', b't', b'y', b'p', ..] => mp4::open(path, file, length),
        [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => numpy::open_npy(file, length, options),
        [b'P', b'K', 3, 4, ..] => numpy::open_npz(path, file, length, options),
        _ if head.starts_with(b"MATLAB 7.3") => hdf5::open(path, length, options),
        [b'M', .., 0, 1, b'I', b'M'] | [b'M', .., 1, 0, b'M', b'I'] if head.len() == 128 => {
            matlab::open_v5(path, file, length, options)
        }
        _ if options.raw.is_some() && foreign.is_none() => open_raw(file, Some(length), options),
        // The frame sync, then the bits of layer III.
        [0xff, second, ..] if second & 0xe6 == 0xe2 => mp3::open(file),
        _ if foreign.is_some() => refuse!("{}", foreign.unwrap_or_default()),
        _ if matlab::recognises_v4(&head) => matlab::open_v4(path, file, length, options),
        _ if octave::recognises(&mut file)? => octave::open(path, file, options),
        _ if text::recognises(&head) => text::open(path, file, options),
        _ => Err(invalid(
            "this is not a recording in a known format (WAV, AIFF, FLAC, Ogg, MP3, M4A, NumPy, \
             MATLAB or columns of numbers); samples with no header need `raw`",
        )),
    }
}

pub(super) fn open_pipe(mut pipe: Pipe, options: &ReadOptions) -> io::Result<Opened> {
    while let tag @ 1.. = id3_length(&pipe.bytes_at(0, 10)?) {
        pipe.discard(tag)?;
    }
    match &pipe.bytes_at(0, 4)?[..] {
        [] => refuse!("the input is empty"),
        head if wave::recognises(head) => wave::open_pipe(pipe),
        _ if options.raw.is_some() => open_raw(pipe.samples_from(0, None), None, options),
        _ => Err(invalid("a pipe must carry WAV, or raw samples described by `raw` and `rate`")),
    }
}

pub(super) fn open_raw(
    store: impl Store + 'static,
    length: Option<u64>,
    options: &ReadOptions,
) -> io::Result<Opened> {
    let (Some(format), Some(rate)) = (options.raw, options.rate) else {
        return Err(invalid("raw samples have no rate; give it with `rate`"));
    };
    let channels = check_channels(options.raw_channels.unwrap_or(1) as u64).map_err(invalid)?;
    let frames = length.map(|length| length / (channels * format.bytes()) as u64);
    let samples =
        Samples::interleaved(store, Run { offset: 0, encoding: Encoding::new(format, false) });
    Ok(Opened::new(Format::Raw, rate, channels, frames, samples))
}
