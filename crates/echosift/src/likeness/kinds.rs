//! Groups sounds into kinds, by their shape, length and band.
//!
//! k-means reduces a sample of them to small groups, Ward's method joins those while joining costs
//! little, and every sound then goes to the nearest centre.

use echosift_learn::{KMeans, KMeansOptions, ward};
use rayon::prelude::*;

use super::{Embedding, evenly};

/// The most kinds that are chosen unasked.
pub const MOST_KINDS: usize = 30;
/// The sounds from which the kinds are learnt, and the small groups that are made of them.
const SAMPLE: usize = 20_000;
const GROUPS: usize = 256;
/// A factor of e in length or at an edge of the band counts as this distance. Unrelated shapes are 1.4 apart.
const SIZE_WEIGHT: f32 = 0.6;
/// Two kinds stay apart if joining them raises the sum of squares by this much for each sound,
/// and by this much more, which chance gives among a few.
const APART: (f32, f32) = (0.012, 2.0);
const WIDTH: usize = Embedding::WIDTH + 3;

/// Sounds in groups.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Kinds {
    /// How many kinds there are. Each has a sound.
    pub count: usize,
    /// Each sound's kind, counted from 0, the commonest first.
    pub of: Vec<usize>,
    /// Each sound's distance from the centre of its kind. The nearest are the clearest examples.
    pub distances: Vec<f32>,
}

fn points<'a>(sounds: impl IntoIterator<Item = &'a Embedding>) -> Vec<f32> {
    let point =
        |sound: &Embedding| sound.vector().into_iter().chain(sound.size.map(|it| SIZE_WEIGHT * it));
    sounds.into_iter().flat_map(point).collect()
}

/// Sorts `sounds` into at most `count` kinds, or into as many as stand apart. The same sounds in the
/// same order give the same kinds.
pub fn kinds(sounds: &[Embedding], count: Option<usize>) -> Kinds {
    if sounds.is_empty() {
        return Kinds::default();
    }
    let centres = centres(&points(evenly(sounds, SAMPLE)), count);
    let assign = |sounds: &[Embedding]| {
        let points = points(sounds);
        let place = |(point, kind): (&[f32], u32)| {
            let centre = &centres.centres()[kind as usize * WIDTH..][..WIDTH];
            (kind as usize, echosift_simd::squared_distance(point, centre).sqrt())
        };
        points.chunks(WIDTH).zip(centres.assign(&points)).map(place).collect::<Vec<_>>()
    };
    let (mut of, distances): (Vec<usize>, _) =
        sounds.par_chunks(4096).flat_map_iter(assign).unzip();

    let sizes = tally(of.iter().copied(), centres.len());
    let mut order: Vec<usize> = (0..sizes.len()).filter(|kind| sizes[*kind] > 0.0).collect();
    order.sort_by(|a, b| sizes[*b].total_cmp(&sizes[*a]));
    of.iter_mut().for_each(|kind| {
        *kind = order.iter().position(|it| it == kind).expect("it has this sound")
    });
    Kinds { count: order.len(), of, distances }
}

fn tally(members: impl Iterator<Item = usize>, groups: usize) -> Vec<f32> {
    let mut sizes = vec![0.0; groups];
    members.for_each(|group| sizes[group] += 1.0);
    sizes
}

fn centres(sample: &[f32], count: Option<usize>) -> KMeans {
    let groups =
        KMeans::fit(sample, WIDTH, KMeansOptions { centres: GROUPS, iterations: 10, seed: 0 });
    let sizes = tally(groups.assign(sample).into_iter().map(|group| group as usize), groups.len());
    let filled = groups.centres().chunks(WIDTH).zip(sizes).filter(|(_, size)| *size > 0.0);
    let (mut centres, mut sizes): (Vec<Vec<f32>>, Vec<f32>) =
        filled.map(|(it, size)| (it.to_vec(), size)).unzip();

    let merges = ward(&centres.concat(), WIDTH, &sizes);
    let apart = APART.0 * (sample.len() / WIDTH) as f32 + APART.1;
    let own_choice = (1 + merges.iter().filter(|merge| merge.cost > apart).count()).min(MOST_KINDS);
    for merge in &merges[..sizes.len().saturating_sub(count.unwrap_or(own_choice).max(1))] {
        let joined = std::mem::take(&mut centres[merge.joined]);
        sizes[merge.kept] += sizes[merge.joined];
        let share = sizes[merge.joined] / sizes[merge.kept];
        centres[merge.kept]
            .iter_mut()
            .zip(joined)
            .for_each(|(own, other)| *own += share * (other - *own));
    }
    KMeans::from_centres(centres.concat(), WIDTH)
}
