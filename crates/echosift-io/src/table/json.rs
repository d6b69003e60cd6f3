//! JSON as a table: objects on a line each, spread over lines, or in a list, as PowerShell saves them.

use std::collections::HashMap;
use std::fmt;

use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

use super::cells::Cells;
use super::reader::{Parsed, check_size};

/// Whether `text` starts with an object or a list of them.
pub(super) fn recognises(text: &str) -> bool {
    let text = text.trim_start();
    let inside = text.strip_prefix('[').map(str::trim_start);
    text.starts_with('{') || inside.is_some_and(|inside| inside.starts_with(['{', ']']))
}

#[derive(Default)]
struct Rows<'a> {
    text: &'a str,
    headings: Vec<String>,
    places: HashMap<&'a str, usize>,
    /// The quoted name of each column, which most rows repeat in order.
    names: Vec<&'a str>,
    cells: Cells,
    /// How far line ends have been counted, and how many there were.
    counted: (usize, u64),
}

impl<'a> Rows<'a> {
    fn line_of(&mut self, part: &str) -> u64 {
        let (from, to) = (self.counted.0, part.as_ptr().addr() - self.text.as_ptr().addr());
        let ends = self.text.as_bytes()[from..to].iter().filter(|byte| **byte == b'\n').count();
        self.counted = (to, self.counted.1 + ends as u64);
        self.counted.1 + 1
    }

    fn column(&mut self, name: &'a str, likely: usize) -> serde_json::Result<usize> {
        if self.names.get(likely) == Some(&name) {
            return Ok(likely);
        }
        if !self.places.contains_key(name) {
            self.places.insert(name, self.names.len());
            self.names.push(name);
            self.headings.push(serde_json::from_str(name)?);
        }
        Ok(self.places[name])
    }

    fn push(&mut self, value: &str) -> serde_json::Result<()> {
        let spelled = match value.as_bytes()[0] {
            b'"' if value.contains('\\') => serde_json::from_str(value)?,
            b'[' => match serde_json::from_str::<Vec<Value>>(value)? {
                items if items.iter().all(|item| item.is_number() || item.is_null()) => {
                    items.iter().map(Value::to_string).collect::<Vec<_>>().join(" ")
                }
                _ => value.into(),
            },
            first => {
                let quotes = usize::from(first == b'"');
                let length = if first == b'n' { 0 } else { value.len() - quotes };
                self.cells.push(self.text, &value[quotes..length]);
                return Ok(());
            }
        };
        self.cells.push_with(|cell| cell.push_str(&spelled));
        Ok(())
    }
}

impl<'a> serde::de::DeserializeSeed<'a> for &mut Rows<'a> {
    type Value = ();

    fn deserialize<D: Deserializer<'a>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'a> Visitor<'a> for &mut Rows<'a> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object for each row")
    }

    fn visit_seq<S: SeqAccess<'a>>(self, mut rows: S) -> Result<(), S::Error> {
        while rows.next_element_seed(&mut *self)?.is_some() {}
        Ok(())
    }

    fn visit_map<M: MapAccess<'a>>(self, mut members: M) -> Result<(), M::Error> {
        use serde::de::Error;
        let (mut line, mut next) = (None, 0);
        while let Some((name, value)) = members.next_entry::<&RawValue, &RawValue>()? {
            line = line.or_else(|| Some(self.line_of(name.get())));
            let column = self.column(name.get(), next).map_err(Error::custom)?;
            self.push(value.get()).map_err(Error::custom)?;
            self.cells.place_last(column);
            check_size(&self.headings, &self.cells).map_err(Error::custom)?;
            next = column + 1;
        }
        line.into_iter().for_each(|line| self.cells.end_row(line));
        Ok(())
    }
}

pub(super) fn parse(text: &str) -> Result<Parsed, String> {
    let mut rows = Rows { text, ..Rows::default() };
    for value in serde_json::Deserializer::from_str(text).into_iter::<&RawValue>() {
        let value = value.map_err(|cause| format!("its JSON is wrong: {cause}"))?;
        let line = rows.line_of(value.get());
        let read = value.deserialize_any(&mut rows);
        read.map_err(|cause| format!("in the value from line {line}: {cause}"))?;
    }
    Ok(Parsed { headings: rows.headings, cells: rows.cells, separator: None })
}
