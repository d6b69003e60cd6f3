//! The bearing-time record, the range-Doppler map, and tracks over a picture.

use echosift::detect::{DetectOptions, range_doppler};
use echosift::io::{Audio, message};
use echosift::track::{Point, TrackOptions, bearing_time_record, track_audio};
use echosift::{Error, Progress, Result};
use echosift_simd::quantile;

use super::axis::Axis;
use super::drawing::{Area, Drawing, Pen};
use super::scene::Scene;
use super::waterfall;
use crate::gram::Gram;
use crate::scale::Scale;

/// The most samples, over all channels, in one plot.
const MOST_SAMPLES: u64 = 1 << 28;

/// The samples that are shown, when they start, and the options with their times counted from there.
fn excerpt(scene: &Scene<'_>) -> Result<(Audio, f64, DetectOptions)> {
    let Some((audio, first)) = scene.excerpt(MOST_SAMPLES)? else {
        return Err(Error::Data(message![
            format!("this plot takes one recording, and at most {MOST_SAMPLES} samples; "),
            "choose a part with `start` and `end`"
        ]));
    };
    let start_s = first as f64 / audio.rate;
    let mut options = DetectOptions { start: None, end: None, ..scene.options.detection.clone() };
    let sonar = &mut options.sonar;
    sonar.first_ping = sonar.is_active().then(|| sonar.first_ping.unwrap_or(0.0) - start_s);
    Ok((audio, start_s, options))
}

fn tracking(scene: &Scene<'_>, options: &DetectOptions) -> TrackOptions {
    TrackOptions {
        conventional: scene.options.conventional,
        step: scene.options.step,
        ..TrackOptions::like(options)
    }
}

/// The points of the tracks in what is shown, if they were asked for.
pub(super) fn tracks(scene: &Scene<'_>, progress: &dyn Progress) -> Result<Option<Vec<Point>>> {
    if !scene.options.tracks {
        return Ok(None);
    }
    let (audio, start_s, options) = excerpt(scene)?;
    let mut points = track_audio(&audio, &tracking(scene, &options), progress)?;
    points.iter_mut().for_each(|point| point.time_s += start_s);
    points.sort_by_key(|point| point.track);
    Ok(Some(points))
}

