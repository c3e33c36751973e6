//! What all beacons share: their settings, their pace and their events. See `docs/beacons.md`.
//!
//! A beacon is a type that implements [`Beacon`], and a crate that names it in [`export!`].
#![forbid(unsafe_code)]

mod pace;
mod settings;

use std::time::{Duration, Instant};

pub use pace::{Pace, await_readable};
use pinch_sdk::prelude::*;
pub use settings::{Settings, percentage};

/// Of the events that repeat one condition, one in this time is kept for a master that is away.
const KEPT_REPEAT: Duration = Duration::from_secs(600);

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

/// Makes a crate the beacon of this name. `needs` is as in [`pinch_sdk::module!`].
#[macro_export]
macro_rules! export {
    ($name:literal, $beacon:ty $(, needs: [$($needs:tt)*])?) => {
        pinch_sdk::module! { needs: [$($($needs)*)?], beacons $name: [validate, watch] }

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
    let mut herald =
        Herald { sys, name, id: sys.option("id")?, conditions: Vec::new(), fault: None };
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

type Sender<'a> = fn(&Modify<'a>, &str, Value, Map) -> Result<bool>;

struct Herald<'a> {
    sys: &'a Modify<'a>,
    name: &'a str,
    id: String,
    /// Those of the last look, each with when an event of it was last fired to be kept.
    conditions: Vec<(Value, Instant)>,
    fault: Option<Error>,
}

impl<'a> Herald<'a> {
    fn announce(&mut self, beacon: &impl Beacon, events: Vec<Map>) -> Result<()> {
        self.fault = None;
        let earlier = std::mem::take(&mut self.conditions);
        let (mut news, mut repeats) = (Vec::new(), Vec::new());
        for mut data in events {
            let condition = beacon.condition(&data);
            let kept_at = earlier.iter().find(|(known, _)| Some(known) == condition.as_ref());
            let kept_at = kept_at.map(|(_, at)| *at).filter(|at| at.elapsed() < KEPT_REPEAT);
            self.conditions.extend(condition.zip(kept_at.or_else(|| Some(Instant::now()))));
            let suffix = data.remove("tag").map(|tag| tag.to_string()).unwrap_or_default();
            data.get_or_insert("id", &self.id);
            let group = if kept_at.is_some() { &mut repeats } else { &mut news };
            group.push(map! { "tag" => self.tag() + &suffix, "data" => data });
        }
        self.fire(news, Modify::send_event)?;
        self.fire(repeats, Modify::send_passing_event)
    }

    /// Salt's event for an error has no data. A lasting error is told once.
    fn complain(&mut self, error: Error) -> Result<()> {
        if self.fault.replace(error.clone()).as_ref() == Some(&error) {
            return Ok(());
        }
        self.sys.warn(format!("The beacon '{}' failed: {error}", self.name));
        self.fire(vec![map! { "tag" => self.tag(), "data" => Map::new() }], Modify::send_event)
    }

    fn tag(&self) -> String {
        format!("salt/beacon/{}/{}/", self.id, self.name)
    }

    /// In this form the master puts the data itself on its bus, as reactors expect of a beacon.
    fn fire(&self, events: Vec<Map>, send: Sender<'a>) -> Result<()> {
        if events.is_empty() {
            return Ok(());
        }
        send(self.sys, &self.tag(), Map::new().into(), map! { "events" => events }).map(drop)
    }
}
