//! When to send a heartbeat, and when to call a connection dead. No IO.

use std::time::{Duration, Instant};

#[derive(Debug, PartialEq, Eq)]
pub enum Due {
    Nothing { until: Instant },
    Ping,
    Dead,
}

/// What has lately crossed a connection. Any byte is a sign of life, so that a heartbeat stuck
/// behind a long message on a slow link does not matter.
pub struct Pulse {
    heard: Instant,
    spoke: Instant,
    pinged: Instant,
    /// When part of a message, rather than a heartbeat, last moved.
    pub progressed: Instant,
    /// Set while our own side is not reading, when silence says nothing about the peer.
    pub is_deaf: bool,
    pub bytes_written: u64,
}

impl Pulse {
    pub fn new(now: Instant) -> Self {
        Self {
            heard: now,
            spoke: now,
            pinged: now,
            progressed: now,
            is_deaf: false,
            bytes_written: 0,
        }
    }

    pub fn hear(&mut self, now: Instant, is_progress: bool) {
        self.heard = now;
        if is_progress {
            self.progressed = now;
        }
    }

    pub fn speak(&mut self, now: Instant, bytes: usize) {
        self.spoke = now;
        self.bytes_written += bytes as u64;
    }

    /// Pings after `interval` of quiet in either direction, since the master also drops a mute
    /// peer, and gives up after twice that. A master that pings more often is never pinged.
    pub fn due(&mut self, now: Instant, interval: Duration) -> Due {
        if self.is_deaf {
            self.heard = now;
        }
        let death = self.heard + interval * 2;
        let ping = self.heard.min(self.spoke).max(self.pinged) + interval;
        if now >= death {
            Due::Dead
        } else if now >= ping {
            self.pinged = now;
            Due::Ping
        } else {
            Due::Nothing { until: ping.min(death) }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The seconds at which pings go out, and at which the link is given up, within 100 seconds.
    fn watch(mut traffic: impl FnMut(&mut Pulse, u64, Instant)) -> (Vec<u64>, Option<u64>) {
        let start = Instant::now();
        let (mut pulse, mut pings) = (Pulse::new(start), Vec::new());
        for second in 0..100 {
            let now = start + Duration::from_secs(second);
            traffic(&mut pulse, second, now);
            match pulse.due(now, Duration::from_secs(15)) {
                Due::Nothing { until } => assert!(until > now),
                Due::Ping => pings.push(second),
                Due::Dead => return (pings, Some(second)),
            }
        }
        (pings, None)
    }

    #[test]
    fn silence_gets_one_ping_and_then_ends_the_link() {
        assert_eq!(watch(|_, _, _| ()), (vec![15], Some(30)));
    }

    #[test]
    fn a_master_that_pings_is_not_pinged() {
        let outcome = watch(|pulse, second, now| {
            if second % 10 == 0 {
                pulse.hear(now, false);
                pulse.speak(now, 7);
            }
        });
        assert_eq!(outcome, (vec![], None));
    }

    #[test]
    fn a_long_download_or_a_full_backlog_keeps_both_sides_assured() {
        let assured = (vec![15, 30, 45, 60, 75, 90], None);
        assert_eq!(watch(|pulse, _, now| pulse.hear(now, true)), assured);
        assert_eq!(watch(|pulse, _, _| pulse.is_deaf = true), assured);
    }
}
