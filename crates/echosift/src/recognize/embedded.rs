//! The embedding as a view of a piece: its shape in bands that end an octave apart.

use std::ops::Range;

use echosift_io::{Audio, Channel};
use serde::{Deserialize, Serialize};

use crate::likeness::{Bounds, OUTPUTS, VERSION, describe, patch};
use crate::{Error, Result, Span};

const MOST_BANDS: i32 = 5;
/// A piece whose length times bandwidth is less has no shape.
const FEWEST_CELLS: f64 = 8.0;

/// Which embedding, and of which bands.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Embedded {
    version: u32,
    bands: Vec<Span>,
}

impl Embedded {
    /// For sounds somewhere between two frequencies.
    pub(super) fn new(low: f64, high: f64) -> Self {
        let bands = (0..MOST_BANDS).map(|octave| Span { low, high: high / 2f64.powi(octave) });
        let bands = bands.filter(|band| band.high == high || band.high >= 2.0 * low);
        Self { version: VERSION, bands: bands.collect() }
    }

    pub(super) fn validate(&self) -> Result<()> {
        match self.version {
            VERSION => Ok(()),
            other => Err(Error::Data(
                format!("the model needs embedding {other}; use a newer echosift").into(),
            )),
        }
    }

    /// The name and the columns of each view, in a description of `width` values that ends with these:
    /// all the bands together, and each two that are neighbours.
    pub(super) fn views(&self, width: usize) -> impl Iterator<Item = (String, Range<usize>)> {
        let count = self.bands.len();
        let pairs = (0..count - 1).filter(move |_| count > 2).map(|first| first..first + 2);
        std::iter::once(0..count).chain(pairs).map(move |bands| {
            let [highest, lowest] = [bands.start, bands.end - 1].map(|band| self.bands[band].high);
            let tops = if lowest < highest {
                format!("{lowest:.0} to {highest:.0}")
            } else {
                format!("{highest:.0}")
            };
            let column = |band: usize| width - (count - band) * OUTPUTS;
            (format!("embedding (up to {tops} Hz)"), column(bands.start)..column(bands.end))
        })
    }

    /// The view of `samples`. A band that reaches over `heard_hz`, or shows too little, is missing.
    pub(super) fn describe(&self, samples: &[f32], rate: f64, heard_hz: f64) -> Vec<f32> {
        let audio = Audio::real(rate, vec![samples.into()]);
        let whole = |band: &Span| Bounds {
            channel: Channel::All,
            start_s: 0.0,
            end_s: audio.seconds(),
            low_hz: band.low,
            high_hz: band.high,
        };
        let patches: Vec<_> = self.bands.iter().map(|band| patch(&audio, whole(band))).collect();
        let vectors = describe(&Vec::from_iter(patches.iter().map(Vec::as_slice)));
        let heard = |(vector, band): ([f32; OUTPUTS], &Span)| {
            if band.high <= heard_hz && band.width() * audio.seconds() >= FEWEST_CELLS {
                vector
            } else {
                [f32::NAN; OUTPUTS]
            }
        };
        vectors.into_iter().zip(&self.bands).flat_map(heard).collect()
    }
}
