//! A simulated fleet: classes of ship whose vessels differ within a class, each recorded one or
//! more times at another speed, range and site.

mod classes;
mod sea;
mod sound;
mod vessel;

use std::fs;
use std::path::PathBuf;

use echosift_io::{Audio, Column, Kind, TableFormat, TableWriter, Target, write_wav};
use rand::RngExt;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub(super) use self::classes::CLASSES;
pub(super) use self::vessel::Vessel;
use super::save::write_file;
use crate::error::check;
use crate::{Progress, Result, generator, subseed};

/// Recordings last a whole number of the recognition paper's pieces.
const PIECE_S: f64 = 2.0;
const FOLDS: usize = 5;

/// The size of a fleet. The default is that of the recognition paper's data: 6,195 pieces of 2 s,
/// or 12,390 with their noisy copies.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
#[serde(default)]
pub struct FleetOptions {
    /// Classes of ship, up to 12.
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", default_value_t = Self::default().classes))]
    pub classes: usize,

    /// Vessels a class.
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", default_value_t = Self::default().vessels))]
    pub vessels: usize,

    /// Recordings in all, dealt out to the vessels in turn.
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", default_value_t = Self::default().recordings))]
    pub recordings: usize,

    /// The mean length of a recording. They run from about a third of it to twice as long.
    #[cfg_attr(feature = "clap", arg(long, value_name = "SECONDS", default_value_t = Self::default().seconds))]
    pub seconds: f64,

    /// Samples a second.
    #[cfg_attr(feature = "clap", arg(long, value_name = "HZ", default_value_t = Self::default().rate))]
    pub rate: u32,

    /// The seed of the vessels and of their recordings.
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", default_value_t))]
    pub seed: u64,
}

impl Default for FleetOptions {
    fn default() -> Self {
        Self { classes: 12, vessels: 5, recordings: 116, seconds: 106.81, rate: 16_000, seed: 0 }
    }
}

impl FleetOptions {
    /// Four classes of five vessels, each heard once for about 10 s.
    pub fn small() -> Self {
        Self { classes: 4, recordings: 20, seconds: 10.0, rate: 8_000, ..Self::default() }
    }

    fn validate(&self) -> Result<()> {
        check("classes", self.classes, 1..=CLASSES.len())?;
        check("vessels", self.vessels, 1..=10_000)?;
        check("recordings", self.recordings, self.classes..=100_000)?;
        check("seconds", self.seconds, PIECE_S..=600.0)?;
        check("rate", self.rate, 2_000..=96_000)
    }
}

/// One recording of one vessel, with the truth about it.
#[derive(Clone, Debug)]
pub struct Passage {
    /// Its path within the fleet's folder.
    pub name: String,
    /// The class of ship.
    pub class: &'static str,
    /// The vessel's name.
    pub vessel: String,
    /// One of up to five folds, counted from 1, that each hold whole vessels of every class.
    pub fold: usize,
    /// Its length.
    pub seconds: f64,
    /// The mean turns of the shaft a second.
    pub shaft_hz: f64,
    /// The propeller's blades.
    pub blades: usize,
    ship: Vessel,
    ship_seed: u64,
    seed: u64,
    rate: f64,
}

impl Passage {
    /// The recording. It is made anew on each call, and is the same each time.
    pub fn audio(&self) -> Audio {
        let (mut build, mut random) = (generator(self.ship_seed, 1), generator(self.seed, 1));
        let (speed, length) =
            (self.shaft_hz / self.ship.service_hz, (self.seconds * self.rate) as usize);
        let radiated = self.ship.radiate(speed, self.rate, length, &mut build, &mut random);
        Audio::real(self.rate, vec![sea::record(&radiated, self.rate, &mut random)])
    }
}

/// The plan of a fleet's recordings.
#[derive(Clone, Debug)]
pub struct Fleet {
    /// The recordings, with the classes in turn.
    pub passages: Vec<Passage>,
}

