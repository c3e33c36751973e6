//! The `hosts` module and the `host` states.
#![forbid(unsafe_code)]

mod states;
mod table;

use std::path::PathBuf;

use pinch_sdk::prelude::*;
use pinch_textfile::Change;
use table::Entry;

pinch_sdk::module! {
    functions "hosts": [
        list_hosts, get_ip, get_alias, has_pair, set_host, rm_host, add_host, set_comment,
    ],
    states "host": [states::present, states::absent, states::only],
}

fn path(sys: &Inspect) -> Result<PathBuf> {
    sys.query("config.option", list!["hosts.file"])?.parse()
}

fn read(sys: &Inspect) -> Result<Vec<String>> {
    pinch_textfile::read_lines(&path(sys)?)
}

fn edit(sys: &Modify, change: Change) -> Result<()> {
    pinch_textfile::edit(sys, &path(sys)?, change).map(drop)
}

/// Returns the `aliases` and `comment` of each address, and each comment line as `comment-N`.
///
/// The file is `/etc/hosts`, or the one that the setting `hosts.file` names.
#[function(example = "hosts.list_hosts")]
fn list_hosts(sys: &Inspect) -> Result<Map> {
    let (mut hosts, mut comments) = (Map::new(), 0);
    for line in read(sys)? {
        if let Some(Entry { address, names, comment }) = Entry::parse(&line) {
            let Value::Map(host) = hosts.get_or_insert(address, Map::new()) else { continue };
            if let Value::List(known) = host.get_or_insert("aliases", list![]) {
                known.extend(names.into_iter().map(Value::from));
            }
            if !comment.is_empty() {
                host.insert("comment", comment);
            }
        } else if !line.trim().is_empty() {
            hosts.insert(format!("comment-{comments}"), list![line.trim()]);
            comments += 1;
        }
    }
    Ok(hosts)
}

/// Returns the first address that has a name, or empty text.
#[function(example = "hosts.get_ip pump")]
fn get_ip(sys: &Inspect, host: String) -> Result<String> {
    let lines = read(sys)?;
    let found = table::entries(&lines).find(|entry| entry.names.contains(&host.as_str()));
    Ok(found.map_or("", |entry| entry.address).to_owned())
}

/// Lists the names of an address.
#[function(example = "hosts.get_alias 192.0.2.7")]
fn get_alias(sys: &Inspect, ip: String) -> Result<Value> {
    Ok(table::names(&read(sys)?, &ip).into())
}

/// Tells whether an address has a name, or all of a list of them.
#[function(example = "hosts.has_pair 192.0.2.7 pump")]
fn has_pair(sys: &Inspect, ip: String, alias: OneOrMany<String>) -> Result<bool> {
    Ok(table::has_all(&read(sys)?, &ip, &alias.join(" ")))
}

/// Replaces the lines of an address with one.
#[function(example = "hosts.set_host 192.0.2.7 'pump pump.lan'")]
fn set_host(
    sys: &Modify,
    ip: String,
    /// Its names, with spaces between them. None removes the address.
    alias: OneOrMany<String>,
    /// Goes at the end of the line.
    comment: Option<String>,
) -> Result<bool> {
    let (names, comment) = (alias.join(" "), comment.unwrap_or_default());
    edit(sys, &mut |lines| table::set(lines, &ip, &names, &comment)).map(|()| true)
}

/// Takes a name from an address. A line that has no name left is removed.
#[function(example = "hosts.rm_host 192.0.2.7 pump")]
fn rm_host(sys: &Modify, ip: String, alias: String) -> Result<bool> {
    edit(sys, &mut |lines| {
        table::remove(lines, &ip, &alias);
        Ok(())
    })?;
    Ok(true)
}

/// Gives an address one more name.
#[function(example = "hosts.add_host 192.0.2.7 pump")]
fn add_host(sys: &Modify, ip: String, alias: String) -> Result<bool> {
    edit(sys, &mut |lines| table::add(lines, &ip, &alias)).map(|()| true)
}

/// Sets the comment of an address. Returns `False` if the address has no line.
#[function(example = "hosts.set_comment 192.0.2.7 'in the cellar'")]
fn set_comment(sys: &Modify, ip: String, comment: String) -> Result<bool> {
    let mut is_listed = false;
    edit(sys, &mut |lines| {
        is_listed = table::set_comment(lines, &ip, comment.trim())?;
        Ok(())
    })?;
    Ok(is_listed)
}
