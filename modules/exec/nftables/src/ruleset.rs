//! All tables at once: in force, and in a file.

use std::path::PathBuf;

use pinch_sdk::prelude::*;

use crate::ask;
use crate::place::Family;

fn entries(sys: &Inspect, what: &str, family: &str) -> Result<Vec<Value>> {
    let text = ask(sys, &["--json", "--numeric", "list", what, family])?;
    let data = pinch_json::load(&text).context("what nft printed is not JSON")?;
    Ok(data.get("nftables").and_then(Value::as_list).unwrap_or_default().to_vec())
}

/// Lists the tables of a family, each with its `name` and `handle`.
#[function(example = "nftables.list_tables inet")]
pub fn list_tables(sys: &Inspect, #[arg(default = "ipv4")] family: Family) -> Result<Value> {
    Ok(entries(sys, "tables", family.nft)?.iter().filter_map(|entry| entry.get("table")).collect())
}

/// Returns the tables, chains and rules of a family, in the JSON form of `nft`.
#[function(example = "nftables.get_rules_json inet")]
pub fn get_rules_json(
    sys: &Inspect,
    #[arg(default = "ipv4")] family: Family,
) -> Result<Vec<Value>> {
    entries(sys, "ruleset", family.nft)
}

/// Returns each table of a family as text.
#[function(example = "nftables.get_rules inet")]
pub fn get_rules(sys: &Inspect, #[arg(default = "ipv4")] family: Family) -> Result<Vec<String>> {
    tables(sys, family.nft)
}

fn tables(sys: &Inspect, family: &str) -> Result<Vec<String>> {
    let listing = ask(sys, &["--numeric", "list", "ruleset", family])?;
    Ok(listing.split_inclusive("\n}").map(|table| table.trim_start().to_owned()).collect())
}

fn file(path: Option<PathBuf>) -> Result<PathBuf> {
    let path = path.filter(|path| !path.as_os_str().is_empty());
    match path.unwrap_or_else(|| "/etc/nftables".into()) {
        path if path.is_relative() => bail!("{} is not an absolute path", path.display()),
        folder if folder.is_dir() => Ok(folder.join("salt-all-in-one.nft")),
        path => Ok(path),
    }
}

/// Writes the tables of every family to a file, and returns its text.
///
/// Debian loads `/etc/nftables.conf` at boot, so `include` the saved file there.
#[function(example = "nftables.save")]
pub fn save(
    sys: &Modify,
    /// By default `/etc/nftables`. In a folder, the file is `salt-all-in-one.nft`.
    filename: Option<PathBuf>,
    /// Has no effect, as in Salt.
    _family: Option<Family>,
) -> Result<String> {
    let (path, mut text) = (file(filename)?, String::from("#! nft -f\n"));
    for family in ["ip", "ip6", "inet", "arp", "bridge", "netdev"] {
        text.extend(tables(sys, family)?.iter().flat_map(|table| ["\n", table]));
    }
    text.push('\n');
    sys.replace_file(path, &text)?;
    Ok(text)
}

/// Returns the lines of a saved file, without comments and empty lines.
#[function(example = "nftables.get_saved_rules")]
pub fn get_saved_rules(sys: &Inspect, conf_file: Option<PathBuf>) -> Result<Value> {
    let text = sys.read_text(file(conf_file)?)?;
    let counts = |line: &&str| !line.trim().is_empty() && !line.trim().starts_with('#');
    Ok(text.split_inclusive('\n').filter(counts).collect())
}

/// What the `save` of a state asks for: nothing, the usual file, or a path.
pub struct Saving(pub Option<PathBuf>);

impl FromValue for Saving {
    fn from_value(value: Value) -> Result<Self> {
        match value.clone().parse::<bool>() {
            Ok(wanted) => Ok(Self(wanted.then(PathBuf::new))),
            Err(_) => Ok(Self(Some(file(value.parse()?)?))),
        }
    }
}

impl Saving {
    /// The result of a state that has changed the firewall, with the comment that fits.
    pub fn conclude(self, sys: &Modify, name: &str, plain: String, saved: String) -> Done {
        match self.0.map(|path| save(sys, Some(path), None)) {
            None => changed(name, plain),
            Some(Ok(_)) => changed(name, saved),
            Some(Err(error)) => Done {
                result: Some(false),
                ..changed(name, format!("{plain}\nThe rules were not saved: {error}"))
            },
        }
    }
}

/// Salt files every change to the firewall under `locale`.
pub fn changed(name: &str, comment: String) -> Done {
    Done::new(comment).with_changes(map! { "locale" => name })
}
