//! The `patch` program.

use std::fs::File;
use std::path::Path;

use pinch_sdk::fs::which;
use pinch_sdk::prelude::*;
use pinch_sdk::process::split_words;

use crate::content::Content;

/// Options of a program: a list of words, or a text that is split as a shell would.
pub struct Words(pub Vec<String>);

impl FromValue for Words {
    fn from_value(value: Value) -> Result<Self> {
        match value {
            Value::List(_) => value.parse(),
            text => split_words(&text.parse::<String>()?),
        }
        .map(Self)
    }
}

/// Patches `target`, a file or a folder. Unless the options say otherwise, no rejects are saved.
pub fn command(target: &Path, patch: &Content, options: &[String]) -> Result<Command> {
    let Some(program) = which("patch") else { bail!("patch executable not found on minion") };
    let has = |short: &str, long: &str| {
        options.iter().any(|option| option.starts_with(short) || option.starts_with(long))
    };
    let command = Command::new(program)
        .args(options)
        .arg("--forward")
        .args((!has("-r", "--reject-file")).then_some("--reject-file=-"));
    let command = match patch {
        Content::File(path) => command.arg("-i").arg(path),
        Content::Bytes(bytes) => command.stdin(bytes.clone()),
    };
    Ok(match target.is_dir() {
        true => command.arg("-d").arg(target).args((!has("-p", "--strip")).then_some("--strip=0")),
        false => command.arg("--").arg(target),
    })
}

/// `patch` renames each file into place, but syncs none.
pub fn sync(target: &Path) {
    // The patch may have removed the file.
    if let Some(Ok(folder)) = target.ancestors().find(|path| path.is_dir()).map(File::open) {
        let _ = rustix::fs::syncfs(folder);
    }
}
