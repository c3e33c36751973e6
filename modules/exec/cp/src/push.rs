//! Files for the master, which keeps them under `minions/ID/files` in its cache.

use std::fs::{self, File};
use std::io::{Read, Seek};
use std::path::{Component, Path, PathBuf};

use pinch_sdk::prelude::*;
use pinch_sdk::{ErrorKind, glob};

/// The most that `file_buffer_size` can make of one chunk.
const MAX_CHUNK: u64 = 4 << 20;
/// How often a file is begun again, since the master cannot take a chunk twice.
const MAX_RESTARTS: u32 = 2;

/// Sends a file to the master, a chunk at a time. Returns `False`, and logs why, if that fails.
///
/// The master needs `file_recv: True`, and cuts a file short at its `file_recv_max_size`. On a
/// slow link, lower the minion's `file_buffer_size`.
#[function(example = "cp.push /var/log/pump.log")]
pub fn push(
    sys: &Modify,
    path: PathBuf,
    /// Names the copy after a link, and not after its target.
    #[arg(default = false)]
    keep_symlinks: bool,
    /// Names the copy, in place of `path`.
    upload_path: Option<PathBuf>,
    /// Removes the file once the master has all of it.
    #[arg(default = false)]
    remove_source: bool,
) -> Result<bool> {
    let work = || {
        let real = resolve(&path)?;
        let path = if keep_symlinks { &path } else { &real };
        send(sys, path, given(&upload_path).unwrap_or(path))?;
        if remove_source {
            fs::remove_file(path).context("it was sent, but cannot be removed")?;
        }
        Ok(())
    };
    verdict(sys, &path, work())
}

/// Sends the files below a folder as `cp.push` does. Stops with `False` at the first that fails.
#[function(example = "cp.push_dir /var/log glob='*.log'")]
pub fn push_dir(
    sys: &Modify,
    path: PathBuf,
    /// Sends only the files with such a name.
    glob: Option<String>,
    /// Names the copy of the folder, in place of `path`.
    upload_path: Option<PathBuf>,
) -> Result<bool> {
    if path.is_file() {
        return push(sys, path, false, upload_path, false);
    }
    verdict(sys, &path, send_tree(sys, &path, glob.as_deref(), given(&upload_path)))
}

fn send_tree(sys: &Modify, path: &Path, pattern: Option<&str>, name: Option<&Path>) -> Result<()> {
    let top = resolve(path)?;
    let (mut folders, mut has_sent) = (vec![PathBuf::new()], false);
    while let Some(folder) = folders.pop() {
        let attempt = || format!("cannot read {}", top.join(&folder).display());
        for entry in fs::read_dir(top.join(&folder)).with_context(attempt)? {
            let entry = entry.with_context(attempt)?;
            let (file, relative) = (entry.path(), folder.join(entry.file_name()));
            if file.is_dir() {
                folders.extend((!file.is_symlink()).then_some(relative));
            } else if pattern
                .is_none_or(|it| glob::matches(it, &entry.file_name().to_string_lossy()))
            {
                let real = resolve(&file)?;
                send(sys, &real, &name.map_or_else(|| real.clone(), |name| name.join(relative)))?;
                has_sent = true;
            }
        }
    }
    if has_sent { Ok(()) } else { bail!("it has no such files") }
}

fn send(sys: &Modify, path: &Path, name: &Path) -> Result<()> {
    let attempt = || format!("cannot read {}", path.display());
    // Opening a pipe would wait for a writer.
    if !path.is_file() {
        bail!("{} is not a regular file", path.display());
    }
    let mut file = File::open(path).with_context(attempt)?;
    let size = file.metadata().with_context(attempt)?.len();
    let (steps, mut sent, mut restarts) = (steps(name)?, 0, 0);
    let chunk_size = sys.option::<u64>("file_buffer_size")?.clamp(1, MAX_CHUNK);
    loop {
        let mut chunk = Vec::new();
        let count = (&file).take(chunk_size).read_to_end(&mut chunk).with_context(attempt)?;
        if count == 0 && sent > 0 {
            return Ok(());
        }
        let fields = map! {
            "path" => steps.clone(), "size" => size, "loc" => sent, "data" => Value::Bytes(chunk),
        };
        let answer = sys.ask_master("_file_recv", fields);
        let is_lost = answer.as_ref().is_err_and(|error| error.kind != ErrorKind::Cancelled);
        if is_lost && sent > 0 && restarts < MAX_RESTARTS {
            file.rewind().with_context(attempt)?;
            (sent, restarts) = (0, restarts + 1);
            continue;
        }
        if !answer?.is_truthy() {
            bail!(
                "the master refused {} at byte {sent}: see its file_recv and file_recv_max_size",
                path.display()
            );
        } else if count == 0 {
            return Ok(());
        }
        sent += count as u64;
    }
}

fn resolve(path: &Path) -> Result<PathBuf> {
    if path.is_relative() {
        bail!("the path must be absolute");
    }
    steps(path)?;
    path.canonicalize().with_context(|| format!("cannot find {}", path.display()))
}

fn steps(path: &Path) -> Result<Vec<Value>> {
    let step = |part| match part {
        Component::ParentDir => Some(Err(Error::failed("a path cannot have '..' in it"))),
        Component::Normal(name) => Some(Ok(Path::new(name).into())),
        _ => None,
    };
    path.components().filter_map(step).collect()
}

fn given(path: &Option<PathBuf>) -> Option<&Path> {
    path.as_deref().filter(|path| !path.as_os_str().is_empty())
}

fn verdict(sys: &Inspect, path: &Path, outcome: Result<()>) -> Result<bool> {
    match outcome {
        Err(error) if error.kind != ErrorKind::Cancelled => {
            sys.warn(format!("Pushing {} failed: {error}", path.display()));
            Ok(false)
        }
        outcome => outcome.map(|()| true),
    }
}
