//! The spectral probability density of measured levels (Merchant et al. 2013, JASA 133, EL262), and
//! the files that sum a run of `levels` up.

use std::path::{Path, PathBuf};

use echosift::io::{Output, TableFormat, Target};
use echosift::levels::{Distribution, Histogram};
use echosift::{Error, Result, output_format};
use serde::{Deserialize, Serialize};

use super::axis::Axis;
use super::drawing::{Area, Drawing, Pen, SHADES};
use super::{Figure, ImageFormat};
use crate::Palette;
use crate::scale::Scale;

/// The percentiles that are drawn, and the most channels that are.
const DRAWN: [f64; 3] = [5.0, 50.0, 95.0];
const MOST_PANELS: usize = 8;
/// The picture is lifted off the palette's end, so that a rare level shows against none.
const FAINTEST: f32 = 0.08;

/// Where to save how the levels are spread over time.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, clap::Args)]
#[command(about = None, long_about = None, next_help_heading = "Over all the time")]
#[serde(default)]
pub struct Statistics {
    /// Save a table of each band's mean level and percentiles.
    #[arg(long, value_name = "TABLE")]
    pub percentiles: Option<PathBuf>,

    /// Draw the spectral probability density: .png or .svg.
    #[arg(long, value_name = "FIGURE")]
    pub plot: Option<PathBuf>,
}

impl Statistics {
    /// Fails now if the files could not be saved later. Neither may be one of `taken`.
    pub fn check(&self, taken: &[PathBuf], force: bool) -> Result<()> {
        if let Some(path) = &self.percentiles {
            let format = output_format(path)?;
            let is_plain = !matches!(format, TableFormat::Raven | TableFormat::Audacity);
            Error::require(&[(is_plain, "`percentiles` writes .csv, .tsv, .jsonl or .parquet")])?;
        }
        self.plot.as_deref().map(ImageFormat::of).transpose()?;
        for (path, content) in
            [(&self.percentiles, "a table of percentiles"), (&self.plot, "a plot")]
        {
            let Some(path) = path else { continue };
            let is_same =
                |other: &PathBuf| std::path::absolute(other).ok() == std::path::absolute(path).ok();
            Error::require(&[(
                !taken.iter().any(is_same),
                "`percentiles` and `plot` need files of their own",
            )])?;
            Output::create(Target::from(path).forced(force).holding(content), taken)?;
        }
        Ok(())
    }

    /// Saves those that are asked for.
    pub fn save(&self, levels: &Distribution, taken: &[PathBuf], force: bool) -> Result<()> {
        let target = |path: &Path| Target::from(path).forced(force);
        if *self != Self::default() && levels.histograms().next().is_none() {
            return Err(Error::Data(
                "there are no levels to give `percentiles` or a `plot` of".into(),
            ));
        }
        self.percentiles.iter().try_for_each(|path| levels.save(target(path), taken))?;
        self.plot.iter().try_for_each(|path| figure(levels, taken).save(target(path)))
    }
}

/// What turns a band's level into its density.
fn per_hertz_db(histogram: &Histogram) -> f64 {
    -10.0 * histogram.band.width().log10()
}

