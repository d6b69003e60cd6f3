//! Track before detect, over a window of scans that slides along the stream.
//!
//! The strongest track is taken and claims its cells, then the next, until none passes the threshold. A
//! claimed cell says nothing, so a weaker track coasts through a crossing and keeps its rate. The middle
//! third of each window is reported, and a track keeps its number where it runs on in the next.

use std::collections::VecDeque;
use std::ops::Range;

use super::Point;
use super::smoother::smooth;
use crate::Result;
use crate::detect::{Tile, Tiling};

use echosift_hmm::{Kinematics, Trail, Trellis};

/// The most tracks in one window.
const MOST_TRACKS: usize = 64;
/// A track coasts across a gap in the recording of up to so many steps.
const LONGEST_GAP: usize = 8;
/// The likelihood ratio of a cell that a track has claimed, or that was not heard.
pub(super) const UNHEARD: f32 = 0.9;

/// One step or ping. Its rows are the sensor's, such as speeds, and each has a value for every cell.
#[derive(Clone)]
pub(super) struct Scan {
    /// Its time, in frames of the stream.
    pub frame: f64,
    /// The likelihood ratios of a source against none.
    pub ratios: Vec<f32>,
    /// What the sensor measured, on a scale of its own.
    pub heights: Vec<f32>,
    /// And one more value that it needs.
    pub details: Vec<f32>,
}

/// A measurement of a track in one scan.
#[derive(Clone, Copy)]
pub(super) struct Plot {
    /// In cells.
    pub position: f64,
    /// The standard deviation of `position`.
    pub error: f64,
    /// The row of the scan, whole or not.
    pub row: f64,
    /// A ratio of powers.
    pub snr: f64,
    /// Whether it is a peak of its own, and not the slope of another.
    pub is_peak: bool,
}

/// The states of a sensor's tracks.
pub(super) struct Model {
    pub motion: Kinematics,
    /// The row of a scan that each slope is measured in.
    pub rows: Vec<usize>,
    /// In a row: a multiple of 16.
    pub cells: usize,
    /// The cells within which two tracks are one.
    pub resolution: f64,
    /// The variance of a track's change of slope in one step.
    pub agility: f64,
    /// The frames from one scan to the next, and in a second.
    pub period: f64,
    pub rate: f64,
    /// A third of the window, in scans.
    pub hop: usize,
}

/// What measures the sources.
pub(super) trait Sensor: Send + Sync {
    fn model(&self) -> &Model;
    fn tiling(&self) -> Tiling;
    /// Whether zeros are gaps.
    fn has_dropouts(&self) -> bool;
    /// The scans that start in a tile's core.
    fn scans(&self, tile: &Tile<'_>) -> Result<Vec<Scan>>;
    /// Sets the likelihood ratios of a window's scans, if they depend on one another.
    fn weigh(&self, _window: &mut [Scan]) {}
    /// The measurement of a source that is thought to be at a row and cell, and the rows and cells that
    /// it fills. The cells may run past the ends.
    fn plot(&self, scan: &Scan, row: usize, cell: usize) -> (Plot, Range<usize>, Vec<isize>);
    /// The point of a track at a position, with a slope and a row.
    fn point(&self, position: f64, slope: f64, row: f64) -> Point;
}

/// A likelihood ratio whose logarithm never passes 5, so that a click or a glint is no track.
pub(super) fn limited(log: f32) -> f32 {
    (if log > 2.0 { 5.0 - 9.0 / (log + 1.0) } else { log }).exp()
}

struct Track {
    number: usize,
    /// The scan that it starts in, counted from the start of the stream.
    first: usize,
    positions: Vec<f64>,
    rows: Vec<f64>,
    snrs: Vec<Option<f64>>,
}

impl Track {
    fn scans(&self) -> Range<usize> {
        self.first..self.first + self.positions.len()
    }
}

pub(super) struct Tracker<'a> {
    sensor: &'a dyn Sensor,
    threshold: f32,
    trellis: Trellis,
    window: VecDeque<Scan>,
    /// The scans that have left the window, and those that have been reported.
    dropped: usize,
    reported: usize,
    /// The numbered tracks of the last window.
    known: Vec<Track>,
    count: usize,
}

