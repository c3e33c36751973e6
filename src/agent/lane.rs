//! A limit on how many things run at once, with a bounded queue behind it.

use std::collections::VecDeque;

pub struct Lane<T> {
    free_slots: usize,
    max_waiting: usize,
    waiting: VecDeque<T>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Admission<T> {
    /// It has a slot, which [`Lane::finish`] gives back.
    Start(T),
    Queued,
    Refused(T),
}

impl<T> Lane<T> {
    pub fn new(slots: usize, max_waiting: usize) -> Self {
        Self { free_slots: slots, max_waiting, waiting: VecDeque::new() }
    }

    pub fn admit(&mut self, item: T) -> Admission<T> {
        if self.free_slots > 0 {
            self.free_slots -= 1;
            Admission::Start(item)
        } else if self.waiting.len() < self.max_waiting {
            self.waiting.push_back(item);
            Admission::Queued
        } else {
            Admission::Refused(item)
        }
    }

    /// Passes a slot to the item that has waited longest, or frees it.
    pub fn finish(&mut self) -> Option<T> {
        let next = self.waiting.pop_front();
        if next.is_none() {
            self.free_slots += 1;
            self.waiting.shrink_to_fit();
        }
        next
    }

    pub fn take_waiting(&mut self) -> VecDeque<T> {
        std::mem::take(&mut self.waiting)
    }
}

#[cfg(test)]
mod tests {
    use super::Admission::*;
    use super::*;

    #[test]
    fn items_start_in_order_within_the_limits() {
        let mut lane = Lane::new(1, 2);
        assert_eq!(
            [1, 2, 3, 4].map(|item| lane.admit(item)),
            [Start(1), Queued, Queued, Refused(4)]
        );
        assert_eq!([(); 3].map(|()| lane.finish()), [Some(2), Some(3), None]);
        assert_eq!([5, 6].map(|item| lane.admit(item)), [Start(5), Queued]);
    }
}
