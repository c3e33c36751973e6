//! A file of lines, in which those that are not edited keep every byte.

use std::fs;
use std::path::{Path, PathBuf};

use pinch_sdk::prelude::*;

use crate::{Workroom, join_lines, read_lines, save};

/// What becomes of a line.
pub enum Edit {
    Keep,
    Remove,
    Replace(String),
}

pub struct LineFile {
    path: PathBuf,
    lines: Vec<String>,
    exists: bool,
    is_changed: bool,
    _turn: Option<Workroom>,
}

impl LineFile {
    /// A file that is missing has no lines.
    pub fn read(path: &Path) -> Result<Self> {
        let (lines, exists) = (read_lines(path)?, path.exists());
        Ok(Self { path: path.to_owned(), lines, exists, is_changed: false, _turn: None })
    }

    /// Reads a file in order to save it, making its folder if need be. Other jobs that edit
    /// settings wait until this is dropped.
    pub fn lock(sys: &Modify, path: &Path) -> Result<Self> {
        let Some(folder) = path.parent().filter(|_| path.is_absolute()) else {
            bail!("{} is not the absolute path of a file", path.display());
        };
        fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
        let turn = Workroom::wait_for_turn(sys, "settings");
        Ok(Self { _turn: turn, ..Self::read(path)? })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn exists(&self) -> bool {
        self.exists
    }

    /// Whether saving would write.
    pub fn is_changed(&self) -> bool {
        self.is_changed
    }

    pub fn lines(&self) -> impl Iterator<Item = &str> {
        self.lines.iter().map(String::as_str)
    }

    pub fn edit(&mut self, decide: &mut dyn FnMut(&str) -> Edit) {
        for line in std::mem::take(&mut self.lines) {
            match decide(&line) {
                Edit::Replace(text) if text != line => self.push(&text),
                Edit::Keep | Edit::Replace(_) => self.lines.push(line),
                Edit::Remove => self.is_changed = true,
            }
        }
    }

    pub fn push(&mut self, line: &str) {
        self.lines.push(line.into());
        self.is_changed = true;
    }

    /// Makes sure of a line, by taking the `#` off one if possible.
    pub fn enable(&mut self, wanted: &str) {
        let is_wanted = |line: &str| line.split_whitespace().eq(wanted.split_whitespace());
        let mut found = self.lines().any(is_wanted);
        self.edit(&mut |line| {
            if found || !line.trim_start().strip_prefix('#').is_some_and(is_wanted) {
                return Edit::Keep;
            }
            found = true;
            Edit::Replace(wanted.into())
        });
        if !found {
            self.push(wanted);
        }
    }

    /// The value that a shell would give the variable, if that is one word.
    pub fn variable(&self, name: &str) -> Option<String> {
        let value = self.lines().filter_map(|line| assigned(line, name)).last()?;
        Some(value.split_whitespace().next().unwrap_or_default().replace(['"', '\''], ""))
    }

    /// Sets a shell variable. The caller quotes `value`.
    pub fn set_variable(&mut self, name: &str, value: &str) {
        let assignment = format!("{name}={value}");
        if self.variable(name).is_none() {
            return self.push(&assignment);
        }
        self.edit(&mut |line| match assigned(line, name) {
            Some(old) => {
                let comment = old.find(" #").map_or("", |start| &old[start..]);
                Edit::Replace(assignment.clone() + comment)
            }
            None => Edit::Keep,
        });
    }

    /// Replaces the file, if a line has changed.
    pub fn save(self, sys: &Modify) -> Result<()> {
        if !self.is_changed {
            return Ok(());
        }
        save(sys, &self.path, &join_lines(&self.lines))
    }
}

fn assigned<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    line.trim_start().strip_prefix(name)?.strip_prefix('=')
}
