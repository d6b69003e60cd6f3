//! Which options belong to which kind of plot. One that the plot would ignore is a usage error.

use echosift::detect::{Calibration, DetectOptions, SonarOptions};
use echosift::io::message;
use echosift::{Error, Message, Result};
use serde_json::{Value, json};

use super::Kind::{Btr, Demon, Echo, Lofar, Ltsa, RangeDoppler, Spectrogram, Waveform};
use super::{Contrast, Kind, PlotOptions};
use crate::Palette;

/// The detector's options that also choose what is shown.
const SHOWN: [&str; 5] = ["band", "channels", "start", "end", "centre_frequency"];

/// The saved names of the fields in which `given` differs from its default.
fn changed<T: Default + serde::Serialize>(given: &T) -> Vec<String> {
    let usual = json!(T::default());
    // A path that is not text cannot be saved, and then nothing is checked.
    let Ok(Value::Object(given)) = serde_json::to_value(given) else { return Vec::new() };
    given.into_iter().filter(|(name, value)| usual[name] != *value).map(|(name, _)| name).collect()
}

/// Fails on the first option that was given, and that a plot of this `kind` does not read.
pub(super) fn check(options: &PlotOptions, kind: Kind) -> Result<()> {
    let spell = |kind: &Kind| json!(kind).to_string().replace('"', "");
    let refuse =
        |name: &str, cause: Message| Err(Error::Usage(message![Message::option(name), " ", cause]));
    let (levels, marked): (&[Kind], &[Kind]) =
        (&[Spectrogram, Ltsa], &[Spectrogram, Ltsa, Waveform, Echo]);
    let coloured: &[Kind] = &[Spectrogram, Ltsa, Lofar, Demon, Echo, Btr, RangeDoppler];
    let calibration = changed(&options.detection.calibration).into_iter().next();
    let owners = [
        ("log_frequency", options.log_frequency, levels),
        ("contrast", options.contrast != Contrast::Auto, levels),
        (calibration.as_deref().unwrap_or_default(), calibration.is_some(), levels),
        ("frame_length", options.frame_length.is_some(), &[Spectrogram, Ltsa, Lofar, Demon]),
        ("colour_range", options.colour_range.is_some(), coloured),
        ("colours", options.colours != Palette::default(), coloured),
        ("tracks", options.tracks, &[Echo, Btr]),
        ("conventional", options.conventional, &[Btr]),
        ("step", options.step.is_some(), &[Btr]),
        ("events", options.events.is_some(), marked),
        ("truth", options.truth.is_some(), marked),
        (if options.detect { "detect" } else { "method" }, options.detects(), marked),
    ];
    if let Some((name, _, kinds)) =
        owners.iter().find(|(_, given, kinds)| *given && !kinds.contains(&kind))
    {
        let kinds: Vec<String> = kinds.iter().map(spell).collect();
        let cause = message![
            "does not apply to `kind`",
            format!(" {}; ", spell(&kind)),
            "it needs `kind`",
            format!(" {}", kinds.join(" or "))
        ];
        return refuse(name, cause);
    }
    if let Some(name) = calibration.filter(|_| options.contrast == Contrast::Relative) {
        return refuse(
            &name,
            "does not apply to `contrast` relative, whose levels are over the background".into(),
        );
    }
    if options.detects() {
        return Ok(());
    }
    let mut rest =
        DetectOptions { calibration: Calibration::default(), ..options.detection.clone() };
    if kind == Btr || rest.steer.is_some() && matches!(kind, Echo | RangeDoppler) {
        (rest.array, rest.steer) = (None, None);
    }
    if matches!(kind, Echo | RangeDoppler | Btr) {
        (rest.sonar, rest.sound_speed) =
            (SonarOptions::default(), DetectOptions::default().sound_speed);
    }
    let is_shown = |name: &str| SHOWN.contains(&name) && (name, kind) != ("band", Waveform);
    match changed(&rest).iter().find(|name| !is_shown(name)) {
        Some(name) => refuse(name, "is for the detector, which runs only with `detect`".into()),
        None => Ok(()),
    }
}
