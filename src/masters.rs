//! The masters that the minion serves at one time: none, one, or with a plain list each of them.

use std::sync::atomic::{AtomicUsize, Ordering};

use pinch_sdk::{Map, Result, map};

use crate::config::Config;
use crate::link::Link;
use crate::minion::Mode;
use crate::outbox::{Folder, Outbox};

/// Each has an outbox of its own, so that one that is away holds up no other.
pub struct Master {
    /// In the list of masters.
    pub place: usize,
    pub link: Link,
    pub outbox: Outbox,
}

pub struct Masters {
    all: Vec<Master>,
    last_in_use: AtomicUsize,
}

/// The name of a file that there is one of for each master.
pub fn numbered(name: &str, place: usize) -> String {
    if place == 0 { name.to_owned() } else { format!("{name}.{}", place + 1) }
}

impl Masters {
    pub fn new(mode: Mode, config: &Config) -> Result<Self> {
        let links = match mode {
            _ if !config.uses_master() => Vec::new(),
            Mode::Agent => Link::new(config)?.split(),
            Mode::Call => vec![Link::new(config)?],
        };
        let master =
            |(place, link)| Master { place, link, outbox: Outbox::new(Folder::new(config, place)) };
        Ok(Self { all: links.into_iter().enumerate().map(master).collect(), last_in_use: 0.into() })
    }

    pub fn all(&self) -> &[Master] {
        &self.all
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// The master at a job's place. The minion's own work goes to the first that is connected,
    /// or else to the one that it went to last.
    pub fn choose(&self, place: Option<usize>) -> Option<&Master> {
        if let Some(master) = place.and_then(|place| self.all.get(place)) {
            return Some(master);
        }
        if let Some(connected) = self.all.iter().find(|master| master.link.is_connected()) {
            self.last_in_use.store(connected.place, Ordering::Relaxed);
        }
        self.all.get(self.last_in_use.load(Ordering::Relaxed))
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
