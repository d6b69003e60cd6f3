//! Samples marked as signal or noise, and the events that they make.

use std::ops::Range;

use echosift_hmm::{Discrete, Hmm};
use echosift_io::{Cell, Channel, Column, Event, Kind};
use serde::Serialize;

/// What a scheme takes a sample for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    /// Background.
    Noise,
    /// The repeats of a randomised scheme disagree.
    Unclear,
    /// A signal of interest.
    Signal,
}

impl State {
    /// Its name in a table.
    pub fn name(self) -> &'static str {
        ["noise", "unclear", "signal"][self as usize]
    }
}

/// The states of evenly spaced samples on one channel, or on all together.
#[derive(Clone, Debug, PartialEq)]
pub struct Marks {
    /// Whose samples they are.
    pub channel: Channel,
    /// The time of the first.
    pub start_s: f64,
    /// Marks a second. Filtering lowers the rate, and `energy` marks frames.
    pub rate: f64,
    /// Each sample's state.
    pub states: Vec<State>,
    /// For each sample, the share of the repeats that called it signal. Empty with the thresholds.
    pub votes: Vec<f32>,
    /// Each repeat's fitted model, in which state 1 is the signal. Empty with the thresholds, and on
    /// all but the first of the channels that share a model.
    pub models: Vec<Hmm<Discrete>>,
    /// Each sample's power over the background's.
    pub(super) ratios: Vec<f32>,
    /// How many independent cells a mark stands for.
    pub(super) cells: f64,
}

/// Which gaps between runs of signal are closed.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Joining {
    /// Any gap up to this long.
    pub always_s: f64,
    /// And up to this long, a gap no longer than the run on one side of it: a strong sound
    /// has ragged skirts, but two short ones stay two.
    pub at_most_s: f64,
}

impl Marks {
    /// The columns of a table of states.
    pub fn columns() -> Vec<Column> {
        let columns = [
            ("channel", Kind::Text),
            ("time_s", Kind::Seconds),
            ("state", Kind::Text),
            ("vote", Kind::Number),
        ];
        columns.map(|(name, kind)| Column::new(name, kind)).into()
    }

    /// A row of that table for each sample.
    pub fn rows(&self) -> impl Iterator<Item = [Cell<'static>; 4]> {
        self.states.iter().enumerate().map(|(at, state)| {
            let vote = self.votes.get(at).copied();
            [self.channel.into(), self.time_s(at).into(), state.name().into(), vote.into()]
        })
    }

    /// Marks of a threshold, which has neither votes nor models.
    pub(super) fn plain(channel: Channel, start_s: f64, rate: f64, cells: f64) -> Self {
        let (states, votes, models, ratios) = Default::default();
        Self { channel, start_s, rate, states, votes, models, ratios, cells }
    }

    /// The time of a sample.
    pub fn time_s(&self, index: usize) -> f64 {
        self.start_s + index as f64 / self.rate
    }

    /// Only the marks that start within some time.
    pub(in crate::detect) fn within(mut self, time_s: &Range<f64>) -> Self {
        let index = |at: f64| ((at - self.start_s) * self.rate - 1e-4).ceil().max(0.0) as usize;
        let end = index(time_s.end).min(self.states.len());
        let start = index(time_s.start).min(end);
        self.start_s = self.time_s(start);
        self.states = self.states[start..end].to_vec();
        self.ratios = self.ratios[start..end].to_vec();
        self.votes = self.votes.get(start..end).unwrap_or_default().to_vec();
        self
    }

    /// One event for each run of signal. Its score is its energy over the background's in one
    /// cell, in dB, so that both strength and length count.
    pub(super) fn events(&self, joining: Joining, longest_s: f64) -> impl Iterator<Item = Event> {
        self.runs(joining, longest_s).into_iter().map(|run| {
            let excess =
                (echosift_simd::sum(&self.ratios[run.clone()]) - run.len() as f64).max(0.0);
            Event {
                channel: self.channel,
                start_s: self.time_s(run.start),
                end_s: self.time_s(run.end),
                score: Some(10.0 * (1.0 + excess * self.cells).log10()),
                snr_db: (excess > 0.0).then(|| 10.0 * (excess / run.len() as f64).log10()),
                ..Event::default()
            }
        })
    }

    /// The runs of signal, joined so long as that makes none longer than `longest_s`.
    fn runs(&self, joining: Joining, longest_s: f64) -> Vec<Range<usize>> {
        let [always, at_most, longest] = [joining.always_s, joining.at_most_s, longest_s]
            .map(|time_s| (time_s * self.rate + 1e-6) as usize);
        let (mut runs, mut end) = (Vec::<Range<usize>>::new(), 0);
        while let Some(gap) = self.states[end..].iter().position(|&state| state == State::Signal) {
            let start = end + gap;
            end = start + self.states[start..].iter().take_while(|&&s| s == State::Signal).count();
            let mut run = start..end;
            while let Some(last) = runs.pop_if(|last| {
                run.start - last.end <= always.max(at_most.min(last.len().max(run.len())))
                    && run.end - last.start <= longest
            }) {
                run.start = last.start;
            }
            runs.push(run);
        }
        runs
    }
}
