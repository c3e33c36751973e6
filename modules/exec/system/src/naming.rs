//! The device's name, and its description, which systemd calls the pretty host name.

use std::path::Path;

use pinch_sdk::fs::{if_found, which};
use pinch_sdk::prelude::*;

const MACHINE_INFO: &str = "/etc/machine-info";
const KEY: &str = "PRETTY_HOSTNAME=";

/// Returns the description of the device. Without systemd, none gives `False`.
#[function(example = "system.get_computer_desc")]
pub fn get_computer_desc(sys: &Inspect) -> Result<Value> {
    if has_hostnamed() {
        let status = sys.probe(Command::new("hostnamectl").args(["status", "--pretty"]))?;
        return Ok(unescape(&status.checked()?.stdout.text()).into());
    }
    let content = machine_info()?;
    let content = String::from_utf8_lossy(&content);
    let Some(text) = content.lines().rev().find_map(|line| line.trim().strip_prefix(KEY)) else {
        return Ok(false.into());
    };
    let inside = |quote| text.strip_prefix(quote)?.strip_suffix(quote);
    Ok(unescape(inside('"').or(inside('\'')).unwrap_or(text)).into())
}

/// Sets the description of the device, in `/etc/machine-info`.
#[function(example = "system.set_computer_desc 'Pump at the north well'")]
pub fn set_computer_desc(sys: &Modify, desc: String) -> Result<bool> {
    if desc.contains(|c: char| c.is_control() && c != '\n' && c != '\t') {
        return Err(Error::invalid("a description cannot hold control characters"));
    }
    let text = desc.replace('\\', r"\\").replace('"', "\\\"");
    let text = text.replace('\n', r"\n").replace('\t', r"\t");
    if has_hostnamed() {
        let command = Command::new("hostnamectl").args(["set-hostname", "--pretty", "--", &text]);
        return sys.run(command)?.checked().map(|_| true);
    }
    // Scripts read this file with a shell.
    let entry = format!("{KEY}\"{}\"\n", text.replace('$', r"\$").replace('`', r"\`"));
    let (mut content, mut unwritten) = (Vec::new(), Some(entry.as_bytes()));
    for line in machine_info()?.split_inclusive(|byte| *byte == b'\n') {
        if line.trim_ascii_start().starts_with(KEY.as_bytes()) {
            content.extend(unwritten.take().unwrap_or_default());
        } else {
            content.extend(line);
            content.extend((!line.ends_with(b"\n")).then_some(b'\n'));
        }
    }
    content.extend(unwritten.unwrap_or_default());
    sys.replace_file(MACHINE_INFO, content).map(|()| true)
}

/// Returns the host name, as `network.get_hostname` does.
#[function(example = "system.get_computer_name")]
pub fn get_computer_name(sys: &Inspect) -> Result<Value> {
    sys.query("network.get_hostname", list![])
}

/// Sets the host name, as `network.mod_hostname` does.
#[function(example = "system.set_computer_name pump-7")]
pub fn set_computer_name(sys: &Modify, hostname: String) -> Result<Value> {
    sys.call("network.mod_hostname", list![hostname])
}

fn has_hostnamed() -> bool {
    Path::new("/run/systemd/system").exists() && which("hostnamectl").is_some()
}

fn machine_info() -> Result<Vec<u8>> {
    let content = if_found(std::fs::read(MACHINE_INFO));
    Ok(content.with_context(|| format!("cannot read {MACHINE_INFO}"))?.unwrap_or_default())
}

fn unescape(text: &str) -> String {
    let (mut plain, mut rest) = (String::new(), text.chars().peekable());
    while let Some(letter) = rest.next() {
        plain.push(match rest.next_if(|next| letter == '\\' && "\\\"$`nt".contains(*next)) {
            Some('n') => '\n',
            Some('t') => '\t',
            escaped => escaped.unwrap_or(letter),
        });
    }
    plain
}
