//! The kinds of ship in the fleet. The figures are plausible for each kind, not measured.

/// What drives the propeller.
#[derive(Clone, Copy, Debug)]
pub enum Engine {
    /// A two-stroke on the shaft itself: each cylinder fires once a turn.
    Direct,
    /// A four-stroke behind a gearbox, at about these turns a minute at service speed.
    Geared(f64),
    /// Four-stroke generators at these turns a minute, whatever the ship's speed.
    Electric(f64),
}

/// What the vessels of a class scatter around.
#[derive(Clone, Copy, Debug)]
pub struct Class {
    pub name: &'static str,
    /// Turns of the shaft a minute at service speed.
    pub shaft_rpm: f64,
    /// The blade counts in use; a repeated one is commoner.
    pub blades: &'static [usize],
    pub engine: Engine,
    pub cylinders: &'static [usize],
    /// Where the cavitation spectrum peaks: lower for larger propellers.
    pub hump_hz: f64,
    /// Where it starts to fall by a further 6 dB an octave.
    pub knee_hz: f64,
    /// The share of the cavitation that comes in bursts, one a blade.
    pub modulation: f64,
    /// The engine's power over the cavitation's.
    pub engine_db: f64,
    /// The hull resonance that carries the engine's harmonics into the water.
    pub hull_hz: f64,
}

use Engine::{Direct, Electric, Geared};

/// The first few are unlike each other, so that a small fleet is an easy one.
#[rustfmt::skip]
pub const CLASSES: [Class; 12] = [
    Class { name: "tanker",       shaft_rpm:   85.0, blades: &[4],       engine: Direct,          cylinders: &[6],       hump_hz:  45.0, knee_hz: 1500.0, modulation: 0.60, engine_db: -6.0, hull_hz:   90.0 },
    Class { name: "tug",          shaft_rpm:  260.0, blades: &[4],       engine: Geared(1000.0),  cylinders: &[6, 8],    hump_hz: 220.0, knee_hz: 6000.0, modulation: 0.35, engine_db: -1.0, hull_hz:  420.0 },
    Class { name: "motorboat",    shaft_rpm: 2000.0, blades: &[3],       engine: Geared(4200.0),  cylinders: &[4],       hump_hz: 900.0, knee_hz: 7000.0, modulation: 0.30, engine_db:  2.0, hull_hz:  900.0 },
    Class { name: "ferry",        shaft_rpm:  175.0, blades: &[4],       engine: Geared(600.0),   cylinders: &[8, 9],    hump_hz: 130.0, knee_hz: 2500.0, modulation: 0.45, engine_db: -5.0, hull_hz:  240.0 },
    Class { name: "trawler",      shaft_rpm:  330.0, blades: &[3, 3, 4], engine: Geared(1350.0),  cylinders: &[6],       hump_hz: 300.0, knee_hz: 2000.0, modulation: 0.55, engine_db:  3.0, hull_hz:  250.0 },
    Class { name: "container",    shaft_rpm:   95.0, blades: &[6, 6, 5], engine: Direct,          cylinders: &[10, 12],  hump_hz:  60.0, knee_hz: 6000.0, modulation: 0.40, engine_db: -9.0, hull_hz:  160.0 },
    Class { name: "cruise_ship",  shaft_rpm:  135.0, blades: &[5],       engine: Electric(514.0), cylinders: &[12],      hump_hz: 100.0, knee_hz:  900.0, modulation: 0.25, engine_db:  1.0, hull_hz:  520.0 },
    Class { name: "pilot_boat",   shaft_rpm:  780.0, blades: &[5],       engine: Geared(1950.0),  cylinders: &[6, 8],    hump_hz: 520.0, knee_hz: 6000.0, modulation: 0.40, engine_db: -5.0, hull_hz:  600.0 },
    Class { name: "bulk_carrier", shaft_rpm:  115.0, blades: &[4, 4, 5], engine: Direct,          cylinders: &[5, 6],    hump_hz:  60.0, knee_hz: 3000.0, modulation: 0.70, engine_db:  0.0, hull_hz:  200.0 },
    Class { name: "dredger",      shaft_rpm:  205.0, blades: &[4, 3],    engine: Electric(750.0), cylinders: &[6],       hump_hz: 160.0, knee_hz: 5000.0, modulation: 0.30, engine_db:  4.0, hull_hz: 1100.0 },
    Class { name: "motor_yacht",  shaft_rpm: 1100.0, blades: &[4],       engine: Geared(2300.0),  cylinders: &[12],      hump_hz: 600.0, knee_hz: 2200.0, modulation: 0.35, engine_db: -2.0, hull_hz: 1400.0 },
    Class { name: "car_carrier",  shaft_rpm:  108.0, blades: &[5],       engine: Direct,          cylinders: &[7, 8],    hump_hz:  85.0, knee_hz: 1300.0, modulation: 0.50, engine_db: -3.0, hull_hz:  340.0 },
];
