//! One job's progress through time.
//!
//! Intervals count uptime, which never jumps. Everything else follows the wall clock, which does:
//! a small jump neither loses nor repeats a run, and after a large one the plan is made afresh.

#[cfg(test)]
mod tests;

use crate::calendar::Local;
use crate::rules::{Rules, Splay, Trigger};

/// A jump of more seconds than this means that the clock was simply wrong.
const CORRECTION: f64 = 3.0 * 3600.0;
/// A job that runs every hour waits out a step back of up to this, and goes on after a longer one.
const BRIEF_STEP: f64 = 60.0;
/// The two clocks are not read at quite the same moment.
const JITTER: f64 = 0.5;

/// Both in seconds.
#[derive(Debug, Clone, Copy)]
pub struct Now {
    pub uptime: f64,
    /// As a [`Local`], with its fraction.
    pub wall: f64,
}

impl Now {
    fn second(self) -> Local {
        self.wall.floor() as Local
    }

    fn skew(self) -> f64 {
        self.wall - self.uptime
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Run,
    Skip(Skip),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Skip {
    NotInRange,
    InSkipRange,
    Explicit,
    UntilPassed,
    AfterNotPassed,
}

impl Skip {
    /// Salt's word for it.
    pub fn reason(self) -> &'static str {
        match self {
            Self::NotInRange => "not_in_range",
            Self::InSkipRange => "in_skip_range",
            Self::Explicit => "skip_explicit",
            Self::UntilPassed => "until_passed",
            Self::AfterNotPassed => "after_not_passed",
        }
    }

    pub fn runs_skip_function(self) -> bool {
        !matches!(self, Self::UntilPassed | Self::AfterNotPassed)
    }
}

/// When a timer next has something to do, by each of the clocks.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Wake {
    pub uptime: Option<f64>,
    pub wall: Option<Local>,
}

pub struct Timer {
    rules: Rules,
    /// The wall clock less the uptime, when last seen.
    skew: f64,
    starting: bool,
    /// The next regular run, before its splay: by uptime for an interval, else by the wall clock.
    beat: Option<f64>,
    slot: Option<Local>,
    splay: u32,
    /// The next of `run_explicit`.
    extra: Option<Local>,
    /// A run that waits for the edge of a range.
    deferred: Option<Local>,
    /// When the wall clock last made the job due.
    last_due: Option<Local>,
    chance: u64,
}

fn first<T: Ord>(times: impl IntoIterator<Item = Option<T>>) -> Option<T> {
    times.into_iter().flatten().min()
}

impl Timer {
    /// `seed` decides the splays.
    pub fn new(rules: Rules, now: Now, seed: u64) -> Self {
        let by_default = rules.interval().is_some();
        let starting = rules.run_on_start.unwrap_or(by_default) && rules.trigger != Trigger::Never;
        let mut timer = Self {
            starting: starting && rules.enabled,
            rules,
            skew: now.skew(),
            beat: None,
            slot: None,
            splay: 0,
            extra: None,
            deferred: None,
            last_due: None,
            chance: seed,
        };
        timer.plan_regular(now.uptime, now.second());
        timer.plan_extra(now.second());
        timer
    }

    pub fn rules(&self) -> &Rules {
        &self.rules
    }

    /// Takes new rules without starting over: an interval keeps its phase.
    pub fn revise(&mut self, rules: Rules, now: Now) {
        let old = std::mem::replace(&mut self.rules, rules);
        self.starting &= self.rules.enabled;
        if old.trigger != self.rules.trigger || old.splay != self.rules.splay {
            self.plan_regular(now.uptime, now.second());
        }
        if !old.enabled {
            // Nothing has looked at it meanwhile, and what it has missed is not made up for.
            (self.skew, self.deferred) = (now.skew(), None);
            self.slot = self.rules.trigger.next_after(now.second());
            self.beat = self.beat.zip(self.rules.interval()).map(|(beat, interval)| {
                beat + ((now.uptime - beat) / interval).ceil().max(0.0) * interval
            });
        }
        if !old.enabled || old.extra_times != self.rules.extra_times {
            self.plan_extra(now.second());
        }
    }

