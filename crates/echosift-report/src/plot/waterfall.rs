//! A curve of level, and under it a picture of how that curve changed in time.

use echosift::Span;

use super::PlotOptions;
use super::axis::Axis;
use super::drawing::{Area, Drawing, SHADES, TRACE};
use crate::contrast::Limits;
use crate::gram::Gram;
use crate::scale::Scale;

/// The curve's panel, and the picture's.
pub(super) fn areas(drawing: &Drawing) -> (Area, Area) {
    let room = drawing.room(92.0);
    let height = (0.34 * room.height).round();
    let below = Area { top: room.top + height + 14.0, height: room.height - height - 14.0, ..room };
    (Area { height, ..room }, below)
}

/// A framed curve of `levels`, which lie evenly over the width of `area`.
pub(super) fn curve(drawing: &mut Drawing, area: Area, levels: &[f32], up: &Axis) {
    for (value, _) in &up.ticks {
        let y = area.y(up.scale, *value);
        drawing
            .line([(area.left, y), (area.right(), y)], r##"stroke="#dde2e8" stroke-width="0.6""##);
    }
    let point = |(index, level): (usize, &f32)| {
        let x = area.left + (index as f64 + 0.5) / levels.len() as f64 * area.width;
        (!level.is_nan()).then(|| (x, area.y(up.scale, (*level).into())))
    };
    let stroke =
        format!(r#"fill="none" stroke="{TRACE}" stroke-width="0.9" stroke-linejoin="round""#);
    drawing
        .within(area, |drawing| drawing.line(levels.iter().enumerate().filter_map(point), &stroke));
    drawing.frame(area);
    drawing.left_ticks(area, up.scale, &up.ticks);
    drawing.left_title(area, &up.title);
}

/// The picture of a `gram` with its rows across and time running down, and its colour bar.
pub(super) fn picture(
    drawing: &mut Drawing,
    area: Area,
    gram: &Gram,
    time: &Axis,
    (limits, unit): (Limits, &str),
    options: &PlotOptions,
) {
    let limits @ [low, high] =
        options.colour_range.map_or(limits, |Span { low, high }| [low as f32, high as f32]);
    let shares = gram.levels.iter().map(|level| (level - low) / (high - low));
    drawing.picture(area, &options.colours.png(shares, gram.rows, SHADES));
    drawing.frame(area);
    drawing.left_ticks(area, Scale::linear(time.scale.high, time.scale.low), &time.ticks);
    drawing.left_title(area, &time.title);
    drawing.colour_bar(area, limits, options.colours, unit);
}

/// For each row of a `gram`, the mean over time of what `value` makes of its levels.
pub(super) fn row_means(gram: &Gram, value: fn(f32) -> f32) -> Vec<f32> {
    let mean = |row: usize| {
        let levels = gram.levels[row..].iter().step_by(gram.rows).filter(|level| !level.is_nan());
        let (sum, count) =
            levels.fold((0.0, 0.0), |(sum, count), level| (sum + value(*level), count + 1.0));
        sum / count
    };
    (0..gram.rows).map(mean).collect()
}
