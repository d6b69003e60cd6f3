//! What a committee is told of each point, and how it may part the classes.

use serde::{Deserialize, Serialize};

/// What is known of a training point. The points of a group are in order of time.
#[derive(Clone, Copy, Debug)]
pub struct Item {
    /// Its class.
    pub class: usize,
    /// The sound that it is a piece of. A sound's scores are the mean of its pieces'.
    pub clip: usize,
    /// The points that share its source, and so cannot vouch for it.
    pub group: usize,
}

/// The shape of the border between classes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Boundary {
    /// Scores are linear in the features.
    Linear,
    /// Scores are linear in the likeness to training points, so a class may have several forms.
    Radial,
}
