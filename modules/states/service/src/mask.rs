//! Whether a service can be started at all.

use pinch_sdk::prelude::*;

use crate::provider::provides;

/// Keeps a unit from being started at all. With `runtime`, that lasts until the next boot.
#[state(example = "bluetooth: service.masked")]
pub fn masked(sys: &Inspect, name: String, #[arg(default = false)] runtime: bool) -> Result<Plan> {
    set(sys, name, runtime, true)
}

/// Removes a unit's lasting mask, or its `runtime` one.
#[state(example = "hostapd: service.unmasked")]
pub fn unmasked(
    sys: &Inspect,
    name: String,
    #[arg(default = false)] runtime: bool,
) -> Result<Plan> {
    set(sys, name, runtime, false)
}

fn set(sys: &Inspect, name: String, runtime: bool, mask: bool) -> Result<Plan> {
    if !provides(sys, "masked")? {
        return Ok(Plan::fail("Service masking not available on this minion"));
    }
    let (verb, tense) = if mask { ("mask", "is") } else { ("unmask", "was") };
    let kind = if runtime { "runtime " } else { "" };
    let arguments = list![&name, runtime];
    if sys.query("service.masked", arguments.clone())?.is_truthy() == mask {
        return Ok(Plan::keep(format!("Service {name} {tense} already {kind}{verb}ed")));
    }
    let done = Done::new(format!("Service {name} was {kind}{verb}ed"));
    let done = done.changed(format!("{kind}masked"), !mask, mask);
    let changes = done.changes.clone();
    let plan = Plan::change(format!("Service {name} would be {kind}{verb}ed"), move |sys| {
        sys.call(&format!("service.{verb}"), arguments.clone())?;
        if sys.query("service.masked", arguments)?.is_truthy() != mask {
            bail!("Failed to {verb} service {name}");
        }
        Ok(done)
    });
    Ok(plan.predicting(changes))
}
