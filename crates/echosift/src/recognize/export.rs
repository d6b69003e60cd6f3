//! A recording's frame features, for other tools.

use echosift_io::{Audio, Recording};
use echosift_signal::{FeatureStream, Frames};

use super::Cepstra;
use crate::{Error, Progress, Result};

/// Samples read at a time, over all channels.
const BLOCK: usize = 1 << 20;

/// Streams the cepstra of one channel, counted from 1, with `deltas` orders of deltas. `take` gets
/// some rows at a time, with the time in seconds of each one's middle. A step is a frame of audio.
pub fn export_features(
    recording: &mut Recording,
    channel: usize,
    cepstra: &Cepstra,
    deltas: usize,
    progress: &dyn Progress,
    mut take: impl FnMut(&[f64], &Frames) -> Result<()>,
) -> Result<()> {
    let (rate, channels) = (recording.info().rate, recording.info().channels);
    if recording.info().complex {
        return Err(Error::Data("the samples are complex, and cepstra need real ones".into()));
    }
    if !(1..=channels).contains(&channel) {
        return Err(Error::Data(
            format!("there is no channel {channel} among its {channels}").into(),
        ));
    }
    let transform = cepstra.transform(rate)?;
    let plan = transform.plan();
    let mut done = 0;
    let mut give = |rows: Frames| {
        let times: Vec<_> =
            (done..done + rows.len()).map(|frame| plan.framing().centre(frame) / rate).collect();
        done += rows.len();
        take(&times, &rows)
    };
    let mut stream = FeatureStream::new(plan, deltas);
    let mut block = Audio::empty(rate, channels, false);
    while recording.read(BLOCK / channels, &mut block)? > 0 {
        give(stream.push(&block.channels[channel - 1]))?;
        progress.step(block.frames() as u64)?;
        block.channels.iter_mut().for_each(Vec::clear);
    }
    give(stream.finish())?;
    if done == 0 {
        let frame_s = plan.framing().length() as f64 / rate;
        return Err(Error::Data(format!("it is shorter than one frame, {frame_s} s").into()));
    }
    Ok(())
}
