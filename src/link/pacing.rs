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
