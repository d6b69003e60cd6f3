//! The largest inputs that are read. Anything past them is refused before memory is set aside.

/// Channels in a recording.
pub const CHANNELS: usize = 4096;
/// The lowest rate, in Hz.
pub const LOWEST_RATE: f64 = 0.001;
/// The highest rate, in Hz.
pub const HIGHEST_RATE: f64 = 1e9;
/// Bytes of one line of text columns.
pub const LINE_BYTES: u64 = 64 << 20;
/// Bytes of a header that comes through a pipe, or of an HDF5 object's.
pub const HEADER_BYTES: u64 = 16 << 20;
/// Chunks, metadata blocks or variables in a file.
pub const PARTS: usize = 100_000;
/// Bytes of one array that has to be unpacked into a temporary file.
pub const UNPACKED_BYTES: u64 = 16 << 30;
/// Samples, over all channels, that [`read`](crate::read) holds in memory at once.
pub const SAMPLES_IN_MEMORY: u64 = 1 << 32;
/// Bytes of a table.
pub const TABLE_BYTES: u64 = 1 << 30;
/// Columns of a table.
pub const TABLE_COLUMNS: usize = 16_384;
