//! The commands and their flags. The doc comments are the help text.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::builder::{BoolishValueParser, PossibleValuesParser};
use clap::{Args, Parser, Subcommand};
use pinch_sdk::{Map, Value, map};

use crate::output::{Format, highstate};
use crate::{config, logging};

/// A drop-in Salt minion for Raspberry Pi and other small devices.
#[derive(Parser)]
#[command(name = "pinch", version, propagate_version = true, args_override_self = true)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run the agent in the foreground, in place of salt-minion
    Run(Common),
    /// Call one function, in place of salt-call
    Call(Box<Call>),
    /// List every module file, its aliases, and whether it is loaded, available, disabled or unfit
    Modules(Inspect),
    /// Show the running agent's link, jobs, modules and memory
    Status(Inspect),
    /// Remove stored files that are past their bounds, and show what went
    Gc(Inspect),
    /// Check the configuration, the modules, the keys and the way to the master, or a state tree
    Check(Check),
    /// Take the place of salt-minion, which comes back if Pinch does not sign in
    Takeover(Takeover),
}

#[derive(Args)]
pub struct Check {
    /// List what a state tree needs that Pinch lacks: the one in FOLDER, or else this minion's
    #[arg(long, value_name = "FOLDER")]
    pub states: Option<Option<PathBuf>>,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub struct Takeover {
    /// Go back to salt-minion
    #[arg(long)]
    pub undo: bool,
    /// Go on even if entries of disable lists that Salt ignored will take effect
    #[arg(short, long)]
    pub yes: bool,
    /// How long the new agent has to sign in
    #[arg(long, value_name = "SECONDS", default_value_t = 180, value_parser = clap::value_parser!(u32).range(1..=86_400))]
    pub deadline: u32,
    // The half that runs as a unit of its own.
    #[arg(long, hide = true)]
    pub watch: bool,
}

#[derive(Args, Default)]
pub struct Common {
    /// The folder that holds `minion` and `minion.d` [default: /etc/salt]
    #[arg(short, long, value_name = "DIR")]
    config_dir: Option<PathBuf>,
    /// How much to log on standard error
    #[arg(short, long, value_name = "LEVEL", value_parser = PossibleValuesParser::new(logging::LEVELS))]
    pub log_level: Option<String>,
    /// Where to log
    #[arg(long, value_name = "FILE")]
    log_file: Option<String>,
    /// How much to log in the file
    #[arg(long, value_name = "LEVEL", hide_possible_values = true, value_parser = PossibleValuesParser::new(logging::LEVELS))]
    log_file_level: Option<String>,
}

#[derive(Args)]
pub struct Output {
    /// The format: nested, highstate, json, yaml, txt, raw, pprint, quiet or newline_values_only
    #[arg(long, alias = "output", value_name = "FORMAT")]
    pub out: Option<Format>,
    /// Spaces for each level; a negative number puts JSON on one line
    #[arg(long, alias = "output-indent", value_name = "N", allow_negative_numbers = true)]
    pub out_indent: Option<i64>,
    /// Write the output to a file
    #[arg(long, alias = "output-file", value_name = "FILE")]
    pub out_file: Option<PathBuf>,
    /// Add to that file rather than replace it
    #[arg(long, alias = "output-file-append")]
    pub out_file_append: bool,
    /// Never use colour
    #[arg(long, alias = "no-colour")]
    pub no_color: bool,
    /// Use colour even when not on a terminal
    #[arg(long, alias = "force-colour")]
    pub force_color: bool,
}

#[derive(Args)]
pub struct Inspect {
    #[command(flatten)]
    pub common: Common,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub struct Call {
    /// Such as test.ping or cmd.run
    #[arg(required_unless_present_any = ["grains", "doc", "versions_report"])]
    pub function: Option<String>,
    /// Read as YAML; name=value is a keyword
    pub arguments: Vec<String>,
    /// Run without a master
    #[arg(long)]
    local: bool,
    /// The master to use
    #[arg(long, value_name = "HOST")]
    master: Option<String>,
    /// The minion id to use
    #[arg(long)]
    id: Option<String>,
    /// The folder of the `base` state tree
    #[arg(long, value_name = "DIR")]
    file_root: Vec<PathBuf>,
    /// The folder of the `base` pillar tree
    #[arg(long, value_name = "DIR")]
    pillar_root: Vec<PathBuf>,
    /// A further folder of modules
    #[arg(short, long, value_name = "DIR", value_delimiter = ',')]
    module_dirs: Vec<PathBuf>,
    /// The cache folder
    #[arg(long, value_name = "DIR")]
    cachedir: Option<PathBuf>,
    /// Seconds to wait for the master at sign-in
    #[arg(short, long, value_name = "SECONDS")]
    timeout: Option<u32>,
    /// Show the grains
    #[arg(short, long)]
    pub grains: bool,
    /// Show the documentation of a module, a function or everything
    #[arg(short, long, alias = "documentation")]
    pub doc: bool,
    /// Show the versions of Pinch and the system
    #[arg(long)]
    pub versions_report: bool,
    /// Collect no grains
    #[arg(long)]
    skip_grains: bool,
    /// Exit with the function's own return code, rather than 0 or 1
    #[arg(long)]
    pub retcode_passthrough: bool,
    /// Show the whole return, not the value alone
    #[arg(long)]
    pub metadata: bool,
    /// YAML to send with the return
    #[arg(long, value_name = "YAML")]
    pub set_metadata: Option<String>,
    /// Do not send the return to the master
    #[arg(long)]
    pub no_return_event: bool,
    /// Keywords whose values stay text
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    pub no_parse: Vec<String>,
    /// Read further words from standard input, one a line
    #[arg(long)]
    args_stdin: bool,
    /// How much to show of each state
    #[arg(long, alias = "state_output", value_name = "MODE", ignore_case = true, value_parser = PossibleValuesParser::new(highstate::MODES))]
    state_output: Option<String>,
    /// False leaves out the states that succeeded without a change
    #[arg(long, alias = "state_verbose", value_name = "BOOL", hide_possible_values = true, value_parser = BoolishValueParser::new())]
    state_verbose: Option<bool>,
    /// The same as --state-verbose=False
    #[arg(long)]
    output_diff: bool,
    // Pinch keeps no such cache, so the grains are always fresh.
    #[arg(long, hide = true)]
    refresh_grains_cache: bool,
    #[command(flatten)]
    pub common: Common,
    #[command(flatten)]
    pub output: Output,
}

fn given(mut options: Map) -> Map {
    options.retain(|_, value| !value.is_null());
    options
}

fn absolute(path: &PathBuf) -> PathBuf {
    std::path::absolute(path).unwrap_or_else(|_| path.clone())
}

fn folders(paths: &[PathBuf]) -> Option<Value> {
    (!paths.is_empty()).then(|| paths.iter().map(absolute).collect())
}

impl Common {
    /// Reads `run` and `run -c DIR`, so that a service does not keep the parser's code resident.
    pub fn of_plain_run(words: &[OsString]) -> Option<Self> {
        let config_dir = match words {
            [_, run] if run == "run" => None,
            [_, run, flag, dir] if run == "run" && flag == "-c" && Path::new(dir).is_absolute() => {
                Some(dir.into())
            }
            _ => return None,
        };
        Some(Self { config_dir, ..Self::default() })
    }

