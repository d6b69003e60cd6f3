//! Echo level against range, and the echogram if there are several pings.

use echosift::detect::{Echoes, echo_levels};
use echosift::io::{Event, message};
use echosift::{Error, Progress, Result};
use echosift_simd::quantile;

use super::axis::Axis;
use super::drawing::{Area, Drawing, LETTER, Pen};
use super::marks::Marks;
use super::scene::Scene;
use super::{sonar, waterfall};
use crate::gram::Gram;
use crate::scale::Scale;

/// The most samples, over all channels, that are compressed for one plot.
const MOST_SAMPLES: u64 = 1 << 26;
const UNIT: &str = "Level (dB re replica)";
/// The most echoes that are named by their range.
const MOST_NAMED: usize = 12;

pub(super) fn draw(scene: &Scene<'_>, marks: &Marks, progress: &dyn Progress) -> Result<Drawing> {
    let pings = pings(scene)?;
    let (near, far) = pings.iter().fold((f64::MAX, f64::MIN), |(near, far), ping| {
        (near.min(ping.first_m), far.max(ping.first_m + ping.step_m * ping.levels_db.len() as f64))
    });
    // The compressed pings reach a little past the gate.
    let gate = scene.options.detection.sonar.gate;
    let range = gate.map_or(Scale::linear(near.max(0.0), far), |gate| {
        Scale::linear(gate.low.max(near), gate.high.min(far))
    });
    if range.width() <= 0.0 {
        return Err(Error::Data("no ping is heard in this time and range".into()));
    }
    let mut drawing = scene.drawing(if pings.len() == 1 { 440 } else { 620 });
    let (above, below) = waterfall::areas(&drawing);
    let above = if pings.len() == 1 { drawing.room(24.0) } else { above };
    let gram = echogram(&pings, range, above.cells().0, below.cells().1);

    let powers = waterfall::row_means(&gram, |level| 10_f32.powf(level / 10.0));
    let curve: Vec<f32> =
        powers.iter().map(|power| 10.0 * power.log10().clamp(-30.0, 30.0)).collect();
    let up = Axis::plain(UNIT, levels_shown(&curve), above.ticks().1);
    let to_range = |event: &Event, seconds: f64| {
        let ping =
            &pings[pings.partition_point(|ping| ping.ping_s <= event.start_s).saturating_sub(1)];
        scene.options.detection.sound_speed * (seconds - ping.ping_s) / 2.0
    };
    let span = |event: &Event| {
        let [left, right] =
            [event.start_s, event.end_s].map(|seconds| above.x(range, to_range(event, seconds)));
        Area { left: left - 0.5, width: right - left + 1.0, ..above }
    };
    drawing.within(above, |drawing| {
        let fill = format!(
            r#"fill="{}" fill-opacity="{:.3}""#,
            Pen::DETECTED.colour,
            (0.25 / pings.len() as f64).max(0.01)
        );
        marks.events().iter().for_each(|event| drawing.rectangle(span(event), &fill));
        marks
            .annotations
            .iter()
            .for_each(|event| drawing.rectangle(span(event), &Pen::ANNOTATED.stroke()));
    });
    waterfall::curve(&mut drawing, above, &curve, &up);
    name_echoes(&mut drawing, above, range, marks.events());

    let across = Axis::plain("Range (m)", range, above.ticks().0);
    drawing.bottom_axis(above, &across, pings.len() == 1);
    if let [first, second, ..] = &pings[..] {
        let time = Scale::linear(
            first.ping_s,
            pings[pings.len() - 1].ping_s + second.ping_s - first.ping_s,
        );
        let mut levels: Vec<f32> =
            gram.levels.iter().copied().filter(|level| !level.is_nan()).collect();
        let darkest = quantile(&mut levels, 0.3).max(-300.0);
        let shading = ([darkest, quantile(&mut levels, 0.999).max(darkest + 20.0)], UNIT);
        waterfall::picture(
            &mut drawing,
            below,
            &gram,
            &Axis::seconds("Time", time, below.ticks().1),
            shading,
            scene.options,
        );
        drawing.bottom_axis(below, &across, true);
        if let Some(points) = sonar::tracks(scene, progress)? {
            let half_s = (second.ping_s - first.ping_s) / 2.0;
            sonar::draw_tracks(&mut drawing, below, [range, time], &points, |it| {
                (it.range_m.unwrap_or(0.0), it.time_s + half_s)
            });
        }
    }
    marks.explain(&mut drawing);
    Ok(drawing)
}

