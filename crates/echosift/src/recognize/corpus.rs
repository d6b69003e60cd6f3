//! The features of a whole dataset: computed once, then shared by every fold and method.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use rand::RngExt;
use rand::seq::SliceRandom;
use rand_distr::StandardNormal;
use rayon::prelude::*;
use xxhash_rust::xxh3::Xxh3Default;

use super::{
    Clip, Cut, Dataset, Describer, Example, FrontEnd, Piece, Recognizer, TrainOptions, Training,
};
use crate::{Error, Progress, Result, generator, subseed};

/// A noisy copy's signal-to-noise ratio is drawn evenly from this range, in decibels.
const NOISE_SNR_DB: Range<f64> = 10.0..30.0;

/// A clip's features.
#[derive(Clone, Debug)]
pub struct Described {
    /// Its place in the dataset.
    pub clip: usize,
    /// Its class, among the dataset's.
    pub class: usize,
    /// Its group. Groups that turn out to share some audio are one.
    pub group: usize,
    /// Its pieces, by time and then by channel.
    pub pieces: Vec<Piece>,
    /// The same pieces with white noise added, if that was asked for.
    pub noisy: Vec<Piece>,
    /// A hash of its samples.
    fingerprint: u128,
}

impl Described {
    /// The pieces to learn from, with or without their noisy copies. Digital silence says nothing of
    /// a class, so it is left out unless the clip has nothing else.
    pub fn examples(&self, noise: bool) -> impl Iterator<Item = Example<'_>> {
        let audible = self.pieces.iter().any(|piece| !piece.silent);
        let pieces = self.pieces.iter().chain(self.noisy.iter().filter(move |_| noise));
        let example =
            |piece| Example { piece, class: self.class, clip: self.clip, group: self.group };
        pieces.filter(move |piece| !(audible && piece.silent)).map(example)
    }
}

/// The features of a dataset's distinct clips.
#[derive(Debug)]
pub struct Corpus<'a> {
    /// The clips.
    pub dataset: &'a Dataset<'a>,
    /// What described them.
    pub describer: Describer,
    /// Their features, in the dataset's order.
    pub recordings: Vec<Described>,
}

impl<'a> Corpus<'a> {
    /// Reads and describes every clip, and with `noise_seed` a noisy copy of it too. Of clips with
    /// identical samples one is kept, or none if their labels differ, with a warning.
    pub fn new(
        dataset: &'a Dataset<'a>,
        front_end: FrontEnd,
        noise_seed: Option<u64>,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let describer = Describer::new(front_end)?;
        let milliseconds: f64 = dataset.extents().iter().map(|extent| 1e3 * extent.seconds()).sum();
        progress.begin("Features", milliseconds as u64);
        let described =
            dataset.clips().par_iter().enumerate().with_max_len(1).map(|(index, clip)| {
                describe(dataset, index, &describer, noise_seed, progress)
                    .map_err(|error| error.in_file(&clip.name))
            });
        // Gathered in order, so that the error is the same whichever thread meets one first.
        let mut recordings =
            described.collect::<Vec<_>>().into_iter().collect::<Result<Vec<_>>>()?;
        number_groups(dataset, &mut recordings);
        let recordings = drop_copies(dataset.clips(), recordings, progress);
        Ok(Self { dataset, describer, recordings })
    }

    /// Trains on some examples. Also returns the dataset's classes that are among them, which are the
    /// recogniser's classes.
    pub fn fit(
        &self,
        mut examples: Vec<Example<'_>>,
        options: &TrainOptions,
        progress: &dyn Progress,
    ) -> Result<(Vec<usize>, Recognizer)> {
        options.validate()?;
        if let Some(most) = options.max_pieces {
            examples = draw_per_class(examples, |_| most, options.seed).0;
        }
        let mut classes: Vec<_> = examples.iter().map(|example| example.class).collect();
        classes.sort_unstable();
        classes.dedup();
        if classes.len() < 2 {
            return Err(Error::Data("fewer than two classes are left to learn from".into()));
        }
        for example in &mut examples {
            example.class = classes.partition_point(|class| *class < example.class);
        }
        let front_end = self.describer.front_end();
        let training =
            Training { examples: &examples, classes: classes.len(), front_end, options, progress };
        Ok((classes, Recognizer::fit(&training)?))
    }
}

/// Splits examples at random into those drawn and the rest, each in their order. `wanted` says how
/// many to draw from a class of so many.
pub(crate) fn draw_per_class(
    examples: Vec<Example<'_>>,
    wanted: impl Fn(usize) -> usize,
    seed: u64,
) -> (Vec<Example<'_>>, Vec<Example<'_>>) {
    let mut members = BTreeMap::<usize, Vec<usize>>::new();
    examples
        .iter()
        .enumerate()
        .for_each(|(index, example)| members.entry(example.class).or_default().push(index));
    let mut drawn = vec![false; examples.len()];
    for (class, mut members) in members {
        members.shuffle(&mut generator(seed, class as u64));
        members.iter().take(wanted(members.len())).for_each(|&index| drawn[index] = true);
    }
    let mut drawn = drawn.into_iter();
    examples.into_iter().partition(|_| drawn.next() == Some(true))
}

