//! Which rows of the tables speak of the same recording.
//!
//! Detections name a file by its path, annotations often by its name alone, or not at all.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use echosift_io::Event;

use super::Tables;
use super::intervals::{Interval, Union};
use crate::{Error, Result};

/// All that the tables say of one recording.
#[derive(Default)]
pub(super) struct Sheet {
    /// Rows of the events, surest first.
    pub events: Vec<usize>,
    /// Rows of the truth.
    pub truth: Vec<usize>,
    /// The annotated stretches, if only some are.
    pub effort: Option<Union>,
    pub length_s: Option<f64>,
    pub channels: usize,
}

impl Sheet {
    /// Whether a row's midpoint lies in the annotated stretches.
    pub fn covers(&self, row: &Event) -> bool {
        self.effort.as_ref().is_none_or(|effort| effort.contains(row.start_s.midpoint(row.end_s)))
    }

    /// The time that is scored, if it is known.
    pub fn scored(&self) -> Option<Union> {
        let whole = self.length_s.map(|length_s| Union::from_iter([(0.0, length_s)]));
        match (&self.effort, whole) {
            (Some(effort), Some(whole)) => Some(effort.and(&whole)),
            (effort, whole) => whole.or_else(|| effort.clone()),
        }
    }

    pub fn seconds(&self) -> Option<f64> {
        self.scored().as_ref().map(Union::seconds)
    }
}

/// One sheet a recording. `ranking` lists the rows of the events that take part.
pub(super) fn sheets(tables: &Tables<'_>, ranking: &[usize]) -> Result<Vec<Sheet>> {
    let effort = tables.effort.unwrap_or_default();
    let mut names = Names::default();
    let events = names.number(tables.events.iter().map(|row| &*row.file))?;
    let truth = names.number(tables.truth.iter().map(|row| &*row.file))?;
    let windows = names.number(effort.iter().map(|row| &*row.file))?;
    let recordings = names.number(tables.recordings.iter().map(|extent| &*extent.file))?;

    let mut sheets: Vec<Sheet> = names.known.iter().map(|_| Sheet::default()).collect();
    ranking.iter().for_each(|&row| sheets[events[row]].events.push(row));
    truth.iter().enumerate().for_each(|(row, &file)| sheets[file].truth.push(row));
    for (extent, &file) in tables.recordings.iter().zip(&recordings) {
        (sheets[file].length_s, sheets[file].channels) = (Some(extent.seconds), extent.channels);
    }
    if tables.effort.is_some() {
        let mut stretches = vec![Vec::<Interval>::new(); sheets.len()];
        for (row, &file) in effort.iter().zip(&windows) {
            stretches[file].push((row.start_s, row.end_s));
        }
        for (sheet, stretches) in sheets.iter_mut().zip(stretches) {
            sheet.effort = Some(stretches.into_iter().collect());
        }
    }
    Ok(sheets)
}

/// Numbers the recordings that several tables name.
#[derive(Default)]
struct Names<'a> {
    known: Vec<&'a str>,
    /// For each ending of a known path, the recordings that have it.
    endings: HashMap<Vec<&'a str>, Vec<usize>>,
}

impl<'a> Names<'a> {
    /// The recording of each row of one table. Within a table, different names are different
    /// recordings; between tables, those that share the longest ending are the same.
    fn number(&mut self, files: impl Iterator<Item = &'a str> + Clone) -> Result<Vec<usize>> {
        let mut numbers: BTreeMap<&str, usize> = files.clone().map(|file| (file, 0)).collect();
        let alone = numbers.len() == 1;
        // For each known recording, the names that fit it best, and how well.
        let mut suitors = BTreeMap::<usize, (usize, Vec<&str>)>::new();
        for &file in numbers.keys() {
            let Some((depth, candidates)) = self.best(file, alone)? else { continue };
            let &[known] = &candidates[..] else {
                return Err(ambiguous(file, self.known[candidates[0]], self.known[candidates[1]]));
            };
            let best = suitors.entry(known).or_default();
            if depth > best.0 {
                *best = (depth, Vec::new());
            }
            best.1.extend((depth == best.0).then_some(file));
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
            for ending in endings(file) {
                let holders = self.endings.entry(ending).or_default();
                // Two holders are enough to show that an ending is ambiguous.
                if holders.len() < 2 && !holders.contains(number) {
                    holders.push(*number);
                }
            }
        }
        Ok(files.map(|file| numbers[file]).collect())
    }

    /// The known recordings that share the longest ending with `file`, and a measure of its length.
    fn best(&self, file: &str, alone: bool) -> Result<Option<(usize, Vec<usize>)>> {
        let unnamed = file.is_empty() || self.known == [""];
        if unnamed && !self.known.is_empty() {
            return if alone && self.known.len() == 1 {
                Ok(Some((1, vec![0])))
            } else {
                Err(Error::Data(
                    "some rows name no file, and the tables cover several: add a file column"
                        .into(),
                ))
            };
        }
        let own = endings(file);
        let mut shared = own.iter().enumerate().rev();
        Ok(shared.find_map(|(depth, ending)| {
            let holders = self.endings.get(ending)?;
            // Where both go on into different folders, a clash is between other recordings.
            let whole = |&known: &usize| endings(self.known[known]).len() == depth + 1;
            let clash = holders.len() > 1 && depth + 1 < own.len() && !holders.iter().any(whole);
            (!clash).then(|| (depth + 1, holders.clone()))
        }))
    }
}

/// The endings of a path, shortest first: the name less its extension, the name, and then the name
/// within more and more of its folders.
fn endings(file: &str) -> Vec<Vec<&str>> {
    let parts: Vec<&str> = file.rsplit(['/', '\\']).filter(|&part| part != ".").collect();
    let name = parts.first().copied().unwrap_or_default();
    let stem = Path::new(name).file_stem().and_then(|stem| stem.to_str()).unwrap_or(name);
    let longer = (1..=parts.len()).map(|length| parts[..length].to_vec());
    [vec![stem]].into_iter().chain(longer).collect()
}

fn ambiguous(name: &str, first: &str, second: &str) -> Error {
    Error::Data(format!("{name} could be {first} or {second}: name its folder in the table too"))
}
