//! `highstate_on_reconnect`.

use std::time::Duration;

use pinch_sdk::{Map, list, map};
use smol::{Task, Timer};

use super::launch;
use crate::agent::Dispatcher;
use crate::link::chance;
use crate::minion::Minion;

const NAME: &str = "highstate_on_reconnect";

/// Begins once `startup_states` is done.
pub async fn run(
    minion: &'static Minion,
    dispatcher: &'static Dispatcher,
    startup: Option<Task<()>>,
) {
    if let Some(startup) = startup {
        startup.await;
    }
    let reconnected = &minion.scheduler.reconnected;
    while minion.config.get(NAME) {
        reconnected.wait().await;
        // A whole fleet comes back to a restarted master at once.
        let splay: Duration = minion.config.get("highstate_on_reconnect_splay");
        Timer::after(splay.mul_f64(chance())).await;
        reconnected.silence();
        if minion.link().is_some_and(|link| link.is_connected()) {
            let keywords = map! { "queue" => true, launch::KEYWORD_MARK => true };
            let publish = map! { "jid" => launch::new_jid(), "fun" => "state.highstate", "arg" => list![keywords] };
            let shape = |fields: Option<Map>| {
                fields.map(|fields| fields.into_iter().chain(map! { "jid" => "req" }).collect())
            };
            dispatcher.run_own(NAME, &publish, shape).await;
        }
    }
}
