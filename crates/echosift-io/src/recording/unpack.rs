//! Samples that cannot be reached where they lie, because they are deflated or text, are unpacked
//! once into a temporary file. Workers that open the same recording share it.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::SystemTime;

use tempfile::SpooledTempFile;

use super::store::{Store, fill};
use crate::error::refuse;
use crate::limits;

/// Unpacked bytes stay in memory up to this size.
const IN_MEMORY_BYTES: usize = 4 << 20;
/// A smaller file is quick to unpack again.
const SHARED_BYTES: u64 = 1 << 20;
/// Deflate cannot shrink anything by more than this.
const GREATEST_DEFLATION: u64 = 1032;

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A file as it is now, and which part of it is meant.
#[derive(Clone, PartialEq)]
pub(super) struct Key {
    path: PathBuf,
    length: u64,
    modified: Option<SystemTime>,
    part: String,
}

impl Key {
    pub fn new(path: &Path, part: impl ToString) -> io::Result<Self> {
        let (path, metadata) = (std::path::absolute(path)?, path.metadata()?);
        Ok(Self {
            path,
            length: metadata.len(),
            modified: metadata.modified().ok(),
            part: part.to_string(),
        })
    }
}

type Slot<T> = Mutex<Option<Arc<T>>>;

/// The results of slow work on files, kept while they are in use, and the latest a while longer.
pub(super) struct Cache<T> {
    slots: Mutex<Vec<(Key, Weak<Slot<T>>)>>,
    latest: Mutex<Option<Arc<Slot<T>>>>,
}

/// A result, which stays in its [`Cache`] as long as this lives.
pub(super) struct Held<T> {
    pub value: Arc<T>,
    _slot: Arc<Slot<T>>,
}

impl<T> Cache<T> {
    pub const fn new() -> Self {
        Self { slots: Mutex::new(Vec::new()), latest: Mutex::new(None) }
    }

    pub fn get(&self, key: &Key, make: impl FnOnce() -> io::Result<T>) -> io::Result<Held<T>> {
        let mut slot = Arc::default();
        if key.length >= SHARED_BYTES {
            let mut slots = lock(&self.slots);
            slots.retain(|(_, slot)| slot.strong_count() > 0);
            match slots.iter().find_map(|(known, slot)| slot.upgrade().filter(|_| known == key)) {
                Some(known) => slot = known,
                None => slots.push((key.clone(), Arc::downgrade(&slot))),
            }
            *lock(&self.latest) = Some(slot.clone());
        }
        let mut content = lock(&slot);
        let value = match &*content {
            Some(value) => value.clone(),
            None => content.insert(Arc::new(make()?)).clone(),
        };
        drop(content);
        Ok(Held { value, _slot: slot })
    }
}

/// A temporary file, and what its maker learned while writing it.
pub(super) struct Spool<T> {
    file: Mutex<SpooledTempFile>,
    pub notes: T,
}

impl<T> Spool<T> {
    pub fn new(write: impl FnOnce(&mut dyn Write) -> io::Result<T>) -> io::Result<Self> {
        let mut writer =
            BufWriter::with_capacity(1 << 16, Temporary(SpooledTempFile::new(IN_MEMORY_BYTES)));
        let notes = write(&mut writer)?;
        Ok(Self { file: Mutex::new(writer.into_inner()?.0), notes })
    }
}

/// Blames a full disk on the temporary folder, and not on the recording.
struct Temporary(SpooledTempFile);

impl Write for Temporary {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let blame = |cause| {
            format!("it cannot be unpacked into {}: {cause}", std::env::temp_dir().display())
        };
        self.0.write(bytes).map_err(|cause| io::Error::new(cause.kind(), blame(cause)))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

impl<T: Send + Sync> Store for Held<Spool<T>> {
    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        let mut file = lock(&self.value.file);
        file.seek(SeekFrom::Start(offset))?;
        fill(&mut *file, buffer)
    }
}

pub(super) fn check_unpacked(bytes: u64) -> io::Result<()> {
    if bytes > limits::UNPACKED_BYTES {
        refuse!(
            "unpacked, it is larger than the limit of {} GiB; save it as .npy or WAV",
            limits::UNPACKED_BYTES >> 30
        );
    }
    Ok(())
}

/// Refuses a size that `packed` bytes cannot hold.
pub(super) fn check_deflated(packed: u64, unpacked: u64) -> io::Result<()> {
    if unpacked / GREATEST_DEFLATION > packed {
        refuse!("its header claims {unpacked} bytes, which {packed} compressed bytes cannot hold");
    }
    Ok(())
}

/// Copies at most `length` bytes, and reads on to the end of a whole stream, where its checksum is.
pub(super) fn copy_checked(
    mut input: impl Read,
    length: u64,
    output: &mut dyn Write,
) -> io::Result<()> {
    io::copy(&mut input.by_ref().take(length), output)?;
    io::copy(&mut input.take(8), &mut io::sink()).map(drop)
}

type Unpack = Box<dyn Fn(&mut File, &mut dyn Write) -> io::Result<()> + Send>;

/// A deflated part of a file, which is unpacked when it is first read.
pub(super) struct Deflated {
    key: Key,
    file: File,
    unpack: Unpack,
    unpacked: Option<Held<Spool<()>>>,
}

impl Deflated {
    pub fn new(
        key: Key,
        file: File,
        unpack: impl Fn(&mut File, &mut dyn Write) -> io::Result<()> + Send + 'static,
    ) -> Self {
        Self { key, file, unpack: Box::new(unpack), unpacked: None }
    }
}

impl Store for Deflated {
    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        static UNPACKED: Cache<Spool<()>> = Cache::new();
        let Self { key, file, unpack, unpacked } = self;
        let spool = match unpacked {
            Some(spool) => spool,
            None => {
                unpacked.insert(UNPACKED.get(key, || Spool::new(|output| unpack(file, output)))?)
            }
        };
        spool.read_at(offset, buffer)
    }
}
