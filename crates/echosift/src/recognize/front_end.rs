//! From samples to features. Nothing here is learnt from labels, so all folds can share its work.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex};

use echosift_io::message;
use echosift_signal::{Frames, Resampler, Texture, TextureOptions, remove_dc};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::activity::{deflection, keep_hearing};
use super::cepstra::Transform;
use super::{Cepstra, Cut, Cutter, Dataset, Embedded, Method, TrainOptions};
use crate::{Error, Progress, Result};

/// The length of a piece in seconds, as in the paper.
const PIECE_S: f64 = 2.0;
/// About how many samples are read before they are described together.
const BATCH_SAMPLES: f64 = 2e6;
/// A recording at under this share of the model's rate has next to none of the model's band.
const LOWEST_RATE_SHARE: f64 = 0.01;

/// How sound becomes features. A model stores it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FrontEnd {
    /// The rate to which all sound is resampled.
    pub rate: f64,
    /// The length of a piece, in seconds.
    pub piece_s: f64,
    /// The cepstra, if the method needs them.
    pub cepstra: Option<Cepstra>,
    /// The texture description, if the method needs it.
    pub texture: Option<TextureOptions>,
    /// The embedding that follows the texture description, if one does.
    #[serde(default)]
    pub embedded: Option<Embedded>,
}

impl FrontEnd {
    /// The front end for a job. It must not depend on the labels.
    pub(crate) fn plan(
        dataset: &Dataset,
        options: &TrainOptions,
        progress: &dyn Progress,
    ) -> Result<Self> {
        options.validate()?;
        let rates = || dataset.extents().iter().map(|extent| extent.rate);
        let (lowest, highest) =
            (rates().fold(f64::INFINITY, f64::min), rates().fold(0.0, f64::max));
        // Above the lowest rate, a recorder's bandwidth could give its class away.
        let rate = options.analysis_rate.unwrap_or(lowest);
        if rate > highest {
            return Err(Error::Data(message![
                "`analysis_rate`",
                format!(" {rate} is above the highest rate of the clips, {highest} Hz")
            ]));
        }
        if matches!(options.method, Method::Auto | Method::Texture) {
            return super::texture::plan(dataset, options, progress);
        }
        if options.analysis_rate.is_none() && lowest < highest {
            progress.warn(&format!("the clips' rates run from {lowest} to {highest} Hz; all are analysed at {lowest} Hz"));
        }
        let cepstra = Cepstra::new(options.features, &options.analysis)?;
        let piece_s = options.piece.unwrap_or(PIECE_S);
        let frame_s = cepstra.transform(rate)?.plan().framing().length() as f64 / rate;
        if piece_s < frame_s {
            return Err(Error::Data(message![
                format!("a frame lasts {frame_s:.3} s, "),
                "so `piece`",
                format!(" must be longer than {piece_s} s")
            ]));
        }
        Ok(Self { rate, piece_s, cepstra: Some(cepstra), texture: None, embedded: None })
    }

    /// The band that is listened to, in shares of the rate.
    fn band(&self) -> (f64, f64) {
        (
            self.texture.map_or(0.0, |texture| texture.low_hz) / self.rate,
            self.highest_hz() / self.rate,
        )
    }

    /// The highest frequency that the features depend on.
    pub fn highest_hz(&self) -> f64 {
        match self.cepstra {
            Some(Cepstra::Mfcc(options)) => options.mel.high_hz,
            _ => self.texture.map(|texture| texture.high_hz),
        }
        .unwrap_or(self.rate / 2.0)
    }
}

/// The features of one channel over a short stretch.
#[derive(Clone, Debug, PartialEq)]
pub struct Piece {
    /// Its start, in seconds from the start of its source.
    pub start_s: f64,
    /// Its end.
    pub end_s: f64,
    /// Whether all its samples are equal.
    pub silent: bool,
    /// A row a frame, and at least one row, if the front end has cepstra.
    pub cepstra: Frames,
    /// Its texture description, if the front end has one. NaN stands for what it cannot show.
    pub texture: Vec<f32>,
    /// With a texture, how far it is from plain noise, in standard deviations of that.
    pub activity: f32,
}

/// A [`FrontEnd`] ready to run, on any number of threads.
pub struct Describer {
    front_end: FrontEnd,
    cepstra: Option<Transform>,
    texture: Option<Texture>,
    /// By the bits of the source's rate.
    resamplers: Mutex<BTreeMap<u64, Arc<Resampler>>>,
}

impl fmt::Debug for Describer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.front_end.fmt(f)
    }
}

