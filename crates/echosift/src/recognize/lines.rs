//! A recording's LOFAR and DEMON spectra, for other tools.

use crate::samples::Format;

use super::{AnalysisOptions, Cutter, Sound};
use crate::{Error, Progress, Result};

use echosift_signal::{
    Demon, DemonOptions, FeatureStream, FrameFeatures, Lofar, LofarOptions, Propeller, Reading,
};

/// The stretch that makes one DEMON spectrum: long enough to average, and short enough for a ship
/// to hold its speed.
const STRETCH_S: f64 = 60.0;

/// A kind of narrow-band analysis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineKind {
    /// A spectrum for each frame. The band is the range of frequencies given.
    Lofar,
    /// The envelope's spectrum for each stretch of `hop` seconds. The band is the envelope's source.
    Demon,
}

/// The lines at one time.
#[derive(Clone, Debug, PartialEq)]
pub struct Spectrum<'a> {
    /// The middle of the frame or stretch, in seconds.
    pub time_s: f64,
    /// The frequency of each bin.
    pub frequencies_hz: &'a [f64],
    /// Each bin's level over the local background.
    pub levels_db: &'a [f32],
    /// What a DEMON spectrum says of the propeller, if it can be read.
    pub propeller: Option<Propeller>,
}

/// Streams the spectra of one channel, counted from 1, to `take`. A step is a frame of audio.
pub fn export_lines(
    sound: Sound<'_>,
    channel: usize,
    kind: LineKind,
    options: &AnalysisOptions,
    progress: &dyn Progress,
    mut take: impl FnMut(Spectrum<'_>) -> Result<()>,
) -> Result<()> {
    options.validate()?;
    Error::require(&[(
        kind == LineKind::Demon || options.hop.is_none(),
        "LOFAR frames overlap by half, so it takes no `hop`",
    )])?;
    let stretch_s = options.hop.unwrap_or(STRETCH_S);
    let Format { rate, channels, .. } = sound.format();
    let cuts = Cutter::new(sound, stretch_s).on_channel(Some(channel));
    if !(1..=channels).contains(&channel) {
        return Err(Error::Data(
            format!("there is no channel {channel} among its {channels}").into(),
        ));
    }
    let axis = |bin_hz: f64, bins: std::ops::Range<usize>| {
        Vec::from_iter(bins.map(|bin| bin as f64 * bin_hz))
    };
    let mut done = 0;
    let frame_s = match kind {
        LineKind::Lofar => {
            let usual = LofarOptions::default();
            let (low_hz, high_hz) = options.band.map_or((0.0, usual.high_hz), Into::into);
            let lofar = Lofar::new(
                rate,
                &LofarOptions { frame_s: options.frame.unwrap_or(usual.frame_s), high_hz },
            )?;
            let bins = (low_hz / lofar.bin_hz()).ceil() as usize..lofar.width();
            if bins.is_empty() {
                return Err(Error::Data(
                    format!("no bin lies in the band at a rate of {rate} Hz").into(),
                ));
            }
            let (frequencies_hz, mut stream) =
                (&axis(lofar.bin_hz(), bins.clone()), FeatureStream::new(&lofar, 0));
            for cut in cuts {
                let samples = &cut?.audio.channels[0];
                for row in stream.push(samples).rows() {
                    let time_s = lofar.framing().centre(done) / rate;
                    take(Spectrum {
                        time_s,
                        frequencies_hz,
                        levels_db: &row[bins.clone()],
                        propeller: None,
                    })?;
                    done += 1;
                }
                progress.step(samples.len() as u64)?;
            }
            lofar.framing().length() as f64 / rate
        }
        LineKind::Demon => {
            let usual = DemonOptions::default();
            // The last stretch may be half as long, and must have the same bins.
            let frame_s = options.frame.unwrap_or(usual.frame_s).min(0.45 * stretch_s);
            let demon = Demon::new(
                rate,
                &DemonOptions { band_hz: options.band.map(Into::into), frame_s, ..usual },
            )?;
            for cut in cuts {
                let cut = cut?;
                let spectra = demon.spectra(&demon.envelope(&cut.audio.channels[0]));
                let lines = &spectra[0];
                if lines.averages > 0 {
                    let (time_s, frequencies_hz) = (
                        (cut.start_s + cut.end_s) / 2.0,
                        &axis(lines.bin_hz, 0..lines.levels_db.len()),
                    );
                    take(Spectrum {
                        time_s,
                        frequencies_hz,
                        levels_db: &lines.levels_db,
                        propeller: Reading::new(&spectra, &|_| true).propeller,
                    })?;
                    done += 1;
                }
                progress.step(cut.audio.frames() as u64)?;
            }
            frame_s
        }
    };
    if done == 0 {
        return Err(Error::Data(format!("it is shorter than one frame, {frame_s} s").into()));
    }
    Ok(())
}
