//! From the name in a table's row to the recording that is meant.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::names::unescaped;
use crate::output::folder_of;
use crate::{Error, Message, NameParts, Result, find_recordings, message, name_of};

/// How many folders above a table's own are searched, for one that is kept in `results/run1/`.
const LEVELS_UP: usize = 2;
/// What is tried after a name that has no extension.
const EXTENSIONS: [&str; 9] =
    [".wav", ".WAV", ".flac", ".FLAC", ".aif", ".aiff", ".mp3", ".ogg", ".x.wav"];

/// What a name leads to.
#[derive(Debug)]
pub enum Location {
    /// This recording.
    Found(PathBuf),
    /// Nothing. The error says where it was sought.
    Missing(Error),
    /// A file that may be the wrong one. No job may go on with a guess.
    Doubtful(Error),
}

impl Location {
    /// The recording, which must be there.
    pub fn required(self) -> Result<PathBuf> {
        match self {
            Self::Found(path) => Ok(path),
            Self::Missing(error) | Self::Doubtful(error) => Err(error),
        }
    }

    /// The recording, if it is there.
    pub fn optional(self) -> Result<Option<PathBuf>> {
        match self {
            Self::Missing(_) => Ok(None),
            other => other.required().map(Some),
        }
    }
}

/// Finds the recordings that one table names.
pub struct Locator {
    table: PathBuf,
    audio: Option<PathBuf>,
    /// The table's folder, and those above it.
    folders: Vec<PathBuf>,
    /// Every recording under `audio`, by its name without the extension.
    index: OnceLock<HashMap<String, Vec<PathBuf>>>,
}

impl Locator {
    /// For `table`, or a folder of tables. `audio` is the recordings' folder, or the only one.
    pub fn new(table: &Path, audio: Option<&Path>) -> Self {
        let own = if table.is_dir() { table } else { table.parent().unwrap_or(Path::new("")) };
        let full = fs::canonicalize(Path::new(".").join(own)).unwrap_or_default();
        let above = full.ancestors().skip(1).take(LEVELS_UP);
        Self {
            table: table.into(),
            audio: audio.map(PathBuf::from),
            folders: [own].into_iter().chain(above).map(PathBuf::from).collect(),
            index: OnceLock::new(),
        }
    }

    /// What each of a table's distinct names leads to. Two that are in different folders may not
    /// lead to one file by their ends.
    pub fn find_all(&self, names: &[&str]) -> Vec<Location> {
        let mut found: Vec<Location> = names.iter().map(|name| self.find(name)).collect();
        let mut claims = HashMap::<PathBuf, Vec<usize>>::new();
        for (index, location) in found.iter().enumerate() {
            if let Location::Found(path) = location {
                claims.entry(path.clone()).or_default().push(index);
            }
        }
        for (path, claimants) in claims {
            let first = NameParts::of(names[claimants[0]]);
            let rival = claimants.iter().find(|&&at| !NameParts::of(names[at]).agrees_with(&first));
            let Some(&rival) = rival else { continue };
            let (first, rival, shown) = (names[claimants[0]], names[rival], path.display());
            let cause = message![
                format!("both {first} and {rival} lead to {shown}; "),
                "give the folder above both with `audio`"
            ];
            for index in claimants {
                found[index] = Location::Doubtful(Error::content(&self.table, cause.clone()));
            }
        }
        found
    }

    /// What `name` leads to: a file under `audio` if that is given, or else one from the table's
    /// folder, those above it or the current one. A path from another computer is matched by its end.
    pub fn find(&self, name: &str) -> Location {
        let parts = NameParts::of(name);
        let given = match &self.audio {
            Some(only) if only.is_file() => return self.the_only(name, &parts, only),
            _ if name.is_empty() => {
                let cause = "the table does not name its recording; give it with `audio`";
                return Location::Missing(Error::content(&self.table, cause));
            }
            Some(folder) => self.under(folder, name, &parts),
            None => Vec::new(),
        };
        let candidates = if given.is_empty() { self.nearby(name, &parts) } else { given };
        let Some(first) = candidates.first() else {
            let advice = match &self.audio {
                Some(folder) => format!("nor is it under {}", folder.display()).into(),
                None => Message::from("name its folder with `audio`"),
            };
            let cause =
                message![format!("the recording {name} is not here or beside the table; "), advice];
            return Location::Missing(Error::content(&self.table, cause));
        };
        match candidates[1..].iter().find(|other| !same_recording(first, other)) {
            Some(other) => self.doubt(name, first, other),
            None => Location::Found(first.clone()),
        }
    }

