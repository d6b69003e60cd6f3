//! The labels on the keys 1 to 9. They are kept beside the table, so that a key never changes its
//! meaning from one day to the next.

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use echosift::io::{Output, Target};
use echosift::{Error, Result};

pub(super) struct Keys {
    path: PathBuf,
    labels: Mutex<Vec<String>>,
}

impl Keys {
    pub fn beside(reviewed: &Path) -> Self {
        let parts = [".".as_ref(), reviewed.file_name().unwrap_or_default(), ".keys".as_ref()];
        let path = reviewed.with_file_name(OsString::from_iter(parts));
        let stored = std::fs::read(&path).ok().and_then(|it| serde_json::from_slice(&it).ok());
        Self { path, labels: Mutex::new(stored.unwrap_or_default()) }
    }

    pub fn get(&self) -> Vec<String> {
        self.labels.lock().expect("no holder panics").clone()
    }

    pub fn set(&self, labels: Vec<String>) -> Result<()> {
        Error::require(&[(labels.len() <= 9, "there are only nine keys")])?;
        let mut held = self.labels.lock().expect("no holder panics");
        *held = labels;
        let mut output = Output::create(Target::from(&self.path).forced(true), [&self.path; 0])?;
        let written = output.write_all(&serde_json::to_vec(&*held).expect("labels are plain data"));
        written.map_err(|cause| echosift::io::Error::system(&self.path, cause))?;
        Ok(output.finish()?)
    }
}
