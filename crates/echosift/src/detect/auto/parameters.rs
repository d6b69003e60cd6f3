//! The tuned values. Powers are ratios to the background's, and significances are in nats.
//!
//! Each says where it came from. *Noise*: measured on simulated Gaussian noise. *Scenes*: chosen on
//! simulated sounds and restless backgrounds. *Field*: a round value from a range over which the mean
//! of the field sets hardly changes.

/// The longest sound that a tile holds whole, in cells of the whole band and in seconds. Sounds in
/// low bands last longer: a blue whale's call is 20 s, a dolphin's whistle 2 s.
pub const LONGEST_IN_TILE: (f64, [f64; 2]) = (120e3, [2.0, 20.0]);
/// The longest sound, in seconds, unless `--duration` says otherwise.
pub const LONGEST_S: f64 = 60.0;
/// A whitening frame is at most this many seconds over the square root of the band in hertz. Field.
pub const WHITENING_FRAME: f64 = 5.0;
/// How far the noise floor looks on each side, in lengths of a tile's longest sound. Field.
pub const FLOOR_REACH: f64 = 1.25;
/// The least floor, in counts squared. Rounding adds 1/12 while it is busy, and whole counts when not.
pub const LEAST_FLOOR: f32 = 0.25;
/// How far the mean that follows a swell looks on each side, in seconds. Scenes.
pub const SWELL_S: f64 = 0.8;
/// The ceiling of a swell is the restlessness to this power, and at most so high. Scenes.
pub const CEILING: (f32, f32) = (8.0, 60.0);
/// The share of its frequency by which a line wanders. Scenes.
pub const LINE_WANDER: f64 = 0.01;
/// The greatest delay between channels whose positions are unknown, in seconds.
pub const UNKNOWN_APERTURE_S: f64 = 0.05;

/// The scan lets so many false alarms an hour through at least, to measure the clutter by.
pub const LENIENT_RATE: f64 = 100.0;
/// A record of up to so many frames counts as this share of an hour, and a longer one as less and less.
pub const SHORT_RECORD: (f64, f64) = (1024.0, 1.0 / 250.0);
/// The standard deviation of the true background about its estimate: at least, more for each reach
/// of the swell that a box lasts, and at most. Scenes.
pub const UNCERTAINTY: [f64; 3] = [0.05, 0.03, 0.3];
/// Neighbouring tests overlap. The logarithms of their trials over their count. Noise.
pub const BOX_OVERLAP: f64 = -0.85;
pub const TRACK_OVERLAP: f64 = -2.35;
/// What the sum over all paths has more than a trace through one cell. Noise.
pub const TRACE_GAIN: f64 = 2.3;
/// The significance from which a box is loud. Field.
pub const LOUD: f64 = 5.0;

/// What a change of level costs a staircase. Field.
pub const JUMP: f32 = 5.0;
/// The standard deviation of the background in one value of a profile. Field.
pub const PROFILE_UNCERTAINTY: f64 = 0.15;
/// A sound ends where it is so far under its peak, in time and in frequency. Field.
pub const EDGE_DEPTHS: [f32; 2] = [1000.0, 100.0];
/// A valley is this far under the lower of its sides. Field.
pub const VALLEY_DEPTH: f32 = 4.0;
/// The cells that a valley has at least, with `--duration` and without. Field.
pub const VALLEY_CELLS: [f32; 2] = [4.0, 24.0];
/// Its length, weighed by its depth, is this share of a sound's, or so many cells. Field.
pub const VALLEY_AREA: (f32, f32) = (0.25, 150.0);
/// A pause of under this share of a sound's length is part of it. Field.
pub const PAUSE: f32 = 0.08;
/// A part moves a sound's edges unless its power is so many times less. Scenes.
pub const MOVES_EDGES: f64 = 30.0;
/// How many times weaker a sound's skirts are, and the ringing of a filter. Scenes.
pub const WEAKER: [f64; 2] = [100.0, 1000.0];
/// A long sound is above the first power all the way, and above the second on average. Scenes.
pub const LONG_SOUND: [f32; 2] = [6.0, 16.0];
/// The share of the time around it that may be background at least: as a rule, and when minutes are asked for.
pub const LONG_QUIET: [f64; 2] = [0.35, 0.1];
/// The fewest pulses in a train, with `--duration` and without. Scenes.
pub const FEWEST_PULSES: [usize; 2] = [5, 10];
/// The longest interval in a train without `--duration`, in seconds.
pub const LONGEST_INTERVAL_S: f64 = 1.5;

/// Sounds under this significance are counted as clutter. Field.
pub const MARGINAL: f64 = 10.0;
/// Clutter is counted among sounds whose lengths are within this factor. Field.
pub const LIKE_LENGTH: f64 = 8.0;
/// Dense clutter thins by a factor of e in so much significance, and so much ridge evidence. Field.
pub const CLUTTER_TAIL: [f64; 2] = [19.0, 4.3];
/// The clutter an hour at which its tail is half that long. Scenes.
pub const CLUTTER_RATE: f64 = 200.0;
/// In a score, the weights of a sound's energy and extent, and of a train's pulses. Field, scenes.
pub const WEIGHTS: [f64; 3] = [0.5, 0.5, 10.0];
/// The weight of a steady tone's level, and the cells at which a sound is half a tone. Scenes, field.
pub const TONE: (f64, f64) = (12.0, 12.0);
/// How much power at the bottom and at the top of the band counts against a sound. Field.
pub const SPILL: [f64; 2] = [0.3, 2.0];
/// A sound is dropped if it is so many times shorter, or longer, than asked for. The ends of a faint
/// sound lie under the noise.
pub const MOST_MISFIT: [f64; 2] = [3.0, 2.0];
