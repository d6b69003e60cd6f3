//! Tells a sound that is unlike its best class from an ordinary member of it.
//!
//! Two signs count equally: a weak fit catches sounds that fall between the classes, and a long way
//! to the class's nearest example catches those that lie beyond them all.

use echosift_simd::median;
use serde::{Deserialize, Serialize};

/// The share of known sounds, from groups not trained on, that may be called unknown.
const FALSE_UNKNOWNS: f32 = 0.07;
/// However alike the training sounds are, a fit or a log distance may vary by this much.
const LEAST_SPREAD: f32 = 0.1;
/// The limit is at least so many spreads below the median, so clean data give fewer unknowns.
const LEAST_MARGIN: f32 = 2.0;
/// The margin when none may be doubted, or the held-out sounds are too like the rest to show the scatter.
const UNTESTED_MARGIN: f32 = 5.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Novelty {
    fit_spread: f32,
    remoteness_spread: f32,
    limit: f32,
}

impl Novelty {
    /// Learns from the fit and remoteness of held-out sounds, each to its best class. They are
    /// `independent` if they come from other groups than the sounds they were measured against.
    /// A share `wrong` of them were misnamed.
    pub fn fit(held_out: &[[f32; 2]], independent: bool, wrong: f32) -> Self {
        let (_, spreads) = crate::Scaler::moments(held_out.as_flattened(), 2);
        let [fit_spread, remoteness_spread] = [0, 1].map(|sign| spreads[sign].max(LEAST_SPREAD));
        let unlimited = Self { fit_spread, remoteness_spread, limit: 0.0 };
        let mut leeways: Vec<_> =
            held_out.iter().map(|&[fit, far]| unlimited.leeway(fit, far)).collect();
        leeways.sort_by(f32::total_cmp);
        // A new sound falls below the k-th lowest of n with a chance of k / (n + 1).
        // Where the classes lie far apart, so does what is new, and no known sound need be doubted.
        let rank = (FALSE_UNKNOWNS.min(2.0 * wrong) * (leeways.len() + 1) as f32) as usize;
        let margin = if independent && rank > 0 { LEAST_MARGIN } else { UNTESTED_MARGIN };
        let limit = leeways
            .get(rank.saturating_sub(1))
            .map_or(-UNTESTED_MARGIN, |&low| (median(leeways.iter().copied()) - margin).min(low));
        Self { limit, ..unlimited }
    }

    /// How far a sound is from being unknown: below zero, it is.
    pub fn leeway(&self, fit: f32, remoteness: f32) -> f32 {
        fit / self.fit_spread - remoteness / self.remoteness_spread - self.limit
    }
}
