//! Starting and stopping.

use pinch_sdk::prelude::*;

use crate::boot::Unmasking;
use crate::systemctl::Systemctl;
use crate::unit::Unit;

/// Starts a unit.
#[function(example = "service.start ssh")]
pub fn start(
    sys: &Modify,
    name: String,
    /// Returns without waiting for systemd to finish.
    #[arg(default = false)]
    no_block: bool,
    #[arg(group)] unmasking: Unmasking,
) -> Result<bool> {
    act(sys, "start", &Unit::new(&name), no_block, unmasking)
}

/// Stops a unit. By default it waits, unless the unit is the agent's own.
#[function(example = "service.stop bluetooth")]
pub fn stop(sys: &Modify, name: String, no_block: Option<bool>) -> Result<bool> {
    let unit = Unit::new(&name);
    unit.refresh(sys)?;
    let no_block = no_block.unwrap_or(unit.is_the_agent());
    Systemctl::new("stop").option_if(no_block, "--no-block").attempt(sys, &unit)
}

/// Restarts a unit. By default it waits, unless the unit is the agent's own.
#[function(example = "service.restart ssh")]
pub fn restart(
    sys: &Modify,
    name: String,
    no_block: Option<bool>,
    #[arg(group)] unmasking: Unmasking,
) -> Result<bool> {
    let unit = Unit::new(&name);
    act(sys, "restart", &unit, no_block.unwrap_or(unit.is_the_agent()), unmasking)
}

/// Makes a service read its configuration again.
#[function(example = "service.reload ssh")]
pub fn reload(
    sys: &Modify,
    name: String,
    #[arg(default = false)] no_block: bool,
    #[arg(group)] unmasking: Unmasking,
) -> Result<bool> {
    act(sys, "reload", &Unit::new(&name), no_block, unmasking)
}

/// Reloads a running service, or restarts one that cannot reload.
#[function(example = "service.force_reload ssh")]
pub fn force_reload(
    sys: &Modify,
    name: String,
    #[arg(default = true)] no_block: bool,
    #[arg(group)] unmasking: Unmasking,
) -> Result<bool> {
    act(sys, "force-reload", &Unit::new(&name), no_block, unmasking)
}

fn act(
    sys: &Modify,
    verb: &str,
    unit: &Unit,
    no_block: bool,
    unmasking: Unmasking,
) -> Result<bool> {
    unit.refresh(sys)?;
    unmasking.apply(sys, unit, None)?;
    Systemctl::new(verb).option_if(no_block, "--no-block").change(sys, unit)
}
