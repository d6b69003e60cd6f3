//! MAT-files of version 7.3, which are HDF5 files with their axes reversed.

use std::io;
use std::path::Path;

use hdf5_reader::group::Group;
use hdf5_reader::{
    ByteOrder, Dataset, Datatype, H5Type, Hdf5File, OpenOptions, SliceInfo, SliceInfoElem,
};

use super::array::{Axes, describe, rate_of};

use super::SampleFormat;
use super::format::Format;
use super::opened::{Opened, Source};
use super::options::ReadOptions;
use super::pcm::{Encoding, deinterleave};
use super::unpack::check_deflated;
use super::variables::{DEEPEST, Variable, check_count, choose, elements};
use crate::error::{invalid, refuse};
use crate::limits;

/// Samples that are asked of the file at a time.
const BLOCK_SAMPLES: usize = 1 << 20;

fn failure(error: hdf5_reader::error::Error) -> io::Error {
    invalid(format!("the MATLAB 7.3 file cannot be read: {error}"))
}

/// How a dataset's numbers are stored, and whether they are complex.
fn encoding(datatype: &Datatype) -> Option<(Encoding, bool)> {
    let (format, order) = match datatype {
        Datatype::FixedPoint { size, signed: true, byte_order } => {
            (SampleFormat::signed((*size).into()), byte_order)
        }
        Datatype::FixedPoint { size, byte_order, .. } => {
            (SampleFormat::unsigned((*size).into()), byte_order)
        }
        Datatype::FloatingPoint { size, byte_order } => {
            (SampleFormat::float((*size).into()), byte_order)
        }
        Datatype::Compound { size, fields } => {
            let [real, imaginary] = &fields[..] else { return None };
            let (part, false) = encoding(&real.datatype)? else { return None };
            let width = part.bytes() as u32;
            let paired = (real.byte_offset, imaginary.byte_offset, *size) == (0, width, 2 * width);
            return (paired && real.name.starts_with('r') && real.datatype == imaginary.datatype)
                .then_some((part, true));
        }
        _ => return None,
    };
    Some((Encoding::new(format?, *order == ByteOrder::BigEndian).in_array(), false))
}

/// A sample of any stored type, as its real and imaginary parts.
#[derive(Clone)]
struct Sample([f32; 2]);

impl Sample {
    fn decode(bytes: &[u8], datatype: &Datatype) -> Vec<Self> {
        let (mut values, Some((encoding, complex))) = (Vec::new(), encoding(datatype)) else {
            return Vec::new();
        };
        encoding.decode(bytes, &mut values);
        if complex {
            values.as_chunks().0.iter().copied().map(Self).collect()
        } else {
            values.into_iter().map(|value| Self([value, 0.0])).collect()
        }
    }
}

impl H5Type for Sample {
    fn hdf5_type() -> Datatype {
        f64::hdf5_type()
    }

    fn from_bytes(bytes: &[u8], datatype: &Datatype) -> hdf5_reader::error::Result<Self> {
        let short = || hdf5_reader::error::Error::InvalidData("a number is cut short".into());
        Self::decode(bytes, datatype).into_iter().next().ok_or_else(short)
    }

    fn element_size(datatype: &Datatype) -> usize {
        encoding(datatype).map_or(1, |(encoding, complex)| encoding.bytes() << u8::from(complex))
    }

    fn decode_vec(
        bytes: &[u8],
        datatype: &Datatype,
        count: usize,
    ) -> Option<hdf5_reader::error::Result<Vec<Self>>> {
        Some(Ok(Self::decode(bytes.get(..count * Self::element_size(datatype))?, datatype)))
    }
}

