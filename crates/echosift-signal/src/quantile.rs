//! Order statistics.

/// The value below which a share of the values lie. Reorders them, and panics if there are none.
pub fn quantile(values: &mut [f32], share: f64) -> f32 {
    let place = ((share * values.len() as f64) as usize).min(values.len() - 1);
    *values.select_nth_unstable_by(place, f32::total_cmp).1
}

/// The middle value, or the upper of the middle two. Panics if there are none.
pub fn median(values: impl Iterator<Item = f32>) -> f32 {
    quantile(&mut Vec::from_iter(values), 0.5)
}

/// The largest of values that are not negative. Their bits sort as they do, and vectorise.
#[inline]
pub fn largest(values: impl Iterator<Item = f32>) -> f32 {
    f32::from_bits(values.map(f32::to_bits).fold(0, u32::max))
}
