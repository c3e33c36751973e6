//! `pinch run`: the agent.

mod announce;
mod dispatch;
mod drain;
mod lane;

use std::time::{Duration, Instant};

use async_signal::{Signal, Signals};
use pinch_sdk::{Context, Result};
use smol::stream::StreamExt;
use smol::{Timer, future};

use crate::config::Config;
use crate::control::Server;
use crate::link::{Event, Link};
use crate::minion::{Minion, Mode};
use crate::takeover::Claim;
use crate::{runtime, systemd, worker};
use dispatch::Dispatcher;

/// At shutdown: how long running jobs may go on, then how long they have to end and return.
const FINISH_GRACE: Duration = Duration::from_secs(2);
const CANCEL_GRACE: Duration = Duration::from_secs(5);

/// Runs until SIGTERM or SIGINT.
pub async fn run(config: Config) -> Result<()> {
    let watched = [Signal::Term, Signal::Int, Signal::Hup, Signal::Child];
    let mut signals = Signals::new(watched).context("cannot watch for signals")?;
    let mut control = Server::bind(&config)?;
    let claim = Claim::make(&config)?;
    if let Err(error) = config.remember_id() {
        log::warn!("{error}");
    }
    let minion = Minion::new(Mode::Agent, config)?;
    log::info!("Pinch {} is starting as '{}'", env!("CARGO_PKG_VERSION"), minion.config.id);
    runtime::spawn(minion.loader.residents.unload_when_idle()).detach();

    let dispatcher = Dispatcher::new(minion);
    // A task, so that the link's long futures are not part of this one, and dropping it ends them.
    let serving = runtime::spawn(serve(minion, dispatcher));
    systemd::report_ready();
    future::or(control.serve(minion), await_stop(minion, &mut signals)).await;
    drop((serving, claim));
    log::info!("Stopping");
    dispatcher.close();
    if systemd::supervises_us() {
        // systemd repeats its signal.
        let keep_reaping = async {
            loop {
                await_stop(minion, &mut signals).await;
            }
        };
        future::or(drain::finish_jobs(minion, &mut control), keep_reaping).await;
    }
    wind_down(minion).await;
    Ok(())
}

async fn serve(minion: &'static Minion, dispatcher: &'static Dispatcher) {
    let collect = move || {
        minion.grains.collect(minion, None);
        minion.grains_named_by("autosign_grains")
    };
    let autosign_grains = worker::run("start", collect).await.unwrap_or_default();
    let _refreshing = runtime::spawn(announce::refresh_grains_periodically(minion));
    let Some(link) = &minion.link else { return future::pending().await };
    link.set_autosign_grains(autosign_grains);
    let _pinging = runtime::spawn(announce::ping_periodically(minion, link));
    follow_master(minion, link, dispatcher).await;
}

async fn follow_master(
    minion: &'static Minion,
    link: &'static Link,
    dispatcher: &'static Dispatcher,
) {
    let (events, incoming) = smol::channel::bounded(1);
    let (joined, joins) = smol::channel::bounded(1);
    let _listening = runtime::spawn(link.listen(events));
    let _greeting = runtime::spawn(announce::greet(minion, link, joins));
    while let Ok(event) = incoming.recv().await {
        match event {
            // A full channel already holds a greeting to come.
            Event::Joined => drop(joined.try_send(())),
            Event::Publish(publish) => dispatcher.receive(&publish),
        }
    }
}

async fn await_stop(minion: &Minion, signals: &mut Signals) {
    while let Some(signal) = signals.next().await {
        match signal {
            Ok(Signal::Child) => minion.jobs.reap_adopted(),
            // Log rotation sends this, and the log is reopened without it.
            Ok(Signal::Hup) => {}
            _ => return,
        }
    }
}

/// Ends every job with a return, so that no program is orphaned and no operator left waiting.
async fn wind_down(minion: &Minion) {
    if await_no_jobs(minion, FINISH_GRACE).await {
        return;
    }
    for (signal, grace) in [
        (rustix::process::Signal::TERM, CANCEL_GRACE),
        (rustix::process::Signal::KILL, Duration::ZERO),
    ] {
        minion.jobs.all().iter().for_each(|job| job.signal(signal));
        if await_no_jobs(minion, grace).await {
            return;
        }
    }
    for job in minion.jobs.all() {
        log::warn!("Job {} had not returned when the agent stopped", job.jid);
    }
}

async fn await_no_jobs(minion: &Minion, limit: Duration) -> bool {
    let start = Instant::now();
    while minion.jobs.counts() != (0, 0) && start.elapsed() < limit {
        Timer::after(Duration::from_millis(20)).await;
    }
    minion.jobs.counts() == (0, 0)
}
