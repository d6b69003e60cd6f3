//! An AudioMoth's triggered recordings (`T.WAV`), read at their true length.
//!
//! The recorder leaves out the stretches in which nothing set off its trigger. For each it writes
//! one block: 32 samples of +1 or -1, which are the bits, lowest first, of the number of blocks that
//! it stands for, and then zeros. At a file's start and end it writes plain zeros instead.

use std::io;
use std::ops::Range;
use std::path::Path;

use super::opened::{Opened, Source};
use super::unpack::{Cache, Key};
use crate::error::refuse;

const BLOCK_FRAMES: u64 = 256;
const COUNT_FRAMES: u64 = 32;
/// One count of 16 bits.
const COUNT: f32 = 1.0 / 32768.0;
/// The recorder ends a file before it would pass 4 GiB at its true length.
const MOST_FRAMES: u64 = 1 << 31;

/// A stretch in which nothing was kept.
#[derive(Clone)]
struct Omission {
    /// Its frames at the true length.
    frames: Range<u64>,
    /// The stored frame that follows it.
    resumes: u64,
}

fn is_triggered(path: &Path, comment: &str) -> bool {
    let stem = path.file_stem().unwrap_or_default().as_encoded_bytes();
    matches!(stem, [.., b'0'..=b'9', b'T' | b't'])
        || comment.contains("AudioMoth")
            && ["threshold", "trigger"].iter().any(|it| comment.contains(it))
}

/// Blocks are sought at any frame, since an editor of metadata moves them off the file's sectors.
fn find_omissions(source: &mut dyn Source, stored: u64) -> io::Result<Vec<Omission>> {
    const STEP: u64 = 1 << 16;
    let (mut omissions, mut block) = (Vec::<Omission>::new(), [Vec::new()]);
    // The last 32 signs, how many samples of one count came in a row, and the zeros since.
    let (mut bits, mut units, mut zeros) = (0u32, 0, 0);
    // The frames that have been left out so far.
    let mut added = 0;
    for first in (0..stored).step_by(STEP as usize) {
        block[0].clear();
        source.read(first, STEP.min(stored - first) as usize, &mut block)?;
        for (&sample, end) in block[0].iter().zip(first + 1..) {
            if sample != 0.0 {
                let in_row = if zeros == 0 { units + 1 } else { 1 };
                (units, zeros) = (if sample.abs() == COUNT { in_row } else { 0 }, 0);
                bits = bits >> 1 | u32::from(sample > 0.0) << 31;
                continue;
            }
            zeros += 1;
            if zeros == BLOCK_FRAMES - COUNT_FRAMES {
                let counts = units >= COUNT_FRAMES && bits > 0;
                let start = end + added - if counts { BLOCK_FRAMES } else { zeros };
                added += if counts { u64::from(bits - 1) * BLOCK_FRAMES } else { 0 };
                if added > MOST_FRAMES {
                    refuse!(
                        "the block that ends at frame {end} leaves out more than a file can hold"
                    );
                }
                omissions.push(Omission { frames: start..start, resumes: end });
            }
            if let Some(last) =
                omissions.last_mut().filter(|_| zeros >= BLOCK_FRAMES - COUNT_FRAMES)
            {
                (last.frames.end, last.resumes) = (end + added, end);
            }
        }
    }
    Ok(omissions)
}

/// Puts zeros for what a triggered recording leaves out. Any other is not read, and stays as it is.
pub(super) fn expand(path: &Path, mut opened: Opened) -> io::Result<Opened> {
    static FOUND: Cache<Vec<Omission>> = Cache::new();
    let info = &mut opened.info;
    if info.channels != 1 || opened.floats || !is_triggered(path, &opened.clock.comment) {
        return Ok(opened);
    }
    let Some(stored) = info.frames else {
        let warning = "it is a triggered AudioMoth recording; unless it has been expanded, its \
                       times are right only if the file is named and not piped";
        info.warnings.push(warning.into());
        return Ok(opened);
    };
    let found = FOUND.get(&Key::new(path, "")?, || find_omissions(&mut *opened.source, stored))?;
    let omissions = found.value.to_vec();
    if let Some(last) = omissions.last() {
        info.frames = Some(last.frames.end + stored.saturating_sub(last.resumes));
    }
    opened.gaps = omissions.iter().map(|omission| omission.frames.clone()).collect();
    opened.source = Box::new(Expanded { source: opened.source, omissions });
    Ok(opened)
}

struct Expanded {
    source: Box<dyn Source>,
    omissions: Vec<Omission>,
}

impl Source for Expanded {
    fn read(&mut self, first: u64, frames: usize, into: &mut [Vec<f32>]) -> io::Result<usize> {
        let mut done = 0;
        while done < frames {
            let frame = first + done as u64;
            let passed = self.omissions.partition_point(|it| it.frames.end <= frame);
            let next =
                self.omissions.get(passed).map_or(u64::MAX..u64::MAX, |it| it.frames.clone());
            let up_to = |end: u64| (end - frame).min((frames - done) as u64) as usize;
            if next.contains(&frame) {
                into[0].resize(into[0].len() + up_to(next.end), 0.0);
                done += up_to(next.end);
                continue;
            }
            let added = self.omissions[..passed].last().map_or(0, |it| it.frames.end - it.resumes);
            let wanted = up_to(next.start);
            let got = self.source.read(frame - added, wanted, into)?;
            done += got;
            if got < wanted {
                break;
            }
        }
        Ok(done)
    }
}
