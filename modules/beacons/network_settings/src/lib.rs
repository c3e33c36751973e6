//! The beacon `network_settings`. It sleeps until the kernel reports a change.
#![forbid(unsafe_code)]

mod survey;

use std::os::fd::AsFd;

use pinch_beacon::{Beacon, Pace, Settings, await_readable};
use pinch_netif::{Changes, Topic};
use pinch_sdk::prelude::*;
use survey::{ATTRIBUTES, NEIGHBOURS, survey};

pinch_beacon::export!("network_settings", NetworkSettings);

struct NetworkSettings {
    /// By a name or a regular expression: the attributes to watch, each with its `onvalue`.
    watched: Vec<(String, Map)>,
    coalesces: bool,
    changes: Option<Changes>,
    last: Map,
}

impl Beacon for NetworkSettings {
    fn new(settings: &mut Settings) -> Result<Self> {
        let mut watched = Vec::new();
        for (interface, attributes) in settings.take::<Map>("interfaces")?.unwrap_or_default() {
            let interface = interface.to_string();
            let attributes = settings.within(&interface, attributes, read_attributes)?;
            watched.push((interface, attributes));
        }
        let coalesces = settings.take("coalesce")?.unwrap_or(false);
        Ok(Self { watched, coalesces, changes: None, last: Map::new() })
    }

    fn wait(&mut self, sys: &Inspect, pace: &Pace) -> Result<()> {
        let changes = match self.changes.take() {
            Some(changes) => changes,
            None => self.begin()?,
        };
        await_readable(sys, changes.as_fd(), None)?;
        sys.sleep(pace.interval)?;
        self.changes.insert(changes).clear();
        if pace.is_muted(sys)? {
            self.last = survey(self.watches_neighbours())?;
        }
        Ok(())
    }

    fn look(&mut self, sys: &Inspect) -> Result<Vec<Map>> {
        let (now, mut changed) = (survey(self.watches_neighbours())?, Map::new());
        for (name, attributes) in &now {
            let last = self.last.get(name);
            let mut change = Map::new();
            for (attribute, on_value) in self.watched_of(sys, name, &now)?.into_iter().flatten() {
                let attribute = attribute.to_string();
                let value = attributes.get(&attribute);
                let is_new = value != last.and_then(|last| last.get(&attribute));
                if is_new && (!on_value.is_truthy() || value == Some(on_value)) {
                    change.insert(attribute, value);
                }
            }
            changed.extend((!change.is_empty()).then_some((name, change)));
        }
        self.last = now;
        if self.coalesces && !changed.is_empty() {
            return Ok(vec![map! { "tag" => "result", "changes" => changed }]);
        }
        let event =
            |(name, change)| map! { "tag" => &name, "interface" => name, "change" => change };
        Ok(changed.into_iter().map(event).collect())
    }
}

fn read_attributes(settings: &mut Settings) -> Result<Map> {
    let mut attributes = Map::new();
    for (name, own) in settings.take_rest() {
        let name = name.to_string();
        if !ATTRIBUTES.split_whitespace().any(|known| known == name) {
            return Err(settings.fault(&format!("names an unknown attribute, {name}.")));
        }
        attributes.insert(&name, settings.within(&name, own, |own| own.take::<Value>("onvalue"))?);
    }
    Ok(attributes)
}

impl NetworkSettings {
    fn begin(&mut self) -> Result<Changes> {
        let mut topics = vec![Topic::Links, Topic::Addresses];
        topics.extend(self.watches_neighbours().then_some(Topic::Neighbours));
        let changes = Changes::of(&topics).context("cannot listen to the kernel")?;
        self.last = survey(self.watches_neighbours())?;
        Ok(changes)
    }

    fn watches_neighbours(&self) -> bool {
        self.watched.iter().any(|(_, attributes)| attributes.contains_key(NEIGHBOURS))
    }

    /// A pattern that is some interface's name stands for that one alone.
    fn watched_of(&self, sys: &Inspect, name: &Value, all: &Map) -> Result<Option<&Map>> {
        let mut found = None;
        for (pattern, attributes) in &self.watched {
            if name.as_str() == Some(pattern) {
                return Ok(Some(attributes));
            }
            if !all.contains_key(pattern.as_str())
                && sys.support("regex.search", list![pattern, name])?.is_truthy()
            {
                found = Some(attributes);
            }
        }
        Ok(found)
    }
}
