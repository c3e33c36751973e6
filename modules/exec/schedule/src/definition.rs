//! Makes a job's definition from the keywords of `schedule.add`.

use pinch_sdk::message::Tree;
use pinch_sdk::prelude::*;
use pinch_timetable::{Phrase, Rules, SETTINGS, Task, unused_keys};

use crate::outcome::outcome;

/// The keywords that go into a job under their own names.
const KEPT: &str = "function seconds minutes hours days return_job metadata maxrunning enabled \
    jid_include splay range when once once_fmt cron returner after return_config return_kwargs \
    until run_on_start skip_during_range run_after_skip_range";
/// Those that say how to make the change.
const MANNER: [&str; 3] = ["test", "persist", "offline"];

pub const INTERVAL_CONFLICT: &str =
    r#"Unable to use "seconds", "minutes", "hours", or "days" with "when" or "cron" options."#;
pub const CALENDAR_CONFLICT: &str =
    r#"Unable to use "when" and "cron" options together.  Ignoring."#;

pub struct Definition {
    pub job: Map,
    /// About keywords that have no effect.
    pub warnings: Vec<String>,
}

/// Returns the job that `schedule.add` would add.
#[function(example = "schedule.build_schedule_item sweep function=pinch.gc hours=6")]
pub fn build_schedule_item(
    sys: &Inspect,
    name: String,
    #[arg(keywords)] keywords: Map,
) -> Result<Map> {
    Ok(match Definition::build(sys, &name, keywords)? {
        Ok(definition) => definition.into_job(sys),
        Err(fault) => outcome(false, fault),
    })
}

impl Definition {
    /// The inner error is a comment for the operator.
    pub fn build(sys: &Inspect, name: &str, mut given: Map) -> Result<Result<Self, String>> {
        given.retain(|key, value| !value.is_null() && !MANNER.contains(&key.to_string().as_str()));
        let whens = if given.contains_key("when") { named_times(sys)? } else { Map::new() };
        if let Some(fault) = fault(name, &given, &whens) {
            return Ok(Err(fault));
        }
        let mut job =
            map! { "maxrunning" => 1, "name" => name, "enabled" => true, "jid_include" => true };
        let mut warnings = Vec::new();
        for (key, value) in given {
            match key.to_string().as_str() {
                "job_args" => drop(job.insert("args", value)),
                "job_kwargs" => drop(job.insert("kwargs", value)),
                key if KEPT.split(' ').any(|kept| kept == key) => drop(job.insert(key, value)),
                key @ ("args" | "kwargs") => {
                    warnings.push(format!("{key} is ignored: use job_{key}"))
                }
                key => warnings.push(format!("{key} is ignored: a job has no such setting")),
            }
        }
        let checked = Task::parse(name, &job).and_then(|_| Rules::parse(&job, &Map::new(), &whens));
        if let Err(error) = checked {
            return Ok(Err(format!("Job {name} is invalid: {error}")));
        }
        warnings.extend(unused_keys(&job));
        Ok(Ok(Self { job, warnings }))
    }

    /// Logs the warnings.
    pub fn into_job(self, sys: &Inspect) -> Map {
        let name = self.job.get_str("name").unwrap_or_default();
        self.warnings.iter().for_each(|it| sys.warn(format!("The scheduled job '{name}': {it}")));
        self.job
    }
}

/// The faults that Salt has words for.
fn fault(name: &str, given: &Map, whens: &Map) -> Option<String> {
    let has = |key: &str| given.contains_key(key);
    let is_bad =
        |when: &&Value| whens.get(*when).unwrap_or(when).clone().parse::<Phrase>().is_err();
    let times = given.get("when").map(|when| when.as_list().unwrap_or(std::slice::from_ref(when)));
    Some(if name.is_empty() {
        "Job name is required.".into()
    } else if SETTINGS.contains(&name) {
        format!("A job cannot be named {name}, which is a setting of the whole schedule.")
    } else if ["seconds", "minutes", "hours", "days"].into_iter().any(has)
        && (has("when") || has("cron"))
    {
        INTERVAL_CONFLICT.into()
    } else if has("when") && has("cron") {
        CALENDAR_CONFLICT.into()
    } else if given.get("job_args").is_some_and(|args| args.as_list().is_none()) {
        "job_args is not a list. please correct and try again.".into()
    } else if given.get("job_kwargs").is_some_and(|kwargs| kwargs.as_map().is_none()) {
        "job_kwargs is not a dict. please correct and try again.".into()
    } else {
        // A time that is no text gets the clearer message of the full check.
        let mut texts = times?.iter().filter(|when| when.as_str().is_some());
        format!(r#"Schedule item {} for "when" in invalid."#, texts.find(is_bad)?)
    })
}

fn named_times(sys: &Inspect) -> Result<Map> {
    let mut whens = Map::new();
    for tree in [Tree::Grains, Tree::Pillar] {
        whens.extend(
            sys.lookup(tree, ["whens"])?.as_ref().and_then(Value::as_map).into_iter().flatten(),
        );
    }
    Ok(whens)
}
