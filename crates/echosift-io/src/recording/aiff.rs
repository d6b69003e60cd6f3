//! AIFF, and AIFF-C with uncompressed, companded or IMA ADPCM samples.

use std::io;

use super::SampleFormat;
use super::adpcm::Blocks;
use super::chunks::{Framing, Walk, recovery_warning};
use super::format::Format;
use super::opened::Opened;
use super::options::check_channels;
use super::pcm::Encoding;
use super::samples::{Run, Samples};
use super::store::{Store, Tail, integer};
use crate::error::{invalid, refuse};

pub(super) fn open(mut file: Tail, length: u64) -> io::Result<Opened> {
    let kind = file.bytes_at(8, 4)?;
    if kind != b"AIFF" && kind != b"AIFC" {
        refuse!("this IFF file is not an AIFF file");
    }
    let mut walk = Walk::new(Framing::Aiff, length);
    let (mut common, mut sound) = (None, None);
    while let Some(mut chunk) = walk.next(&mut file)? {
        match &chunk.name {
            b"COMM" if common.is_none() => common = Some(chunk.content(&mut file)?),
            b"SSND" if sound.is_none() => {
                sound = Some((walk.settle(&mut file, &mut chunk)?, chunk))
            }
            _ => {}
        }
    }
    let (Some(common), Some((recovered, sound))) = (common, sound) else {
        refuse!("the AIFF header is damaged or cut short: it lacks a COMM or SSND chunk");
    };
    let field = |offset, length| integer(&common, offset, length, true);
    let channels = check_channels(field(0, 2)?).map_err(invalid)?;
    // An 80-bit float: the exponent has a bias of 16383, and the mantissa 63 bits of fraction.
    let rate = field(10, 8)? as f64 * 2f64.powi(field(8, 2)? as i32 - 16383 - 63);
    let compression = common.get(18..22).filter(|_| kind == b"AIFC").unwrap_or(b"NONE");
    let skipped = 8 + integer(&file.bytes_at(sound.start, 4)?, 0, 4, true)?;
    if compression == b"ima4" {
        let bytes = sound.start + skipped..sound.start + sound.size;
        return Blocks::quicktime(channels).open(file, Format::Aiff, rate, bytes, None);
    }
    let encoding = encoding(compression, field(6, 2)? as usize)?;
    let held = sound.size.saturating_sub(skipped) / (channels * encoding.bytes()) as u64;
    let claimed = field(2, 4)?;
    // A sound chunk may be padded to whole blocks.
    let frames = if recovered || claimed == 0 { held } else { held.min(claimed) };
    let samples = Samples::interleaved(file, Run { offset: sound.start + skipped, encoding });
    let mut opened = Opened::new(Format::Aiff, rate, channels, Some(frames), samples);
    opened.floats = encoding.format.is_float();
    opened.info.warnings.extend((frames != claimed).then(|| recovery_warning(claimed, frames)));
    Ok(opened)
}

fn encoding(compression: &[u8], bits: usize) -> io::Result<Encoding> {
    let format = match compression {
        b"NONE" | b"twos" | b"sowt" | b"in24" | b"in32" => SampleFormat::signed(bits.div_ceil(8)),
        b"raw " => SampleFormat::unsigned(bits.div_ceil(8)),
        b"fl32" | b"FL32" => Some(SampleFormat::F32),
        b"fl64" | b"FL64" => Some(SampleFormat::F64),
        b"alaw" | b"ALAW" => Some(SampleFormat::Alaw),
        b"ulaw" | b"ULAW" => Some(SampleFormat::Mulaw),
        other => refuse!(
            "its samples are compressed (AIFF-C {}); convert it to PCM or FLAC",
            other.escape_ascii()
        ),
    };
    let Some(format) = format else { refuse!("samples of {bits} bits are not supported") };
    Ok(Encoding::new(format, compression != b"sowt"))
}
