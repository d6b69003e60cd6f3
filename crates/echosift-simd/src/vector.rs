//! Arithmetic for use inside kernels. Everything here inlines into its caller, which must be
//! marked `#[simd]` or be called by `dispatch!`.
//!
//! The functions on slices work eight lanes wide on every machine, so the order of their sums does
//! not depend on the instruction set.

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::__m256;
use std::f32::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use fearless_simd::{f32x8, prelude::*};

const MANTISSA_BITS: u32 = f32::MANTISSA_DIGITS - 1;
/// `2^23`: from here to twice this, the low bits of an `f32` count whole numbers.
const WHOLE: f32 = (1 << MANTISSA_BITS) as f32;

/// `e^x` in each lane of any `f32` vector, within 4e-7 (relative).
///
/// Below -86.9 the result is exactly 0: it is never subnormal, which would slow what follows.
#[inline(always)]
pub fn exp<S: Simd, V: SimdFloat<S, Element = f32>>(x: V) -> V {
    // ln 2 in two parts, the first so short that its product with the exponent is exact.
    const LN_2_HIGH: f32 = 355.0 / 512.0;
    const LN_2_LOW: f32 = (std::f64::consts::LN_2 - LN_2_HIGH as f64) as f32;
    let simd = x.token();

    // x = n ln 2 + r, with n whole and |r| <= ln 2 / 2.
    let rounded = x.mul_add(LOG2_E, 1.5 * WHOLE);
    let n = rounded - 1.5 * WHOLE;
    let r = n.mul_add(-LN_2_LOW, n.mul_add(-LN_2_HIGH, x));

    let mut series = r.mul_add(1.0 / 720.0, 1.0 / 120.0);
    for coefficient in [1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0] {
        series = series.mul_add(r, coefficient);
    }
    let scaled = V::from_bits(series.to_bits() + (rounded.to_bits() << MANTISSA_BITS));
    let scaled = x.simd_gt(88.72).select(V::splat(simd, f32::INFINITY), scaled);
    x.simd_lt(-86.9).select(V::splat(simd, 0.0), scaled)
}

/// `ln x` in each lane of any `f32` vector, within 4e-7 (relative).
///
/// Zero, subnormal and negative values give minus infinity.
#[inline(always)]
pub fn ln<S: Simd, V: SimdFloat<S, Element = f32>>(x: V) -> V {
    const LOWEST: u32 = FRAC_1_SQRT_2.to_bits();

    // x = 2^n m, with n whole and sqrt(1/2) <= m < sqrt(2).
    let shifted = x.to_bits() + (1f32.to_bits() - LOWEST);
    let n = V::from_bits((shifted >> MANTISSA_BITS) | WHOLE.to_bits()) - (WHOLE + 127.0);
    let m = V::from_bits((shifted & ((1u32 << MANTISSA_BITS) - 1)) + LOWEST);

    // ln m = 2 atanh s = 2 (s + s^3/3 + s^5/5 + ...)
    let s = (m - 1.0) / (m + 1.0);
    let square = s * s;
    let mut series = square.mul_add(2.0 / 7.0, 2.0 / 5.0);
    for coefficient in [2.0 / 3.0, 2.0] {
        series = series.mul_add(square, coefficient);
    }
    let logarithm = x.simd_le(f32::MAX).select(n.mul_add(LN_2, series * s), x);
    x.simd_lt(f32::MIN_POSITIVE).select(V::splat(x.token(), f32::NEG_INFINITY), logarithm)
}

/// Up to eight values, followed by zeros.
#[inline(always)]
pub fn load_padded<S: Simd>(simd: S, values: &[f32]) -> f32x8<S> {
    f32x8::from_fn(simd, |lane| values.get(lane).copied().unwrap_or(0.0))
}

/// Applies `function` to all values, eight at a time. Pass a closure marked `#[inline(always)]`:
/// anything else is compiled without the vector instructions, and is many times slower.
#[inline(always)]
pub fn map_in_place<S: Simd>(simd: S, values: &mut [f32], function: impl Fn(f32x8<S>) -> f32x8<S>) {
    let (chunks, rest) = values.as_chunks_mut::<8>();
    for chunk in chunks {
        function(f32x8::load_array_ref(simd, chunk)).store_array(chunk);
    }
    if !rest.is_empty() {
        let mapped = function(load_padded(simd, rest));
        rest.copy_from_slice(&mapped.as_slice()[..rest.len()]);
    }
}

