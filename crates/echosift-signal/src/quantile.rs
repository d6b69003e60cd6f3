//! Order statistics.

/// The value below which a share of the values lie. Reorders them, and panics if there are none.
pub fn quantile(values: &mut [f32], share: f64) -> f32 {
    let place = ((share * values.len() as f64) as usize).min(values.len() - 1);
    *values.select_nth_unstable_by(place, f32::total_cmp).1
}
