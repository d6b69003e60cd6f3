//! Section 4: a three-cycle pulse in white noise, on one channel or many.

use std::time::Instant;

use anyhow::Result;
use echosift::detect::{DetectOptions, Method, detect_audio, mark_audio};
use echosift::score::{Extent, ScoreOptions, Tables, score};
use echosift::simulate::PulseOptions;
use echosift::{Silent, subseed};
use rayon::prelude::*;

use super::votes;
use crate::chart::{Figure, Panel};
use crate::page::Page;

/// A method, its settings and how many channels it gets.
#[derive(Clone)]
struct Scheme {
    name: &'static str,
    channels: usize,
    options: DetectOptions,
    /// The paper's recall, false alarm rate and seconds.
    published: Option<[f64; 3]>,
}

/// Means over trials.
#[derive(Default)]
struct Outcome {
    recall: f64,
    false_alarm_rate: f64,
    /// The share of records with any event.
    alarmed: f64,
    seconds: f64,
}

impl Scheme {
    fn new(name: &'static str, method: Method, channels: usize) -> Self {
        let options = DetectOptions { method, ..DetectOptions::default() };
        Self { name, channels, options, published: None }
    }

    fn with(mut self, change: impl Fn(&mut DetectOptions)) -> Self {
        change(&mut self.options);
        self
    }

    fn label(&self) -> String {
        format!("{}, {} ch", self.name, self.channels)
    }

    /// Trial `k` has the same noise for every scheme.
    fn trial(&self, scene: &PulseOptions, trial: u64) -> Result<Outcome> {
        let scene =
            PulseOptions { channels: self.channels, seed: trial, ..scene.clone() }.scene()?;
        let options = DetectOptions { seed: subseed(trial, 1), ..self.options.clone() };
        let audio = scene.audio()?;
        let started = Instant::now();
        let events = detect_audio(&audio, &options, &Silent)?;
        let seconds = started.elapsed().as_secs_f64();
        let recordings =
            [Extent { seconds: audio.seconds(), channels: self.channels, ..Extent::default() }];
        let tables =
            Tables { events: &events, truth: &scene.truth, effort: None, recordings: &recordings };
        let by_sample = score(&tables, &ScoreOptions::default())?.by_sample;
        Ok(Outcome {
            recall: by_sample.recall.unwrap_or(f64::NAN),
            false_alarm_rate: by_sample.false_alarm_rate.unwrap_or(f64::NAN),
            alarmed: f64::from(!events.is_empty()),
            seconds,
        })
    }

    fn measure(&self, scene: &PulseOptions, trials: u64) -> Result<Outcome> {
        let all: Vec<Outcome> = (0..trials)
            .into_par_iter()
            .map(|trial| self.trial(scene, trial))
            .collect::<Result<_>>()?;
        let mean = |part: fn(&Outcome) -> f64| all.iter().map(part).sum::<f64>() / trials as f64;
        Ok(Outcome {
            recall: mean(|one| one.recall),
            false_alarm_rate: mean(|one| one.false_alarm_rate),
            alarmed: mean(|one| one.alarmed),
            seconds: mean(|one| one.seconds),
        })
    }
}

/// The rows of the paper's Table 1.
fn published() -> [Scheme; 5] {
    [
        ("EM-VA", Method::EmVa, 1, [0.86, 0.63, 0.83]),
        ("Random-HMM", Method::RandomHmm, 1, [0.60, 0.48, 0.08]),
        ("GA-HMM", Method::GaHmm, 1, [0.65, 0.43, 6.76]),
        ("Random-HMM", Method::RandomHmm, 30, [0.69, 0.27, 11.02]),
        ("GA-HMM", Method::GaHmm, 30, [0.88, 0.06, 12.10]),
    ]
    .map(|(name, method, channels, row)| Scheme {
        published: Some(row),
        ..Scheme::new(name, method, channels)
    })
}

/// The rows that it lacks.
fn added() -> Vec<Scheme> {
    let on = |channels| {
        [
            Scheme::new("Genetic search alone", Method::GaHmm, channels)
                .with(|o| o.schemes.hmm.iterations = 0),
            Scheme::new("Bounded random start", Method::RandomHmm, channels)
                .with(|o| o.schemes.hmm.min_stay = Some(0.5)),
            Scheme::new("Energy", Method::Energy, channels),
            Scheme::new("CFAR at 0.01", Method::Cfar, channels)
                .with(|o| o.schemes.cfar.false_alarm_probability = Some(0.01)),
            Scheme::new("Default method (`auto`)", Method::Auto, channels),
        ]
    };
    let majority = Scheme::new("GA-HMM by majority", Method::GaHmm, 30)
        .with(|o| o.schemes.hmm.majority = true);
    on(1).into_iter().chain(on(30)).chain([majority]).collect()
}

