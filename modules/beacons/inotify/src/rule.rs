//! What to watch at one path, and what to pass over.

use std::path::{Path, PathBuf};

use pinch_beacon::Settings;
use pinch_sdk::glob;
use pinch_sdk::prelude::*;
use rustix::fs::inotify::{ReadFlags, WatchFlags};

pub struct Rule {
    pub path: PathBuf,
    pub mask: WatchFlags,
    pub recurses: bool,
    /// New folders are watched too.
    pub adds_folders: bool,
    exclusions: Vec<Exclusion>,
}

enum Exclusion {
    Prefix(String),
    Glob(String),
    Regex(String),
}

impl Rule {
    pub fn new(path: &str, settings: &mut Settings) -> Result<Self> {
        let mut mask = match settings.take::<Vec<String>>("mask")? {
            Some(names) => names.iter().map(|name| flag(settings, name)).collect::<Result<_>>()?,
            None => WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MODIFY,
        };
        let adds_folders = settings.take("auto_add")?.unwrap_or(false);
        mask.set(WatchFlags::CREATE, adds_folders || mask.contains(WatchFlags::CREATE));
        if mask.is_empty() {
            return Err(settings.fault(&format!("has an empty mask for {path}.")));
        }
        let exclusions = settings.take::<Vec<Value>>("exclude")?.unwrap_or_default();
        Ok(Self {
            path: Path::new(path).components().collect(),
            mask,
            recurses: settings.take("recurse")?.unwrap_or(false),
            adds_folders,
            exclusions: exclusions.iter().map(Exclusion::new).collect(),
        })
    }

    pub fn excludes(&self, sys: &Inspect, path: &Path) -> Result<bool> {
        let path = path.to_string_lossy();
        for exclusion in &self.exclusions {
            let applies = match exclusion {
                Exclusion::Prefix(prefix) => path.starts_with(prefix),
                Exclusion::Glob(pattern) => glob::matches(pattern, &path),
                Exclusion::Regex(pattern) => {
                    sys.support("regex.search", list![pattern, &*path])?.is_truthy()
                }
            };
            if applies {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

fn flag(settings: &Settings, name: &str) -> Result<WatchFlags> {
    let upper = name.to_uppercase();
    // The kernel sends `ignored` and `unmount` unasked, and takes them in a mask.
    let unasked =
        || ReadFlags::from_name(&upper).map(|flag| WatchFlags::from_bits_retain(flag.bits()));
    let flag = WatchFlags::from_name(&upper).or_else(unasked);
    flag.ok_or_else(|| settings.fault(&format!("invalid mask option {name}.")))
}

impl Exclusion {
    /// Text, or `{text: {regex: True}}`.
    fn new(entry: &Value) -> Self {
        let (text, how) =
            entry.as_map().and_then(|map| map.iter().next()).unwrap_or((entry, &Value::Null));
        match text.to_string() {
            pattern if how.get("regex").is_some_and(Value::is_truthy) => Self::Regex(pattern),
            pattern if pattern.contains('*') => Self::Glob(pattern),
            prefix => Self::Prefix(prefix),
        }
    }
}
