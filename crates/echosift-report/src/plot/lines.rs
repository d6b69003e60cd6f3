//! LOFAR and DEMON: a ship's narrow lines, in its sound and in that sound's envelope.

use echosift::io::Audio;
use echosift::signal::{Comb, Demon, DemonOptions, LofarOptions, Propeller, Reading};
use echosift::{Error, Progress, Result};
use echosift_simd::quantile;
use rayon::prelude::*;

use super::axis::Axis;
use super::drawing::{Area, Drawing, Pen};
use super::scene::Scene;
use super::waterfall;
use crate::gram::grams;
use crate::grid::{Grid, Measure, Part};
use crate::scale::Scale;
use crate::source::{Source, to_real};

/// The fewest samples that make a spectrum of lines.
const FEWEST_SAMPLES: u64 = 32;
/// About how many samples are turned into envelope at a time.
const BLOCK_FRAMES: u64 = 1 << 20;
/// The most points of envelope that are held: over a day's worth.
const MOST_POINTS: f64 = (1 << 26) as f64;
/// The modulation that is shown, unless the blades' second harmonic lies higher.
const MODULATION_HZ: f64 = 100.0;

pub(super) fn lofar(scene: &Scene<'_>, progress: &dyn Progress) -> Result<Drawing> {
    let (defaults, whole) = (LofarOptions::default(), scene.whole_band());
    let complex = scene.inputs[0].source.format.complex;
    let usual = if complex { whole } else { Scale::linear(0.0, whole.high.min(defaults.high_hz)) };
    let axis = ("Frequency", scene.chosen_band()?.unwrap_or(usual));
    let (mut drawing, _) =
        draw(scene, scene.parts(), &scene.channels, axis, defaults.frame_s, progress)?;
    drawing.legend(
        None,
        ["LOFAR", &scene.channel_words(&scene.channels)].join(", ").trim_end_matches(", "),
    );
    Ok(drawing)
}

