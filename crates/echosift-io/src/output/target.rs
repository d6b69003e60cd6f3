//! Where an output goes, and the one rule for what it may replace there.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::ledger;
use crate::{Error, Result, message};

/// A file to write. Any path converts to one.
///
/// It replaces only a file that echosift wrote as the same kind of output, and that nobody has
/// changed since, unless it is [forced](Self::forced).
#[derive(Clone, Debug)]
pub struct Target {
    pub(super) path: PathBuf,
    pub(super) kind: String,
    force: bool,
    /// The folder whose ledger lists it, if not its own.
    home: Option<PathBuf>,
}

impl<P: AsRef<Path>> From<P> for Target {
    fn from(path: P) -> Self {
        Self { path: path.as_ref().into(), kind: "an output".into(), force: false, home: None }
    }
}

/// The folder that holds `path`.
pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."))
}

impl Target {
    /// With `force`, it replaces any file but an input.
    pub fn forced(self, force: bool) -> Self {
        Self { force, ..self }
    }

    /// Says what kind of output it is, as in "a model". The words are part of the stored record.
    pub fn holding(self, kind: impl Into<String>) -> Self {
        Self { kind: kind.into(), ..self }
    }

    /// Another file of the same job.
    pub fn at(&self, path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), ..self.clone() }
    }

    /// Keeps its record one folder up, so that a folder of sounds holds nothing else.
    pub fn recorded_above(self) -> Self {
        Self { home: Some(folder_of(&self.path).join("..")), ..self }
    }

    /// The file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The file behind any links, which keep pointing at the result.
    pub(super) fn true_path(&self) -> PathBuf {
        fs::canonicalize(&self.path).unwrap_or_else(|_| self.path.clone())
    }

    pub(super) fn ledger_folder(&self) -> PathBuf {
        self.home.clone().unwrap_or_else(|| folder_of(&self.true_path()).into())
    }

    /// Fails if a file is there that may not be replaced. An empty one has nothing to lose.
    pub fn check(&self) -> Result<()> {
        let failure = |cause| Error::system(&self.path, cause);
        let is_at_stake = fs::metadata(&self.path).is_ok_and(|it| it.is_file() && it.len() > 0);
        if self.force
            || !is_at_stake
            || ledger::lists(&self.ledger_folder(), &self.true_path(), &self.kind)
                .map_err(failure)?
        {
            return Ok(());
        }
        let cause = message![
            format!(
                "this file is kept, since it has been changed or echosift did not write \
             it as {}; ",
                self.kind
            ),
            "name another output, or give `force` to replace it"
        ];
        Err(failure(io::Error::new(io::ErrorKind::AlreadyExists, cause)))
    }
}
