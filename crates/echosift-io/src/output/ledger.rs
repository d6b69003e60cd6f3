//! The record of what echosift has written, by which it tells its own untouched files from others.
//!
//! A folder's ledger has a line for each file: a hash of its name, its kind and its content. It
//! moves with the folder, and works on any file system. Losing it only makes echosift ask for
//! `--force`.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::sync::Mutex;

use xxhash_rust::xxh3::Xxh3;

const NAME: &str = ".echosift-outputs";

/// The entries that have been read, so that a run over many files reads a ledger once.
static KNOWN: Mutex<BTreeSet<u64>> = Mutex::new(BTreeSet::new());

/// Takes in a file's content, and gives its entry.
pub(super) struct Fingerprint(Box<Xxh3>);

impl Fingerprint {
    pub fn new(path: &Path, kind: &str) -> Self {
        let mut hash = Box::new(Xxh3::new());
        for part in [path.file_name().unwrap_or_default().as_encoded_bytes(), kind.as_bytes()] {
            hash.update(part);
            hash.update(b"\0");
        }
        Self(hash)
    }
}

impl Write for Fingerprint {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Enters a file in the ledger of `folder`.
pub(super) fn record(folder: &Path, fingerprint: &Fingerprint) -> io::Result<()> {
    // One appending write, so that lines from several processes do not mix. The line break comes
    // first, to part this line from one that a full disk cut short.
    let line = format!("\n{:016x}", fingerprint.0.digest());
    File::options().append(true).create(true).open(folder.join(NAME))?.write_all(line.as_bytes())
}

/// Whether the ledger of `folder` has the file at `path`, as it is now, as one of this `kind`.
pub(super) fn lists(folder: &Path, path: &Path, kind: &str) -> io::Result<bool> {
    let ledger = folder.join(NAME);
    if !ledger.is_file() {
        return Ok(false);
    }
    let mut fingerprint = Fingerprint::new(path, kind);
    io::copy(&mut io::BufReader::with_capacity(1 << 16, File::open(path)?), &mut fingerprint)?;
    let entry = fingerprint.0.digest();
    let mut known = KNOWN.lock().expect("nothing panics while it holds the lock");
    if !known.contains(&entry) {
        let lines = fs::read(ledger)?;
        let lines = String::from_utf8_lossy(&lines);
        known.extend(lines.lines().filter_map(|line| u64::from_str_radix(line, 16).ok()));
    }
    Ok(known.contains(&entry))
}
