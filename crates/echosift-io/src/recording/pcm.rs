//! Stored numbers to `f32` channels. The loops have fixed strides, so the compiler vectorises them.

use serde::{Deserialize, Serialize};

use super::store::integer;

/// How one number is stored. Integers are scaled to a full scale of 1, and unsigned ones centred.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs, reason = "the names say it all")]
pub enum SampleFormat {
    U8,
    S8,
    U16,
    S16,
    S24,
    U32,
    S32,
    U64,
    S64,
    F16,
    F32,
    F64,
    Alaw,
    Mulaw,
}

use SampleFormat::*;

impl SampleFormat {
    pub(super) fn signed(bytes: usize) -> Option<Self> {
        [S8, S16, S24, S32, S64].into_iter().find(|format| format.bytes() == bytes)
    }

    pub(super) fn unsigned(bytes: usize) -> Option<Self> {
        [U8, U16, U32, U64].into_iter().find(|format| format.bytes() == bytes)
    }

    pub(super) fn float(bytes: usize) -> Option<Self> {
        [F16, F32, F64].into_iter().find(|format| format.bytes() == bytes)
    }

    pub(super) fn bytes(self) -> usize {
        match self {
            U8 | S8 | Alaw | Mulaw => 1,
            U16 | S16 | F16 => 2,
            S24 => 3,
            U32 | S32 | F32 => 4,
            U64 | S64 | F64 => 8,
        }
    }

    pub(super) fn is_float(self) -> bool {
        matches!(self, F16 | F32 | F64)
    }
}

/// A sample format with its byte order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Encoding {
    pub format: SampleFormat,
    pub big_endian: bool,
    /// The format whose full scale is 1. MATLAB stores whole-numbered doubles as small integers.
    pub scaled_as: SampleFormat,
}

impl Encoding {
    pub fn new(format: SampleFormat, big_endian: bool) -> Self {
        Self { format, big_endian, scaled_as: format }
    }

    /// The encoding as that of an array. No recorder has 64 bits: they are what NumPy gives any
    /// whole numbers, and so keep their values.
    pub fn in_array(self) -> Self {
        Self { scaled_as: if self.scaled_as.bytes() == 8 { F64 } else { self.scaled_as }, ..self }
    }

    pub fn bytes(self) -> usize {
        self.format.bytes()
    }

    /// The first number in `bytes`, unscaled and in full precision.
    pub fn number(self, bytes: &[u8]) -> Option<f64> {
        let bits = integer(bytes, 0, self.bytes(), self.big_endian).ok()?;
        let spare = 64 - 8 * self.bytes();
        Some(match self.format {
            U8 | U16 | U32 | U64 => bits as f64,
            S8 | S16 | S24 | S32 | S64 => ((bits << spare) as i64 >> spare) as f64,
            F16 => from_half(bits as u16).into(),
            F32 => f32::from_bits(bits as u32).into(),
            F64 => f64::from_bits(bits),
            Alaw => from_a_law(bits as u8).into(),
            Mulaw => from_mu_law(bits as u8).into(),
        })
    }

    /// Appends the numbers in `bytes` to `out`.
    pub fn decode(self, bytes: &[u8], out: &mut Vec<f32>) {
        let bits = if self.scaled_as.is_float() { 1 } else { 8 * self.scaled_as.bytes() };
        let half_range = (1u64 << (bits - 1)) as f64;
        let centre = if matches!(self.scaled_as, U8 | U16 | U32 | U64) { half_range } else { 0.0 };
        let (scale, middle) = (half_range.recip() as f32, centre as f32);
        let big = self.big_endian;
        match self.format {
            U8 => extend(out, bytes, big, |[b]| (f32::from(b) - middle) * scale),
            S8 => extend(out, bytes, big, |b| f32::from(i8::from_le_bytes(b)) * scale),
            U16 => extend(out, bytes, big, |b| (f32::from(u16::from_le_bytes(b)) - middle) * scale),
            S16 => extend(out, bytes, big, |b| f32::from(i16::from_le_bytes(b)) * scale),
            S24 if !big => extend_24(out, bytes, scale),
            S24 => extend(out, bytes, big, |b| from_24(b) as f32 * scale),
            S32 => extend(out, bytes, big, |b| i32::from_le_bytes(b) as f32 * scale),
            S64 => extend(out, bytes, big, |b| i64::from_le_bytes(b) as f32 * scale),
            U32 => extend(out, bytes, big, |b| {
                (f64::from(u32::from_le_bytes(b)) - centre) as f32 * scale
            }),
            U64 => {
                extend(out, bytes, big, |b| (u64::from_le_bytes(b) as f64 - centre) as f32 * scale)
            }
            F16 => extend(out, bytes, big, |b| from_half(u16::from_le_bytes(b))),
            F32 => extend(out, bytes, big, f32::from_le_bytes),
            F64 => extend(out, bytes, big, |b| f64::from_le_bytes(b) as f32),
            Alaw => extend(out, bytes, big, |[b]| from_a_law(b)),
            Mulaw => extend(out, bytes, big, |[b]| from_mu_law(b)),
        }
    }
}

