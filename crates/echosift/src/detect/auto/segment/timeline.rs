//! An index of things by their time.

use std::ops::Range;

use echosift_signal::Interval;

/// Finds the items whose times may touch an interval, without looking at the others.
pub struct Timeline {
    slots: Vec<Vec<u32>>,
    slot_length: f64,
}

impl Timeline {
    const SLOTS: usize = 1024;

    pub fn new(length: f64) -> Self {
        let slot_length = (length / Self::SLOTS as f64).max(64.0);
        Self { slots: vec![Vec::new(); (length / slot_length) as usize + 1], slot_length }
    }

    fn slots(&self, time: Interval) -> Range<usize> {
        let [first, last] = [time.low, time.high]
            .map(|end| ((end / self.slot_length) as usize).min(self.slots.len() - 1));
        first..last + 1
    }

    pub fn insert(&mut self, time: Interval, item: usize) {
        let slots = self.slots(time);
        self.slots[slots].iter_mut().for_each(|slot| slot.push(item as u32));
    }

    /// Each item once. Items must have been inserted in rising order.
    pub fn near(&self, time: Interval) -> impl Iterator<Item = usize> {
        let slots = &self.slots[self.slots(time)];
        slots.iter().enumerate().flat_map(move |(index, slot)| {
            let is_new =
                move |item: &&u32| index == 0 || slots[index - 1].binary_search(item).is_err();
            slot.iter().filter(is_new).map(|&item| item as usize)
        })
    }
}
