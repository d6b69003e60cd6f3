//! A scene on disk: its recording, and beside that its truth, replica and geometry.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use echosift_io::{
    self as files, Column, Event, EventWriter, Kind, Output, TableFormat, TableWriter, Target,
    name_of,
};

use super::Scene;
use crate::{Error, Progress, Result};

/// How many samples are rendered at a time.
const BLOCK_SAMPLES: u64 = 1 << 20;

impl Scene {
    /// Writes the scene, and lists the files written. None of them may be one of `inputs`.
    ///
    /// If `target` is `x.wav` or `x.npy`, the rest go beside it as `x.truth.csv`, `x.replica.wav`
    /// and `x.geometry.csv`. Otherwise it is a folder, for `{name}.wav`, `truth.csv` and so on.
    pub fn save(
        &self,
        target: impl Into<Target>,
        name: &str,
        inputs: &[PathBuf],
        progress: &dyn Progress,
    ) -> Result<Vec<PathBuf>> {
        let target = target.into();
        let output = target.path();
        let extension = output.extension().filter(|_| !output.is_dir());
        let extension = extension.map(|text| text.to_string_lossy().to_lowercase());
        let numpy = extension.as_deref() == Some("npy");
        let format = self.background.format();
        let samples = self.background.frames() * format.channels as u64;
        Error::require(&[
            (
                matches!(extension.as_deref(), None | Some("wav" | "npy")),
                "a scene is written to a .wav file, a .npy file or a folder",
            ),
            (numpy || format.rate.fract() == 0.0, "WAV needs a whole number of Hz; write .npy"),
            (!numpy || samples <= 1 << 27, "a scene of over 134 million samples must be a .wav"),
        ])?;
        let beside = |part: &str| match extension {
            Some(_) => output.with_extension(part),
            None => output.join(part),
        };
        let recording =
            if extension.is_some() { output.into() } else { beside(&format!("{name}.wav")) };
        if extension.is_none() {
            fs::create_dir_all(output).map_err(|cause| files::Error::system(output, cause))?;
        }

        let file = name_of(recording.file_name().unwrap_or_default().as_ref());
        let simulated = target.at(&recording).holding("a simulated recording");
        let mut output = Output::create(simulated, inputs)?;
        let mut written = Vec::new();
        let mut write = |path: PathBuf, fill: &dyn Fn(&mut Output) -> io::Result<()>| {
            let mut output = Output::create(
                target.at(&path).holding(format!("a part of the simulated {file}")),
                inputs,
            )?;
            fill(&mut output).map_err(|cause| files::Error::system(&path, cause))?;
            written.push(output);
            Ok::<_, Error>(())
        };
        write(beside("truth.csv"), &|output| self.write_truth(output, &file))?;
        if let Some(replica) = &self.replica {
            write(beside("replica.wav"), &|output| files::write_wav(output, replica))?;
        }
        if !self.positions.is_empty() {
            write(beside("geometry.csv"), &|output| self.write_geometry(output))?;
        }
        if numpy { self.write_npy(&mut output) } else { self.write_wav(&mut output, progress) }?;
        written.insert(0, output);

        let paths = written.iter().map(|output| output.path().into()).collect();
        Output::finish_all(written)?;
        Ok(paths)
    }

    fn write_wav(&self, output: &mut Output, progress: &dyn Progress) -> Result<()> {
        let (path, frames) = (output.path().to_owned(), self.background.frames());
        let failure = |cause| files::Error::system(&path, cause);
        let block = (BLOCK_SAMPLES / self.background.format().channels as u64).next_power_of_two();
        progress.begin("simulating", frames);
        files::write_wav_header(&mut *output, &self.render(0..1)?, frames).map_err(failure)?;
        for first in (0..frames).step_by(block as usize) {
            let audio = self.render(first..first + block)?;
            files::write_wav_frames(&mut *output, &audio).map_err(failure)?;
            progress.step(audio.frames() as u64)?;
        }
        Ok(())
    }

    fn write_npy(&self, output: &mut Output) -> Result<()> {
        let audio = self.audio()?;
        let frame = |at: usize| audio.channels.iter().map(move |channel| channel[at]);
        let values: Vec<f32> = (0..audio.frames()).flat_map(frame).collect();
        files::write_npy(&mut *output, &values, &[audio.frames(), audio.channels.len()])
            .map_err(|cause| files::Error::system(output.path(), cause).into())
    }

    fn write_truth(&self, output: &mut Output, file: &str) -> io::Result<()> {
        let named = self.truth.iter().map(|event| Event { file: file.into(), ..event.clone() });
        write_events(output, &Vec::from_iter(named))
    }

    fn write_geometry(&self, output: &mut Output) -> io::Result<()> {
        let mut columns = vec![Column::new("channel", Kind::Integer)];
        columns.extend(["x_m", "y_m", "z_m"].map(|name| Column::new(name, Kind::Number)));
        let mut table = TableWriter::new(output, TableFormat::Csv, columns)?;
        for (channel, &[x, y, z]) in (1usize..).zip(&self.positions) {
            table.write(&[channel.into(), x.into(), y.into(), z.into()])?;
        }
        table.finish().map(drop)
    }
}

pub(super) fn write_events(output: &mut Output, events: &[Event]) -> io::Result<()> {
    let mut table = EventWriter::new(output, TableFormat::Csv, &files::event_columns(events), &[])?;
    events.iter().try_for_each(|event| table.write(event))?;
    table.finish().map(drop)
}

pub(super) fn write_file(
    target: Target,
    fill: impl FnOnce(&mut Output) -> io::Result<()>,
) -> Result<()> {
    let mut output = Output::create(target, None::<&Path>)?;
    fill(&mut output).map_err(|cause| files::Error::system(output.path(), cause))?;
    Ok(output.finish()?)
}
