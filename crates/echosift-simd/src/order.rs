//! Order statistics.

/// `f32` or `f64`.
pub trait Real: Copy {
    /// Not a number.
    const NAN: Self;
    /// A whole number as wide.
    type Key: Ord;
    /// Sorts as `total_cmp` does.
    fn key(self) -> Self::Key;
}

macro_rules! real {
    ($float:ty, $key:ty) => {
        impl Real for $float {
            const NAN: Self = <$float>::NAN;
            type Key = $key;

            #[inline]
            fn key(self) -> $key {
                let bits = self.to_bits().cast_signed();
                bits ^ ((bits >> (<$key>::BITS - 1)) & <$key>::MAX)
            }
        }
    };
}
real!(f32, i32);
real!(f64, i64);

/// The value that has `rank` others below it. The values are reordered, the lower ones first.
pub fn ranked<T: Real>(values: &mut [T], rank: usize) -> T {
    *values.select_nth_unstable_by_key(rank, |value| value.key()).1
}

/// The value below which a share of the values lie, or NaN if there are none. Reorders them.
pub fn quantile<T: Real>(values: &mut [T], share: f64) -> T {
    let Some(last) = values.len().checked_sub(1) else { return T::NAN };
    ranked(values, ((share * values.len() as f64) as usize).min(last))
}

/// The [`quantile`] of values that are not yet in a slice.
pub fn quantile_of<T: Real>(values: impl Iterator<Item = T>, share: f64) -> T {
    quantile(&mut Vec::from_iter(values), share)
}

/// The middle value, or the upper of the middle two.
pub fn median<T: Real>(values: impl Iterator<Item = T>) -> T {
    quantile_of(values, 0.5)
}

/// The largest of values that are not negative. Their bits sort as they do, and vectorise.
#[inline]
pub fn largest(values: impl Iterator<Item = f32>) -> f32 {
    f32::from_bits(values.map(f32::to_bits).fold(0, u32::max))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranks_are_those_of_sorting() {
        let values =
            [3.5, -0.0, f64::INFINITY, -7.0, 0.0, 1e-30, -1e30, -6.5, 2.0, f64::NEG_INFINITY];
        let mut sorted = values;
        sorted.sort_by(f64::total_cmp);
        for (rank, wanted) in sorted.into_iter().enumerate() {
            let share = (rank as f64 + 0.5) / 10.0;
            assert_eq!(quantile_of(values.into_iter(), share).to_bits(), wanted.to_bits());
            assert_eq!(ranked(&mut values.map(|it| it as f32), rank), wanted as f32);
        }
        assert_eq!(quantile(&mut [2.0, 1.0], 1.0), 2.0);
        assert!(median(std::iter::empty::<f32>()).is_nan());
    }
}