fn extend<const N: usize>(
    out: &mut Vec<f32>,
    bytes: &[u8],
    big_endian: bool,
    from_little_endian: impl Fn([u8; N]) -> f32,
) {
    let numbers = bytes.as_chunks::<N>().0.iter().copied();
    if big_endian {
        out.extend(numbers.map(|mut number| {
            number.reverse();
            from_little_endian(number)
        }));
    } else {
        out.extend(numbers.map(from_little_endian));
    }
}

fn from_24([low, middle, high]: [u8; 3]) -> i32 {
    i32::from_le_bytes([0, low, middle, high]) >> 8
}

/// Takes four samples from three words, which needs no byte shuffle.
fn extend_24(out: &mut Vec<f32>, bytes: &[u8], scale: f32) {
    let (groups, rest) = bytes.as_chunks::<12>();
    out.extend(groups.iter().flat_map(|group| {
        let word = |at: usize| i32::from_le_bytes(std::array::from_fn(|i| group[at + i]));
        [word(0) << 8, word(2), word(5), word(8)].map(|top| (top >> 8) as f32 * scale)
    }));
    extend(out, rest, false, |b| from_24(b) as f32 * scale);
}

/// G.711: a sign, three bits of exponent and four of mantissa, with every other bit inverted.
fn from_a_law(byte: u8) -> f32 {
    let code = i32::from(byte ^ 0x55);
    let (exponent, middle) = (code >> 4 & 7, 2 * (code & 15) + 1);
    let magnitude = if exponent == 0 { middle } else { (middle + 32) << (exponent - 1) };
    (if code >> 7 == 1 { magnitude } else { -magnitude }) as f32 / 4096.0
}

/// G.711: as A-law, but with every bit inverted and a bias of 33.
fn from_mu_law(byte: u8) -> f32 {
    let code = i32::from(!byte);
    let magnitude = ((2 * (code & 15) + 33) << (code >> 4 & 7)) - 33;
    (if code >> 7 == 1 { -magnitude } else { magnitude }) as f32 / 8192.0
}

fn from_half(bits: u16) -> f32 {
    // With its bits in place, a half is an `f32` whose exponent bias is 112 short.
    let magnitude = match bits & 0x7fff {
        0x7c00.. => f32::NAN,
        rest => f32::from_bits(u32::from(rest) << 13) * f32::from_bits((127 + 112) << 23),
    };
    if bits >> 15 == 1 { -magnitude } else { magnitude }
}

/// Appends interleaved `values` to `channels`. A complex sample is two neighbouring values.
pub(super) fn deinterleave(values: &[f32], complex: bool, channels: &mut [Vec<f32>]) {
    match (complex, channels.len()) {
        (false, 2) => split::<2>(values, channels),
        (false, 4) => split::<4>(values, channels),
        (false, count) => {
            for (index, channel) in channels.iter_mut().enumerate() {
                channel.extend(values.chunks_exact(count).map(|frame| frame[index]));
            }
        }
        (true, count) => {
            for (index, channel) in channels.iter_mut().enumerate() {
                let frames = values.as_chunks::<2>().0.chunks_exact(count);
                channel.extend(frames.flat_map(|frame| frame[index]));
            }
        }
    }
}

fn split<const N: usize>(values: &[f32], channels: &mut [Vec<f32>]) {
    for (index, channel) in channels.iter_mut().enumerate().take(N) {
        channel.extend(values.as_chunks::<N>().0.iter().map(|frame| frame[index]));
    }
}

/// The position of the first NaN or infinity.
pub(super) fn first_non_finite(values: &[f32]) -> Option<usize> {
    // The pass that nearly always settles it has no early exit, and so runs on vectors.
    let clean = values.iter().fold(true, |clean, value| clean & value.is_finite());
    if clean { None } else { values.iter().position(|value| !value.is_finite()) }
}
