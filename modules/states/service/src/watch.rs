//! What a `watch` or a `listen` does to a service.

use pinch_sdk::prelude::*;

use crate::provider::{Delay, Service, SystemdOptions, provides};

#[derive(ArgumentGroup)]
pub struct Reaction {
    /// A `watch` reloads the service, in place of restarting it.
    #[arg(keyword, default = false)]
    reload: bool,
    /// With `reload`: restarts a service that cannot reload.
    #[arg(keyword, default = false)]
    force: bool,
    /// A `watch` calls `service.full_restart`, if there is one. Other restarts are full anyway.
    #[arg(keyword, default = false)]
    full_restart: bool,
}

impl Reaction {
    /// The function to call on a running service, and its verb in comments.
    fn choose(&self, sys: &Inspect) -> Result<(&'static str, &'static str)> {
        let choices = [
            (self.reload && self.force, "force_reload", "forcefully reload"),
            (self.reload, "reload", "reload"),
            (self.full_restart, "full_restart", "fully restart"),
        ];
        for (wanted, function, verb) in choices {
            if wanted && provides(sys, function)? {
                return Ok((function, verb));
            }
        }
        Ok(("restart", "restart"))
    }
}

/// Restarts, reloads or stops a service after a state that it watches has changed something.
#[state]
pub fn mod_watch(
    sys: &Inspect,
    name: String,
    /// The watching state's function.
    sfun: Option<String>,
    sig: Option<String>,
    #[arg(default = ())] init_delay: Delay,
    #[arg(group)] reaction: Reaction,
    #[arg(group)] options: SystemdOptions,
    #[arg(keywords)] _state_arguments: Map,
) -> Result<Plan> {
    let service = Service::new(sys, name, sig, &options)?;
    let (function, verb) = match sfun.as_deref().unwrap_or("None") {
        "dead" if service.is_running(sys)? => ("stop", "stop"),
        "dead" => return Ok(Plan::keep("Service is already stopped")),
        "running" if service.is_running(sys)? => reaction.choose(sys)?,
        "running" => ("start", "start"),
        other => bail!("Unable to trigger watch for service.{other}"),
    };
    let participle = if verb == "stop" { "stopped".into() } else { format!("{verb}ed") };
    Ok(Plan::change(format!("Service is set to be {participle}"), move |sys| {
        if function == "start" {
            // Clears away what a crash has left, such as a pid file.
            sys.call("service.stop", list![&service.name])?;
        }
        let succeeded = service.tell(sys, function)?;
        init_delay.wait(sys)?;
        let done = match succeeded {
            true => Done::new(format!("Service {participle}")),
            false => Done::failed(format!("Failed to {verb} the service")),
        };
        Ok(done.with_changes(map! { service.name => succeeded }))
    }))
}
