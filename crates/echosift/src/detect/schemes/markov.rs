//! The paper's two-state HMM (sections 3 and 4.1), and its vote (section 5.2).
//!
//! In each window, each channel's magnitudes are scaled by their largest and quantised. A model is
//! started, refined by Baum-Welch on all the channels that share it, and decodes each of them alone.
//! The state whose samples have the higher variance is the signal.

use echosift_hmm::{Chain, Discrete, Hmm, Topology, Training};
use echosift_io::{Channel, message};
use rayon::prelude::*;

use super::marks::{Joining, Marks, State};
use super::power::{ROUNDING, Scaled};
use super::{HmmOptions, Input, Scheme, em_va};
use crate::detect::{DetectOptions, Method, Tile, Tiling};
use crate::{Error, Generator, Result, generator, subseed};

/// The window when nothing suggests another: enough samples to fill 150 levels from one channel.
const USUAL_WINDOW: usize = 4096;
/// The paper's record is five times as long as its pulse.
const WINDOW_PER_PULSE: f64 = 5.0;
/// The most samples in a window, over all channels.
const MOST_SAMPLES: f64 = (1 << 24) as f64;

pub(super) struct Markov {
    method: Method,
    options: HmmOptions,
    shared: bool,
    window: usize,
    cell: f64,
}

/// One repeat of the scheme.
struct Trial {
    model: Hmm<Discrete>,
    /// For each channel and sample, whether it is signal.
    signal: Vec<Vec<bool>>,
}

impl Markov {
    pub fn new(options: &DetectOptions, input: Input) -> Result<Self> {
        let (method, mut hmm) = (options.method, options.schemes.hmm.clone());
        let frames = |seconds: f64| (seconds * input.format.rate).round();
        let window = (hmm.window.map(frames))
            .or(input.ping.map(|length| length as f64))
            .or(options.duration.map(|span| frames(WINDOW_PER_PULSE * span.high)))
            .unwrap_or(USUAL_WINDOW as f64);
        if window < 2.0 || window * input.format.channels as f64 > MOST_SAMPLES {
            return Err(Error::Data(message![
                format!(
                    "a window of {window} samples on {} channels is outside the limits, \
                 2 samples to {MOST_SAMPLES} in all: ",
                    input.format.channels
                ),
                "set `window`"
            ]));
        }
        if method == Method::EmVa {
            // It has no randomness, so its repeats would all agree.
            hmm.votes = 1;
        }
        let shared = !options.schemes.per_channel && method != Method::EmVa;
        let cell = input.cell.unwrap_or(1.0);
        Ok(Self { method, options: hmm, shared, window: window as usize, cell })
    }

    fn start(&self, symbols: &[Vec<u32>], random: &mut Generator) -> Result<Hmm<Discrete>> {
        let HmmOptions { levels, min_stay, group_gap, .. } = self.options;
        Ok(match self.method {
            Method::GaHmm => {
                self.options.genetic().search(2, levels, Topology::Ergodic, symbols, random)?
            }
            Method::EmVa => em_va::start(&symbols[0], levels, group_gap)?,
            _ => {
                let chain = Chain::random(2, Topology::Ergodic, min_stay.unwrap_or(0.0), random)?;
                Hmm::new(chain, Discrete::random(2, levels, random)?)?
            }
        })
    }

