//! Where a command's table goes: a file, or standard output.

use std::io::{self, BufWriter, IsTerminal, Stdout};
use std::path::{Path, PathBuf};

use echosift::io::{Cell, Column, Output, TableFormat, TableWriter, Target};
use echosift::{Error, Result, output_format};

/// A table on its way out. A file appears only once it is finished.
pub enum TableOutput {
    File(PathBuf, TableWriter<Output>),
    Standard(TableWriter<BufWriter<Stdout>>),
}

impl TableOutput {
    /// Starts `target`, which may not be one of `inputs`, in the format of its extension.
    pub fn file(
        target: Target,
        inputs: impl IntoIterator<Item: AsRef<Path>>,
        columns: Vec<Column>,
    ) -> Result<Self> {
        let path = target.path().to_owned();
        let format = output_format(&path)?;
        let table = TableWriter::new(Output::create(target, inputs)?, format, columns);
        let table = table.map_err(failure(Some(&path)))?;
        Ok(Self::File(path, table))
    }

    /// Starts a table that is aligned on a terminal, and CSV in a pipe.
    pub fn standard(columns: Vec<Column>) -> Result<Self> {
        let table = TableWriter::new(BufWriter::new(io::stdout()), standard_format(), columns);
        Ok(Self::Standard(table.map_err(failure(None))?))
    }

    pub fn write(&mut self, row: &[Cell<'_>]) -> Result<()> {
        match self {
            Self::File(path, table) => table.write(row).map_err(failure(Some(path))),
            Self::Standard(table) => table.write(row).map_err(failure(None)),
        }
    }

    pub fn finish(self) -> Result<()> {
        match self {
            Self::File(path, table) => {
                Ok(table.finish().map_err(failure(Some(&path)))?.finish()?)
            }
            Self::Standard(table) => table.finish().map(drop).map_err(failure(None)),
        }
    }
}

/// How a table goes to standard output: aligned on a terminal, and as CSV in a pipe.
pub fn standard_format() -> TableFormat {
    if io::stdout().is_terminal() { TableFormat::Aligned } else { TableFormat::Csv }
}

fn failure(path: Option<&Path>) -> impl Fn(io::Error) -> Error {
    move |cause| {
        echosift::io::Error::system(path.unwrap_or(Path::new("standard output")), cause).into()
    }
}
