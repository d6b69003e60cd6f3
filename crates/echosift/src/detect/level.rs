//! The received level of an event, in dB re 1 µPa.

use std::f64::consts::PI;
use std::ops::Range;

use echosift_io::{Audio, Channel, Event};
use echosift_signal::plan;
use num_complex::{Complex32, Complex64};

use crate::calibration::Response;

/// The mean square pressure within an event's `frames` and band, averaged over its channels.
///
/// The band is cut out with some context on either side. Only the context is tapered, so loud sound
/// in other bands does not leak in, and the event's own edges keep their weight.
pub(super) fn power(
    audio: &Audio,
    frames: Range<usize>,
    event: &Event,
    centre_hz: f64,
    response: &Response,
) -> f64 {
    /// The context, in units of 1 / bandwidth: the time that the band's filter takes to settle.
    const SETTLING: f64 = 16.0;
    let band = event.low_hz.unwrap_or(f64::MIN)..=event.high_hz.unwrap_or(f64::MAX);
    let context = (SETTLING * audio.rate / (band.end() - band.start()).min(audio.rate)) as usize;
    let seen = frames.start.saturating_sub(context)
        ..frames.end.saturating_add(context).min(audio.frames());
    let inside = frames.start - seen.start..frames.end - seen.start;
    let size = seen.len().next_power_of_two();
    let hertz = |bin: usize| {
        let signed = if 2 * bin > size { bin as f64 - size as f64 } else { bin as f64 };
        let hertz = signed * audio.rate / size as f64;
        if audio.complex { centre_hz + hertz } else { hertz.abs() }
    };
    // Gains are taken against one in the band, which keeps them within single precision.
    let usual_db = response.full_scale_db(event.low_hz.unwrap_or(0.0));
    let gain = |hz: f64| match response.full_scale_db(hz) - usual_db {
        0.0 => 1.0,
        db => 10f32.powf(db as f32 / 20.0),
    };
    let gains = (0..size).map(hertz).map(|hz| if band.contains(&hz) { gain(hz) } else { 0.0 });
    let gains: Vec<f32> = gains.map(|gain| gain / size as f32).collect();
    let taper = |at: usize| {
        let rising = (at + 1) as f64 / (inside.start + 1) as f64;
        let falling = (seen.len() - at) as f64 / (seen.len() - inside.end + 1) as f64;
        0.5 - 0.5 * (PI * rising.min(falling).min(1.0)).cos()
    };

    let (forward, inverse) = (plan::forward(size), plan::inverse(size));
    let channel_power = |channel: &Vec<f32>| {
        let sample = |at: usize| match audio.complex {
            true => Complex64::new(channel[2 * at].into(), channel[2 * at + 1].into()),
            false => f64::from(channel[at]).into(),
        };
        let offset = match audio.complex {
            true => Complex64::ZERO,
            false => seen.clone().map(sample).sum::<Complex64>() / seen.len() as f64,
        };
        let tapered =
            seen.clone().enumerate().map(|(at, frame)| (sample(frame) - offset) * taper(at));
        let mut buffer: Vec<_> =
            tapered.map(|value| Complex32::new(value.re as f32, value.im as f32)).collect();
        buffer.resize(size, Complex32::ZERO);
        forward.process(&mut buffer);
        buffer.iter_mut().zip(&gains).for_each(|(value, gain)| *value *= gain);
        inverse.process(&mut buffer);
        buffer[inside.clone()].iter().map(|value| f64::from(value.norm()).powi(2)).sum::<f64>()
            / inside.len() as f64
    };
    let channels = match event.channel {
        Channel::All => &audio.channels[..],
        Channel::Number(number) => &audio.channels[number - 1..number],
    };
    10f64.powf(usual_db / 10.0) * channels.iter().map(channel_power).sum::<f64>()
        / channels.len() as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tone_burst_has_its_own_power_beside_an_offset_and_a_loud_hum() {
        let sine = |hertz: f64, n: usize| (2.0 * PI * hertz * n as f64 / 8000.0).sin();
        let burst = |n| if (3000..4000).contains(&n) { 0.001 * sine(1000.0, n) } else { 0.0 };
        let samples = (0..8000).map(|n| (0.3 + 0.5 * sine(53.0, n) + burst(n)) as f32).collect();
        let event = Event { low_hz: Some(800.0), high_hz: Some(1200.0), ..Event::default() };
        let calibration = crate::Calibration { full_scale: Some(60.0), ..Default::default() };
        let response = calibration.response().unwrap().unwrap();
        let power = power(&Audio::real(8000.0, vec![samples]), 3000..4000, &event, 0.0, &response);
        assert!((power / 0.5 - 1.0).abs() < 0.02, "{power}");
    }
}
