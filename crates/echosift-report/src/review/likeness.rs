//! Which rows sound alike. They are embedded once, in the background, when the page first asks.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

use echosift::likeness::{Bounds, Embedding, Origin, Query, embed, kinds};
use echosift::{Error, Progress, Result, Silent};
use rayon::prelude::*;
use serde::Serialize;

use super::book::Book;
use crate::page::recordings::Recordings;

/// Only so many of the best rows are embedded, which takes minutes and 50 MB.
const MOST_ROWS: usize = 200_000;
/// The most kinds that can be asked for, and the most examples.
const MOST_KINDS: usize = 100;
const MOST_EXAMPLES: usize = 1000;

#[derive(Default)]
pub(super) struct Likeness {
    started: AtomicBool,
    stopped: AtomicBool,
    done: AtomicU64,
    embedded: OnceLock<Result<Embedded, String>>,
    /// The embedding of each row that has been an example, and its box then.
    examples: Mutex<HashMap<u32, (Bounds, Embedding)>>,
}

/// The rows that could be heard, each with its embedding.
struct Embedded {
    rows: Vec<u32>,
    embeddings: Vec<Embedding>,
}

/// How far the embedding is.
#[derive(Serialize)]
pub(super) struct Status {
    done: u64,
    total: usize,
    /// How many rows have an embedding, once it is finished.
    embedded: Option<usize>,
}

impl Progress for Likeness {
    fn advance(&self, steps: u64) {
        self.done.fetch_add(steps, Relaxed);
    }

    fn cancelled(&self) -> bool {
        self.stopped.load(Relaxed)
    }
}

fn embed_in(
    recordings: &Recordings,
    place: usize,
    sounds: &[Bounds],
    progress: &dyn Progress,
) -> Result<Vec<Embedding>> {
    embed(Origin::File(recordings.path(place)?, &recordings.read_options()), sounds, progress)
}

/// Embeds the best rows. A row or recording that cannot be heard is left out.
fn embed_rows(book: &Book, progress: &dyn Progress) -> Result<Embedded> {
    let (table, recordings) = (book.rows.table(), &book.rows.recordings);
    let place = |row: &u32| book.rows.place(*row as usize);
    let mut rows = Vec::from(&book.rows.ranking()[..book.rows.len().min(MOST_ROWS)]);
    rows.sort_by_key(|row| (place(row), *row));
    let of_recording = |rows: &[u32]| -> Result<Vec<(u32, Embedding)>> {
        progress.step(0)?;
        let place = place(&rows[0]);
        let events = rows.iter().filter_map(|row| table.get(*row as usize));
        let sounds = events.map(|event| Ok(Bounds::from(&event?))).collect::<Result<Vec<_>>>()?;
        let error = match embed_in(recordings, place, &sounds, progress) {
            Ok(embeddings) => return Ok(rows.iter().copied().zip(embeddings).collect()),
            Err(error) if progress.cancelled() || recordings.open(place)?.format.complex => {
                return Err(error);
            }
            Err(error) => error,
        };
        // One row that lies outside its recording must not cost the others.
        let alone = |(row, sound): (&u32, &Bounds)| {
            Some((*row, embed_in(recordings, place, &[*sound], progress).ok()?.pop()?))
        };
        let heard: Vec<_> = rows.iter().zip(&sounds).filter_map(alone).collect();
        if heard.is_empty() { Err(error) } else { Ok(heard) }
    };
    let each: Vec<_> = rows.par_chunk_by(|a, b| place(a) == place(b)).map(of_recording).collect();
    let (heard, unheard): (Vec<_>, Vec<_>) = each.into_iter().partition(Result::is_ok);
    if heard.is_empty() {
        unheard.into_iter().collect::<Result<Vec<_>>>()?;
    }
    let (rows, embeddings) = heard.into_iter().flatten().flatten().unzip();
    Ok(Embedded { rows, embeddings })
}

impl Likeness {
    /// Whether the caller is the first to ask, and so must see to the [`embed`](Self::embed).
    pub fn claim(&self) -> bool {
        !self.started.swap(true, Relaxed)
    }

    pub fn embed(&self, book: &Book) {
        let embedded = embed_rows(book, self).map_err(|error| error.message().with_flags());
        self.embedded.get_or_init(|| embedded);
    }

    pub fn status(&self, book: &Book) -> Result<Status> {
        let embedded = self.embedded.get().map(|_| self.embedded()).transpose()?;
        Ok(Status {
            done: self.done.load(Relaxed),
            total: book.rows.len().min(MOST_ROWS),
            embedded: embedded.map(|it| it.rows.len()),
        })
    }

    /// Ends the embedding, if it is under way.
    pub fn stop(&self) {
        self.stopped.store(true, Relaxed);
    }

    fn embedded(&self) -> Result<&Embedded> {
        let embedded =
            self.embedded.get().ok_or(Error::Usage("the rows are not embedded yet".into()))?;
        embedded.as_ref().map_err(|cause| Error::Data(cause.clone().into()))
    }

    /// The embedding of a row as it is now, since its box may be new or have been fixed.
    fn example(&self, book: &Book, row: u32) -> Result<Embedding> {
        let (event, place) = book.event(row)?;
        let (bounds, examples) =
            (Bounds::from(&event), || self.examples.lock().expect("no holder panics"));
        if let Some((_, embedding)) = examples().get(&row).filter(|(known, _)| *known == bounds) {
            return Ok(embedding.clone());
        }
        let embedding = embed_in(&book.rows.recordings, place, &[bounds], &Silent)?.remove(0);
        examples().insert(row, (bounds, embedding.clone()));
        Ok(embedding)
    }

    /// The embedded rows, from the most `like` some rows and `unlike` others to the least.
    pub fn rank(&self, book: &Book, like: &[u32], unlike: &[u32]) -> Result<Vec<u32>> {
        Error::require(&[(
            like.len() + unlike.len() <= MOST_EXAMPLES,
            "there are too many examples",
        )])?;
        let Embedded { rows, embeddings } = self.embedded()?;
        let [like, unlike]: [Vec<_>; 2] = [like, unlike]
            .map(|rows| rows.par_iter().map(|row| self.example(book, *row)).collect());
        if like.iter().all(Result::is_err) {
            return like.into_iter().map(|example| example.map(|_| 0)).collect();
        }
        let query = Query::new(like.iter().flatten(), unlike.iter().flatten());
        let scores = embeddings.par_iter().map(|embedding| query.score(embedding));
        let mut ranked: Vec<(f32, &u32)> = scores.zip(rows).collect();
        ranked.par_sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(b.1)));
        Ok(ranked.into_iter().map(|(_, row)| *row).collect())
    }

    /// The kind of each row of the table, counted from 1; 0 for one that has no embedding.
    pub fn kinds(&self, book: &Book, count: Option<usize>) -> Result<Vec<u32>> {
        let is_fair = count.is_none_or(|count| (1..=MOST_KINDS).contains(&count));
        Error::require(&[(is_fair, "there can be from 1 to 100 kinds")])?;
        let (Embedded { rows, embeddings }, mut all) = (self.embedded()?, vec![0; book.rows.len()]);
        for (row, kind) in rows.iter().zip(kinds(embeddings, count).of) {
            all[*row as usize] = kind as u32 + 1;
        }
        Ok(all)
    }
}
