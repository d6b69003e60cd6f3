//! The page of a table of events or labels.

use std::collections::BTreeSet;
use std::path::Path;

use echosift::io::{
    Event, EventWriter, LONGEST_S, TableFormat, Verdict, effort_beside, event_columns, name_of,
    read_effort_rows, read_events,
};
use echosift::{Error, Progress, Result};
use serde::Serialize;
use xxhash_rust::xxh3::xxh3_64;

use super::ReportOptions;
use super::gallery::{Recordings, Wanted};
use super::html::{EVENTS, Page, pack};
use super::timeline::Timeline;

/// The most rows of a page. A browser holds them all at once.
const MOST_ROWS: usize = 2_000_000;
/// When not all rows can have a card, one card in this many goes to the lower scores.
const SPREAD_EVERY: usize = 4;

/// What the script needs. Each list has an entry for each row, in the table's order.
#[derive(Serialize)]
struct Data<'a> {
    /// Tells this table from any other, for the browser's store of verdicts.
    id: String,
    /// The results' name without its extension.
    stem: String,
    /// The table as CSV, heading first, without `label` and `verdict`: the page adds those.
    lines: Vec<&'a str>,
    /// The column that ranks the rows, if any does.
    ranked_by: Option<&'static str>,
    /// The rows from the highest score down.
    ranking: &'a [usize],
    score: Vec<Option<f64>>,
    low_hz: Vec<Option<f64>>,
    high_hz: Vec<Option<f64>>,
    label: Vec<&'a str>,
    verdict: Vec<Option<Verdict>>,
    recording: &'a [usize],
    timeline: Timeline,
}

pub(super) fn page(
    results: &Path,
    options: &ReportOptions,
    progress: &dyn Progress,
) -> Result<Page> {
    let mut events = read_events(results)?;
    if events.len() > MOST_ROWS {
        let cause = format!(
            "a report holds at most {MOST_ROWS} rows, and it has {}; split it",
            events.len()
        );
        return Err(Error::Data(cause).in_file(results));
    }
    if let Some(Event { start_s, .. }) = events.iter().find(|event| event.start_s.abs() > LONGEST_S)
    {
        let cause = format!(
            "a row starts at {start_s:e} s; times must count from the start of the recording"
        );
        return Err(Error::Data(cause).in_file(results));
    }
    let effort = options.effort.clone().or_else(|| effort_beside(results));
    let stretches = effort.as_deref().map(read_effort_rows).transpose()?;
    let analysed = stretches.iter().flatten().filter(|stretch| stretch.analysed);
    let names =
        analysed.map(|row| &*row.stretch.file).chain(events.iter().map(|event| &*event.file));
    let mut recordings = Recordings::find(names, results, options.audio.as_deref())?;
    let places: Vec<usize> = events.iter().map(|event| recordings.place(&event.file)).collect();
    let timeline =
        Timeline::new(&events, &places, stretches, results, &mut recordings, options, progress)?;

    // The reviewed table is saved wherever the browser likes, and must still lead to the sound.
    for (event, &place) in events.iter_mut().zip(&places) {
        if let Ok(path) = &recordings.found[place] {
            event.file = name_of(path);
        }
    }
    let (ranked_by, score) = scores(&events);
    let mut ranking: Vec<usize> = (0..events.len()).collect();
    ranking.sort_by(|&a, &b| score[b].unwrap_or(f64::MIN).total_cmp(&score[a].unwrap_or(f64::MIN)));
    let table = csv(&events).map_err(|cause| echosift::io::Error::system(results, cause))?;
    let label: Vec<&str> =
        events.iter().map(|event| event.label.as_deref().unwrap_or("")).collect();
    let verdict: Vec<_> = events.iter().map(|event| event.verdict).collect();
    let identity = serde_json::to_vec(&(xxh3_64(table.as_bytes()), &label, &verdict));
    let data = Data {
        id: format!("{:016x}", xxh3_64(&identity.expect("these are plain data"))),
        stem: results.file_stem().unwrap_or_default().to_string_lossy().into(),
        lines: lines(&table),
        ranked_by,
        ranking: &ranking,
        score,
        low_hz: events.iter().map(|event| event.low_hz).collect(),
        high_hz: events.iter().map(|event| event.high_hz).collect(),
        label,
        verdict,
        recording: &places,
        timeline,
    };

    // Rows that await a verdict go first, so a report on a reviewed table moves on to new ones.
    let found = ranking.iter().filter(|&&row| recordings.found[places[row]].is_ok());
    let (open, judged): (Vec<usize>, Vec<usize>) =
        found.partition(|&&row| events[row].verdict.is_none());
    let rows =
        best_and_spread(open.len()).map(|rank| open[rank]).chain(judged).take(options.pictures);
    let wanted = rows.map(|row| Wanted { row, recording: places[row], event: events[row].clone() });
    Ok(Page {
        layout: EVENTS,
        data: pack(&data),
        rows: events.len(),
        wanted: wanted.collect(),
        recordings,
        inputs: [results.into()].into_iter().chain(effort).collect(),
    })
}