/// Draws each track with its number. `place` gives a point's values across and down.
pub(super) fn draw_tracks(
    drawing: &mut Drawing,
    area: Area,
    [across, time]: [Scale; 2],
    points: &[Point],
    place: impl Fn(&Point) -> (f64, f64),
) {
    let (down, pen) = (Scale::linear(time.high, time.low), Pen::DETECTED);
    let tracks: Vec<&[Point]> = points.chunk_by(|a, b| a.track == b.track).collect();
    drawing.within(area, |drawing| {
        for track in &tracks {
            let spots: Vec<_> = track
                .iter()
                .map(&place)
                .map(|(x, y)| (area.x(across, x), area.y(down, y)))
                .collect();
            // A bearing that passes north leaves at one side and comes in at the other.
            for run in spots.chunk_by(|a, b| (a.0 - b.0).abs() < area.width / 2.0) {
                drawing.line(
                    run.iter().copied(),
                    &format!(r#"{} stroke-dasharray="3 4""#, pen.stroke()),
                );
            }
            drawing.tag(
                spots[0].0 + 6.0,
                spots[0].1 + 10.0,
                pen.colour,
                &track[0].track.to_string(),
            );
        }
    });
    drawing.legend(Some(pen), &format!("{} tracked", tracks.len()));
}

/// At most so many `columns` of at most so many `rows`, each cell the highest of those that it covers.
fn thinned(levels: &[&[f32]], (rows, columns): (usize, usize)) -> Gram {
    let (rows, columns) = (rows.min(levels[0].len()).max(1), columns.min(levels.len()));
    let mut gram = Gram { rows, levels: vec![f32::NAN; rows * columns] };
    for (index, column) in levels.iter().enumerate() {
        for (row, level) in column.iter().enumerate() {
            let cell =
                &mut gram.levels[index * columns / levels.len() * rows + row * rows / column.len()];
            *cell = cell.max(*level);
        }
    }
    gram
}

pub(super) fn bearing_time(scene: &Scene<'_>, progress: &dyn Progress) -> Result<Drawing> {
    let (audio, start_s, options) = excerpt(scene)?;
    let record = bearing_time_record(&audio, &tracking(scene, &options), progress)?;
    drop(audio);
    let mut drawing = scene.drawing(620);
    let (area, count) = (drawing.room(92.0), record.bearings_deg.len());
    // A line's half of the circle is shown in one piece.
    let nearest =
        |degrees: f64, middle: f64| (degrees - middle + 180.0).rem_euclid(360.0) + middle - 180.0;
    let middle = nearest(record.bearings_deg[count / 2], 1.0);
    let bearings: Vec<f64> =
        record.bearings_deg.iter().map(|degrees| nearest(*degrees, middle)).collect();
    let across =
        Scale::linear(bearings[0].min(bearings[count - 1]), bearings[0].max(bearings[count - 1]));
    let width = area.cells().0;
    let beam = |pixel: usize| {
        let distance =
            |beam: &usize| (bearings[*beam] - across.at((pixel as f64 + 0.5) / width as f64)).abs();
        (0..count).min_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap_or(0)
    };
    let (beams, step_s, first_s): (Vec<usize>, _, _) =
        ((0..width).map(beam).collect(), record.step_s, record.times_s[0]);
    let slot = |time_s: f64| ((time_s - first_s) / step_s).round() as usize;
    let (steps, blank) =
        (slot(record.times_s[record.times_s.len() - 1]) + 1, vec![f32::NAN; count]);
    let mut rows = vec![&blank[..]; steps];
    record
        .times_s
        .iter()
        .zip(record.levels_db.chunks(count))
        .for_each(|(time_s, levels)| rows[slot(*time_s)] = levels);
    let by_beam = thinned(&rows, (count, area.cells().1));
    let even =
        by_beam.levels.chunks(count).flat_map(|levels| beams.iter().map(|beam| levels[*beam]));
    let gram = Gram { rows: width, levels: even.collect() };

    let top_s = start_s + first_s - step_s / 2.0;
    let (time, mut levels) =
        (Scale::linear(top_s, top_s + steps as f64 * step_s), record.levels_db.clone());
    let darkest = quantile(&mut levels, 0.05);
    let shading = ([darkest, quantile(&mut levels, 0.985).max(darkest + 1.0)], "Beam level (dB)");
    waterfall::picture(
        &mut drawing,
        area,
        &gram,
        &Axis::seconds("Time", time, area.ticks().1),
        shading,
        scene.options,
    );
    drawing.bottom_axis(area, &Axis::plain("Bearing (degrees)", across, area.ticks().0), true);
    if let Some(points) = tracks(scene, progress)? {
        draw_tracks(&mut drawing, area, [across, time], &points, |it| {
            (nearest(it.bearing_deg.unwrap_or(0.0), middle), it.time_s)
        });
    }
    Ok(drawing)
}

pub(super) fn doppler(scene: &Scene<'_>) -> Result<Drawing> {
    let (audio, _, options) = excerpt(scene)?;
    let map = range_doppler(&audio, &options)?;
    let mut drawing = scene.drawing(520);
    let area = drawing.room(92.0);
    let gram = thinned(&Vec::from_iter(map.levels_db.iter().map(Vec::as_slice)), area.cells());
    let (last, half) = (map.speeds[map.speeds.len() - 1], (map.speeds[1] - map.speeds[0]) / 2.0);
    let speed = Axis::plain(
        "Closing speed (m/s)",
        Scale::linear(map.speeds[0] - half, last + half),
        area.ticks().1,
    );
    let range =
        [-0.5, map.levels_db[0].len() as f64 - 0.5].map(|steps| map.first_m + steps * map.step_m);
    let mut levels = gram.levels.clone();
    let darkest = quantile(&mut levels, 0.3);
    let shading = (
        [darkest, quantile(&mut levels, 1.0).clamp(darkest + 20.0, darkest + 50.0)],
        "Level (dB re replica)",
    );
    waterfall::picture(&mut drawing, area, &gram, &speed, shading, scene.options);
    drawing.bottom_axis(
        area,
        &Axis::plain("Range (m)", Scale::linear(range[0], range[1]), area.ticks().0),
        true,
    );
    drawing.legend(None, &format!("ping {}", map.ping));
    Ok(drawing)
}
