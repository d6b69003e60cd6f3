//! A moored recorder's folder: dated files on a duty cycle, with animals that keep their hours.

use std::fs;
use std::path::PathBuf;

use echosift_io::{Event, Target, write_wav};
use jiff::{SignedDuration, Timestamp};
use rand::RngExt;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::save::{write_events, write_file};
use super::wave::FADE;
use super::{NoiseKind, Scene, Sound, Wave};
use crate::error::check;
use crate::{Generator, Progress, Result, generator, subseed};

const RATE: f64 = 2000.0;
/// The recorder wakes for this long each hour.
const SECONDS: f64 = 60.0;
/// A recording is cut into slots, each of which holds one sound at most.
const SLOTS: usize = 12;
/// Midnight UTC on 1 March 2024.
const START: Timestamp = Timestamp::constant(1_709_251_200, 0);
/// The day, counted from 0, on which nothing is recorded.
const LOST_DAY: usize = 2;

/// A folder of recordings such as a moored recorder leaves.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
#[serde(default)]
pub struct DeploymentOptions {
    /// The days at sea. The recorder is off on the third.
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", default_value_t = Self::default().days))]
    pub days: usize,

    /// The seed of the sounds and the noise.
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", default_value_t))]
    pub seed: u64,
}

impl Default for DeploymentOptions {
    fn default() -> Self {
        Self { days: 5, seed: 0 }
    }
}

impl DeploymentOptions {
    /// Writes the recordings, `truth.csv`, and `one-call.csv` with the clearest upcall. Returns the
    /// paths of those two tables.
    pub fn write(
        &self,
        folder: impl Into<Target>,
        progress: &dyn Progress,
    ) -> Result<Vec<PathBuf>> {
        check("days", self.days, 1..=366)?;
        let folder = folder.into();
        let inside = |name: &str, what| folder.at(folder.path().join(name)).holding(what);
        let recording = |hour| inside(&name(hour), "a simulated recording");
        let tables = ["truth.csv", "one-call.csv"].map(|it| inside(it, "a simulated truth"));
        let hours = Vec::from_iter((0..24 * self.days).filter(|hour| hour / 24 != LOST_DAY));

        // Nothing is replaced unless all can be.
        tables.iter().try_for_each(Target::check)?;
        hours.iter().try_for_each(|&hour| recording(hour).check())?;
        fs::create_dir_all(folder.path())
            .map_err(|cause| echosift_io::Error::system(folder.path(), cause))?;
        progress.begin("simulating", hours.len() as u64);
        let record = |&hour: &usize| {
            let scene = self.scene(hour)?;
            let audio = scene.audio()?;
            write_file(recording(hour), |output| write_wav(output, &audio))?;
            progress.step(1)?;
            Ok(scene.truth.into_iter().map(move |event| Event { file: name(hour), ..event }))
        };
        let truth = hours.par_iter().map(record).collect::<Result<Vec<_>>>()?;
        let truth = Vec::from_iter(truth.into_iter().flatten());

        let upcalls = truth.iter().filter(|event| event.label.as_deref() == Some("upcall"));
        let snr = |event: &Event| event.snr_db.unwrap_or_default();
        let clearest = upcalls.max_by(|a, b| snr(a).total_cmp(&snr(b))).cloned();
        for (table, events) in tables.iter().zip([&truth[..], clearest.as_slice()]) {
            write_file(table.clone(), |output| write_events(output, events))?;
        }
        Ok(tables.iter().map(|table| table.path().into()).collect())
    }

    /// The recording that starts so many hours into the deployment.
    fn scene(&self, hour: usize) -> Result<Scene> {
        let seed = subseed(self.seed, hour as u64);
        let mut scene = Scene::noise(NoiseKind::Pink, RATE, 1, SECONDS, seed)?;
        let (mut random, slot_s) = (generator(seed, u64::MAX), SECONDS / SLOTS as f64);
        for slot in 0..SLOTS {
            if let Some(sound) = draw(hour, &mut random) {
                let start_s = slot_s * (slot as f64 + random.random_range(0.1..0.6));
                scene.add(&Sound { start_s, ..sound })?;
            }
        }
        Ok(scene)
    }
}

fn name(hour: usize) -> String {
    let start = START + SignedDuration::from_hours(hour as i64);
    start.strftime("sim_%Y%m%dT%H%M%SZ.wav").to_string()
}

/// What one slot holds. The whale calls by night and is away on the second day, the fish at dusk,
/// the pulses come on the last days, and the mooring knocks at any time.
fn draw(hour: usize, random: &mut Generator) -> Option<Sound> {
    let (day, clock) = (hour / 24, hour % 24);
    let (size, length) = (random.random_range(0.9..1.1), random.random_range(0.8..1.2));
    let upcall = Wave::Sweep { from_hz: 100.0 * size, to_hz: 200.0 * size, taper: FADE };
    let grunt = Wave::Harmonics { from_hz: 170.0 * size, middle_hz: 190.0 * size, count: 4 };
    let pulse = Wave::Sweep { from_hz: 26.0 * size, to_hz: 18.0 * size, taper: FADE };
    let knock = Wave::Knock { hz: 400.0 * size };
    // Each with its seconds, its SNR in dB, and its chance if it is about.
    let sources = [
        ("upcall", upcall, 1.0, -4.0..12.0, 0.15, day % 5 != 1 && !(6..20).contains(&clock)),
        ("grunt", grunt, 0.5, 3.0..15.0, 0.6, (17..20).contains(&clock)),
        ("pulse", pulse, 1.2, 12.0..20.0, 0.15, day % 5 >= 3),
        ("knock", knock, 0.04, 15.0..25.0, 0.03, true),
    ];
    let (label, wave, seconds, snr_db, ..) =
        sources.into_iter().find(|&(.., chance, about)| about && random.random_bool(chance))?;
    let sound = Sound::new(wave, 0.0, seconds * length, f64::round(random.random_range(snr_db)));
    Some(Sound { label: label.into(), ..sound })
}
