//! The regions that have been taken out of a scene, filed by time.
//!
//! Most sightings are of a sound that is already taken. This tells so without a transform.

use std::ops::RangeInclusive;

use super::piece::{Extent, Piece, Region};

/// The samples that share an entry of the index.
const STRETCH: f64 = 512.0;

#[derive(Default)]
pub(super) struct Taken {
    pub pieces: Vec<Piece>,
    /// For each stretch, the pieces that reach into it.
    index: Vec<Vec<u32>>,
}

fn stretches(time: Extent) -> RangeInclusive<usize> {
    (time.low / STRETCH) as usize..=(time.high / STRETCH) as usize
}

impl Taken {
    pub fn push(&mut self, piece: Piece) {
        let stretches = stretches(piece.region.time);
        self.index.resize(self.index.len().max(stretches.end() + 1), Vec::new());
        self.index[stretches].iter_mut().for_each(|pieces| pieces.push(self.pieces.len() as u32));
        self.pieces.push(piece);
    }

    /// About how much of the mean power in a box the taken regions account for.
    pub fn power_in(&self, time: Extent, band: Extent) -> f64 {
        let part = |region: &Region| {
            let passed = region.band_during(time);
            let in_time = (-region.time.gap(time)).max(0.0) / time.width();
            let in_band = (-passed.gap(band)).max(0.0) / band.width();
            (region.power - 1.0) * in_time * in_band * (region.width / passed.width()).min(1.0)
        };
        let first = *stretches(time).start();
        let mut power = 0.0;
        for (stretch, pieces) in stretches(time).zip(self.index.iter().skip(first)) {
            let regions = pieces.iter().map(|&piece| &self.pieces[piece as usize].region);
            let new = regions
                .filter(|region| stretch == first || stretch == *stretches(region.time).start());
            power += new.map(part).sum::<f64>();
        }
        power
    }
}
