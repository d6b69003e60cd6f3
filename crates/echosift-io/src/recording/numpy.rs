//! NumPy's `.npy` arrays and `.npz` archives.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;

use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};
use zip::{CompressionMethod, ZipArchive};

use super::SampleFormat;
use super::array::Array;
use super::format::Format;
use super::opened::Opened;
use super::options::ReadOptions;
use super::pcm::Encoding;
use super::samples::{Imaginary, Run};
use super::store::integer;
use super::unpack::{Deflated, Key, check_deflated, check_unpacked, copy_checked};
use super::variables::{Variable, check_count, choose, elements};
use crate::error::{invalid, refuse};

/// NumPy's own limit on a header.
const HEADER_BYTES: u64 = 10_000;

/// Reads a header; `None` if the array holds anything but numbers.
fn header(mut input: impl Read) -> io::Result<Option<Array>> {
    let mut bytes = vec![0; 12];
    input.read_exact(&mut bytes)?;
    let size_bytes = if bytes[6] == 1 { 2 } else { 4 };
    let offset = 8 + size_bytes as u64 + integer(&bytes, 8, size_bytes, false)?;
    if !(12..=HEADER_BYTES).contains(&offset) {
        refuse!("the NumPy header is damaged, or longer than the limit of {HEADER_BYTES} bytes");
    }
    input.take(offset - 12).read_to_end(&mut bytes)?;
    // A plain array's header has only the brackets of its dictionary and its shape. Deeper
    // nesting describes records, and takes the parser a time that grows exponentially.
    if bytes[8 + size_bytes..].iter().filter(|byte| b"([{".contains(byte)).count() > 2 {
        return Ok(None);
    }
    // The parser multiplies the sides of the shape without a check.
    let shape = bytes.rsplit(|byte| *byte == b'(').next().unwrap_or_default();
    let sides = shape
        .split(|byte| !byte.is_ascii_digit())
        .filter_map(|side| str::from_utf8(side).ok()?.parse::<f64>().ok());
    if sides.map(|side| side.max(1.0)).product::<f64>() > 1e18 {
        refuse!("the NumPy header claims more numbers than any file holds");
    }
    let header = NpyHeader::from_reader(&bytes[..])?;
    let DType::Plain(kind) = header.dtype() else { return Ok(None) };
    let width = kind.size_field() as usize;
    let (format, imaginary) = match kind.type_char() {
        TypeChar::Int => (SampleFormat::signed(width), Imaginary::None),
        TypeChar::Uint => (SampleFormat::unsigned(width), Imaginary::None),
        TypeChar::Float => (SampleFormat::float(width), Imaginary::None),
        TypeChar::Complex => (SampleFormat::float(width / 2), Imaginary::Paired),
        _ => return Ok(None),
    };
    Ok(format.map(|format| Array {
        shape: header.shape().to_vec(),
        column_major: header.order() == Order::Fortran,
        real: Run {
            offset,
            encoding: Encoding::new(format, kind.endianness() == Endianness::Big).in_array(),
        },
        imaginary,
    }))
}

pub(super) fn open_npy(mut file: File, length: u64, options: &ReadOptions) -> io::Result<Opened> {
    file.rewind()?;
    let Some(array) = header(&mut file)? else { refuse!("the array does not hold plain numbers") };
    array.open(Box::new(file), length, Format::Npy, None, options)
}

/// Where an archive keeps an array.
struct Member {
    array: Array,
    index: usize,
    size: u64,
    /// Its offset in the file, if it is not compressed.
    stored_at: Option<u64>,
}

pub(super) fn open_npz(
    path: &Path,
    file: File,
    length: u64,
    options: &ReadOptions,
) -> io::Result<Opened> {
    let damaged = |cause| invalid(format!("the zip archive is damaged or cut short ({cause})"));
    let mut archive = ZipArchive::new(&file).map_err(damaged)?;
    check_count(archive.len())?;
    let mut variables = Vec::new();
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index)?;
        let Some(name) = entry.name()?.strip_suffix(".npy").map(String::from) else { continue };
        let Some(array) = header(&mut entry)? else { continue };
        let mut scalar = None;
        if elements(&array.shape) == 1 && matches!(array.imaginary, Imaginary::None) {
            let mut bytes = Vec::new();
            entry.by_ref().take(8).read_to_end(&mut bytes)?;
            scalar = array.real.encoding.number(&bytes);
        }
        let stored_at =
            entry.data_start().filter(|_| entry.compression() == CompressionMethod::Stored);
        let member = Member { array, index, size: entry.size(), stored_at };
        variables.push(Variable { name, shape: member.array.shape.clone(), scalar, place: member });
    }
    if variables.is_empty() {
        refuse!("this zip archive holds no NumPy arrays of numbers; unpack it first");
    }
    let (variable, rate) = choose(&variables, options)?;
    let Member { ref array, index, size, stored_at } = variable.place;
    if let Some(start) = stored_at {
        let array = Array {
            real: Run { offset: start + array.real.offset, ..array.real },
            ..array.clone()
        };
        return array.open(
            Box::new(file),
            length.min(start.saturating_add(size)),
            Format::Npz,
            rate,
            options,
        );
    }
    check_deflated(length, size)?;
    check_unpacked(size)?;
    let store = Deflated::new(Key::new(path, index)?, file, move |file, output| {
        copy_checked(ZipArchive::new(file)?.by_index(index)?, size, output)
    });
    array.open(Box::new(store), size, Format::Npz, rate, options)
}
