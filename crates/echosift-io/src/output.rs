//! Files that are written whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use same_file::Handle;
use tempfile::TempPath;

use crate::{Error, Result};

/// A file that takes its name only when it is [finished](Self::finish). Until then it is a hidden
/// file in the same folder, which goes away if this is dropped.
pub struct Output {
    path: PathBuf,
    writer: BufWriter<File>,
    /// The hidden file, and the file that it will replace. A device or pipe has neither.
    pending: Option<(TempPath, PathBuf)>,
}

impl Output {
    /// Starts writing `path`, unless it is one of `inputs` under any name.
    pub fn create(
        path: impl AsRef<Path>,
        inputs: impl IntoIterator<Item: AsRef<Path>>,
    ) -> Result<Self> {
        let path = path.as_ref();
        let failure = |cause| Error::system(path, cause);
        let existing = fs::metadata(path).ok();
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
                }
                // A link keeps pointing at the result.
                let target = fs::canonicalize(path).unwrap_or_else(|_| path.into());
                let folder = target
                    .parent()
                    .filter(|folder| *folder != Path::new(""))
                    .unwrap_or(Path::new("."));
                if !folder.is_dir() {
                    return Err(Error::content(
                        path,
                        format!("there is no folder {}", folder.display()),
                    ));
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
                (file, Some((hidden, target)))
            }
        };
        Ok(Self { path: path.into(), writer: BufWriter::with_capacity(1 << 16, file), pending })
    }

    /// The name that the file will have.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Puts the file on the disk and gives it its name.
    pub fn finish(self) -> Result<()> {
        let Self { path, writer, pending } = self;
        let finish = || {
            let file = writer.into_inner()?;
            let Some((hidden, target)) = pending else { return Ok(()) };
            file.sync_all()?;
            drop(file);
            Ok(hidden.persist(target)?)
        };
        finish().map_err(|cause| Error::system(&path, cause))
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
        self.writer.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}
