//! The jobs that the agent starts by itself. See `docs/schedule.md`.
//!
//! When a job is due is decided in `pinch_timetable`. Here are the clocks, the one task that
//! sleeps on them, and the orders of the `schedule` module.

mod agenda;
mod catch_up;
mod clock;
mod launch;
mod orders;
mod startup;

use std::time::{Duration, Instant};

use agenda::Agenda;
pub use launch::{is_exempt_from_whitelist, split_arguments};
pub use orders::obey;
use smol::{Timer, future};

use crate::agent::Dispatcher;
use crate::minion::Minion;
use crate::sync::{Bell, Lock};
use crate::{runtime, worker};

/// At start, how long jobs wait for pillar: from a master that is silent, and from one that
/// has let the minion in.
const SILENT_MASTER_WAIT: Duration = Duration::from_secs(5);
const BUSY_MASTER_WAIT: Duration = Duration::from_secs(60);
const LOOK_AGAIN: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Scheduler {
    agenda: Lock<Agenda>,
    /// Held from a change until it is saved, so that the file ends up with the last one.
    changing: Lock<()>,
    changed: Bell,
    pillar_arrived: Bell,
    for_startup: Bell,
    reconnected: Bell,
}

impl Scheduler {
    pub fn follow_pillar(&self) {
        self.pillar_arrived.ring();
        self.for_startup.ring();
    }

    pub fn note_reconnection(&self) {
        self.reconnected.ring();
    }
}

pub async fn run(minion: &'static Minion, dispatcher: &'static Dispatcher) {
    let scheduler = &minion.scheduler;
    let startup_job = startup::job(&minion.config);
    if minion.masters.is_empty() {
        // Nothing else would compile it, and it may hold a schedule.
        if let Err(error) = worker::run("pillar", || minion.pillar.await_first(minion)).await {
            log::error!("The schedule in pillar is not read: {error}");
        }
    } else if startup_job.is_some()
        || agenda::is_configured(&minion.config)
        || minion.pillar.peek().is_some()
    {
        await_pillar(minion).await;
    }
    let starting = startup_job.map(|job| runtime::spawn(startup::run(minion, dispatcher, job)));
    let _catching_up = runtime::spawn(catch_up::run(minion, dispatcher, starting));
    scheduler.agenda.lock().read(minion);
    let mut alarm = clock::Alarm::default();
    loop {
        let (due, wakes) = {
            let mut agenda = scheduler.agenda.lock();
            // Before the clock is read, so that no jump falls between the two.
            alarm.watch_for_jumps(agenda.follows_wall_clock());
            let due = agenda.take_due(minion, clock::now());
            alarm.watch_for_jumps(agenda.follows_wall_clock());
            (due, agenda.wakes())
        };
        for task in due {
            runtime::spawn(launch::run(minion, dispatcher, task)).detach();
        }
        let new_pillar = async {
            scheduler.pillar_arrived.wait().await;
            scheduler.agenda.lock().read(minion);
        };
        future::or(future::or(new_pillar, scheduler.changed.wait()), alarm.wait(wakes)).await;
    }
}

/// Pillar may disable the schedule or declare a blackout, so it gets its chance to come first.
async fn await_pillar(minion: &Minion) {
    let start = Instant::now();
    while let Some(link) = minion.link().filter(|_| !minion.pillar.was_tried()) {
        let patience = match link.status().get_str("state") {
            Some("connecting") => SILENT_MASTER_WAIT,
            Some("signed in" | "connected") => BUSY_MASTER_WAIT,
            _ => Duration::ZERO,
        };
        if start.elapsed() >= patience {
            return;
        }
        Timer::after(LOOK_AGAIN).await;
    }
}
