//! Calls to the `service` execution module about one service.

use std::time::Duration;

use pinch_sdk::message::Role;
use pinch_sdk::prelude::*;

/// What only systemd can honour.
#[derive(ArgumentGroup, Clone)]
pub struct SystemdOptions {
    /// Does not wait for systemd to finish.
    #[arg(keyword)]
    no_block: Option<bool>,
    /// First removes a lasting mask.
    #[arg(keyword)]
    pub unmask: Option<bool>,
    /// First removes a runtime mask.
    #[arg(keyword)]
    pub unmask_runtime: Option<bool>,
    /// The folder of another system to enable or disable it in.
    #[arg(keyword)]
    root: Option<String>,
}

impl SystemdOptions {
    fn given(&self) -> Map {
        let mut given = map! {
            "no_block" => self.no_block,
            "unmask" => self.unmask,
            "unmask_runtime" => self.unmask_runtime,
            "root" => self.root.clone(),
        };
        given.retain(|_, value| !value.is_null());
        given
    }
}

/// The options that each function of `systemd_service` takes.
fn options_of(function: &str) -> &'static [&'static str] {
    match function {
        "start" | "restart" | "reload" | "force_reload" => {
            &["no_block", "unmask", "unmask_runtime"]
        }
        "stop" => &["no_block"],
        "enable" => &["no_block", "unmask", "unmask_runtime", "root"],
        "disable" => &["no_block", "root"],
        "enabled" | "disabled" => &["root"],
        _ => &[],
    }
}

pub fn provides(sys: &Inspect, function: &str) -> Result<bool> {
    sys.exists(Role::Function, &format!("service.{function}"))
}

#[derive(Clone)]
pub struct Service {
    pub name: String,
    sig: Option<String>,
    options: Map,
}

impl Service {
    pub fn new(
        sys: &Inspect,
        name: String,
        sig: Option<String>,
        options: &SystemdOptions,
    ) -> Result<Self> {
        let mut options = options.given();
        if !options.is_empty() && !provides(sys, "systemctl_reload")? {
            for (option, _) in std::mem::take(&mut options) {
                sys.warn(format!("'{option}' is ignored for {name}: it needs systemd"));
            }
        }
        Ok(Self { name, sig, options })
    }

    /// Asks a question such as `enabled`.
    pub fn is(&self, sys: &Inspect, function: &str) -> Result<bool> {
        Ok(sys.query(&format!("service.{function}"), self.arguments(function))?.is_truthy())
    }

    /// Calls a function such as `start`, and tells whether it succeeded.
    pub fn tell(&self, sys: &Modify, function: &str) -> Result<bool> {
        Ok(sys.call(&format!("service.{function}"), self.arguments(function))?.is_truthy())
    }

    pub fn is_running(&self, sys: &Inspect) -> Result<bool> {
        Ok(sys.query("service.status", list![&self.name, self.sig.clone()])?.is_truthy())
    }

    /// Whether it runs, or `None` if there is no such service.
    pub fn find(&self, sys: &Inspect) -> Result<Option<bool>> {
        // One that runs is there, which spares the usual run a call. A `sig` may find anything.
        let running = self.is_running(sys)?;
        Ok(((running && self.sig.is_none()) || self.is(sys, "available")?).then_some(running))
    }

    /// The plan for a service that is not there. An earlier state may yet install it.
    pub fn awaited(&self, participle: &str, succeeds: bool) -> Plan {
        let forecast = format!(
            "Service {} not present; if created in this state run, it would have been {participle}",
            self.name
        );
        let outcome = Done { result: Some(succeeds), ..Done::new(self.unavailable()) };
        Plan::change(forecast, |_| Ok(outcome))
    }

    pub fn unavailable(&self) -> String {
        format!("The named service {} is not available", self.name)
    }

    fn arguments(&self, function: &str) -> Args {
        let taken = options_of(function).iter();
        let keywords = taken.filter_map(|option| Some((*option, self.options.get(*option)?)));
        Args::new(list![&self.name], keywords.collect())
    }
}

/// A pause after starting or stopping.
pub struct Delay {
    /// As it was written, for the comment.
    pub seconds: Value,
    duration: Duration,
}

impl FromValue for Delay {
    fn from_value(seconds: Value) -> Result<Self> {
        let duration = if seconds.is_truthy() { seconds.clone().parse()? } else { Duration::ZERO };
        Ok(Self { seconds, duration })
    }
}

impl Delay {
    pub fn wait(&self, sys: &Inspect) -> Result<()> {
        sys.sleep(self.duration)
    }
}
