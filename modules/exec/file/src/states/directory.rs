//! `file.directory`.

use std::path::{Path, PathBuf};

use pinch_sdk::prelude::*;

use super::clean::{self, Kept};
use super::pending;
use crate::access::{self, Access, Mode};
use crate::filter::Patterns;
use crate::path::{self, Name};
use crate::tree;

#[derive(ArgumentGroup)]
pub struct Directory {
    name: Name,
    user: Option<Value>,
    group: Option<Value>,
    /// What also holds below: `user`, `group`, `mode`. And `ignore_files`, `ignore_dirs`, `silent`.
    recurse: Option<Value>,
    max_depth: Option<usize>,
    dir_mode: Option<Mode>,
    /// The mode of the files below, if not that of the folders.
    file_mode: Option<Mode>,
    #[arg(default = false)]
    makedirs: bool,
    /// Removes all but the files of required states.
    #[arg(default = false)]
    clean: bool,
    /// What `clean` spares: globs, or after `E@` regular expressions.
    #[arg(keyword, default = ())]
    exclude_pat: Patterns,
    #[arg(keyword, default = false)]
    follow_symlinks: bool,
    /// Replaces a file or a link that is in the way.
    #[arg(keyword, default = false)]
    force: bool,
    /// Where to move what is in the way.
    #[arg(keyword)]
    backupname: Option<Name>,
    #[arg(keyword, default = true)]
    allow_symlink: bool,
    #[arg(keyword, default = false)]
    children_only: bool,
    /// Another name for `dir_mode`.
    #[arg(keyword)]
    mode: Option<Mode>,
    #[arg(keyword)]
    owner: Option<Value>,
    #[arg(name = "__reqs__", keyword)]
    requisites: Option<Value>,
}

/// Makes a folder, and manages its owner and mode and those of what it holds.
#[state(example = "/srv/data: {file.directory: [user: pi, mode: 0750, makedirs: true]}")]
pub fn directory(sys: &Inspect, #[arg(group)] args: Directory) -> Result<Plan> {
    args.plan(sys)
}

/// What is out of line in a folder.
#[derive(Default)]
struct Survey {
    /// Salt's `changes`, by path.
    changes: Map,
    /// Each with whether it is a folder.
    wrong: Vec<(PathBuf, bool)>,
    strays: Vec<PathBuf>,
}

impl Directory {
    pub fn plan(mut self, sys: &Inspect) -> Result<Plan> {
        self.name = self.name.trimmed();
        if self.max_depth.is_some() && self.clean {
            bail!("Cannot specify both max_depth and clean");
        }
        let access = Access::new(
            self.user.take().or(self.owner.take()),
            self.group.take(),
            self.dir_mode.or(self.mode),
        )?;
        access.guard(self.plan_for(sys, access.clone()))
    }

    fn plan_for(self, sys: &Inspect, access: Access) -> Result<Plan> {
        let name = &self.name;
        name.require_absolute()?;
        self.validate_recurse()?;
        if name.is_file() || (self.force || !self.allow_symlink) && name.is_symlink() {
            return self.plan_replacement(access);
        }
        if !name.is_dir() {
            let forecast = forecast(new_folder(name));
            return Ok(Plan::with_forecast(forecast, move |sys| self.create(sys, &access)));
        }
        let survey = self.survey(sys, &access)?;
        if survey.changes.is_empty() {
            return Ok(Plan::keep(in_order(name)));
        }
        Ok(Plan::with_forecast(forecast(survey.changes.clone()), move |sys| {
            self.update(sys, &access, survey)
        }))
    }

    fn recurses(&self, word: &str) -> bool {
        let words = self.recurse.as_ref().and_then(Value::as_list).unwrap_or_default();
        words.iter().any(|given| given.as_str() == Some(word))
    }

    fn validate_recurse(&self) -> Result<()> {
        const WORDS: [&str; 6] = ["user", "group", "mode", "ignore_files", "ignore_dirs", "silent"];
        let Some(recurse) = self.recurse.as_ref().filter(|recurse| recurse.is_truthy()) else {
            return Ok(());
        };
        let Some(words) = recurse.as_list() else {
            bail!("\"recurse\" must be formed as a list of strings")
        };
        if !words.iter().all(|word| word.as_str().is_some_and(|word| WORDS.contains(&word))) {
            bail!("Types for \"recurse\" limited to \"{}\".", WORDS.join("\", \""));
        }
        if self.recurses("ignore_files") && self.recurses("ignore_dirs") {
            bail!(
                "Must not specify \"recurse\" options \"ignore_files\" and \"ignore_dirs\" at the same time."
            );
        }
        Ok(())
    }

    /// What is wanted of a file or folder below this one.
    fn inherited(&self, access: &Access, is_dir: bool) -> Access {
        if self.recurses(if is_dir { "ignore_dirs" } else { "ignore_files" }) {
            return Access::default();
        }
        let mode = if is_dir { access.mode } else { self.file_mode.or(access.mode) };
        Access {
            user: access.user.clone().filter(|_| self.recurses("user")),
            group: access.group.clone().filter(|_| self.recurses("group")),
            mode: mode.filter(|_| self.recurses("mode")),
        }
    }

