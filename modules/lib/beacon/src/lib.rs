//! What all beacons share: their settings, their pace and their events. See `docs/beacons.md`.
//!
//! A beacon is a type that implements [`Beacon`], and a crate that names it in [`export!`].
#![forbid(unsafe_code)]

mod pace;
mod settings;

use std::time::{Duration, Instant};

pub use pace::{Pace, await_readable};
use pinch_sdk::prelude::*;
pub use settings::{Settings, percentage, to_tenths};

/// While the master is away, a reading that repeats goes to the outbox this often at most. More
/// would wear the flash, and push the returns of jobs out.
const REPEAT_WHILE_AWAY: Duration = Duration::from_secs(600);

pub trait Beacon: Sized {
    /// Takes the settings that it knows. It changes nothing, since it also serves to validate them.
    fn new(settings: &mut Settings) -> Result<Self>;

    /// Passes the time until the next look.
    fn wait(&mut self, sys: &Inspect, pace: &Pace) -> Result<()> {
        sys.sleep(pace.interval)
    }

    /// The data of each event to fire. A `tag` in it is added to the event's tag.
    fn look(&mut self, sys: &Inspect) -> Result<Vec<Map>>;

    /// What tells one lasting condition from another, for an event that fires at every look for as
    /// long as its condition lasts. `None` for an event that is news each time.
    fn condition(&self, _event: &Map) -> Option<Value> {
        None
    }
}

/// Makes a crate the beacon of this name.
#[macro_export]
macro_rules! export {
    ($name:literal, $beacon:ty) => {
        pinch_sdk::module! { beacons $name: [validate, watch] }

        /// Fails with the reason if the beacon would not run with this configuration.
        #[pinch_sdk::function]
        fn validate(config: pinch_sdk::Value) -> pinch_sdk::Result<()> {
            $crate::validate::<$beacon>($name, config)
        }

        /// Fires the beacon's events until it is cancelled.
        #[pinch_sdk::function]
        fn watch(sys: &Modify, name: String, config: pinch_sdk::Value) -> pinch_sdk::Result<()> {
            $crate::watch::<$beacon>(sys, $name, &name, config)
        }
    };
}

pub fn validate<B: Beacon>(module: &'static str, config: Value) -> Result<()> {
    let mut settings = Settings::new(module, config)?;
    Pace::new(&mut settings, Duration::ZERO)?;
    B::new(&mut settings).map(drop)
}

pub fn watch<B: Beacon>(
    sys: &Modify,
    module: &'static str,
    name: &str,
    config: Value,
) -> Result<()> {
    let mut settings = Settings::new(module, config)?;
    let pace = Pace::new(&mut settings, sys.option("loop_interval")?)?;
    let mut beacon = B::new(&mut settings)?;
    for unused in settings.unused() {
        sys.warn(format!("The beacon '{name}': {unused} is ignored"));
    }
    let mut herald = Herald { sys, name, id: sys.option("id")?, stored: Vec::new(), fault: None };
    loop {
        beacon.wait(sys, &pace)?;
        if pace.is_muted(sys)? {
            continue;
        }
        match beacon.look(sys) {
            Ok(events) => herald.announce(&beacon, events)?,
            Err(error) => {
                sys.check_cancelled()?;
                herald.complain(error)?;
                continue;
            }
        }
        if pace.runs_once {
            // One from pillar cannot be marked, and is over all the same.
            let _ = sys.call("beacons.disable_beacon", list![name]);
            return Ok(());
        }
    }
}

struct Herald<'a> {
    sys: &'a Modify<'a>,
    name: &'a str,
    id: String,
    /// The conditions that have gone to the outbox in the master's present absence.
    stored: Vec<(Value, Instant)>,
    fault: Option<Error>,
}

impl Herald<'_> {
    fn announce(&mut self, beacon: &impl Beacon, mut events: Vec<Map>) -> Result<()> {
        self.fault = None;
        let conditions: Vec<_> =
            events.iter().filter_map(|event| beacon.condition(event)).collect();
        let is_away = !events.is_empty() && self.sys.master_fault()?.is_some();
        self.stored.retain(|(condition, since)| {
            is_away && conditions.contains(condition) && since.elapsed() < REPEAT_WHILE_AWAY
        });
        events.retain(|event| match beacon.condition(event).filter(|_| is_away) {
            Some(condition) if self.stored.iter().any(|(known, _)| *known == condition) => false,
            Some(condition) => {
                self.stored.push((condition, Instant::now()));
                true
            }
            None => true,
        });
        let wrap = |mut data: Map| {
            let suffix = data.remove("tag").map(|tag| tag.to_string()).unwrap_or_default();
            data.get_or_insert("id", &self.id);
            map! { "tag" => self.tag() + &suffix, "data" => data }
        };
        self.fire(events.into_iter().map(wrap).collect())
    }

    /// Salt's event for an error has no data. A lasting error is told once.
    fn complain(&mut self, error: Error) -> Result<()> {
        if self.fault.replace(error.clone()).as_ref() == Some(&error) {
            return Ok(());
        }
        self.sys.warn(format!("The beacon '{}' failed: {error}", self.name));
        self.fire(vec![map! { "tag" => self.tag(), "data" => Map::new() }])
    }

    fn tag(&self) -> String {
        format!("salt/beacon/{}/{}/", self.id, self.name)
    }

    /// In this form the master puts the data itself on its bus, as reactors expect of a beacon.
    fn fire(&self, events: Vec<Map>) -> Result<()> {
        if events.is_empty() {
            return Ok(());
        }
        self.sys.send_event(&self.tag(), Map::new().into(), map! { "events" => events }).map(drop)
    }
}
