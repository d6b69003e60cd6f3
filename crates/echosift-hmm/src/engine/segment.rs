//! The unit of work of the recursions.

use std::ops::Range;

/// The frames of a sequence that one lane runs over.
#[derive(Clone)]
pub struct Segment {
    pub sequence: usize,
    pub first: usize,
    pub length: usize,
    /// The frames between the margins, counted from `first`.
    pub own: Range<usize>,
}
