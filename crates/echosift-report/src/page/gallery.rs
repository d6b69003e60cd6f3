//! Makes the cards of a report until its page is full.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use echosift::io::Event;
use echosift::{Message, Progress, Result};
use rayon::prelude::*;

use super::card::{Card, Size};
use super::lines;
use super::recordings::Recordings;
use crate::Kind;
use crate::scale::Scale;

/// Cards are made this many at a time, so that few are made in vain.
const BATCH: usize = 128;
/// Up to this many cards, there is room for large pictures.
const FEW: usize = 300;
/// Warnings about recordings, past which they are only counted.
const NAMED_FAULTS: usize = 5;
/// About what a card's numbers, and the markup of a block, add to the page.
const OVERHEAD_BYTES: usize = 120;

/// A row that should get a card.
pub(super) struct Wanted {
    pub row: usize,
    /// Its recording's place.
    pub recording: usize,
    pub event: Event,
}

/// A picture or sound: its name in the page, and its bytes in base64.
pub(super) type Block = (String, String);

/// The cards of a page, by row.
#[derive(Default)]
pub(super) struct Gallery {
    pub cards: BTreeMap<usize, Card>,
    pub blocks: Vec<Block>,
    /// By row, why its card could not be made.
    pub refused: BTreeMap<usize, Message>,
    /// By recording, why it was not found or else the first of those.
    pub faults: BTreeMap<usize, Message>,
}

impl Gallery {
    /// Makes cards in the order of `wanted`, until they would take more than `room` bytes of text.
    /// Each of the recordings that are `named` by rows is a fault if it is missing.
    pub fn fill(
        wanted: &[Wanted],
        recordings: &Recordings,
        named: &[usize],
        mut room: usize,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let mut gallery = Self::default();
        gallery
            .faults
            .extend(named.iter().filter_map(|&at| Some((at, recordings.paths[at].clone().err()?))));
        let size = if wanted.len() <= FEW { Size::LARGE } else { Size::SMALL };
        progress.begin("drawing", wanted.len() as u64);
        'full: for batch in wanted.chunks(BATCH) {
            // In the order of their recordings, so that each is opened about once.
            let mut order: Vec<usize> = (0..batch.len()).collect();
            order.sort_by_key(|at| batch[*at].recording);
            let make = |at: usize| {
                progress.advance(1);
                (at, make(&batch[at], recordings, size))
            };
            let made: BTreeMap<_, _> = order.into_par_iter().map(make).collect();
            for (wanted, made) in batch.iter().zip(made.into_values()) {
                match made {
                    Ok((card, blocks)) => {
                        let bytes = blocks.iter().map(|(_, text)| text.len() + OVERHEAD_BYTES);
                        let Some(left) = room.checked_sub(bytes.sum()) else { break 'full };
                        room = left;
                        gallery.cards.insert(wanted.row, card);
                        gallery.blocks.extend(blocks);
                    }
                    Err(error) => {
                        let cause = error.in_file(&recordings.names[wanted.recording]).message();
                        gallery.faults.entry(wanted.recording).or_insert_with(|| cause.clone());
                        gallery.refused.insert(wanted.row, cause);
                    }
                }
            }
            progress.step(0)?;
        }
        gallery.faults.values().take(NAMED_FAULTS).for_each(|cause| progress.advise(cause.clone()));
        if let more @ 1.. = gallery.faults.len().saturating_sub(NAMED_FAULTS) {
            progress
                .warn(&format!("{more} more recordings could not be shown; the report lists them"));
        }
        Ok(gallery)
    }
}

fn make(wanted: &Wanted, recordings: &Recordings, size: Size) -> Result<(Card, Vec<Block>)> {
    let Wanted { row, recording: place, ref event } = *wanted;
    let mut card = Card::new(event, recordings, place, size, None)?;
    let [start, end] = card.sound.time;
    let wav = card.sound.wav(&recordings.tape(place, Scale::linear(start, end))?)?;
    let mut blocks = vec![
        (format!("picture-{row}"), std::mem::take(&mut card.picture)),
        (format!("sound-{row}"), BASE64_STANDARD.encode(wav)),
    ];
    if lines::is_passage(event) {
        // A passage that is too short for one of them still gets its card.
        let drawn = [("lofar", Kind::Lofar), ("demon", Kind::Demon)].map(|(name, kind)| {
            let svg = lines::picture(event, recordings, place, kind, crate::Size(640, 420)).ok()?;
            Some((format!("{name}-{row}"), BASE64_STANDARD.encode(svg)))
        });
        blocks.extend(drawn.into_iter().flatten());
    }
    Ok((card, blocks))
}