fn search(
    group: &Group,
    prefix: &str,
    depth: usize,
    count: &mut usize,
    found: &mut Vec<Variable<Dataset>>,
) -> io::Result<()> {
    let (groups, datasets) = group.members().map_err(failure)?;
    *count += groups.len() + datasets.len();
    check_count(*count)?;
    for dataset in datasets {
        let class = dataset
            .attribute("MATLAB_class")
            .and_then(|class| class.read_string())
            .unwrap_or_default();
        let numeric =
            ["double", "single", "int", "uint"].iter().any(|name| class.starts_with(name));
        // An empty array holds its shape in place of numbers.
        let (Some((encoding, complex)), true) =
            (encoding(dataset.dtype()), numeric && dataset.attribute("MATLAB_empty").is_err())
        else {
            continue;
        };
        let shape: Vec<u64> = dataset.shape().iter().rev().copied().collect();
        let single = elements(&shape) == 1 && !complex;
        let scalar = if single {
            encoding.number(&dataset.read_raw_bytes().map_err(failure)?)
        } else {
            None
        };
        found.push(Variable {
            name: format!("{prefix}{}", dataset.name()),
            shape,
            scalar,
            place: dataset,
        });
    }
    // `#refs#` and `#subsystem#` hold the insides of cells and objects.
    for group in groups.iter().filter(|group| !group.name().starts_with('#') && depth < DEEPEST) {
        search(group, &format!("{prefix}{}.", group.name()), depth + 1, count, found)?;
    }
    Ok(())
}

pub(super) fn open(path: &Path, length: u64, options: &ReadOptions) -> io::Result<Opened> {
    let settings = OpenOptions::default()
        .with_chunk_cache_bytes(16 << 20)
        .with_max_object_header_bytes(limits::HEADER_BYTES as usize);
    let file = Hdf5File::open_with_options(path, settings).map_err(failure)?;
    let mut variables = Vec::new();
    search(&file.root_group().map_err(failure)?, "", 0, &mut 0, &mut variables)?;
    let (Variable { shape, place: dataset, .. }, rate) = choose(&variables, options)?;
    let Axes { frames, channels, .. } = Axes::of(shape, options)?;
    check_deflated(
        length,
        elements(shape).saturating_mul(Sample::element_size(dataset.dtype()) as u64),
    )?;
    let mut long_sides = (0..shape.len()).filter(|axis| dataset.shape()[*axis] == frames);
    // Of two equal sides, MATLAB's rows are HDF5's last.
    let time = if options.time_axis == Some(super::TimeAxis::Rows) {
        long_sides.next_back()
    } else {
        long_sides.next()
    };
    let Some(time_axis) = time else { refuse!("a {} array has no time axis", describe(shape)) };
    let complex = encoding(dataset.dtype()).is_some_and(|(_, complex)| complex);
    let source = Slices { dataset: dataset.clone(), time_axis, complex };
    let (rate, warning) = rate_of(rate, options)?;
    let mut opened = Opened::new(Format::Matlab, rate, channels, Some(frames), source);
    opened.info.complex = complex;
    opened.info.warnings.extend(warning);
    Ok(opened)
}

struct Slices {
    dataset: Dataset,
    time_axis: usize,
    complex: bool,
}

impl Source for Slices {
    fn read(&mut self, first: u64, frames: usize, into: &mut [Vec<f32>]) -> io::Result<usize> {
        let block = BLOCK_SAMPLES / into.len();
        let planar = elements(&self.dataset.shape()[self.time_axis + 1..]) == 1;
        for done in (0..frames).step_by(block) {
            let (start, count) = (first + done as u64, block.min(frames - done));
            let mut slice = SliceInfo::all(self.dataset.ndim());
            slice.selections[self.time_axis] =
                SliceInfoElem::Slice { start, end: start + count as u64, step: 1 };
            let (samples, _) = self
                .dataset
                .read_slice::<Sample>(&slice)
                .map_err(failure)?
                .into_raw_vec_and_offset();
            let values: Vec<f32> = if self.complex {
                samples.iter().flat_map(|sample| sample.0).collect()
            } else {
                samples.iter().map(|sample| sample.0[0]).collect()
            };
            if planar {
                let rows = values.chunks(count << u8::from(self.complex));
                into.iter_mut().zip(rows).for_each(|(channel, row)| channel.extend_from_slice(row));
            } else {
                deinterleave(&values, self.complex, into);
            }
        }
        Ok(frames)
    }
}
