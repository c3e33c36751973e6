//! The configured beacons, and the file that they are saved in.

use std::path::PathBuf;

use pinch_sdk::fs;
use pinch_sdk::prelude::*;
use pinch_yaml::{DumpOptions, Flow};

pub struct Register {
    /// Those that are not pillar's. They win over those that are.
    pub own: Map,
    pub pillar: Map,
    is_running: bool,
}

impl Register {
    pub fn open(sys: &Inspect) -> Result<Self> {
        let mut parts = sys.beacons()?;
        let mut take = |name: &str| parts.remove(name).unwrap_or_default();
        let is_running = take("is_running").is_truthy();
        Ok(Self { own: take("own").parse()?, pillar: take("pillar").parse()?, is_running })
    }

    pub fn get(&self, name: &str) -> Option<&Value> {
        self.own.get(name).or(self.pillar.get(name))
    }

    pub fn is_enabled(&self, name: &str) -> bool {
        let items = self.get(name).and_then(Value::as_list).unwrap_or_default();
        items.iter().rev().find_map(|item| item.get("enabled")).is_none_or(Value::is_truthy)
    }

    /// An entry without a value is removed.
    pub fn change(&self, sys: &Modify, changes: Map) -> Result<()> {
        if !self.is_running {
            sys.warn("No minion is running, so a change to the beacons lasts only if it is saved");
        }
        sys.change_beacons(changes)
    }

    fn is_saved(&self, sys: &Inspect) -> Result<bool> {
        Ok(fs::read_if_exists(&saved_file(sys)?)?.unwrap_or_default() == self.saved_text())
    }

    pub fn save(&self, sys: &Modify) -> Result<PathBuf> {
        let file = saved_file(sys)?;
        if !self.is_saved(sys)? {
            let folder = file.parent().unwrap_or(&file);
            std::fs::create_dir_all(folder)
                .with_context(|| format!("cannot make {}", folder.display()))?;
            sys.will_stage(&file);
            fs::replace(&file, self.saved_text().as_bytes(), 0o600)?;
        }
        Ok(file)
    }

    fn saved_text(&self) -> String {
        if self.own.is_empty() { String::new() } else { as_yaml(self.own.clone().into()) }
    }
}

fn saved_file(sys: &Inspect) -> Result<PathBuf> {
    let main: PathBuf = sys.option("conf_file")?;
    Ok(pinch_timetable::saved_folder(&main, &sys.option("default_include")?).join("beacons.conf"))
}

pub fn as_yaml(beacons: Value) -> String {
    let options = DumpOptions { flow: Flow::Never, ..DumpOptions::default() };
    pinch_yaml::dump(&map! { "beacons" => beacons }.into(), options)
}

/// The module that runs a beacon.
pub fn module_of(name: &str, definition: &Value) -> String {
    let items = definition.as_list().unwrap_or_default();
    let named = items.iter().rev().find_map(|item| item.get("beacon_module"));
    named.map_or_else(|| name.to_owned(), Value::to_string)
}
