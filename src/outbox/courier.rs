//! Takes reports to the master, one at a time and in order.

use std::path::Path;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use pinch_sdk::{Error, ErrorKind, Map, Result, list, map, msgpack};

use super::{Outbox, Report, release};
use crate::link::Link;
use crate::masters::Master;
use crate::minion::Minion;
use crate::{runtime, worker};

const FIRST_RETRY: Duration = Duration::from_secs(2);
const LONGEST_RETRY: Duration = Duration::from_secs(120);
/// How often a large report may fail while the master takes other requests, before it is set aside.
const STRIKES: usize = 3;
/// A smaller one is never to blame, and is tried for ever.
const LARGE: usize = 1 << 20;
/// The same where the master hangs up, as it does on a request that a slow link takes long over.
const LARGE_FOR_A_SLOW_LINK: usize = 64 << 10;

/// Runs for ever.
pub async fn deliver(minion: &'static Minion, master: &'static Master) {
    let Master { link, outbox, .. } = master;
    let mut courier = Courier { minion, outbox, link, sent_up_to: 0 };
    let mut pause = FIRST_RETRY;
    loop {
        // The link's own back-off decides when a master that is away is tried again.
        while !link.is_connected() {
            outbox.joined.wait().await;
        }
        // Boxed, so that an idle agent does not hold the room for a request.
        match Box::pin(courier.empty_the_outbox()).await {
            Ok(()) => {
                pause = FIRST_RETRY;
                outbox.for_courier.wait().await;
            }
            Err(error) => {
                if !std::mem::replace(&mut outbox.held.lock().failing, true) {
                    log::warn!("{error}. Returns and events wait in the outbox");
                }
                outbox.for_spilling.ring();
                runtime::timeout(pause, outbox.joined.wait()).await;
                pause = (pause * 2).min(LONGEST_RETRY);
            }
        }
    }
}

/// A return that tells how its job ended, and where the rest is.
fn stub_for(packed: &[u8], aside: &Path) -> Option<Report> {
    let Ok(Report::Return(mut fields)) = msgpack::decode(packed) else { return None };
    let (size, aside) = (packed.len(), aside.display());
    let text = format!("The return has {size} bytes, too many for the link. It is kept in {aside}");
    fields
        .extend(map! { "return" => text, "fun_args" => list![], "out" => "nested", "cut" => true });
    Some(Report::Return(fields))
}

struct Courier {
    minion: &'static Minion,
    outbox: &'static Outbox,
    link: &'static Link,
    /// The last entry that was delivered and could not be removed, as on a read-only disk.
    sent_up_to: u64,
}

impl Courier {
    async fn empty_the_outbox(&mut self) -> Result<()> {
        let (minion, outbox) = (self.minion, self.outbox);
        loop {
            let moving = outbox.moving.lock().await;
            let has_stored = outbox.may_have_stored.swap(false, Ordering::Relaxed);
            let oldest = outbox.held.lock().letters.front().cloned();
            drop(moving);
            if has_stored && outbox.owns_folder.load(Ordering::Relaxed) {
                let emptied = self.empty_the_folder().await;
                outbox.may_have_stored.fetch_or(emptied.is_err(), Ordering::Relaxed);
                emptied?;
                continue;
            }
            let Some(letter) = oldest else { return Ok(()) };
            self.send(&letter.packed).await?;
            let _moving = outbox.moving.lock().await;
            match letter.stored_as.get() {
                Some(number) => self.remove(*number).await,
                None if release(minion, outbox, &letter) => {}
                // It was dropped while it was on its way.
                None => outbox.held.lock().dropped -= 1,
            }
        }
    }

    async fn empty_the_folder(&mut self) -> Result<()> {
        let folder = &self.outbox.folder;
        let listed = worker::run("outbox", || folder.list()).await?;
        // A folder that cannot be read must not hold up what is in memory.
        let entries = listed.inspect_err(|error| log::error!("{error}")).unwrap_or_default();
        // Numbers start again in an empty folder.
        if !entries.iter().any(|(number, _)| *number == self.sent_up_to) {
            self.sent_up_to = 0;
        }
        for (number, _) in entries {
            if !self.outbox.owns_folder.load(Ordering::Relaxed) {
                return Ok(());
            }
            if number <= self.sent_up_to {
                self.remove(number).await;
                continue;
            }
            let Some(packed) = worker::run("outbox", move || folder.read(number)).await? else {
                continue;
            };
            match self.insist(&packed).await? {
                None => self.remove(number).await,
                Some(error) => {
                    if let Some(stub) = stub_for(&packed, &folder.aside()) {
                        self.send(&msgpack::encode(&stub)).await?;
                    }
                    worker::run("outbox", move || folder.set_aside(number, &error.message)).await?;
                }
            }
        }
        self.tell_of_the_dropped().await
    }

    /// Gives the error of a report that fails by a fault of its own, and would block all others.
    async fn insist(&self, packed: &[u8]) -> Result<Option<Error>> {
        let mut failure = None;
        for _ in 0..STRIKES {
            let Err(error) = self.send(packed).await else { return Ok(None) };
            let probe = || self.link.send_event("minion_ping", "ping".into(), Map::new());
            let large = if self.link.was_report_cut_off() { LARGE_FOR_A_SLOW_LINK } else { LARGE };
            if packed.len() < large || !self.link.is_connected() || probe().await.is_err() {
                return Err(error);
            }
            failure = Some(error);
        }
        Ok(failure)
    }

    async fn tell_of_the_dropped(&self) -> Result<()> {
        let (outbox, folder) = (self.outbox, &self.outbox.folder);
        let on_disk = worker::run("outbox", || folder.dropped()).await?;
        let in_memory = outbox.held.lock().dropped;
        if on_disk + in_memory > 0 {
            let data = map! { "count" => on_disk + in_memory };
            let notice = Report::notice(&self.minion.config, "outbox/dropped", data);
            self.send(&msgpack::encode(&notice)).await?;
        }
        outbox.held.lock().dropped -= in_memory;
        if on_disk > 0
            && worker::run("outbox", move || folder.count_dropped(-on_disk)).await?.is_err()
        {
            outbox.held.lock().dropped -= on_disk;
        }
        Ok(())
    }

    async fn send(&self, packed: &[u8]) -> Result<()> {
        let outcome = match msgpack::decode::<Report>(packed) {
            Ok(report) => report.send(self.link).await,
            Err(error) => Err(Error::invalid(format!("A report cannot be sent: {error}"))),
        };
        match outcome {
            // Trying again would change nothing.
            Err(error) if error.kind == ErrorKind::Invalid => log::error!("{error}"),
            outcome => outcome?,
        }
        let mut held = self.outbox.held.lock();
        (held.moved, held.failing) = (Instant::now(), false);
        Ok(())
    }

    async fn remove(&mut self, number: u64) {
        let folder = &self.outbox.folder;
        if let Err(error) = worker::run("outbox", move || folder.remove(number)).await.flatten() {
            if self.sent_up_to == 0 {
                log::warn!("{error}; what is in it will be sent again after a restart");
            }
            self.sent_up_to = self.sent_up_to.max(number);
        } else if number == self.sent_up_to {
            self.sent_up_to = 0;
        }
    }
}
