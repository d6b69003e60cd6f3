//! MAT-files of version 4, and of version 5, which MATLAB writes for `-v6` and `-v7`.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use flate2::bufread::ZlibDecoder;

use super::SampleFormat;
use super::array::Array;
use super::format::Format;
use super::opened::Opened;
use super::options::ReadOptions;
use super::pcm::Encoding;
use super::pipe::Flow;
use super::samples::{Imaginary, Run};
use super::store::{Store, integer};
use super::unpack::{Cache, Deflated, Key, check_deflated, copy_checked};
use super::variables::{DEEPEST, Variable, check_count, choose, elements};
use crate::error::refuse;
use crate::limits;

use SampleFormat::*;

const MATRIX: u64 = 14;
const COMPRESSED: u64 = 15;
/// A cell array or struct array with more elements than this is not searched.
const WIDEST: u64 = 1000;

/// The offset and the packed and unpacked sizes of a compressed variable.
#[derive(Clone, Copy)]
struct Packed {
    offset: u64,
    size: u64,
    unpacked: u64,
}

impl Packed {
    fn inflate(self, file: &File) -> io::Result<impl Read + use<>> {
        let mut file = file.try_clone()?;
        file.seek(SeekFrom::Start(self.offset))?;
        Ok(ZlibDecoder::new(BufReader::with_capacity(1 << 16, file.take(self.size))))
    }
}

type Found = Variable<(Array, Option<Packed>)>;

fn open(
    path: &Path,
    file: File,
    length: u64,
    variables: &[Found],
    options: &ReadOptions,
) -> io::Result<Opened> {
    let (variable, rate) = choose(variables, options)?;
    let (array, packed) = &variable.place;
    let Some(packed) = *packed else {
        return array.open(Box::new(file), length, Format::Matlab, rate, options);
    };
    let store = Deflated::new(Key::new(path, packed.offset)?, file, move |file, output| {
        copy_checked(packed.inflate(file)?, packed.unpacked, output)
    });
    array.open(Box::new(store), packed.unpacked, Format::Matlab, rate, options)
}

/// A version 4 header: five integers, of which the first has a decimal digit each for the byte
/// order, nothing, the number format and whether it is text.
struct Header4 {
    encoding: Encoding,
    numeric: bool,
    shape: [u64; 2],
    complex: bool,
    name_length: u64,
}

impl Header4 {
    fn parse(bytes: &[u8]) -> Option<Self> {
        let big = integer(bytes, 0, 4, false).ok()? > 52;
        let [kind, rows, columns, complex, name_length] =
            [0, 4, 8, 12, 16].map(|at| integer(bytes, at, 4, big).ok());
        let kind = kind?.checked_sub(if big { 1000 } else { 0 })?;
        let format = *[F64, F32, S32, S16, U16, U8].get(kind as usize / 10)?;
        (kind % 10 <= 2 && complex? <= 1 && (2..=64).contains(&name_length?)).then_some(Self {
            encoding: Encoding::new(format, big),
            numeric: kind % 10 == 0,
            shape: [rows?, columns?],
            complex: complex? == 1,
            name_length: name_length?,
        })
    }
}

/// Version 4 has no signature, so this looks for a sound header and a name after it.
pub(super) fn recognises_v4(head: &[u8]) -> bool {
    let name =
        Header4::parse(head).and_then(|header| head.get(20..20 + header.name_length as usize));
    matches!(name, Some([letters @ .., 0]) if letters.iter().all(u8::is_ascii_graphic))
}

