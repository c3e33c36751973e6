//! Writes to the minion's log, mostly from templates.
#![forbid(unsafe_code)]

use pinch_sdk::message::Level;
use pinch_sdk::prelude::*;

pinch_sdk::module! { functions "log": [debug, info, warning, error, critical, exception] }

fn write(sys: &Inspect, level: Level, message: &Value) -> bool {
    sys.log(level, message.to_string());
    true
}

/// Logs a message at the level `debug`.
#[function(example = "log.debug 'the map is loaded'")]
fn debug(sys: &Inspect, message: Value) -> bool {
    write(sys, Level::Debug, &message)
}

/// Logs a message at the level `info`.
#[function(example = "log.info 'the pump is primed'")]
fn info(sys: &Inspect, message: Value) -> bool {
    write(sys, Level::Info, &message)
}

/// Logs a message at the level `warning`.
#[function(example = "log.warning 'this setting is going away'")]
fn warning(sys: &Inspect, message: Value) -> bool {
    write(sys, Level::Warning, &message)
}

/// Logs a message at the level `error`.
#[function(example = "log.error 'no sensor was found'")]
fn error(sys: &Inspect, message: Value) -> bool {
    write(sys, Level::Error, &message)
}

/// Logs a message at the level `error`, which is Pinch's highest.
#[function(example = "log.critical 'the tank is empty'")]
fn critical(sys: &Inspect, message: Value) -> bool {
    write(sys, Level::Error, &message)
}

/// Logs a message at the level `error`.
#[function(example = "log.exception 'the map cannot be loaded'")]
fn exception(sys: &Inspect, message: Value) -> bool {
    write(sys, Level::Error, &message)
}
