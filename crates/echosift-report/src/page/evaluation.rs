//! The page of an evaluation.

use std::collections::HashMap;
use std::path::Path;

use echosift::Result;
use echosift::evaluate::{Evaluation, Outcome};
use echosift::io::Event;
use serde_json::json;

use super::ReportOptions;
use super::gallery::{Recordings, Wanted};
use super::html::{EVALUATION, Page, pack};

/// Right answers of each class that get a card, to hold the mistakes against.
const EXAMPLES_A_CLASS: usize = 3;

pub(super) fn page(results: &Path, options: &ReportOptions) -> Result<Page> {
    let mut evaluation = Evaluation::load(results)?;
    evaluation.compared.iter_mut().for_each(|other| other.recordings.clear());
    let is_right = |outcome: &Outcome| outcome.answer.nearest == outcome.truth;
    // The surest mistakes are the worst.
    evaluation.recordings.sort_by(|a, b| {
        is_right(a).cmp(&is_right(b)).then(b.answer.probability.total_cmp(&a.answer.probability))
    });
    let outcomes = &evaluation.recordings;
    let names = || outcomes.iter().map(|outcome| outcome.answer.file.as_str());
    let recordings = Recordings::find(names(), results, options.audio.as_deref())?;
    let places: Vec<usize> = names().map(|name| recordings.place(name)).collect();

    let mut examples = HashMap::<&str, usize>::new();
    let mut wanted = Vec::new();
    for (row, (outcome, &recording)) in outcomes.iter().zip(&places).enumerate() {
        let shown = examples.entry(&outcome.truth).or_default();
        if recordings.found[recording].is_err() || (is_right(outcome) && *shown == EXAMPLES_A_CLASS)
        {
            continue;
        }
        *shown += usize::from(is_right(outcome));
        let (start_s, end_s) = (outcome.answer.start_s, outcome.answer.end_s);
        let probability = Some(outcome.answer.probability);
        wanted.push(Wanted {
            row,
            recording,
            event: Event { start_s, end_s, probability, ..Event::default() },
        });
    }
    wanted.truncate(options.pictures);
    Ok(Page {
        layout: EVALUATION,
        data: pack(&json!({ "evaluation": evaluation, "recording": places })),
        rows: outcomes.len(),
        wanted,
        recordings,
        inputs: vec![results.into()],
    })
}