/// Table 1 at 8 dB, the rows that it lacks, and every scheme on noise alone.
pub fn table(page: &Page, trials: u64) -> Result<()> {
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build()?;
    let noise = PulseOptions { pulse_samples: 0, ..PulseOptions::default() };
    let (mut paper, mut extra, mut on_noise) = (Vec::new(), Vec::new(), Vec::new());
    for scheme in published().into_iter().chain(added()) {
        let ours = one_thread.install(|| scheme.measure(&PulseOptions::default(), trials))?;
        let lead = [scheme.name.to_owned(), scheme.channels.to_string()];
        let row = |cells: &[String]| [&lead, cells].concat();
        let (recall, rate) =
            (format!("{:.2}", ours.recall), format!("{:.2}", ours.false_alarm_rate));
        let time = format!("{:.2} ms", 1e3 * ours.seconds);
        match scheme.published.map(|row| row.map(|value| format!("{value:.2}"))) {
            Some([their_recall, their_rate, their_time]) => {
                paper.push(row(&[recall, their_recall, rate, their_rate, time, their_time + " s"]));
            }
            None => extra.push(row(&[recall, rate, time])),
        }
        let idle = scheme.measure(&noise, trials)?;
        on_noise
            .push(row(&[format!("{:.3}", idle.false_alarm_rate), format!("{:.2}", idle.alarmed)]));
    }
    let rate = "False alarm rate";
    page.table(
        "table",
        &["Scheme", "Channels", "Recall", "Paper", rate, "Paper", "Time", "Paper"],
        &paper,
    )?;
    page.table("added", &["Scheme", "Channels", "Recall", rate, "Time"], &extra)?;
    page.table(
        "noise",
        &["Scheme", "Channels", "Samples called signal", "Records with an event"],
        &on_noise,
    )
}

/// Figure 4: the first trial's first channel, and each scheme's states on it.
pub fn example(page: &Page) -> Result<()> {
    let panel = |title: String, y_ticks: &[f64], values: Vec<f64>| Panel {
        title,
        x_label: "Sample".into(),
        x_ticks: vec![0.0, 50.0, 100.0, 150.0],
        y_ticks: y_ticks.into(),
        series: vec![(0..).map(f64::from).zip(values).collect()],
        shaded: vec![(49.5, 79.5)],
    };
    let record = |channels| PulseOptions { channels, ..PulseOptions::default() }.scene()?.audio();
    let samples = record(1)?.channels.remove(0);
    let peak = samples.iter().fold(0.0, |peak, sample| sample.abs().max(peak));
    let samples = samples.iter().map(|sample| f64::from(sample / peak)).collect();
    let mut panels =
        vec![panel("The record at 8 dB; the pulse is shaded".into(), &[-1.0, 0.0, 1.0], samples)];
    for scheme in published() {
        let marks = mark_audio(&record(scheme.channels)?, &scheme.options, &Silent)?;
        panels.push(panel(scheme.label(), &[0.0, 1.0], votes(&marks[0]).collect()));
    }
    page.figure(
        "detection-example",
        &Figure { columns: 2, panel_height: 150.0, legend: Vec::new(), panels },
    )
}

/// Figure 5.
pub fn over_snr(page: &Page, trials: u64) -> Result<()> {
    let schemes = published().map(|scheme| (scheme.label(), scheme));
    let snrs = [0.0, 2.0, 4.0, 6.0, 8.0, 10.0, 12.0, 14.0];
    curves(page, "snr", "SNR (dB)", &snrs, &snrs, &schemes, |scheme, snr| {
        scheme.measure(&PulseOptions { snr, ..PulseOptions::default() }, trials)
    })
}

/// Figure 6.
pub fn over_channels(page: &Page, trials: u64) -> Result<()> {
    let [.., random, genetic] = published();
    let bounded = Scheme { name: "Bounded random start", ..random.clone() };
    let bounded = bounded.with(|options| options.schemes.hmm.min_stay = Some(0.5));
    let schemes = [random, genetic, bounded].map(|scheme| (scheme.name.to_owned(), scheme));
    let counts = [1.0, 2.0, 5.0, 10.0, 20.0, 30.0, 40.0, 50.0];
    let ticks = [0.0, 10.0, 20.0, 30.0, 40.0, 50.0];
    curves(page, "channels", "Channels", &counts, &ticks, &schemes, |scheme, count| {
        Scheme { channels: count as usize, ..scheme.clone() }
            .measure(&PulseOptions::default(), trials)
    })
}

/// Recall and false alarm rate against one quantity, as a plot and as a table.
fn curves(
    page: &Page,
    name: &str,
    quantity: &str,
    values: &[f64],
    ticks: &[f64],
    schemes: &[(String, Scheme)],
    measure: impl Fn(&Scheme, f64) -> Result<Outcome>,
) -> Result<()> {
    let mut panels = ["Recall", "False alarm rate"].map(|title| Panel {
        title: title.into(),
        x_label: quantity.into(),
        x_ticks: ticks.into(),
        y_ticks: vec![0.0, 0.2, 0.4, 0.6, 0.8, 1.0],
        series: vec![Vec::new(); schemes.len()],
        shaded: Vec::new(),
    });
    let mut rows = Vec::new();
    for &value in values {
        let mut row = vec![value.to_string()];
        for (index, (_, scheme)) in schemes.iter().enumerate() {
            let Outcome { recall, false_alarm_rate, .. } = measure(scheme, value)?;
            panels[0].series[index].push((value, recall));
            panels[1].series[index].push((value, false_alarm_rate));
            row.push(format!("{recall:.2} / {false_alarm_rate:.2}"));
        }
        rows.push(row);
    }
    let legend: Vec<String> = schemes.iter().map(|(label, _)| label.clone()).collect();
    let headings: Vec<&str> =
        [quantity].into_iter().chain(legend.iter().map(String::as_str)).collect();
    page.table(name, &headings, &rows)?;
    let figure = Figure { columns: 2, panel_height: 300.0, legend, panels: panels.into() };
    page.figure(&format!("detection-{name}"), &figure)
}
