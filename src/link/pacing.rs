//! How long to wait before trying again, and how often to say so. Time and chance are arguments.

use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

/// Keeps a setting of zero from making a busy loop.
const SHORTEST_WAIT: Duration = Duration::from_millis(100);

/// A wait that doubles up to a limit, shortened at random so that a fleet spreads out.
#[derive(Debug, Clone)]
pub struct Backoff {
    first: Duration,
    limit: Duration,
    jitter: RangeInclusive<f64>,
    ceiling: Duration,
}

impl Backoff {
    /// For a master that does not answer. The jitter leaves time to sign in within `limit`.
    pub fn reconnection(first: Duration, limit: Duration, randomize: bool) -> Self {
        Self::new(first, limit, if randomize { 0.3..=0.8 } else { 1.0..=1.0 })
    }

    /// For a master that answers and does not let the minion in.
    pub fn acceptance(first: Duration, limit: Duration) -> Self {
        Self::new(first, limit, 0.8..=1.0)
    }

    fn new(first: Duration, limit: Duration, jitter: RangeInclusive<f64>) -> Self {
        let first = first.max(SHORTEST_WAIT);
        Self { first, limit: limit.max(first), jitter, ceiling: first }
    }

    /// The next wait, for a `chance` from 0 to 1.
    pub fn next(&mut self, chance: f64) -> Duration {
        let (low, high) = (self.jitter.start(), self.jitter.end());
        let wait = self.ceiling.mul_f64(low + (high - low) * chance);
        self.ceiling = (self.ceiling * 2).min(self.limit);
        wait
    }

    pub fn reset(&mut self) {
        self.ceiling = self.first;
    }
}

/// Limits the sign-ins that forgeable messages cause: three at once, then one every five seconds.
#[derive(Default)]
pub struct Throttle {
    paid_until: Option<Instant>,
}

impl Throttle {
    const BURST: u32 = 3;
    const SPACING: Duration = Duration::from_secs(5);

    /// Books a turn, and says how long to wait for it.
    pub fn book(&mut self, now: Instant) -> Duration {
        let paid_until = self.paid_until.map_or(now, |until| until.max(now)) + Self::SPACING;
        self.paid_until = Some(paid_until);
        (paid_until - now).saturating_sub(Self::SPACING * Self::BURST)
    }
}

/// Remembers recent complaints, so that a lasting fault does not fill the log.
#[derive(Default)]
pub struct Complaints(Vec<String>);

impl Complaints {
    const REMEMBERED: usize = 16;

    /// Logs a complaint as a warning the first time, and at debug level after that.
    pub fn log(&mut self, complaint: &str) {
        let level = if self.is_news(complaint) { log::Level::Warn } else { log::Level::Debug };
        log::log!(level, "{complaint}");
    }

    /// Once the memory is full nothing is news: a peer may be varying its faults on purpose.
    fn is_news(&mut self, complaint: &str) -> bool {
        let news = self.0.len() < Self::REMEMBERED && self.0.iter().all(|old| old != complaint);
        if news {
            self.0.push(complaint.to_owned());
        }
        news
    }

    pub fn forget(&mut self) {
        self.0 = Vec::new();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    fn waits(backoff: &mut Backoff, chance: f64) -> [u64; 6] {
        backoff.reset();
        [(); 6].map(|()| (backoff.next(chance).as_secs_f64() * 1000.0).round() as u64)
    }

    #[test]
    fn reconnection_doubles_and_stays_under_its_limit() {
        let mut backoff = Backoff::reconnection(SECOND, 10 * SECOND, true);
        assert_eq!(waits(&mut backoff, 0.0), [300, 600, 1200, 2400, 3000, 3000]);
        assert_eq!(waits(&mut backoff, 1.0), [800, 1600, 3200, 6400, 8000, 8000]);
        let mut fixed = Backoff::reconnection(SECOND, 4 * SECOND, false);
        assert_eq!(waits(&mut fixed, 0.0), [1000, 2000, 4000, 4000, 4000, 4000]);
    }

    #[test]
    fn acceptance_grows_only_with_a_limit_and_never_spins() {
        assert_eq!(waits(&mut Backoff::acceptance(SECOND, Duration::ZERO), 1.0), [1000; 6]);
        assert_eq!(waits(&mut Backoff::acceptance(Duration::ZERO, Duration::ZERO), 1.0), [100; 6]);
    }

    #[test]
    fn a_flood_of_hints_is_spaced_out_and_then_forgotten() {
        let (mut throttle, start) = (Throttle::default(), Instant::now());
        assert_eq!([(); 5].map(|()| throttle.book(start).as_secs()), [0, 0, 0, 5, 10]);
        assert_eq!([(); 4].map(|()| throttle.book(start + 999 * SECOND).as_secs()), [0, 0, 0, 5]);
    }

    #[test]
    fn a_complaint_is_news_once() {
        let mut complaints = Complaints::default();
        assert_eq!(["a", "b", "a"].map(|text| complaints.is_news(text)), [true, true, false]);
        assert_eq!((0..100).filter(|n| complaints.is_news(&n.to_string())).count(), 14);
        complaints.forget();
        assert!(complaints.is_news("a"));
    }
}
