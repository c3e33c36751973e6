//! Handing a job to other minions.

use pinch_sdk::prelude::*;

use crate::book::Book;
use crate::outcome::{no_such_job, outcome, warn_of_pillar};

#[derive(ArgumentGroup)]
pub struct Transfer {
    name: String,
    /// A glob of the minions that get the job.
    target: String,
    /// Only says what would be done.
    #[arg(keyword, default = false)]
    test: bool,
}

/// Adds a job to the schedules of other minions. The master's `peer` must allow `schedule.add`.
#[function(example = "schedule.copy sweep 'pump*'")]
pub fn copy(sys: &Modify, #[arg(group)] transfer: Transfer) -> Result<Map> {
    let name = &transfer.name;
    if transfer.test {
        return Ok(outcome(true, format!("Job: {name} would be copied from schedule.")));
    }
    let comment = format!("Copied Job {name} from schedule to minion(s).");
    transfer.send(sys, &Book::open(sys, false)?, comment)
}

/// As `schedule.copy`, and removes the job here if every minion that answered has added it.
#[function(name = "move", example = "schedule.move sweep pump-2")]
pub fn move_job(sys: &Modify, #[arg(group)] transfer: Transfer) -> Result<Map> {
    let name = &transfer.name;
    if transfer.test {
        return Ok(outcome(true, format!("Job: {name} would be moved from schedule.")));
    }
    let book = Book::open(sys, false)?;
    if book.pillar.contains_key(name) {
        warn_of_pillar(sys, name);
        return Ok(outcome(false, format!("Failed to move job {name} from schedule.")));
    }
    let sent = transfer.send(sys, &book, format!("Moved Job {name} from schedule."))?;
    if sent.get("result").is_some_and(Value::is_truthy) {
        book.change(sys, map! { name => () }, true)?;
    }
    Ok(sent)
}

impl Transfer {
    fn send(&self, sys: &Modify, book: &Book, success: String) -> Result<Map> {
        let Some(mut job) = book.listed(&self.name) else {
            return Ok(outcome(false, no_such_job(&self.name)));
        };
        job.remove("name");
        for (stored, given) in [("args", "job_args"), ("kwargs", "job_kwargs")] {
            let value = job.remove(stored);
            job.extend(value.map(|value| (given, value)));
        }
        job.extend(map! { "name" => &self.name, "__kwarg__" => true });
        let answers =
            sys.call("publish.publish", list![&self.target, "schedule.add", list![job]])?;
        let Some(answers) = answers.as_map().filter(|answers| !answers.is_empty()) else {
            return Ok(outcome(false, "no servers answered the published schedule.add command"));
        };
        let mut refusals = answers.clone();
        refusals.retain(|_, answer| !answer.get("result").is_some_and(Value::is_truthy));
        let (mut result, minions) = match refusals.is_empty() {
            true => (outcome(true, success), answers),
            false => (outcome(false, "the following minions return False"), &refusals),
        };
        result.insert("minions", Value::from_iter(minions.keys()));
        Ok(result)
    }
}
