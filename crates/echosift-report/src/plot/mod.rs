//! Figures for papers and notebooks.
//!
//! A [`scene`] lays recordings along one axis of time, and [`marks`] puts events on it. Each kind
//! of plot has a module that measures the scene and hands the result to a [`drawing`].

mod applicable;
mod axis;
mod cycles;
mod drawing;
mod echo;
mod figure;
mod input;
mod lines;
mod marks;
mod options;
mod probability;
mod scene;
mod sonar;
mod spectrogram;
mod waterfall;
mod waveform;

use std::path::Path;

use echosift::io::{find_recordings, read};
use echosift::{Error, Progress, Result};

pub use self::figure::{Figure, ImageFormat};
pub use self::input::{Boxes, Sound};
use self::marks::Marks;
pub use self::options::{Contrast, Kind, PlotOptions, Size};
pub use self::probability::Statistics;
use self::scene::{Input, Scene};

/// Draws a figure. Among several files, one that cannot be opened is reported and left out.
pub fn plot(
    sound: Sound<'_>,
    boxes: &Boxes,
    options: &PlotOptions,
    progress: &dyn Progress,
) -> Result<Figure> {
    let options = &mut options.clone();
    if let Sound::Files(paths) = sound {
        options.detection.arrange_pings(paths, &mut options.read);
    }
    let options = &*options;
    options.validate()?;
    let piped;
    let inputs = match sound {
        Sound::Files([only]) if only == Path::new("-") => {
            piped = read(only, &options.read)?;
            vec![Input::memory(&piped)?]
        }
        Sound::Files(paths) => Input::open(find_recordings(paths), options, progress)?,
        Sound::Memory(samples) => vec![Input::memory(samples)?],
    };
    let draw = || {
        let kind = options.kind_for(inputs.len());
        applicable::check(options, kind)?;
        let scene = Scene::new(&inputs, kind, options, progress)?;
        let marks = || Marks::gather(&scene, boxes, options.detects(), progress);
        match kind {
            Kind::Spectrogram | Kind::Ltsa => spectrogram::draw(&scene, &marks()?, kind, progress),
            Kind::Waveform => waveform::draw(&scene, boxes, progress),
            Kind::Echo => echo::draw(&scene, &marks()?, progress),
            Kind::Btr => sonar::bearing_time(&scene, progress),
            Kind::RangeDoppler => sonar::doppler(&scene),
            Kind::Lofar => lines::lofar(&scene, progress),
            Kind::Demon => lines::demon(&scene, progress),
        }
    };
    let name_input = |error: Error| match &inputs[..] {
        [Input { path: Some(path), .. }] => error.in_file(path),
        _ => error,
    };
    let drawing = draw().map_err(name_input)?;
    let tables =
        options.events.iter().chain(&options.truth).cloned().chain(options.detection.files());
    Ok(drawing.finish(inputs.iter().filter_map(|input| input.path.clone()).chain(tables).collect()))
}
