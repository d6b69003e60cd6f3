//! Run-time SIMD dispatch and the vector arithmetic that echosift's kernels share.
