//! The table under review with its edits, and the order in which they reach the disk.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::SystemTime;

use echosift::io::{Event, EventTable, Target};
use echosift::tables::{ConvertOptions, convert};
use echosift::{Error, Progress, Result};

use super::addition::new_event;
use super::edit::{Edit, edited};
use super::journal::{Change, Checkpoint, Journal};
use super::reviewed;
use crate::PageOptions;
use crate::page::rows::Rows;

/// Up to this many rows, the table is written with every change. That takes about 10 ms.
const WRITTEN_AT_ONCE: usize = 5000;

/// A file's length and time, if it is there.
type Stamp = Option<(u64, SystemTime)>;

fn stamp(path: &Path) -> Stamp {
    fs::metadata(path).and_then(|it| Ok((it.len(), it.modified()?))).ok()
}

/// A review in progress.
pub(super) struct Book {
    /// The table as it was opened.
    pub rows: Rows,
    /// The reviewed table.
    pub path: PathBuf,
    /// What the user should know of how it was opened.
    pub notes: Vec<String>,
    /// The effort table as it was read, if there is one.
    effort: Option<Vec<u8>>,
    state: Mutex<State>,
    /// Held while the table is written, which must not hold up the next verdict.
    writing: Mutex<()>,
}

struct State {
    edits: Vec<Arc<Edit>>,
    /// The rows after the table's own, before their edits, and their recordings' places.
    added: Vec<Event>,
    added_places: Vec<usize>,
    journal: Journal,
    /// The version that is on the disk, and its file as it was then.
    written: Checkpoint,
    stamp: Stamp,
    /// Why the table could not be written the last time, if it could not.
    trouble: Option<String>,
    closed: bool,
}

impl Book {
    /// Opens the review of `table`, and carries on with it if it was begun before.
    pub fn open(table: &Path, options: &PageOptions, progress: &dyn Progress) -> Result<Self> {
        let (path, own_format) = reviewed::name(table)?;
        let (mut journal, mut notes) = (Journal::open(&path)?, Vec::new());
        if !own_format && !path.exists() {
            let (audio, read) = (options.audio.clone(), options.read.clone());
            let converting = ConvertOptions { audio, read, format: None };
            convert(&[table.into()], Target::from(&path), &converting, progress)?;
        }
        let opened = || if path.exists() { &path } else { table };
        if stamp(table).zip(stamp(&path)).is_some_and(|(table, reviewed)| table.1 > reviewed.1) {
            let (table, path) = (table.display(), path.display());
            notes.push(format!(
                "{table} has changed since its review was saved. This is the review; move {path} \
                 away to begin again"
            ));
            progress.warn(&notes[0]);
        }
        if !journal.is_empty() {
            recover(&mut journal, opened(), &path)?;
        }
        let stamp = stamp(&path);
        let (rows, hash) = rayon::join(
            || Rows::read(opened(), options, progress, |_| ()),
            || reviewed::hash(opened()),
        );
        let rows = rows?;
        let written =
            Checkpoint { hash: hash?, edits: 0, rows: rows.len() as u32, absent: Vec::new() };
        let state = State {
            edits: Vec::new(),
            added: Vec::new(),
            added_places: Vec::new(),
            journal,
            written,
            stamp,
            trouble: None,
            closed: false,
        };
        let effort = rows.timeline.effort_tables().find_map(|effort| fs::read(effort).ok());
        Ok(Self { rows, path, notes, effort, state: state.into(), writing: Mutex::default() })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("no holder panics")
    }

    /// A row before its edits, and its recording's place.
    fn unedited(&self, state: &State, row: u32) -> Result<(Event, usize)> {
        let (row, missing) = (row as usize, || Error::Usage("the table has no such row".into()));
        Ok(match row.checked_sub(self.rows.len()) {
            Some(at) => (state.added.get(at).ok_or_else(missing)?.clone(), state.added_places[at]),
            None => (self.rows.table().get(row).ok_or_else(missing)??, self.rows.place(row)),
        })
    }

    fn current(&self, state: &State, row: u32) -> Result<(Event, usize)> {
        let (event, place) = self.unedited(state, row)?;
        let own = state.edits.iter().filter(|edit| edit.rows.binary_search(&row).is_ok());
        Ok((edited(event, own.map(|edit| &**edit)).0, place))
    }

    /// A row as it is now, and its recording's place.
    pub fn event(&self, row: u32) -> Result<(Event, usize)> {
        self.current(&self.state(), row)
    }

