//! The execution functions.

pub mod backups;
pub mod change;
pub mod find;
pub mod inspect;
pub mod manage;
pub mod names;
pub mod nodes;
pub mod programs;
pub mod sources;
pub mod space;
pub mod text;

use pinch_sdk::prelude::*;
use pinch_sdk::process::Output;

use crate::path::Name;

/// Each function has Salt's own words for a relative path.
fn require_absolute(path: &Name, complaint: &str) -> Result<()> {
    if path.is_absolute() { Ok(()) } else { Err(Error::invalid(complaint)) }
}

/// What `cmd.run_all` returns.
pub fn outcome(output: &Output) -> Map {
    map! {
        "pid" => output.pid,
        "retcode" => output.retcode,
        "stdout" => output.stdout.text(),
        "stderr" => output.stderr.text(),
    }
}

/// As [`outcome`], for a function that fails when its program does.
fn report(sys: &Inspect, output: &Output) -> Map {
    sys.set_retcode(output.retcode);
    outcome(output)
}

/// For the functions that answer as a state does.
fn as_result(name: &Name, done: Done) -> Map {
    done.into_result(name.into())
}
