//! Saves an event's sound as a file of its own.

use std::io::Write;
use std::ops::Range;
use std::path::Path;

use echosift_io::{Audio, Channel, Error, Event, Output, Target, name_of, write_npy, write_wav};
use num_complex::Complex32;

use super::ClipOptions;
use crate::Result;
use crate::detect::Tile;

/// The column that names an event's clip.
pub(super) const COLUMN: &str = "clip";

/// Saves the analysed channels of `event`, which covers `frames` of the stream, if `options` ask
/// for clips. The padding ends where the tile's context does.
pub(super) fn save(
    event: &mut Event,
    frames: Range<u64>,
    tile: &Tile<'_>,
    options: &ClipOptions,
) -> Result<()> {
    let Some(folder) = &options.clips else { return Ok(()) };
    let padding = (options.clip_padding * tile.audio.rate).round() as usize;
    let [start, end] = [frames.start, frames.end].map(|frame| (frame - tile.first_frame) as usize);
    let clip =
        tile.audio.excerpt(start.saturating_sub(padding)..tile.audio.frames().min(end + padding));

    let path = folder.join(name(event, if clip.complex { "npy" } else { "wav" }));
    std::fs::create_dir_all(folder).map_err(|cause| Error::system(folder, cause))?;
    let mut bytes = Vec::new();
    write(&mut bytes, &clip).map_err(|cause| Error::system(&path, cause))?;
    // A run that is resumed or repeated finds most of its clips there.
    if !std::fs::read(&path).is_ok_and(|present| present == bytes) {
        let target = Target::from(&path).holding("a clip").forced(options.force).recorded_above();
        let mut output = Output::create(target, [&event.file])?;
        output.write_all(&bytes).map_err(|cause| Error::system(&path, cause))?;
        output.finish()?;
    }
    event.extra.push((COLUMN.into(), name_of(&path)));
    Ok(())
}

/// The recording's name, the time and the channel. The hash tells apart events that share those:
/// in other bands, or in files of one name in two folders.
fn name(event: &Event, extension: &str) -> String {
    let Event { file, start_s, end_s, low_hz, high_hz, .. } = event;
    let stem = Path::new(file).file_stem().filter(|_| file != "-").unwrap_or("live".as_ref());
    let channel = match event.channel {
        Channel::All => "all".into(),
        Channel::Number(number) => format!("ch{number}"),
    };
    let identity = format!("{:?}", (file, start_s, end_s, low_hz, high_hz));
    let hash = xxhash_rust::xxh3::xxh3_64(identity.as_bytes()) as u32;
    format!("{}_{start_s:.3}s_{channel}_{hash:08x}.{extension}", stem.display())
}

/// Whether a file's name ends as [`name`] ends a clip's.
pub(super) fn has_clip_name(path: &Path) -> bool {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    matches!(stem.rsplitn(4, '_').collect::<Vec<_>>()[..], [hash, channel, time, _]
        if hash.len() == 8 && (channel == "all" || channel.starts_with("ch")) && time.ends_with('s'))
}

fn write(output: &mut Vec<u8>, clip: &Audio) -> std::io::Result<()> {
    if !clip.complex {
        return write_wav(output, clip);
    }
    let frame =
        |at: usize| clip.channels.iter().map(move |it| Complex32::new(it[2 * at], it[2 * at + 1]));
    let values: Vec<_> = (0..clip.frames()).flat_map(frame).collect();
    write_npy(output, &values, &[clip.frames(), clip.channels.len()])
}
