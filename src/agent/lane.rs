//! A limit on how many things run at once, with a bounded queue behind it.

use std::collections::VecDeque;

/// These may change at any time. What is running or waiting by then is left alone.
#[derive(Clone, Copy)]
pub struct Bounds {
    pub slots: usize,
    pub waiting: usize,
    pub waiting_bytes: usize,
}

pub struct Lane<T> {
    running: usize,
    waiting: VecDeque<(T, usize)>,
    waiting_bytes: usize,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Refusal {
    TooMany,
    TooLarge,
}

impl<T> Default for Lane<T> {
    fn default() -> Self {
        Self { running: 0, waiting: VecDeque::new(), waiting_bytes: 0 }
    }
}

impl<T> Lane<T> {
    /// Puts an item at the back. One that can start at once needs no place in the queue.
    pub fn admit(&mut self, item: T, bytes: usize, bounds: Bounds) -> Result<(), Refusal> {
        if self.running + self.waiting.len() >= bounds.slots {
            if self.waiting.len() >= bounds.waiting {
                return Err(Refusal::TooMany);
            }
            if self.waiting_bytes + bytes > bounds.waiting_bytes {
                return Err(Refusal::TooLarge);
            }
        }
        self.waiting.push_back((item, bytes));
        self.waiting_bytes += bytes;
        Ok(())
    }

    /// Gives a slot to the item that has waited longest, until [`Lane::finish`].
    pub fn start_next(&mut self, slots: usize) -> Option<T> {
        let (item, bytes) = self.waiting.pop_front_if(|_| self.running < slots)?;
        (self.running, self.waiting_bytes) = (self.running + 1, self.waiting_bytes - bytes);
        Some(item)
    }

    pub fn finish(&mut self) {
        self.running -= 1;
        if self.waiting.is_empty() {
            self.waiting.shrink_to_fit();
        }
    }

    pub fn has_waiting(&self) -> bool {
        !self.waiting.is_empty()
    }

    pub fn take_waiting(&mut self, wanted: impl Fn(&T) -> bool) -> Vec<T> {
        if !self.waiting.iter().any(|(item, _)| wanted(item)) {
            return Vec::new();
        }
        let (taken, left): (VecDeque<_>, _) =
            self.waiting.drain(..).partition(|(item, _)| wanted(item));
        self.waiting = left;
        self.waiting_bytes = self.waiting.iter().map(|(_, bytes)| bytes).sum();
        taken.into_iter().map(|(item, _)| item).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::Refusal::*;
    use super::*;

    const BOUNDS: Bounds = Bounds { slots: 1, waiting: 2, waiting_bytes: 10 };

    #[test]
    fn items_start_in_order_as_slots_come_free_or_are_added() {
        let mut lane = Lane::default();
        assert_eq!((lane.admit(1, 1, BOUNDS), lane.start_next(1)), (Ok(()), Some(1)));
        assert_eq!(
            [2, 3, 4].map(|item| lane.admit(item, 1, BOUNDS)),
            [Ok(()), Ok(()), Err(TooMany)]
        );
        assert_eq!(
            [lane.start_next(1), lane.start_next(2), lane.start_next(2)],
            [None, Some(2), None]
        );
        lane.finish();
        assert_eq!(lane.start_next(1), None);
        lane.finish();
        assert_eq!(lane.start_next(1), Some(3));
    }

    #[test]
    fn only_what_waits_counts_against_the_bytes() {
        let mut lane = Lane::default();
        assert_eq!((lane.admit(1, 99, BOUNDS), lane.start_next(1)), (Ok(()), Some(1)));
        assert_eq!([lane.admit(2, 6, BOUNDS), lane.admit(3, 6, BOUNDS)], [Ok(()), Err(TooLarge)]);
        assert_eq!(lane.take_waiting(|item| *item == 2), [2]);
        assert_eq!(lane.admit(4, 6, BOUNDS), Ok(()));
    }
}
