//! NumPy's `.npy` arrays and `.npz` archives.

use std::fs::File;
use std::io::{self, Read, Seek};

use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};

use super::array::Array;
use super::pcm::Encoding;
use super::samples::{Imaginary, Run};
use super::store::integer;
use super::{Format, Opened, ReadOptions, SampleFormat};
use crate::error::refuse;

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
        real: Run { offset, encoding: Encoding::new(format, kind.endianness() == Endianness::Big) },
        imaginary,
    }))
}

pub(super) fn open_npy(mut file: File, length: u64, options: &ReadOptions) -> io::Result<Opened> {
    file.rewind()?;
    let Some(array) = header(&mut file)? else { refuse!("the array does not hold plain numbers") };
    array.open(Box::new(file), length, Format::Npy, None, options)
}
