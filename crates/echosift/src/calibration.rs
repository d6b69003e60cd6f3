//! From samples to pressure.

use std::path::PathBuf;

use echosift_io::message;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// What turns samples into pressure: the level at full scale, or the parts that it follows from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args), command(next_help_heading = "Levels"))]
#[serde(default)]
pub struct Calibration {
    /// The level of a full-scale sample in dB re 1 µPa, as a SoundTrap states it; adds level_db.
    #[cfg_attr(feature = "clap", arg(long, value_name = "DB", allow_negative_numbers = true))]
    pub full_scale: Option<f64>,

    /// The hydrophone's sensitivity in dB re 1 V/µPa, a negative number; adds level_db.
    #[cfg_attr(feature = "clap", arg(long, value_name = "DB", allow_negative_numbers = true))]
    pub sensitivity: Option<f64>,

    /// A table of the sensitivity by frequency (frequency_hz,sensitivity_db); adds level_db.
    #[cfg_attr(feature = "clap", arg(long, value_name = "CURVE.csv"))]
    pub calibration: Option<PathBuf>,

    /// The gain between hydrophone and converter, with a sensitivity [default: 0]
    #[cfg_attr(feature = "clap", arg(long, value_name = "DB", allow_negative_numbers = true))]
    pub gain: Option<f64>,

    /// The voltage of a full-scale sample, with a sensitivity [default: 1]
    #[cfg_attr(feature = "clap", arg(long, value_name = "V"))]
    pub peak_volts: Option<f64>,
}

impl Calibration {
    pub(crate) fn validate(&self) -> Result<()> {
        Error::require(&[
            (
                self.full_scale.is_none() || self.sensitivity.is_none(),
                "give `full_scale` or `sensitivity`, not both",
            ),
            (
                self.calibration.is_none() || self.full_scale_db().is_none(),
                "`calibration` takes the place of `sensitivity` and `full_scale`",
            ),
            (
                self.sensitivity.is_some() || self.calibration.is_some() || !self.has_converter(),
                "`gain` and `peak_volts` go with `sensitivity` or `calibration`",
            ),
            (
                self.sensitivity.is_none_or(|db| db < 0.0),
                "`sensitivity` is negative; a positive figure, such as a SoundTrap's, is `full_scale`",
            ),
            (
                self.full_scale.is_none_or(|db| db > 0.0),
                "`full_scale` is positive; a negative figure is `sensitivity`",
            ),
            (
                self.full_scale_db().is_none_or(f64::is_finite) && self.converter_db().is_finite(),
                "the calibration must be finite, and `peak_volts` above 0",
            ),
        ])
    }

    fn has_converter(&self) -> bool {
        self.gain.is_some() || self.peak_volts.is_some()
    }

    /// The hydrophone's voltage at full scale, in dB re 1 V.
    fn converter_db(&self) -> f64 {
        20.0 * self.peak_volts.unwrap_or(1.0).log10() - self.gain.unwrap_or(0.0)
    }

    /// The level of a sample of 1, unless a curve gives it: `20 log10(peak volts) - sensitivity - gain`.
    pub fn full_scale_db(&self) -> Option<f64> {
        self.full_scale.or(self.sensitivity.map(|db| self.converter_db() - db))
    }

    /// Whether levels can be given in dB re 1 µPa.
    pub fn is_given(&self) -> bool {
        self.calibration.is_some() || self.full_scale_db().is_some()
    }

    /// The response, for which the curve is read if there is one.
    pub fn response(&self) -> Result<Option<Response>> {
        let Some(path) = &self.calibration else {
            return Ok(self.full_scale_db().map(|db| Response { points: vec![(0.0, db)] }));
        };
        let mut points = echosift_io::read_calibration(path)?;
        if points[0].1 < 0.0 {
            points.iter_mut().for_each(|(_, db)| *db = self.converter_db() - *db);
        } else if self.has_converter() {
            let path = path.display();
            return Err(Error::Usage(message![
                format!("{path} holds levels of full scale, "),
                "which have `gain` and `peak_volts` in them already"
            ]));
        }
        Ok(Some(Response { points }))
    }
}

/// The level of a full-scale sample at each frequency.
#[derive(Clone, Debug, PartialEq)]
pub struct Response {
    /// Hertz and dB re 1 µPa, in order of frequency. There is at least one.
    points: Vec<(f64, f64)>,
}

impl Response {
    /// The level of a sample of 1. It runs straight from point to point, and is level beyond them.
    pub fn full_scale_db(&self, hz: f64) -> f64 {
        let after = self.points.partition_point(|point| point.0 <= hz);
        match self.points[after.saturating_sub(1)..self.points.len().min(after + 1)] {
            [(low, from), (high, to)] => from + (to - from) * (hz - low) / (high - low),
            ref end => end[0].1,
        }
    }

    /// What turns a mean square of samples into one of micropascals.
    pub fn gain(&self, hz: f64) -> f64 {
        10f64.powf(self.full_scale_db(hz) / 10.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_curve_runs_straight_between_its_points_and_level_beyond() {
        let response = Response { points: vec![(100.0, 160.0), (300.0, 170.0)] };
        assert_eq!(
            [0.0, 100.0, 150.0, 300.0, 1e4].map(|hz| response.full_scale_db(hz)),
            [160.0, 160.0, 162.5, 170.0, 170.0]
        );
    }

    #[test]
    fn the_full_scale_level_follows_from_its_parts() {
        let parts = Calibration {
            sensitivity: Some(-165.0),
            gain: Some(12.0),
            peak_volts: Some(10.0),
            ..Calibration::default()
        };
        assert_eq!(parts.full_scale_db(), Some(173.0));
        assert!(Calibration { sensitivity: Some(176.0), ..parts }.validate().is_err());
    }
}
