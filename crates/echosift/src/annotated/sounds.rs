//! What each class's sounds are like within their own time and band, whatever their loudness.

use std::collections::BTreeMap;
use std::path::Path;

use echosift_io::{Event, ReadOptions, message};
use rayon::prelude::*;

use super::background::Sheet;
use crate::detect::tightened;
use crate::likeness::{Bounds, Embedding, Origin, Query, each_excerpt, embed_files, evenly};
use crate::recognize::BACKGROUND;
use crate::{Progress, Result, Silent};

/// The sounds of a class that a model keeps.
const MOST_SOUNDS: usize = 64;
/// The unmarked detections that are compared with them.
const MOST_COMPARED: usize = 2000;

/// Some sounds of each class but background, from rows with their recordings and classes.
pub(super) fn of_classes(
    rows: &[(&Path, &Event, &str)],
    read: &ReadOptions,
) -> BTreeMap<String, Query> {
    let mut classes = BTreeMap::<&str, Vec<_>>::new();
    for &(path, event, label) in
        rows.iter().filter(|row| row.2 != BACKGROUND && row.1.end_s > row.1.start_s)
    {
        classes.entry(label).or_default().push((path, event));
    }
    let embed = |(path, event): (&Path, &Event)| {
        each_excerpt(Origin::File(path, read), &[event.into()], |audio, sounds| {
            let own =
                if event.snr_db.is_some() { sounds[0].1 } else { tightened(audio, sounds[0].1)? };
            Ok(Embedding::within(audio, &[own]))
        })
    };
    let query = |(label, rows): (&str, Vec<_>)| {
        // What is wrong with a row or its recording is reported when its clip is read.
        let sounds: Vec<_> = evenly(rows, MOST_SOUNDS)
            .into_par_iter()
            .flat_map_iter(|row| embed(row).unwrap_or_default())
            .collect();
        (label.into(), Query::new(&sounds, []))
    };
    classes.into_iter().map(query).collect()
}

/// Warns if much of what was declared background is as like a class as its own examples are.
pub(super) fn warn_of_lookalikes(
    sheets: &[Sheet],
    classes: &BTreeMap<String, Query>,
    examples: impl Fn(&str) -> usize,
    read: &ReadOptions,
    progress: &dyn Progress,
) -> Result<()> {
    let mut unmarked = Vec::new();
    for sheet in sheets {
        let is_marked = |event: &Event| {
            sheet.marked.iter().any(|mark| mark.start < event.end_s && event.start_s < mark.end)
        };
        unmarked.extend(
            sheet
                .found
                .iter()
                .filter(|event| !is_marked(event))
                .map(|event| (sheet.path.as_path(), event)),
        );
    }
    unmarked.sort_by(|a, b| b.1.score.unwrap_or(0.0).total_cmp(&a.1.score.unwrap_or(0.0)));
    let sounds: Vec<_> = unmarked
        .into_iter()
        .take(MOST_COMPARED)
        .map(|(path, event)| (path, Bounds::from(event)))
        .collect();
    let embeddings = embed_files(&sounds, read, &Silent)?;
    for (label, query) in classes {
        let Some(least) = query.least_score() else { continue };
        let alike: Vec<_> =
            sounds.iter().zip(&embeddings).filter(|(_, it)| query.score(it) >= least).collect();
        if let [((path, first), _), _, _, ..] = alike[..]
            && 5 * alike.len() >= examples(label)
        {
            progress.advise(message![
                format!(
                    "{} sounds that are not marked are much like {label}, such as the \
                 one at {:.1} s of {}, ",
                    alike.len(),
                    first.start_s,
                    path.display()
                ),
                "and will be learnt as background. Mark them too, or give only the \
                 stretches that are fully annotated with `effort`"
            ]);
        }
    }
    Ok(())
}
