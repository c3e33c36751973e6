//! What the repositories offer. Their lists are a cache, so even a dry run may refresh them.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::time::Duration;

use pinch_sdk::prelude::*;
use pinch_sdk::process::{Ending, Output};

use crate::database::Record;
use crate::definition::Words;
use crate::listing::{Kind, Listing, unwrap_single};
use crate::{apt, ignore, version};

const LISTS: &str = "/var/lib/apt/lists";

/// Runs `apt-get update`. For each index: True if it was fetched, None if it was current, and
/// False if it failed or was passed over.
#[function(example = "pkg.refresh_db")]
pub fn refresh_db(
    sys: &Inspect,
    /// Does nothing if the lists are younger than this many seconds.
    cache_valid_time: Option<Duration>,
    /// Fails if any repository does.
    #[arg(default = false)]
    failhard: bool,
    /// Seconds until apt's cache is cleaned and the update starts over, without a limit.
    #[arg(keyword)]
    timeout: Option<Duration>,
    #[arg(keywords)] others: Map,
) -> Result<Map> {
    ignore(sys, &others);
    pinch_packages::refresh::note(sys)?;
    // A device without a clock may see lists from the future, and those count as old.
    let age = std::fs::metadata(LISTS).ok().and_then(|lists| lists.modified().ok()?.elapsed().ok());
    if age.zip(cache_valid_time).is_some_and(|(age, valid)| age < valid) {
        return Ok(Map::new());
    }
    let output = update(sys, timeout.or(sys.option("aptpkg_refresh_db_timeout")?))?;
    let report = output.stdout.text();
    if let Some(complaint) = apt::complaint(output) {
        bail!("{complaint}");
    }
    let (mut indexes, mut failed) = (Map::new(), Vec::new());
    for (verdict, index) in report.lines().filter_map(|line| line.split_once(' ')) {
        let sizeless = index.rsplit_once(" [").filter(|(_, size)| size.ends_with("B]"));
        match verdict.split(':').next() {
            Some("Get") => indexes.insert(sizeless.map_or(index, |(index, _)| index), true),
            Some("Hit") => indexes.insert(index, ()),
            Some("Ign" | "Err") => indexes.insert(index, false),
            _ => None,
        };
        failed.extend(verdict.starts_with("Err").then_some(index));
    }
    if failhard && !failed.is_empty() {
        bail!("Error getting repos: {}", failed.join(", "));
    }
    Ok(indexes)
}

fn update(sys: &Inspect, timeout: Option<Duration>) -> Result<Output> {
    let apt_get = |verb| Command::new("apt-get").args(["-q", verb]);
    let run = |command: Command| apt::outwait_locks(sys, || sys.probe(command.clone()));
    if let Some(timeout) = timeout.filter(|timeout| !timeout.is_zero()) {
        let output = run(apt_get("update").timeout(timeout))?;
        if output.ending == Ending::ByItself {
            return Ok(output);
        }
        run(apt_get("clean"))?.checked().map(drop)?;
    }
    run(apt_get("update"))
}

pub fn refresh(sys: &Inspect, cache_valid_time: Option<Duration>) -> Result<()> {
    refresh_db(sys, cache_valid_time, false, None, Map::new()).map(drop)
}

#[derive(ArgumentGroup)]
pub struct Query {
    #[arg(keyword, default = true)]
    refresh: bool,
    /// The release to prefer, such as `bookworm-backports`.
    #[arg(keyword)]
    fromrepo: Option<String>,
    /// Gives the candidate even if it is installed.
    #[arg(keyword, default = false)]
    show_installed: bool,
    #[arg(keyword)]
    cache_valid_time: Option<Duration>,
    #[arg(keywords)]
    others: Map,
}

/// Returns the version that would be installed, or '' if that is no upgrade. For several names,
/// returns a mapping.
#[function(example = "pkg.latest_version bash refresh=False")]
pub fn latest_version(
    sys: &Inspect,
    #[arg(rest)] names: Vec<String>,
    #[arg(group)] query: Query,
) -> Result<Value> {
    if query.others.contains_key("repo") {
        return Err(Error::invalid("The 'repo' argument is invalid, use 'fromrepo' instead"));
    }
    ignore(sys, &query.others);
    if names.is_empty() {
        return Ok("".into());
    }
    if query.refresh {
        refresh(sys, query.cache_valid_time)?;
    }
    let candidates = candidates(sys, &names, query.fromrepo.as_deref())?;
    let installed = Listing::load(sys, Kind::Installed)?;
    let answer = |name: &str| {
        let candidate = candidates.get(name).map_or("", String::as_str);
        let ordering =
            installed.version(name).and_then(|ours| version::compare(ours, candidate, false));
        if query.show_installed || ordering.is_none_or(Ordering::is_lt) { candidate } else { "" }
    };
    Ok(unwrap_single(names.iter().map(|name| (name, answer(name))).collect()))
}

/// Another name for `pkg.latest_version`.
#[function(example = "pkg.available_version bash")]
pub fn available_version(
    sys: &Inspect,
    #[arg(rest)] names: Vec<String>,
    #[arg(group)] query: Query,
) -> Result<Value> {
    latest_version(sys, names, query)
}

/// Returns whether a package can be installed or upgraded.
#[function(example = "pkg.upgrade_available bash")]
pub fn upgrade_available(sys: &Inspect, name: String, #[arg(group)] query: Query) -> Result<bool> {
    Ok(latest_version(sys, vec![name], query)?.is_truthy())
}

