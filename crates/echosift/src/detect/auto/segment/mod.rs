//! The third stage: candidates become sounds, each with its edges.

mod arrivals;
mod edges;
mod grouping;
mod long;
mod outline;
mod pursuit;
#[cfg(test)]
mod tests;
mod timeline;
mod trace;
mod trains;

pub use self::grouping::Sound;
pub use self::long::long_parts;
pub use self::pursuit::{Part, pursue};
use super::background::Scene;
use super::parameters::LONGEST_INTERVAL_S;

/// The sounds that some parts make.
pub fn sounds(scene: &Scene, parts: &[Part]) -> Vec<Sound> {
    let gap = scene.duration.map_or(LONGEST_INTERVAL_S * scene.baseband.rate, |it| it.low / 2.0);
    trains::find_trains(grouping::group(scene, parts), scene.duration, gap)
}
