//! The command line.

mod call;
mod check;
mod check_states;
mod display;
mod inspect;
mod options;
mod takeover;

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
    let status = match parse().command {
        Command::Run(common) => load(&common, Map::new()).and_then(run),
        Command::Call(call) => call::run(*call),
        Command::Modules(inspect) => inspect::modules(&inspect),
        Command::Status(inspect) => inspect::status(&inspect),
        Command::Gc(inspect) => inspect::gc(&inspect),
        Command::Check(Check { common, states: None }) => check::run(&common),
        Command::Check(Check { common, states: Some(folder) }) => {
            check_states::run(&common, folder.as_deref())
        }
        Command::Takeover(options) => takeover::run(&options),
    };
    process::exit(status.unwrap_or_else(|error| {
        display::complain(&format!("pinch: {error}"));
        FAILURE
    }))
}

/// What the man pages and shell completions are made from.
pub fn definition() -> clap::Command {
    Cli::command()
}

fn parse() -> Cli {
    let mut words: Vec<_> = std::env::args_os().collect();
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

fn run(config: Config) -> Result<i32> {
    runtime::block_on(agent::run(config)).map(|()| 0)
}