    /// Says what to do if the job is due, and moves on. However late it is, that is one run.
    pub fn advance(&mut self, now: Now) -> Option<Verdict> {
        if !self.rules.enabled {
            return None;
        }
        self.follow_clock(now);
        let (second, splay) = (now.second(), self.splay);
        let planned = self.next_regular(now);
        let beat = self.beat.map(|beat| beat + f64::from(splay)).filter(|at| *at <= now.uptime);
        let has_come = |time: Option<Local>| time.is_some_and(|time| time <= second);
        let by_slot = has_come(self.slot.map(|slot| slot + i64::from(splay)));
        let (by_extra, by_deferral) = (has_come(self.extra), has_come(self.deferred));
        let starting = std::mem::take(&mut self.starting);
        let is_regular = beat.is_some() || by_slot;
        if !(is_regular || by_extra || by_deferral || starting) {
            return None;
        }
        if by_slot || by_extra {
            self.last_due = Some(second);
        }
        if is_regular || (by_deferral && self.beat.is_some()) {
            // From when it was due, so that the time taken to wake does not add up.
            let on_time = beat.filter(|beat| now.uptime - beat < JITTER);
            self.plan_regular(on_time.unwrap_or(now.uptime), second);
        }
        self.plan_extra(second);
        self.deferred = None;
        if starting && self.rules.run_on_start == Some(true) {
            return Some(Verdict::Run);
        }
        let named = planned.filter(|_| is_regular && !by_extra);
        let is_skipped = named.is_some_and(|planned| {
            let is_named = |time: Local| self.rules.skipped_times.contains(&time);
            // An interval's time may round to either second.
            let slack = i64::from(beat.is_some());
            (planned - slack..=planned + slack)
                .any(|at| is_named(at) || is_named(at + i64::from(splay)))
        });
        Some(self.obstacle(second, is_skipped).map_or(Verdict::Run, Verdict::Skip))
    }

    pub fn wake(&self) -> Wake {
        if !self.rules.enabled {
            return Wake::default();
        }
        let beat = self.beat.map(|beat| beat + f64::from(self.splay));
        let slot = self.slot.map(|slot| slot + i64::from(self.splay));
        Wake {
            uptime: if self.starting { Some(0.0) } else { beat },
            wall: first([slot, self.extra, self.deferred]),
        }
    }

    /// Whether a jump of the clock may change [`Timer::wake`].
    pub fn follows_wall_clock(&self) -> bool {
        let has_dates = !matches!(self.rules.trigger, Trigger::Never | Trigger::Every(_));
        self.rules.enabled
            && (has_dates || !self.rules.extra_times.is_empty() || self.deferred.is_some())
    }

    /// The next regular run, before its splay.
    pub fn next_regular(&self, now: Now) -> Option<Local> {
        self.slot.or(self.beat.map(|beat| (beat + now.skew()).floor() as Local))
    }

    /// The seconds by which the next regular run is delayed.
    pub fn splay(&self) -> u32 {
        self.splay
    }

    pub fn is_starting(&self) -> bool {
        self.starting
    }

    fn obstacle(&mut self, now: Local, is_skipped: bool) -> Option<Skip> {
        let rules = &self.rules;
        if rules.until.and_then(|until| until.read_at(now)).is_some_and(|until| until <= now) {
            Some(Skip::UntilPassed)
        } else if rules.after.and_then(|after| after.read_at(now)).is_some_and(|at| at > now) {
            Some(Skip::AfterNotPassed)
        } else if is_skipped {
            Some(Skip::Explicit)
        } else if let Some(range) = rules.range.filter(|range| !range.contains(now)) {
            self.deferred = range.next_edge(now).filter(|_| self.beat.is_some());
            Some(Skip::NotInRange)
        } else if let Some(range) = rules.skip_range.filter(|range| range.contains(now)) {
            self.deferred = range.next_edge(now).filter(|_| rules.run_after_skip_range);
            Some(Skip::InSkipRange)
        } else {
            None
        }
    }

    fn follow_clock(&mut self, now: Now) {
        let jump = now.skew() - std::mem::replace(&mut self.skew, now.skew());
        let present = now.second() - 1;
        if jump.abs() > CORRECTION {
            let is_spent =
                matches!(self.rules.trigger, Trigger::Once(_)) && self.last_due.is_some();
            self.slot = self.rules.trigger.next_after(present).filter(|_| !is_spent);
            self.plan_extra(present);
            self.deferred = None;
            self.last_due = self.last_due.filter(|_| is_spent);
        } else if jump < -JITTER {
            let is_hourly = matches!(&self.rules.trigger, Trigger::Cron(it) if it.names_no_hour());
            let done = self.last_due.filter(|_| !is_hourly || -jump <= BRIEF_STEP);
            let from = done.map_or(present, |done| done.max(present));
            self.slot = first([self.slot, self.rules.trigger.next_after(from)]);
        }
    }

    fn plan_regular(&mut self, uptime: f64, wall: Local) {
        self.beat = self.rules.interval().map(|interval| uptime + interval);
        self.slot = self.rules.trigger.next_after(wall);
        // A linear congruential generator, whose high bits are even enough for spreading load.
        self.chance = self.chance.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        let Splay(least, most) = self.rules.splay;
        self.splay = least + ((self.chance >> 32) % (u64::from(most - least) + 1)) as u32;
    }

    fn plan_extra(&mut self, after: Local) {
        self.extra = self.rules.extra_times.iter().copied().filter(|time| *time > after).min();
    }
}
