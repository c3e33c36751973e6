//! The `beacon` states. As in Salt, their dry runs succeed, and only a modification has changes.

use pinch_sdk::prelude::*;

use crate::edit::{DISABLE, ENABLE, Switch, difference, in_pillar, objection};
use crate::register::Register;

/// Has a beacon running with exactly these settings.
#[state(example = "memusage: {beacon.present: [percent: 90%, interval: 60, save: True]}")]
pub fn present(
    sys: &Inspect,
    name: String,
    /// Also keeps the beacons over a restart, as `beacons.save` does.
    #[arg(default = false)]
    save: bool,
    /// The beacon's settings.
    #[arg(keywords)]
    settings: Map,
) -> Result<Plan> {
    let definition: Value =
        settings.into_iter().map(|(name, value)| map! { name => value }).collect();
    let register = Register::open(sys)?;
    let (doing, forecast, done) = match register.get(&name) {
        Some(old) if *old == definition => {
            let done = Done::new(format!("Job {name} in correct state"));
            return Ok(plan(register, name, None, save, done.clone(), done));
        }
        Some(_) if register.pillar.contains_key(name.as_str()) => {
            return Ok(Plan::fail(in_pillar("modify", &name)));
        }
        Some(old) => {
            let report =
                |comment: String| Done::new(comment).with_changes(difference(old, &definition));
            (
                "modifying",
                report(format!("Beacon: {name} would be modified.")),
                report(format!("Modifying {name} in beacons")),
            )
        }
        None => (
            "adding",
            Done::new(format!("Beacon: {name} would be added.")),
            Done::new(format!("Adding {name} to beacons")),
        ),
    };
    Ok(match objection(sys, &name, &definition, doing)? {
        Some(objection) => Plan::fail(objection),
        None => plan(register, name, Some(definition), save, forecast, done),
    })
}

/// Has no beacon of this name.
#[state(example = "memusage: beacon.absent")]
pub fn absent(sys: &Inspect, name: String, #[arg(default = false)] save: bool) -> Result<Plan> {
    let register = Register::open(sys)?;
    if register.pillar.contains_key(name.as_str()) {
        return Ok(Plan::fail(in_pillar("delete", &name)));
    }
    if register.get(&name).is_none() {
        let done = Done::new(format!("{name} not configured in beacons"));
        return Ok(plan(register, name, None, save, done.clone(), done));
    }
    let forecast = Done::new(format!("Beacon: {name} would be deleted."));
    let done = Done::new(format!("Removed {name} from beacons"));
    Ok(plan(register, name, Some(Value::Null), save, forecast, done))
}

fn plan(
    register: Register,
    name: String,
    definition: Option<Value>,
    save: bool,
    mut forecast: Done,
    mut done: Done,
) -> Plan {
    if save {
        forecast.comment += &format!("\nBeacon {name} would be saved");
        done.comment += &format!("\nBeacon {name} saved");
    }
    Plan::with_forecast(forecast, move |sys| {
        if let Some(definition) = definition {
            register.change(sys, map! { name => definition })?;
        }
        if save {
            Register::open(sys)?.save(sys)?;
        }
        Ok(done)
    })
}

/// Has a beacon enabled, if it is configured.
#[state(example = "memusage: beacon.enabled")]
pub fn enabled(sys: &Inspect, name: String) -> Result<Plan> {
    let (absent, done) =
        (format!("{name} not a configured beacon"), format!("Enabled {name} from beacons"));
    switched(sys, name, ENABLE, absent, done)
}

/// Has a beacon disabled, if it is configured.
#[state(example = "memusage: beacon.disabled")]
pub fn disabled(sys: &Inspect, name: String) -> Result<Plan> {
    let (absent, done) =
        (format!("Job {name} is not configured."), format!("Disabled beacon {name}."));
    switched(sys, name, DISABLE, absent, done)
}

fn switched(
    sys: &Inspect,
    name: String,
    switch: Switch,
    absent: String,
    done: String,
) -> Result<Plan> {
    let register = Register::open(sys)?;
    Ok(match register.get(&name) {
        None => Plan::keep(absent),
        // Marking it would restart it.
        Some(_) if register.is_enabled(&name) == switch.on => Plan::keep(done),
        Some(_) if register.pillar.contains_key(name.as_str()) => {
            Plan::fail(in_pillar(switch.verb, &name))
        }
        Some(_) => Plan::with_forecast(Done::new(switch.forecast(&name)), move |sys| {
            switch.one(sys, &name, false).map(|_| Done::new(done))
        }),
    })
}