    fn trial(
        &self,
        channels: &[Scaled<'_>],
        symbols: &[Vec<u32>],
        mut random: Generator,
    ) -> Result<Trial> {
        let mut model = self.start(symbols, &mut random)?;
        let HmmOptions { iterations, convergence: tolerance, .. } = self.options;
        model.fit(symbols, &Training { iterations, tolerance, ..Training::default() })?;
        let paths = model.decode_each(symbols)?;

        let (mut energy, mut count) = ([0.0; 2], [0.0; 2]);
        for (channel, path) in channels.iter().zip(&paths) {
            for (&power, &state) in channel.power.iter().zip(&path.states) {
                energy[state as usize] += f64::from(power);
                count[state as usize] += 1.0;
            }
        }
        // If one state takes every sample, nothing stands out from it, and it is the noise.
        let first_is_signal = count[0] == 0.0 || energy[0] * count[1] > energy[1] * count[0];
        let signal = (paths.iter())
            .map(|path| path.states.iter().map(|&state| (state == 0) == first_is_signal).collect())
            .collect();
        Ok(Trial { model: if first_is_signal { swapped(&model)? } else { model }, signal })
    }

    /// The marks of channels that share a model.
    fn mark_group(&self, channels: &[Scaled<'_>], rate: f64, seed: u64) -> Result<Vec<Marks>> {
        let HmmOptions { levels, votes, .. } = self.options;
        let level = |power: &f32| ((power.sqrt() * levels as f32) as u32).min(levels as u32 - 1);
        let symbols: Vec<Vec<u32>> =
            channels.iter().map(|channel| channel.power.iter().map(level).collect()).collect();
        let mut counts = vec![vec![0u16; symbols[0].len()]; channels.len()];
        let mut models = Vec::with_capacity(votes);
        // In batches, so that the paths of a few repeats are held at a time.
        for batch in (0..votes).step_by(32) {
            let trials: Result<Vec<Trial>> = (batch..votes.min(batch + 32))
                .into_par_iter()
                .map(|repeat| self.trial(channels, &symbols, generator(seed, repeat as u64)))
                .collect();
            for Trial { model, signal } in trials? {
                let pairs = counts.iter_mut().flatten().zip(signal.iter().flatten());
                pairs.for_each(|(count, &signal)| *count += u16::from(signal));
                models.push(model);
            }
        }
        let marks = channels.iter().zip(counts).map(|(channel, counts)| {
            let shares = counts.iter().map(|&count| f64::from(count) / votes as f64);
            let states: Vec<State> = shares.clone().map(|share| self.state(share)).collect();
            Marks {
                votes: shares.map(|share| share as f32).collect(),
                ratios: over_background(&channel.power, &states),
                models: std::mem::take(&mut models),
                states,
                ..Marks::plain(channel.channel(), 0.0, rate, self.cell.recip())
            }
        });
        Ok(marks.collect())
    }

    fn state(&self, share: f64) -> State {
        match share {
            _ if share > self.options.unclear.high => State::Signal,
            _ if share < self.options.unclear.low => State::Noise,
            _ => State::Unclear,
        }
    }
}

impl Scheme for Markov {
    fn tiling(&self) -> Tiling {
        Tiling { core: self.window, before: 0, after: 0 }
    }

    fn joining(&self) -> Joining {
        Joining::default()
    }

    fn mark(&self, tile: &Tile<'_>) -> Result<Vec<Marks>> {
        let channels = Scaled::live_channels(tile.audio);
        let groups = channels.par_chunks(if self.shared { channels.len().max(1) } else { 1 });
        let groups: Result<Vec<_>> = groups
            .map(|group| {
                self.mark_group(group, tile.audio.rate, subseed(tile.seed, group[0].number as u64))
            })
            .collect();
        let marks: Vec<Marks> = groups?.into_iter().flatten().collect();
        Ok(if self.options.majority { majority(marks).into_iter().collect() } else { marks })
    }
}

/// Each sample's power over the mean of those that are not signal.
fn over_background(power: &[f32], states: &[State]) -> Vec<f32> {
    let rest = power.iter().zip(states).filter(|&(_, &state)| state != State::Signal);
    let (energy, count) =
        rest.fold((0.0, 0.0), |(e, n), (&power, _)| (e + f64::from(power), n + 1.0));
    let all = || echosift_simd::sum(power) / power.len() as f64;
    let background = (if count > 0.0 { energy / count } else { all() } as f32).max(ROUNDING);
    power.iter().map(|power| power / background).collect()
}

/// The state that more than half of the channels have, with their mean vote.
fn majority(channels: Vec<Marks>) -> Option<Marks> {
    let first = channels.first()?;
    let samples = 0..first.states.len();
    let mean = |values: fn(&Marks) -> &[f32]| {
        let sum = |at: usize| channels.iter().map(|marks| values(marks)[at]).sum::<f32>();
        samples.clone().map(|at| sum(at) / channels.len() as f32).collect()
    };
    let agreed = |at: usize| {
        let most = |&state: &State| {
            2 * channels.iter().filter(|marks| marks.states[at] == state).count() > channels.len()
        };
        [State::Noise, State::Signal].into_iter().find(most).unwrap_or(State::Unclear)
    };
    Some(Marks {
        states: samples.clone().map(agreed).collect(),
        votes: mean(|marks| &marks.votes),
        ratios: mean(|marks| &marks.ratios),
        models: channels.iter().flat_map(|marks| marks.models.clone()).collect(),
        ..Marks::plain(Channel::All, 0.0, first.rate, first.cells)
    })
}

/// The same model with its two states exchanged.
fn swapped(model: &Hmm<Discrete>) -> Result<Hmm<Discrete>> {
    let reversed = |values: &[f64]| values.iter().rev().copied().collect();
    let chain = Chain::new(reversed(model.chain().start()), reversed(model.chain().transitions()))?;
    let (symbols, mut table) =
        (model.emission().symbols(), model.emission().probabilities().to_vec());
    table.rotate_left(symbols);
    Ok(Hmm::new(chain, Discrete::new(symbols, table)?)?)
}
