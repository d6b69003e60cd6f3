//! The LOFAR and DEMON pictures of a row that is long enough for them, such as a ship's passage.

use std::path::PathBuf;

use echosift::io::{Channel, Event};
use echosift::{Result, Silent, Span};

use super::recordings::Recordings;
use crate::scale::Scale;
use crate::{Boxes, Kind, PlotOptions, Size, Sound, plot};

/// The columns of a passage.
const CLOSEST: &str = "closest_s";
const LINES: &str = "lines_hz";

pub(super) fn is_passage(event: &Event) -> bool {
    [CLOSEST, LINES].iter().any(|column| event.extra(column).is_some())
}

/// When a passing ship was nearest, in seconds from the start of the recording.
pub(super) fn closest_s(event: &Event) -> Option<f64> {
    event.extra(CLOSEST)?.parse().ok().filter(|at| (event.start_s..=event.end_s).contains(at))
}

/// A `kind` of plot of an `event` in the recording at `place`, as SVG.
pub(crate) fn picture(
    event: &Event,
    recordings: &Recordings,
    place: usize,
    kind: Kind,
    size: Size,
) -> Result<String> {
    let time = Scale::linear(event.start_s.max(0.0), event.end_s);
    let seams = recordings.tape(place, time)?.seams;
    let paths = seams.iter().map(|(place, _)| recordings.path(*place).map(PathBuf::from));
    let mut options = PlotOptions {
        kind: Some(kind),
        title: Some(String::new()),
        size: Some(size),
        colours: recordings.options.colours,
        read: recordings.read_options(),
        ..PlotOptions::default()
    };
    let shown = &mut options.detection;
    (shown.start, shown.end) = (Some(time.low), Some(time.high));
    shown.centre_frequency = recordings.options.centre_frequency;
    if let Channel::Number(number) = event.channel {
        shown.channels = vec![number];
    }
    let lines = event.extra(LINES).unwrap_or_default().split_whitespace();
    let highest = lines.filter_map(|word| word.parse().ok()).reduce(f64::max);
    let highest = highest.filter(|hz| kind == Kind::Lofar && (1.0..1e9).contains(hz));
    shown.band = highest.map(|hz| Span { low: 0.0, high: (1.5 * hz).max(200.0) });
    let paths = paths.collect::<Result<Vec<_>>>()?;
    Ok(plot(Sound::Files(&paths), &Boxes::default(), &options, &Silent)?.svg().into())
}
