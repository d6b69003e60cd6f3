use super::*;
use crate::detect::auto::background::tests::{audio, seconds, sweep, whitened};
use crate::simulate::NoiseKind;

#[test]
fn the_null_law_has_the_tail_of_the_gamma_law() {
    for (count, power) in [(1, 12.0), (4, 6.0), (30, 2.2)] {
        // P(mean of n unit exponentials > x) = exp(-n x) * sum over k < n of (n x)^k / k!
        let total = count as f64 * power;
        let terms = (1..count).scan(1.0, |term, k| {
            *term *= total / k as f64;
            Some(*term)
        });
        let exact = total - (1.0 + terms.sum::<f64>()).ln();
        let null = NullDistribution::of_samples(count);
        assert!((null.significance(power) - exact).abs() < 0.2, "{count}: {exact}");
        assert!((null.threshold(null.significance(power)) / power - 1.0).abs() < 1e-3);
        assert!(null.with_uncertainty(0.05).significance(power) < null.significance(power));
    }
}

#[test]
fn the_budget_has_no_cliff_at_any_length_of_record() {
    let noise = audio(NoiseKind::White, 1, &[]);
    let hourly = |frames: usize| {
        Budget::new(&whitened(&noise.excerpt(0..frames)), frames, 1.0).samples_per_hour
    };
    for frames in (64..30_000).step_by(997).chain([1023, 1024, 1025]) {
        assert!((hourly(frames + 1) / hourly(frames) - 1.0).abs() < 0.03, "{frames}");
    }
}

#[test]
fn a_faint_sweep_is_a_track_and_noise_gives_few_candidates() {
    let scene = whitened(&audio(NoiseKind::White, 1, &[sweep([200.0, 600.0], 20.0, 2.0, -4.0)]));
    let candidates = scan(&scene, &Budget::new(&scene, 120_000, 1.0));
    let within =
        |found: &&Candidate| (19.5..22.5).contains(&seconds(&scene, found.region().time)[1]);
    let (sweep, noise): (Vec<_>, Vec<_>) = candidates.iter().partition(within);
    assert!(sweep.iter().any(|found| found.cells.test.is_none()));
    assert!(noise.len() < 40, "{}", noise.len());
}
