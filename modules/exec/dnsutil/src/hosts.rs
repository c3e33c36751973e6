//! Files in the form of `/etc/hosts`.

use std::path::PathBuf;

use pinch_sdk::prelude::*;
use pinch_textfile::{edit, require_word};

/// The address and the names of a line.
fn words(line: &str) -> Vec<&str> {
    line.split('#').next().unwrap_or_default().split_whitespace().collect()
}

fn names(entries: &OneOrMany<String>) -> Result<Vec<&str>> {
    let names = entries.iter().flat_map(|joined| joined.split(',')).map(str::trim);
    names.map(|name| require_word("a name in entries", name, "#").map(|()| name)).collect()
}

/// Returns the names of each address in a hosts file.
#[function(example = "dnsutil.parse_hosts")]
pub fn parse_hosts(
    #[arg(default = "/etc/hosts")] hostsfile: PathBuf,
    /// Text to read in place of the file.
    hosts: Option<String>,
) -> Value {
    let read = || Some(String::from_utf8_lossy(&std::fs::read(hostsfile).ok()?).into_owned());
    let Some(text) = hosts.filter(|text| !text.is_empty()).or_else(read) else {
        return "Error: hosts data was not found".into();
    };
    let mut table = Map::new();
    for line in text.lines() {
        if let [address, names @ ..] = words(line).as_slice()
            && let Value::List(known) = table.get_or_insert(*address, list![])
        {
            known.extend(names.iter().copied().map(Value::from));
        }
    }
    table.into()
}

/// Adds a line to a hosts file, with those of the names that the address lacks.
#[function(example = "dnsutil.hosts_append /etc/hosts 10.0.3.7 pump,pump.lan")]
pub fn hosts_append(
    sys: &Modify,
    #[arg(default = "/etc/hosts")] hostsfile: PathBuf,
    ip_addr: String,
    /// Names, in a list or with commas between them.
    entries: OneOrMany<String>,
) -> Result<String> {
    require_word("ip_addr", &ip_addr, "#")?;
    let (mut missing, mut added) = (names(&entries)?, String::new());
    let changed = edit(sys, &hostsfile, &mut |lines| {
        for line in lines.iter() {
            if let [address, known @ ..] = words(line).as_slice() {
                missing.retain(|name| *address != ip_addr || !known.contains(name));
            }
        }
        added = format!("{ip_addr} {}", missing.join(" "));
        lines.extend((!missing.is_empty()).then(|| added.clone()));
        Ok(())
    })?;
    Ok(match changed {
        true => format!("The following line was added to {}:\n{added}", hostsfile.display()),
        false => format!("No additional hosts were added to {}", hostsfile.display()),
    })
}

/// Takes names out of a hosts file. A line that is left without a name goes too.
#[function(example = "dnsutil.hosts_remove /etc/hosts pump,pump.lan")]
pub fn hosts_remove(
    sys: &Modify,
    #[arg(default = "/etc/hosts")] hostsfile: PathBuf,
    entries: OneOrMany<String>,
) -> Result<()> {
    let unwanted = names(&entries)?;
    std::fs::metadata(&hostsfile)
        .with_context(|| format!("cannot read {}", hostsfile.display()))?;
    let remove = |line: &mut String| {
        let before = words(line);
        let Some((address, names)) = before.split_first() else { return true };
        let mut kept = vec![*address];
        kept.extend(names.iter().filter(|name| !unwanted.contains(name)));
        if kept.len() == before.len() {
            return true;
        }
        let has_names = kept.len() > 1;
        kept.extend(line.find('#').map(|start| &line[start..]));
        *line = kept.join(" ");
        has_names
    };
    edit(sys, &hostsfile, &mut |lines| {
        lines.retain_mut(remove);
        Ok(())
    })
    .map(drop)
}