    /// What `pinch.service` runs with, whatever this process's environment says.
    pub fn of_the_service() -> Self {
        Self { config_dir: Some(config::DEFAULT_DIR.into()), ..Self::default() }
    }

    pub fn config_dir(&self) -> PathBuf {
        self.config_dir.clone().unwrap_or_else(config::default_dir)
    }

    /// The options that these flags stand for.
    pub fn overrides(&self) -> Map {
        given(
            map! { "log_file" => self.log_file.as_ref(), "log_level_logfile" => self.log_file_level.as_ref() },
        )
    }
}

impl Call {
    /// The options that these flags stand for.
    pub fn overrides(&self) -> Map {
        let roots = |paths| folders(paths).map(|folders| map! { "base" => folders });
        given(map! {
            "file_client" => (self.local || self.doc || self.grains || self.versions_report).then_some("local"),
            "local" => self.local.then_some(true),
            "master" => self.master.as_ref(),
            "id" => self.id.as_ref(),
            "file_roots" => roots(&self.file_root),
            "pillar_roots" => roots(&self.pillar_root),
            "module_dirs" => folders(&self.module_dirs),
            "cachedir" => self.cachedir.as_ref().map(absolute),
            "auth_timeout" => self.timeout,
            "skip_grains" => self.skip_grains.then_some(true),
            "state_output" => self.state_output.as_ref(),
            "state_verbose" => self.state_verbose,
            "state_output_diff" => self.output_diff.then_some(true),
        })
    }
}
