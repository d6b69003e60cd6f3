//! The choice of instruction set.

use std::ops::Deref;
use std::sync::LazyLock;

/// The instruction set that kernels run on: the best that the processor has.
///
/// So that tests can reach the others, a debug build on x86-64 goes no higher than the one named by
/// the variable `ECHOSIFT_SIMD`: `sse2`, `sse4.2` or `avx2`.
#[derive(Clone, Copy, Debug)]
pub struct Level(fearless_simd::Level);

static FOR_TESTS: LazyLock<fearless_simd::Level> = LazyLock::new(|| {
    let best = fearless_simd::Level::new();
    #[cfg(target_arch = "x86_64")]
    if let Ok(name) = std::env::var("ECHOSIFT_SIMD") {
        use fearless_simd::Level::{Avx2, Sse2, Sse4_2};
        let named = match name.as_str() {
            "sse2" => best.as_sse2().map(Sse2),
            "sse4.2" => best.as_sse4_2().map(Sse4_2),
            "avx2" => best.as_avx2().map(Avx2),
            _ => panic!("ECHOSIFT_SIMD is sse2, sse4.2 or avx2, not {name}"),
        };
        return named.unwrap_or(best);
    }
    best
});

impl Level {
    /// See the type.
    #[inline]
    #[expect(clippy::new_without_default, reason = "it asks the processor")]
    pub fn new() -> Self {
        Self(if cfg!(debug_assertions) { *FOR_TESTS } else { fearless_simd::Level::new() })
    }

    /// The instruction set that every processor of this kind has.
    pub const fn baseline() -> Self {
        Self(fearless_simd::Level::baseline())
    }
}

impl Deref for Level {
    type Target = fearless_simd::Level;

    #[inline]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

/// Compiles an expression for each instruction set, and evaluates it for that of a [`Level`].
#[macro_export]
macro_rules! dispatch {
    ($level:expr, $simd:pat => $work:expr) => {
        $crate::fearless_simd::dispatch!(*$level, $simd => $work)
    };
}
