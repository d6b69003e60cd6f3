//! Parquet to rows, a batch of them at a time.

use std::fmt::{Display, Write};
use std::fs::File;

use jiff::Timestamp;
use parquet::basic::{LogicalType, TimeUnit};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::errors::{ParquetError, Result};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::schema::types::ColumnDescriptor;

use crate::table::cells::Cells;
use crate::table::reader::{Parsed, check_size};

const BATCH_ROWS: usize = 4096;

/// Spells a column's next cell.
type Speller = Box<dyn FnMut(&mut String)>;

fn batch<T: DataType>(
    reader: &mut ColumnReaderImpl<T>,
    rows: usize,
    spell: impl Fn(T::T, &mut String) + 'static,
) -> Result<Speller> {
    let (mut levels, mut values) = (Vec::new(), Vec::new());
    if reader.read_records(rows, Some(&mut levels), None, &mut values)?.0 != rows {
        return Err(ParquetError::General("a column is cut short".into()));
    }
    // A column that cannot be empty has no levels.
    let (mut levels, mut values) = (levels.into_iter(), values.into_iter());
    Ok(Box::new(move |cell| {
        if levels.next() != Some(0) {
            values.next().into_iter().for_each(|value| spell(value, cell));
        }
    }))
}

fn display(value: impl Display, cell: &mut String) {
    write!(cell, "{value}").expect("a string takes any text");
}

fn next_batch(
    reader: &mut ColumnReader,
    column: &ColumnDescriptor,
    rows: usize,
) -> Result<Speller> {
    let unsupported = || ParquetError::General(format!("{} is no plain column", column.path()));
    let flat = column.max_rep_level() == 0 && column.max_def_level() <= 1;
    match (reader, column.logical_type_ref()) {
        (_, Some(LogicalType::Decimal(_))) => Err(unsupported()),
        _ if !flat => Err(unsupported()),
        (ColumnReader::Int64ColumnReader(it), Some(LogicalType::Timestamp(kind))) => {
            let nanoseconds = match kind.unit {
                TimeUnit::MILLIS => 1_000_000,
                TimeUnit::MICROS => 1000,
                TimeUnit::NANOS => 1,
            };
            batch(it, rows, move |count, cell| {
                match Timestamp::from_nanosecond(i128::from(count) * nanoseconds) {
                    Ok(time) => display(time, cell),
                    Err(_) => display(count, cell),
                }
            })
        }
        (ColumnReader::BoolColumnReader(it), _) => batch(it, rows, display),
        (ColumnReader::Int32ColumnReader(it), _) => batch(it, rows, display),
        (ColumnReader::Int64ColumnReader(it), _) => batch(it, rows, display),
        (ColumnReader::FloatColumnReader(it), _) => batch(it, rows, display),
        (ColumnReader::DoubleColumnReader(it), _) => batch(it, rows, display),
        (ColumnReader::ByteArrayColumnReader(it), _) => {
            batch(it, rows, |text, cell| cell.push_str(&String::from_utf8_lossy(text.data())))
        }
        _ => Err(unsupported()),
    }
}

fn read(file: File) -> Result<Parsed> {
    let file = SerializedFileReader::new(file)?;
    let columns = file.metadata().file_metadata().schema_descr().columns();
    let headings: Vec<String> = columns.iter().map(|column| column.name().into()).collect();
    let mut cells = Cells::default();
    for group in (0..file.num_row_groups()).filter(|_| !columns.is_empty()) {
        let group = file.get_row_group(group)?;
        let readers = (0..columns.len()).map(|column| group.get_column_reader(column));
        let mut readers = readers.collect::<Result<Vec<_>>>()?;
        let count = group.metadata().num_rows().max(0) as usize;
        for rows in (0..count).step_by(BATCH_ROWS).map(|first| BATCH_ROWS.min(count - first)) {
            let batches = readers.iter_mut().zip(columns).map(|(it, of)| next_batch(it, of, rows));
            let mut batches = batches.collect::<Result<Vec<_>>>()?;
            for _ in 0..rows {
                batches.iter_mut().for_each(|spell| cells.push_with(spell));
                cells.end_row(cells.rows() as u64 + 1);
                check_size(&headings, &cells).map_err(ParquetError::General)?;
            }
        }
    }
    Ok(Parsed { headings, cells, separator: None })
}

pub(in crate::table) fn parse(file: File) -> Result<Parsed, String> {
    read(file).map_err(|cause| format!("it cannot be read as a table: {cause}"))
}
