//! `pinch takeover`: checks what it can, then leaves the handover to a unit of its own.

use std::io::IsTerminal;
use std::time::Duration;

use pinch_sdk::{Context, Map, Result, bail};

use super::display::print;
use super::options::{Common, Takeover};
use super::{check, load};
use crate::config::Config;
use crate::takeover::{self, Agent, Outcome, Services, WATCHER};

/// The watcher's exit status when the old agent stays in charge.
const KEPT: i32 = 3;

pub fn run(options: &Takeover) -> Result<i32> {
    let new = if options.undo { Agent::Stock } else { Agent::Pinch };
    if options.watch {
        return watch(new, Duration::from_secs(options.deadline.into()));
    }
    takeover::require_both()?;
    if takeover::is_in_charge(new)? {
        return print(&format!("Nothing to do: {new} is in charge.\n")).map(|()| 0);
    }
    if new == Agent::Pinch {
        review(options.yes)?;
    }
    let deadline = options.deadline.to_string();
    let mut arguments = vec!["takeover", "--watch", "--deadline", &deadline];
    arguments.extend(options.undo.then_some("--undo"));
    takeover::start_watcher(&arguments, KEPT)?;
    let old = new.other();
    print(&format!(
        "Handing over to {new} once {old} has returned its jobs.\n\
         Without a sign-in within {deadline} s, {old} comes back.\n\
         The outcome will be in `journalctl -u {WATCHER}`.\n"
    ))?;
    Ok(0)
}

fn review(agreed: bool) -> Result<()> {
    let common = Common::of_the_service();
    if check::run(&common)? != 0 {
        bail!("nothing was changed, as the check failed");
    }
    let findings = takeover::newly_disabled(&Config::load(&common.config_dir(), Map::new())?);
    findings.iter().try_for_each(|text| print(&format!("warning  disable lists: {text}\n")))?;
    if findings.is_empty() || agreed || confirm()? {
        return Ok(());
    }
    bail!("nothing was changed; take those entries out, or pass --yes to let them take effect")
}

fn confirm() -> Result<bool> {
    if !std::io::stdin().is_terminal() {
        return Ok(false);
    }
    print("Let these entries take effect? Type yes or no.\n")?;
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer).context("cannot read the answer")?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

fn watch(new: Agent, deadline: Duration) -> Result<i32> {
    let config = load(&Common::of_the_service(), Map::new()).ok();
    let (status, report) = match takeover::hand_over(&mut Services::new(config), new, deadline)? {
        Outcome::Done => (0, format!("Done: {new} is in charge.\n")),
        Outcome::Kept(why) => (KEPT, format!("Failed, so {} stays: {why}.\n", new.other())),
    };
    // Failing over a lost line would have systemd run the handover again.
    let _ = print(&report);
    Ok(status)
}
