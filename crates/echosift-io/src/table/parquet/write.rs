//! Rows to Parquet, a group of rows at a time.

use std::io::{self, Write};
use std::sync::Arc;

use parquet::basic::{Compression, LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::data_type::{ByteArray, ByteArrayType, DoubleType, Int64Type};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::Type;

use crate::error::refuse;
use crate::table::cell::{kept, microseconds};
use crate::table::{Cell, Column, Kind};

/// Cells that are held in memory before their rows are written.
const GROUP_CELLS: usize = 1 << 20;

/// The cells of one column. Only the list that suits its kind is used.
struct Values {
    kind: Kind,
    /// 1 for each row that has a value, and 0 for each that has none.
    present: Vec<i16>,
    texts: Vec<ByteArray>,
    integers: Vec<i64>,
    numbers: Vec<f64>,
}

impl Values {
    fn new(kind: Kind) -> Self {
        Self {
            kind,
            present: Vec::new(),
            texts: Vec::new(),
            integers: Vec::new(),
            numbers: Vec::new(),
        }
    }

    fn push(&mut self, cell: &Cell<'_>) -> io::Result<()> {
        match (self.kind, cell) {
            (_, Cell::Empty) => {}
            (Kind::Text, _) => {
                let mut text = String::new();
                cell.spell(self.kind, &mut text);
                self.texts.push(text.into_bytes().into());
            }
            (Kind::Integer, &Cell::Integer(value)) => self.integers.push(value),
            (Kind::Time, &Cell::Time(time)) => self.integers.push(microseconds(time)),
            (Kind::Number | Kind::Seconds, &Cell::Number(value)) => {
                self.numbers.push(kept(value, self.kind))
            }
            (Kind::Number | Kind::Seconds, &Cell::Single(value)) => self.numbers.push(value.into()),
            (Kind::Number | Kind::Seconds, &Cell::Integer(value)) => {
                self.numbers.push(value as f64)
            }
            (kind, cell) => refuse!("a column of kind {kind:?} cannot hold {cell:?}"),
        }
        self.present.push(i16::from(*cell != Cell::Empty));
        Ok(())
    }
}

pub(in crate::table) struct Parquet {
    /// It writes to memory, since it would ask more of the real writer than [`Write`].
    file: SerializedFileWriter<Vec<u8>>,
    columns: Vec<Values>,
    rows: usize,
}

impl Parquet {
    pub fn new(columns: &[Column]) -> io::Result<Self> {
        let fields = columns.iter().map(|column| {
            let (physical, logical) = match column.kind {
                Kind::Text => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
                Kind::Integer => (Physical::INT64, None),
                Kind::Number | Kind::Seconds => (Physical::DOUBLE, None),
                Kind::Time => {
                    (Physical::INT64, Some(LogicalType::timestamp(true, TimeUnit::MICROS)))
                }
            };
            let field =
                Type::primitive_type_builder(&column.name, physical).with_logical_type(logical);
            field.with_repetition(Repetition::OPTIONAL).build().map(Arc::new)
        });
        let schema = Type::group_type_builder("schema")
            .with_fields(fields.collect::<Result<_, _>>()?)
            .build()?;
        let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
        let file = SerializedFileWriter::new(Vec::new(), Arc::new(schema), Arc::new(properties))?;
        Ok(Self {
            file,
            columns: columns.iter().map(|column| Values::new(column.kind)).collect(),
            rows: 0,
        })
    }

    pub fn push(&mut self, row: &[Cell<'_>], writer: &mut dyn Write) -> io::Result<()> {
        self.columns.iter_mut().zip(row).try_for_each(|(values, cell)| values.push(cell))?;
        self.rows += 1;
        if self.rows * row.len() >= GROUP_CELLS {
            self.write_group()?;
            writer.write_all(&std::mem::take(self.file.inner_mut()))?;
        }
        Ok(())
    }

    fn write_group(&mut self) -> io::Result<()> {
        let mut group = self.file.next_row_group()?;
        for values in &mut self.columns {
            let Values { kind, present, texts, integers, numbers } =
                std::mem::replace(values, Values::new(values.kind));
            let mut column = group.next_column()?.expect("the schema has every column");
            let present = Some(&present[..]);
            match kind {
                Kind::Text => column.typed::<ByteArrayType>().write_batch(&texts, present, None),
                Kind::Integer | Kind::Time => {
                    column.typed::<Int64Type>().write_batch(&integers, present, None)
                }
                Kind::Number | Kind::Seconds => {
                    column.typed::<DoubleType>().write_batch(&numbers, present, None)
                }
            }?;
            column.close()?;
        }
        group.close()?;
        self.rows = 0;
        Ok(())
    }

    pub fn finish(&mut self, writer: &mut dyn Write) -> io::Result<()> {
        if self.rows > 0 {
            self.write_group()?;
        }
        self.file.finish()?;
        writer.write_all(self.file.inner())
    }
}
