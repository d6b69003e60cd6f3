//! A hydrophone's calibration curve.

use std::path::Path;

use super::{Table, key};
use crate::{Error, Result};

const FREQUENCY: &[&str] = &[
    "frequency_hz",
    "freq_hz",
    "f_hz",
    "hz",
    "frequency",
    "freq",
    "frequency_khz",
    "freq_khz",
    "f_khz",
    "khz",
];
/// How the heading of the decibels may start. Makers follow it with the unit, in many spellings.
const DECIBELS: [&str; 4] = ["sens", "fullscale", "rvr", "ocv"];

/// Reads a table of frequencies and decibels, as (Hz, dB) in order of frequency. The decibels are all
/// negative, as sensitivities are, or all positive, as levels of full scale are.
pub fn read_calibration(path: impl AsRef<Path>) -> Result<Vec<(f64, f64)>> {
    let table = Table::read(&path, &[FREQUENCY])?;
    let (frequency, keys): (_, Vec<_>) =
        (table.require(FREQUENCY)?, table.headings().iter().map(|heading| key(heading)).collect());
    let unit_hz = if keys[frequency].ends_with("khz") { 1e3 } else { 1.0 };
    let mut others: Vec<_> =
        (0..keys.len()).filter(|&column| column != frequency && !keys[column].is_empty()).collect();
    if others.len() > 1 {
        others.retain(|&column| DECIBELS.iter().any(|start| keys[column].starts_with(start)));
    }
    let [decibels] = others[..] else {
        return Err(Error::content(path, "a calibration needs exactly one column sensitivity_db"));
    };
    let mut points: Vec<(f64, f64)> = Vec::new();
    for row in table.rows() {
        let (hz, db) = (unit_hz * row.required_number(frequency)?, row.required_number(decibels)?);
        if !(0.0..=1e9).contains(&hz) || !(1.0..=1000.0).contains(&db.abs()) {
            return Err(
                row.error(format_args!("{db} dB at {hz} Hz is no hydrophone's calibration"))
            );
        }
        if points.first().is_some_and(|first| first.1 * db < 0.0) {
            return Err(
                row.error("a curve holds negative sensitivities or positive levels, not both")
            );
        }
        points.push((hz, db));
    }
    points.sort_by(|a, b| a.0.total_cmp(&b.0));
    points.dedup();
    match points.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        Some(pair) => Err(Error::content(path, format!("{} Hz has two values", pair[0].0))),
        None if points.is_empty() => Err(Error::content(path, "the table lists no frequencies")),
        None => Ok(points),
    }
}
