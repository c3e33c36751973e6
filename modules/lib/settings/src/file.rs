//! A file of lines, in which those that are not edited keep every byte.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use pinch_sdk::fs::{if_found, lock};
use pinch_sdk::prelude::*;

/// What becomes of a line.
pub enum Edit {
    Keep,
    Remove,
    Replace(String),
}

struct Line {
    /// With bad bytes replaced.
    text: String,
    bytes: Vec<u8>,
}

impl Line {
    fn new(bytes: &[u8]) -> Self {
        Self { text: String::from_utf8_lossy(bytes).into_owned(), bytes: bytes.to_vec() }
    }
}

pub struct LineFile {
    path: PathBuf,
    lines: Vec<Line>,
    exists: bool,
    is_changed: bool,
    _lock: Option<File>,
}

impl LineFile {
    /// A file that is missing has no lines.
    pub fn read(path: &Path) -> Result<Self> {
        let content =
            if_found(fs::read(path)).with_context(|| format!("cannot read {}", path.display()))?;
        let exists = content.is_some();
        let mut lines = Vec::new();
        for line in content.unwrap_or_default().split_inclusive(|byte| *byte == b'\n') {
            lines.push(Line::new(line.strip_suffix(b"\n").unwrap_or(line)));
        }
        Ok(Self { path: path.to_owned(), lines, exists, is_changed: false, _lock: None })
    }

    /// Reads a file in order to save it, making its folder if need be. Other jobs that edit a file
    /// in that folder wait until this is dropped.
    pub fn lock(_sys: &Modify, path: &Path) -> Result<Self> {
        let Some(folder) = path.parent().filter(|_| path.is_absolute()) else {
            bail!("{} is not the absolute path of a file", path.display());
        };
        fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
        let lock = lock(folder)?;
        Ok(Self { _lock: Some(lock), ..Self::read(path)? })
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
        self.lines.iter().map(|line| line.text.as_str())
    }

    pub fn edit(&mut self, decide: &mut dyn FnMut(&str) -> Edit) {
        for line in std::mem::take(&mut self.lines) {
            match decide(&line.text) {
                Edit::Replace(text) if text != line.text => self.push(&text),
                Edit::Keep | Edit::Replace(_) => self.lines.push(line),
                Edit::Remove => self.is_changed = true,
            }
        }
    }

    pub fn push(&mut self, line: &str) {
        self.lines.push(Line::new(line.as_bytes()));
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

    /// Replaces the file atomically, if a line has changed.
    pub fn save(self, sys: &Modify) -> Result<()> {
        if !self.is_changed {
            return Ok(());
        }
        let mut content = Vec::new();
        for line in &self.lines {
            content.extend_from_slice(&line.bytes);
            content.push(b'\n');
        }
        sys.replace_file(&self.path, content)
    }
}

fn assigned<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    line.trim_start().strip_prefix(name)?.strip_prefix('=')
}
