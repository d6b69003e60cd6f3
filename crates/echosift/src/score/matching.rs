//! One-to-one matching: from the surest event down, each may claim one annotation.

use std::collections::HashSet;

use echosift_io::{Channel, Event};
use serde::Serialize;

use super::sheets::Sheet;
use super::{Judge, Role, Rule};
use crate::intervals::Index;

/// What became of an event. Annotations are counted from 0, in the order of their table.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// It claimed an annotation.
    Hit {
        /// Which.
        annotation: usize,
        /// The time in both, over the time in either.
        overlap: f64,
    },
    /// It is only on annotations that surer events had claimed.
    Duplicate {
        /// The one that it fits best.
        annotation: usize,
    },
    /// It is on no annotation.
    FalseAlarm,
    /// It counts neither way: it is outside the effort, on a don't-care annotation, left out by the
    /// options, or a sound already found that is heard again on another channel.
    Ignored,
}

impl Judge<'_> {
    pub(super) fn match_events(&self, sheet: &Sheet, outcomes: &mut [Outcome]) {
        let slack = self.options.tolerance;
        let widened = |row: usize| (self.truth[row].start_s - slack, self.truth[row].end_s + slack);
        let index = Index::new(sheet.truth.iter().map(|&row| (widened(row), row)).collect());
        let (mut claimed, mut heard) = (HashSet::new(), HashSet::new());
        for &row in &sheet.events {
            let event = &self.events[row];
            let fit = |annotation: usize| overlap(event, &self.truth[annotation]);
            let mut under = index.near((event.start_s, event.end_s));
            under.retain(|&annotation| self.is_on(event, annotation));
            under.sort_unstable();
            if self.options.rule == Rule::Overlap {
                under.sort_by(|&a, &b| fit(b).total_cmp(&fit(a)));
            }
            let with = |role| under.iter().copied().filter(move |&row| self.roles[row] == role);
            let mut first_here = |annotation| match event.channel {
                Channel::Number(channel) => heard.insert((annotation, channel)),
                Channel::All => false,
            };
            outcomes[row] = if let Some(annotation) =
                with(Role::Wanted).find(|&a| claimed.insert(a))
            {
                first_here(annotation);
                Outcome::Hit { annotation, overlap: fit(annotation).max(0.0) }
            } else if with(Role::DontCare).next().is_some() && !self.is_rejected(event, &under) {
                Outcome::Ignored
            } else if let Some(annotation) = with(Role::Wanted).next() {
                if first_here(annotation) {
                    Outcome::Ignored
                } else {
                    Outcome::Duplicate { annotation }
                }
            } else if !sheet.covers(event) || (self.rows_only && under.is_empty()) {
                Outcome::Ignored
            } else {
                Outcome::FalseAlarm
            };
        }
    }

    /// Whether a reviewer rejected this very event.
    fn is_rejected(&self, event: &Event, under: &[usize]) -> bool {
        let same = |row: usize| overlap(event, &self.truth[row]) > 0.99;
        under.iter().any(|&row| self.roles[row] == Role::Rejected && same(row))
    }

    fn is_on(&self, event: &Event, annotation: usize) -> bool {
        let (row, options) = (&self.truth[annotation], self.options);
        let (start, end) = (row.start_s - options.tolerance, row.end_s + options.tolerance);
        let middle = (event.start_s + event.end_s) / 2.0;
        let in_time = match options.rule {
            // Equal starts let an annotation that marks an instant be found.
            Rule::Overlap => (start < event.end_s && event.start_s < end) || start == event.start_s,
            Rule::Midpoint => start < middle && middle < end,
        };
        let apart =
            |a: &Event, b: &Event| a.low_hz.zip(b.high_hz).is_some_and(|(low, high)| low > high);
        let any_label = !options.same_label || self.roles[annotation] != Role::Wanted;
        in_time
            && (row.channel == event.channel
                || [row.channel, event.channel].contains(&Channel::All))
            && overlap(event, row).max(0.0) >= options.min_overlap
            && !(options.same_band && (apart(event, row) || apart(row, event)))
            && (any_label || event.label == row.label)
    }
}

/// The time in both over the time from the first start to the last end; below 0 if they lie apart.
fn overlap(a: &Event, b: &Event) -> f64 {
    let either = a.end_s.max(b.end_s) - a.start_s.min(b.start_s);
    if either > 0.0 { (a.end_s.min(b.end_s) - a.start_s.max(b.start_s)) / either } else { 1.0 }
}