/// The version that apt would choose for each name.
pub fn candidates(
    sys: &Inspect,
    names: &[String],
    fromrepo: Option<&str>,
) -> Result<BTreeMap<String, String>> {
    let policy = ask_cache(sys, "policy", names, fromrepo)?.checked()?.stdout.text();
    let (mut found, mut package) = (BTreeMap::new(), "");
    for line in policy.lines() {
        if let Some(version) = line.strip_prefix("  Candidate: ").filter(|text| *text != "(none)") {
            found.insert(package.to_owned(), version.to_owned());
            // apt answers for a foreign package if there is no native one.
            let bare = package.split(':').next().unwrap_or_default();
            if !policy.lines().any(|line| line.strip_suffix(':') == Some(bare)) {
                found.insert(bare.to_owned(), version.to_owned());
            }
        } else if !line.starts_with(' ') {
            package = line.trim_end_matches(':');
        }
    }
    Ok(found)
}

fn ask_cache(
    sys: &Inspect,
    verb: &str,
    names: &[String],
    fromrepo: Option<&str>,
) -> Result<Output> {
    names.iter().try_for_each(|name| apt::check_name(name).map(drop))?;
    let command = Command::new("apt-cache").args(apt::release_options(fromrepo));
    sys.probe(command.args(["-q", verb, "--"]).args(names))
}

/// Returns the known versions of these packages, newest first. Takes patterns.
#[function(example = "pkg.list_repo_pkgs 'vim*'")]
pub fn list_repo_pkgs(
    sys: &Inspect,
    #[arg(rest)] names: Vec<String>,
    #[arg(keywords)] others: Map,
) -> Result<Map> {
    ignore(sys, &others);
    Ok(versions(sys, &names)?.into_iter().collect())
}

pub fn versions(sys: &Inspect, names: &[String]) -> Result<BTreeMap<String, Vec<String>>> {
    if names.is_empty() {
        return Err(Error::invalid("Name some packages: all of them would not fit a small device"));
    }
    let records = records(sys, names)?;
    let mut found = BTreeMap::<_, Vec<_>>::new();
    for record in records.split_terminator("\n\n").map(Record) {
        let (name, version) = (record.field("Package"), record.field("Version"));
        if !version.is_empty() {
            found.entry(name.to_owned()).or_default().push(version.to_owned());
        }
    }
    Ok(found)
}

fn records(sys: &Inspect, names: &[String]) -> Result<String> {
    // It fails if no name is known, and that is an answer.
    let output = ask_cache(sys, "show", names, None)?;
    Ok(if output.success() { output.checked()? } else { output }.stdout.text())
}

/// Returns the first line of each field that apt has for packages, by name and version.
#[function(example = "pkg.show 'vim*' filter=description,provides")]
pub fn show(
    sys: &Inspect,
    #[arg(rest)] names: Vec<String>,
    #[arg(name = "refresh", keyword, default = false)] refresh_first: bool,
    /// The fields that are wanted: a list, or text with commas between.
    #[arg(keyword)]
    filter: Option<Words>,
) -> Result<Map> {
    if refresh_first {
        refresh(sys, None)?;
    }
    let mut found = Map::new();
    if names.is_empty() {
        return Ok(found);
    }
    let wanted = filter.map(|words| words.0).unwrap_or_default();
    let is_wanted = |key: &str| {
        !key.starts_with([' ', '\t'])
            && !["Package", "Version"].contains(&key)
            && (wanted.is_empty() || wanted.iter().any(|word| word.eq_ignore_ascii_case(key)))
    };
    for record in records(sys, &names)?.split_terminator("\n\n").map(Record) {
        let fields = record.0.lines().filter_map(|line| line.split_once(':'));
        let fields: Map = fields
            .filter(|(key, _)| is_wanted(key))
            .map(|(key, text)| (key, text.trim()))
            .collect();
        let (name, version) = (record.field("Package"), record.field("Version"));
        if !version.is_empty() {
            found.merge_deep(map! { name => map! { version => fields } });
        }
    }
    sys.set_retcode(found.is_empty().into());
    Ok(found)
}

/// Returns the version that an upgrade would bring each package to.
#[function(example = "pkg.list_upgrades")]
pub fn list_upgrades(
    sys: &Inspect,
    #[arg(name = "refresh", default = true)] refresh_first: bool,
    #[arg(default = true)] dist_upgrade: bool,
    #[arg(keyword)] fromrepo: Option<String>,
    #[arg(keyword)] cache_valid_time: Option<Duration>,
    #[arg(keywords)] others: Map,
) -> Result<Map> {
    ignore(sys, &others);
    if refresh_first {
        refresh(sys, cache_valid_time)?;
    }
    let command = Command::new("apt-get").args(apt::release_options(fromrepo.as_deref()));
    let verb = if dist_upgrade { "dist-upgrade" } else { "upgrade" };
    let output = sys.probe(command.args(["--just-print", verb]))?;
    let steps = output.stdout.text();
    if let Some(complaint) = apt::complaint(output) {
        bail!("Failed to get upgrades: {complaint}");
    }
    let configured = steps.lines().filter_map(|line| line.strip_prefix("Conf ")?.split_once(" ("));
    Ok(configured.map(|(name, rest)| (name, rest.split(' ').next())).collect())
}