/// The column that ranks the rows, and its values. A table of labels has only probabilities.
fn scores(events: &[Event]) -> (Option<&'static str>, Vec<Option<f64>>) {
    let column = |value: fn(&Event) -> Option<f64>| events.iter().map(value).collect::<Vec<_>>();
    let columns = [
        ("score", column(|event| event.score)),
        ("probability", column(|event| event.probability)),
    ];
    let filled = columns.into_iter().find(|(_, values)| values.iter().any(Option::is_some));
    filled.map_or((None, vec![None; events.len()]), |(name, values)| (Some(name), values))
}

fn csv(events: &[Event]) -> std::io::Result<String> {
    let mut columns = event_columns(events);
    columns.retain(|name| name != "label" && name != "verdict");
    let mut writer = EventWriter::new(Vec::new(), TableFormat::Csv, &columns, &[])?;
    events.iter().try_for_each(|event| writer.write(event))?;
    String::from_utf8(writer.finish()?).map_err(std::io::Error::other)
}

/// The rows of CSV text, in which a quoted cell may hold a line break.
fn lines(table: &str) -> Vec<&str> {
    let (mut lines, mut start, mut quoted) = (Vec::new(), 0, false);
    for (at, mark) in table.match_indices(['"', '\n']) {
        quoted ^= mark == "\"";
        if mark == "\n" && !quoted {
            lines.push(&table[start..at]);
            start = at + 1;
        }
    }
    lines
}

/// Every rank once: mostly from the top, but with some from all the way down wherever the list is
/// cut. Those show how precision falls with the score.
fn best_and_spread(count: usize) -> impl Iterator<Item = usize> {
    /// Multiples of this, less their whole parts, fill the range from 0 to 1 evenly at any length.
    const GOLDEN: f64 = 0.618_033_988_749_895;
    let mut left: BTreeSet<usize> = (0..count).collect();
    (1..).map_while(move |turn: usize| {
        let share = if turn.is_multiple_of(SPREAD_EVERY) {
            ((turn / SPREAD_EVERY) as f64 * GOLDEN).fract()
        } else {
            0.0
        };
        let rank = *left.range((share * count as f64) as usize..).next().or(left.first())?;
        left.take(&rank)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_cut_has_the_best_rows_and_some_of_every_tenth() {
        let mut all: Vec<usize> = best_and_spread(10_000).collect();
        let first = &all[..200];
        assert!((0..150).all(|rank| first.contains(&rank)));
        assert!(
            (1..10).all(|tenth| first.iter().filter(|rank| *rank / 1000 == tenth).count() >= 4)
        );
        all.sort_unstable();
        assert!(all.into_iter().eq(0..10_000));
    }

    #[test]
    fn a_quoted_line_break_stays_in_its_row() {
        assert_eq!(lines("a,b\n\"x\n\"\"y\",2\n"), ["a,b", "\"x\n\"\"y\",2"]);
    }
}
