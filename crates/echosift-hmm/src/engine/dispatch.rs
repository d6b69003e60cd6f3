//! The choice of instructions.

/// `dispatch!` for the best instruction set, of just two on x86-64: AVX2 and the baseline. The
/// kernels are large, and compiling them for the other two would double the crate's build time.
macro_rules! vectorised {
    ($simd:ident => $work:expr) => {{
        let level = Level::new();
        #[cfg(target_arch = "x86_64")]
        let result = if let Some($simd) = level.as_avx2() {
            $work
        } else {
            let $simd = level.as_sse2().expect("every x86-64 processor has SSE2");
            $work
        };
        #[cfg(not(target_arch = "x86_64"))]
        let result = dispatch!(level, $simd => $work);
        result
    }};
}
pub(super) use vectorised;
