//! Runs the operator's commands.
#![forbid(unsafe_code)]

mod environment;
mod execute;
mod line;
mod options;
mod policy;
mod report;
mod scripts;
mod stateful;
mod states;
mod template;

use std::path::PathBuf;

use execute::execute;
use options::{
    BackgroundOrder, Options, RetcodeOrder, RunAllOrder, ScriptOrder, ScriptRetcodeOrder,
    ShellOrder, StreamOrder,
};
use pinch_sdk::fs;
use pinch_sdk::prelude::*;
use scripts::Script;

pinch_sdk::module! {
    functions "cmd": [
        run, shell, run_all, run_stdout, run_stderr, retcode, run_bg, script, script_retcode, which,
        which_bin, has_exec,
    ],
    states "cmd": [
        states::run, states::script, states::wait, states::watch, states::wait_script,
        states::mod_watch,
    ],
}

/// Runs a command and returns what it printed, standard error included.
///
/// Up to 8 MiB are kept, and a last line says how much more there was. A command that prints
/// a further 1 GiB is killed.
#[function(example = "cmd.run 'df -h | grep mmcblk' timeout=10")]
fn run(sys: &Modify, #[arg(group)] options: Options) -> Result<String> {
    Ok(execute(sys, options)?.stdout)
}

/// As `cmd.run`, but through a shell whoever calls it.
#[function(example = "cmd.shell 'ls /boot | wc -l'")]
fn shell(sys: &Modify, #[arg(group)] given: ShellOrder) -> Result<String> {
    let mut options = given.into_options("shell", Map::new())?;
    options.python_shell.get_or_insert(true);
    run(sys, options)
}

/// Runs a command as `cmd.run` does, and returns its `pid`, `retcode`, `stdout` and `stderr`.
#[function(example = "cmd.run_all 'vcgencmd measure_temp'")]
fn run_all(sys: &Modify, #[arg(group)] given: RunAllOrder) -> Result<Map> {
    Ok(execute(sys, given.into_options("run_all", apart())?)?.into())
}

/// Runs a command as `cmd.run` does, and returns its standard output alone.
#[function(example = "cmd.run_stdout 'uname -r'")]
fn run_stdout(sys: &Modify, #[arg(group)] given: StreamOrder) -> Result<String> {
    Ok(execute(sys, given.into_options("run_stdout", apart())?)?.stdout)
}

/// Runs a command as `cmd.run` does, and returns its standard error alone.
#[function(example = "cmd.run_stderr 'sshd -t'")]
fn run_stderr(sys: &Modify, #[arg(group)] given: StreamOrder) -> Result<String> {
    Ok(execute(sys, given.into_options("run_stderr", apart())?)?.stderr)
}

/// Runs a command as `cmd.run` does, and returns its exit code, or minus the signal that ended it.
#[function(example = "cmd.retcode 'test -e /dev/i2c-1'")]
fn retcode(sys: &Modify, #[arg(group)] given: RetcodeOrder) -> Result<Option<i32>> {
    Ok(execute(sys, given.into_options("retcode", Map::new())?)?.retcode)
}

/// Starts a command as `cmd.run` does with `bg=True`, and returns its `pid`.
#[function(example = "cmd.run_bg 'sleep 5; reboot'")]
fn run_bg(sys: &Modify, #[arg(group)] given: BackgroundOrder) -> Result<Map> {
    let options = Options { bg: true, ..given.into_options("run_bg", Map::new())? };
    Ok(map! { "pid" => execute(sys, options)?.pid })
}

/// Fetches a script, runs it with `args` from a private copy, and returns what `cmd.run_all` does.
///
/// The copy is in `cwd` or else the temporary folder. With `template=jinja` the script is rendered,
/// and sees `context` and any unknown keyword as variables.
#[function(example = "cmd.script salt://scripts/calibrate.sh 'probe-1 --fast'")]
fn script(sys: &Modify, #[arg(group)] given: ScriptOrder) -> Result<Map> {
    Script::bind("script", given.into_keywords(Map::new()))?.run(sys)
}

/// Runs a script as `cmd.script` does, by default as a Jinja template, and returns its exit code.
#[function(example = "cmd.script_retcode salt://scripts/healthy.sh")]
fn script_retcode(sys: &Modify, #[arg(group)] given: ScriptRetcodeOrder) -> Result<Value> {
    let keywords = given.into_keywords(map! { "template" => "jinja" });
    Ok(Script::bind("script_retcode", keywords)?.run(sys)?.remove("retcode").unwrap_or_default())
}

/// The default of the functions that tell the two outputs apart.
fn apart() -> Map {
    map! { "redirect_stderr" => false }
}

/// Returns the path of a program, from `PATH` or the standard folders, or `None`.
#[function(example = "cmd.which raspi-config")]
fn which(cmd: String) -> Option<PathBuf> {
    fs::which(&cmd)
}

/// Returns the path of the first of these programs that is installed, or `None`.
#[function(example = "cmd.which_bin '[nft, iptables]'")]
fn which_bin(cmds: OneOrMany<String>) -> Option<PathBuf> {
    cmds.iter().find_map(|cmd| fs::which(cmd))
}

/// Returns whether `cmd.which` finds a program.
#[function(example = "cmd.has_exec vcgencmd")]
fn has_exec(cmd: String) -> bool {
    which(cmd).is_some()
}
