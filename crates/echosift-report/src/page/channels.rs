//! Which channels heard an event, so that a loud neighbour neither hides it nor is played for it.

use std::f32::consts::{LN_10, LOG10_E};

use echosift::io::{CHANNELS, Channel, Event};
use echosift::{Error, Result};
use echosift_simd::quantile;

use super::cells::Cells;
use crate::contrast::Background;
use crate::gram::{Gram, SILENCE_DB};

/// The most channels that are looked at, and the most samples over all of them.
const MOST_CHANNELS: usize = 16;
const MOST_SAMPLES: f64 = (1 << 25) as f64;
/// A channel heard an event if that stands out there this share as much as on the clearest: 9 dB.
const HEARD: f32 = 0.125;

/// The channels on which an event may be, counted from 0.
pub(super) struct Candidates {
    pub channels: Vec<usize>,
    /// Whether the row itself says that each of them heard it.
    certain: bool,
}

/// The picture of the channels that heard an event.
pub(super) struct Heard {
    pub gram: Gram,
    /// That of the `clearest`.
    pub background: Background,
    pub channels: Vec<usize>,
    /// Adding channels would cancel some frequencies, so this one is played.
    pub clearest: usize,
}

impl Candidates {
    /// For an event among `all` channels, of which so many `frames` will be read.
    pub fn of(event: &Event, all: usize, frames: f64) -> Result<Self> {
        let mut channels: Vec<usize> = match event.channel {
            Channel::Number(number) if (1..=all).contains(&number) => vec![number - 1],
            Channel::Number(number) => {
                return Err(Error::Data(
                    format!("a row is on channel {number}, and it has {all}").into(),
                ));
            }
            Channel::All => {
                let words = event.extra(CHANNELS).unwrap_or_default().split_whitespace();
                let analysed = words.filter_map(|word| word.parse::<usize>().ok()?.checked_sub(1));
                analysed.filter(|channel| *channel < all).collect()
            }
        };
        if channels.is_empty() {
            channels.extend(0..all);
        }
        let delays = &event.delays_s;
        let certain = delays.len() == channels.len() && delays.iter().any(Option::is_some);
        if certain {
            channels = channels.iter().zip(delays).filter_map(|(it, at)| at.map(|_| *it)).collect();
        }
        let count = ((MOST_SAMPLES / frames) as usize).clamp(1, channels.len().min(MOST_CHANNELS));
        let spread = (0..count).map(|index| channels[index * channels.len() / count]);
        Ok(Self { channels: spread.collect(), certain })
    }

    /// Averages those of their `grams` that show the event in `cells`. If `relative`, each is first
    /// taken over its own background.
    pub fn choose(self, mut grams: Vec<Gram>, cells: &Cells, relative: bool) -> Heard {
        let mut backgrounds: Vec<Background> = grams.iter().map(Background::of).collect();
        if relative {
            grams.iter_mut().zip(&backgrounds).for_each(|(gram, under)| under.remove(gram));
        }
        if let [only] = self.channels[..] {
            let (gram, background) = (grams.remove(0), backgrounds.remove(0));
            return Heard { gram, background, channels: self.channels, clearest: only };
        }
        for gram in &mut grams {
            gram.levels.iter_mut().for_each(|level| *level *= LN_10 / 10.0);
            echosift_simd::exp_in_place(&mut gram.levels);
        }
        let excess: Vec<f32> = grams.iter().map(|powers| excess(powers, cells)).collect();
        let best = echosift::learn::argmax(&excess);
        let takes_all = self.certain || !relative || excess[best] <= 0.0;
        let kept = (0..grams.len()).filter(|at| takes_all || excess[*at] >= HEARD * excess[best]);
        let kept: Vec<usize> = kept.collect();

        let mut levels = vec![0.0; grams[0].levels.len()];
        for powers in kept.iter().map(|at| &grams[*at].levels) {
            levels
                .iter_mut()
                .zip(powers)
                .for_each(|(sum, power)| *sum += power / kept.len() as f32);
        }
        echosift_simd::ln_in_place(&mut levels);
        let decibels = |level: f32| (10.0 * LOG10_E * level).clamp(SILENCE_DB, -SILENCE_DB);
        // Rounding must not lift silence into sound.
        let settle = |db: f32| if db < SILENCE_DB + 1.0 { SILENCE_DB } else { db };
        levels.iter_mut().for_each(|level| *level = settle(decibels(*level)));
        Heard {
            gram: Gram { rows: grams[0].rows, levels },
            background: backgrounds.swap_remove(best),
            channels: kept.iter().map(|at| self.channels[*at]).collect(),
            clearest: self.channels[best],
        }
    }
}

/// The mean power in `cells` over that of the same rows at their quieter moments, less 1.
fn excess(powers: &Gram, cells: &Cells) -> f32 {
    let total = |column| cells.in_column(powers, column).iter().filter(|it| !it.is_nan()).sum();
    let mut totals: Vec<f32> = (0..powers.columns()).map(total).collect();
    let inside = &totals[cells.columns.clone()];
    let mean = inside.iter().sum::<f32>() / inside.len() as f32;
    // The event may fill half of the picture.
    mean / quantile(&mut totals, 0.3).max(f32::MIN_POSITIVE) - 1.0
}
