//! Seeded randomness that does not depend on the order in which work is done.

use rand::SeedableRng;

/// The random generator of every job. Its stream is the same on all platforms.
pub type Generator = rand_xoshiro::Xoshiro256PlusPlus;

/// A seed for part `index` of the work seeded by `seed`: a tile, a trial, a class.
pub fn subseed(seed: u64, index: u64) -> u64 {
    xxhash_rust::xxh3::xxh3_64_with_seed(&index.to_le_bytes(), seed)
}

/// The generator for part `index` of the work seeded by `seed`.
pub fn generator(seed: u64, index: u64) -> Generator {
    Generator::seed_from_u64(subseed(seed, index))
}
