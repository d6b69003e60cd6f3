//! What makes two pieces parts of one sound.

use super::piece::{Extent, Region};
use super::whiten::Ringing;

/// Two sounds stay apart if the power between them falls by this factor.
const VALLEY: f64 = 4.0;

/// Whether `weak` is only what was left around `strong` when that was taken out.
pub(super) fn is_skirt(strong: &Region, weak: &Region, filter: &Ringing) -> bool {
    let (grain, length) = (strong.grain as f64, strong.time.width());
    let (time_gap, band) = (strong.time.gap(weak.time), strong.band_during(weak.time));
    // The band's two ends meet.
    let band_gap = band.gap(weak.band()).min(1.0 - band.union(weak.band()).width());
    let beside = time_gap <= 2.0 * grain + 0.1 * length
        && band_gap <= 4.0 / grain + 0.5 * weak.width.max(strong.width);
    let rung = if weak.power < strong.power / 1000.0 { 4.0 * filter.length } else { 0.0 };
    let within = weak.time.width() <= 2.0 * length + 4.0 * grain + rung;
    let faint =
        weak.power - 1.0 < (strong.power - 1.0) / 50.0 && weak.energy() < strong.energy() / 20.0;
    let cell = strong.energy() / strong.cells().sqrt();
    let at_an_end = [strong.time.low, strong.time.high]
        .iter()
        .any(|&end| Extent::around(end, 2.0 * grain).gap(weak.time) < 0.0);
    let splatter = at_an_end
        && band_gap <= 4.0 / grain + 0.1 * weak.width
        && weak.time.width() < grain
        && weak.energy() < (strong.power - 1.0) / 10.0;
    let rings = time_gap < filter.length
        && weak.width < strong.width / 8.0
        && weak.time.width() < 2.0 * filter.length
        && weak.energy() < cell / 100.0;
    // The filter's own scatter spreads a little of any sound over its whole frame.
    let scatter = time_gap < 1.5 * filter.length
        && band_gap < 0.0
        && weak.time.width() < 4.0 * filter.length
        && weak.power < strong.power / 4e3;
    // The filter's notches ring on both sides of a pulse.
    let shared = band.within(weak.band());
    let notched = length < filter.length / 2.0
        && band_gap < 0.0
        && Extent::around(strong.time.middle(), 4.0 * filter.length).union(weak.time).width()
            <= 4.0 * filter.length
        && weak.energy() < 4.0 * strong.energy() / strong.width * filter.share(shared);
    notched || (beside && within && faint) || splatter || rings || scatter
}

/// Whether two tonal pieces keep the ratio of two harmonics. Steady tones do that by chance, so
/// they must be an octave apart, unless one is `known` to have harmonics.
pub(super) fn are_harmonics(a: &Region, b: &Region, bottom: f64, known: bool) -> bool {
    let shared = a.time.within(b.time);
    let (shorter, longer) =
        (a.time.width().min(b.time.width()), a.time.width().max(b.time.width()));
    let hz = |region: &Region, share: f64| {
        bottom + region.contour.at(shared.low + share * shared.width())
    };
    let (low, high) = if hz(a, 0.5) < hz(b, 0.5) { (a, b) } else { (b, a) };
    // A strong sound that bends a little is outlined as a box, which shows only its range.
    let range = |region: &Region, ratio: f64| {
        let band = region.band();
        Extent::new(ratio * (bottom + band.low), ratio * (bottom + band.high))
    };
    if !low.is_track()
        && low.width < 0.35 * hz(low, 0.5)
        && a.time.likeness(b.time) > 0.7
        && range(low, 2.0).likeness(range(high, 1.0)) > 0.6
    {
        return true;
    }
    let tonal = |region: &Region| region.width < 0.2 * hz(low, 0.5);
    let overtone = high.energy() < 0.5 * low.energy()
        && high.time.width() < 1.5 * low.time.width()
        && low.width.max(high.width) < 0.5 * hz(low, 0.5);
    if shared.width() < 0.7 * shorter
        || (!overtone && ((!known && longer > 3.0 * shorter) || !tonal(low) || !tonal(high)))
    {
        return false;
    }
    let keeps = |ratio: f64| {
        let tolerance =
            (0.45 * (high.width + ratio * low.width)).min(0.35 * hz(low, 0.5) / ratio.max(1.5));
        let [low_bend, high_bend] = [low, high].map(|region| region.contour.during(shared).width());
        let followed = |region: &Region| region.is_track() || region.cells() < 12.0;
        let apart = (high_bend - ratio * low_bend).abs() - 0.6 * high_bend.max(ratio * low_bend);
        if followed(low) && followed(high) && apart > high.width {
            return false;
        }
        let places = [0.15, 0.3, 0.5, 0.7, 0.85];
        places
            .iter()
            .filter(|&&share| (hz(high, share) - ratio * hz(low, share)).abs() < tolerance)
            .count()
            >= 4
    };
    let bends = |region: &Region| region.contour.during(shared).width() > 1.5 * region.width;
    if !known && !bends(low) && !bends(high) {
        return keeps(2.0);
    }
    (1..=6).any(|lower| {
        let upper = (f64::from(lower) * hz(high, 0.5) / hz(low, 0.5)).round();
        upper > f64::from(lower)
            && upper <= if known { 10.0 } else { 4.0 }
            && keeps(upper / f64::from(lower))
    })
}

