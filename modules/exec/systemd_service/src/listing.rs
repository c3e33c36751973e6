//! Lists of units and init scripts, and a unit's properties.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use pinch_sdk::fs::{if_found, which};
use pinch_sdk::prelude::*;

use crate::systemctl::{Systemctl, below};
use crate::unit::{Unit, short_name};

const UNIT_FOLDERS: [&str; 3] =
    ["/lib/systemd/system", "/usr/lib/systemd/system", "/etc/systemd/system"];

type Names = BTreeSet<String>;

/// Lists the installed units and init scripts.
#[function(example = "service.get_all")]
pub fn get_all(root: Option<String>) -> Result<Vec<String>> {
    Ok(sorted(unit_files(root.as_deref())?, scripts(root.as_deref())?))
}

/// Lists what starts at boot.
#[function(example = "service.get_enabled")]
pub fn get_enabled(sys: &Inspect, root: Option<String>) -> Result<Vec<String>> {
    by_enablement(sys, true, root.as_deref())
}

/// Lists what could start at boot, and does not.
#[function(example = "service.get_disabled")]
pub fn get_disabled(sys: &Inspect, root: Option<String>) -> Result<Vec<String>> {
    by_enablement(sys, false, root.as_deref())
}

/// Lists the units that can be neither enabled nor disabled.
#[function(example = "service.get_static")]
pub fn get_static(sys: &Inspect, root: Option<String>) -> Result<Vec<String>> {
    Ok(Vec::from_iter(unit_files_that_are(sys, "static", root.as_deref())?))
}

/// Lists the running units.
#[function(example = "service.get_running")]
pub fn get_running(sys: &Inspect) -> Result<Vec<String>> {
    Ok(Vec::from_iter(select(&Systemctl::new("list-units").table(sys)?, 3, "running")))
}

/// Returns a unit's properties.
#[function(example = "service.show ssh")]
pub fn show(sys: &Inspect, name: String, root: Option<String>) -> Result<Map> {
    let output = Systemctl::new("show").root(root.as_deref()).ask(sys, &Unit::new(&name))?;
    Ok(properties(&output.checked()?.stdout.text()))
}

/// Returns the program that each service runs.
#[function(example = "service.execs")]
pub fn execs(sys: &Inspect, root: Option<String>) -> Result<Map> {
    let mut programs = Map::new();
    for name in get_all(root.clone())? {
        let show = Systemctl::new("show").option("--property=ExecStart").root(root.as_deref());
        let shown = properties(&show.ask(sys, &Unit::new(&name))?.stdout.text());
        programs.extend(shown.traverse(["ExecStart", "path"]).map(|path| (name, path)));
    }
    Ok(programs)
}

fn properties(shown: &str) -> Map {
    fn pair(text: &str) -> (&str, &str) {
        text.split_once('=').unwrap_or((text, ""))
    }
    let parse = |(name, value): (&str, &str)| -> Value {
        if let Some(fields) = value.strip_prefix('{') {
            let fields = fields.trim_end_matches('}').split(" ; ").map(pair);
            fields.map(|(name, value)| (name.trim(), value.trim())).collect::<Map>().into()
        } else if matches!(name, "Before" | "After" | "Wants") {
            value.split_whitespace().collect()
        } else {
            value.into()
        }
    };
    shown.lines().map(pair).map(|property| (property.0, parse(property))).collect()
}

fn by_enablement(sys: &Inspect, enabled: bool, root: Option<&str>) -> Result<Vec<String>> {
    let units = unit_files_that_are(sys, if enabled { "enabled" } else { "disabled" }, root)?;
    let (mut scripts, is_enabled) = (scripts(root)?, script_is_enabled(sys, root)?);
    scripts.retain(|script| is_enabled(script) == enabled);
    Ok(sorted(units, scripts))
}

fn unit_files_that_are(sys: &Inspect, state: &str, root: Option<&str>) -> Result<Names> {
    Ok(select(&Systemctl::new("list-unit-files").root(root).table(sys)?, 1, state))
}

/// The units whose row has this word in this column.
fn select(table: &[Vec<String>], column: usize, word: &str) -> Names {
    let rows = table.iter().filter(|row| row.get(column).is_some_and(|cell| cell == word));
    rows.filter_map(|row| short_name(&row[0])).map(String::from).collect()
}

fn sorted(mut units: Names, scripts: Names) -> Vec<String> {
    units.extend(scripts);
    Vec::from_iter(units)
}

fn unit_files(root: Option<&str>) -> Result<Names> {
    let mut units = Names::new();
    for folder in UNIT_FOLDERS {
        let files = file_names(&below(root, folder))?;
        units.extend(files.iter().filter_map(|file| short_name(file)).map(String::from));
    }
    Ok(units)
}

/// The init scripts that no unit file stands in for.
pub fn scripts(root: Option<&str>) -> Result<Names> {
    let (folder, units) = (below(root, "/etc/init.d"), unit_files(root)?);
    let executable =
        |name: &str| folder.join(name).metadata().is_ok_and(|file| file.mode() & 0o111 != 0);
    let mut scripts = file_names(&folder)?;
    scripts.retain(|name| !units.contains(name) && executable(name));
    Ok(scripts)
}

/// Tells whether an init script is started in the present runlevel.
pub fn script_is_enabled(sys: &Inspect, root: Option<&str>) -> Result<impl Fn(&str) -> bool> {
    let levels = which("runlevel").map(|program| sys.probe(Command::new(program))).transpose()?;
    let levels = levels.map(|output| output.stdout.text()).unwrap_or_default();
    let level = levels.split_whitespace().nth(1).unwrap_or("2");
    let links = file_names(&below(root, &format!("/etc/rc{level}.d")))?;
    Ok(move |script: &str| {
        links.iter().any(|link| link.starts_with('S') && link.get(3..) == Some(script))
    })
}

/// A folder that is missing has none.
pub fn file_names(folder: &Path) -> Result<Names> {
    let entries = if_found(fs::read_dir(folder))
        .with_context(|| format!("cannot list {}", folder.display()))?;
    let entries = entries.into_iter().flatten().flatten();
    Ok(entries.filter_map(|entry| entry.file_name().into_string().ok()).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_line_is_kept_whole() {
        let shown = properties("ExecStart={ path=/bin/x ; argv[]=/bin/x --to=${HOST} }\nWants=a b");
        let command = map! { "path" => "/bin/x", "argv[]" => "/bin/x --to=${HOST}" };
        assert_eq!(shown, map! { "ExecStart" => command, "Wants" => list!["a", "b"] });
    }
}
