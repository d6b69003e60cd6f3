//! From what the user named to the recordings that are meant.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::Error;
use crate::recording::foreign;

/// What marks a file in a folder as a recording. Its format is still told by its content.
/// Formats that cannot be read count too, so that a survey accounts for them.
const EXTENSIONS: [&str; 19] = [
    "wav", "wave", "bwf", "rf64", "bw64", "w64", "aif", "aiff", "aifc", "flac", "ogg", "oga",
    "mp3", "npy", "npz", "m4a", "mp4", "mat", "opus",
];

/// The outcome of a search for recordings.
#[derive(Debug, Default)]
pub struct Found {
    /// In the order of the arguments, and by name within a folder.
    pub files: Vec<PathBuf>,
    /// What is missing or could not be searched.
    pub failures: Vec<Error>,
}

/// Whether a name is one that operating systems and file servers keep for themselves.
pub(crate) fn is_hidden(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    name.starts_with(b".")
        || matches!(
            name,
            b"__MACOSX"
                | b"$RECYCLE.BIN"
                | b"System Volume Information"
                | b"@eaDir"
                | b"lost+found"
        )
}

fn has_recording_extension(path: &Path) -> bool {
    path.extension()
        .is_some_and(|found| EXTENSIONS.iter().any(|known| found.eq_ignore_ascii_case(known)))
        || foreign::cause(path).is_some()
}

#[derive(Default)]
struct Search {
    found: Found,
    /// The true paths of the files and folders that have been met.
    seen: HashSet<PathBuf>,
    /// How many of them were met again.
    repeats: usize,
}

impl Search {
    fn folder(&mut self, root: &Path) {
        // The true path of each open folder, which saves asking the system for each file's.
        let mut parents: Vec<PathBuf> = Vec::new();
        let mut walk = WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter();
        while let Some(entry) = walk.next() {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => {
                    let path = error.path().unwrap_or(root).to_owned();
                    let harmless = error.loop_ancestor().is_some()
                        || error.depth() > 0 && is_hidden(&path)
                        || path.is_symlink() && !path.exists() && !has_recording_extension(&path);
                    let cause = error.into_io_error().filter(|_| !harmless);
                    self.found.failures.extend(cause.map(|cause| Error::system(path, cause)));
                    continue;
                }
            };
            let (path, is_folder) = (entry.path(), entry.file_type().is_dir());
            parents.truncate(entry.depth());
            let wanted = (entry.depth() == 0 || !is_hidden(path))
                && (is_folder || entry.file_type().is_file() && has_recording_extension(path));
            let identity = wanted.then(|| match parents.last() {
                Some(parent) if !entry.path_is_symlink() => parent.join(entry.file_name()),
                _ => true_path(path),
            });
            let fresh = identity.filter(|identity| self.seen.insert(identity.clone()));
            self.repeats += usize::from(wanted && fresh.is_none());
            match fresh {
                Some(identity) if is_folder => parents.push(identity),
                Some(_) => self.found.files.push(entry.into_path()),
                None if is_folder => walk.skip_current_dir(),
                None => {}
            }
        }
    }
}

fn true_path(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| path.into())
}

/// Lists each recording once. A file that is named counts whatever its extension; a folder is
/// searched to any depth, and tables, logs and hidden files in it are passed over.
pub fn find_recordings(inputs: &[PathBuf]) -> Found {
    let mut search = Search::default();
    for input in inputs {
        match fs::metadata(input) {
            Err(cause) if input != Path::new("-") => {
                search.found.failures.push(Error::system(input, cause))
            }
            Ok(metadata) if metadata.is_dir() => {
                let count = |search: &Search| {
                    search.found.files.len() + search.found.failures.len() + search.repeats
                };
                let before = count(&search);
                search.folder(input);
                if count(&search) == before {
                    let cause = "the folder holds no recordings; text and raw files must be named one by one";
                    search.found.failures.push(Error::content(input, cause));
                }
            }
            _ if search.seen.insert(true_path(input)) => search.found.files.push(input.clone()),
            _ => {}
        }
    }
    search.found
}
