//! Large buffers that are about to be filled. Fresh memory costs a page fault every 4 kB, which
//! takes longer than reading samples into it.

/// A smaller buffer is likely to reuse memory that the allocator already holds.
const LEAST_BYTES: usize = 1 << 18;
/// A huge page, where small ones have 4 kB.
const HUGE_BYTES: usize = 1 << 21;

/// Makes room for `more` values, all of which the caller will write. The buffer takes at most a huge
/// page more than they need.
pub(crate) fn reserve<T>(values: &mut Vec<T>, more: usize) {
    let (had, needed) = (values.capacity(), values.len() + more);
    if needed <= had {
        return;
    }
    // With room after the last values, they lie in a huge page too.
    let huge = needed * size_of::<T>() >= 2 * HUGE_BYTES;
    values.reserve_exact(more + if huge { HUGE_BYTES / size_of::<T>() } else { 0 });
    if (needed - had) * size_of::<T>() >= LEAST_BYTES {
        #[cfg(target_os = "linux")]
        advise(values, huge);
    }
}

/// So many zeros, all of which the caller will write over.
pub(crate) fn zeros<T: bytemuck::Zeroable + Clone>(count: usize) -> Vec<T> {
    let mut values = Vec::new();
    reserve(&mut values, count);
    values.resize(count, T::zeroed());
    values
}

/// Asks for `huge` pages where they fit, and for the small ones in one call. Huge ones are left until
/// they are written, so that they are still in the cache from being cleared.
#[cfg(target_os = "linux")]
#[allow(unsafe_code, reason = "`madvise` has no safe form for memory that a `Vec` owns")]
fn advise<T>(values: &mut Vec<T>, huge: bool) {
    // SAFETY: it takes no pointer.
    let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
    let first = values.as_mut_ptr().cast::<libc::c_void>();
    // Rounding inwards would split the mapping, which could then grow only by being copied.
    let start = first.map_addr(|address| address - address % page);
    let bytes = first.addr() % page + values.capacity() * size_of::<T>();
    let small = if huge { bytes.min(start.addr().wrapping_neg() % HUGE_BYTES) } else { bytes };
    // SAFETY: each page holds a part of the buffer, so it is mapped and writable, and neither advice
    // changes any contents. If a kernel refuses, the pages come one by one as usual.
    unsafe {
        if huge {
            libc::madvise(start, bytes, libc::MADV_HUGEPAGE);
        }
        libc::madvise(start, small, libc::MADV_POPULATE_WRITE);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_growing_buffer_keeps_its_values_and_gets_little_spare_room() {
        let mut values = Vec::new();
        for end in [0, 3, 100_001, 100_002, 1_500_000, 1_500_001, 3_000_000] {
            let start = values.len();
            reserve(&mut values, end - start);
            assert!((end..=end + HUGE_BYTES / 4).contains(&values.capacity()));
            values.extend((start..end).map(|at| at as f32));
        }
        assert!(values.into_iter().eq((0..3_000_000).map(|at| at as f32)));
    }
}