pub(super) fn demon(scene: &Scene<'_>, progress: &dyn Progress) -> Result<Drawing> {
    let channel = &scene.channels[..1];
    let shown = scene.parts().into_iter().map(|part| {
        let frames = scene.shown_frames(&part);
        Part { frames, start_s: part.start_s.max(scene.time.low), ..part }
    });
    let shown: Vec<Part<'_>> = shown.filter(|part| part.length() > 0).collect();
    let plans = shown.iter().map(|part| plan(scene, part)).collect::<Result<Vec<Demon>>>()?;
    let points = shown
        .iter()
        .zip(&plans)
        .map(|(part, plan)| (part.end_s() - part.start_s) * plan.envelope_rate());
    if points.sum::<f64>() > MOST_POINTS {
        return Err(Error::Data(
            "DEMON takes up to about a day of sound; choose a part with `start` and `end`".into(),
        ));
    }
    progress.begin("demodulating", shown.iter().map(Part::length).sum());
    let envelopes =
        shown.par_iter().zip(&plans).map(|(part, plan)| envelope(part, channel, plan, progress));
    let envelopes = envelopes.collect::<Result<Vec<Audio>>>()?;
    let sources: Vec<Source<'_>> =
        envelopes.iter().map(|envelope| Source::memory(envelope)).collect();
    let parts = sources.iter().zip(&shown).map(|(source, part)| Part::whole(source, part.start_s));

    // Several recordings may be of several ships, so only one gets a reading.
    let reading = match (&plans[..], &envelopes[..]) {
        ([plan], [envelope]) => Reading::new(&plan.spectra(&envelope.channels[0]), &|_| true),
        _ => Reading::default(),
    };
    let blade_hz = reading.likeliest.map_or(0.0, |it| it.base_hz * it.count as f64);
    let highest = plans.iter().map(|plan| 0.45 * plan.envelope_rate()).fold(0.0, f64::max);
    let band = Scale::linear(0.0, MODULATION_HZ.max(2.2 * blade_hz).min(highest));
    let frame_s = DemonOptions::default().frame_s;
    let (mut drawing, area) =
        draw(scene, parts.collect(), &[0], ("Modulation frequency", band), frame_s, progress)?;

    let doubt = if reading.propeller.is_some() { "" } else { "unsure: " };
    let combs =
        [(reading.likeliest, doubt, "#e8590c", 1.0), (reading.rival, "or ", "#7048e8", 8.0)];
    // The legend grows leftwards.
    for (comb, lead, colour, above) in combs.into_iter().rev() {
        let Some(comb) = comb else { continue };
        let pen = Pen { name: "propeller", colour, dashed: false };
        let teeth = (1..=comb.count).map(|tooth| tooth as f64 * comb.base_hz);
        for x in teeth.filter(|hz| *hz <= band.high).map(|hz| area.x(band, hz)) {
            let tick = [(x, area.top - above - 6.0), (x, area.top - above)];
            drawing.line(tick, &format!(r#"{} stroke-width="1.5""#, pen.stroke()));
        }
        drawing.legend(Some(pen), &format!("{lead}{}", describe(comb)));
    }
    drawing
        .legend(None, ["DEMON", &scene.channel_words(channel)].join(", ").trim_end_matches(", "));
    Ok(drawing)
}

fn describe(comb: Comb) -> String {
    match (comb.propeller(), comb.count) {
        (Some(Propeller { shaft_hz, blades }), _) => {
            format!("shaft {shaft_hz:.2} Hz, {blades} blades")
        }
        (None, 1) => format!("a beat of {:.2} Hz, no shaft line", comb.base_hz),
        (None, count) => format!("engine {:.2} Hz, {count} cylinders", comb.base_hz),
    }
}

/// The plan for a part. Complex samples are first made real, at twice their rate.
fn plan(scene: &Scene<'_>, part: &Part<'_>) -> Result<Demon> {
    let (low, high) = part.source.band(scene.options.detection.centre_frequency);
    let band_hz = scene.chosen_band()?.map(|band| (band.low - low, band.high - low));
    Ok(Demon::new(2.0 * (high - low), &DemonOptions { band_hz, ..DemonOptions::default() })?)
}

fn envelope(
    part: &Part<'_>,
    channel: &[usize],
    plan: &Demon,
    progress: &dyn Progress,
) -> Result<Audio> {
    let (framing, doubling) = (plan.framing(), 1 + u64::from(part.source.format.complex));
    let points = framing.count((part.length() * doubling) as usize);
    // Equal blocks, since each is whitened by its own mean. They start at even points, and so at
    // whole complex samples.
    let step =
        points.div_ceil(part.length().div_ceil(BLOCK_FRAMES) as usize).max(1).next_multiple_of(2);
    let block = |first: usize| {
        let span = framing.span(first..points.min(first + step));
        let [start, end] =
            [span.start, span.end].map(|at| part.frames.start + (at as u64).div_ceil(doubling));
        let mut audio = part.source.empty(1);
        part.source.append(start..end, channel, &mut audio)?;
        progress.step(end - start)?;
        let samples = &audio.channels[0];
        Ok(if audio.complex { plan.envelope(&to_real(samples)) } else { plan.envelope(samples) })
    };
    let blocks =
        (0..points).into_par_iter().step_by(step).map(block).collect::<Result<Vec<_>>>()?;
    part.source.close();
    Ok(Audio::real(plan.envelope_rate(), vec![blocks.concat()]))
}

/// The lines of `parts` in time, under their mean. Gives the mean's panel too.
fn draw(
    scene: &Scene<'_>,
    mut parts: Vec<Part<'_>>,
    channels: &[usize],
    (name, band): (&str, Scale),
    usual_frame_s: f64,
    progress: &dyn Progress,
) -> Result<(Drawing, Area)> {
    parts.retain(|part| part.length() >= FEWEST_SAMPLES);
    if parts.is_empty() {
        return Err(Error::Data("the sound is too short for a spectrum of lines".into()));
    }
    let mut drawing = scene.drawing(620);
    let (above, below) = waterfall::areas(&drawing);
    let frame_s = scene.options.frame_length.unwrap_or(usual_frame_s).min(scene.time.width());
    // Frames overlap by half, and each line of the picture averages at least one.
    let columns = ((2.0 * scene.time.width() / frame_s) as usize).clamp(1, below.cells().1 / 4 + 1);
    let centre_hz = scene.options.detection.centre_frequency;
    let grid = Grid {
        time: scene.time,
        columns,
        band,
        rows: below.cells().0,
        centre_hz,
        frame_s,
        measure: Measure::Lines,
    };
    let mut gram = grams(&parts, &[channels.to_vec()], &grid, progress)?.remove(0);
    // A row keeps the highest of its bins, which lifts noise too.
    let heard = |levels: &[f32]| Vec::from_iter(levels.iter().copied().filter(|it| !it.is_nan()));
    let lift = quantile(&mut heard(&waterfall::row_means(&gram, |level| level)), 0.5).max(0.0);
    gram.levels.iter_mut().for_each(|level| *level -= lift);

    let across = Axis::hertz(name, band, above.ticks().0);
    let means = waterfall::row_means(&gram, |level| level);
    let (low, high) = means
        .iter()
        .fold((0.0_f32, 4.0_f32), |(low, high), &level| (low.min(level), high.max(level)));
    let levels = Scale::linear(f64::from(low) - 0.5, 1.08 * f64::from(high));
    waterfall::curve(
        &mut drawing,
        above,
        &means,
        &Axis::plain("Mean (dB)", levels, above.ticks().1),
    );
    drawing.bottom_axis(above, &across, false);

    let mut sample = heard(&gram.levels);
    let darkest = quantile(&mut sample, 0.5).max(0.0);
    let limits = [darkest, quantile(&mut sample, 0.998).max(darkest + 6.0) + 2.0];
    let shading = (limits, "Level over background (dB)");
    waterfall::picture(
        &mut drawing,
        below,
        &gram,
        &scene.time_axis(below.ticks().1),
        shading,
        scene.options,
    );
    drawing.bottom_axis(below, &across, true);
    Ok((drawing, above))
}
