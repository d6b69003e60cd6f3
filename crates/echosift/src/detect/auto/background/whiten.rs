//! Turns a channel into complex baseband in which the background is white noise of power 1, so that all
//! that follows works alike on real and complex input.

use std::cell::Cell;
use std::ops::Range;

use echosift_signal::{Blocks, FilterBank, Frames, Record, largest};
use echosift_simd::prelude::*;
use num_complex::Complex32;

use super::floor::Floor;
use super::swell;
use crate::detect::auto::parameters::LEAST_FLOOR;
use crate::pages;

pub const BLOCK_FRAMES: usize = 4;

thread_local! {
    /// A signal of this thread's last scene, which is quicker to fill than fresh [`pages`].
    pub static SPARE: Cell<Vec<Complex32>> = const { Cell::new(Vec::new()) };
}

pub struct Whitener {
    pub bank: FilterBank,
    /// The bins below the band, if the samples are real.
    pub first_bin: Option<usize>,
    /// How far the two estimates look on each side, in blocks.
    pub floor_reach: usize,
    pub swell_reach: usize,
    /// The least power of the samples' background.
    pub least: f32,
    /// The samples of the stream's baseband that are wanted.
    pub samples: Range<isize>,
}

impl Whitener {
    /// `values` start at sample `first` of the stream. `None` if they are constant.
    pub fn whiten(&self, values: &[f32], first: usize) -> Option<Vec<Complex32>> {
        let mut record = Record::new(&self.bank, values, first)?;
        let (blocks, [unit, count]) =
            (record.blocks(BLOCK_FRAMES, pages::zeros), record.unit_powers());
        let first_middle = (blocks.first * BLOCK_FRAMES) as f64 + 2.5;
        let gains = self.gains(blocks, LEAST_FLOOR * count + self.least * unit);

        let mut samples = SPARE.take();
        samples.clear();
        pages::reserve(&mut samples, self.samples.len());
        samples.resize(self.samples.len(), Complex32::ZERO);
        record.filter(self.samples.start, &mut samples, |frame, into| {
            let block = (frame as f64 - first_middle) / BLOCK_FRAMES as f64;
            let block = block.clamp(0.0, (gains.len() - 1) as f64);
            let [before, after] = [block.floor(), block.ceil()].map(|row| gains.row(row as usize));
            dispatch!(Level::new(), simd => super::floor::blend(simd, before, after, block.fract() as f32, into));
        });
        Some(samples)
    }

    /// What each cell of each block is multiplied by. The converter resolves no less than `resolution`.
    fn gains(&self, mut blocks: Blocks, resolution: f32) -> Frames {
        let Blocks { power, live, .. } = &mut blocks;
        let (width, strongest) = (power.width, largest(power.values.iter().copied()).max(1e-12));
        let longest_run = live.chunk_by(|a, b| a + 1 == *b).map(<[usize]>::len).max().unwrap_or(0);
        // Where digital silence prevails, it is the background, and what breaks it is a sound.
        if 2 * live.len() <= power.len() && longest_run < self.floor_reach {
            let gain = (1e-5 * strongest).max(resolution).sqrt().recip();
            return Frames { values: vec![gain; width], width };
        }
        // Below this lies the rounding noise of the transform.
        let least = resolution.max(1e-12 * strongest);
        power.values.iter_mut().for_each(|power| *power = power.max(0.25 * least));
        let floor = Floor::new(&blocks, self.floor_reach, least, self.first_bin);
        swell::gains(blocks.power, &floor, self.swell_reach)
    }
}
