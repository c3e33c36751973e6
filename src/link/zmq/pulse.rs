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
