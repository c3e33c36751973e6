//! Paths as text, by the rules of Python's `os.path`, since results repeat them.

use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::{env, fmt, fs};

use pinch_sdk::prelude::*;
use pinch_sdk::users::User;

/// The kernel's limit on the links in one path.
const LINK_LIMIT: usize = 40;

/// A path that the user gave, with a leading `~` expanded.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Name(String);

impl Name {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Fails as Salt's states do on a relative path.
    pub fn require_absolute(&self) -> Result<()> {
        if !self.is_absolute() {
            bail!("Specified file {self} is not an absolute path");
        }
        Ok(())
    }

    /// Without the final slashes, which would make the kernel follow a link.
    pub fn trimmed(&self) -> Self {
        match self.0.trim_end_matches('/') {
            "" => self.clone(),
            trimmed => trimmed.into(),
        }
    }

    pub fn folder(&self) -> Self {
        dirname(&self.0).into()
    }
}

impl From<&str> for Name {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

impl From<&Name> for Value {
    fn from(name: &Name) -> Self {
        name.as_str().into()
    }
}

impl FromValue for Name {
    fn from_value(value: Value) -> Result<Self> {
        expand_user(value.parse()?).map(Self)
    }
}

impl Deref for Name {
    type Target = Path;

    fn deref(&self) -> &Path {
        Path::new(&self.0)
    }
}

impl AsRef<Path> for Name {
    fn as_ref(&self) -> &Path {
        self
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

fn expand_user(path: String) -> Result<String> {
    let Some(tail) = path.strip_prefix('~') else { return Ok(path) };
    let (user, rest) = tail.split_at(tail.find('/').unwrap_or(tail.len()));
    let home = match (user, env::var_os("HOME")) {
        ("", Some(home)) => Some(PathBuf::from(home)),
        ("", None) => User::current()?.map(|user| user.home),
        _ => User::by_name(user)?.map(|user| user.home),
    };
    let Some(home) = home else { return Ok(path) };
    let expanded = format!("{}{rest}", home.to_string_lossy().trim_end_matches('/'));
    Ok(if expanded.is_empty() { "/".into() } else { expanded })
}

/// Replaces `$NAME` and `${NAME}` where the agent's environment has them.
pub fn expand_variables(path: &str) -> String {
    let mut pieces = path.split('$');
    let mut expanded = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let word = piece.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let braced = piece.strip_prefix('{').and_then(|inner| inner.split_once('}'));
        let (name, rest) = braced.unwrap_or(piece.split_at(word.unwrap_or(piece.len())));
        match env::var(name) {
            Ok(value) => expanded.extend([&value, rest]),
            Err(_) => expanded.extend(["$", piece]),
        }
    }
    expanded
}

pub fn basename(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}

pub fn dirname(path: &str) -> &str {
    let head = &path[..path.len() - basename(path).len()];
    match head.trim_end_matches('/') {
        "" => head,
        trimmed => trimmed,
    }
}

pub fn join(head: &str, tail: &str) -> String {
    if tail.starts_with('/') {
        return tail.into();
    }
    let separator = if head.is_empty() || head.ends_with('/') { "" } else { "/" };
    format!("{head}{separator}{tail}")
}

/// Drops `.`, `..` and doubled slashes, without looking at the disk.
pub fn normalize(path: &str) -> String {
    let root = match path.len() - path.trim_start_matches('/').len() {
        0 => "",
        2 => "//",
        _ => "/",
    };
    let mut steps = Vec::new();
    for step in path.split('/').filter(|step| !matches!(*step, "" | ".")) {
        if step != ".." || steps.last().map_or(root.is_empty(), |last| *last == "..") {
            steps.push(step);
        } else {
            steps.pop();
        }
    }
    let normal = format!("{root}{}", steps.join("/"));
    if normal.is_empty() { ".".into() } else { normal }
}

/// Where a path leads, even if its last link points at nothing yet.
pub fn resolve(path: &Path) -> PathBuf {
    let mut path = path.to_owned();
    for _ in 0..LINK_LIMIT {
        if let Ok(real) = fs::canonicalize(&path) {
            return real;
        }
        let Ok(target) = fs::read_link(&path) else { break };
        path.pop();
        path.push(target);
    }
    path
}

/// Whether anything has this name, be it a broken link.
pub fn is_taken(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_split_as_in_python() {
        for (path, folder, file) in
            [("/a/b", "/a", "b"), ("/a/", "/a", ""), ("/a", "/", "a"), ("a", "", "a")]
        {
            assert_eq!((dirname(path), basename(path)), (folder, file));
        }
    }

    #[test]
    fn normalizing_never_climbs_above_the_root() {
        for (path, normal) in
            [("/../a/./b//", "/a/b"), ("a/../../b", "../b"), ("a/..", "."), ("//a", "//a")]
        {
            assert_eq!(normalize(path), normal);
        }
    }

    #[test]
    fn unknown_users_and_variables_stay_as_typed() {
        assert_eq!(expand_user("~no-such-user/a".into()).unwrap(), "~no-such-user/a");
        assert_eq!(expand_variables("/$NO_SUCH/${NO_SUCH}/$"), "/$NO_SUCH/${NO_SUCH}/$");
        assert_eq!(expand_variables("${PATH}x"), env::var("PATH").unwrap() + "x");
    }
}
