//! The bag of acoustic words: frames are clustered into a vocabulary, and a sound is described by
//! how often it uses each word.

use echosift_learn::{KMeans, KMeansOptions, Scaler};
use echosift_signal::Frames;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{Error, Result, generator};

/// More frames than this for each word hardly move the words.
const FRAMES_PER_WORD: usize = 400;
/// The frames that a small vocabulary is learnt from all the same.
const FEWEST_FRAMES: usize = 20_000;
const ITERATIONS: usize = 20;

/// A vocabulary of acoustic words.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BagOfWords {
    deltas: usize,
    scaler: Scaler,
    words: KMeans,
}

impl BagOfWords {
    /// Learns `words` words from the frames of some sounds, with `deltas` orders of deltas added
    /// and each column standardised. There are fewer words if fewer frames are distinct.
    pub fn fit(sounds: &[&Frames], words: usize, deltas: usize, seed: u64) -> Result<Self> {
        let Some(first) = sounds.iter().find(|frames| !frames.is_empty()) else {
            return Err(Error::Data("there are no frames to learn words from".into()));
        };
        check_frames(sounds, first.width)?;
        let width = first.width * (deltas + 1);
        let wanted = words.saturating_mul(FRAMES_PER_WORD).max(FEWEST_FRAMES);
        let mut points = sample_frames(sounds, deltas, wanted, seed);
        let scaler = Scaler::fit(&points, width);
        scaler.apply(&mut points);
        let options = KMeansOptions { centres: words, iterations: ITERATIONS, seed };
        Ok(Self { deltas, scaler, words: KMeans::fit(&points, width, options) })
    }

    /// How many words there are.
    pub fn size(&self) -> usize {
        self.words.len()
    }

    /// For each sound, the word of each frame.
    pub fn spell(&self, sounds: &[&Frames]) -> Result<Vec<Vec<u32>>> {
        check_frames(sounds, self.scaler.means.len() / (self.deltas + 1))?;
        let spell = |frames: &&Frames| {
            let mut frames = frames.with_deltas(self.deltas);
            self.scaler.apply(&mut frames.values);
            self.words.assign(&frames.values)
        };
        Ok(sounds.par_iter().map(spell).collect())
    }

    /// A row for each sound: the share of its frames that each word takes.
    pub fn histograms(&self, sounds: &[&Frames]) -> Result<Frames> {
        let mut histograms = Frames::zeros(sounds.len(), self.size());
        for (histogram, words) in histograms.rows_mut().zip(self.spell(sounds)?) {
            words.iter().for_each(|&word| histogram[word as usize] += 1.0);
            histogram.iter_mut().for_each(|count| *count /= words.len().max(1) as f32);
        }
        Ok(histograms)
    }
}

fn check_frames(sounds: &[&Frames], width: usize) -> Result<()> {
    if let Some(other) = sounds.iter().find(|frames| frames.width != width) {
        return Err(Error::Data(
            format!("frames must have {width} values, not {}", other.width).into(),
        ));
    }
    if sounds.par_iter().any(|frames| !echosift_simd::sum_of_squares(&frames.values).is_finite()) {
        return Err(Error::Data("frames must hold finite values".into()));
    }
    Ok(())
}

/// At most `wanted` frames, drawn at random, with their deltas.
pub(super) fn sample_frames(
    sounds: &[&Frames],
    deltas: usize,
    wanted: usize,
    seed: u64,
) -> Vec<f32> {
    let mut total = 0;
    let starts: Vec<_> = sounds.iter().map(|frames| (total, total += frames.len()).0).collect();
    let mut drawn =
        rand::seq::index::sample(&mut generator(seed, 0), total, wanted.min(total)).into_vec();
    drawn.sort_unstable();
    let pick = |(frames, start): (&&Frames, usize)| -> Vec<f32> {
        let [from, to] =
            [start, start + frames.len()].map(|edge| drawn.partition_point(|&frame| frame < edge));
        let frames = frames.with_deltas(deltas);
        drawn[from..to].iter().flat_map(|frame| frames.row(frame - start)).copied().collect()
    };
    sounds.par_iter().zip(starts).map(pick).collect::<Vec<_>>().concat()
}
