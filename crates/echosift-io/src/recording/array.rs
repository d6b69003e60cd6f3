//! A stored matrix as a recording: which of its axes is time, and at what rate.

use std::io;

use super::format::Format;
use super::opened::Opened;
use super::options::{ReadOptions, TimeAxis, check_channels};
use super::samples::{Imaginary, Run, Samples};
use super::store::Store;
use crate::error::{invalid, refuse};
use crate::{Message, message};

/// A numeric array in a [`Store`].
#[derive(Clone, Debug)]
pub(super) struct Array {
    /// As NumPy or MATLAB shows it.
    pub shape: Vec<u64>,
    /// Whether the first index runs fastest, as in Fortran and MATLAB.
    pub column_major: bool,
    pub real: Run,
    pub imaginary: Imaginary,
}

/// A shape read as frames and channels.
pub(super) struct Axes {
    pub frames: u64,
    pub channels: usize,
    pub time: TimeAxis,
}

pub(super) fn describe(shape: &[u64]) -> String {
    shape.iter().map(u64::to_string).collect::<Vec<_>>().join(" x ")
}

/// The rate to use, with a warning if the user overrules the `stored` one.
pub(super) fn rate_of(
    stored: Option<f64>,
    options: &ReadOptions,
) -> io::Result<(f64, Option<Message>)> {
    let Some(rate) = options.rate.or(stored) else {
        return Err(invalid("the file does not say its sample rate; give it with `rate`"));
    };
    let overruled = stored.filter(|stored| *stored != rate);
    Ok((
        rate,
        overruled.map(|stored| {
            message![format!("it says {stored} Hz, "), "and is read at `rate`", format!(" {rate}")]
        }),
    ))
}

impl Axes {
    pub fn of(shape: &[u64], options: &ReadOptions) -> io::Result<Self> {
        let described = describe(shape);
        let mut sides = shape.to_vec();
        if sides.len() > 2 {
            sides.retain(|side| *side != 1);
        }
        let (rows, columns, time) = match sides[..] {
            _ if shape.contains(&0) => refuse!("the array is empty"),
            [] => refuse!("it holds one number, not a recording"),
            [length] => (length, 1, TimeAxis::Rows),
            [rows, columns] => match options.time_axis {
                Some(time) => (rows, columns, time),
                None if rows / 2 >= columns => (rows, columns, TimeAxis::Rows),
                None if columns / 2 >= rows => (rows, columns, TimeAxis::Columns),
                None => {
                    return Err(invalid(message![
                        format!("either side of a {described} array could be time; "),
                        "say which with `time_axis` rows or columns"
                    ]));
                }
            },
            _ => refuse!("a {described} array has more axes than time and channel"),
        };
        let (frames, channels) =
            if time == TimeAxis::Rows { (rows, columns) } else { (columns, rows) };
        match check_channels(channels) {
            Ok(channels) => Ok(Self { frames, channels, time }),
            Err(cause) => refuse!("in a {described} array, {cause}"),
        }
    }
}

impl Array {
    /// Opens the array, of whose `store` only `length` bytes exist.
    pub fn open(
        &self,
        store: Box<dyn Store>,
        length: u64,
        format: Format,
        rate: Option<f64>,
        options: &ReadOptions,
    ) -> io::Result<Opened> {
        let Axes { frames: claimed, channels, time } = Axes::of(&self.shape, options)?;
        let planar = channels > 1 && self.column_major == (time == TimeAxis::Rows);
        let held = |run: Run| length.saturating_sub(run.offset) / run.encoding.bytes() as u64;
        let samples = match self.imaginary {
            Imaginary::None => held(self.real),
            Imaginary::Paired => held(self.real) / 2,
            Imaginary::Apart(imaginary) => held(imaginary),
        };
        let frames = claimed.min(samples / channels as u64);
        if frames < claimed && (planar || frames == 0) {
            refuse!(
                "the file is too short for the {} array that its header claims",
                describe(&self.shape)
            );
        }
        let (rate, warning) = rate_of(rate, options)?;
        let source = Samples::new(store, self.real, self.imaginary, planar.then_some(frames));
        let mut opened = Opened::new(format, rate, channels, Some(frames), source);
        opened.info.warnings.extend(warning);
        opened.info.complex = !matches!(self.imaginary, Imaginary::None);
        opened
            .info
            .warnings
            .extend((frames < claimed).then(|| super::chunks::recovery_warning(claimed, frames)));
        Ok(opened)
    }
}