pub(super) fn open_v4(
    path: &Path,
    mut file: File,
    length: u64,
    options: &ReadOptions,
) -> io::Result<Opened> {
    let (mut variables, mut offset, mut count) = (Vec::new(), 0, 0);
    while offset < length {
        count += 1;
        check_count(count)?;
        let Some(header) = Header4::parse(&file.bytes_at(offset, 20)?) else {
            refuse!("the MATLAB variable at byte {offset} is damaged or cut short");
        };
        let name = text(&file.bytes_at(offset + 20, header.name_length as usize)?);
        let Header4 { encoding, shape, complex, .. } = header;
        let real = Run { offset: offset + 20 + header.name_length, encoding };
        let size = elements(&shape).saturating_mul(encoding.bytes() as u64);
        let second = Run { offset: real.offset.saturating_add(size), encoding };
        offset = second.offset.saturating_add(if complex { size } else { 0 });
        if header.numeric {
            let single = shape == [1, 1] && !complex;
            let scalar =
                if single { encoding.number(&file.bytes_at(real.offset, 8)?) } else { None };
            let imaginary = if complex { Imaginary::Apart(second) } else { Imaginary::None };
            let array = Array { shape: shape.into(), column_major: true, real, imaginary };
            variables.push(Variable { name, shape: shape.into(), scalar, place: (array, None) });
        }
    }
    open(path, file, length, &variables, options)
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.split(|byte| *byte == 0).next().unwrap_or_default()).into()
}

pub(super) fn open_v5(
    path: &Path,
    mut file: File,
    length: u64,
    options: &ReadOptions,
) -> io::Result<Opened> {
    // Listing the fields of a compressed struct takes as long as unpacking it.
    static LISTS: Cache<Vec<Found>> = Cache::new();
    let variables = LISTS.get(&Key::new(path, "")?, || {
        let big = file.bytes_at(126, 2)? == b"MI";
        let mut search = Search { big, packed: None, found: Vec::new(), count: 0 };
        let mut offset = 128;
        while offset + 8 <= length {
            let element = Element::read(&mut file, offset, big)?;
            search.count += 1;
            check_count(search.count)?;
            if element.kind == COMPRESSED {
                if element.start + element.size > length {
                    refuse!("the file is cut short inside a compressed variable");
                }
                let mut packed = Packed { offset: element.start, size: element.size, unpacked: 0 };
                let mut flow = Flow::new(packed.inflate(&file)?);
                let matrix = Element::read(&mut flow, 0, big)?;
                packed.unpacked = matrix.start + matrix.size;
                check_deflated(packed.size, packed.unpacked)?;
                search.packed = Some(packed);
                search.matrix(&mut flow, &matrix, None, 0)?;
            } else {
                search.packed = None;
                search.matrix(&mut file, &element, None, 0)?;
            }
            offset = element.next;
        }
        Ok(search.found)
    })?;
    open(path, file, length, &variables.value, options)
}

/// A version 5 data element. They are read in order, since a compressed stream cannot go back.
struct Element {
    kind: u64,
    start: u64,
    size: u64,
    next: u64,
    /// The content of an element that is small enough to share eight bytes with its tag.
    inline: Option<Vec<u8>>,
}

impl Element {
    fn read(store: &mut dyn Store, offset: u64, big: bool) -> io::Result<Self> {
        let tag = store.bytes_at(offset, 8)?;
        let (kind, size) = (integer(&tag, 0, 4, big)?, integer(&tag, 4, 4, big)?);
        Ok(match kind >> 16 {
            0 => {
                let padded = if kind == COMPRESSED { size } else { size.next_multiple_of(8) };
                Self { kind, start: offset + 8, size, next: offset + 8 + padded, inline: None }
            }
            size @ 1..=4 => {
                let inline = Some(tag[4..4 + size as usize].into());
                Self { kind: kind & 0xffff, start: offset + 4, size, next: offset + 8, inline }
            }
            _ => refuse!("a MATLAB variable is damaged"),
        })
    }

    fn content(&self, store: &mut dyn Store) -> io::Result<Vec<u8>> {
        if self.size > 1 << 20 {
            refuse!("a MATLAB variable's header is damaged");
        }
        self.inline.clone().map_or_else(|| store.bytes_at(self.start, self.size as usize), Ok)
    }

