//! The lines that other programs print about a process.

use pinch_procfs::search;
use pinch_sdk::prelude::*;

fn printed(sys: &Inspect, program: &str, arguments: &[&str]) -> Result<String> {
    Ok(sys.probe(Command::new(program).args(arguments).merge_stderr())?.stdout.text())
}

fn lines_with(name: String, text: &str) -> Vec<Value> {
    list![&name, text.lines().filter(|line| line.contains(&name)).collect::<Value>()]
}

/// Returns `name`, and what `lsof` prints of the commands that start with it.
#[function(example = "ps.lsof sshd")]
pub fn lsof(sys: &Inspect, name: String) -> Result<Vec<Value>> {
    Ok(list![&name, printed(sys, "lsof", &[&format!("-c{name}")])?])
}

/// Returns `name`, and the lines of `netstat -nap` that contain it.
#[function(example = "ps.netstat sshd")]
pub fn netstat(sys: &Inspect, name: String) -> Result<Vec<Value>> {
    Ok(lines_with(name, &printed(sys, "netstat", &["-nap"])?))
}

/// Returns `name`, and the lines of `ss -neap` that contain it.
#[function(example = "ps.ss sshd")]
pub fn ss(sys: &Inspect, name: String) -> Result<Vec<Value>> {
    Ok(lines_with(name, &printed(sys, "ss", &["-neap"])?))
}

/// Returns `name`, the lines of `ps aux` that match it, and their count.
#[function(example = "ps.psaux 'www-data.+nginx'")]
pub fn psaux(
    sys: &Inspect,
    /// A regular expression.
    name: String,
) -> Result<Vec<Value>> {
    let mut found = Vec::new();
    for line in printed(sys, "ps", &["aux"])?.lines() {
        // Not the command line that asks.
        if !line.contains(" ps.psaux ") && search(sys, &name, line)? {
            found.push(Value::from(line));
        }
    }
    let count = format!("{} occurrence(s).", found.len());
    Ok(list![name, found, count])
}
