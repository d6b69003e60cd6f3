//! The text format in which Octave saves variables unless told otherwise. Each has lines of
//! `# key: value`, from its `name` and `type` on, and then its numbers or the variables inside it.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::Path;

use super::SampleFormat;
use super::array::Array;
use super::format::Format;
use super::lines::Lines;
use super::opened::Opened;
use super::options::ReadOptions;
use super::pcm::Encoding;
use super::samples::{Imaginary, Run};
use super::store::Store;
use super::unpack::{Cache, Key, Spool, check_unpacked};
use super::variables::{DEEPEST, Variable, check_count, choose, elements};
use crate::error::refuse;

fn keyword(line: &str) -> Option<(&str, &str)> {
    let (key, value) = line.strip_prefix(['#', '%'])?.split_once(':')?;
    Some((key.trim(), value.trim()))
}

/// Whether the comments at the top of a file give a variable's name and type.
pub(super) fn recognises(file: &mut File) -> io::Result<bool> {
    let head = file.bytes_at(0, 1024)?;
    let head = String::from_utf8_lossy(&head);
    let lines = head.trim_start_matches('\u{feff}').lines();
    let comments = lines.take_while(|line| line.is_empty() || line.starts_with(['#', '%']));
    let fields: Vec<_> = comments.filter_map(keyword).collect();
    let kinds = ["scalar", "matrix", "string", "struct", "cell", "range", "bool", "handle"];
    Ok(fields.windows(2).any(|pair| {
        matches!(pair, [("name", _), ("type", kind)] if kinds.iter().any(|it| kind.ends_with(it)))
    }))
}

/// A variable whose lines are being read.
#[derive(Default)]
struct Entry {
    name: String,
    line: u64,
    kind: String,
    shape: Vec<u64>,
    /// Whether the shape followed `ndims`, after which the first index runs fastest.
    column_major: bool,
    awaits_shape: bool,
    /// The fields of a struct.
    length: u64,
    /// The values that were unpacked, and the last of them.
    values: u64,
    last: f64,
}

impl Entry {
    /// The centre and full scale of its numbers, if it is an array that may hold samples.
    fn scale(&self) -> Option<(f64, f64)> {
        let class = self.kind.strip_suffix("scalar").or(self.kind.strip_suffix("matrix"))?.trim();
        match class.split_once("int").map(|(sign, bits)| (sign, bits.parse::<i32>())) {
            Some((sign, Ok(bits @ ..64))) => {
                let half = 2f64.powi(bits - 1);
                Some((if sign == "u" { half } else { 0.0 }, half))
            }
            Some(_) => Some((0.0, 1.0)),
            None => {
                ["", "float", "complex", "float complex"].contains(&class).then_some((0.0, 1.0))
            }
        }
    }