impl Fleet {
    /// Builds the vessels and plans their passages.
    pub fn new(options: &FleetOptions) -> Result<Self> {
        options.validate()?;
        let plan = |(index, seconds): (usize, f64)| {
            let (kind, turn) = (index % options.classes, index / options.classes);
            let (class, member) = (&CLASSES[kind], turn % options.vessels);
            let class_seed = subseed(options.seed, kind as u64);
            let ship_seed = subseed(class_seed, member as u64);
            let seed = subseed(ship_seed, 2 + turn as u64);
            let ship = Vessel::new(class, &mut generator(ship_seed, 0));
            let vessel = format!("{}_{}", class.name, member + 1);
            Passage {
                name: format!("{}/{vessel}_pass{}.wav", class.name, turn / options.vessels + 1),
                class: class.name,
                vessel,
                fold: member % FOLDS + 1,
                seconds,
                shaft_hz: ship.service_hz * generator(seed, 0).random_range(0.92..1.04),
                blades: ship.blades.len(),
                ship,
                ship_seed,
                seed,
                rate: options.rate.into(),
            }
        };
        Ok(Self { passages: lengths(options).into_iter().enumerate().map(plan).collect() })
    }

    /// Writes the recordings into class folders, then their manifest, whose path is returned.
    pub fn write(&self, folder: impl Into<Target>, progress: &dyn Progress) -> Result<PathBuf> {
        let target = folder.into();
        let folder = target.path();
        let manifest = folder.join("manifest.csv");
        let listing = target.at(&manifest).holding("a simulated fleet's manifest");
        let recording = |passage: &Passage| {
            target.at(folder.join(&passage.name)).holding("a simulated recording").recorded_above()
        };
        // Nothing is replaced unless all can be.
        listing.check()?;
        self.passages.par_iter().try_for_each(|passage| recording(passage).check())?;
        progress.begin("simulating", self.passages.len() as u64);
        self.passages.par_iter().try_for_each(|passage| {
            let class_folder = folder.join(passage.class);
            fs::create_dir_all(&class_folder)
                .map_err(|cause| echosift_io::Error::system(&class_folder, cause))?;
            write_file(recording(passage).forced(true), |output| {
                write_wav(output, &passage.audio())
            })?;
            progress.step(1)
        })?;
        write_file(listing, |output| {
            let texts = ["path", "label", "group"].map(|name| Column::new(name, Kind::Text));
            let numbers =
                [("fold", Kind::Integer), ("shaft_hz", Kind::Number), ("blades", Kind::Integer)];
            let columns =
                texts.into_iter().chain(numbers.map(|(name, kind)| Column::new(name, kind)));
            let mut table = TableWriter::new(output, TableFormat::Csv, columns.collect())?;
            for Passage { name, class, vessel, fold, shaft_hz, blades, .. } in &self.passages {
                let shaft_hz = (shaft_hz * 1e4).round() / 1e4;
                let (name, vessel) = (name.as_str(), vessel.as_str());
                table.write(&[
                    name.into(),
                    (*class).into(),
                    vessel.into(),
                    (*fold).into(),
                    shaft_hz.into(),
                    (*blades).into(),
                ])?;
            }
            table.finish().map(drop)
        })?;
        Ok(manifest)
    }
}

/// Each recording's length, short ones the commoner, with the total that the options ask for.
fn lengths(options: &FleetOptions) -> Vec<f64> {
    let mut random = generator(options.seed, u64::MAX);
    let shares: Vec<f64> = (0..options.recordings).map(|_| 6.5f64.powf(random.random())).collect();
    let total: f64 = shares.iter().sum();
    // Each has one piece; the rest are shared out by rounding the running sum.
    let spare = options.recordings as f64 * (options.seconds / PIECE_S - 1.0);
    let mut sum = 0.0;
    let lengths = shares.iter().map(|share| {
        let before = f64::round(sum);
        sum += spare * share / total;
        PIECE_S * (1.0 + sum.round() - before)
    });
    lengths.collect()
}
