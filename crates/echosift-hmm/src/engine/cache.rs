//! Work and memory that outlive a call, since a call on a short sequence takes microseconds.

use std::any::Any;
use std::cell::RefCell;
use std::ops::{Deref, DerefMut};
use std::sync::OnceLock;

/// Something derived from a model's parameters. It takes no part in comparing or copying models.
pub struct Cache<T>(OnceLock<T>);

impl<T> Cache<T> {
    pub fn get(&self, make: impl FnOnce() -> T) -> &T {
        self.0.get_or_init(make)
    }
}

impl<T> Default for Cache<T> {
    fn default() -> Self {
        Self(OnceLock::new())
    }
}

impl<T> Clone for Cache<T> {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl<T> PartialEq for Cache<T> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl<T> std::fmt::Debug for Cache<T> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("_")
    }
}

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
