//! The two clocks, and sleeping until either shows a time.

use std::os::fd::OwnedFd;
use std::time::Duration;

use pinch_sdk::clock;
use pinch_timetable::{Local, Now, Wake};
use rustix::time::{
    ClockId, Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags, Timespec, clock_gettime,
    timerfd_create, timerfd_settime,
};
use smol::{Async, Timer, future};

/// Summer time cannot both begin and end within this many seconds.
const LONGEST_SLEEP: f64 = 30.0 * 86_400.0;
/// The timer that notices jumps must be set to something.
const YEAR: i64 = 365 * 86_400;

pub fn now() -> Now {
    let (uptime, utc) = (clock_gettime(ClockId::Monotonic), clock::now().as_secs_f64());
    Now { uptime: uptime.tv_sec as f64 + uptime.tv_nsec as f64 / 1e9, wall: utc + zone_offset(utc) }
}

/// The seconds by which local time is ahead of UTC at that moment.
fn zone_offset(utc: f64) -> f64 {
    let hhmm: i32 = clock::local_time("%z", utc as i64).parse().unwrap_or(0);
    f64::from(hhmm / 100 * 3600 + hhmm % 100 * 60)
}

/// The seconds until the wall clock shows `time`, or until it changes to or from summer time.
fn seconds_until(time: Local, utc: f64, zone_offset: impl Fn(f64) -> f64) -> f64 {
    let offset = zone_offset(utc);
    let (mut early, mut late) = (0.0, (time as f64 - utc - offset).min(LONGEST_SLEEP));
    if late > 0.0 && zone_offset(utc + late) != offset {
        while late - early > 0.1 {
            let middle = f64::midpoint(early, late);
            *(if zone_offset(utc + middle) == offset { &mut early } else { &mut late }) = middle;
        }
    }
    late
}

#[derive(Default)]
pub struct Alarm {
    /// Readable once the wall clock has been set.
    jumps: Option<Async<OwnedFd>>,
}

impl Alarm {
    pub fn watch_for_jumps(&mut self, wanted: bool) {
        if !wanted {
            self.jumps = None;
        } else if self.jumps.is_none() {
            let complain = |error: &std::io::Error| {
                log::warn!("The scheduler will be late to notice a change of the clock: {error}");
            };
            self.jumps = jump_detector().inspect_err(complain).ok();
        }
    }

    /// Ends at the first of `wakes`, or when the clock is set.
    pub async fn wait(&mut self, wakes: Vec<Wake>) {
        let by_uptime = wakes.iter().filter_map(|wake| wake.uptime).reduce(f64::min);
        let by_wall = wakes.into_iter().filter_map(|wake| wake.wall).min();
        let delays = [
            by_uptime.map(|uptime| uptime - now().uptime),
            by_wall.map(|time| seconds_until(time, clock::now().as_secs_f64(), zone_offset)),
        ];
        let due = async {
            match delays.into_iter().flatten().reduce(f64::min) {
                // A little over, so that rounding does not make two wake-ups of one.
                Some(delay) => Timer::after(Duration::from_secs_f64(delay.max(0.0) + 0.001)).await,
                None => future::pending().await,
            };
        };
        let jumped = async {
            let Some(jumps) = &self.jumps else { return future::pending().await };
            let _same_either_way = jumps.readable().await;
            self.jumps = None;
        };
        future::or(due, jumped).await;
    }
}

fn jump_detector() -> std::io::Result<Async<OwnedFd>> {
    let timer = timerfd_create(TimerfdClockId::Realtime, TimerfdFlags::CLOEXEC)?;
    let it_value = Timespec { tv_sec: clock_gettime(ClockId::Realtime).tv_sec + YEAR, tv_nsec: 0 };
    let flags = TimerfdTimerFlags::ABSTIME | TimerfdTimerFlags::CANCEL_ON_SET;
    timerfd_settime(&timer, flags, &Itimerspec { it_interval: Timespec::default(), it_value })?;
    Async::new(timer)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sleep_ends_where_summer_time_begins_or_ends() {
        for change in [3600.0, -3600.0] {
            let zone = |utc| if utc < 5000.0 { 7200.0 } else { 7200.0 + change };
            assert_eq!(seconds_until(7200 + 4000, 1000.0, zone), 3000.0);
            assert!((4000.0..4000.2).contains(&seconds_until(7200 + 9000, 1000.0, zone)));
        }
    }
}
