//! Brings one file to the content and access that `managed` or `serialize` want.

use std::fs::{self, Metadata};
use std::path::PathBuf;

use pinch_sdk::prelude::*;

use super::check::Check;
use super::{amended, pending, prefixed};
use crate::access::{self, Access, Mode};
use crate::content::Content;
use crate::flags::Flags;
use crate::leeway::Leeway;
use crate::path::{self, Name};
use crate::{backup, diff, tree, write};

const DRY_RUN_NOTE: &str =
    "Note: No changes made, actual changes may\nbe different due to other states.";

pub enum Wanted {
    /// Only access is managed, and a missing file is created empty.
    Anything,
    /// The content is known to be right.
    WhatItHas,
    Given(Content),
    /// `discard` is a copy in the cache that is not to be kept.
    Source {
        content: Content,
        discard: Option<PathBuf>,
    },
}

impl Wanted {
    fn content(&self) -> Option<&Content> {
        match self {
            Self::Given(content) | Self::Source { content, .. } => Some(content),
            Self::Anything | Self::WhatItHas => None,
        }
    }
}

#[derive(ArgumentGroup, Clone)]
pub struct Manner {
    #[arg(keyword, default = false)]
    makedirs: bool,
    /// The mode of the folders that `makedirs` creates.
    #[arg(keyword)]
    dir_mode: Option<Mode>,
    /// `minion` keeps the old file in the cache.
    #[arg(keyword, default = "")]
    backup: Value,
    #[arg(keyword, default = true)]
    pub show_changes: bool,
    #[arg(keyword, default = false)]
    new_file_diff: bool,
    /// Whether a missing file is created.
    #[arg(keyword, default = true)]
    create: bool,
    /// If not, a link is replaced by a file.
    #[arg(keyword, default = true)]
    pub follow_symlinks: bool,
    /// The letters of `chattr`.
    #[arg(keyword)]
    pub attrs: Option<Flags>,
    #[arg(group)]
    check: Check,
}

impl Manner {
    /// The whole plan, if the file is missing and is to stay so.
    pub fn leave_missing(&self, name: &Name) -> Option<Plan> {
        let comment = || format!("File {name} is not present and is not set for creation");
        (!self.create && !name.is_file()).then(|| Plan::keep(comment()))
    }

    pub fn warning(&self) -> Option<String> {
        let is_ignored = self.backup.is_truthy() && !backup::is_local(&self.backup);
        is_ignored
            .then(|| format!("'backup: {}' was ignored: only 'minion' keeps a copy", self.backup))
    }
}

pub struct Install {
    pub name: Name,
    pub wanted: Wanted,
    pub access: Access,
    pub manner: Manner,
    pub leeway: Leeway,
}

impl Install {
    pub fn plan(self, sys: &Inspect) -> Result<Plan> {
        let name = &self.name;
        let is_link_to_replace =
            !self.manner.follow_symlinks && self.wanted.content().is_some() && name.is_symlink();
        let current = match name.metadata() {
            Ok(current) => current,
            Err(_) if is_link_to_replace => access::metadata(name, false)?,
            Err(_) => return self.plan_creation(sys),
        };
        let diff = match self.wanted.content() {
            None if matches!(self.wanted, Wanted::Anything) => return self.plan_access(),
            Some(_) if !current.is_file() && !is_link_to_replace => {
                bail!("Specified target {name} is not a regular file")
            }
            Some(content) if current.is_file() && !content.is_in(name)? => {
                Some(self.diff(sys, content, true)?)
            }
            _ => is_link_to_replace.then(|| "Replace symbolic link with regular file".to_owned()),
        };
        let mut changes: Map = diff.iter().map(|diff| ("diff", diff)).collect();
        changes.extend(self.access.differences(&current));
        let flags = self.manner.attrs.as_ref().filter(|flags| flags.difference(name).is_some());
        changes.extend(flags.map(|flags| ("attrs", flags.to_string())));
        if changes.is_empty() {
            self.discard_source();
            let done = Done::new(format!("File {name} is in the correct state"));
            return Ok(Plan::with_forecast(
                Done::new(format!("The file {name} is in the correct state")),
                |_| Ok(done),
            ));
        }
        let is_slight = match self.wanted.content().filter(|_| diff.is_some()) {
            Some(content) => !is_link_to_replace && self.leeway.covers(name, content)?,
            None => self.leeway.is_given(),
        };
        let plan = self.change(changes, move |install, sys| install.update(sys, &current, diff));
        Ok(amended(plan, move |mut done| {
            done.extra.extend(is_slight.then_some(("skip_req", true)));
            done
        }))
    }

    fn change(
        self,
        changes: Map,
        apply: impl FnOnce(&Self, &Modify) -> Result<Done> + 'static,
    ) -> Plan {
        let comment = format!("The file {} is set to be changed\n{DRY_RUN_NOTE}", self.name);
        Plan::with_forecast(pending(comment, changes), move |sys| {
            let outcome = apply(&self, sys);
            self.discard_source();
            outcome
        })
    }

