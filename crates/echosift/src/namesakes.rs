//! Which names in several tables stand for the same recording.
//!
//! Detections name a file by its path, annotations often by its name alone, or not at all.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use echosift_io::NameParts;

use crate::{Error, Result};

/// How many names with one ending are compared. More are ambiguous anyway.
const RIVALS: usize = 8;

/// How well two names fit: the parts that they share, whether those are all, and whether their
/// extensions are equal.
type Fit = (usize, bool, bool);

/// Numbers the recordings that several tables name.
#[derive(Default)]
pub(crate) struct Names<'a> {
    /// The first spelling of each recording.
    pub known: Vec<&'a str>,
    /// For each ending of a path, the spellings that have it and their recordings.
    endings: HashMap<Vec<&'a str>, Vec<(&'a str, usize)>>,
}

impl<'a> Names<'a> {
    /// The recording of each row of one table. Within a table, different names are different
    /// recordings; between tables, a name goes with the longest path that it is the end of.
    pub fn number(&mut self, files: impl Iterator<Item = &'a str> + Clone) -> Result<Vec<usize>> {
        let mut numbers: BTreeMap<&str, usize> = files.clone().map(|file| (file, 0)).collect();
        let alone = numbers.len() == 1;
        // For each known recording, the names that fit it best, and how well.
        let mut suitors = BTreeMap::<usize, (Fit, Vec<&str>)>::new();
        for &file in numbers.keys() {
            let Some((fit, known)) = self.best(file, alone)? else { continue };
            let best = suitors.entry(known).or_default();
            if fit > best.0 {
                *best = (fit, Vec::new());
            }
            best.1.extend((fit == best.0).then_some(file));
        }
        let mut matched = HashMap::new();
        for (known, (_, files)) in suitors {
            if let [first, second, ..] = files[..] {
                return Err(ambiguous(self.known[known], first, second));
            }
            matched.insert(files[0], known);
        }
        for (&file, number) in &mut numbers {
            *number = matched.get(file).copied().unwrap_or(self.known.len());
            if *number == self.known.len() {
                self.known.push(file);
            }
            let parts = NameParts::of(file).parts;
            for first in 0..parts.len() {
                let holders = self.endings.entry(parts[first..].into()).or_default();
                if first == 0 || holders.len() < RIVALS {
                    holders.push((file, *number));
                }
            }
        }
        Ok(files.map(|file| numbers[file]).collect())
    }

    /// The known recording that `file` fits best.
    fn best(&self, file: &str, alone: bool) -> Result<Option<(Fit, usize)>> {
        let unnamed = file.is_empty() || self.known == [""];
        if unnamed && !self.known.is_empty() {
            let cause = "some rows name no file, and the tables cover several: add a file column";
            let only = (alone && self.known.len() == 1).then_some(Some(((1, false, false), 0)));
            return only.ok_or_else(|| Error::Data(cause.into()));
        }
        let own = NameParts::of(file);
        for first in 0..own.parts.len() {
            let holders = self.endings.get(&own.parts[first..]).into_iter().flatten();
            let fit = |&(spelling, number): &(&str, usize)| {
                let other = NameParts::of(spelling);
                let agrees = own.agrees_with(&other);
                let fit = (
                    own.parts.len() - first,
                    own.parts == other.parts,
                    own.extension == other.extension,
                );
                (agrees || may_have_moved([(file, &own), (spelling, &other)]))
                    .then_some((fit, agrees, number))
            };
            let fits: Vec<_> = holders.filter_map(fit).collect();
            let Some(&(best, agrees, known)) = fits.iter().max() else { continue };
            return match fits.iter().find(|rival| rival.0 == best && rival.2 != known) {
                None => Ok(Some((best, known))),
                Some(rival) if agrees => {
                    Err(ambiguous(file, self.known[rival.2], self.known[known]))
                }
                Some(_) => Ok(None),
            };
        }
        Ok(None)
    }
}

/// Whether two paths through different folders can be one recording: one of them is from another
/// computer. `A/x.wav` and `B/x.wav` are at two sites.
fn may_have_moved(names: [(&str, &NameParts<'_>); 2]) -> bool {
    let [(_, a), (_, b)] = names;
    let same_disk = a.absolute && b.absolute && a.parts[0] == b.parts[0];
    !same_disk && names.iter().any(|(name, parts)| parts.absolute && !Path::new(name).exists())
}

fn ambiguous(name: &str, first: &str, second: &str) -> Error {
    Error::Data(
        format!("{name} could be {first} or {second}: name its folder in the table too").into(),
    )
}
