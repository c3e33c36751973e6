//! `pinch run`: the agent.

mod addresses;
mod announce;
mod conduct;
mod crashes;
mod dispatch;
mod drain;
mod lane;
mod tidy;

use std::time::{Duration, Instant};

use async_signal::{Signal, Signals};
use pinch_sdk::{Context, Error, Result};
use smol::stream::StreamExt;
use smol::{Timer, future};

use crate::config::Config;
use crate::control::{self, Server};
use crate::link::Event;
use crate::masters::Master;
use crate::minion::{Minion, Mode};
use crate::takeover::Claim;
use crate::{beacons, outbox, runtime, schedule, stores, systemd, worker};
pub use dispatch::Dispatcher;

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
    runtime::spawn(tidy::when_quiet(minion)).detach();

    minion.jobs.start_journal(&control::folder(&minion.config));
    for master in minion.masters.all() {
        runtime::spawn(outbox::deliver(minion, master)).detach();
        runtime::spawn(outbox::spill_when_stuck(minion, master)).detach();
    }

    let dispatcher = Dispatcher::new(minion);
    runtime::spawn(dispatcher.watch_queue()).detach();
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
    return_the_rest(minion).await;
    minion.jobs.close_journal();
    minion.jobs.sequels.finish().await;
    Ok(())
}

async fn serve(minion: &'static Minion, dispatcher: &'static Dispatcher) {
    // Beside the link, since after a crash in a burst there are thousands of returns to store.
    let recovering = runtime::spawn(dispatcher.crashes.recover(minion));
    // Before the grains are collected, so that no change falls between the two.
    let _following = runtime::spawn(addresses::follow(minion, addresses::Watch::start()));
    let collect = move || {
        outbox::adopt_orphans(minion);
        minion.pillar.recall(minion);
        minion.grains.collect(minion, None);
        minion.grains_named_by("autosign_grains")
    };
    let autosign_grains = worker::run("start", collect).await.unwrap_or_default();
    // What the link keeps then fills the gaps that the start has left in the heap.
    tidy::now(minion).await;
    let _refreshing = runtime::spawn(announce::refresh_grains_periodically(minion));
    let _collecting = runtime::spawn(stores::collect_periodically(&minion.config));
    let _scheduling = runtime::spawn(async move {
        recovering.await;
        schedule::run(minion, dispatcher).await
    });
    let _watching = runtime::spawn(beacons::run(minion));
    let follow = |master: &'static Master| {
        master.link.set_autosign_grains(autosign_grains.clone());
        runtime::spawn(follow_master(minion, master, dispatcher))
    };
    let _links: Vec<_> = minion.masters.all().iter().map(follow).collect();
    future::pending().await
}

async fn follow_master(
    minion: &'static Minion,
    master: &'static Master,
    dispatcher: &'static Dispatcher,
) {
    let (events, incoming) = smol::channel::bounded(1);
    let (joined, joins) = smol::channel::bounded(1);
    let _listening = runtime::spawn(master.link.listen(events));
    let _greeting = runtime::spawn(announce::greet(minion, master, joins));
    let _pinging = runtime::spawn(announce::ping_periodically(minion, &master.link));
    while let Ok(event) = incoming.recv().await {
        match event {
            Event::Joined { after_absence } => {
                master.outbox.master_joined();
                // A full channel already holds a greeting to come.
                let _ = joined.try_send(());
                let connected = minion.masters.all().iter().filter(|it| it.link.is_connected());
                if after_absence && connected.count() == 1 {
                    minion.scheduler.note_reconnection();
                }
            }
            Event::Publish(publish) => dispatcher.receive(&publish, master.place),
        }
    }
}

async fn await_stop(minion: &Minion, signals: &mut Signals) {
    while let Some(signal) = signals.next().await {
        match signal {
            Ok(Signal::Child) => minion.jobs.reap(),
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
}

/// Leaves for the next agent what the master has not taken.
async fn return_the_rest(minion: &'static Minion) {
    outbox::spill(minion).await;
    for job in minion.jobs.all() {
        log::warn!("Job {} had not returned when the agent stopped", job.jid);
        conduct::refuse(minion, job, &Error::failed("the minion stopped before the job had ended"));
    }
    // Whoever waits for one of the agent's own jobs now posts its return.
    future::yield_now().await;
    outbox::spill(minion).await;
}

async fn await_no_jobs(minion: &Minion, limit: Duration) -> bool {
    let start = Instant::now();
    while minion.jobs.counts() != (0, 0) && start.elapsed() < limit {
        Timer::after(Duration::from_millis(20)).await;
    }
    minion.jobs.counts() == (0, 0)
}
