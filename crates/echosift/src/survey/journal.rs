//! The file in which a run, or a shard of one, keeps its results until the table is written.
//!
//! It is JSON Lines: a [`Header`], then a [`Batch`] for each unit in order. Lines are only ever
//! appended, so a run that dies leaves at most a torn last line, which the next run cuts off.

use std::fs::{File, TryLockError};
use std::io::{BufRead, BufReader, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use echosift_io::message;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Batch;
use super::results::Columns;
use crate::error::failure;
use crate::{Error, Result};

/// The version of journals and of the settings that are saved beside a table.
pub(super) const FORMAT: u32 = 1;

/// All that a survey's results depend on. Results are mixed only where this is equal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Identity {
    pub format: u32,
    /// The release that did the work.
    pub echosift: String,
    /// A hash of the source that did it.
    #[serde(default)]
    pub build: String,
    pub inputs: Vec<String>,
    pub settings: Value,
    /// A hash of the recordings' names, headers and times of last change.
    pub recordings: String,
    /// A hash of the content of the models, replicas and other files that the settings hold or name.
    pub named_files: String,
}

impl Identity {
    /// What sets `self` apart from `other`, in a user's words.
    pub fn difference(&self, other: &Self) -> Option<String> {
        let mut options = Vec::new();
        differing(&self.settings, &other.settings, "command", &mut options);
        Some(match () {
            () if self.echosift != other.echosift => format!("echosift {}", self.echosift),
            () if self.build != other.build => "another build of echosift".into(),
            () if !options.is_empty() => format!("other settings ({})", options.join(", ")),
            () if self.named_files != other.named_files => "another model, replica or array".into(),
            () if self != other => "other recordings".into(),
            () => return None,
        })
    }
}

/// Collects `name: value` for each value in `ours` that `theirs` does not share.
fn differing(ours: &Value, theirs: &Value, name: &str, found: &mut Vec<String>) {
    match (ours, theirs) {
        _ if ours == theirs => {}
        (Value::Object(ours), Value::Object(theirs)) if ours.keys().eq(theirs.keys()) => {
            ours.iter().for_each(|(name, value)| differing(value, &theirs[name], name, found))
        }
        (Value::Object(_), _) => found.push(name.into()),
        (Value::Null, _) => found.push(format!("no {}", name.replace('_', "-"))),
        _ => found.push(format!("{} {ours}", name.replace('_', "-"))),
    }
}

/// A journal's first line.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Header {
    #[serde(flatten)]
    pub identity: Identity,
    #[serde(flatten)]
    pub columns: Columns,
    /// The folder from which the inputs are named.
    #[serde(default)]
    pub folder: Option<String>,
    /// Which shard of how many this is.
    pub shard: (usize, usize),
    /// The units of this shard.
    pub units: Range<usize>,
}

pub(super) struct Journal {
    pub path: PathBuf,
    pub header: Header,
    /// The first unit that is not done.
    pub next: usize,
    /// The bytes that are sound.
    length: u64,
}

impl Journal {
    /// Reads as much of the journal in `file` as is sound. Without a whole header there is none.
    fn scan(path: &Path, file: &File) -> Result<Option<Self>> {
        let mut lines = Lines::new(path, file)?;
        let Some(first) = lines.next::<Value>()? else { return Ok(None) };
        let refuse = |cause| Error::Data(String::from(cause).into()).in_file(path);
        if first["format"].as_u64().is_some_and(|format| format > FORMAT.into()) {
            return Err(refuse("a later release of echosift wrote it"));
        }
        let header = Header::deserialize(first).map_err(|_| refuse(NOT_A_JOURNAL))?;
        let (mut next, mut length) = (header.units.start, lines.length);
        // Live input has many batches in one unit.
        while let Some(batch) = lines.next::<Batch>()?.filter(|batch| batch.unit <= next) {
            (next, length) = (batch.unit + 1, lines.length);
        }
        Ok(Some(Self { path: path.into(), header, next, length }))
    }