fn pings(scene: &Scene<'_>) -> Result<Vec<Echoes>> {
    let Some((audio, first)) = scene.excerpt(MOST_SAMPLES)? else {
        return Err(Error::Data(message![
            format!("an echo plot takes one recording, and at most {MOST_SAMPLES} samples; "),
            "choose a part with `start` and `end`"
        ]));
    };
    let start_s = first as f64 / audio.rate;
    let mut options = scene.options.detection.clone();
    (options.start, options.end) = (None, None);
    options.sonar.first_ping = Some(options.sonar.first_ping.unwrap_or(0.0) - start_s);
    let mut pings = echo_levels(&audio, &options)?;
    pings.iter_mut().for_each(|ping| ping.ping_s += start_s);
    Ok(pings)
}

/// The pings as columns of at most so many `rows` and `columns`. A cell keeps its highest level, so
/// that no narrow echo is lost.
fn echogram(pings: &[Echoes], range: Scale, rows: usize, columns: usize) -> Gram {
    let rows = rows.min((range.width() / pings[0].step_m) as usize).max(1);
    let columns = columns.min(pings.len());
    let mut levels = vec![f32::NAN; rows * columns];
    for (index, ping) in pings.iter().enumerate() {
        let column = &mut levels[index * columns / pings.len() * rows..][..rows];
        for (step, level) in ping.levels_db.iter().enumerate() {
            let share = range.share(ping.first_m + step as f64 * ping.step_m);
            if let Some(cell) =
                column.get_mut((share * rows as f64) as usize).filter(|_| share >= 0.0)
            {
                *cell = cell.max(*level);
            }
        }
    }
    Gram { rows, levels }
}

/// From under the noise to over the peak, but not down into the deepest nulls.
fn levels_shown(curve: &[f32]) -> Scale {
    let mut levels: Vec<f32> = curve.iter().copied().filter(|level| !level.is_nan()).collect();
    let high = quantile(&mut levels, 1.0).max(-300.0);
    let low = quantile(&mut levels, 0.01).max(high - 160.0).min(high - 20.0);
    let margin = 0.06 * f64::from(high - low);
    Scale::linear(f64::from(low) - margin, f64::from(high) + margin)
}

/// Writes the ranges of the surest echoes over the panel, where there is room.
fn name_echoes(drawing: &mut Drawing, area: Area, range: Scale, events: &[Event]) {
    let mut echoes: Vec<(f64, f64)> = events
        .iter()
        .filter_map(|event| Some((event.score.unwrap_or(0.0), event.range_m?)))
        .collect();
    echoes.retain(|(_, metres)| (range.low..=range.high).contains(metres));
    echoes.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut taken: Vec<f64> = Vec::new();
    for (_, metres) in echoes {
        let x = area.x(range, metres);
        if taken.len() < MOST_NAMED && taken.iter().all(|other| (other - x).abs() > 7.5 * LETTER) {
            let decimals = if range.width() < 200.0 { 2 } else { 0 };
            drawing.line([(x, area.top - 4.0), (x, area.top)], &Pen::DETECTED.stroke());
            drawing.text(
                x,
                area.top - 7.0,
                r#"font-size="10" text-anchor="middle""#,
                &format!("{metres:.decimals$} m"),
            );
            taken.push(x);
        }
    }
}
