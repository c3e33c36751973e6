//! What the agent tells the master unasked: its grains, its start, and that it is alive.

use std::time::Duration;

use pinch_sdk::message::Refresh;
use pinch_sdk::{Map, Result, clock, map};
use smol::Timer;
use smol::channel::Receiver;

use crate::link::Link;
use crate::masters::Master;
use crate::minion::Minion;
use crate::{runtime, worker};

const FIRST_RETRY: Duration = Duration::from_secs(10);
const LONGEST_RETRY: Duration = Duration::from_secs(600);

/// Fetches pillar after each join, since a refresh may have been missed while away. The start
/// event follows the first alone: reactors answer it with a highstate.
pub async fn greet(minion: &'static Minion, master: &Master, joins: Receiver<()>) {
    let mut announced = false;
    while joins.recv().await.is_ok() {
        let mut pause = FIRST_RETRY;
        loop {
            let mut outcome = fetch_pillar(minion, master.place).await;
            if !announced {
                let sent = announce_start(minion, &master.link).await;
                announced = sent.is_ok();
                outcome = outcome.and(sent);
            }
            let Err(error) = outcome else { break };
            log::warn!("{error}; trying again in {} s", pause.as_secs());
            runtime::timeout(pause, joins.recv()).await;
            if !master.link.is_connected() {
                break;
            }
            pause = (pause * 2).min(LONGEST_RETRY);
        }
    }
}

async fn fetch_pillar(minion: &'static Minion, master: usize) -> Result<()> {
    worker::run("refresh", move || minion.refresh(Refresh::Pillar, Some(master))).await?
}

async fn announce_start(minion: &'static Minion, link: &Link) -> Result<()> {
    let id = &minion.config.id;
    let grains = worker::run("start", || minion.grains_named_by("start_event_grains")).await?;
    let extra = if grains.is_empty() {
        Map::new()
    } else {
        map! { "grains" => grains }
    };
    let sentence =
        format!("Minion {id} started at {}", clock::local_time("%c", clock::now().as_secs()));
    if minion.config.get("enable_legacy_startup_events") {
        link.send_event("minion_start", sentence.clone().into(), extra.clone()).await?;
    }
    link.send_event(&format!("salt/minion/{id}/start"), sentence.into(), extra).await?;
    log::info!("Ready for jobs");
    Ok(())
}

/// A timer for an option that counts minutes, where 0 means never.
fn every(minion: &Minion, option: &str) -> Timer {
    match minion.config.get::<Duration>(option) * 60 {
        Duration::ZERO => Timer::never(),
        interval => Timer::after(interval.max(Duration::from_secs(1))),
    }
}

pub async fn ping_periodically(minion: &Minion, link: &Link) {
    loop {
        every(minion, "ping_interval").await;
        if let Err(error) = link.send_event("minion_ping", "ping".into(), Map::new()).await {
            log::debug!("The master was not pinged: {error}");
        }
    }
}

pub async fn refresh_grains_periodically(minion: &'static Minion) {
    loop {
        every(minion, "grains_refresh_every").await;
        refresh_grains(minion).await;
    }
}

/// Tells the masters if any has changed.
pub async fn refresh_grains(minion: &'static Minion) {
    let work = move || {
        let before = minion.grains.peek();
        minion.grains.refresh(minion);
        if minion.grains.peek() != before {
            minion.pillar.follow_grains(minion);
        }
    };
    if let Err(error) = worker::run("refresh", work).await {
        log::warn!("The grains were not refreshed: {error}");
    }
}