impl Describer {
    /// Plans the transforms.
    pub fn new(front_end: FrontEnd) -> Result<Self> {
        front_end.embedded.iter().try_for_each(Embedded::validate)?;
        let cepstra =
            front_end.cepstra.map(|cepstra| cepstra.transform(front_end.rate)).transpose()?;
        let texture =
            front_end.texture.map(|options| Texture::new(front_end.rate, &options)).transpose()?;
        Ok(Self { front_end, cepstra, texture, resamplers: Mutex::default() })
    }

    /// What is computed.
    pub fn front_end(&self) -> &FrontEnd {
        &self.front_end
    }

    /// A cut's channels, without their means and at the front end's rate. Channels that are dead or
    /// hear far less than another are left out. If none is alive there is one of zeros.
    pub fn prepare(&self, cut: &Cut) -> Result<Vec<Vec<f32>>> {
        let resampler = self.resampler(cut.audio.rate)?;
        let alive = cut
            .audio
            .channels
            .iter()
            .filter(|samples| samples.iter().any(|sample| *sample != samples[0]));
        let mut channels: Vec<_> = alive.cloned().collect();
        if channels.is_empty() {
            channels.push(vec![0.0; cut.audio.frames()]);
        }
        channels.par_iter_mut().for_each(|samples| {
            remove_dc(samples);
            if let Some(resampler) = &resampler {
                *samples = resampler.apply(samples);
            }
        });
        keep_hearing(&mut channels, self.front_end.band());
        Ok(channels)
    }

    /// The features of one prepared channel of `cut`.
    pub fn describe(&self, cut: &Cut, samples: &[f32]) -> Piece {
        let cepstra = self.cepstra.as_ref().map(|transform| transform.of_piece(samples));
        let mut texture =
            self.texture.as_ref().map(|texture| texture.describe(samples, cut.audio.rate));
        if let (Some(texture), Some(embedded)) = (&mut texture, &self.front_end.embedded) {
            let rate = self.front_end.rate;
            let heard_hz = Texture::cliff(samples)
                .map_or(f64::MAX, |cliff| cliff * rate)
                .min(cut.audio.rate / 2.0);
            texture.extend(embedded.describe(samples, rate, heard_hz));
        }
        let activity = self.texture.as_ref().map(|_| deflection(samples, self.front_end.band()));
        let silent = samples.iter().all(|sample| *sample == 0.0);
        Piece {
            start_s: cut.start_s,
            end_s: cut.end_s,
            silent,
            activity: activity.unwrap_or_default(),
            texture: texture.unwrap_or_default(),
            cepstra: cepstra.unwrap_or_default(),
        }
    }

    /// The features of each live channel of `cut`.
    pub fn pieces(&self, cut: &Cut) -> Result<Vec<Piece>> {
        Ok(self.prepare(cut)?.par_iter().map(|samples| self.describe(cut, samples)).collect())
    }

    /// Hands a sound's cuts to `work` in batches of bounded size, and reads on meanwhile.
    pub(super) fn in_batches(
        &self,
        mut cutter: Cutter<'_>,
        mut work: impl FnMut(&[Cut]) -> Result<()> + Send,
    ) -> Result<()> {
        let rate = cutter.rate.max(self.front_end.rate);
        let mut read = || -> Result<Vec<Cut>> {
            let (mut batch, mut samples) = (Vec::new(), 0.0);
            while samples < BATCH_SAMPLES && batch.len() < 1024 {
                let Some(cut) = cutter.next().transpose()? else { break };
                samples += cut.audio.seconds() * rate * cut.audio.channels.len() as f64;
                batch.push(cut);
            }
            Ok(batch)
        };
        let mut batch = read()?;
        while !batch.is_empty() {
            let (next, done) = rayon::join(&mut read, || work(&batch));
            batch = done.and(next)?;
        }
        Ok(())
    }

    fn resampler(&self, from: f64) -> Result<Option<Arc<Resampler>>> {
        let to = self.front_end.rate;
        if from == to {
            return Ok(None);
        }
        if from < LOWEST_RATE_SHARE * to && self.texture.is_none() {
            return Err(Error::Data(
                format!("its rate, {from} Hz, is far too low for a model that listens at {to} Hz")
                    .into(),
            ));
        }
        let mut resamplers = self.resamplers.lock().expect("planning does not panic");
        if let Some(resampler) = resamplers.get(&from.to_bits()) {
            return Ok(Some(resampler.clone()));
        }
        Ok(Some(
            resamplers.entry(from.to_bits()).or_insert(Arc::new(Resampler::new(from, to)?)).clone(),
        ))
    }
}
