//! The states, and what those that follow another repository share.

pub mod cloned;
pub mod detached;
mod first_clone;
pub mod latest;
pub mod present;
pub mod settings;

use std::path::Path;

use pinch_sdk::ErrorKind;
use pinch_sdk::prelude::*;
use pinch_tooling::{Word, children, remove};

use crate::arguments::{Encoding, Https, Identity, Who};
use crate::run::{Git, restate};

#[derive(ArgumentGroup)]
pub struct Access {
    #[arg(group)]
    who: Who,
    /// Private SSH keys to try: paths or `salt://` URLs.
    identity: Identity,
    #[arg(group)]
    https: Https,
    output_encoding: Encoding,
}

/// A folder, and the repository that it follows.
pub struct Checkout {
    /// The URL as it was given.
    name: String,
    /// The URL with its credentials.
    url: String,
    target: String,
    git: Git,
    /// As `git`, with the SSH keys.
    online: Git,
}

impl Checkout {
    fn new(sys: &Inspect, name: &Word, target: String, access: Access) -> Result<Self> {
        if Path::new(&target).is_file() {
            bail!("Target '{target}' exists and is a regular file, cannot proceed");
        }
        let is_placed =
            |key: &String| ["/", "~/", "salt://"].iter().any(|start| key.starts_with(start));
        if let Some(key) =
            access.identity.iter().flat_map(|keys| keys.iter()).find(|key| !is_placed(key))
        {
            bail!("identity '{key}' is not an absolute path");
        }
        let git = Git {
            stays_in_cwd: true,
            ..access.who.git(Some(target.as_ref()), access.output_encoding)?
        };
        let online = git.clone().with_keys(access.identity, &sys.saltenv()?);
        Ok(Self { name: name.to_string(), url: access.https.add_to(name)?, target, git, online })
    }

    fn has(&self, child: &str) -> bool {
        Path::new(&self.target).join(child).exists()
    }

    /// The value of `new` in the changes.
    fn arrow(&self) -> String {
        format!("{} => {}", self.name, self.target)
    }

    /// What a dry run says of a clone, and whether the target is emptied for it.
    fn foresee_clone(&self, force_clone: bool) -> Result<(String, bool)> {
        let Self { name, target, .. } = self;
        if force_clone && Path::new(target).is_dir() {
            refuse_root(target)?;
            let comment = format!(
                "Target directory {target} exists. Since force_clone=True, the contents of {target} \
                 would be deleted, and {name} would be cloned into this directory."
            );
            return Ok((comment, true));
        }
        if !self.is_vacant()? {
            bail!(
                "Target '{target}' exists, is non-empty and is not a git repository. Set the \
                 'force_clone' option to True to remove this directory's contents and proceed with \
                 cloning the remote repository"
            );
        }
        Ok((format!("Repository {name} would be cloned to {target}"), false))
    }

    fn empty_target(&self, _: &Modify, log: &mut Log) -> Result<()> {
        for child in children(self.target.as_ref())? {
            remove(&child)?;
        }
        log.changes.insert("forced clone", true);
        Ok(())
    }

    fn update_submodules(&self, sys: &Modify) -> Result<()> {
        let updated = self.online.line(&["submodule", "update", "--init", "--recursive"]).run(sys);
        updated.map(drop).map_err(|error| restate("Failed to update submodules: ", error))
    }
}

fn refuse_root(folder: &str) -> Result<()> {
    if Path::new(folder).canonicalize().is_ok_and(|real| real.parent().is_none()) {
        bail!("The root folder cannot be emptied");
    }
    Ok(())
}

/// What a state has done so far, or would do.
#[derive(Default)]
struct Log {
    steps: Vec<String>,
    changes: Map,
}

impl Log {
    fn say(&mut self, step: String) {
        self.steps.push(step);
    }

    fn summary(&self) -> String {
        self.steps.join(". ") + if self.steps.len() > 1 { "." } else { "" }
    }

    fn moved(&mut self, key: &str, old: Option<&str>, new: Option<&str>) {
        self.changes.insert(key, map! { "old" => old, "new" => new });
    }

    /// Runs `work`, which returns the comment. A failure tells what was done before it.
    fn of(work: &mut dyn FnMut(&mut Log) -> Result<String>) -> Result<Done> {
        let mut log = Self::default();
        let done = match work(&mut log) {
            Ok(comment) => Done::new(comment),
            Err(error) if error.kind == ErrorKind::Cancelled => return Err(error),
            Err(error) if log.steps.is_empty() => Done::failed(restate("", error).message),
            Err(error) => Done::failed(format!(
                "{}\n\nChanges already made: {}",
                restate("", error),
                log.summary()
            )),
        };
        Ok(done.with_changes(log.changes))
    }
}

/// Whether `rev` could be a commit's hash, or the start of one.
fn is_hash(rev: &str) -> bool {
    rev.len() <= 40 && rev.bytes().all(|byte| byte.is_ascii_hexdigit())
}