fn figure(levels: &Distribution, inputs: &[PathBuf]) -> Figure {
    let all: Vec<&Histogram> = levels.histograms().collect();
    let mut panels: Vec<_> = all.chunk_by(|a, b| a.channel == b.channel).collect();
    let title = match panels.len() {
        ..=MOST_PANELS => "Spectral probability density".into(),
        count => format!("Spectral probability density, {MOST_PANELS} of {count} channels"),
    };
    panels.truncate(MOST_PANELS);
    let extent = |ends: &dyn Fn(&Histogram) -> (f64, f64)| {
        all.iter()
            .map(|it| ends(it))
            .fold((f64::MAX, f64::MIN), |(low, high), (a, b)| (low.min(a), high.max(b)))
    };
    let (low, high) = extent(&|it| (it.band.low_hz, it.band.high_hz));
    let band = Scale { low: low.max(high / 1e6), high, log: true };
    let (low, high) = extent(&|it| {
        (it.percentile_db(0.1) + per_hertz_db(it), it.percentile_db(100.0) + per_hertz_db(it))
    });
    let scale = Scale::linear(low.floor() - 2.0, high.ceil() + 2.0);

    let mut drawing =
        Drawing::new(1000.0, (100.0 + 220.0 * panels.len() as f64).max(560.0), &title);
    let room = drawing.room(92.0);
    let areas = room.stack(panels.len(), 14.0);
    let pictures: Vec<_> =
        panels.iter().map(|panel| densities(panel, areas[0], band, scale)).collect();
    let mut filled: Vec<f32> =
        pictures.iter().flatten().copied().filter(|it| *it > 0.0).chain([1.0]).collect();
    let top = echosift_simd::quantile(&mut filled, 0.98);
    let unit = if levels.calibrated {
        "Level (dB re 1 µPa²/Hz)"
    } else {
        "Level (dB re full scale²/Hz)"
    };
    let (across, up) = (
        Axis::hertz("Frequency", band, room.ticks().0),
        Axis::plain(unit, scale, areas[0].ticks().1),
    );
    let mean = Pen { name: "mean", colour: "#12c4e8", dashed: false };
    let percentile = |dashed| Pen { name: "percentile", colour: "#3ccf4e", dashed };
    for (index, ((panel, picture), &area)) in panels.iter().zip(&pictures).zip(&areas).enumerate() {
        let shares = picture
            .iter()
            .map(|it| if *it > 0.0 { FAINTEST + (1.0 - FAINTEST) * it / top } else { 0.0 });
        drawing.picture(area, &Palette::default().png(shares, area.cells().0, SHADES));
        let mut curve = |pen: Pen, level: &dyn Fn(&Histogram) -> f64| {
            let point = |it: &&Histogram| {
                (area.x(band, it.band.centre_hz), area.y(scale, level(it) + per_hertz_db(it)))
            };
            let mut points: Vec<_> = panel.iter().map(point).collect();
            if let [(_, y)] = points[..] {
                points = vec![(area.left, y), (area.right(), y)];
            }
            drawing.within(area, |drawing| {
                drawing.line(points, &format!(r#"{} stroke-width="1""#, pen.stroke()))
            });
        };
        DRAWN.into_iter().for_each(|percent| {
            curve(percentile(percent != 50.0), &|it| it.percentile_db(percent))
        });
        curve(mean, &Histogram::mean_db);
        if panels.len() > 1 {
            drawing.tag(
                area.left + 5.0,
                area.top + 13.0,
                "#fff",
                &format!("channel {}", panel[0].channel),
            );
        }
        drawing.frame(area);
        drawing.bottom_axis(area, &across, index + 1 == areas.len());
        drawing.left_ticks(area, scale, &up.ticks);
    }
    drawing.left_title(room, unit);
    drawing.colour_bar(
        room,
        [-top * FAINTEST / (1.0 - FAINTEST), top],
        Palette::default(),
        "Share of the time (% a dB)",
    );
    drawing.legend(Some(percentile(true)), " 5% and 95%");
    drawing.legend(Some(percentile(false)), " median");
    drawing.legend(Some(mean), " mean");
    drawing.finish(inputs.into())
}

/// The percentage of the time in each decibel, for each cell of a picture from its top left.
fn densities(panel: &[&Histogram], area: Area, band: Scale, scale: Scale) -> Vec<f32> {
    let ((columns, rows), classes) = (area.cells(), scale.width() as usize);
    // For each column, the sum over the bands in it, and their count.
    let mut sums = vec![(vec![0.0; classes], 0.0); columns];
    for histogram in panel {
        let column = |hz: f64| ((band.share(hz) * columns as f64) as usize).min(columns - 1);
        let first = column(histogram.band.low_hz);
        for (shares, count) in &mut sums[first..column(histogram.band.high_hz).max(first + 1)] {
            *count += 1.0;
            for (level, seconds) in histogram.levels() {
                let class =
                    ((level + per_hertz_db(histogram) - scale.low) as usize).min(classes - 1);
                shares[class] += (100.0 * seconds / histogram.seconds) as f32;
            }
        }
    }
    let row = |row: usize| {
        sums.iter().map(move |(shares, count)| shares[row * classes / rows] / f32::max(*count, 1.0))
    };
    (0..rows).rev().flat_map(row).collect()
}
