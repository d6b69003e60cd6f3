//! Which recordings are tested together, and which may then be trained on.

use std::collections::{BTreeMap, BTreeSet};

use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use crate::recognize::{Corpus, Described};
use crate::{Error, Progress, Result, generator};

/// What the folds were made from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Split {
    /// The data's own folds.
    Fold,
    /// The data's groups.
    Group,
    /// Files, since the data name no groups.
    File,
}

/// The folds of a corpus.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Folds {
    /// What they were made from.
    pub split: Split,
    /// The name of each fold.
    pub names: Vec<String>,
    /// The fold of each of the corpus's recordings.
    pub of_recording: Vec<usize>,
}

impl Folds {
    /// The data's own folds if it has any, else up to `count` folds of whole groups.
    pub fn new(
        corpus: &Corpus<'_>,
        count: usize,
        seed: u64,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let clips: Vec<_> = corpus
            .recordings
            .iter()
            .map(|recording| &corpus.dataset.clips()[recording.clip])
            .collect();
        let given: BTreeSet<_> = clips.iter().filter_map(|clip| clip.fold.as_ref()).collect();
        let (classes, groups): (Vec<_>, Vec<_>) =
            corpus.recordings.iter().map(|recording| (recording.class, recording.group)).unzip();
        let folds = if given.is_empty() {
            let of_recording = grouped_folds(&classes, &groups, count, seed);
            let names = (1..=of_recording.iter().max().map_or(0, |last| last + 1))
                .map(|fold| fold.to_string());
            let split = if clips.iter().any(|clip| clip.group.is_some()) {
                Split::Group
            } else {
                Split::File
            };
            Self { split, names: names.collect(), of_recording }
        } else {
            let names: Vec<_> = given.into_iter().cloned().collect();
            let of_recording = clips.iter().map(|clip| match &clip.fold {
                Some(fold) => Ok(names.partition_point(|name| name < fold)),
                None => Err(Error::Data(
                    format!("{} has no fold, though other clips have", clip.name).into(),
                )),
            });
            Self { split: Split::Fold, of_recording: of_recording.collect::<Result<_>>()?, names }
        };
        if folds.names.len() < 2 {
            let unit = if folds.split == Split::Fold { "fold" } else { "group" };
            return Err(Error::Data(
                format!("there are fewer than two {unit}s, so none can be held out").into(),
            ));
        }

        let mut homes = BTreeMap::new();
        let strays = (0..clips.len()).filter(|&index| {
            *homes.entry(groups[index]).or_insert(folds.of_recording[index])
                != folds.of_recording[index]
        });
        if let Some(&stray) = strays.collect::<Vec<_>>().first() {
            progress.warn(&format!(
                "some groups, such as {}, are in several folds; a fold is trained without any clip of the groups that it tests",
                clips[stray].group_name()
            ));
        }
        folds.name_untestable_classes(corpus, progress)?;
        Ok(folds)
    }

    /// The recordings that a fold tests, and those of all other groups, which it may train on.
    pub fn sides<'a>(
        &self,
        corpus: &'a Corpus<'_>,
        fold: usize,
    ) -> (Vec<&'a Described>, Vec<&'a Described>) {
        let tested =
            corpus.recordings.iter().zip(&self.of_recording).filter(|(_, home)| **home == fold);
        let tested: Vec<_> = tested.map(|(recording, _)| recording).collect();
        let groups: BTreeSet<_> = tested.iter().map(|recording| recording.group).collect();
        (
            tested,
            corpus
                .recordings
                .iter()
                .filter(|recording| !groups.contains(&recording.group))
                .collect(),
        )
    }

    /// Warns of each class that is never trained on while it is tested. Fails if all are so.
    fn name_untestable_classes(&self, corpus: &Corpus<'_>, progress: &dyn Progress) -> Result<()> {
        let mut homes = BTreeMap::<_, (BTreeSet<_>, BTreeSet<_>)>::new();
        for (recording, fold) in corpus.recordings.iter().zip(&self.of_recording) {
            let (groups, folds) = homes.entry(recording.class).or_default();
            groups.insert(recording.group);
            folds.insert(fold);
        }
        let grouping = if self.split == Split::File { "group (its one file)" } else { "group" };
        let mut untestable = 0;
        for (&class, (groups, folds)) in &homes {
            let unit = match (groups.len(), folds.len()) {
                (1, _) => grouping,
                (_, 1) => "fold",
                _ => continue,
            };
            untestable += 1;
            progress.warn(&format!(
                "class {} has a single {unit}, so it cannot be learnt while it is tested, and counts as missed",
                corpus.dataset.classes()[class]
            ));
        }
        if untestable == homes.len() {
            return Err(Error::Data("no class is in two groups and two folds, so none can be tested on sound that it was not trained on".into()));
        }
        Ok(())
    }
}

/// The fold of each item, given its class and its group. A group's items share a fold, and each
/// class is spread over the folds as evenly as its groups allow. With fewer groups than `folds`,
/// only the first folds are used.
pub fn grouped_folds(classes: &[usize], groups: &[usize], folds: usize, seed: u64) -> Vec<usize> {
    let mut totals = vec![0.0; classes.iter().max().map_or(0, |last| last + 1)];
    let mut contents = BTreeMap::<usize, BTreeMap<usize, f64>>::new();
    for (&class, &group) in classes.iter().zip(groups) {
        totals[class] += 1.0;
        *contents.entry(group).or_default().entry(class).or_default() += 1.0;
    }
    let size = |content: &BTreeMap<usize, f64>| content.values().sum::<f64>();
    let mut contents: Vec<_> = contents.into_iter().collect();
    contents.shuffle(&mut generator(seed, 0));
    // Large groups go first, so that small ones can even out what they leave.
    contents.sort_by(|a, b| size(&b.1).total_cmp(&size(&a.1)));

    let folds = folds.min(contents.len());
    let (mut shares, mut sizes) = (vec![vec![0.0; totals.len()]; folds], vec![0.0; folds]);
    let mut fold_of = BTreeMap::new();
    for (group, content) in contents {
        let crowding = |fold: usize| -> f64 {
            content.iter().map(|(&class, count)| count / totals[class] * shares[fold][class]).sum()
        };
        let roomiest = |&a: &usize, &b: &usize| {
            crowding(a).total_cmp(&crowding(b)).then(f64::total_cmp(&sizes[a], &sizes[b]))
        };
        let fold = (0..folds).min_by(roomiest).expect("there is a fold");
        content.iter().for_each(|(&class, count)| shares[fold][class] += count / totals[class]);
        sizes[fold] += size(&content);
        fold_of.insert(group, fold);
    }
    groups.iter().map(|group| fold_of[group]).collect()
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    #[test]
    fn a_group_has_one_fold_and_no_class_of_two_groups_has_only_one() {
        for seed in 0..200 {
            let mut random = generator(seed, 1);
            let count = random.random_range(2..30);
            let groups: Vec<usize> =
                (0..count).flat_map(|group| vec![group; random.random_range(1..9)]).collect();
            let classes: Vec<_> = groups.iter().map(|group| group % (count / 2)).collect();
            let folds = grouped_folds(&classes, &groups, 5, seed);
            let items = || (0..groups.len()).map(|item| (classes[item], groups[item], folds[item]));
            for (class, group, fold) in items() {
                assert!(items().all(|other| other.1 != group || other.2 == fold));
                assert!(items().any(|other| other.0 == class && other.2 != fold));
            }
            assert!((0..count.min(5)).all(|fold| folds.contains(&fold)));
        }
    }
}
