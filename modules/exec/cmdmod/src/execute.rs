//! From a call's arguments to a running program.

use std::path::PathBuf;

use pinch_sdk::prelude::*;
use pinch_sdk::users::User;
use pinch_sdk::{ErrorKind, fs};

use crate::chroot::Chroot;
use crate::options::Options;
use crate::report::{self, Outcome};
use crate::{environment, policy, template};

pub fn execute(sys: &Modify, options: Options) -> Result<Outcome> {
    execute_in(sys, options, None)
}

pub fn execute_in(sys: &Modify, mut options: Options, chroot: Option<&Chroot>) -> Result<Outcome> {
    template::render_command(sys, &mut options)?;
    policy::permit(sys, &options.cmd)?;
    let mut ignored = options.ignored();
    ignored.extend(options.cwd.take_if(|_| chroot.is_some()).map(|_| "cwd".into()));
    if !ignored.is_empty() {
        sys.warn(format!("cmd: these arguments have no effect: {}", ignored.join(", ")));
    }
    let through_shell = chroot.is_some() || uses_shell(sys, &options)?;
    let command = match chroot {
        Some(chroot) => prepare_in_root(sys, &mut options, chroot)?,
        None => prepare(sys, &options, through_shell)?,
    };

    let shown = options.cmd.shown(through_shell);
    let explain = |error: Error| match error.kind {
        ErrorKind::Failed => {
            let shown = if options.output_loglevel.is_quiet() { "REDACTED" } else { &shown };
            Error::failed(format!("Unable to run command '{shown}', reason: {error}"))
        }
        _ => error,
    };
    if options.bg {
        let pid = sys.run_in_background(command).map_err(explain)?;
        return Ok(Outcome { pid, ..Outcome::default() });
    }
    let command = command.output_limit(sys.option("cmd_output_max_bytes")?);
    report::conclude(sys, &options, &shown, sys.run(command).map_err(explain)?)
}

pub fn uses_shell(sys: &Inspect, options: &Options) -> Result<bool> {
    Ok(match options.python_shell {
        Some(chosen) => chosen,
        // Text from a template or a module may hold what someone else wrote.
        None => sys.caller() == Caller::Operator || !sys.option::<bool>("cmd_safe")?,
    })
}

fn prepare(sys: &Inspect, options: &Options, through_shell: bool) -> Result<Command> {
    let shell = shell(options)?;
    let user = user(sys, options)?;
    let command = if through_shell {
        Command::new(&shell).arg("-c").args(options.cmd.script())
    } else {
        let mut words = options.cmd.words()?.into_iter();
        Command::new(words.next().unwrap_or_default()).args(words)
    };
    surround(sys, command, options, user, &shell)
}

/// The user is taken on inside the root, which only the agent's own may enter.
fn prepare_in_root(sys: &Inspect, options: &mut Options, chroot: &Chroot) -> Result<Command> {
    let of_state = sys.child_defaults()?.runas;
    let agent = of_state.as_ref().map(|_| User::current()).transpose()?.flatten();
    let (user, group) = (given(&options.runas).or(of_state), given(&options.group.take()));
    let mut command = chroot.command(&options.cmd.joined(), user, group)?;
    if let Some(agent) = agent {
        command = command.user(agent.name);
    }
    surround(sys, command, options, None, "/bin/sh")
}

fn surround(
    sys: &Inspect,
    mut command: Command,
    options: &Options,
    user: Option<User>,
    shell: &str,
) -> Result<Command> {
    let cwd = folder(sys, options, user.as_ref())?;
    report::announce(sys, options, user.as_ref(), &cwd);

    command = command.cwd(cwd).keep_locale();
    command = command.envs(environment::compose(sys, options, user.as_ref(), shell)?);
    if options.clean_env {
        command = command.clean_env();
    }
    if let Some(user) = user {
        command = command.user(user.name);
    }
    if let Some(group) = given(&options.group) {
        command = command.group(group);
    }
    if let Some(umask) = &options.umask {
        command = command.umask(umask.0);
    }
    if let Some(input) = options.input() {
        command = command.stdin(input);
    }
    if let Some(timeout) = options.timeout.as_ref().and_then(|timeout| timeout.duration) {
        command = command.timeout(timeout);
    }
    Ok(if options.redirect_stderr { command.merge_stderr() } else { command })
}

/// A template that has nothing to say gives empty text.
fn given(text: &Option<String>) -> Option<String> {
    text.clone().filter(|text| !text.is_empty())
}

fn shell(options: &Options) -> Result<String> {
    let shell = given(&options.shell).or_else(|| given(&std::env::var("SHELL").ok()));
    let shell = shell.unwrap_or_else(|| "/bin/sh".into());
    if !shell.starts_with('/') || fs::which(&shell).is_none() {
        bail!("The shell {shell} is not available");
    }
    Ok(shell)
}

pub fn user(sys: &Inspect, options: &Options) -> Result<Option<User>> {
    let Some(name) = given(&options.runas).or(sys.child_defaults()?.runas) else { return Ok(None) };
    User::named(&name).map(Some)
}

pub fn folder(sys: &Inspect, options: &Options, user: Option<&User>) -> Result<PathBuf> {
    let usable = |folder: &PathBuf| folder.is_absolute() && folder.is_dir();
    if let Some(cwd) = options.cwd.clone().filter(|cwd| !cwd.as_os_str().is_empty()) {
        if !usable(&cwd) {
            bail!("Specified cwd '{}' either not absolute or does not exist", cwd.display());
        }
        return Ok(cwd);
    }
    let home = match (user, environment::inherited(sys, "HOME")?) {
        (Some(user), _) => Some(user.home.clone()),
        (None, Some(home)) => Some(home.into()),
        (None, None) => User::current()?.map(|agent| agent.home),
    };
    Ok(home.filter(|home| usable(home) && home.read_dir().is_ok()).unwrap_or_else(|| "/".into()))
}
