//! What is kept of a sound to compare it with others.

use base64::prelude::{BASE64_STANDARD, Engine};
use echosift_simd::prelude::*;
use serde::{Deserialize, Serialize};

use super::Bounds;
use super::network::{OUTPUTS, describe, unit};
use super::patch::{Patch, SIDE};

/// The version of the patch, the network and the vector. Embeddings of two versions do not compare.
pub const VERSION: u32 = 1;

/// The columns and the rows of a patch that make a pixel of its thumbnail.
const POOLED: [usize; 2] = [4, 2];
pub const THUMBNAIL: usize = SIDE * SIDE / (POOLED[0] * POOLED[1]);
/// The thumbnail's share in a likeness. It keeps the balance of levels, which the network ignores.
const THUMBNAIL_SHARE: f32 = 0.3;
/// Values are kept as bytes, in steps of one over this, so that a million sounds take 200 MB.
const STEPS: f32 = 254.0;
/// What a factor of e in length, and at each edge of the band, takes from a likeness.
const MISFIT: [f32; 3] = [0.1, 0.15, 0.15];

/// A sound's shape, and the size of its box. Neither its loudness nor its background is part of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Stored", into = "Stored")]
pub struct Embedding {
    shape: [i8; Self::WIDTH],
    /// [`Bounds::logarithms`].
    pub(crate) size: [f32; 3],
}

/// A patch's levels, coarsely, less their mean and at a length of 1.
pub fn thumbnail(patch: &Patch) -> [f32; THUMBNAIL] {
    let mut levels: Vec<f32> = patch.as_flattened().iter().map(|power| 1.0 + power).collect();
    echosift_simd::ln_in_place(&mut levels);
    let mut pixels = [0.0; THUMBNAIL];
    for (column, levels) in levels.chunks_exact(SIDE).enumerate() {
        let pixels = &mut pixels[column / POOLED[0] * (SIDE / POOLED[1])..];
        pixels
            .iter_mut()
            .zip(levels.chunks_exact(POOLED[1]))
            .for_each(|(to, from)| *to += from.iter().sum::<f32>());
    }
    let mean = pixels.iter().sum::<f32>() / THUMBNAIL as f32;
    unit(pixels.map(|pixel| pixel - mean))
}

impl Embedding {
    /// The length of its [`vector`](Self::vector).
    pub const WIDTH: usize = OUTPUTS + THUMBNAIL;

    pub(super) const BLANK: Self = Self { shape: [0; Self::WIDTH], size: [0.0; 3] };

    /// The embedding of each patch, whose sound has these bounds in a recording at `rate`.
    pub(crate) fn of(sounds: &[(&Patch, Bounds)], rate: f64) -> Vec<Self> {
        let vectors = describe(&Vec::from_iter(sounds.iter().map(|sound| sound.0)));
        let embed = |(&(patch, bounds), vector): (&(&Patch, Bounds), [f32; OUTPUTS])| {
            let learnt = vector.into_iter().map(|value| value * (1.0 - THUMBNAIL_SHARE).sqrt());
            let mut values =
                learnt.chain(thumbnail(patch).map(|value| value * THUMBNAIL_SHARE.sqrt()));
            let shape =
                std::array::from_fn(|_| (STEPS * values.next().unwrap_or(0.0)).round() as i8);
            Self { shape, size: bounds.held_at(rate).logarithms() }
        };
        sounds.iter().zip(vectors).map(embed).collect()
    }

    /// Its shape, as a vector of a length of about 1. The product of two is 1 for sounds of one shape,
    /// and about 0 for unrelated ones.
    pub fn vector(&self) -> [f32; Self::WIDTH] {
        self.shape.map(|value| f32::from(value) / STEPS)
    }

    /// The product of the two vectors, less a little for a different length or band.
    pub fn likeness(&self, other: &Self) -> f32 {
        let pairs = self.shape.iter().zip(&other.shape);
        let sum: i32 = dispatch!(Level::new(), _simd => pairs.map(|(a, b)| i32::from(*a) * i32::from(*b)).sum());
        let misfit = (0..3).map(|side| MISFIT[side] * (self.size[side] - other.size[side]).abs());
        sum as f32 / (STEPS * STEPS) - misfit.sum::<f32>()
    }
}

#[derive(Serialize, Deserialize)]
struct Stored {
    /// Signed bytes in base 64.
    shape: String,
    size: [f32; 3],
}

impl From<Embedding> for Stored {
    fn from(Embedding { shape, size }: Embedding) -> Self {
        Self { shape: BASE64_STANDARD.encode(shape.map(i8::cast_unsigned)), size }
    }
}

impl TryFrom<Stored> for Embedding {
    type Error = Box<dyn std::error::Error>;

    fn try_from(Stored { shape, size }: Stored) -> Result<Self, Self::Error> {
        let bytes = <[u8; Self::WIDTH]>::try_from(&BASE64_STANDARD.decode(shape)?[..])?;
        Ok(Self { shape: bytes.map(u8::cast_signed), size })
    }
}
