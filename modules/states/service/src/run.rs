//! Whether a service runs.

use pinch_sdk::prelude::*;

use crate::boot::{self, Left};
use crate::mask::unmasked;
use crate::provider::{Delay, Service, SystemdOptions, provides};
use crate::watch::Reaction;

#[derive(ArgumentGroup)]
pub struct Wanted {
    name: String,
    /// Whether it starts at boot. By default that is left as it is.
    enable: Option<bool>,
    /// Without systemd: a regular expression that finds its process's command line.
    sig: Option<String>,
    /// Seconds to wait after starting or stopping it, before looking at the result.
    #[arg(default = ())]
    init_delay: Delay,
    /// Refused: `enable` is meant.
    #[arg(keyword)]
    enabled: Provided<Value>,
    #[arg(group)]
    options: SystemdOptions,
}

impl Wanted {
    /// The outcome, where it is settled without a look at the service.
    fn foregone(&self, sys: &Inspect) -> Result<Option<Plan>> {
        if self.enabled.0.is_some() {
            bail!(
                r#"Service {} uses non-existent option "enabled".  Perhaps "enable" option was intended?"#,
                self.name
            );
        }
        let offline =
            provides(sys, "offline")? && sys.query("service.offline", list![])?.is_truthy();
        Ok(offline.then(|| Plan::keep("Running in OFFLINE mode. Nothing to do")))
    }
}

/// Keeps a service running. A `watch` restarts it, or reloads it with `reload`.
#[state(example = "ssh: {service.running: [enable: True, watch: [file: /etc/ssh/sshd_config]]}")]
pub fn running(
    sys: &Inspect,
    #[arg(group)] wanted: Wanted,
    #[arg(group)] _on_watch: Reaction,
) -> Result<Plan> {
    if let Some(plan) = wanted.foregone(sys)? {
        return Ok(plan);
    }
    let Wanted { name, enable, sig, init_delay, options, .. } = wanted;
    let service = Service::new(sys, name.clone(), sig, &options)?;
    let Some(is_running) = service.find(sys)? else { return Ok(service.awaited("started", false)) };
    let unmasking = match options.unmask {
        Some(true) => unmasked(sys, name.clone(), options.unmask_runtime == Some(true))?,
        _ => Plan::keep(""),
    };
    if !is_running {
        let forecast = lines(format!("Service {name} is set to start"), unmasking.forecast());
        return Ok(Plan::change(forecast, move |sys| {
            let unmasked = unmasking.apply(sys)?;
            let done = start(sys, &service, enable, &init_delay)?;
            Ok(Done { comment: lines(done.comment, &unmasked), ..done })
        }));
    }
    let comment = format!("The service {name} is already running");
    let plan = leave(sys, &service, enable, lines(comment.clone(), unmasking.forecast()))?;
    if !unmasking.is_change() {
        return Ok(plan);
    }
    // A masked unit counts as disabled, so the rest is planned anew.
    Ok(Plan::with_forecast(plan.forecast().clone(), move |sys| {
        let comment = lines(comment, &unmasking.apply(sys)?);
        leave(sys, &service, enable, comment)?.apply(sys)
    }))
}

/// Keeps a service stopped. One that is not installed counts as stopped.
#[state(example = "bluetooth: {service.dead: [enable: False]}")]
pub fn dead(sys: &Inspect, #[arg(group)] wanted: Wanted) -> Result<Plan> {
    if let Some(plan) = wanted.foregone(sys)? {
        return Ok(plan);
    }
    let Wanted { name, enable, sig, init_delay, options, .. } = wanted;
    let service = Service::new(sys, name.clone(), sig, &options)?;
    match service.find(sys)? {
        None => Ok(service.awaited("stopped", true)),
        Some(false) => leave(sys, &service, enable, format!("The service {name} is already dead")),
        Some(true) => Ok(Plan::change(format!("Service {name} is set to be killed"), move |sys| {
            stop(sys, &service, enable, &init_delay)
        })),
    }
}

/// The plan for a service that needs neither starting nor stopping.
fn leave(sys: &Inspect, service: &Service, enable: Option<bool>, comment: String) -> Result<Plan> {
    match enable {
        Some(enable) if enable != service.is(sys, "enabled")? => {
            boot::set(sys, service, enable, Left::Untouched, Done::new(""))
        }
        _ => Ok(Plan::keep(comment)),
    }
}

fn start(sys: &Modify, service: &Service, enable: Option<bool>, delay: &Delay) -> Result<Done> {
    let name = &service.name;
    let failed = Done::failed(format!("Service {name} failed to start"));
    if !service.tell(sys, "start")? {
        return then_enable(sys, service, enable, Left::Dead, failed);
    }
    delay.wait(sys)?;
    let mut done = if service.is_running(sys)? {
        let started =
            Done::new(format!("Started service {name}")).with_changes(map! { name => true });
        then_enable(sys, service, enable, Left::Running, started)?
    } else {
        then_enable(sys, service, enable, Left::Dead, failed)?
    };
    if delay.seconds.is_truthy() {
        done.comment += &format!("\nDelayed return for {} seconds", delay.seconds);
    }
    Ok(done)
}

fn stop(sys: &Modify, service: &Service, enable: Option<bool>, delay: &Delay) -> Result<Done> {
    let name = &service.name;
    if service.tell(sys, "stop")? {
        delay.wait(sys)?;
        if !service.is_running(sys)? {
            let killed = Done::new(format!("Service {name} was killed"))
                .with_changes(map! { name => false });
            return then_enable(sys, service, enable, Left::Dead, killed);
        }
    }
    then_enable(
        sys,
        service,
        enable,
        Left::Running,
        Done::failed(format!("Service {name} failed to die")),
    )
}

fn then_enable(
    sys: &Modify,
    service: &Service,
    enable: Option<bool>,
    left: Left,
    so_far: Done,
) -> Result<Done> {
    match enable {
        Some(enable) => boot::set(sys, service, enable, left, so_far)?.apply(sys),
        None => Ok(so_far),
    }
}

/// Adds the comment of another outcome, if it has one.
fn lines(comment: String, other: &Done) -> String {
    if other.comment.is_empty() { comment } else { format!("{comment}\n{}", other.comment) }
}
