//! The changes that the reviewed table does not hold yet. Each is on the disk before it is shown.
//!
//! A large table takes seconds to write, and a line here a millisecond. The file has a line of JSON
//! for each change, and a [`Checkpoint`] for each version of the table, noted before that version
//! takes its name. So whenever the server is killed, the table on the disk is one of them, and the
//! changes after it are known. The file is empty whenever the table is current.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use echosift::io::{Event, journal_path};
use echosift::{Error, Result};
use same_file::Handle;
use serde::{Deserialize, Serialize};

use super::edit::Edit;

/// One version of the table. Rows keep their numbers while a server runs, even past deleted ones.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Checkpoint {
    /// Of the file's bytes.
    pub hash: u64,
    /// How many of the server's edits it holds.
    pub edits: usize,
    /// It has the rows with numbers below this, in order, except those that are `absent`.
    pub rows: u32,
    pub absent: Vec<u32>,
}

/// What one key or click did.
#[derive(Serialize, Deserialize)]
pub(super) struct Change {
    /// How many edits came before.
    pub after: usize,
    pub edits: Vec<Edit>,
    /// The rows that it adds or brings back, which a version of the table may lack.
    pub events: Vec<(u32, Event)>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Line<C, T> {
    Change(C),
    Table(T),
}

/// The journal of a reviewed table. Only one process has it at a time.
pub(super) struct Journal {
    path: PathBuf,
    file: File,
    /// The bytes of its whole lines.
    length: u64,
}

impl Journal {
    pub fn open(table: &Path) -> Result<Self> {
        let path = journal_path(table);
        let failure = |cause| Error::from(echosift::io::Error::system(&path, cause));
        let opened =
            File::options().read(true).write(true).create(true).truncate(false).open(&path);
        let file = opened.map_err(failure)?;
        // A file system that has no locks is still worth reviewing on.
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            let cause = "another `echosift review` has it open; use that one's address, or stop it";
            return Err(Error::Data(cause.into()).in_file(table));
        }
        sync_folder(&path);
        let length = file.metadata().map_err(failure)?.len();
        Ok(Self { path, file, length })
    }

    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    fn failure(&self, cause: io::Error) -> Error {
        echosift::io::Error::system(&self.path, cause).into()
    }

    /// The version of the table that has `hash`, and the changes that it lacks, if there are any.
    pub fn pending(&mut self, hash: u64) -> Result<Option<(Checkpoint, Vec<Change>)>> {
        let mut bytes = Vec::new();
        self.file.read_to_end(&mut bytes).map_err(|cause| self.failure(cause))?;
        // A last line that was cut short was never shown as saved.
        bytes.truncate(bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |last| last + 1));
        self.length = bytes.len() as u64;
        let refuse = |cause: String| Error::Data(cause.into()).in_file(&self.path);
        let (mut checkpoint, mut changes) = (None, Vec::new());
        for line in
            serde_json::Deserializer::from_slice(&bytes).into_iter::<Line<Change, Checkpoint>>()
        {
            match line.map_err(|cause| refuse(format!("it is damaged: {cause}")))? {
                Line::Change(change) => changes.push(change),
                Line::Table(table) if table.hash == hash => checkpoint = Some(table),
                Line::Table(_) => {}
            }
        }
        changes
            .retain(|change| checkpoint.as_ref().is_none_or(|table| change.after >= table.edits));
        match checkpoint {
            _ if changes.is_empty() => Ok(None),
            Some(checkpoint) => Ok(Some((checkpoint, changes))),
            None => Err(refuse(
                "it holds the last verdicts of a review that was killed, and the table has been \
                 changed since. Put the table back as it was, or move this file away to do without them"
                    .into(),
            )),
        }
    }

    /// Adds a change. `table` is the version on the disk, with which an empty journal starts.
    pub fn add_change(&mut self, change: &Change, table: &Checkpoint) -> Result<()> {
        let first = self.is_empty().then_some(Line::Table(table));
        self.add(first.into_iter().chain([Line::Change(change)]))
    }

    pub fn add_checkpoint(&mut self, table: &Checkpoint) -> Result<()> {
        self.add([Line::Table(table)].into_iter())
    }

    fn add<'a>(
        &mut self,
        lines: impl Iterator<Item = Line<&'a Change, &'a Checkpoint>>,
    ) -> Result<()> {
        let mut bytes = Vec::new();
        for line in lines {
            serde_json::to_writer(&mut bytes, &line).expect("edits are plain data");
            bytes.push(b'\n');
        }
        // Writing would go on to succeed in a file that nobody can find again.
        if !self.is_in_place() {
            let cause =
                "it has been moved or deleted; start the review again where the table is now";
            return Err(Error::Data(cause.into()).in_file(&self.path));
        }
        let mut write = || {
            self.file.set_len(self.length)?;
            self.file.seek(SeekFrom::End(0))?;
            self.file.write_all(&bytes)?;
            self.file.sync_data()
        };
        if let Err(cause) = write() {
            // What stays behind is cut off before the next line, or passed over when it is read.
            let _ = self.file.set_len(self.length);
            return Err(self.failure(cause));
        }
        self.length += bytes.len() as u64;
        Ok(())
    }

    fn is_in_place(&self) -> bool {
        let own = self.file.try_clone().and_then(Handle::from_file);
        own.is_ok_and(|own| Handle::from_path(&self.path).is_ok_and(|named| own == named))
    }

    /// Forgets its changes, once the table that holds them is sure to keep its name.
    pub fn clear(&mut self) -> Result<()> {
        sync_folder(&self.path);
        self.file.set_len(0).map_err(|cause| self.failure(cause))?;
        self.length = 0;
        Ok(())
    }

    /// Takes an empty journal away, and lets another process have it.
    pub fn release(&self) {
        if self.is_empty() && self.is_in_place() {
            // An empty one that stays does no harm.
            let _ = fs::remove_file(&self.path);
        }
        let _ = self.file.unlock();
    }
}

impl Drop for Journal {
    fn drop(&mut self) {
        self.release();
    }
}

/// Puts the names in a file's folder on the disk, where the system allows that.
fn sync_folder(file: &Path) {
    let folder = Path::new(".").join(file.parent().unwrap_or(Path::new("")));
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
}
