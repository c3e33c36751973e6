//! `stateful`: the command's own output says whether it changed anything.

use pinch_sdk::prelude::*;
use pinch_sdk::process::split_words;

const UNREADABLE: &str =
    "Failed parsing script output! Stdout must be JSON or a line of name=value pairs.";

/// The `stateful` argument: a flag, or `[{test_name: COMMAND}]`.
pub struct Stateful {
    pub enabled: bool,
    /// What a dry run runs in place of the command.
    pub test_name: Option<String>,
}

impl FromValue for Stateful {
    fn from_value(value: Value) -> Result<Self> {
        let Value::List(items) = value else {
            return Ok(Self { enabled: value.parse()?, test_name: None });
        };
        let test_name = items.first().and_then(|first| first.get("test_name"));
        let test_name = test_name.filter(|name| name.is_truthy()).cloned().map(Value::parse);
        Ok(Self { enabled: !items.is_empty(), test_name: test_name.transpose()? })
    }
}

/// Takes a result whose changes are those of `cmd.run_all`.
pub fn reinterpret(done: Done) -> Done {
    let Done { result, changes: ran, extra, .. } = done;
    let mut done = Done { result, extra, ..Done::new("") };
    let stdout = ran.get_str("stdout").unwrap_or_default();
    if stdout.is_empty() {
        return Done { comment: ran.get_str("stderr").unwrap_or_default().into(), ..done };
    }
    let fail = |comment: &str, done| Done { result: Some(false), comment: comment.into(), ..done };
    let (mut said, before) = match pinch_json::load(stdout) {
        Ok(Value::Map(said)) => (said, ""),
        Ok(_) => return fail("script JSON output must be a JSON object (e.g., {})!", done),
        Err(_) => match last_line(stdout) {
            Some(found) => found,
            None => return fail(UNREADABLE, done).with_changes(ran),
        },
    };
    let flag = said.get("changed").map_or_else(|| "no".into(), Value::to_string);
    let changed = match flag.to_lowercase().as_str() {
        "true" | "yes" | "1" => true,
        "false" | "no" | "0" => false,
        _ => return fail(&format!("Failed parsing boolean value: {flag}"), done).with_changes(ran),
    };
    done.comment = match said.remove("comment") {
        Some(Value::List(lines)) => {
            lines.iter().map(Value::to_string).collect::<Vec<_>>().join("\n")
        }
        other => other.map(|comment| comment.to_string()).unwrap_or_default(),
    };
    if changed {
        for (key, value) in ran.iter() {
            said.get_or_insert(key, value);
        }
        said.insert("stdout", before);
        done.changes = said;
    }
    done
}

/// The `name=value` pairs of the last line, and the output before it.
fn last_line(stdout: &str) -> Option<(Map, &str)> {
    let (before, last) = stdout.trim_end().rsplit_once('\n').unwrap_or_else(|| {
        // Of a single line, Salt reports all but the last character.
        (&stdout[..stdout.floor_char_boundary(stdout.len() - 1)], stdout)
    });
    let words = split_words(last).ok()?;
    let pairs =
        words.iter().map(|word| word.split_once('=').filter(|(_, value)| !value.contains('=')));
    Some((pairs.collect::<Option<_>>()?, before))
}
