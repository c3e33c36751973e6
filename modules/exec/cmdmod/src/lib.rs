//! Runs the operator's commands.
#![forbid(unsafe_code)]

mod chroot;
mod environment;
mod execute;
mod line;
mod options;
mod policy;
mod report;
mod scripts;
mod shells;
mod stateful;
mod states;
mod template;

use std::path::PathBuf;

use chroot::Chroot;
use execute::{execute, execute_in};
use options::{
    BackgroundOrder, ChrootOrder, Options, RetcodeOrder, RunAllOrder, ScriptOrder,
    ScriptRetcodeOrder, ShellOrder, StreamOrder,
};
use pinch_sdk::fs;
use pinch_sdk::prelude::*;
use scripts::Script;

pinch_sdk::module! {
    functions "cmd": [
        run, shell, run_all, run_stdout, run_stderr, retcode, run_bg, script, script_retcode, which,
        which_bin, has_exec, exec_code, exec_code_all, run_chroot, shells::shells,
        shells::shell_info, shells::tty,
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

/// Runs a command in another root, and returns what `cmd.run_all` does.
///
/// The root gets `/dev`, `/proc` and `/sys`, and each folder of `binds` at the same path. Only the
/// command sees those mounts, and what it leaves running ends with it. `runas` and `group` are
/// names in that root. The exit code is 125 if the root could not be entered.
#[function(example = "cmd.run_chroot /mnt/image 'apt-get update'")]
fn run_chroot(sys: &Modify, #[arg(group)] given: ChrootOrder) -> Result<Map> {
    run_in_root(sys, given.into_keywords(map! { "output_loglevel" => "quiet" }))
}

fn run_in_root(sys: &Modify, mut keywords: Map) -> Result<Map> {
    let chroot = Chroot::take(&mut keywords)?;
    keywords.get_or_insert("redirect_stderr", false);
    Ok(execute_in(sys, Options::from_keywords("run_chroot", keywords)?, Some(&chroot))?.into())
}

#[derive(ArgumentGroup)]
struct Code {
    /// The interpreter, which gets the path of a private file with the code.
    lang: String,
    code: String,
    cwd: Option<PathBuf>,
    /// One argument for the code, or a list.
    args: Option<OneOrMany<String>>,
    /// As for `cmd.run_all`.
    #[arg(keywords)]
    kwargs: Map,
}

/// Runs code in an interpreter, and returns what `cmd.run_all` does.
#[function(example = "cmd.exec_code_all python3 'print(6 * 7)'")]
fn exec_code_all(sys: &Modify, #[arg(group)] given: Code) -> Result<Map> {
    let mut keywords = apart();
    keywords.extend(given.kwargs);
    keywords
        .extend(map! { "cmd" => list![given.lang], "cwd" => given.cwd, "python_shell" => false });
    let options = Options::from_keywords("exec_code_all", keywords)?;
    scripts::run_code(sys, options, &given.code, given.args.map(|args| args.0).unwrap_or_default())
}

/// Runs code as `cmd.exec_code_all` does, and returns its standard output.
#[function(example = "cmd.exec_code perl 'print 6 * 7'")]
fn exec_code(sys: &Modify, #[arg(group)] given: Code) -> Result<Option<Value>> {
    Ok(exec_code_all(sys, given)?.remove("stdout"))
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
