//! Samples and arrays out.

use std::io::{self, Write};

use npyz::WriterBuilder;

use crate::Audio;
use crate::error::refuse;

/// Writes real samples as a WAV file of 32-bit floats, which neither clips nor rounds them.
/// Past 4 GiB the file is RF64. The rate is rounded to whole Hz, as the format demands.
pub fn write_wav(mut writer: impl Write, audio: &Audio) -> io::Result<()> {
    write_wav_header(&mut writer, audio, audio.frames() as u64)?;
    write_wav_frames(writer, audio)
}

/// Starts such a file, of `frames` frames like those of `audio`. [`write_wav_frames`] adds them.
pub fn write_wav_header(mut writer: impl Write, audio: &Audio, frames: u64) -> io::Result<()> {
    const FLOAT: u16 = 3;
    if audio.complex {
        refuse!("WAV cannot hold complex samples; write .npy");
    }
    let (Ok(frame_bytes @ 1..), 1.0..=4e9) =
        (u16::try_from(4 * audio.channels.len()), audio.rate.round())
    else {
        refuse!("WAV cannot hold {} channels at {} Hz", audio.channels.len(), audio.rate);
    };
    let rate = audio.rate.round() as u32;
    let size = frames * u64::from(frame_bytes);
    let narrow = |value: u64| u32::try_from(value).unwrap_or(u32::MAX).to_le_bytes();
    let large = size + 50 >= u64::from(u32::MAX);
    let mut header = Vec::new();
    if large {
        header.extend(b"RF64\xff\xff\xff\xffWAVEds64\x1c\0\0\0");
        header.extend([size + 86, size, frames].map(u64::to_le_bytes).as_flattened());
        header.extend([0; 4]);
    } else {
        header.extend([*b"RIFF", narrow(size + 50), *b"WAVE"].as_flattened());
    }
    header.extend(b"fmt \x12\0\0\0");
    header.extend([FLOAT, frame_bytes / 4].map(u16::to_le_bytes).as_flattened());
    header.extend(
        [rate, rate.saturating_mul(frame_bytes.into())].map(u32::to_le_bytes).as_flattened(),
    );
    header.extend([frame_bytes, 32, 0].map(u16::to_le_bytes).as_flattened());
    let data_size = if large { [0xff; 4] } else { narrow(size) };
    header.extend([*b"fact", narrow(4), narrow(frames), *b"data", data_size].as_flattened());
    writer.write_all(&header)
}

/// Adds a block of frames after [`write_wav_header`].
pub fn write_wav_frames(mut writer: impl Write, audio: &Audio) -> io::Result<()> {
    let (count, frames) = (audio.channels.len(), audio.frames());
    let block_frames = (1 << 16) / count;
    let mut block = Vec::new();
    for first in (0..frames).step_by(block_frames) {
        block.resize(block_frames.min(frames - first) * count, [0; 4]);
        for (index, channel) in audio.channels.iter().enumerate() {
            for (frame, sample) in block.chunks_exact_mut(count).zip(&channel[first..]) {
                frame[index] = sample.to_le_bytes();
            }
        }
        writer.write_all(block.as_flattened())?;
    }
    writer.flush()
}

/// Writes `values`, whose last index runs fastest, as a NumPy array of the given shape.
pub fn write_npy<T: npyz::AutoSerialize>(
    writer: impl Write,
    values: &[T],
    shape: &[usize],
) -> io::Result<()> {
    let shape: Vec<u64> = shape.iter().map(|side| *side as u64).collect();
    let options = npyz::WriteOptions::<T>::new().default_dtype().shape(&shape);
    let mut array = options.writer(io::BufWriter::new(writer)).begin_nd()?;
    values.iter().try_for_each(|value| array.push(value))?;
    array.finish()
}
