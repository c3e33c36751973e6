//! The ages of files, on a device whose clock may be set at any moment.

use std::sync::OnceLock;
use std::time::{Duration, Instant, SystemTime};

/// The present, by the clock and by the clock as it would be had nobody set it since the start.
#[derive(Clone, Copy)]
pub struct Now {
    wall: SystemTime,
    steady: SystemTime,
}

impl Now {
    /// The first call sets the start.
    pub fn read() -> Self {
        static START: OnceLock<(SystemTime, Instant)> = OnceLock::new();
        let (wall_at_start, start) = *START.get_or_init(|| (SystemTime::now(), Instant::now()));
        Self { wall: SystemTime::now(), steady: wall_at_start + start.elapsed() }
    }

    /// The lesser age that the two clocks give, so that no jump makes a file old.
    pub fn age_of(self, time: SystemTime) -> Duration {
        // The kernel's stamps, and the two readings, are a little apart.
        const SLACK: Duration = Duration::from_secs(2);
        let by_wall = self.wall.duration_since(time).unwrap_or_default();
        match (self.steady + SLACK).duration_since(time) {
            Ok(by_steady) => by_steady.min(by_wall),
            // It was written after a jump forward.
            Err(_) => by_wall,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_jump_of_the_clock_makes_a_file_older() {
        const YEAR: u64 = 365 * 86_400;
        let at = |seconds| SystemTime::UNIX_EPOCH + Duration::from_secs(seconds);
        for (wall, steady, written, age) in [
            (9000, 9000, 1000, 8000),
            // Set from 1970, with a file from before that and one from after.
            (56 * YEAR, 600, 100, 502),
            (56 * YEAR, 600, 56 * YEAR - 90_000, 90_000),
            // Set an hour back.
            (5400, 9000, 5000, 400),
            (5400, 9000, 8000, 0),
        ] {
            let now = Now { wall: at(wall), steady: at(steady) };
            assert_eq!(now.age_of(at(written)).as_secs(), age);
        }
    }
}
