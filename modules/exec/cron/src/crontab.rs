//! The `crontab` program, which checks a table and installs it whole.

use pinch_sdk::prelude::*;
use pinch_sdk::process::Output;
use pinch_sdk::users::User;
use pinch_textfile::{Workroom, join_lines, split_lines};

use crate::table::{Outcome, Table};

/// A change to a table. It is tried on a copy in a dry run.
pub type Edit<'a> = &'a dyn Fn(&mut Table) -> Outcome;

fn command(user: &str) -> Result<Command> {
    // Only root may name a user.
    let is_own = User::current()?.is_some_and(|current| current.name == user);
    let command = Command::new("crontab");
    Ok(if is_own { command } else { command.args(["-u", user]) })
}

/// A user who does not exist has an empty table: an earlier state may be about to add them.
pub fn read(sys: &Inspect, user: &str) -> Result<Vec<u8>> {
    if User::by_name(user)?.is_none() {
        return Ok(Vec::new());
    }
    // Debian's `crontab` can be told by the environment to show its own header.
    let output = sys.probe(command(user)?.arg("-l").env_remove("CRONTAB_NOHEADER"))?;
    if !output.success() && output.stderr.text().contains("no crontab for") {
        return Ok(Vec::new());
    }
    // Any other failure must not pass for an empty table, which would then replace the real one.
    let output = output.checked().with_context(|| format!("cannot read the crontab of {user}"))?;
    Ok(output.stdout.bytes)
}

pub fn load(sys: &Inspect, user: &str) -> Result<Table> {
    Ok(Table::parse(split_lines(&read(sys, user)?)))
}

pub fn install(sys: &Modify, user: &str, content: Vec<u8>) -> Result<Output> {
    sys.run(command(user)?.arg("-").stdin(content))
}

/// Changes a table in one step. The inner error is what `crontab` said in refusing the result.
pub fn edit(sys: &Modify, user: &str, change: Edit) -> Result<Result<Outcome, String>> {
    let _turn = Workroom::wait_for_turn(sys, "crontab");
    let mut table = load(sys, user)?;
    let outcome = change(&mut table);
    if !outcome.is_change() {
        return Ok(Ok(outcome));
    }
    let output = install(sys, user, join_lines(&table.render()))?;
    Ok(if output.success() { Ok(outcome) } else { Err(output.stderr.text()) })
}