/// Whether two lines are teeth of one comb: they last together, and beat only some tens of times.
pub(super) fn are_teeth(a: &Region, b: &Region) -> bool {
    let shared = a.time.within(b.time);
    let spacing = (a.contour.at(shared.middle()) - b.contour.at(shared.middle())).abs();
    let narrow =
        a.band().width().max(b.band().width()) < spacing && a.cells().max(b.cells()) < 12.0;
    narrow && a.time.likeness(b.time) > 0.4 && spacing * shared.width() < 30.0 && spacing < 0.1
}

/// Whether two pieces that touch are only where two sounds, with these main pieces, fade into each
/// other. A contour that fades and returns is still one.
pub(super) fn is_valley(pieces: [&Region; 2], mains: [&Region; 2]) -> bool {
    let lowest = |regions: [&Region; 2]| regions[0].power.min(regions[1].power) - 1.0;
    let apart = mains[0].time.gap(mains[1].time) > 0.0;
    apart
        && lowest(mains) > VALLEY * lowest(pieces)
        && !mains.iter().chain(&pieces).all(|part| part.is_track())
}

/// Whether two pieces are parts of one sound. A click that crosses a whistle is not.
pub(super) fn touch(first: &Region, second: &Region) -> bool {
    let (narrow, wide) = if first.width < second.width { (first, second) } else { (second, first) };
    let (short, long) =
        if first.time.width() < second.time.width() { (first, second) } else { (second, first) };
    let shared = -first.time.gap(second.time);
    if wide.width > 4.0 * narrow.width {
        let within = shared > 0.7 * narrow.time.width();
        let end_to_end =
            shared < 0.3 * short.time.width() && 3.0 * short.time.width() > long.time.width();
        if !within && !end_to_end {
            return false;
        }
    }
    // A clear sound is no part of a faint one that began well before it or far outlasts it.
    let clarity = |region: &Region| region.energy() / region.cells().sqrt();
    let begun =
        short.time.low - long.time.low > short.time.width() && shared > 0.5 * short.time.width();
    if short.power > 2.0 * long.power
        && (clarity(short) > 0.3 * clarity(long) || long.power < 2.0)
        && (begun || long.time.width() > 6.0 * short.time.width())
    {
        return false;
    }
    // Taking out the first blurred its surroundings by a cell. Faint sounds also break up by
    // chance, whereas a gap between two strong boxes is real.
    let (grain, faintest) = (first.grain as f64, first.power.min(second.power));
    let alike = faintest > 10.0 && faintest > 0.2 * first.power.max(second.power);
    let blur = if alike && !first.is_track() && !second.is_track() { 0.25 } else { 1.5 };
    let (shorter, longer) = (short.time.width(), long.time.width());
    let bridge = if faintest < 10.0 { 0.1 * longer.min(3.0 * shorter) } else { 0.05 * shorter };
    let gap = first.time.gap(second.time);
    // A track may go on sweeping through the gap.
    let sweep = |region: &Region, other: &Region| {
        region.band_during(other.time.widened(gap.max(0.0) + 2.0 * grain)).width() - region.width
    };
    let sweep = if gap > -grain { sweep(first, second).max(sweep(second, first)) } else { 0.0 };
    let band_gap = first.band_during(second.time).gap(second.band_during(first.time));
    gap <= blur * grain + bridge
        && band_gap <= 2.0 * blur / grain + 0.3 * narrow.width + 1.0 * sweep
}
