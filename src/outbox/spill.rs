//! Moves reports from memory to disk when they cannot be delivered.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use super::{HELD_BYTES, Letter, Outbox, STALL, release, tell_the_agent};
use crate::link::Link;
use crate::masters::Master;
use crate::minion::Minion;
use crate::{runtime, worker};

/// More than this many go to disk even while the master is taking them.
const HELD_LETTERS: usize = 10_000;

/// Runs for ever.
pub async fn spill_when_stuck(minion: &'static Minion, master: &'static Master) {
    let (Master { link, outbox, .. }, mut complained) = (master, false);
    loop {
        let patience = {
            let held = outbox.held.lock();
            let at_once = is_away(link, held.failing) || held.letters.len() > HELD_LETTERS;
            let due = if at_once { held.moved } else { held.moved + STALL };
            (!held.letters.is_empty()).then(|| due.saturating_duration_since(Instant::now()))
        };
        match patience {
            None => outbox.for_spilling.wait().await,
            Some(Duration::ZERO) => {
                let failure = store(minion, outbox).await.err();
                if let Some(error) = failure.as_ref().filter(|_| !complained) {
                    log::error!("{error}; up to 1 MiB of reports waits in memory");
                }
                complained = failure.is_some();
                drop_what_cannot_wait(minion, master, failure.is_some()).await;
                runtime::timeout(STALL, outbox.for_spilling.wait()).await;
            }
            Some(patience) => {
                runtime::timeout(patience, outbox.for_spilling.wait()).await;
            }
        }
    }
}

fn is_away(link: &Link, failing: bool) -> bool {
    failing || !link.is_connected()
}

/// Stores all that is in memory now, as the agent does before it ends.
pub async fn spill(minion: &'static Minion) {
    for master in minion.masters.all() {
        if let Err(error) = store(minion, &master.outbox).await {
            log::error!("{error}");
        }
    }
}

async fn store(minion: &'static Minion, outbox: &'static Outbox) -> pinch_sdk::Result<()> {
    let _moving = outbox.moving.lock().await;
    let letters: Vec<Arc<Letter>> = outbox.held.lock().letters.iter().cloned().collect();
    // One that is too large may yet be delivered, and those behind it must not pass it.
    let fitting = letters.iter().take_while(|letter| outbox.folder.could_hold(&letter.packed));
    let letters: Vec<_> = fitting.cloned().collect();
    if letters.is_empty() {
        return Ok(());
    }
    let write = move || {
        let reports: Vec<_> = letters.iter().map(|letter| &*letter.packed).collect();
        let mut unstored = letters.iter();
        let outcome = outbox.folder.add(&reports, |number| {
            unstored.next().map(|letter| letter.stored_as.set(number));
        });
        for letter in letters.iter().filter(|letter| letter.stored_as.get().is_some()) {
            release(minion, outbox, letter);
        }
        if !outbox.owns_folder.load(Ordering::Relaxed) {
            tell_the_agent(&minion.config);
        }
        outcome
    };
    let outcome = worker::run("outbox", write).await;
    outbox.look_on_disk();
    outcome?
}

/// With the master away, what the disk has not taken must not keep jobs from running.
async fn drop_what_cannot_wait(minion: &Minion, master: &Master, disk_failed: bool) {
    let Master { link, outbox, .. } = master;
    let _moving = outbox.moving.lock().await;
    loop {
        let mut held = outbox.held.lock();
        let is_in_the_way = |letter: &Arc<Letter>| {
            let (is_away, too_many) =
                (is_away(link, held.failing), held.letters.len() > HELD_LETTERS);
            match outbox.folder.could_hold(&letter.packed) {
                true => disk_failed && (too_many || is_away && held.bytes > HELD_BYTES),
                false => too_many || is_away,
            }
        };
        let Some(oldest) = held.letters.front().cloned().filter(is_in_the_way) else { return };
        if held.dropped == 0 {
            log::warn!(
                "Reports that cannot be stored are dropped; the master will be told how many"
            );
        }
        held.dropped += 1;
        drop(held);
        release(minion, outbox, &oldest);
        outbox.look_on_disk();
        outbox.for_spilling.ring();
    }
}
