//! Names on a file server, checked so that they can be joined to a local folder.

pub struct Name {
    pub path: String,
    pub saltenv: String,
}

impl Name {
    /// `None` for a name that no file can have. A leading `|` is Salt's mark for "not a URL".
    pub fn new(path: &str, saltenv: &str) -> Option<Self> {
        // Like Salt, this refuses even a `..` that would stay inside.
        let path = normalize(path.trim_start_matches('|')).filter(|_| !path.contains("../"));
        let path = path.filter(|path| !path.is_empty())?;
        stays_inside(saltenv).then(|| Self { path, saltenv: saltenv.to_owned() })
    }

    /// Tells this file from every other in the job's cache.
    pub fn key(&self, topic: &str) -> String {
        format!("{topic}\0{}\0{}", self.saltenv, self.path)
    }

    pub fn from_key(topic: &str, key: &str) -> Option<Self> {
        let (saltenv, path) = key.strip_prefix(topic)?.strip_prefix('\0')?.split_once('\0')?;
        Some(Self { path: path.to_owned(), saltenv: saltenv.to_owned() })
    }
}

impl std::fmt::Display for Name {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "salt://{}", self.path)
    }
}

/// A relative path without `.` and `..`, or `None` if it climbs out of where it starts.
pub fn normalize(path: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            _ if part.contains('\0') => return None,
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}

pub fn stays_inside(path: &str) -> bool {
    !path.contains('\0') && path.split('/').all(|part| !matches!(part, "" | ".."))
}
