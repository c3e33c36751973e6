//! The list of modules to load at boot.

use std::path::Path;

use pinch_sdk::prelude::*;
use pinch_textfile::{Edit, LineFile};

use crate::names::{Names, is_same};

fn path(sys: &Inspect) -> Result<&'static Path> {
    Ok(Path::new(match sys.grain("systemd")? {
        Some(_) => "/etc/modules-load.d/salt_managed.conf",
        None => "/etc/modules",
    }))
}

fn module_on(line: &str) -> Option<&str> {
    line.split_whitespace().next().filter(|name| !name.starts_with(['#', ';']))
}

pub fn list(sys: &Inspect) -> Result<Names> {
    let mut names = Names::default();
    LineFile::read(path(sys)?)?.lines().filter_map(module_on).for_each(|name| names.add(name));
    Ok(names)
}

/// Returns whether it was missing.
pub fn add(sys: &Modify, name: &str) -> Result<bool> {
    let mut file = LineFile::lock(sys, path(sys)?)?;
    if file.lines().filter_map(module_on).any(|listed| is_same(listed, name)) {
        return Ok(false);
    }
    file.enable(name);
    file.save(sys).map(|()| true)
}

/// Returns whether it was there.
pub fn remove(sys: &Modify, name: &str, comment: bool) -> Result<bool> {
    let mut file = LineFile::lock(sys, path(sys)?)?;
    file.edit(&mut |line| match module_on(line).is_some_and(|listed| is_same(listed, name)) {
        true if comment => Edit::Replace(format!("#{line}")),
        true => Edit::Remove,
        false => Edit::Keep,
    });
    let was_listed = file.is_changed();
    file.save(sys).map(|()| was_listed)
}