/// Sums a term over two slices of one length. `add(total, a, b)` must add nothing for zeros.
#[inline(always)]
pub fn sum_pairs<S: Simd>(
    simd: S,
    a: &[f32],
    b: &[f32],
    add: impl Fn(f32x8<S>, f32x8<S>, f32x8<S>) -> f32x8<S>,
) -> f32 {
    assert_eq!(a.len(), b.len(), "the slices differ in length");
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let ((a_fours, a), (b_fours, b)) = (a.as_chunks::<4>(), b.as_chunks::<4>());
    // Four running totals hide the latency of an addition.
    let mut totals = [f32x8::splat(simd, 0.0); 4];
    for (a, b) in a_fours.iter().zip(b_fours) {
        for ((total, a), b) in totals.iter_mut().zip(a).zip(b) {
            *total = add(*total, f32x8::load_array_ref(simd, a), f32x8::load_array_ref(simd, b));
        }
    }
    let mut total = (totals[0] + totals[1]) + (totals[2] + totals[3]);
    for (a, b) in a.iter().zip(b) {
        total = add(total, f32x8::load_array_ref(simd, a), f32x8::load_array_ref(simd, b));
    }
    if !a_rest.is_empty() {
        total = add(total, load_padded(simd, a_rest), load_padded(simd, b_rest));
    }
    total.reduce_sum()
}

/// `sum(values[i])`, in `f32`.
#[inline(always)]
pub fn sum<S: Simd>(simd: S, values: &[f32]) -> f32 {
    sum_pairs(
        simd,
        values,
        values,
        #[inline(always)]
        |total, value, _| total + value,
    )
}

/// `sum(a[i] * b[i])`.
#[inline(always)]
pub fn dot<S: Simd>(simd: S, a: &[f32], b: &[f32]) -> f32 {
    sum_pairs(
        simd,
        a,
        b,
        #[inline(always)]
        |total, a, b| a.mul_add(b, total),
    )
}

/// `sum((a[i] - b[i])^2)`.
#[inline(always)]
pub fn squared_distance<S: Simd>(simd: S, a: &[f32], b: &[f32]) -> f32 {
    sum_pairs(
        simd,
        a,
        b,
        #[inline(always)]
        |total, a, b| (a - b).mul_add(a - b, total),
    )
}

/// `target[i] += scale * values[i]`.
#[inline(always)]
pub fn add_scaled<S: Simd>(simd: S, target: &mut [f32], scale: f32, values: &[f32]) {
    assert_eq!(target.len(), values.len(), "the slices differ in length");
    let ((target, target_rest), (values, rest)) = (target.as_chunks_mut(), values.as_chunks());
    for (target, values) in target.iter_mut().zip(values) {
        let total = f32x8::load_array_ref(simd, target);
        f32x8::load_array_ref(simd, values).mul_add(scale, total).store_array(target);
    }
    for (target, value) in target_rest.iter_mut().zip(rest) {
        *target += scale * value;
    }
}

/// Turns eight rows into eight columns: `result[i][j] = rows[j][i]`.
#[inline(always)]
pub fn transpose<S: Simd>(mut rows: [f32x8<S>; 8]) -> [f32x8<S>; 8] {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = rows[0].simd.level().as_avx2() {
        let mut registers = [rows[0].into(); 8];
        for (register, row) in registers.iter_mut().zip(rows) {
            *register = row.into();
        }
        for (row, column) in rows.iter_mut().zip(transpose_avx2(avx2, registers)) {
            *row = column.simd_into(row.simd);
        }
        return rows;
    }
    // Each perfect shuffle rotates the six bits of (row, lane) by one place.
    for _ in 0..3 {
        let (a, b) = rows[0].interleave(rows[4]);
        let (c, d) = rows[1].interleave(rows[5]);
        let (e, f) = rows[2].interleave(rows[6]);
        let (g, h) = rows[3].interleave(rows[7]);
        rows = [a, b, c, d, e, f, g, h];
    }
    rows
}

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    /// Half the shuffles of the portable form, since only the last round crosses 128-bit halves.
    #[inline(always)]
    fn transpose_avx2(avx2: Avx2, rows: [__m256; 8]) -> [__m256; 8] {
        use std::arch::x86_64::*;

        let mut columns = rows;
        for _ in 0..2 {
            for half in columns.as_chunks_mut().0 {
                let [a, b, c, d] = *half;
                *half = [
                    _mm256_unpacklo_ps(a, c),
                    _mm256_unpackhi_ps(a, c),
                    _mm256_unpacklo_ps(b, d),
                    _mm256_unpackhi_ps(b, d),
                ];
            }
        }
        for index in 0..4 {
            let (top, bottom) = (columns[index], columns[index + 4]);
            columns[index] = _mm256_permute2f128_ps::<0x20>(top, bottom);
            columns[index + 4] = _mm256_permute2f128_ps::<0x31>(top, bottom);
        }
        columns
    }
);
