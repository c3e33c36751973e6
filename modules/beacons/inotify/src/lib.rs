//! The beacon `inotify`. It sleeps until the kernel reports a change.
#![forbid(unsafe_code)]

mod rule;
mod watches;

use std::time::Instant;

use pinch_beacon::{Beacon, Pace, Settings, await_readable};
use pinch_sdk::prelude::*;
use rule::Rule;
use watches::{Change, Watches};

pinch_beacon::export!("inotify", Inotify);

/// How many events one interval may have. A busy folder must not fill the memory.
const MAX_EVENTS: usize = 1000;

struct Inotify {
    rules: Vec<Rule>,
    coalesces: bool,
    watches: Option<Watches>,
    untold: Vec<Change>,
    has_dropped: bool,
}

impl Beacon for Inotify {
    fn new(settings: &mut Settings) -> Result<Self> {
        let rules = settings.require::<Map>("files")?.into_iter().map(|(path, own)| {
            let path = path.to_string();
            settings.within(&path, own, |own| Rule::new(&path, own))
        });
        Ok(Self {
            rules: rules.collect::<Result<_>>()?,
            coalesces: settings.take("coalesce")?.unwrap_or(false),
            watches: None,
            untold: Vec::new(),
            has_dropped: false,
        })
    }

    /// Changes are read as they come, since only then is it known whether a state run made them.
    fn wait(&mut self, sys: &Inspect, pace: &Pace) -> Result<()> {
        let mut watches = self.watches.take().map_or_else(Watches::new, Ok)?;
        let mut since = Instant::now();
        loop {
            let is_complete = watches.add_missing(sys, &self.rules)?;
            let left = pace.interval.saturating_sub(since.elapsed());
            let limit = match self.untold.is_empty() {
                true => (!is_complete).then_some(pace.interval),
                false if left.is_zero() => break,
                false => Some(left),
            };
            if await_readable(sys, watches.descriptor(), limit)? {
                let (is_muted, changes) = (pace.is_muted(sys)?, watches.read(sys, &self.rules)?);
                if self.untold.is_empty() {
                    since = Instant::now();
                }
                changes.into_iter().filter(|_| !is_muted).for_each(|change| self.note(sys, change));
            }
        }
        self.watches = Some(watches);
        Ok(())
    }

    fn look(&mut self, _sys: &Inspect) -> Result<Vec<Map>> {
        let event = |Change { watched, path, kind }| {
            map! { "tag" => watched.to_string_lossy().into_owned(), "path" => path, "change" => kind }
        };
        Ok(std::mem::take(&mut self.untold).into_iter().map(event).collect())
    }
}

impl Inotify {
    fn note(&mut self, sys: &Inspect, change: Change) {
        if self.coalesces && self.untold.contains(&change) {
            return;
        }
        if self.untold.len() < MAX_EVENTS {
            self.untold.push(change);
        } else if !std::mem::replace(&mut self.has_dropped, true) {
            sys.warn(format!(
                "The inotify beacon drops the events past {MAX_EVENTS} in one interval"
            ));
        }
    }
}
