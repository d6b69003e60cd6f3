//! Round ticks, and the units that suit them.

use jiff::{SignedDuration, Timestamp};

use crate::scale::Scale;

/// A scale with its words.
pub(super) struct Axis {
    pub scale: Scale,
    pub title: String,
    pub ticks: Vec<(f64, String)>,
}

/// The least of 1, 2 or 5 times a power of ten that is at least `least`.
fn round_step(least: f64) -> f64 {
    let power = 10_f64.powf(least.log10().floor());
    power * [1.0, 2.0, 5.0].into_iter().find(|factor| factor * power >= least).unwrap_or(10.0)
}

/// The multiples of `step` from `low` to `high`, allowing for rounding at the ends.
fn multiples(low: f64, high: f64, step: f64) -> impl Iterator<Item = f64> {
    let (first, last) = ((low / step - 1e-6).ceil() as i64, (high / step + 1e-6).floor() as i64);
    (first..=last).take(200).map(move |index| index as f64 * step)
}

/// A number with the decimals that `step` needs, and a true minus sign.
fn spell(value: f64, step: f64) -> String {
    let decimals = (-step.log10() - 1e-6).ceil().clamp(0.0, 12.0) as usize;
    format!("{value:.decimals$}").replace('-', "−")
}

impl Axis {
    /// About `count` ticks, spelled in units of `unit`.
    pub fn in_units(title: String, scale: Scale, unit: f64, count: f64) -> Self {
        let (low, high) = (scale.low / unit, scale.high / unit);
        let ticks: Vec<(f64, f64)> = if scale.log && high >= 10.0 * low {
            let decades = (high / low).log10();
            let factors: &[f64] =
                if 3.0 * decades <= count + 2.0 { &[1.0, 2.0, 5.0] } else { &[1.0] };
            let powers =
                multiples(low.log10().floor(), high.log10(), 1.0).map(|power| 10_f64.powf(power));
            let ticks =
                powers.flat_map(|power| factors.iter().map(move |factor| (factor * power, power)));
            ticks.filter(|(tick, _)| (0.999 * low..=1.001 * high).contains(tick)).collect()
        } else {
            let step = round_step((high - low) / count.max(2.5));
            multiples(low, high, step).map(|tick| (tick, step)).collect()
        };
        let ticks =
            ticks.into_iter().map(|(tick, step)| (tick * unit, spell(tick, step))).collect();
        Self { scale, title, ticks }
    }

    pub fn plain(title: &str, scale: Scale, count: f64) -> Self {
        Self::in_units(title.into(), scale, 1.0, count)
    }

    pub fn hertz(name: &str, scale: Scale, count: f64) -> Self {
        let is_high = scale.high.abs() > 2000.0 && !(scale.log && scale.low < 1000.0);
        let (unit, symbol) = if is_high { (1e3, "kHz") } else { (1.0, "Hz") };
        Self::in_units(format!("{name} ({symbol})"), scale, unit, count)
    }

    /// Seconds, as tables count them, unless the numbers would be unwieldy.
    pub fn seconds(name: &str, scale: Scale, count: f64) -> Self {
        let (unit, symbol) = match scale.width() {
            _ if scale.high < 0.5 => (1e-3, "ms"),
            ..7200.0 => (1.0, "s"),
            _ => (3600.0, "h"),
        };
        Self::in_units(format!("{name} ({symbol})"), scale, unit, count)
    }

    /// Seconds since `epoch`, spelled as dates and times in UTC, which is called `zone`.
    pub fn clock(scale: Scale, epoch: Timestamp, zone: &str, count: f64) -> Self {
        const DAY: f64 = 86_400.0;
        const STEPS: [u32; 16] =
            [1, 2, 5, 10, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200];
        let words = |seconds: f64, pattern: &str| {
            let time =
                epoch.checked_add(SignedDuration::from_millis((seconds * 1e3).round() as i64));
            time.unwrap_or(epoch).strftime(pattern).to_string()
        };
        let least = scale.width() / count.max(2.5);
        if least < 0.5 {
            return Self::seconds(
                &format!("Time from {}, {zone}", words(0.0, "%F %T%.f")),
                scale,
                count,
            );
        }
        let step = STEPS.into_iter().map(f64::from).find(|step| *step >= least);
        let step = step.unwrap_or(DAY * round_step((least / DAY).max(1.0)));
        let origin = epoch.as_duration().as_secs_f64();
        let tick = |time: f64| {
            let pattern = match step {
                _ if scale.width() > 300.0 * DAY => "%F",
                _ if time % DAY == 0.0 => "%-d %b",
                ..60.0 => "%T",
                _ => "%H:%M",
            };
            (time - origin, words(time - origin, pattern))
        };
        let ticks = multiples(origin + scale.low, origin + scale.high, step).map(tick).collect();
        Self { scale, title: format!("Time from {} ({zone})", words(scale.low, "%F")), ticks }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(axis: &Axis) -> String {
        let ticks: Vec<&str> = axis.ticks.iter().map(|(_, text)| text.as_str()).collect();
        format!("{}: {}", axis.title, ticks.join(" "))
    }

    #[test]
    fn ticks_are_round_in_the_unit_of_the_title() {
        assert_eq!(words(&Axis::hertz("f", Scale::linear(0.0, 288e3), 4.0)), "f (kHz): 0 100 200");
        assert_eq!(words(&Axis::seconds("t", Scale::linear(0.0, 0.003), 3.0)), "t (ms): 0 1 2 3");
        assert_eq!(
            words(&Axis::seconds("t", Scale::linear(100.1, 100.3), 3.0)),
            "t (s): 100.1 100.2 100.3"
        );
        assert_eq!(words(&Axis::plain("x", Scale::linear(-0.6, 0.6), 3.0)), "x: −0.5 0.0 0.5");
        let log = Scale { low: 10.0, high: 24e3, log: true };
        assert_eq!(words(&Axis::hertz("f", log, 5.0)), "f (Hz): 10 100 1000 10000");
    }

    #[test]
    fn a_clock_names_each_midnight_and_says_when_its_zone_is_assumed() {
        let epoch = "2024-02-28T19:30:00Z".parse().unwrap();
        let axis = Axis::clock(Scale::linear(0.0, 30.0 * 3600.0), epoch, "UTC assumed", 3.0);
        assert_eq!(words(&axis), "Time from 2024-02-28 (UTC assumed): 29 Feb 12:00 1 Mar");
        assert_eq!(axis.ticks[0].0, 4.5 * 3600.0);
    }
}
