//! From the name in a table's row to the recording that is meant.

use std::path::{Path, PathBuf};

use crate::{Error, Result};

/// Finds the recording that a row of `table` calls `file`: under `audio` if that is given, from
/// the current folder, or from the table's. A path from another computer is matched by its end.
pub fn locate(file: &str, table: &Path, audio: Option<&Path>) -> Result<PathBuf> {
    if file.is_empty() {
        return Err(Error::content(table, "a row does not name its recording"));
    }
    let parts: Vec<&str> = file.split(['/', '\\']).filter(|part| !part.is_empty()).collect();
    let ends_under = |folder: &Path| -> Vec<PathBuf> {
        (0..parts.len()).map(|first| folder.join(parts[first..].join("/"))).collect()
    };
    let beside = table.parent().unwrap_or(Path::new(""));
    let candidates = [
        audio.map(ends_under).unwrap_or_default(),
        vec![file.into(), beside.join(file)],
        ends_under(beside),
    ];
    candidates.into_iter().flatten().find(|path| path.is_file()).ok_or_else(|| {
        let advice = match audio {
            Some(folder) => format!("nor is it under {}", folder.display()),
            None => "name its folder with --audio".into(),
        };
        Error::content(
            table,
            format!("the recording {file} is not here or beside the table; {advice}"),
        )
    })
}
