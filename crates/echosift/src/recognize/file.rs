//! The model file: a line `echosift-model VERSION CHECKSUM`, then the pipeline as JSON.
//! docs/model-file.md describes it.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

use echosift_io::Output;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::{Describer, FrontEnd, Hints, LabelType, Model, Recognizer, TrainOptions};
use crate::likeness::Query;
use crate::{Error, Result};

const SIGNATURE: &str = "echosift-model ";
/// Raised whenever an older release would misread a new file. Every earlier version must still open.
const VERSION: u32 = 2;

#[derive(Serialize, Deserialize)]
struct Stored<'a> {
    written_by: Cow<'a, str>,
    classes: Cow<'a, [String]>,
    #[serde(default)]
    label_type: LabelType,
    options: Cow<'a, TrainOptions>,
    front_end: Cow<'a, FrontEnd>,
    #[serde(default)]
    hints: Hints,
    recognizer: Cow<'a, Recognizer>,
    #[serde(default)]
    sounds: Cow<'a, BTreeMap<String, Query>>,
}

impl Model {
    /// The content of the model's file.
    pub fn to_bytes(&self) -> Vec<u8> {
        let stored = Stored {
            written_by: concat!("echosift ", env!("CARGO_PKG_VERSION")).into(),
            classes: Cow::Borrowed(&self.classes),
            label_type: self.label_type,
            options: Cow::Borrowed(&self.options),
            front_end: Cow::Borrowed(self.front_end()),
            hints: self.hints,
            recognizer: Cow::Borrowed(&self.recognizer),
            sounds: Cow::Borrowed(&self.sounds),
        };
        let body = serde_json::to_vec(&stored).expect("a model is plain data");
        [format!("{SIGNATURE}{VERSION} {:016x}\n", xxh3_64(&body)).into_bytes(), body].concat()
    }

    /// The model in the content of a file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let damaged = |cause: &str| Error::Data(format!("the model is damaged: {cause}").into());
        let Some(bytes) = bytes.strip_prefix(SIGNATURE.as_bytes()) else {
            return Err(Error::Data(
                "this is not an echosift model; `echosift train` makes one".into(),
            ));
        };
        let (header, body) =
            bytes.split_at(bytes.iter().position(|byte| *byte == b'\n').unwrap_or(0));
        let header = String::from_utf8_lossy(header);
        let mut fields = header.split_whitespace();
        match fields.next().and_then(|version| version.parse().ok()) {
            Some(1..=VERSION) => {}
            Some(0) | None => return Err(damaged("it has no version")),
            Some(version) => {
                return Err(Error::Data(format!(
                    "the model is of version {version}, and this echosift reads up to version {VERSION}; use a newer one"
                ).into()));
            }
        }
        // Editors and version control may change the line ends.
        let body = body.trim_ascii();
        if fields.next() != Some(&format!("{:016x}", xxh3_64(body))) {
            return Err(damaged("its checksum does not match, so it was cut short or changed"));
        }
        let stored: Stored<'_> =
            serde_json::from_slice(body).map_err(|cause| damaged(&cause.to_string()))?;
        Ok(Self {
            classes: stored.classes.into_owned(),
            label_type: stored.label_type,
            options: stored.options.into_owned(),
            describer: Describer::new(stored.front_end.into_owned())?,
            hints: stored.hints,
            recognizer: stored.recognizer.into_owned(),
            sounds: stored.sounds.into_owned(),
        })
    }

    /// What its file [holds](echosift_io::Target::holding).
    pub const KIND: &str = "a model";

    /// Writes the model's file, whole or not at all.
    pub fn save(&self, mut output: Output) -> Result<()> {
        output
            .write_all(&self.to_bytes())
            .map_err(|cause| echosift_io::Error::system(output.path(), cause))?;
        Ok(output.finish()?)
    }

    /// Reads a model's file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let read = || {
            let (mut file, mut bytes) = (File::open(&path)?, Vec::new());
            // A recording given by mistake may be huge, so look before reading it all.
            (&mut file).take(SIGNATURE.len() as u64).read_to_end(&mut bytes)?;
            if bytes == SIGNATURE.as_bytes() {
                file.read_to_end(&mut bytes)?;
            }
            Ok(bytes)
        };
        let bytes = read().map_err(|cause| echosift_io::Error::system(&path, cause))?;
        Self::from_bytes(&bytes).map_err(|error| error.in_file(&path))
    }
}