fn describe(
    dataset: &Dataset,
    clip: usize,
    describer: &Describer,
    noise_seed: Option<u64>,
    progress: &dyn Progress,
) -> Result<Described> {
    progress.step(0)?;
    let noise_seed = noise_seed.map(|seed| subseed(seed, clip as u64));
    let both = |cut: &Cut| {
        let mut channels = describer.prepare(cut)?;
        let describe_all = |channels: &[Vec<f32>]| -> Vec<_> {
            channels.par_iter().map(|samples| describer.describe(cut, samples)).collect()
        };
        let clean = describe_all(&channels);
        let noisy = noise_seed.map(|seed| {
            add_noise(&mut channels, seed, cut.start_s);
            describe_all(&channels)
        });
        progress.step((1e3 * cut.audio.seconds()) as u64)?;
        Ok((clean, noisy.unwrap_or_default()))
    };
    let (mut pieces, mut noisy, mut hash) = (Vec::new(), Vec::new(), Xxh3Default::new());
    describer.in_batches(dataset.pieces(clip, describer.front_end().piece_s)?, |cuts| {
        let channels = cuts.iter().flat_map(|cut| &cut.audio.channels);
        channels.for_each(|samples| hash.update(bytemuck::cast_slice(samples)));
        for described in cuts.par_iter().map(both).collect::<Result<Vec<_>>>()? {
            pieces.extend(described.0);
            noisy.extend(described.1);
        }
        Ok(())
    })?;
    let class = dataset.classes().partition_point(|label| *label < dataset.clips()[clip].label);
    Ok(Described { clip, class, group: 0, pieces, noisy, fingerprint: hash.digest128() })
}

/// Adds white noise, at a ratio to each channel's power that is drawn once for the whole clip.
fn add_noise(channels: &mut [Vec<f32>], clip_seed: u64, start_s: f64) {
    let snr_db = generator(clip_seed, u64::MAX).random_range(NOISE_SNR_DB);
    let mut random = generator(clip_seed, start_s.to_bits());
    for samples in channels {
        let power = echosift_simd::sum_of_squares(samples) / samples.len() as f64;
        let deviation = (power * 10f64.powf(-snr_db / 10.0)).sqrt() as f32;
        samples
            .iter_mut()
            .for_each(|sample| *sample += deviation * random.sample::<f32, _>(StandardNormal));
    }
}

/// Gives one number to clips that are of one group, are identical or overlap in one recording, and
/// to all that those link in turn.
fn number_groups(dataset: &Dataset, recordings: &mut [Described]) {
    fn root(parents: &mut [usize], mut clip: usize) -> usize {
        while parents[clip] != clip {
            parents[clip] = parents[parents[clip]];
            clip = parents[clip];
        }
        clip
    }
    let (clips, extents) = (dataset.clips(), dataset.extents());
    let mut parents: Vec<_> = (0..clips.len()).collect();
    let mut by_start = parents.clone();
    by_start.sort_by_key(|&clip| extents[clip].frames.start);
    let (mut by_group, mut by_samples, mut furthest) =
        (HashMap::new(), HashMap::new(), HashMap::new());
    for clip in by_start {
        let reaching = furthest.entry(&clips[clip].name).or_insert(clip);
        let overlapping = if extents[*reaching].frames.end > extents[clip].frames.start {
            *reaching
        } else {
            clip
        };
        if extents[clip].frames.end > extents[*reaching].frames.end {
            *reaching = clip;
        }
        let fellow = *by_group.entry(clips[clip].group_name()).or_insert(clip);
        // Two stretches of digital silence are alike without having a source in common.
        let audible = recordings[clip].pieces.iter().any(|piece| !piece.silent);
        let twin = if audible {
            *by_samples.entry(recordings[clip].fingerprint).or_insert(clip)
        } else {
            clip
        };
        for other in [overlapping, fellow, twin] {
            let (a, b) = (root(&mut parents, clip), root(&mut parents, other));
            parents[a.max(b)] = a.min(b);
        }
    }
    let mut numbers = HashMap::new();
    for recording in recordings {
        let next = numbers.len();
        recording.group = *numbers.entry(root(&mut parents, recording.clip)).or_insert(next);
    }
}

fn drop_copies(
    clips: &[Clip],
    mut recordings: Vec<Described>,
    progress: &dyn Progress,
) -> Vec<Described> {
    let call = |clip: &Clip| {
        clip.start_s.map_or(clip.name.clone(), |start| format!("{} at {start} s", clip.name))
    };
    let (mut firsts, mut kept) = (HashMap::new(), vec![true; clips.len()]);
    for recording in &recordings {
        let index = *firsts.entry(recording.fingerprint).or_insert(recording.clip);
        if index == recording.clip {
            continue;
        }
        let (first, copy) = (&clips[index], &clips[recording.clip]);
        kept[recording.clip] = false;
        kept[index] &= first.label == copy.label;
        let outcome = match first.label == copy.label {
            true => "; the second is left out".into(),
            false => {
                format!(" under two labels, {} and {}; both are left out", first.label, copy.label)
            }
        };
        progress.warn(&format!("{} and {} are identical audio{outcome}", call(first), call(copy)));
    }
    recordings.retain(|recording| kept[recording.clip]);
    recordings
}
