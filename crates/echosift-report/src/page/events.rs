//! The page of a table of events or labels.

use std::collections::BTreeSet;
use std::path::Path;

use echosift::io::{EFFORT_TABLE, Event, EventWriter, TableFormat, event_columns, name_of};
use echosift::{Error, Progress, Result};
use serde_json::json;
use xxhash_rust::xxh3::xxh3_64;

use super::gallery::Wanted;
use super::html::{EVENTS, Page, pack, pack_bytes};
use super::options::ReportOptions;
use super::rows::{BULK, NOTE, Rows};

/// The most rows of a page. A browser holds them all at once.
const MOST_ROWS: usize = 2_000_000;
/// When not all rows can have a card, one card in this many goes to the lower scores.
const SPREAD_EVERY: usize = 4;

pub(super) fn page(
    results: &Path,
    options: &ReportOptions,
    progress: &dyn Progress,
) -> Result<Page> {
    let mut events = Vec::new();
    let keep = |event: &Event| events.extend((events.len() < MOST_ROWS).then(|| event.clone()));
    let rows = Rows::read(results, &options.page, progress, keep)?;
    if rows.len() > MOST_ROWS {
        let cause = format!(
            "a report holds at most {MOST_ROWS} rows, and it has {}; open it with `echosift review`",
            rows.len()
        );
        return Err(Error::Data(cause.into()).in_file(results));
    }
    // The reviewed table is saved wherever the browser likes, and must still lead to the sound and
    // to the effort.
    let in_full = |path: &Path| std::path::absolute(path).ok().map(|path| name_of(&path));
    let paths = &rows.recordings.paths;
    let names: Vec<_> = paths.iter().map(|path| in_full(path.as_ref().ok()?)).collect();
    for (row, event) in events.iter_mut().enumerate() {
        if let Some(name) = &names[rows.place(row)] {
            event.file.clone_from(name);
        }
    }
    let efforts: Vec<&Path> = rows.timeline.effort_tables().collect();
    let effort = efforts.first().filter(|_| efforts.len() == 1).and_then(|path| in_full(path));

    let table = csv(&events).map_err(|cause| echosift::io::Error::system(results, cause))?;
    let labels: Vec<&str> = events.iter().map(|it| it.label.as_deref().unwrap_or("")).collect();
    let verdicts: Vec<_> = events.iter().map(|event| event.verdict).collect();
    let identity = serde_json::to_vec(&(xxh3_64(table.as_bytes()), labels, verdicts));
    let data = json!({
        "table": rows.about,
        // Tells this table from any other, for the browser's store of verdicts.
        "id": format!("{:016x}", xxh3_64(&identity.expect("these are plain data"))),
        "stem": results.file_stem().unwrap_or_default().to_string_lossy(),
        "effort": effort,
        "lines": lines(&table),
    });
    let mut blocks = vec![("data".into(), pack(&data))];
    let columns = rows.columns().into_iter();
    blocks.extend(columns.map(|(name, bytes)| (format!("column-{name}"), pack_bytes(bytes))));

    // Rows that await a verdict go first, so a report on a reviewed table moves on to new ones.
    let ranking = rows.ranking().iter().map(|&row| row as usize);
    let found = ranking.filter(|&row| paths[rows.place(row)].is_ok());
    let (open, judged): (Vec<usize>, Vec<usize>) =
        found.partition(|&row| events[row].verdict.is_none());
    let chosen =
        best_and_spread(open.len()).map(|rank| open[rank]).chain(judged).take(options.pictures);
    let wanted =
        chosen.map(|row| Wanted { row, recording: rows.place(row), event: events[row].clone() });
    Ok(Page {
        layout: EVENTS,
        blocks,
        rows: events.len(),
        wanted: wanted.collect(),
        named: (0..events.len())
            .map(|row| rows.place(row))
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect(),
        inputs: rows.timeline.inputs().map(Into::into).collect(),
        recordings: rows.recordings,
    })
}

/// The table as CSV, without the columns that the page adds when it is downloaded.
fn csv(events: &[Event]) -> std::io::Result<String> {
    let mut columns = event_columns(events);
    columns.retain(|name| !["label", "verdict", NOTE, BULK, EFFORT_TABLE].contains(&name.as_str()));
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
