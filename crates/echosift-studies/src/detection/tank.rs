//! Section 5, on a simulated tank: a specular echo and two weak elastic waves on two hydrophones.

use std::sync::Arc;

use anyhow::Result;
use echosift::Silent;
use echosift::detect::{DetectOptions, Marks, Method, State, echo_levels, mark_audio};
use echosift::io::{Audio, Channel, Event};
use echosift::simulate::TankOptions;
use rayon::prelude::*;

use super::votes;
use crate::chart::{Figure, Panel};
use crate::page::Page;

const SCHEMES: [(&str, Method); 4] = [
    ("EM-VA", Method::EmVa),
    ("Random-HMM", Method::RandomHmm),
    ("GA-HMM", Method::GaHmm),
    ("CFAR at 0.001", Method::Cfar),
];
/// The paper's number of repeats.
const VOTES: usize = 100;
/// A tank takes a hundred fits a scheme, so there is one for every so many trials.
const TRIALS_PER_TANK: u64 = 5;

/// One simulated ping, and what each scheme made of each hydrophone.
struct Ping {
    audio: Audio,
    truth: Vec<Event>,
    options: DetectOptions,
    marks: Vec<Vec<Marks>>,
}

impl Ping {
    fn new(seed: u64) -> Result<Self> {
        let tank = TankOptions { seed, ..TankOptions::default() };
        let scene = tank.scene()?;
        let audio = scene.audio()?;
        let mut options = DetectOptions { seed, ..DetectOptions::default() };
        (options.sonar.pulse, options.sonar.gate) =
            (scene.replica.map(Arc::new), Some(tank.gate()));
        options.schemes.hmm.votes = VOTES;
        options.schemes.cfar.false_alarm_probability = Some(1e-3);
        let mark = |&(_, method): &(&str, Method)| {
            let mut options = DetectOptions { method, ..options.clone() };
            options.schemes.per_channel = method == Method::Cfar;
            Ok(mark_audio(&audio, &options, &Silent)?)
        };
        let marks = SCHEMES.iter().map(mark).collect::<Result<_>>()?;
        Ok(Self { audio, truth: scene.truth, options, marks })
    }

    fn echoes(&self, channel: Channel) -> impl Iterator<Item = &Event> {
        self.truth.iter().filter(move |echo| echo.channel == channel)
    }
}

/// Figure 8 on the first ping, and its message in numbers over all of them.
pub fn compare(page: &Page, trials: u64) -> Result<()> {
    let seeds = 0..trials.div_ceil(TRIALS_PER_TANK);
    let pings: Vec<Ping> = seeds.into_par_iter().map(Ping::new).collect::<Result<_>>()?;
    let rows: Vec<_> = (0..SCHEMES.len()).map(|scheme| summary(&pings, scheme)).collect();
    let headings = [
        "Scheme",
        "Specular echo found",
        "First elastic wave",
        "Second elastic wave",
        "Noise samples called signal",
        "Unclear samples",
    ];
    page.table("tank", &headings, &rows)?;
    page.figure("detection-tank", &figure(&pings[0])?)
}

/// An echo counts as found if the sample at its peak is signal.
fn summary(pings: &[Ping], scheme: usize) -> Vec<String> {
    let mut outcomes: [Vec<bool>; 5] = Default::default();
    for ping in pings {
        for marks in &ping.marks[scheme] {
            let index = |time_s: f64| ((time_s - marks.start_s) * marks.rate).round() as usize;
            for (found, echo) in outcomes.iter_mut().zip(ping.echoes(marks.channel)) {
                let peak = (index(echo.start_s) + index(echo.end_s) - 1) / 2;
                found.push(marks.states[peak] == State::Signal);
            }
            for (at, &state) in marks.states.iter().enumerate() {
                let holds = |echo: &Event| (index(echo.start_s)..index(echo.end_s)).contains(&at);
                if !ping.echoes(marks.channel).any(holds) {
                    outcomes[3].push(state == State::Signal);
                }
                outcomes[4].push(state == State::Unclear);
            }
        }
    }
    let share = |all: &Vec<bool>| all.iter().filter(|&&yes| yes).count() as f64 / all.len() as f64;
    let shares = outcomes.iter().map(|all| format!("{:.2}", share(all)));
    [SCHEMES[scheme].0.to_owned()].into_iter().chain(shares).collect()
}

fn figure(ping: &Ping) -> Result<Figure> {
    let panel = |title: &str, marks: &Marks, y_ticks: &[f64], values: Vec<f64>, number: usize| {
        let ms = |time_s: f64| 1e3 * (time_s - marks.start_s);
        Panel {
            title: format!("R{number}: {title}"),
            x_label: "Time (ms)".into(),
            x_ticks: vec![0.0, 0.5, 1.0, 1.5],
            y_ticks: y_ticks.into(),
            series: vec![(0..).map(|at| ms(marks.time_s(at))).zip(values).collect()],
            shaded: ping
                .echoes(marks.channel)
                .map(|echo| (ms(echo.start_s), ms(echo.end_s)))
                .collect(),
        }
    };
    let mut panels = Vec::new();
    for (marks, number) in ping.marks[0].iter().zip(1..) {
        let options = DetectOptions { channels: vec![number], ..ping.options.clone() };
        let levels = echo_levels(&ping.audio, &options)?.remove(0).levels_db;
        let peak = levels.iter().copied().fold(f32::MIN, f32::max);
        let envelope = levels.iter().map(|db| 10f64.powf(f64::from(db - peak) / 20.0)).collect();
        panels.push(panel(
            "simulated envelope; the echoes are shaded",
            marks,
            &[0.0, 0.5, 1.0],
            envelope,
            number,
        ));
    }
    for ((name, _), hydrophones) in SCHEMES.iter().zip(&ping.marks) {
        for (marks, number) in hydrophones.iter().zip(1..) {
            panels.push(panel(name, marks, &[0.0, 0.3, 0.7, 1.0], votes(marks).collect(), number));
        }
    }
    Ok(Figure { columns: 2, panel_height: 160.0, legend: Vec::new(), panels })
}