    /// Its `count` numbers, which may be stored more narrowly than their `class`.
    fn run(&self, count: u64, class: SampleFormat, big: bool) -> io::Result<Run> {
        let format = match self.kind {
            kind @ 1..=7 => [S8, U8, S16, U16, S32, U32, F32][kind as usize - 1],
            9 => F64,
            12 => S64,
            13 => U64,
            _ => refuse!("a MATLAB array has an unknown number format"),
        };
        if count.checked_mul(format.bytes() as u64) != Some(self.size) {
            refuse!("a MATLAB array does not hold the {count} numbers that its header claims");
        }
        Ok(Run {
            offset: self.start,
            encoding: Encoding { format, big_endian: big, scaled_as: class }.in_array(),
        })
    }
}

struct Search {
    big: bool,
    /// The compressed variable that is being searched.
    packed: Option<Packed>,
    found: Vec<Found>,
    count: usize,
}

impl Search {
    /// Lists the numeric arrays in a matrix. One inside a struct or cell is given its `name`.
    fn matrix(
        &mut self,
        store: &mut dyn Store,
        matrix: &Element,
        name: Option<String>,
        depth: usize,
    ) -> io::Result<()> {
        const CELL: u64 = 1;
        const STRUCT: u64 = 2;
        const COMPLEX: u64 = 0x800;
        const LOGICAL: u64 = 0x200;
        if matrix.kind != MATRIX || matrix.size == 0 || depth > DEEPEST {
            return Ok(());
        }
        let (big, mut offset) = (self.big, matrix.start);
        let mut next = |store: &mut dyn Store| {
            Element::read(store, offset, big).inspect(|element| offset = element.next)
        };
        let flags = integer(&next(store)?.content(store)?, 0, 4, big)?;
        let class = flags & 0xff;
        if !matches!(class, CELL | STRUCT | 6..=15) || flags & LOGICAL != 0 {
            return Ok(());
        }
        let sides = next(store)?.content(store)?;
        let shape: Vec<u64> = sides
            .chunks(4)
            .take(32)
            .map(|side| integer(side, 0, 4, big))
            .collect::<io::Result<_>>()?;
        let own_name = text(&next(store)?.content(store)?);
        let (name, count) = (name.unwrap_or(own_name), elements(&shape));
        // MATLAB keeps the insides of its objects in a variable that has no name.
        if name.is_empty()
            || name.len() > 1024
            || count == 0
            || matches!(class, CELL | STRUCT) && count > WIDEST
        {
            return Ok(());
        }
        if let CELL | STRUCT = class {
            let mut fields = vec![String::new()];
            if class == STRUCT {
                let width = integer(&next(store)?.content(store)?, 0, 4, big)?.max(1) as usize;
                fields = next(store)?
                    .content(store)?
                    .chunks(width)
                    .take(limits::PARTS)
                    .map(text)
                    .collect();
            }
            for (index, field) in
                (1..=count).flat_map(|index| fields.iter().map(move |field| (index, field)))
            {
                self.count += 1;
                check_count(self.count)?;
                let name = match (class, count) {
                    (CELL, _) => format!("{name}{{{index}}}"),
                    (_, 1) => format!("{name}.{field}"),
                    _ => format!("{name}({index}).{field}"),
                };
                let member = next(store)?;
                self.matrix(store, &member, Some(name), depth + 1)?;
            }
            return Ok(());
        }
        let class = [F64, F32, S8, U8, S16, U16, S32, U32, S64, U64][class as usize - 6];
        let numbers = next(store)?;
        let real = numbers.run(count, class, big)?;
        let (imaginary, scalar) = match flags & COMPLEX {
            0 if count == 1 => (Imaginary::None, real.encoding.number(&numbers.content(store)?)),
            0 => (Imaginary::None, None),
            _ => (Imaginary::Apart(next(store)?.run(count, class, big)?), None),
        };
        let array = Array { shape: shape.clone(), column_major: true, real, imaginary };
        self.found.push(Variable { name, shape, scalar, place: (array, self.packed) });
        Ok(())
    }
}
