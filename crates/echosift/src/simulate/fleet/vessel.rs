//! One ship, and the sound that it radiates: cavitation in bursts at the blade rate, the
//! propeller's own lines, the engine's harmonics and a generator's hum.

use std::f64::consts::TAU;

use rand::RngExt;
use rand::seq::IndexedRandom;

use super::classes::{Class, Engine};
use super::sound::{Cycle, add_at_level, high_pass, low_pass, scatter, white};
use crate::Generator;

/// What stays the same each time that a ship is heard.
#[derive(Clone, Debug)]
pub struct Vessel {
    class: Class,
    /// Turns of the shaft a second at service speed.
    pub service_hz: f64,
    /// How strongly each blade cavitates. Their differences put the shaft rate into the envelope.
    pub blades: Vec<f64>,
    /// Rounds of all the cylinders a second at service speed.
    engine_hz: f64,
    cylinders: usize,
    mains_hz: f64,
    hum_db: f64,
}

impl Vessel {
    /// A member of a class.
    pub fn new(class: &Class, random: &mut Generator) -> Self {
        let service_hz = class.shaft_rpm / 60.0 * scatter(0.06, random);
        let blades = *class.blades.choose(random).expect("a class has a blade count");
        let mut blades: Vec<f64> = (0..blades).map(|_| scatter(0.15, random)).collect();
        blades[0] *= random.random_range(1.4..1.9);
        Self {
            service_hz,
            blades,
            engine_hz: match class.engine {
                Engine::Direct => service_hz,
                Engine::Geared(rpm) => rpm / 120.0 * scatter(0.06, random),
                Engine::Electric(rpm) => rpm / 120.0 * scatter(0.005, random),
            },
            cylinders: *class.cylinders.choose(random).expect("a class has a cylinder count"),
            mains_hz: if random.random() { 50.0 } else { 60.0 },
            hum_db: random.random_range(-22.0..-10.0),
            class: Class {
                hump_hz: class.hump_hz * scatter(0.2, random),
                knee_hz: class.knee_hz * scatter(0.2, random),
                modulation: (class.modulation * scatter(0.15, random)).min(0.9),
                engine_db: class.engine_db + random.random_range(-2.5..2.5),
                hull_hz: class.hull_hz * scatter(0.15, random),
                ..*class
            },
        }
    }

    /// The sound at a share of service speed. The cavitation has unit power.
    ///
    /// `build` fixes the strength of each harmonic, so it belongs to the vessel; `random` belongs
    /// to the occasion.
    pub fn radiate(
        &self,
        speed: f64,
        rate: f64,
        length: usize,
        build: &mut Generator,
        random: &mut Generator,
    ) -> Vec<f32> {
        let Class { hump_hz, knee_hz, modulation, engine_db, hull_hz, engine, .. } = self.class;
        let shaft_hz = self.service_hz * speed;
        // Waves load the propeller unevenly, so all that turns with it wanders together.
        let wander = Wander::new(0.003, random);

        let mut cavitation = white(length, random);
        high_pass(&mut cavitation, hump_hz / rate);
        low_pass(&mut cavitation, hump_hz / rate, 0.12);
        low_pass(&mut cavitation, knee_hz / rate, 0.0);
        let bursts = Cycle::of(|turn| 1.0 - modulation + modulation * self.burst(turn));
        let bursts = bursts.play(shaft_hz / rate, length, |at| wander.at(at / rate));
        cavitation.iter_mut().zip(bursts).for_each(|(sample, burst)| *sample *= burst);
        let mut sound = vec![0.0; length];
        add_at_level(&mut sound, &cavitation, 0.0);

        let mut add_lines =
            |base_hz: f64, level_db, wander: &Wander, shape: &dyn Fn(usize) -> f64| {
                let audible = (0.45 * rate / base_hz) as usize;
                let lines = Cycle::of_harmonics(audible, shape, build);
                let lines = lines.play(base_hz / rate, length, |at| wander.at(at / rate));
                add_at_level(&mut sound, &lines, level_db);
            };
        let blades = self.blades.len();
        add_lines(shaft_hz, -10.0, &wander, &|harmonic| {
            let share = if harmonic % blades == 0 { 1.0 } else { 0.15 };
            share / (1.0 + (harmonic as f64 / (3 * blades) as f64).powi(2))
        });
        let governed = Wander::new(0.0005, random);
        let (engine_hz, engine_wander) = match engine {
            Engine::Electric(_) => (self.engine_hz, &governed),
            Engine::Direct | Engine::Geared(_) => (self.engine_hz * speed, &wander),
        };
        add_lines(engine_hz, engine_db, engine_wander, &|harmonic| {
            let share = if harmonic % self.cylinders == 0 { 1.0 } else { 0.25 };
            let tuning = harmonic as f64 * engine_hz / hull_hz;
            share / (1.0 + 2.0 * (tuning - 1.0 / tuning).powi(2)).sqrt()
        });
        add_lines(self.mains_hz, self.hum_db, &governed, &|harmonic| (harmonic as f64).powi(-2));
        sound
    }

    /// The cavitation at a point in a turn, about 1 on average: each blade bursts as it crosses
    /// the hull's wake.
    fn burst(&self, turn: f64) -> f64 {
        let count = self.blades.len() as f64;
        let each = self.blades.iter().enumerate().map(|(blade, strength)| {
            let blades_away = ((turn - blade as f64 / count + 0.5).rem_euclid(1.0) - 0.5) * count;
            strength * (-0.5 * (blades_away / 0.2).powi(2)).exp()
        });
        2.0 * each.sum::<f64>()
    }
}

/// A slow swing of a rate around its mean, with the periods of a swell.
struct Wander([(f64, f64); 2], f64);

impl Wander {
    fn new(depth: f64, random: &mut Generator) -> Self {
        let swing = |_| (TAU / random.random_range(6.0..25.0), random.random_range(0.0..TAU));
        Self(std::array::from_fn(swing), depth)
    }

    /// The rate over its mean.
    fn at(&self, time_s: f64) -> f64 {
        let Self(swings, depth) = self;
        1.0 + depth * swings.iter().map(|(pace, phase)| (pace * time_s + phase).sin()).sum::<f64>()
    }
}
