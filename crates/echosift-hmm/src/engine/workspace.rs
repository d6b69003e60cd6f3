//! Large buffers that outlive a batch. An allocator may hand them back to the system each time, and
//! faulting their pages in again takes as long as the sums.

use std::any::Any;
use std::cell::RefCell;
use std::ops::{Deref, DerefMut};

/// A larger buffer goes back to the system.
const MAX_KEPT_BYTES: usize = 8 << 20;

thread_local! {
    static SPARE: RefCell<Vec<Box<dyn Any>>> = const { RefCell::new(Vec::new()) };
}

/// A buffer that the thread uses again, which saves clearing it and faulting its pages in.
pub struct Scratch<T: 'static> {
    buffer: Vec<T>,
    length: usize,
}

impl<T: Copy> Scratch<T> {
    /// Each element is `filler` or left from an earlier use, so write before reading.
    #[inline(never)]
    pub fn new(length: usize, filler: T) -> Self {
        let reuse = |spare: &mut Vec<Box<dyn Any>>| {
            let index = spare.iter().rposition(|buffer| buffer.is::<Vec<T>>())?;
            spare.remove(index).downcast().ok().map(|buffer| *buffer)
        };
        let mut buffer: Vec<T> =
            (length > 0).then(|| SPARE.with_borrow_mut(reuse)).flatten().unwrap_or_default();
        buffer.resize(length.max(buffer.len()), filler);
        Self { buffer, length }
    }
}

impl<T> Drop for Scratch<T> {
    fn drop(&mut self) {
        if (1..=MAX_KEPT_BYTES).contains(&size_of_val(self.buffer.as_slice())) {
            SPARE.with_borrow_mut(|spare| spare.push(Box::new(std::mem::take(&mut self.buffer))));
        }
    }
}

impl<T> Deref for Scratch<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.buffer[..self.length]
    }
}

impl<T> DerefMut for Scratch<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.buffer[..self.length]
    }
}