impl<'a> Tracker<'a> {
    pub fn new(sensor: &'a dyn Sensor, false_tracks_per_hour: f64) -> Self {
        // In noise, a path's likelihood ratio ever reaches T with a probability of at most 1 / T.
        // Paths within one resolution share their noise, and so count once.
        let Model { cells, resolution, period, rate, .. } = *sensor.model();
        let births = cells as f64 / resolution * 3600.0 * rate / period;
        let threshold = (births / false_tracks_per_hour).ln().clamp(3.0, 40.0) as f32;
        Self {
            sensor,
            threshold,
            trellis: Trellis::default(),
            window: VecDeque::new(),
            dropped: 0,
            reported: 0,
            known: Vec::new(),
            count: 0,
        }
    }

    /// Takes the next scan, and gives the points that it settles, each with its frame.
    pub fn push(&mut self, scan: Scan) -> Vec<(f64, Point)> {
        let (Model { period, hop, .. }, mut points) = (self.sensor.model(), Vec::new());
        let last = self.window.back().map_or(scan.frame, |last| last.frame);
        let missing = (((scan.frame - last) / period).round() as usize).saturating_sub(1);
        if missing > LONGEST_GAP {
            points = self.finish();
        }
        let (size, missing) = (scan.ratios.len(), if missing > LONGEST_GAP { 0 } else { missing });
        let blank = |index: usize| Scan {
            frame: last + period * index as f64,
            ratios: vec![UNHEARD; size],
            heights: vec![0.0; size],
            details: vec![0.0; size],
        };
        for scan in (1..=missing).map(blank).chain([scan]) {
            self.window.push_back(scan);
            if self.window.len() == 3 * hop {
                points.extend(self.report(self.dropped + 2 * hop));
                self.window.drain(..hop);
                self.dropped += hop;
            }
        }
        points
    }

    /// Ends every track, and gives the points that are left.
    pub fn finish(&mut self) -> Vec<(f64, Point)> {
        let points = self.report(self.dropped + self.window.len());
        self.dropped += self.window.drain(..).count();
        self.known.clear();
        points
    }