    /// Makes `edits`, all or none, and gives every edit from the `since`th on, which end with them.
    pub fn change(&self, mut edits: Vec<Edit>, since: usize) -> Result<Vec<Arc<Edit>>> {
        let mut state = self.state();
        if edits.is_empty() {
            return Ok(state.edits.get(since..).unwrap_or_default().into());
        }
        Error::require(&[(!state.closed, "the review has been stopped")])?;
        if self.writing.try_lock().is_ok() {
            self.refuse_foreign(&state)?;
        }
        let count = self.rows.len() + state.added.len();
        let (mut added, mut events) = (Vec::new(), Vec::new());
        for edit in &mut edits {
            edit.check(count)?;
            edit.rows.sort_unstable();
            edit.rows.dedup();
            if let Some((add, shape)) = edit.add.zip(edit.shape) {
                let parent = add.copy.map(|row| self.unedited(&state, row)).transpose()?;
                let made = state.added.iter().chain(added.iter().map(|(event, _)| event));
                let new = new_event(&self.rows, &self.path, add, shape, parent, made)?;
                edit.rows = vec![(count + added.len()) as u32];
                events.push((edit.rows[0], new.0.clone()));
                added.push(new);
            } else if edit.deleted == Some(false) {
                for &row in &edit.rows {
                    events.push((row, self.current(&state, row)?.0));
                }
            }
        }
        let change = Change { after: state.edits.len(), edits, events };
        let State { journal, written, .. } = &mut *state;
        journal.add_change(&change, written)?;
        state.edits.extend(change.edits.into_iter().map(Arc::new));
        for (event, place) in added {
            state.added.push(event);
            state.added_places.push(place);
        }
        let news = state.edits.get(since..).unwrap_or_default().into();
        drop(state);
        if count <= WRITTEN_AT_ONCE {
            // The change is safe in the journal, and the page is told of the trouble.
            let _ = self.write();
        }
        Ok(news)
    }

    fn refuse_foreign(&self, state: &State) -> Result<()> {
        if stamp(&self.path) == state.stamp {
            return Ok(());
        }
        let cause = "another program has changed or moved it; start the review again to read it";
        Err(Error::Data(cause.into()).in_file(&self.path))
    }

    /// How many edits there have been, and how many of them the table holds.
    pub fn progress(&self) -> (usize, usize) {
        let state = self.state();
        (state.edits.len(), state.written.edits)
    }

    pub fn trouble(&self) -> Option<String> {
        self.state().trouble.clone()
    }

    /// Brings the reviewed table up to date.
    pub fn write(&self) -> Result<()> {
        let _writing = self.writing.lock().expect("no holder panics");
        let written = self.write_table();
        self.state().trouble = written.as_ref().err().map(Error::to_string);
        written
    }

    fn write_table(&self) -> Result<()> {
        let state = self.state();
        if state.edits.len() == state.written.edits {
            return Ok(());
        }
        let (edits, added) = (state.edits.clone(), state.added.clone());
        drop(state);
        let (output, written) = reviewed::write(self.rows.table(), &added, &edits, &self.path)?;
        {
            let mut state = self.state();
            self.refuse_foreign(&state)?;
            state.journal.add_checkpoint(&written)?;
        }
        output.finish()?;
        {
            let mut state = self.state();
            (state.stamp, state.written) = (stamp(&self.path), written);
            if state.edits.len() == edits.len() {
                state.journal.clear()?;
            }
        }
        self.effort.iter().try_for_each(|effort| reviewed::keep_effort(effort, &self.path))
    }

    /// Takes no more changes, and writes the table.
    pub fn close(&self) -> Result<()> {
        self.state().closed = true;
        let written = self.write();
        self.state().journal.release();
        written
    }
}

/// Writes the table at `path` from the one that was `opened`, with the changes that a killed server
/// left in its `journal`.
fn recover(journal: &mut Journal, opened: &Path, path: &Path) -> Result<()> {
    if let Some((base, changes)) = journal.pending(reviewed::hash(opened)?)? {
        let own = |row: u32| {
            Some(row - base.absent.binary_search(&row).err()? as u32).filter(|_| row < base.rows)
        };
        let (mut added, mut numbers, mut edits) = (Vec::new(), HashMap::new(), Vec::new());
        for change in changes {
            for (row, event) in change.events.into_iter().filter(|(row, _)| own(*row).is_none()) {
                numbers.entry(row).or_insert_with(|| {
                    added.push(event);
                    base.rows - base.absent.len() as u32 + added.len() as u32 - 1
                });
            }
            edits.extend(change.edits.into_iter().map(|edit| {
                let rows =
                    edit.rows.iter().filter_map(|row| own(*row).or(numbers.get(row).copied()));
                Arc::new(Edit { rows: rows.collect(), ..edit })
            }));
        }
        let (output, written) =
            reviewed::write(&EventTable::read_as_it_is(opened)?, &added, &edits, path)?;
        journal.add_checkpoint(&Checkpoint { edits: base.edits + edits.len(), ..written })?;
        output.finish()?;
    }
    journal.clear()
}