    fn doubt(&self, name: &str, first: &Path, second: &Path) -> Location {
        let [first, second] =
            [first, second].map(|path| fs::canonicalize(path).unwrap_or_default());
        let cause = message![
            format!("{name} could be {} or {}, ", first.display(), second.display()),
            "which differ; give the right folder with `audio`"
        ];
        Location::Doubtful(Error::content(&self.table, cause))
    }

    fn the_only(&self, name: &str, parts: &NameParts<'_>, only: &Path) -> Location {
        let spelled = name_of(only);
        if !name.is_empty() && parts.stem() != NameParts::of(&spelled).stem() {
            let cause = message![
                format!("a row names {name}, "),
                "and `audio`",
                format!(" gives {spelled}; give the recordings' folder")
            ];
            return Location::Doubtful(Error::content(&self.table, cause));
        }
        // A name with folders may lead to another site's file of that name.
        let own = (parts.parts.len() > 1).then(|| self.as_written(name, parts)).flatten();
        match own.filter(|own| !same_recording(own, only)) {
            Some(own) => self.doubt(name, &own, only),
            None => Location::Found(only.into()),
        }
    }

    /// The file with the longest end of the name, or else each of that name at any depth.
    fn under(&self, folder: &Path, name: &str, parts: &NameParts<'_>) -> Vec<PathBuf> {
        let exact = (!parts.absolute).then(|| existing(folder, name, parts)).flatten();
        if let Some(path) =
            exact.or_else(|| ends(parts).find_map(|end| existing(folder, &end, parts)))
        {
            return vec![path];
        }
        let index = self.index.get_or_init(|| {
            let mut index = HashMap::<_, Vec<_>>::new();
            for path in find_recordings(&[folder.into()]).files {
                index.entry(NameParts::of(&name_of(&path)).stem().into()).or_default().push(path);
            }
            index
        });
        let fits =
            |path: &&PathBuf| parts.absolute || NameParts::of(&name_of(path)).agrees_with(parts);
        index.get(parts.stem()).into_iter().flatten().filter(fits).cloned().collect()
    }

    /// The nearest file to the table that has the whole name.
    fn as_written(&self, name: &str, parts: &NameParts<'_>) -> Option<PathBuf> {
        self.folders.iter().find_map(|folder| existing(folder, name, parts))
    }

    /// The file by the table, and the one from the current folder.
    fn nearby(&self, name: &str, parts: &NameParts<'_>) -> Vec<PathBuf> {
        let by_end = || {
            ends(parts).find_map(|end| {
                // A bare name says too little to be sought outside the table's own folder.
                let reach = if end.contains('/') { self.folders.len() } else { 1 };
                self.folders[..reach].iter().find_map(|folder| existing(folder, &end, parts))
            })
        };
        let own = self.as_written(name, parts).or_else(by_end);
        own.into_iter().chain(existing(Path::new(""), name, parts)).collect()
    }
}

/// The ends of a name, longest first.
fn ends<'a>(name: &'a NameParts<'_>) -> impl Iterator<Item = String> + 'a {
    (0..name.parts.len()).map(|first| name.parts[first..].join("/") + name.extension)
}

/// The file that `folder` has under `name`, which is all or the end of `whole`.
fn existing(folder: &Path, name: &str, whole: &NameParts<'_>) -> Option<PathBuf> {
    let added = if whole.extension.is_empty() { &EXTENSIONS[..] } else { &[] };
    [""].iter().chain(added).find_map(|extension| {
        let name = format!("{name}{extension}");
        let spellings = [Some(PathBuf::from(&name)), unescaped(&name)];
        spellings.into_iter().flatten().map(|name| folder.join(name)).find(|path| path.is_file())
    })
}

/// Whether two files are one recording: one file, one name in two formats, or copies.
pub fn same_recording(first: &Path, second: &Path) -> bool {
    /// The bytes that are compared at the start, the middle and the end.
    const SAMPLE: u64 = 1 << 16;
    let sample = |path: &Path| -> io::Result<(u64, Vec<u8>)> {
        let (mut file, mut bytes) = (File::open(path)?, Vec::new());
        let length = file.metadata()?.len();
        for start in [0, length / 2, length.saturating_sub(SAMPLE)] {
            file.seek(SeekFrom::Start(start))?;
            (&mut file).take(SAMPLE).read_to_end(&mut bytes)?;
        }
        Ok((length, bytes))
    };
    let place = |path: &Path| Some(fs::canonicalize(folder_of(path)).ok()?.join(path.file_stem()?));
    first == second
        || place(first).is_some_and(|first| Some(first) == place(second))
        || sample(first).is_ok_and(|first| sample(second).is_ok_and(|second| first == second))
}
