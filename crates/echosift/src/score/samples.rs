//! The detection paper's measures: shares of samples, counted on each channel.
//!
//! Times are exact to the sample, so a share of time is a share of samples.

use std::collections::BTreeSet;

use echosift_io::{Channel, Event};
use serde::Serialize;

use super::sheets::Sheet;
use super::{Judge, Role, ratio};
use crate::intervals::Union;

/// Agreement sample by sample.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct BySample {
    /// The share of annotated samples that lie in an event.
    pub recall: Option<f64>,
    /// The share of the other samples that lie in an event.
    pub false_alarm_rate: Option<f64>,
    /// The share of the samples in events that are annotated.
    pub precision: Option<f64>,
}

impl Judge<'_> {
    pub(super) fn by_sample(&self, sheets: &[Sheet]) -> BySample {
        let (mut signal_s, mut found_s, mut noise_s, mut false_s) = (0.0, 0.0, 0.0, 0.0);
        for sheet in sheets {
            let events = || sheet.events.iter().map(|&row| &self.events[row]);
            let truth = |role| {
                let rows = sheet.truth.iter().filter(move |&&row| self.roles[row] == role);
                rows.map(|&row| &self.truth[row])
            };
            let scored = sheet.scored().unwrap_or_else(|| Union::from_iter([(0.0, f64::INFINITY)]));
            let named: BTreeSet<Channel> = (events().chain(truth(Role::Wanted)))
                .map(|row| row.channel)
                .filter(|&channel| channel != Channel::All)
                .collect();
            // The channels that no row names are all alike, so they are counted at once.
            let unnamed = sheet.channels.max(1).saturating_sub(named.len()) as f64;
            for (channel, weight) in
                named.iter().map(|&c| (c, 1.0)).chain([(Channel::All, unnamed)])
            {
                let marked = time_on(channel, events());
                let wanted = time_on(channel, truth(Role::Wanted));
                let signal = wanted.and(&scored);
                let background = match self.rows_only {
                    true => time_on(channel, truth(Role::Rejected)).and(&scored),
                    false => scored.without(&time_on(channel, truth(Role::DontCare))),
                };
                let noise = background.without(&wanted);
                signal_s += weight * signal.seconds();
                found_s += weight * signal.and(&marked).seconds();
                false_s += weight * noise.and(&marked).seconds();
                noise_s += weight * noise.seconds();
            }
        }
        BySample {
            recall: ratio(found_s, signal_s),
            false_alarm_rate: ratio(false_s, noise_s).filter(|_| noise_s.is_finite()),
            precision: ratio(found_s, found_s + false_s),
        }
    }
}

fn time_on<'a>(channel: Channel, rows: impl Iterator<Item = &'a Event>) -> Union {
    let heard = rows.filter(|row| row.channel == channel || row.channel == Channel::All);
    heard.map(|row| (row.start_s, row.end_s)).collect()
}
