//! The steps from one agent to the other, and back if the new one does not sign in.
//!
//! What starts at boot changes only once the new agent has proved itself, so a power cut at any
//! point leaves one that works. Each step may be repeated, so the whole can be run again.

use std::fmt::{self, Display};
use std::time::Duration;

use pinch_sdk::Result;

/// How long the old agent must be idle, and the new one signed in, before that is believed.
const STEADY: Duration = Duration::from_secs(5);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Agent {
    Pinch,
    Stock,
}

impl Agent {
    pub fn other(self) -> Self {
        match self {
            Self::Pinch => Self::Stock,
            Self::Stock => Self::Pinch,
        }
    }
}

impl Display for Agent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Pinch { "Pinch" } else { "the stock minion" })
    }
}

pub trait Device {
    /// Whether it has a job to run, or a return to send.
    fn is_busy(&mut self, agent: Agent) -> bool;
    fn is_signed_in(&mut self, agent: Agent) -> bool;
    /// Stops the other agent, and starts this one.
    fn switch_to(&mut self, agent: Agent) -> Result<()>;
    /// Makes this the one agent that starts at boot.
    fn settle_on(&mut self, agent: Agent) -> Result<()>;
    /// Lets a moment pass, and returns how long that was.
    fn pause(&mut self) -> Duration;
}

#[derive(Debug, PartialEq, Eq)]
pub enum Outcome {
    Done,
    /// The old agent is in charge, for this reason.
    Kept(String),
}

/// An error means that neither agent is known to be in charge, and that this must be run again.
pub fn hand_over(device: &mut impl Device, new: Agent, deadline: Duration) -> Result<Outcome> {
    let old = new.other();
    // Stopping the stock minion kills its jobs. Pinch finishes its own, and may be being left
    // because one of them is stuck.
    let patience = Duration::from_secs(if old == Agent::Stock { 3600 } else { 30 });
    if !holds_within(device, patience, |device| !device.is_busy(old)) && old == Agent::Stock {
        return Ok(Outcome::Kept(format!("{old} was still running jobs after an hour")));
    }
    let Err(error) = try_out(device, new, deadline) else { return Ok(Outcome::Done) };
    device.switch_to(old)?;
    // On a disk that cannot be written this fails too, but then nothing has changed either.
    let unsettled = device.settle_on(old).err().map(|error| format!("; also, {error}"));
    Ok(Outcome::Kept(format!("{error}{}", unsettled.unwrap_or_default())))
}

fn try_out(device: &mut impl Device, new: Agent, deadline: Duration) -> Result<()> {
    device.switch_to(new)?;
    if !holds_within(device, deadline, |device| device.is_signed_in(new)) {
        pinch_sdk::bail!("{new} did not sign in within {} s", deadline.as_secs());
    }
    device.settle_on(new)
}

/// Whether `condition` becomes true within `limit`, and then stays so.
fn holds_within<D: Device>(
    device: &mut D,
    limit: Duration,
    condition: impl Fn(&mut D) -> bool,
) -> bool {
    let (mut now, mut since) = (Duration::ZERO, None);
    loop {
        since = condition(device).then(|| since.unwrap_or(now));
        match since {
            Some(since) if now - since >= STEADY => return true,
            None if now >= limit => return false,
            _ => now += device.pause(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Agent::{Pinch, Stock};
    use super::*;

    /// Its agents' conduct is a function of the second.
    struct Script {
        second: u64,
        busy: fn(u64) -> bool,
        signed_in: fn(u64) -> bool,
        failing: &'static [&'static str],
        steps: Vec<String>,
    }

    impl Script {
        fn new(busy: fn(u64) -> bool, signed_in: fn(u64) -> bool) -> Self {
            Self { second: 0, busy, signed_in, failing: &[], steps: Vec::new() }
        }

        fn step(&mut self, step: String) -> Result<()> {
            self.steps.push(format!("{step} at {}", self.second));
            if self.failing.contains(&step.as_str()) {
                pinch_sdk::bail!("cannot {step}");
            }
            Ok(())
        }

        fn run(mut self, new: Agent) -> (Result<Outcome>, String) {
            (hand_over(&mut self, new, Duration::from_secs(60)), self.steps.join(", "))
        }
    }

    impl Device for Script {
        fn is_busy(&mut self, _: Agent) -> bool {
            (self.busy)(self.second)
        }
        fn is_signed_in(&mut self, _: Agent) -> bool {
            (self.signed_in)(self.second)
        }
        fn switch_to(&mut self, agent: Agent) -> Result<()> {
            self.step(format!("start {agent:?}"))
        }
        fn settle_on(&mut self, agent: Agent) -> Result<()> {
            self.step(format!("enable {agent:?}"))
        }
        fn pause(&mut self) -> Duration {
            self.second += 1;
            Duration::from_secs(1)
        }
    }

    fn kept(reason: &str) -> Result<Outcome> {
        Ok(Outcome::Kept(reason.into()))
    }

    #[test]
    fn it_waits_for_the_last_job_and_changes_the_boot_last() {
        let (outcome, steps) = Script::new(|at| at < 10 || at == 12, |at| at >= 30).run(Pinch);
        assert_eq!(outcome, Ok(Outcome::Done));
        assert_eq!(steps, "start Pinch at 18, enable Pinch at 35");
    }

    #[test]
    fn an_agent_that_never_stays_signed_in_is_replaced() {
        for signed_in in [|_| false, |at| at % 5 != 0] {
            let (outcome, steps) = Script::new(|_| false, signed_in).run(Pinch);
            assert_eq!(outcome, kept("Pinch did not sign in within 60 s"));
            assert_eq!(steps, "start Pinch at 5, start Stock at 65, enable Stock at 65");
        }
    }

    #[test]
    fn a_sign_in_at_the_deadline_counts() {
        assert_eq!(Script::new(|_| false, |at| at >= 65).run(Pinch).0, Ok(Outcome::Done));
    }

    #[test]
    fn an_endless_job_holds_back_a_takeover_but_not_its_undoing() {
        let (outcome, steps) = Script::new(|_| true, |_| true).run(Pinch);
        assert_eq!(outcome, kept("the stock minion was still running jobs after an hour"));
        assert_eq!(steps, "");
        let (outcome, steps) = Script::new(|_| true, |_| true).run(Stock);
        assert_eq!(outcome, Ok(Outcome::Done));
        assert_eq!(steps, "start Stock at 30, enable Stock at 35");
    }

    #[test]
    fn a_failed_step_leads_back() {
        let run = |failing| Script { failing, ..Script::new(|_| false, |_| true) }.run(Pinch).0;
        assert_eq!(run(&["start Pinch"]), kept("cannot start Pinch"));
        assert_eq!(
            run(&["enable Pinch", "enable Stock"]),
            kept("cannot enable Pinch; also, cannot enable Stock")
        );
        assert!(run(&["start Pinch", "start Stock"]).is_err());
    }
}
