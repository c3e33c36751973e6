//! The masters that the minion serves at one time: none, one, or with a plain list each of them.

use std::sync::Arc;

use pinch_sdk::{Map, Result, map};

use crate::config::Config;
use crate::job::Job;
use crate::link::Link;
use crate::minion::Mode;
use crate::outbox::{Folder, Outbox, Report};

/// Each has an outbox of its own, so that one that is away holds up no other.
pub struct Master {
    /// In the list of masters.
    pub place: usize,
    pub link: Link,
    pub outbox: Outbox,
}

pub struct Masters {
    all: Vec<Master>,
    /// How many the agent serves, where this process serves one.
    pub active_in_agent: usize,
}

/// The name of a file that there is one of for each master.
pub fn numbered(name: &str, place: usize) -> String {
    if place == 0 { name.to_owned() } else { format!("{name}.{}", place + 1) }
}

impl Masters {
    pub fn new(mode: Mode, config: &Config) -> Result<Self> {
        let link = config.uses_master().then(|| Link::new(config)).transpose()?;
        let active = link.clone().map(Link::split).unwrap_or_default();
        let active_in_agent = active.len();
        let links = if mode == Mode::Agent { active } else { Vec::from_iter(link) };
        let master =
            |(place, link)| Master { place, link, outbox: Outbox::new(Folder::new(config, place)) };
        Ok(Self { all: links.into_iter().enumerate().map(master).collect(), active_in_agent })
    }

    pub fn all(&self) -> &[Master] {
        &self.all
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// The master at a job's place. For the minion's own work, the first that is connected.
    pub fn choose(&self, place: Option<usize>) -> Option<&Master> {
        let connected = || self.all.iter().find(|master| master.link.is_connected());
        place.and_then(|place| self.all.get(place)).or_else(connected).or(self.all.first())
    }

    /// Posts the return of a job that no master published. With all away it waits for each of them,
    /// since nobody knows which will come back.
    pub fn post_own(&self, report: &Report, mut job: Option<Arc<Job>>) {
        let connected = self.all.iter().find(|master| master.link.is_connected());
        for master in connected.map_or(&self.all[..], std::slice::from_ref) {
            master.outbox.post(report, job.take());
        }
    }

    /// `link`, `outbox` and, with several masters, `links`. Blocks.
    pub fn status(&self) -> Map {
        let link = self.choose(None).map(|master| master.link.status());
        let mut status = map! {
            "link" => link.unwrap_or_else(|| map! { "state" => "masterless" }),
            "outbox" => Outbox::status(self.all.iter().map(|master| &master.outbox)),
        };
        if self.all.len() > 1 {
            status.insert("links", Vec::from_iter(self.all.iter().map(|it| it.link.status())));
        }
        status
    }
}
