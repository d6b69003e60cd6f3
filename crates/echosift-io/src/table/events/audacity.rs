//! Audacity's label tracks: start, end and text between tabs, with no header.

use crate::table::cells::Cells;
use crate::table::reader::{Parsed, numbered_lines};

fn cells_of(line: &str) -> impl Iterator<Item = &str> {
    line.split('\t').map(|cell| cell.trim_matches([' ', '"']))
}

fn is_number(cell: &str) -> bool {
    cell.replace(',', ".").parse::<f64>().is_ok()
}

fn filled_lines(text: &str) -> impl Iterator<Item = (u64, &str)> {
    numbered_lines(text).filter(|(_, line)| !line.trim().is_empty())
}

pub(super) fn recognises(text: &str) -> bool {
    let times = |line| cells_of(line).take(2).filter(|cell| is_number(cell)).count();
    filled_lines(text).next().is_none_or(|(_, line)| times(line) == 2)
}

pub(super) fn parse(text: &str) -> Result<Parsed, String> {
    let (mut lines, mut cells) = (filled_lines(text).peekable(), Cells::default());
    while let Some((number, line)) = lines.next() {
        if !line.contains('\t') {
            let cause = "is not an Audacity label: start, end and text between tabs";
            return Err(format!("line {number} {cause}"));
        }
        cells_of(line).take(2).for_each(|time| cells.push(text, time));
        let label = line.splitn(3, '\t').nth(2).unwrap_or(&line[..0]);
        // BirdNET adds its confidence.
        let scored = label.rsplit_once('\t').filter(|(_, score)| is_number(score.trim()));
        let (label, score) = scored.unwrap_or((label, &line[..0]));
        // Audacity knows no quotes, but a label that has passed through a spreadsheet may have them.
        match label.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
            Some(inside) => cells.push_with(|cell| cell.push_str(&inside.replace("\"\"", "\""))),
            None => cells.push(text, label),
        }
        cells.push(text, score);
        if let Some((_, band)) = lines.next_if(|(_, line)| cells_of(line).next() == Some("\\")) {
            for edge in cells_of(band).skip(1).take(2) {
                // An edge of -1 is none.
                cells.push(text, if edge.starts_with('-') { &edge[..0] } else { edge });
            }
        }
        cells.end_row(number);
    }
    let headings = ["start_s", "end_s", "label", "score", "low_hz", "high_hz"].map(String::from);
    Ok(Parsed { headings: headings.into(), cells, separator: Some(b'\t') })
}
