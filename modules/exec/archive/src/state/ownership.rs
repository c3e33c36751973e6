//! The `user` and `group` of what was extracted.

use std::os::unix::fs::{MetadataExt, lchown};
use std::path::{Path, PathBuf};

use pinch_sdk::prelude::*;
use pinch_sdk::users::{Group, User};

pub struct Ownership {
    pub user: Option<String>,
    group: Option<String>,
    uid: Option<u32>,
    gid: Option<u32>,
}

impl Ownership {
    pub fn new(user: Option<String>, group: Option<String>) -> Result<Self> {
        let [user, group] = [user, group].map(|name| name.filter(|name| !name.is_empty()));
        let (mut uid, mut gid) = (None, None);
        if let Some(name) = &user {
            uid = User::by_name(name)?.map(|user| user.uid).or(name.parse().ok());
            uid.ok_or_else(|| Error::failed(format!("User {name} does not exist")))?;
        }
        if let Some(name) = &group {
            gid = Group::by_name(name)?.map(|group| group.gid).or(name.parse().ok());
            gid.ok_or_else(|| Error::failed(format!("Group {name} does not exist")))?;
        }
        Ok(Self { user, group, uid, gid })
    }

    pub fn is_wanted(&self) -> bool {
        self.uid.is_some() || self.gid.is_some()
    }

    pub fn would_change(&self, sys: &Inspect, paths: &[PathBuf]) -> Result<bool> {
        for path in paths {
            let differs = match is_folder(path) {
                true => has_changes(&sys.forecast_state("file.directory", self.for_folder(path))?),
                false => self.differs(path),
            };
            if differs {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Adds what it did, and what it could not do, to `done`.
    pub fn enforce(&self, sys: &Modify, paths: &[PathBuf], done: &mut Done) -> Result<()> {
        let (mut missing, mut failed, mut changed) = (String::new(), String::new(), false);
        for path in paths {
            let item = format!("\n- {}", path.display());
            if is_folder(path) {
                let result = sys.apply_state("file.directory", self.for_folder(path))?;
                changed |= has_changes(&result);
                if !result.get("result").is_some_and(Value::is_truthy) {
                    failed += &format!("{item}: {}", result.get("comment").unwrap_or(&Value::Null));
                }
            } else if path.symlink_metadata().is_err() {
                missing += &item;
            } else if self.differs(path) {
                match lchown(path.components().as_path(), self.uid, self.gid) {
                    Ok(()) => changed = true,
                    Err(error) => failed += &format!("{item}: {error}"),
                }
            }
        }
        if changed {
            done.changes.insert("updated ownership", true);
        }
        for (paths, trouble) in [
            (missing, "the following paths were missing"),
            (failed, "Salt was unable to change ownership on the following paths"),
        ] {
            if !paths.is_empty() {
                done.result = Some(false);
                done.comment += &format!(
                    "\n\nWhile trying to enforce user/group ownership, {trouble}:\n{paths}"
                );
            }
        }
        Ok(())
    }

    fn differs(&self, path: &Path) -> bool {
        path.components().as_path().symlink_metadata().is_ok_and(|found| {
            self.uid.is_some_and(|uid| uid != found.uid())
                || self.gid.is_some_and(|gid| gid != found.gid())
        })
    }

    fn for_folder(&self, path: &Path) -> Map {
        let recurse = [self.uid.map(|_| "user"), self.gid.map(|_| "group")];
        map! {
            "name" => path.components().as_path(),
            "user" => self.user.as_ref(),
            "group" => self.group.as_ref(),
            "recurse" => recurse.into_iter().flatten().collect::<Value>(),
        }
    }
}

/// A link is not followed, since it may lead out of the target.
fn is_folder(path: &Path) -> bool {
    path.components().as_path().symlink_metadata().is_ok_and(|found| found.is_dir())
}

fn has_changes(result: &Value) -> bool {
    result.get("changes").is_some_and(Value::is_truthy)
}