    fn survey(&self, sys: &Inspect, access: &Access) -> Result<Survey> {
        let mut survey = Survey::default();
        let differences = |path: &Path, wanted: &Access| {
            // A file may go while a busy folder is walked.
            let current = access::metadata(path, self.follow_symlinks).ok()?;
            Some(wanted.differences(&current)).filter(|changes| !changes.is_empty())
        };
        if ["user", "group", "mode"].into_iter().any(|word| self.recurses(word)) {
            let wanted = [false, true].map(|is_dir| self.inherited(access, is_dir));
            for entry in tree::walk(sys, &self.name, self.max_depth)? {
                if let Some(changes) = differences(&entry.path, &wanted[usize::from(entry.is_dir)])
                {
                    survey.changes.insert(entry.path.as_path(), changes);
                    survey.wrong.push((entry.path, entry.is_dir));
                }
            }
        }
        let own = differences(&self.name, access).filter(|_| !self.children_only);
        survey.changes.extend(own.map(|changes| (&self.name, changes)));
        if self.clean {
            let root = PathBuf::from(path::normalize(self.name.as_str()));
            survey.strays = Kept::required(sys, &root, self.requisites.as_ref())?.strays(
                sys,
                &root,
                &self.exclude_pat,
            )?;
            let removal = |stray: &PathBuf| {
                (Value::from(stray.as_path()), map! { "removed" => "Removed due to clean" })
            };
            survey.changes.extend(survey.strays.iter().map(removal));
        }
        Ok(survey)
    }

    fn update(&self, sys: &Modify, access: &Access, survey: Survey) -> Result<Done> {
        let name = &self.name;
        let mut done = Done::new("").with_changes(survey.changes);
        if !self.children_only {
            access.enforce(sys, name, self.follow_symlinks, &mut done)?;
        }
        for (word, account) in [("user", &access.user), ("group", &access.group)] {
            if self.recurses(word) && account.is_none() {
                let complaint = format!(
                    "{word} not specified, but configured as a target for recursive ownership management"
                );
                (done.result, done.comment) = (Some(false), complaint);
            }
        }
        if self.recurses("silent") {
            done.changes = map! { "recursion" => "Changes silenced" };
        }
        for (path, is_dir) in survey.wrong.iter().filter(|(path, _)| path::is_taken(path)) {
            self.inherited(access, *is_dir).enforce(sys, path, self.follow_symlinks, &mut done)?;
        }
        let removed = clean::remove(sys, survey.strays)?;
        let comment = if !removed.is_empty() {
            done.changes.insert("removed", removed);
            format!("Files cleaned from directory {name}")
        } else {
            format!("Directory {name}{} updated", if self.children_only { "/*" } else { "" })
        };
        if done.comment.is_empty() {
            done.comment = comment;
        }
        Ok(done)
    }

    fn create(&self, sys: &Modify, access: &Access) -> Result<Done> {
        let name = &self.name;
        let mut done = Done::new("").with_changes(new_folder(name));
        if !name.folder().is_dir() && !self.makedirs {
            access::add_failure(&mut done, &format!("No directory to create {name} in"));
        } else {
            tree::make_folders(sys, name, access)?;
            access.enforce(sys, name, false, &mut done)?;
        }
        Ok(done)
    }

    /// For a file or a link that is where the folder should be.
    fn plan_replacement(self, access: Access) -> Result<Plan> {
        let name = &self.name;
        let kind = if name.is_file() { "File" } else { "Symlink" };
        let Some(backup) = self.backupname.clone() else {
            if !self.force {
                bail!("Specified location {name} exists and is a {}", kind.to_lowercase());
            }
            let mut forecast =
                if name.is_dir() { Done::new(in_order(name)) } else { forecast(new_folder(name)) };
            forecast.changes.insert("forced", format!("{kind} would be forcibly replaced"));
            return Ok(Plan::with_forecast(forecast, move |sys| {
                tree::remove(sys, &self.name)?;
                Ok(self
                    .create(sys, &access)?
                    .with_changes(map! { "forced" => format!("{kind} was forcibly replaced") }))
            }));
        };
        let mut changes = new_folder(name);
        changes.insert("backup", format!("{name} would be renamed to {backup}"));
        backup.require_absolute()?;
        if path::is_taken(&backup) {
            if !self.force {
                bail!("File exists where the backup target {backup} should go");
            }
            changes.insert(
                "forced",
                format!("Existing file at backup path {backup} would be removed"),
            );
        }
        let comment = format!("{name} would be backed up and replaced with a new directory");
        Ok(Plan::with_forecast(pending(comment, changes), move |sys| {
            tree::transfer(sys, &self.name, &backup)?;
            self.create(sys, &access)
        }))
    }
}

fn in_order(name: &Name) -> String {
    format!("The directory {name} is in the correct state")
}

fn new_folder(name: &Name) -> Map {
    map! { name => map! { "directory" => "new" } }
}

fn forecast(changes: Map) -> Done {
    let mut comment = "The following files will be changed:\n".to_owned();
    for (path, changes) in &changes {
        for (key, value) in changes.as_map().into_iter().flatten() {
            comment += &format!("{path}: {key} - {value}\n");
        }
    }
    pending(comment, changes)
}
