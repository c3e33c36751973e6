//! The names of this device.

use std::path::Path;

use pinch_sdk::fs::which;
use pinch_sdk::prelude::*;
use pinch_textfile::{edit, read_lines, save};

use crate::devices;

const HOSTNAME: &str = "/etc/hostname";
/// The kernel's limit.
const LONGEST_NAME: usize = 64;

/// Returns the host name, as the kernel has it.
#[function(example = "network.get_hostname")]
pub fn get_hostname() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

/// Returns the host's full name, as the resolver has it.
#[function(example = "network.get_fqdn")]
pub fn get_fqdn() -> String {
    pinch_resolve::qualified(get_hostname())
}

/// Returns, as `fqdns`, the names that the resolver has for this device's addresses.
#[function(example = "network.fqdns")]
pub fn fqdns(sys: &Inspect) -> Result<Map> {
    let mut names = Vec::new();
    for ip in pinch_netif::distinct_addresses(&devices::all()?) {
        sys.check_cancelled()?;
        if !ip.is_loopback()
            && let Some(name) =
                pinch_resolve::reverse(ip).into_iter().next().map(pinch_resolve::qualified)
            && let Err(place) = names.binary_search(&name)
        {
            names.insert(place, name);
        }
    }
    Ok(map! { "fqdns" => names })
}

/// Renames the host, at once and in `/etc/hostname` and `/etc/hosts`. Returns whether that worked.
#[function(example = "network.mod_hostname pump-7")]
pub fn mod_hostname(sys: &Modify, hostname: Option<String>) -> Result<bool> {
    let Some(new) = hostname else { return Ok(false) };
    let is_label = |label: &str| {
        label.starts_with(|first: char| first.is_ascii_alphanumeric())
            && label.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
    };
    if new.len() > LONGEST_NAME || !new.split('.').all(is_label) {
        return Err(Error::invalid(format!(
            "'{new}' is not a host name of up to {LONGEST_NAME} letters, digits, hyphens and dots"
        )));
    }
    let stored = read_lines(Path::new(HOSTNAME))?;
    let mut stored = stored.iter().map(|line| line.trim());
    let old = stored.find(|line| !line.is_empty() && !line.starts_with('#'));
    let old = old.map_or_else(get_hostname, String::from);
    let command = match which("hostnamectl") {
        Some(program) => Command::new(program).arg("set-hostname"),
        None => Command::new("hostname"),
    };
    let output = sys.run(command.arg(&new))?;
    sys.set_retcode(output.retcode);
    if let Err(error) = output.checked() {
        sys.warn(error.message);
        return Ok(false);
    }
    edit(sys, Path::new("/etc/hosts"), &mut |lines| {
        // A device that never had a name must not lose this one.
        if old != "localhost" {
            lines.iter_mut().for_each(|line| *line = renamed(line, &old, &new));
        }
        Ok(())
    })?;
    save(sys, Path::new(HOSTNAME), format!("{new}\n").as_bytes()).map(|()| true)
}

/// Keeps the spacing and the comment.
fn renamed(line: &str, old: &str, new: &str) -> String {
    let (entry, comment) = line.split_at(line.find('#').unwrap_or(line.len()));
    let pieces = entry.split_inclusive(char::is_whitespace).flat_map(|piece| {
        let (word, space) = piece.split_at(piece.trim_end().len());
        [if word == old { new } else { word }, space]
    });
    pieces.chain([comment]).collect()
}
