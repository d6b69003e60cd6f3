//! `echosift features --features lofar|demon`.

use std::path::{Path, PathBuf};

use echosift::io::{Cell, Column, Kind, Output, ReadOptions, Recording, Target, write_npy};
use echosift::recognize::{AnalysisOptions, LineKind, Spectrum, export_lines};
use echosift::signal::Propeller;
use echosift::{Progress, Result};

use crate::terminal::Terminal;

/// A narrow-band export.
pub struct Lines<'a> {
    pub kind: LineKind,
    pub channel: usize,
    pub analysis: &'a AnalysisOptions,
    pub read: &'a ReadOptions,
    pub terminal: &'a Terminal,
}

impl Lines<'_> {
    /// The table has a row for each time and bin, since the bins depend on each file's rate.
    pub fn columns(&self) -> Vec<Column> {
        let mut columns = vec![("frequency_hz", Kind::Number), ("level_db", Kind::Number)];
        if self.kind == LineKind::Demon {
            columns.extend([("shaft_hz", Kind::Number), ("blades", Kind::Integer)]);
        }
        columns.into_iter().map(|(name, kind)| Column::new(name, kind)).collect()
    }

    /// Hands `write` the time and the other cells of each row.
    pub fn rows(
        &self,
        path: &Path,
        write: &mut dyn FnMut(f64, &[Cell<'_>]) -> Result<()>,
    ) -> Result<()> {
        let width = self.columns().len();
        self.export(path, |Spectrum { time_s, frequencies_hz, levels_db, propeller }| {
            let shaft_hz = propeller.map(|propeller| (propeller.shaft_hz * 1e3).round() / 1e3);
            let blades = propeller.map(|propeller| propeller.blades);
            frequencies_hz.iter().zip(levels_db).try_for_each(|(&hz, level)| {
                let level = (level * 100.0).round() / 100.0;
                write(time_s, &[hz.into(), level.into(), shaft_hz.into(), blades.into()][..width])
            })
        })
    }

    /// Writes a row of levels for each time, with the times and the frequencies beside it.
    pub fn write_arrays(&self, input: &Path, target: &Target) -> Result<()> {
        let path = target.path();
        let paths: [PathBuf; 3] =
            [path.into(), path.with_extension("times.npy"), path.with_extension("frequencies.npy")];
        let mut outputs = paths
            .iter()
            .map(|path| Output::create(target.at(path), [input]))
            .collect::<Result<Vec<_>, _>>()?;
        let (mut levels, mut times, mut frequencies) = (Vec::new(), Vec::new(), Vec::new());
        self.export(input, |spectrum| {
            levels.extend_from_slice(spectrum.levels_db);
            times.push(spectrum.time_s);
            spectrum.frequencies_hz.clone_into(&mut frequencies);
            Ok(())
        })?;
        write_npy(&mut outputs[0], &levels, &[times.len(), frequencies.len()])
            .and_then(|()| write_npy(&mut outputs[1], &times, &[times.len()]))
            .and_then(|()| write_npy(&mut outputs[2], &frequencies, &[frequencies.len()]))
            .map_err(|cause| echosift::io::Error::system(path, cause))?;
        Output::finish_all(outputs.into_iter().rev())?;
        self.terminal.clear();
        let [levels, times, frequencies] = paths.each_ref().map(|path| path.display());
        self.terminal.note(&format!("Wrote {levels}, {times} and {frequencies}."));
        Ok(())
    }

    fn export(&self, path: &Path, mut take: impl FnMut(Spectrum<'_>) -> Result<()>) -> Result<()> {
        let (recording, name) = (Recording::open(path, self.read)?, path.display());
        recording
            .info()
            .warnings
            .iter()
            .for_each(|warning| self.terminal.advise(warning.clone().about(path)));
        self.terminal.begin("Features", recording.info().frames.unwrap_or(0));
        let tell = |spectrum: Spectrum<'_>| {
            if self.kind == LineKind::Demon {
                let reading = spectrum.propeller.map_or(
                    "no propeller can be read".into(),
                    |Propeller { shaft_hz, blades }| {
                        format!(
                            "shaft rate {shaft_hz:.3} Hz ({:.0} rpm), {blades} blades",
                            60.0 * shaft_hz
                        )
                    },
                );
                self.terminal.note(&format!("{name} around {:.0} s: {reading}", spectrum.time_s));
            }
            take(spectrum)
        };
        export_lines(recording.into(), self.channel, self.kind, self.analysis, self.terminal, tell)
            .map_err(|error| error.in_file(path))
    }
}
