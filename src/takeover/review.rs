//! Finds the entries of disable lists that Salt ignored and Pinch obeys.
//!
//! Salt matches an entry against file names alone, letter for letter. So `cmd` has done nothing,
//! and a fleet may have come to rely on `cmd.run`.

use pinch_sdk::{Map, Value};

use crate::config::{self, Config};
use crate::loader::Loader;

/// The collectors that are files in Salt too. The others are parts of its `core`.
const STOCK_COLLECTORS: [&str; 6] = ["core", "disks", "extra", "lvm", "mdadm", "pending_reboot"];

/// A sentence for each module that the stock minion loads and Pinch would not.
pub fn newly_disabled(config: &Config) -> Vec<String> {
    let (loader, _) = Loader::new(config);
    findings(&loader.report(), |option| entries_as_salt_reads_them(config, option))
}

/// A lone name in place of a list is, to Salt, a list of letters.
fn entries_as_salt_reads_them(config: &Config, option: &str) -> Vec<String> {
    let is_lone_name = |index| {
        let file = config::read_yaml_file(&config.item_origin(option, index)?.file).ok()??;
        file.get_str(option).map(|_| ())
    };
    let entries = config.get::<Option<Vec<String>>>(option).unwrap_or_default().into_iter();
    entries
        .enumerate()
        .filter(|(index, _)| is_lone_name(*index).is_none())
        .map(|(_, e)| e)
        .collect()
}

fn findings(report: &Map, entries_of: impl Fn(&str) -> Vec<String>) -> Vec<String> {
    let finding = |(file, row): (&Value, &Value)| {
        row.get("state").filter(|state| state.as_str() == Some("disabled"))?;
        let (kind, name) = file.as_str()?.split_once('/')?;
        let aliases = row.get("aliases")?.as_list()?;
        let names_it = |entry: &str| entry == name || aliases.contains(&entry.into());
        let salt_obeyed = match kind {
            "exec" => entries_of("disable_modules").iter().any(|entry| entry == name),
            "grains" => entries_of("disable_grains")
                .iter()
                .any(|entry| names_it(entry) && STOCK_COLLECTORS.contains(&entry.as_str())),
            _ => entries_of("disable_states").iter().any(|entry| names_it(entry)),
        };
        let reason = row.get("reason")?;
        (!salt_obeyed).then(|| format!("Salt ignores {reason}, but Pinch will disable {file}"))
    };
    report.iter().filter_map(finding).collect()
}

#[cfg(test)]
mod tests {
    use pinch_sdk::{list, map};

    use super::*;

    fn is_flagged(file: &str, alias: &str, entries: &[&str]) -> bool {
        let row = map! { "state" => "disabled", "aliases" => list![alias], "reason" => "an entry" };
        let entries = |_: &str| entries.iter().map(ToString::to_string).collect();
        !findings(&map! { file => row }, entries).is_empty()
    }

    #[test]
    fn only_what_salt_ignored_is_flagged() {
        assert!(is_flagged("exec/cmdmod", "cmd", &["cmd"]));
        assert!(is_flagged("exec/cmdmod", "cmd", &["cmdmod.py"]));
        assert!(!is_flagged("exec/cmdmod", "cmd", &["cmd", "cmdmod"]));
        assert!(is_flagged("grains/network", "core", &["network"]));
        assert!(!is_flagged("grains/network", "core", &["core"]));
        assert!(!is_flagged("states/pkg", "pkg", &["pkg"]));
    }
}
