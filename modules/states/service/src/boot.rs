//! Whether a service starts at boot.

use pinch_sdk::ErrorKind;
use pinch_sdk::prelude::*;

use crate::provider::{Service, SystemdOptions};

/// What the state has done about the running service, which the comment repeats.
#[derive(Clone, Copy)]
pub enum Left {
    Untouched,
    Running,
    Dead,
}

/// Makes a service start at boot, without starting it now.
#[state(example = "ssh: service.enabled")]
pub fn enabled(sys: &Inspect, name: String, #[arg(group)] options: SystemdOptions) -> Result<Plan> {
    let service = Service::new(sys, name, None, &options)?;
    if !service.is(sys, "available")? {
        return Ok(service.awaited("enabled", false));
    }
    set(sys, &service, true, Left::Untouched, Done::new(""))
}

/// Keeps a service from starting at boot, without stopping it now.
#[state(example = "bluetooth: service.disabled")]
pub fn disabled(
    sys: &Inspect,
    name: String,
    #[arg(group)] options: SystemdOptions,
) -> Result<Plan> {
    let service = Service::new(sys, name, None, &options)?;
    if !service.is(sys, "available")? {
        return Ok(Plan::keep(service.unavailable()));
    }
    set(sys, &service, false, Left::Untouched, Done::new(""))
}

/// Enables or disables a service. `so_far` gives the result and changes to add to.
pub fn set(
    sys: &Inspect,
    service: &Service,
    enable: bool,
    left: Left,
    so_far: Done,
) -> Result<Plan> {
    let (verb, participle) = if enable { ("enable", "enabled") } else { ("disable", "disabled") };
    let condition = match left {
        Left::Untouched => "in the desired state",
        Left::Running => "running",
        Left::Dead => "dead",
    };
    let (service, name) = (service.clone(), service.name.clone());
    if service.is(sys, participle)? {
        let comment = format!("Service {name} is already {participle}, and is {condition}");
        return Ok(Done { comment, ..so_far }.into());
    }
    Ok(Plan::change(format!("Service {name} set to be {participle}"), move |sys| {
        let cause = match service.tell(sys, verb) {
            Ok(true) => {
                let comment = format!("Service {name} has been {participle}, and is {condition}");
                // A static unit is "disabled" without complaint, and stays as it was.
                let changed = service.is(sys, participle)?.then_some((&name, true));
                return Ok(Done { comment, changes: changed.into_iter().collect(), ..so_far });
            }
            Ok(false) => String::new(),
            Err(error) if error.kind == ErrorKind::Failed => {
                format!(". Additional information follows:\n\n{error}")
            }
            Err(error) => return Err(error),
        };
        Ok(Done { result: Some(false), comment: failure(&name, enable, left) + &cause, ..so_far })
    }))
}

fn failure(name: &str, enable: bool, left: Left) -> String {
    let goal = if enable { "start" } else { "not start" };
    let condition = match left {
        Left::Untouched => "but the service was already running",
        Left::Running if enable => "but the service is running",
        Left::Running => "and is running",
        Left::Dead => "and the service is dead",
    };
    format!("Failed when setting service {name} to {goal} at boot, {condition}")
}
