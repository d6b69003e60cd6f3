//! NumPy arrays as the library's samples and frames, and back.

use std::ops::Range;

use echosift::detect::{Format, Samples};
use echosift::io::Audio;
use echosift::signal::Frames;
use numpy::ndarray::{ArrayView2, s};
use numpy::{Complex32, PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray2};
use pyo3::prelude::*;

/// An array of (frames, channels), in any memory order. A masked array's mask has the same shape.
pub struct Array<'py> {
    numbers: Numbers<PyReadonlyArray2<'py, f32>, PyReadonlyArray2<'py, Complex32>>,
    mask: Option<PyReadonlyArray2<'py, bool>>,
}

enum Numbers<R, C> {
    Real(R),
    Complex(C),
}

impl<'py> FromPyObject<'_, 'py> for Array<'py> {
    type Error = PyErr;

    fn extract(array: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let numbers = match array.extract() {
            Ok(real) => Numbers::Real(real),
            Err(_) => Numbers::Complex(array.extract()?),
        };
        let mask = array.getattr_opt("mask")?.map(|mask| mask.extract()).transpose()?;
        Ok(Self { numbers, mask })
    }
}

impl Array<'_> {
    /// The samples, which are not copied and may be read without the GIL.
    pub fn at(&self, rate: f64) -> View<'_> {
        let numbers = match &self.numbers {
            Numbers::Real(array) => Numbers::Real(array.as_array()),
            Numbers::Complex(array) => Numbers::Complex(array.as_array()),
        };
        View { rate, numbers, mask: self.mask.as_ref().map(|mask| mask.as_array()) }
    }
}

/// The rate and samples of an [`Array`].
pub struct View<'a> {
    rate: f64,
    numbers: Numbers<ArrayView2<'a, f32>, ArrayView2<'a, Complex32>>,
    mask: Option<ArrayView2<'a, bool>>,
}

impl Samples for View<'_> {
    fn format(&self) -> Format {
        let (channels, complex) = match self.numbers {
            Numbers::Real(array) => (array.ncols(), false),
            Numbers::Complex(array) => (array.ncols(), true),
        };
        Format { rate: self.rate, channels, complex }
    }

    fn frames(&self) -> usize {
        match self.numbers {
            Numbers::Real(array) => array.nrows(),
            Numbers::Complex(array) => array.nrows(),
        }
    }

    fn append(&self, channel: usize, frames: Range<usize>, into: &mut Vec<f32>) {
        match self.numbers {
            Numbers::Real(array) => {
                let column = array.slice(s![frames, channel]);
                match column.as_slice() {
                    Some(contiguous) => into.extend_from_slice(contiguous),
                    None => into.extend((0..column.len()).map(|frame| column[frame])),
                }
            }
            Numbers::Complex(array) => {
                into.extend(array.slice(s![frames, channel]).iter().flat_map(|it| [it.re, it.im]))
            }
        }
    }

    fn missing(&self, channel: usize) -> Vec<Range<usize>> {
        let mut runs = Vec::<Range<usize>>::new();
        let flags = self.mask.iter().flat_map(|mask| mask.column(channel));
        for (frame, _) in flags.enumerate().filter(|(_, masked)| **masked) {
            match runs.last_mut() {
                Some(run) if run.end == frame => run.end += 1,
                _ => runs.push(frame..frame + 1),
            }
        }
        runs
    }
}

/// An array that a dataset can own. It takes the GIL for each piece that is read of it.
pub struct Owned {
    array: Py<PyAny>,
    format: Format,
    frames: usize,
}

impl Owned {
    pub fn new(array: Bound<'_, PyAny>, rate: f64) -> PyResult<Self> {
        let borrowed: Array<'_> = array.extract()?;
        let (format, frames) = (borrowed.at(rate).format(), borrowed.at(rate).frames());
        Ok(Self { array: array.unbind(), format, frames })
    }
}

impl Samples for Owned {
    fn format(&self) -> Format {
        self.format
    }

    fn frames(&self) -> usize {
        self.frames
    }

    fn append(&self, channel: usize, frames: Range<usize>, into: &mut Vec<f32>) {
        Python::attach(|py| {
            let array: Array<'_> = self.array.extract(py).expect("it was such an array when taken");
            array.at(self.format.rate).append(channel, frames, into);
        });
    }
}

/// Appends `audio` to `values` a frame at a time.
pub fn interleave(audio: &Audio, values: &mut Vec<f32>) {
    if let [only] = &audio.channels[..] {
        return values.extend_from_slice(only);
    }
    let (start, width) = (values.len(), audio.values_per_frame());
    let stride = width * audio.channels.len();
    values.resize(start + audio.frames() * stride, 0.0);
    for (index, channel) in audio.channels.iter().enumerate() {
        for part in 0..width {
            let targets = values[start..].iter_mut().skip(index * width + part).step_by(stride);
            targets
                .zip(channel.iter().skip(part).step_by(width))
                .for_each(|(to, from)| *to = *from);
        }
    }
}

/// Interleaved values as an array of (frames,) or (frames, channels), which takes them over.
pub fn samples_array(
    py: Python<'_>,
    values: Vec<f32>,
    format: Format,
) -> PyResult<Bound<'_, PyAny>> {
    let mut array = PyArray1::from_vec(py, values).into_any();
    if format.complex {
        array = array.call_method1("view", ("complex64",))?;
    }
    match format.channels {
        1 => Ok(array),
        channels => array.call_method1("reshape", (-1, channels)),
    }
}

pub fn audio_array<'py>(py: Python<'py>, audio: &Audio) -> PyResult<Bound<'py, PyAny>> {
    let mut values = Vec::new();
    interleave(audio, &mut values);
    samples_array(py, values, Format::of(audio))
}

pub fn frames_array(py: Python<'_>, frames: Frames) -> PyResult<Bound<'_, PyArray2<f32>>> {
    let shape = [frames.len(), frames.width];
    PyArray1::from_vec(py, frames.values).reshape(shape)
}
