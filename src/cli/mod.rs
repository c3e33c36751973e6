//! The command line.

mod call;
mod check;
mod check_states;
mod display;
mod inspect;
mod options;
mod takeover;

use std::ffi::OsString;
use std::io::BufRead;

use clap::{CommandFactory, Parser};
use pinch_sdk::{Map, Result};

use crate::config::Config;
use crate::{agent, logging, process, runtime};
use options::{Check, Cli, Command, Common};

const FAILURE: i32 = 1;
/// As `salt-call` and sysexits.h have it.
const USAGE: i32 = 64;

pub fn main() -> ! {
    process::tune_allocator();
    std::panic::set_hook(Box::new(|panic| log::error!("Internal error: {panic}")));
    let words: Vec<_> = std::env::args_os().collect();
    let status = Common::of_plain_run(&words).map_or_else(|| obey(words), |common| run(&common));
    process::exit(status.unwrap_or_else(|error| {
        display::complain(&format!("pinch: {error}"));
        FAILURE
    }))
}

// Or its code and its large frame would be the agent's too.
#[inline(never)]
fn obey(words: Vec<OsString>) -> Result<i32> {
    match parse(words).command {
        Command::Run(common) => run(&common),
        Command::Call(call) => call::run(*call),
        Command::Modules(inspect) => inspect::modules(&inspect),
        Command::Status(inspect) => inspect::status(&inspect),
        Command::Gc(inspect) => inspect::gc(&inspect),
        Command::Check(Check { common, states: None }) => check::run(&common),
        Command::Check(Check { common, states: Some(folder) }) => {
            check_states::run(&common, folder.as_deref())
        }
        Command::Takeover(options) => takeover::run(&options),
    }
}

/// What the man pages and shell completions are made from.
pub fn definition() -> clap::Command {
    Cli::command()
}

fn parse(mut words: Vec<OsString>) -> Cli {
    if words.iter().take_while(|word| *word != "--").any(|word| word == "--args-stdin") {
        words.extend(std::io::stdin().lock().lines().map_while(|line| Some(line.ok()?.into())));
    }
    Cli::try_parse_from(words).unwrap_or_else(|error| {
        let _ = error.print();
        process::exit(if error.use_stderr() { USAGE } else { 0 })
    })
}

/// Reads the configuration and starts the log.
fn load(common: &Common, mut overrides: Map) -> Result<Config> {
    overrides.extend(common.overrides());
    let mut config = Config::load(&common.config_dir(), overrides)?;
    logging::init(&config, common.log_level.as_deref());
    for warning in std::mem::take(&mut config.warnings) {
        log::warn!("{warning}");
    }
    Ok(config)
}

fn run(common: &Common) -> Result<i32> {
    runtime::block_on(agent::run(load(common, Map::new())?)).map(|()| 0)
}
