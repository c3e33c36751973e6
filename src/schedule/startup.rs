//! `startup_states`.

use pinch_sdk::{Map, Value, map};

use super::launch;
use crate::agent::Dispatcher;
use crate::config::Config;
use crate::minion::Minion;

const NAME: &str = "startup_states";

/// Its publish, but for the job id.
pub fn job(config: &Config) -> Option<Map> {
    let kind = config.option(NAME).filter(Value::is_truthy)?;
    if !config.uses_master() && config.get::<String>("file_client") == "remote" {
        log::warn!("{}: ignored without a master, unless file_client is local", config.label(NAME));
        return None;
    }
    let (function, argument) = match kind.as_str() {
        Some("sls") => ("state.sls", config.option("sls_list")),
        Some("top") => ("state.top", config.option("top_file")),
        Some("highstate") => ("state.highstate", None),
        _ => {
            log::warn!(
                "{}: expected highstate, sls or top; taken as highstate",
                config.label(NAME)
            );
            ("state.highstate", None)
        }
    };
    Some(map! { "fun" => function, "arg" => Vec::from_iter(argument) })
}

pub async fn run(minion: &'static Minion, dispatcher: &'static Dispatcher, mut publish: Map) {
    let lacks_master = || !minion.masters.is_empty() && !minion.pillar.is_fetched();
    loop {
        let began_without_master = lacks_master();
        if !began_without_master && publish.get_str("fun") == Some("state.highstate") {
            // It catches up, too.
            minion.scheduler.reconnected.silence();
        }
        publish.insert("jid", launch::new_jid());
        let mut must_wait = false;
        let shape = |fields: Option<Map>| {
            let mut fields = fields?;
            let succeeded = fields.get("success").is_some_and(Value::is_truthy);
            let ran_states = fields.get("return").and_then(Value::as_map).is_some();
            must_wait = began_without_master && !succeeded && !ran_states;
            if !succeeded && !must_wait {
                log::warn!("{NAME} failed");
            }
            fields.insert("jid", "req");
            (!must_wait).then_some(fields)
        };
        dispatcher.run_own(NAME, &publish, shape).await;
        if !must_wait {
            return;
        }
        // A new device's key is often accepted long after its first start.
        log::warn!("{NAME} could not run without the master, and will when it is there");
        while lacks_master() {
            minion.scheduler.for_startup.wait().await;
        }
    }
}
