//! What `ps` and `w` show.

use pinch_procfs::{named, rows, search};
use pinch_sdk::prelude::*;

use crate::verdict;

const PS_OPTIONS: &str = "-efHww";
const COMMAND_COLUMN: usize = 7;

/// Without its heading, and without `ps` itself.
fn listing(sys: &Inspect) -> Result<Vec<String>> {
    let text = sys.probe(Command::new("ps").arg(PS_OPTIONS))?.checked()?.stdout.text();
    let own = std::process::id().to_string();
    let is_other = |line: &&str| !(word(line, 2) == own && line.ends_with(PS_OPTIONS));
    Ok(text.lines().skip(1).filter(is_other).map(str::to_owned).collect())
}

fn word(line: &str, index: usize) -> &str {
    line.split_ascii_whitespace().nth(index).unwrap_or("")
}

/// Returns the `user` and `cmd` of each process, by its id.
#[function(example = "status.procs")]
pub fn procs(sys: &Inspect) -> Result<Map> {
    let mut all = Map::new();
    for row in rows(&listing(sys)?.join("\n")).iter().filter(|row| row.len() > COMMAND_COLUMN) {
        all.insert(row[1], named("user cmd", list![row[0], row[COMMAND_COLUMN..].join(" ")]));
    }
    Ok(all)
}

/// Returns the ids of matching processes, one on each line.
#[function(example = "status.pid sshd")]
pub fn pid(
    sys: &Inspect,
    /// A regular expression, to look for in each line of `ps -ef`.
    sig: String,
) -> Result<String> {
    // A `pinch call` would find `sig` among its own arguments.
    let is_call = std::env::args_os().any(|word| word.as_encoded_bytes().ends_with(b"call"));
    let own = std::process::id().to_string();
    let mut found = Vec::new();
    for line in listing(sys)? {
        let pid = word(&line, 1);
        if !(is_call && pid == own) && search(sys, &sig, &line)? {
            found.push(pid.to_owned());
        }
    }
    Ok(found.join("\n"))
}

/// Returns who is logged in, and what they are running.
#[function(example = "status.w")]
pub fn w(sys: &Inspect) -> Result<Vec<Map>> {
    let text = sys.probe(Command::new("w").arg("-fh"))?.checked()?.stdout.text();
    let login = |row: &Vec<&str>| {
        let (columns, what) = row.split_at(row.len().min(6));
        let columns = columns.iter().copied().map(Value::from).collect();
        let mut login = named("user tty login idle jcpu pcpu", columns);
        login.insert("what", what.join(" "));
        login
    };
    Ok(rows(&text).iter().map(login).collect())
}

/// Fails unless a process is running.
#[state(example = "sshd: {status.process: []}")]
pub fn process(
    sys: &Inspect,
    /// A regular expression, as for `status.pid`.
    name: String,
) -> Result<Plan> {
    let signature = format!("Process signature \"{name}\"");
    Ok(match pid(sys, name)? {
        none if none.is_empty() => {
            verdict(Done::failed(format!("{signature} not found ")), Map::new().into())
        }
        pids => verdict(Done::new(format!("{signature} was found ")), pids.into()),
    })
}