    /// Opens a journal to merge it.
    pub fn open(path: &Path) -> Result<Self> {
        let journal = Self::scan(path, &File::open(path).map_err(failure(path))?)?;
        journal.ok_or_else(|| Error::Data(NOT_A_JOURNAL.into()).in_file(path))
    }

    /// Hands the batches to `take`, in order.
    pub fn replay(&self, file: &File, mut take: impl FnMut(&Batch) -> Result<()>) -> Result<()> {
        let mut lines = Lines::new(&self.path, file)?;
        lines.next::<Value>()?;
        while lines.length < self.length {
            let changed = || Error::Data("it changed while it was read".into()).in_file(&self.path);
            take(&lines.next()?.ok_or_else(changed)?)?;
        }
        Ok(())
    }
}

const NOT_A_JOURNAL: &str = "this is not a shard of an echosift survey";

/// A journal that this process alone may add to.
pub(super) struct Writer {
    pub journal: Journal,
    pub file: File,
}

impl Writer {
    /// Carries on the journal at `path`, or starts one if there is none or `restart` says so.
    /// `resumable` is whether the inputs can be read a second time.
    pub fn open(path: &Path, header: Header, restart: bool, resumable: bool) -> Result<Self> {
        let mut options = File::options();
        let file = options.read(true).write(true).create(true).open(path).map_err(failure(path))?;
        // Some network file systems have no locks; only a lock that is held is a reason to stop.
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            return Err(Error::Data("another run is writing it".into()).in_file(path));
        }
        let earlier = if restart { None } else { Journal::scan(path, &file)? };
        let earlier = earlier.filter(|journal| journal.next > journal.header.units.start);
        let refuse = |what: String| {
            let path = path.display();
            Error::Usage(message![
                format!("{path} holds {what}, "),
                "or add `restart` to discard it"
            ])
        };
        let journal = match earlier {
            None => Journal { path: path.into(), next: header.units.start, header, length: 0 },
            Some(_) if !resumable => {
                return Err(refuse("earlier results. Save them with `echosift merge`".into()));
            }
            Some(journal) => match journal.header.identity.difference(&header.identity) {
                Some(it) => {
                    return Err(refuse(format!("a run with {it}. Run that again to finish it")));
                }
                None => journal,
            },
        };
        let mut writer = Self { journal, file };
        writer.file.set_len(writer.journal.length).map_err(failure(path))?;
        writer.file.seek(SeekFrom::End(0)).map_err(failure(path))?;
        if writer.journal.length == 0 {
            writer.append_line(&writer.journal.header.clone())?;
        }
        Ok(writer)
    }

    pub fn append(&mut self, batch: &Batch) -> Result<()> {
        self.append_line(batch)?;
        self.journal.next = batch.unit + 1;
        Ok(())
    }

    fn append_line(&mut self, value: &impl Serialize) -> Result<()> {
        let mut line = serde_json::to_vec(value).expect("results are plain data");
        line.push(b'\n');
        self.file.write_all(&line).map_err(failure(&self.journal.path))?;
        self.journal.length += line.len() as u64;
        Ok(())
    }
}

struct Lines<'a> {
    path: &'a Path,
    reader: BufReader<&'a File>,
    line: Vec<u8>,
    /// The bytes read so far.
    length: u64,
}

impl<'a> Lines<'a> {
    fn new(path: &'a Path, mut file: &'a File) -> Result<Self> {
        file.rewind().map_err(failure(path))?;
        Ok(Self { path, reader: BufReader::new(file), line: Vec::new(), length: 0 })
    }

    /// The next line, unless it is missing, torn or damaged.
    fn next<T: DeserializeOwned>(&mut self) -> Result<Option<T>> {
        self.line.clear();
        let read = self.reader.read_until(b'\n', &mut self.line).map_err(failure(self.path))?;
        self.length += read as u64;
        Ok(self.line.strip_suffix(b"\n").and_then(|line| serde_json::from_slice(line).ok()))
    }
}