    fn plan_creation(self, sys: &Inspect) -> Result<Plan> {
        let content = self.wanted.content().filter(|_| self.manner.new_file_diff);
        let diff = content.map(|content| self.diff(sys, content, false)).transpose()?;
        let changes = match &diff {
            Some(diff) => map! { "diff" => diff },
            None => map! { "newfile" => &self.name },
        };
        Ok(self.change(changes, |install, sys| install.create(sys, diff)))
    }

    fn plan_access(self) -> Result<Plan> {
        let name = &self.name;
        let current = access::metadata(name, self.manner.follow_symlinks)?;
        let mut changes = self.access.differences(&current);
        let flags = self.manner.attrs.as_ref().and_then(|flags| flags.difference(name));
        changes.extend(flags.map(|change| ("attrs", change)));
        let comment = match changes.get("mode") {
            Some(mode) => format!(
                "File {name} will be updated with permissions {mode} from its current state of {}",
                Mode::of(&current)
            ),
            None => format!("File {name} not updated"),
        };
        let forecast =
            if changes.is_empty() { Done::new(comment) } else { pending(comment, changes) };
        Ok(Plan::with_forecast(forecast, move |sys| {
            let mut done = Done::new("");
            self.enforce(sys, &mut done)?;
            if done.changes.is_empty() && done.comment.is_empty() {
                done.comment =
                    format!("File {} exists with proper permissions. No changes made.", self.name);
            }
            Ok(done)
        }))
    }

    fn diff(&self, sys: &Inspect, content: &Content, exists: bool) -> Result<String> {
        diff::shown(sys, exists.then_some(&self.name), content, self.manner.show_changes)
    }

    fn destination(&self) -> PathBuf {
        let is_followed = self.manner.follow_symlinks && self.name.is_symlink();
        if is_followed { path::resolve(&self.name) } else { self.name.to_path_buf() }
    }

    fn update(&self, sys: &Modify, current: &Metadata, diff: Option<String>) -> Result<Done> {
        let mut done = Done::new("");
        if let (Some(diff), Some(content)) = (diff, self.wanted.content()) {
            let access = self.access.with_mode(self.access.mode.or(Some(Mode::of(current))));
            if let Some(objection) = self.manner.check.objection(sys, content, &access)? {
                return Ok(objection);
            }
            let destination = self.destination();
            if current.is_file() {
                backup::to_cache(sys, &destination, &self.manner.backup)?;
            }
            let written = write::put(sys, &destination, content, &self.access);
            let before = written.map_err(|error| prefixed("Failed to commit change", error))?;
            done.changes.insert("diff", diff);
            self.note_access(self.access.differences(&before), &mut done)?;
        }
        self.enforce(sys, &mut done)?;
        if done.comment.is_empty() {
            done.comment = format!("File {} updated", self.name);
        }
        Ok(done)
    }

    fn create(&self, sys: &Modify, diff: Option<String>) -> Result<Done> {
        let (name, empty) = (&self.name, Content::Bytes(Vec::new()));
        let content = self.wanted.content().unwrap_or(&empty);
        if let Some(objection) = self.manner.check.objection(sys, content, &self.access)? {
            return Ok(objection);
        }
        if !name.folder().is_dir() {
            if !self.manner.makedirs {
                bail!("Parent directory not present");
            }
            let mode = self.manner.dir_mode.or(self.access.mode.map(Mode::searchable));
            tree::make_folders(sys, &name.folder(), &self.access.with_mode(mode))?;
        }
        let fresh = write::put(sys, &self.destination(), content, &self.access)?;
        let mut done = match self.wanted.content() {
            Some(_) => {
                Done::new("").with_changes(map! { "diff" => diff.as_deref().unwrap_or("New file") })
            }
            None => Done::new("").with_changes(map! { "new" => format!("file {name} created") }),
        };
        // Salt reports the mode of a file from a source even where the state names none.
        let is_reported =
            matches!(self.wanted, Wanted::Source { .. }) && self.access.mode.is_none();
        let mode = if is_reported {
            Some(Mode::of(&access::metadata(name, true)?))
        } else {
            self.access.mode
        };
        self.note_access(self.access.with_mode(mode).differences(&fresh), &mut done)?;
        self.enforce(sys, &mut done)?;
        if done.comment.is_empty() {
            let is_empty = self.wanted.content().is_none();
            done.comment =
                if is_empty { "Empty file".into() } else { format!("File {name} updated") };
        }
        Ok(done)
    }

    /// Reports those of the `intended` changes of access that the write brought about.
    fn note_access(&self, mut intended: Map, done: &mut Done) -> Result<()> {
        let left = self.access.differences(&access::metadata(&self.name, true)?);
        intended.retain(|key, _| !left.contains_key(key));
        done.changes.extend(intended);
        Ok(())
    }

    fn enforce(&self, sys: &Modify, done: &mut Done) -> Result<()> {
        self.access.enforce(sys, &self.name, self.manner.follow_symlinks, done)?;
        if let Some(flags) = &self.manner.attrs {
            flags.enforce(sys, &self.name, done);
        }
        Ok(())
    }

    fn discard_source(&self) {
        if let Wanted::Source { discard: Some(cached), .. } = &self.wanted {
            // If it stays, the cache's own limit removes it in time.
            let _ = fs::remove_file(cached);
        }
    }
}
