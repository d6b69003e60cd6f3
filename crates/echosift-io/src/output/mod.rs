//! Files that are written whole or not at all, and never over an input or a person's work.

mod ledger;
mod target;

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::time::SystemTime;

use same_file::Handle;
use tempfile::TempPath;

use self::ledger::Fingerprint;
pub use self::target::Target;
pub(crate) use self::target::folder_of;
use crate::{Error, Result};

/// A file that takes its name only when it is [finished](Self::finish). Until then it is a hidden
/// file in the same folder, which goes away if this is dropped.
pub struct Output {
    target: Target,
    writer: BufWriter<File>,
    /// The hidden file. A device or pipe has none.
    pending: Option<TempPath>,
    fingerprint: Fingerprint,
    /// The file that it will replace, as it was when that was allowed.
    replaced: Option<(u64, SystemTime)>,
}

fn state_of(path: &Path) -> Option<(u64, SystemTime)> {
    fs::metadata(path).and_then(|it| Ok((it.len(), it.modified()?))).ok()
}

impl Output {
    /// Starts writing `target`, unless it is one of `inputs` under any name or must be kept.
    pub fn create(
        target: impl Into<Target>,
        inputs: impl IntoIterator<Item: AsRef<Path>>,
    ) -> Result<Self> {
        let target = target.into();
        let (path, place) = (target.path(), target.true_path());
        let failure = |cause| Error::system(path, cause);
        let (existing, replaced) = (fs::metadata(path).ok(), state_of(path));
        let (file, pending) = match &existing {
            Some(metadata) if metadata.is_dir() => {
                return Err(Error::content(path, "this is a folder; name a file to write"));
            }
            Some(metadata) if !metadata.is_file() => {
                (File::options().write(true).open(path).map_err(failure)?, None)
            }
            _ => {
                if let Some(metadata) = &existing {
                    refuse_inputs(path, metadata.len(), inputs)?;
                    if metadata.permissions().readonly() {
                        return Err(Error::content(path, "the file is read-only"));
                    }
                    target.check()?;
                }
                let folder = folder_of(&place);
                if !folder.is_dir() {
                    let cause = format!("there is no folder {}", folder.display());
                    return Err(Error::content(path, cause));
                }
                // Made like any other file, since a temporary file is private to its owner.
                let mut builder = tempfile::Builder::new();
                let hidden = builder
                    .prefix(".echosift-")
                    .suffix(".part")
                    .make_in(folder, |name| File::create_new(name));
                let (file, hidden) = hidden.map_err(failure)?.into_parts();
                if let Some(metadata) = existing {
                    // A file system that has no permissions has none to keep.
                    let _ = file.set_permissions(metadata.permissions());
                }
                (file, Some(hidden))
            }
        };
        let fingerprint = Fingerprint::new(&place, &target.kind);
        let writer = BufWriter::with_capacity(1 << 16, file);
        Ok(Self { target, writer, pending, fingerprint, replaced })
    }

    /// The name that the file will have.
    pub fn path(&self) -> &Path {
        self.target.path()
    }

    /// Puts the file on the disk and gives it its name.
    pub fn finish(self) -> Result<()> {
        let Self { target, writer, pending, fingerprint, replaced } = self;
        let failure = |cause| Error::system(target.path(), cause);
        let file = writer.into_inner().map_err(|error| failure(error.into()))?;
        let Some(hidden) = pending else { return Ok(()) };
        file.sync_all().map_err(failure)?;
        drop(file);
        // Someone may have saved a file under this name while the job ran.
        if state_of(target.path()) != replaced {
            target.check()?;
        }
        // The result is worth more than its record, which another user's ledger may refuse.
        let _ = ledger::record(&target.ledger_folder(), &fingerprint);
        hidden.persist(target.true_path()).map_err(|error| failure(error.into()))
    }

    /// Finishes the files of one job, in order. All are on their way to the disk before any takes
    /// its name, so a full disk leaves the files of an earlier run together.
    pub fn finish_all(outputs: impl IntoIterator<Item = Self>) -> Result<()> {
        let mut outputs: Vec<Self> = outputs.into_iter().collect();
        for output in &mut outputs {
            output.flush().map_err(|cause| Error::system(output.path(), cause))?;
        }
        outputs.into_iter().try_for_each(Self::finish)
    }
}

fn refuse_inputs(
    path: &Path,
    length: u64,
    inputs: impl IntoIterator<Item: AsRef<Path>>,
) -> Result<()> {
    let output = Handle::from_path(path).map_err(|cause| Error::system(path, cause))?;
    for input in inputs {
        let input = input.as_ref();
        // Looking before opening is quicker, and does not wait on a named pipe.
        let alike = |metadata: fs::Metadata| metadata.is_file() && metadata.len() == length;
        let handle = match input.to_str() {
            Some("-") => Handle::stdin(),
            _ if fs::metadata(input).is_ok_and(alike) => Handle::from_path(input),
            _ => continue,
        };
        if handle.is_ok_and(|handle| handle == output) {
            return Err(Error::content(
                path,
                format!("writing here would destroy the input {}", input.display()),
            ));
        }
    }
    Ok(())
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.writer.write(bytes)?;
        self.fingerprint.write(&bytes[..written])
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}
