//! How the levels of each band are spread over time, in memory that does not grow with it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use echosift_io::{Cell, Column, Kind, Output, TableWriter, Target};

use super::{Band, Levels};
use crate::error::failure;
use crate::{Result, output_format};

/// The percentiles in a table.
pub const PERCENTILES: [u8; 9] = [1, 5, 10, 25, 50, 75, 90, 95, 99];
/// The classes of a histogram in a decibel.
const CLASSES_A_DB: f64 = 20.0;

/// The time that one band of one channel spent at each level.
#[derive(Clone, Debug, PartialEq)]
pub struct Histogram {
    /// The channel, counted from 1.
    pub channel: usize,
    /// The band.
    pub band: Band,
    /// All its time.
    pub seconds: f64,
    energy: f64,
    first_class: i32,
    classes: Vec<f32>,
}

impl Histogram {
    fn add(&mut self, level_db: f64, seconds: f64) {
        let class = (level_db * CLASSES_A_DB).round() as i32;
        if self.classes.is_empty() || class < self.first_class {
            let more = if self.classes.is_empty() { 0 } else { self.first_class - class };
            self.classes.splice(..0, std::iter::repeat_n(0.0, more as usize));
            self.first_class = class;
        }
        let at = (class - self.first_class) as usize;
        self.classes.resize(self.classes.len().max(at + 1), 0.0);
        self.classes[at] += seconds as f32;
        self.seconds += seconds;
        self.energy += seconds * 10f64.powf(level_db / 10.0);
    }

    /// Each level that it had, from the lowest up, and for how many seconds.
    pub fn levels(&self) -> impl Iterator<Item = (f64, f64)> {
        let classes =
            (self.first_class..).zip(&self.classes).filter(|(_, seconds)| **seconds > 0.0);
        classes.map(|(class, seconds)| (f64::from(class) / CLASSES_A_DB, f64::from(*seconds)))
    }

    /// The level of its mean power: the equivalent continuous level.
    pub fn mean_db(&self) -> f64 {
        10.0 * (self.energy / self.seconds).log10()
    }

    /// The level that it was at or under for this share of the time, in percent.
    pub fn percentile_db(&self, percent: f64) -> f64 {
        let mut left = percent / 100.0 * self.levels().map(|(_, seconds)| seconds).sum::<f64>();
        let mut found = f64::NAN;
        for (level, seconds) in self.levels() {
            (found, left) = (level, left - seconds);
            if left <= 1e-9 {
                break;
            }
        }
        found
    }
}

/// The histograms of all bands and channels.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Distribution {
    /// By channel and edges. The bits of positive numbers sort as they do.
    histograms: BTreeMap<(usize, u64, u64), Histogram>,
    /// Whether the levels are re 1 µPa, and not re full scale.
    pub calibrated: bool,
}

impl Distribution {
    /// Counts an interval in, by its length.
    pub fn add(&mut self, levels: &Levels) {
        let (channel, seconds) = (levels.channel, levels.end_s - levels.start_s);
        self.calibrated = levels.calibrated;
        for (band, level) in levels.each().filter_map(|(band, level)| Some((band, level?))) {
            let empty = || Histogram {
                channel,
                band,
                seconds: 0.0,
                energy: 0.0,
                first_class: 0,
                classes: Vec::new(),
            };
            let key = (channel, band.low_hz.to_bits(), band.high_hz.to_bits());
            self.histograms.entry(key).or_insert_with(empty).add(level.into(), seconds);
        }
    }

    /// Each channel's bands in turn, from the lowest up.
    pub fn histograms(&self) -> impl Iterator<Item = &Histogram> {
        self.histograms.values()
    }

    /// Writes a row for each band and channel, with its mean and [`PERCENTILES`].
    pub fn save(&self, target: Target, inputs: &[PathBuf]) -> Result<()> {
        let path = target.path().to_owned();
        let format = output_format(&path)?;
        let names = ["low_hz", "centre_hz", "high_hz", "analysed_s", "mean_db"].map(String::from);
        let names = names.into_iter().chain(PERCENTILES.map(|percent| format!("p{percent}_db")));
        let numbers = names.map(|name| Column::new(name, Kind::Number));
        let columns = [Column::new("channel", Kind::Integer)].into_iter().chain(numbers).collect();
        let output = Output::create(target.holding("a table of percentiles"), inputs)?;
        let mut table = TableWriter::new(output, format, columns).map_err(failure(&path))?;
        for histogram @ Histogram { channel, band, seconds, .. } in self.histograms() {
            let [seconds, mean] =
                [*seconds, histogram.mean_db()].map(|it| (it * 100.0).round() / 100.0);
            let mut row = vec![Cell::from(*channel)];
            row.extend([band.low_hz, band.centre_hz, band.high_hz, seconds, mean].map(Cell::from));
            row.extend(
                PERCENTILES.map(|percent| Cell::from(histogram.percentile_db(percent.into()))),
            );
            table.write(&row).map_err(failure(&path))?;
        }
        Ok(table.finish().map_err(failure(&path))?.finish()?)
    }
}
