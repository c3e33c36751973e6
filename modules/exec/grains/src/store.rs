//! The `grains` file beside the configuration.

use std::fs::File;
use std::path::PathBuf;

use pinch_sdk::message::{Refresh, Tree};
use pinch_sdk::prelude::*;
use pinch_sdk::{ErrorKind, fs};
use pinch_yaml::{DumpOptions, Flow};

/// The most that the agent reads at start-up.
const MAX_FILE_BYTES: usize = 4 << 20;

/// The file's grains, locked against other jobs and `pinch call` until saved or dropped.
pub struct Store<'a> {
    sys: &'a Modify<'a>,
    path: PathBuf,
    grains: Map,
    lock: File,
}

impl<'a> Store<'a> {
    pub fn open(sys: &'a Modify) -> Result<Self> {
        let mut folder: PathBuf = sys.option("conf_file")?;
        if !folder.is_dir() {
            folder.pop();
        }
        let (lock, path) = (fs::lock(&folder)?, folder.join("grains"));
        let read = || {
            let text = fs::read_if_exists(&path)?.unwrap_or_default();
            parse(&text).with_context(|| path.display().to_string())
        };
        let grains = read().context("Unable to read existing grains file")?;
        Ok(Self { sys, path, grains, lock })
    }

    /// A top-level grain. The file comes first: another job may have changed it since ours began.
    pub fn current(&self, name: &str) -> Result<Option<Value>> {
        match self.grains.get(name) {
            Some(stored) => Ok(Some(stored.clone())),
            None => self.sys.lookup(Tree::Grains, [name]),
        }
    }

    /// Writes top-level grains and makes them take effect. `destructive` makes `None` delete.
    pub fn save(self, changes: &Map, destructive: bool, refresh_pillar: bool) -> Result<()> {
        let Self { sys, path, grains: before, lock } = self;
        let mut grains = before.clone();
        for (name, value) in changes {
            if destructive && value.is_null() {
                grains.remove(name);
            } else {
                grains.insert(name, value);
            }
        }
        if grains != before {
            pinch_textfile::save(sys, &path, render(grains)?.as_ref())?;
        }
        drop(lock);

        sys.refresh(Refresh::Grains)?;
        warn_of_overridden(sys, changes)?;
        if refresh_pillar && !sys.option::<bool>("local")? {
            match sys.refresh(Refresh::Pillar) {
                Err(error) if error.kind != ErrorKind::Cancelled => {
                    sys.warn(format!(
                        "The grains are stored, but pillar is not refreshed: {error}"
                    ));
                }
                other => other?,
            }
        }
        Ok(())
    }
}

fn parse(text: &str) -> Result<Map, String> {
    match pinch_yaml::load(text.trim_start_matches('\u{feff}')) {
        Ok(Value::Map(grains)) => Ok(grains),
        Ok(empty) if !empty.is_truthy() => Ok(Map::new()),
        Ok(other) => Err(format!("expected lines of 'name: value', found a {}", other.type_name())),
        Err(error) => Err(error.to_string()),
    }
}

/// Refuses to produce a file that the next start could not read.
fn render(grains: Map) -> Result<String> {
    let options = DumpOptions { flow: Flow::Never, ..DumpOptions::default() };
    let text = pinch_yaml::dump(&grains.into(), options);
    if text.len() > MAX_FILE_BYTES {
        bail!("the grains file would be larger than {} MiB", MAX_FILE_BYTES >> 20);
    }
    parse(&text).context("the grains file could not be read back")?;
    Ok(text)
}

fn warn_of_overridden(sys: &Inspect, changes: &Map) -> Result<()> {
    for (name, value) in changes {
        let in_effect = sys.lookup(Tree::Grains, [name.to_string()])?.unwrap_or_default();
        if !in_effect.python_eq(value) {
            sys.warn(format!("The grain '{name}' is stored, but another source overrides it"));
        }
    }
    Ok(())
}
