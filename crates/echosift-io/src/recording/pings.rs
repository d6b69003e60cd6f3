//! A matrix of samples by pings, as one channel in which each ping starts at its own time.

use std::io;

use super::format::Format;
use super::opened::{Opened, Source};
use super::options::ReadOptions;
use crate::error::invalid;
use crate::message;

/// A split-beam transducer has four sectors. A matrix of no more is taken for them, with a warning.
const SECTORS: usize = 4;
/// The most values that are held, so that a matrix is not read again for each of its pings.
const HELD_VALUES: usize = 1 << 24;

/// Lays the pings of a matrix end to end, if it holds pings. Fails if it may, and nobody has said.
pub(super) fn arrange(mut opened: Opened, options: &ReadOptions) -> io::Result<Opened> {
    let (info, interval) = (&mut opened.info, options.pinging.and_then(|it| it.interval));
    let (count, length) = (info.channels, info.frames.unwrap_or(0));
    let period = interval.map_or(length as f64, |seconds| seconds * info.rate);
    let fits = length as f64 <= period.ceil();
    if options.pings != Some(true) {
        let is_matrix = matches!(info.format, Format::Npy | Format::Npz | Format::Matlab);
        if options.pings.is_none() && options.pinging.is_some() && is_matrix && fits && count > 1 {
            if count > SECTORS {
                return Err(invalid(message![
                    format!("its {count} rows of samples could be pings or channels; "),
                    "give `pings` or `pings`=false"
                ]));
            }
            info.warnings.push(message![
                format!("it is read as {count} channels; "),
                "if they are pings, give `pings`"
            ]);
        }
        return Ok(opened);
    }
    if info.frames.is_none() {
        return Err(invalid("`pings` needs a file, and not a pipe"));
    }
    if !fits || period * count as f64 > 1e15 {
        return Err(invalid(message![
            format!("its pings last {} s, ", length as f64 / info.rate),
            "which does not suit `ping_interval`"
        ]));
    }
    let width = 1 + usize::from(info.complex);
    let source =
        Pings { matrix: opened.source, count, length, period, width, held: (0, Vec::new()) };
    (info.channels, info.frames) = (1, Some(source.start(count - 1) + length));
    let pauses = (1..count).map(|ping| source.start(ping - 1) + length..source.start(ping));
    // Rounding alone may leave one frame between two pings.
    let gaps = pauses.filter(|pause| pause.end > pause.start + 1).collect();
    Ok(Opened { gaps, source: Box::new(source), ..opened })
}

struct Pings {
    matrix: Box<dyn Source>,
    count: usize,
    /// The frames of a ping, and those from one to the next.
    length: u64,
    period: f64,
    /// Values a frame.
    width: usize,
    /// Some frames of every ping, and the first of them.
    held: (u64, Vec<Vec<f32>>),
}

impl Pings {
    fn start(&self, ping: usize) -> u64 {
        (ping as f64 * self.period).round() as u64
    }

    /// The values of a ping from a frame on, as far as they are held.
    fn values(&mut self, ping: usize, frame: u64) -> io::Result<&[f32]> {
        let block = (HELD_VALUES / self.count / self.width) as u64;
        let first = frame / block * block;
        if self.held.1.is_empty() || self.held.0 != first {
            let mut pings = vec![Vec::new(); self.count];
            self.matrix.read(first, block.min(self.length - first) as usize, &mut pings)?;
            self.held = (first, pings);
        }
        Ok(self.held.1[ping].get((frame - first) as usize * self.width..).unwrap_or_default())
    }
}

impl Source for Pings {
    fn read(&mut self, first: u64, frames: usize, into: &mut [Vec<f32>]) -> io::Result<usize> {
        let (mut at, end, width) = (first, first + frames as u64, self.width);
        let mut ping = ((first as f64 / self.period) as usize).saturating_sub(1);
        while at < end {
            let (start, next) = (self.start(ping), self.start(ping + 1));
            let next = if ping + 1 < self.count { next.min(end) } else { end };
            if at >= next {
                ping += 1;
            } else if at >= start + self.length {
                into[0].extend(std::iter::repeat_n(0.0, (next - at) as usize * width));
                at = next;
            } else {
                let values = self.values(ping, at - start)?;
                let count = (values.len() / width).min((next - at) as usize);
                if count == 0 {
                    break;
                }
                into[0].extend_from_slice(&values[..count * width]);
                at += count as u64;
            }
        }
        Ok((at - first) as usize)
    }
}
