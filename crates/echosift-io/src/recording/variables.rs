//! Picks the samples and the rate among the variables of a NumPy archive or MATLAB file.

use std::io;

use super::array::describe;
use super::options::ReadOptions;
use crate::error::{invalid, refuse};
use crate::table::key;
use crate::{limits, message};

/// An array is plainly the recording if it is this many times as large as any other.
const DOMINANCE: u64 = 16;
/// How many structs deep the search goes.
pub(super) const DEEPEST: usize = 8;

/// A variable of numbers. `place` says how to read it.
pub(super) struct Variable<T> {
    /// With the structs around it, as in `rec.x`.
    pub name: String,
    pub shape: Vec<u64>,
    /// Its value, if it is one real number.
    pub scalar: Option<f64>,
    pub place: T,
}

pub(super) fn check_count(count: usize) -> io::Result<()> {
    if count > limits::PARTS {
        refuse!("it has more variables than the limit of {}", limits::PARTS);
    }
    Ok(())
}

pub(super) fn elements(shape: &[u64]) -> u64 {
    shape.iter().fold(1, |product, side| product.saturating_mul(*side))
}

pub(super) fn names_rate(name: &str) -> bool {
    const NAMES: [&str; 13] = [
        "fs",
        "sr",
        "rate",
        "srate",
        "samplerate",
        "samplingrate",
        "samprate",
        "fsamp",
        "fsample",
        "samplefreq",
        "samplingfreq",
        "samplefrequency",
        "samplingfrequency",
    ];
    NAMES.contains(&key(name).trim_end_matches("hz"))
}

/// The seconds in a unit of the times that go by this name, if it is a name for times.
pub(super) fn time_unit(name: &str) -> Option<f64> {
    let name = key(name);
    match name.strip_prefix("time").or(name.strip_prefix('t')).unwrap_or(&name) {
        "" | "s" if !name.starts_with('t') => None,
        "" | "s" | "sec" | "secs" | "seconds" | "vec" | "vector" | "axis" => Some(1.0),
        "ms" | "milliseconds" => Some(1e-3),
        "us" | "µs" | "μs" | "microseconds" => Some(1e-6),
        _ => None,
    }
}

impl<T> Variable<T> {
    /// The struct that holds it, and its own name.
    fn split_name(&self) -> (&str, &str) {
        self.name.rsplit_once('.').unwrap_or(("", &self.name))
    }
}

fn list<T>(variables: &[&Variable<T>]) -> String {
    let each = variables
        .iter()
        .take(12)
        .map(|variable| format!("{} ({})", variable.name, describe(&variable.shape)));
    each.chain((variables.len() > 12).then(|| "...".into())).collect::<Vec<_>>().join(", ")
}

/// The variable that holds the samples, and their rate if the file has it.
pub(super) fn choose<'a, T>(
    variables: &'a [Variable<T>],
    options: &ReadOptions,
) -> io::Result<(&'a Variable<T>, Option<f64>)> {
    let mut arrays: Vec<_> =
        variables.iter().filter(|variable| elements(&variable.shape) > 1).collect();
    if arrays.is_empty() {
        refuse!("it holds no array of numbers");
    }
    arrays.sort_by_key(|array| std::cmp::Reverse(elements(&array.shape)));
    let matching = |keep: &dyn Fn(&Variable<T>) -> bool| {
        arrays.iter().copied().filter(|array| keep(array)).collect::<Vec<_>>()
    };
    let candidates = match &options.variable {
        Some(name) if arrays.iter().any(|array| array.name == *name) => {
            matching(&|array| array.name == *name)
        }
        Some(name) => {
            matching(&|array| array.split_name().1 == name || array.split_name().0 == name)
        }
        None => matching(&|array| arrays.len() == 1 || time_unit(array.split_name().1).is_none()),
    };
    let samples = match (&candidates[..], &options.variable) {
        ([only], _) => only,
        ([largest, next, ..], _)
            if elements(&largest.shape) / DOMINANCE >= elements(&next.shape) =>
        {
            largest
        }
        ([], Some(name)) => refuse!("it has no array {name}; its arrays are {}", list(&arrays)),
        _ => {
            return Err(invalid(message![
                format!("it holds several arrays, {}; ", list(&arrays)),
                "name the recording with `variable`"
            ]));
        }
    };

    let mut rates: Vec<_> = variables
        .iter()
        .filter(|variable| variable.scalar.is_some() && names_rate(variable.split_name().1))
        .collect();
    let beside = |rate: &&Variable<T>| rate.split_name().0 == samples.split_name().0;
    if rates.iter().any(beside) {
        rates.retain(beside);
    }
    match rates.iter().find(|other| other.scalar != rates[0].scalar) {
        None => Ok((samples, rates.first().and_then(|rate| rate.scalar))),
        Some(_) if options.rate.is_some() => Ok((samples, None)),
        Some(other) => Err(invalid(message![
            format!("{} and {} give different rates; ", rates[0].name, other.name),
            "say which is right with `rate`"
        ])),
    }
}