    /// The points of the scans up to `end`.
    fn report(&mut self, end: usize) -> Vec<(f64, Point)> {
        let (due, mut tracks) = (self.reported..end, self.search());
        self.inherit(&mut tracks);
        let mut points = Vec::new();
        for track in &mut tracks {
            for scan in track.scans().filter(|scan| due.contains(scan)) {
                if track.number == 0 {
                    self.count += 1;
                    track.number = self.count;
                }
                let (at, last) = (scan - track.first, track.positions.len() - 1);
                let (from, to) = (at.saturating_sub(1), last.min(at + 1));
                let slope =
                    (track.positions[to] - track.positions[from]) / (to - from).max(1) as f64;
                let point = self.sensor.point(track.positions[at], slope, track.rows[at]);
                let snr_db = track.snrs[at].map(|snr| super::rounded(10.0 * snr.log10(), 2));
                points.push((
                    self.window[scan - self.dropped].frame,
                    Point { track: track.number, snr_db, ..point },
                ));
            }
        }
        points.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.track.cmp(&b.1.track)));
        tracks.retain(|track| track.number > 0);
        (self.known, self.reported) = (tracks, end);
        points
    }

    /// Gives each known track's number to the one that ran with it longest, in the scans just reported.
    fn inherit(&self, tracks: &mut [Track]) {
        let (model, mut pairs) = (self.sensor.model(), Vec::new());
        for (index, new) in tracks.iter().enumerate() {
            for old in &self.known {
                let shared = new.first.max(old.first)
                    ..new.scans().end.min(old.scans().end).min(self.reported + model.hop / 4);
                let nearness = |scan: usize| {
                    let apart = new.positions[scan - new.first] - old.positions[scan - old.first];
                    (1.0 - model.wrapped(apart).abs() / model.resolution).max(0.0)
                };
                pairs.push((shared.map(nearness).sum::<f64>(), index, old.number));
            }
        }
        pairs.sort_by(|a, b| b.0.total_cmp(&a.0));
        for (_, index, number) in pairs.into_iter().take_while(|pair| pair.0 > 1.0) {
            if tracks[index].number == 0 && tracks.iter().all(|track| track.number != number) {
                tracks[index].number = number;
            }
        }
    }

    /// The tracks of the window, strongest first.
    fn search(&mut self) -> Vec<Track> {
        let Model { motion, rows, cells, .. } = self.sensor.model();
        self.sensor.weigh(self.window.make_contiguous());
        let mut ratios: Vec<Vec<f32>> =
            self.window.iter().map(|scan| scan.ratios.clone()).collect();
        let mut tracks = Vec::new();
        while tracks.len() < MOST_TRACKS {
            let row = |scan: usize, slope: usize| &ratios[scan][rows[slope] * cells..][..*cells];
            let Some(trail) =
                self.trellis.strongest(motion, [ratios.len(), *cells], &row, self.threshold)
            else {
                break;
            };
            tracks.push(self.claim(&trail, &mut ratios[trail.first..]));
        }
        // What is left of a louder track's slopes has no peaks.
        tracks.retain(|track| track.snrs.iter().flatten().count() >= (track.snrs.len() / 4).max(3));
        tracks
    }

    /// Measures a trail, and takes its cells from `ratios`.
    fn claim(&self, trail: &Trail, ratios: &mut [Vec<f32>]) -> Track {
        /// The weight of a step that coasts: next to none.
        const COASTING: f64 = 1e-4;
        let (model, mut evidence) = (self.sensor.model(), 0.0);
        let (mut positions, mut rows, mut snrs) =
            (Vec::<(f64, f64)>::new(), Vec::new(), Vec::new());
        for ((&(slope, cell), ratios), scan) in
            trail.states.iter().zip(ratios).zip(self.window.range(trail.first..))
        {
            let row = model.rows[slope];
            let (plot, filled_rows, filled) = self.sensor.plot(scan, row, cell);
            evidence += f64::from(ratios[row * model.cells + cell].ln());
            let stands_out = ratios[row * model.cells + cell] > 1.0;
            let is_free = model
                .cell(plot.position.round() as isize)
                .is_none_or(|at| ratios[row * model.cells + at] != UNHEARD);
            let is_heard = stands_out && plot.is_peak && is_free;
            let (position, weight) = if is_heard {
                (plot.position, plot.error.powi(-2))
            } else {
                (cell as f64, COASTING)
            };
            let last = positions.last().map_or(position, |last| last.0);
            positions.push((last + model.wrapped(position - last), weight));
            rows.push(if is_heard { (plot.row, 1.0) } else { (row as f64, COASTING) });
            snrs.push(is_heard.then_some(plot.snr));
            let own = [(row..row + 1, vec![cell as isize])];
            for (rows, cells) in stands_out.then_some((filled_rows, filled)).into_iter().chain(own)
            {
                for cell in cells.into_iter().filter_map(|cell| model.cell(cell)) {
                    rows.clone().for_each(|row| ratios[row * model.cells + cell] = UNHEARD);
                }
            }
        }
        // A faint source is far, and so turns slowly; nor could its plots show a sharp turn.
        let clarity = (evidence / positions.len() as f64).clamp(0.05, 1.0).powi(2);
        Track {
            number: 0,
            first: self.dropped + trail.first,
            positions: smooth(&positions, model.agility * clarity),
            rows: smooth(&rows, 1.0),
            snrs,
        }
    }
}

impl Model {
    /// The cell at an index that may lie past the ends.
    pub fn cell(&self, index: isize) -> Option<usize> {
        self.motion.bin(index, self.cells)
    }

    /// A difference of positions, the shorter way round.
    pub fn wrapped(&self, cells: f64) -> f64 {
        let turns = if self.motion.circular { (cells / self.cells as f64).round() } else { 0.0 };
        cells - turns * self.cells as f64
    }
}
