//! The beacon `service`.
#![forbid(unsafe_code)]

use std::path::PathBuf;
use std::time::{Duration, Instant};

use pinch_beacon::{Beacon, Settings};
use pinch_sdk::prelude::*;

pinch_beacon::export!("service", Services);

struct Services(Vec<Service>);

struct Service {
    name: String,
    only_changes: bool,
    tells_at_start: bool,
    /// How long a change must last before it is told.
    delay: Duration,
    /// Only this state is told.
    only_when: Option<bool>,
    /// A file that the service removes when it stops cleanly.
    leftover: Option<PathBuf>,
    last: Option<Value>,
    untold_since: Option<Instant>,
}

impl Beacon for Services {
    fn new(settings: &mut Settings) -> Result<Self> {
        let services = settings.require::<Map>("services")?.into_iter().map(|(name, own)| {
            let name = name.to_string();
            settings.within(&name, own, |own| Service::new(name.clone(), own))
        });
        services.collect::<Result<_>>().map(Self)
    }

    fn look(&mut self, sys: &Inspect) -> Result<Vec<Map>> {
        // All are asked first, so that an error loses no change of another.
        let status = |service: &Service| sys.query("service.status", list![&service.name]);
        let states = self.0.iter().map(status).collect::<Result<Vec<_>>>()?;
        Ok(self
            .0
            .iter_mut()
            .zip(states)
            .filter_map(|(service, state)| service.see(state))
            .collect())
    }

    fn condition(&self, event: &Map) -> Option<Value> {
        let named = |service: &&Service| event.get_str("service_name") == Some(&service.name);
        self.0.iter().find(named).filter(|it| !it.only_changes).map(|_| event.clone().into())
    }
}

impl Service {
    fn new(name: String, settings: &mut Settings) -> Result<Self> {
        Ok(Self {
            name,
            only_changes: settings.take("onchangeonly")?.unwrap_or(false),
            tells_at_start: settings.take("emitatstartup")?.unwrap_or(true),
            delay: settings.take("delay")?.unwrap_or_default(),
            only_when: settings.take("is_running_state")?,
            leftover: settings.take("uncleanshutdown")?,
            last: None,
            untold_since: None,
        })
    }

    fn see(&mut self, running: Value) -> Option<Map> {
        let last = self.last.replace(running.clone());
        if last.map_or(self.tells_at_start, |last| last != running) {
            self.untold_since = Some(Instant::now());
        }
        let is_due = self.untold_since.take_if(|since| since.elapsed() >= self.delay).is_some();
        let is_wanted = self.only_when.is_none_or(|wanted| wanted == running.is_truthy());
        if !is_wanted || self.only_changes && !is_due {
            return None;
        }
        let leftover = self.leftover.as_ref().filter(|_| !running.is_truthy());
        let mut state = map! { "running" => running };
        state.extend(leftover.map(|file| ("uncleanshutdown", file.exists())));
        Some(map! { &self.name => state, "service_name" => &self.name, "tag" => &self.name })
    }
}
