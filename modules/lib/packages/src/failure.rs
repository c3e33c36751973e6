//! A package manager that fails may have changed things first. An error is only text, so those
//! changes reach the state through the job's cache.

use pinch_sdk::ErrorKind;
use pinch_sdk::message::Tree;
use pinch_sdk::prelude::*;

const KEY: &str = "pkg.failure";

/// The error for a provider to return. `details` follow the changes in its text.
pub fn report(sys: &Inspect, summary: &str, changes: Map, details: Map) -> Error {
    let describe = |info: &Map| {
        let mut text = format!("{summary}. Additional info follows:\n\n");
        write_tree(&mut text, info, 0);
        text.trim_end().to_owned()
    };
    let mut all = map! { "changes" => changes.clone() };
    all.extend(details.clone());
    let message = describe(&all);
    let record = list![&message, describe(&details), changes];
    sys.overlay(Tree::Scratch, map! { KEY => record }).err().unwrap_or(Error::failed(message))
}

/// The outcome of a state that got `error` while `activity`, such as "installing package(s)".
pub fn outcome(sys: &Inspect, error: Error, activity: &str) -> Result<Done> {
    if error.kind == ErrorKind::Cancelled {
        return Err(error);
    }
    Ok(match sys.lookup(Tree::Scratch, [KEY])?.as_ref().and_then(Value::as_list) {
        Some([Value::Str(message), Value::Str(comment), Value::Map(changes)])
            if *message == error.message =>
        {
            Done::failed(comment).with_changes(changes.clone())
        }
        _ => Done::failed(format!("An error was encountered while {activity}: {error}")),
    })
}

/// Salt's nested layout, for mappings of text and lists of text.
fn write_tree(text: &mut String, tree: &Map, indent: usize) {
    if indent > 0 {
        write_lines(text, "----------", indent, "");
    }
    for (key, value) in tree.sorted().unwrap_or_default() {
        write_lines(text, &format!("{key}:"), indent, "");
        match value {
            Value::Map(inner) => write_tree(text, inner, indent + 4),
            Value::List(items) => {
                items.iter().for_each(|item| write_lines(text, &item.to_string(), indent + 4, "- "))
            }
            other => write_lines(text, &other.to_string(), indent + 4, ""),
        }
    }
}

fn write_lines(text: &mut String, lines: &str, indent: usize, bullet: &str) {
    for (index, line) in lines.lines().enumerate() {
        let start = if index == 0 { bullet } else { "" };
        text.push_str(&format!("{start:>width$}{line}\n", width = indent + bullet.len()));
    }
}
