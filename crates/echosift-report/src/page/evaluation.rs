//! The page of an evaluation.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use echosift::Result;
use echosift::evaluate::{Evaluation, Outcome};
use echosift::io::{Event, Location, Locator};
use serde_json::json;

use super::gallery::Wanted;
use super::html::{EVALUATION, Page, pack};
use super::options::ReportOptions;
use super::recordings::Recordings;

pub(super) fn page(results: &Path, options: &ReportOptions) -> Result<Page> {
    let mut first = Evaluation::load(results)?;
    let compared = std::mem::take(&mut first.compared);
    let mut methods: Vec<Evaluation> = [first].into_iter().chain(compared).collect();
    // The surest mistakes are the worst.
    for method in &mut methods {
        method.recordings.sort_by(|a, b| b.answer.probability.total_cmp(&a.answer.probability));
    }
    let outcomes = || methods.iter().flat_map(|method| &method.recordings);
    let names: BTreeSet<&str> = outcomes().map(|outcome| &*outcome.answer.file).collect();
    let names = Vec::from_iter(names);
    let path = |location| match location {
        Location::Missing(error) => Ok(Err(error.cause())),
        other => other.required().map(Ok),
    };
    let found = Locator::new(results, options.page.audio.as_deref()).find_all(&names);
    let paths = found.into_iter().map(path).collect::<Result<_, _>>()?;
    let recordings =
        Recordings::new(names.iter().map(|it| it.to_string()).collect(), paths, &options.page);

    // Methods share the card of a clip. Cards go first to the clips that some method missed or
    // called unknown, and then to the right answers of each class in turn.
    let (mut clips, mut rows, mut turns) = (Vec::new(), HashMap::new(), HashMap::new());
    let mut row_of = |Outcome { answer, truth, .. }: &Outcome| {
        let (start_s, end_s) = (answer.start_s, answer.end_s);
        let recording = names.partition_point(|name| *name < answer.file.as_str());
        let row =
            *rows.entry((recording, start_s.to_bits(), end_s.to_bits())).or_insert(clips.len());
        if row == clips.len() {
            let turn: &mut usize = turns.entry(truth.clone()).or_default();
            *turn += 1;
            let event =
                Event { start_s, end_s, probability: Some(answer.probability), ..Event::default() };
            clips.push((*turn, Wanted { row, recording, event }));
        }
        if answer.label != *truth {
            clips[row].0 = 0;
        }
        row
    };
    let rows: Vec<Vec<usize>> =
        methods.iter().map(|it| it.recordings.iter().map(&mut row_of).collect()).collect();
    let places: Vec<usize> = clips.iter().map(|(_, wanted)| wanted.recording).collect();
    clips.sort_by_key(|(turn, _)| *turn);
    let wanted = clips.into_iter().map(|(_, wanted)| wanted);
    let wanted = wanted.filter(|wanted| recordings.paths[wanted.recording].is_ok());
    let data = json!({ "methods": methods, "rows": rows, "recording": places });
    Ok(Page {
        layout: EVALUATION,
        blocks: vec![("data".into(), pack(&data))],
        rows: methods[0].recordings.len(),
        wanted: wanted.take(options.pictures).collect(),
        named: (0..names.len()).collect(),
        inputs: recordings.paths.iter().flatten().cloned().chain([results.into()]).collect(),
        recordings,
    })
}