    fn read(&mut self, number: u64, line: &str, output: &mut dyn Write) -> io::Result<()> {
        let count = |text: &str| match text.parse::<u64>() {
            Ok(count) => Ok(count),
            Err(_) => refuse!("line {number}: {text:.80} is not a size"),
        };
        match (keyword(line), self.scale()) {
            (Some(("type", kind)), _) => self.kind = kind.trim_start_matches("global ").into(),
            (Some(("rows" | "columns", side)), _) => self.shape.push(count(side)?),
            (Some(("length", length)), _) => self.length = count(length)?,
            (Some(("ndims", _)), _) => (self.awaits_shape, self.column_major) = (true, true),
            _ if std::mem::take(&mut self.awaits_shape) => {
                self.shape = line.split_whitespace().map(count).collect::<io::Result<_>>()?
            }
            (None, Some((centre, full_scale))) if !line.starts_with(['#', '%']) => {
                // A complex number is `(re,im)`.
                for text in line.split([' ', '\t', '(', ',', ')']).filter(|text| !text.is_empty()) {
                    self.last = match text.parse() {
                        Ok(value) => value,
                        Err(_) if text == "NA" => f64::NAN,
                        Err(_) => refuse!("line {number}: {text:.80} is not a number"),
                    };
                    output
                        .write_all(&(((self.last - centre) / full_scale) as f32).to_le_bytes())?;
                    self.values += 1;
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// How many variables lie directly inside it.
    fn children(&self) -> u64 {
        match self.kind.as_str() {
            "cell" => elements(&self.shape),
            "struct" | "scalar struct" | "class" => self.length,
            _ => 0,
        }
    }
}

/// The variables so far.
#[derive(Default)]
struct Workspace {
    variables: Vec<Variable<Array>>,
    /// The bytes of their numbers.
    bytes: u64,
    /// The cells and structs around the next variable, and how many each has had.
    parents: Vec<(Entry, u64)>,
}

impl Workspace {
    /// The full name of the next variable, as in `rec.x`, `pings(2).x` or `c{1}`.
    fn qualify(&mut self, name: &str) -> String {
        while self.parents.last().is_some_and(|(parent, had)| *had == parent.children()) {
            self.parents.pop();
        }
        let Some((_, had)) = self.parents.last_mut() else { return name.into() };
        *had += 1;
        match &self.parents[..] {
            // A struct array keeps each field as a cell.
            [.., (array, _), (field, had)] if array.kind == "struct" => match field.children() {
                1 => field.name.clone(),
                _ => format!("{}({had}){}", array.name, &field.name[array.name.len()..]),
            },
            [.., (cell, had)] if cell.kind == "cell" => format!("{}{{{had}}}", cell.name),
            parents => format!("{}.{name}", parents[parents.len() - 1].0.name),
        }
    }

    fn add(&mut self, entry: Entry) -> io::Result<()> {
        if entry.children() > 0 {
            if self.parents.len() >= 2 * DEEPEST {
                refuse!("line {}: its structs and cells lie too deep in each other", entry.line);
            }
            self.parents.push((entry, 0));
        } else if entry.scale().is_some() {
            let Entry { name, line, kind, shape, column_major, values, last, .. } = entry;
            let complex = kind.contains("complex");
            let claimed = elements(&shape).saturating_mul(1 + u64::from(complex));
            if values != claimed {
                refuse!("line {line}: {name} should have {claimed} numbers, and has {values}");
            }
            let place = Array {
                shape: shape.clone(),
                column_major,
                real: Run { offset: self.bytes, encoding: Encoding::new(SampleFormat::F32, false) },
                imaginary: if complex { Imaginary::Paired } else { Imaginary::None },
            };
            self.variables.push(Variable {
                name,
                shape,
                scalar: (values == 1).then_some(last),
                place,
            });
            self.bytes += 4 * values;
        }
        check_count(self.variables.len())
    }

    fn read(mut lines: Lines, output: &mut dyn Write) -> io::Result<Self> {
        let (mut workspace, mut entry) = (Self::default(), Entry::default());
        while let Some((number, line)) = lines.next()? {
            if let Some(("name", name)) = keyword(line) {
                workspace.add(entry)?;
                entry = Entry { name: workspace.qualify(name), line: number, ..Entry::default() };
            } else {
                entry.read(number, line, output)?;
                check_unpacked(workspace.bytes + 4 * entry.values)?;
            }
        }
        workspace.add(entry)?;
        Ok(workspace)
    }
}

pub(super) fn open(path: &Path, mut file: File, options: &ReadOptions) -> io::Result<Opened> {
    static PARSED: Cache<Spool<Workspace>> = Cache::new();
    file.rewind()?;
    let unpack = || Spool::new(|output| Workspace::read(Lines::new(file), output));
    let store = PARSED.get(&Key::new(path, "")?, unpack)?;
    let spool = store.value.clone();
    let (samples, rate) = choose(&spool.notes.variables, options)?;
    samples.place.open(Box::new(store), spool.notes.bytes, Format::Octave, rate, options)
}
