//! A module from outside Pinch: a message of the day that says which device this is.
#![forbid(unsafe_code)]

use std::path::PathBuf;

use pinch_sdk::fs::read_if_exists;
use pinch_sdk::prelude::*;

pinch_sdk::module! { functions "motd": [banner], states "motd": [present] }

/// Describes this device: its id, its system, its addresses and the pillar `motd:contact`.
#[function(example = "motd.banner")]
fn banner(sys: &Inspect) -> Result<String> {
    let id: String = sys.option("id")?;
    let os = sys.grain("os")?.unwrap_or("Linux".into());
    let mut text = format!("Welcome to {id}, which runs {os}.\n");
    for address in sys.query("network.ip_addrs", list![])?.parse::<Vec<String>>()? {
        text += &format!("Address: {address}\n");
    }
    if let Some(contact) = sys.pillar("motd:contact")? {
        text += &format!("Contact: {contact}\n");
    }
    Ok(text)
}

/// Keeps the message of the day in a file.
#[state(example = "/etc/motd: motd.present")]
fn present(
    sys: &Inspect,
    /// The file.
    name: PathBuf,
    /// The message, in place of `motd.banner`.
    text: Option<String>,
) -> Result<Plan> {
    if !name.is_absolute() {
        bail!("{} is not an absolute path", name.display());
    }
    let old = read_if_exists(&name)?;
    let new = text.map_or_else(|| banner(sys), Ok)?;
    if old.as_ref() == Some(&new) {
        return Ok(Plan::keep("The message is up to date"));
    }
    Ok(Plan::change("The message would be written", move |sys| {
        sys.replace_file(&name, &new)?;
        Ok(Done::new("The message was written").changed("text", old, new))
    }))
}

#[cfg(test)]
mod tests;
