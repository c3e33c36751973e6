//! Paths in options: patterns, and `root_dir`.

use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

use pinch_sdk::{Context, Map, Result, Value, glob};

/// The paths that exist and fit a pattern, sorted as text. Hidden names need a leading dot in it.
pub fn expand(folder: &Path, pattern: &str) -> Result<Vec<PathBuf>> {
    let mut found = vec![folder.to_owned()];
    for part in Path::new(pattern).components() {
        let name = part.as_os_str().to_string_lossy();
        if glob::is_pattern(&name) {
            let children = found.iter().map(|folder| matching_children(folder, &name));
            found = children.collect::<Result<Vec<_>>>()?.concat();
        } else {
            found.iter_mut().for_each(|path| path.push(part));
        }
    }
    // What cannot be looked at stays, so that reading it tells why.
    found.retain(|path| !path.symlink_metadata().is_err_and(|error| is_absence(&error)));
    found.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    Ok(found)
}

fn is_absence(error: &std::io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

fn matching_children(folder: &Path, pattern: &str) -> Result<Vec<PathBuf>> {
    let list = || folder.read_dir()?.map(|entry| Ok(entry?.file_name())).collect();
    let mut names: Vec<_> = match list() {
        Err(error) if is_absence(&error) => Vec::new(),
        listed => listed.with_context(|| format!("cannot list {}", folder.display()))?,
    };
    names.retain(|name| {
        let name = name.to_string_lossy();
        (pattern.starts_with('.') || !name.starts_with('.')) && glob::matches(pattern, &name)
    });
    Ok(names.into_iter().map(|name| folder.join(name)).collect())
}

/// Replaces the patterns in `file_roots` or `pillar_roots` by the folders that fit them.
pub fn expand_roots(roots: &mut Map) -> Result<()> {
    for (_, folders) in roots.iter_mut() {
        let mut expanded = Vec::new();
        for folder in std::mem::take(folders).parse::<Vec<String>>()? {
            if glob::is_pattern(&folder) {
                expanded.extend(expand(Path::new("."), &folder)?);
            } else {
                expanded.push(folder.into());
            }
        }
        *folders = Value::from(expanded);
    }
    Ok(())
}

/// Puts `path` under `root`, unless it is there already.
pub fn under_root(root: &Path, path: &Path) -> PathBuf {
    let inside = path.strip_prefix(root).unwrap_or(path);
    normalize(&root.join(normalize(inside).strip_prefix("/").unwrap_or(inside)))
}

/// Takes out `.` and `..` without looking at the disk.
pub fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir if normal.file_name().is_some() => drop(normal.pop()),
            Component::ParentDir if normal.has_root() => {}
            other => normal.push(other),
        }
    }
    normal
}
