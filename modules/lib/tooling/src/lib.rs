//! What the modules that drive archivers, git and pip share.
#![forbid(unsafe_code)]

mod arguments;
mod secrets;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

pub use arguments::{Commas, Word};
use pinch_sdk::fs::{StagedFile, if_found};
use pinch_sdk::prelude::*;
use pinch_sdk::process::Output;
use pinch_sdk::users::User;
pub use secrets::{discreet, redact};

/// The home of a user, or of the agent's own. `/` if there is no such folder.
pub fn home(user: Option<&str>) -> Result<PathBuf> {
    let user = user.map_or_else(User::current, |name| User::named(name).map(Some))?;
    Ok(user.map(|user| user.home).filter(|home| home.is_dir()).unwrap_or_else(|| "/".into()))
}

/// A command that runs as `user`, in `cwd` or else in that user's home, as those of `cmd.run` do.
pub fn command(program: &str, user: Option<&str>, cwd: Option<&Path>) -> Result<Command> {
    let user = user.filter(|user| !user.is_empty());
    let command = Command::new(program).cwd(match cwd {
        Some(cwd) if cwd.is_absolute() && cwd.is_dir() => cwd.to_owned(),
        Some(cwd) => {
            bail!("Specified cwd '{}' either not absolute or does not exist", cwd.display())
        }
        None => home(user)?,
    });
    Ok(match user {
        Some(user) => command.user(user),
        None => command,
    })
}

/// What `cmd.run_all` would return, and its effect on the job's return code.
pub fn report(sys: &Inspect, output: &Output) -> Map {
    sys.set_retcode(output.retcode);
    map! {
        "pid" => output.pid,
        "retcode" => output.retcode,
        "stdout" => redact(&output.stdout.text()),
        "stderr" => redact(&output.stderr.text()),
    }
}

/// For Salt's `use_vt`, which only changes how output reaches the log.
pub fn warn_of_terminal(sys: &Inspect, use_vt: bool) {
    if use_vt {
        sys.warn("use_vt is not supported: the program runs without a terminal");
    }
}

pub fn lines(text: &str) -> Vec<String> {
    text.lines().map(String::from).collect()
}

/// The content of a small `salt://` file, or `None` if there is no such file.
pub fn read_served(sys: &Inspect, url: &str, saltenv: &str) -> Result<Option<Vec<u8>>> {
    const LIMIT: u64 = 4 << 20;
    let fetched: Option<PathBuf> = sys.support("fileclient.url", list![url, saltenv])?.parse()?;
    let Some(path) = fetched else { return Ok(None) };
    if path.metadata().is_ok_and(|found| found.len() > LIMIT) {
        bail!("{url} is larger than {} MiB", LIMIT >> 20);
    }
    fs::read(path).map(Some).with_context(|| format!("cannot read {url}"))
}

/// A temporary file for a program that `user` runs, since the cache is closed to other users.
pub fn lend(sys: &Inspect, content: &[u8], user: Option<&str>) -> Result<StagedFile> {
    let owner = user.map(User::named).transpose()?.map(|user| (user.uid, user.gid));
    let beside = std::env::temp_dir().join("lent");
    sys.will_stage(&beside);
    let write = || {
        let staged = StagedFile::new(&beside)?;
        staged.file().write_all(content)?;
        staged.set_access(owner, 0o600).map(|()| staged)
    };
    write().context("cannot write a temporary file")
}

/// Removes a file, a link or a whole folder. Returns whether it was there.
pub fn remove(path: &Path) -> Result<bool> {
    // A slash at the end would lead through a link.
    let path = path.components().as_path();
    let Ok(found) = path.symlink_metadata() else { return Ok(false) };
    let removed = if found.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) };
    removed.map(|()| true).with_context(|| format!("Unable to remove {}", path.display()))
}

/// What a folder holds. A missing one holds nothing.
pub fn children(folder: &Path) -> Result<Vec<PathBuf>> {
    let read = || -> std::io::Result<_> {
        if_found(folder.read_dir())?.into_iter().flatten().map(|entry| Ok(entry?.path())).collect()
    };
    read().with_context(|| format!("cannot read {}", folder.display()))
}
