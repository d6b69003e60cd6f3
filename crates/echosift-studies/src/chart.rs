//! Line charts as small SVG files. Their text is the studies' own, so it needs no escaping.

use std::fmt::{self, Display, Formatter};

/// Okabe and Ito's palette, which the colour-blind can tell apart.
const COLOURS: [&str; 7] =
    ["#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#56b4e9", "#000000"];
const WIDTH: f64 = 860.0;
/// Around each panel's plot: left, right, top and bottom.
const MARGINS: [f64; 4] = [48.0, 16.0, 28.0, 40.0];
const LEGEND_ROW: f64 = 20.0;
const LEGEND_COLUMNS: usize = 4;

/// Panels in a grid, filled row by row. A series has the colour of its place in `legend`.
pub struct Figure {
    pub columns: usize,
    pub panel_height: f64,
    pub legend: Vec<String>,
    pub panels: Vec<Panel>,
}

/// Lines on one pair of axes.
#[derive(Clone, Default)]
pub struct Panel {
    pub title: String,
    pub x_label: String,
    /// The ticks of each axis, whose first and last are its ends.
    pub x_ticks: Vec<f64>,
    pub y_ticks: Vec<f64>,
    pub series: Vec<Vec<(f64, f64)>>,
    /// Stretches of x to shade.
    pub shaded: Vec<(f64, f64)>,
}

impl Display for Figure {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let top = LEGEND_ROW * self.legend.len().div_ceil(LEGEND_COLUMNS) as f64;
        let height = top + self.panel_height * self.panels.len().div_ceil(self.columns) as f64;
        writeln!(
            f,
            "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 {WIDTH} {height}' width='{WIDTH}'"
        )?;
        writeln!(
            f,
            " font-family='sans-serif' font-size='12'><rect width='100%' height='100%' fill='white'/>"
        )?;
        for (index, (name, colour)) in self.legend.iter().zip(COLOURS).enumerate() {
            let x = MARGINS[0] + 200.0 * (index % LEGEND_COLUMNS) as f64;
            let y = 14.0 + LEGEND_ROW * (index / LEGEND_COLUMNS) as f64;
            writeln!(f, "<path d='M{x} {y}h20' stroke='{colour}' stroke-width='3'/>")?;
            writeln!(f, "<text x='{}' y='{}'>{name}</text>", x + 26.0, y + 4.0)?;
        }
        let width = WIDTH / self.columns as f64;
        for (index, panel) in self.panels.iter().enumerate() {
            let x = width * (index % self.columns) as f64 + MARGINS[0];
            let y = top + self.panel_height * (index / self.columns) as f64 + MARGINS[2];
            writeln!(f, "<g transform='translate({x:.0} {y:.0})'>")?;
            panel.draw(
                f,
                width - MARGINS[0] - MARGINS[1],
                self.panel_height - MARGINS[2] - MARGINS[3],
            )?;
            writeln!(f, "</g>")?;
        }
        writeln!(f, "</svg>")
    }
}

impl Panel {
    fn draw(&self, f: &mut Formatter<'_>, width: f64, height: f64) -> fmt::Result {
        let share = |ticks: &[f64], at: f64| {
            ((at - ticks[0]) / (ticks[ticks.len() - 1] - ticks[0])).clamp(0.0, 1.0)
        };
        let x = |at: f64| width * share(&self.x_ticks, at);
        let y = |at: f64| height * (1.0 - share(&self.y_ticks, at));
        for &(from, to) in &self.shaded {
            let (left, wide) = (x(from), x(to) - x(from));
            writeln!(
                f,
                "<rect x='{left:.1}' width='{wide:.1}' height='{height:.0}' fill='#f6ecc9'/>"
            )?;
        }
        for &tick in &self.x_ticks {
            let (x, y) = (x(tick), height + 15.0);
            writeln!(f, "<path d='M{x:.1} 0v{height:.0}' stroke='#ddd'/>")?;
            writeln!(f, "<text x='{x:.1}' y='{y:.0}' text-anchor='middle'>{tick}</text>")?;
        }
        for &tick in &self.y_ticks {
            writeln!(f, "<path d='M0 {:.1}h{width:.0}' stroke='#ddd'/>", y(tick))?;
            writeln!(f, "<text x='-6' y='{:.1}' text-anchor='end'>{tick}</text>", y(tick) + 4.0)?;
        }
        writeln!(f, "<text y='-9' font-weight='bold'>{}</text>", self.title)?;
        let (middle, below) = (width / 2.0, height + 31.0);
        writeln!(
            f,
            "<text x='{middle:.0}' y='{below:.0}' text-anchor='middle'>{}</text>",
            self.x_label
        )?;
        for (points, colour) in self.series.iter().zip(COLOURS) {
            write!(
                f,
                "<polyline fill='none' stroke='{colour}' stroke-width='1.6' stroke-linejoin='round' points='"
            )?;
            points.iter().try_for_each(|&(a, b)| write!(f, "{:.1},{:.1} ", x(a), y(b)))?;
            writeln!(f, "'/>")?;
        }
        Ok(())
    }
}
