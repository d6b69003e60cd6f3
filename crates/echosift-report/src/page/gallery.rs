//! Finds the recordings behind a result, and makes cards from them until the page is full.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use echosift::io::{Event, Location, Locator};
use echosift::{Progress, Result};
use rayon::prelude::*;

use super::ReportOptions;
use super::card::{Card, Size};
use crate::source::Source;

/// Cards are made this many at a time, so that few are made in vain.
const BATCH: usize = 128;
/// Up to this many cards, there is room for large pictures.
const FEW: usize = 300;
/// Warnings about recordings, past which they are only counted.
const NAMED_FAULTS: usize = 5;

/// The recordings that a result names, each once.
pub(super) struct Recordings {
    /// As the result spells them, in the order in which it first does.
    pub names: Vec<String>,
    /// The full path of each, or why there is none.
    pub found: Vec<Result<PathBuf, String>>,
    /// The recording that carries on from each, where that is known.
    pub next: HashMap<usize, usize>,
    places: HashMap<String, usize>,
}

impl Recordings {
    pub fn find<'a>(
        names: impl Iterator<Item = &'a str>,
        table: &Path,
        audio: Option<&Path>,
    ) -> Result<Self> {
        let (mut places, mut distinct) = (HashMap::new(), Vec::new());
        for name in names {
            if !places.contains_key(name) {
                places.insert(name.to_owned(), distinct.len());
                distinct.push(name.to_owned());
            }
        }
        let full = |location| match location {
            Location::Missing(error) => Ok(Err(error.cause())),
            other => Ok(std::path::absolute(other.required()?).map_err(|cause| cause.to_string())),
        };
        let spelled: Vec<&str> = distinct.iter().map(String::as_str).collect();
        let found = Locator::new(table, audio).find_all(&spelled).into_iter().map(full);
        Ok(Self {
            found: found.collect::<Result<_>>()?,
            names: distinct,
            next: HashMap::new(),
            places,
        })
    }

    pub fn place(&self, name: &str) -> usize {
        self.places[name]
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.found.iter().flatten().map(PathBuf::as_path)
    }

    pub fn open<'a>(&self, place: usize, options: &'a ReportOptions) -> Result<Source<'a>, String> {
        Source::file(&self.found[place].clone()?, &options.read).map_err(|error| error.to_string())
    }
}

/// A row that should get a card.
pub(super) struct Wanted {
    pub row: usize,
    /// Its recording's place.
    pub recording: usize,
    pub event: Event,
}

/// The cards of a page, by row.
#[derive(Default)]
pub(super) struct Gallery {
    pub cards: BTreeMap<usize, Card>,
    /// By recording, why it was not found.
    pub lost: BTreeMap<usize, String>,
    /// By row, why its card could not be made.
    pub refused: BTreeMap<usize, String>,
    /// By recording, the first of either.
    pub faults: BTreeMap<usize, String>,
}

impl Gallery {
    /// Makes cards in the order of `wanted`, until they would take more than `room` bytes of text.
    pub fn fill(
        wanted: &[Wanted],
        recordings: &Recordings,
        mut room: usize,
        options: &ReportOptions,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let mut gallery = Self::default();
        let missing = recordings.found.iter().enumerate();
        gallery.lost.extend(missing.filter_map(|(place, path)| Some((place, path.clone().err()?))));
        gallery.faults = gallery.lost.clone();
        let size = if wanted.len() <= FEW { Size::LARGE } else { Size::SMALL };
        progress.begin("drawing", wanted.len() as u64);
        'full: for batch in wanted.chunks(BATCH) {
            for (wanted, card) in make(batch, recordings, size, options, progress) {
                match card {
                    Ok(card) if card.text_bytes() > room => break 'full,
                    Ok(card) => {
                        room -= card.text_bytes();
                        gallery.cards.insert(wanted.row, card);
                    }
                    Err(cause) => {
                        gallery.faults.entry(wanted.recording).or_insert_with(|| cause.clone());
                        gallery.refused.insert(wanted.row, cause);
                    }
                }
            }
            progress.step(0)?;
        }
        gallery.faults.values().take(NAMED_FAULTS).for_each(|cause| progress.warn(cause));
        if let more @ 1.. = gallery.faults.len().saturating_sub(NAMED_FAULTS) {
            progress
                .warn(&format!("{more} more recordings could not be shown; the report lists them"));
        }
        Ok(gallery)
    }
}

/// The card of each of `batch`, in order. Each recording is opened once.
fn make<'a>(
    batch: &'a [Wanted],
    recordings: &Recordings,
    size: Size,
    options: &ReportOptions,
    progress: &dyn Progress,
) -> impl Iterator<Item = (&'a Wanted, Result<Card, String>)> {
    let mut groups = BTreeMap::<usize, Vec<usize>>::new();
    for (index, wanted) in batch.iter().enumerate() {
        groups.entry(wanted.recording).or_default().push(index);
    }
    let make_group = |(recording, members): (usize, Vec<usize>)| {
        let source = recordings.open(recording, options);
        let next = || recordings.open(*recordings.next.get(&recording)?, options).ok();
        let card = |index: usize| {
            let made = source.as_ref().map_err(String::clone).and_then(|source| {
                let card = Card::new(&batch[index].event, source, next, size, options);
                card.map_err(|error| error.in_file(&recordings.names[recording]).to_string())
            });
            progress.advance(1);
            (index, made)
        };
        members.into_par_iter().map(card).collect::<Vec<_>>()
    };
    let cards: BTreeMap<_, _> = groups.into_par_iter().flat_map_iter(make_group).collect();
    batch.iter().zip(cards.into_values())
}
