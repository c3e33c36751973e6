//! `file.find`.

mod criterion;

use std::cmp::Ordering;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use criterion::{Criterion, type_letter, words};
use pinch_sdk::prelude::*;
use pinch_sdk::process::split_words;

use super::inspect::expand;
use crate::access::{self, group_name, user_name};
use crate::path::Name;
use crate::{digest, tree};

/// Finds the files below a folder that meet all criteria, and prints, deletes or runs on each.
///
/// Criteria:
///
/// - `name`, `iname`: a glob for the file's name; `regex`, `iregex`: a regular expression for it.
/// - `type`: letters out of `bcdflps`. Links are followed, so `l` is a broken one.
/// - `owner`, `group`: names or numbers.
/// - `size`: such as `+10m` for at least, `-1k` for at most, or `512`.
/// - `mtime`: such as `+1w2d` for older, or `-12h` for newer.
/// - `grep`: a regular expression for the content.
///
/// Actions:
///
/// - `print`: any of `path`, `name`, `size`, `type`, `mode`, `mtime`, `user`, `group` and `md5`.
/// - `delete`: the types to delete, or `a` for all. A folder goes with all that it holds.
/// - `exec`: a command, where `{}` stands for the path.
#[function(example = "file.find /var/log name='*.gz' mtime=+30d print=path,size")]
pub fn find(
    sys: &Modify,
    /// A folder, or a glob.
    path: Name,
    /// `delete` is short for `delete=f`, and `print` for `print=path`.
    #[arg(rest)]
    args: Vec<String>,
    #[arg(keyword, default = 0)] mindepth: usize,
    #[arg(keyword)] maxdepth: Option<usize>,
    /// Lists what `delete` or `exec` would act on.
    #[arg(keyword, default = false)]
    test: bool,
    /// The criteria and actions.
    #[arg(keywords)]
    mut kwargs: Map,
) -> Result<Value> {
    for word in args {
        match word.as_str() {
            "delete" => kwargs.insert(word, "f"),
            "print" => kwargs.insert(word, "path"),
            _ => return Ok(format!("error: invalid option \"{word}\"").into()),
        };
    }
    let search = match Search::new(&kwargs, test) {
        Ok(search) => search,
        Err(error) => return Ok(format!("error: {error}").into()),
    };
    let mut results = Vec::new();
    for root in expand(sys, &path)? {
        let bare = root.strip_prefix(".").ok().filter(|_| !path.starts_with("."));
        let root = bare.unwrap_or(&root);
        let below = tree::walk(sys, root, maxdepth)?;
        for path in [root].into_iter().chain(below.iter().map(|entry| &*entry.path)) {
            if path.components().count() - root.components().count() >= mindepth {
                search.visit(sys, path, &mut results)?;
            }
        }
    }
    results.sort_unstable_by(order);
    Ok(results.into())
}

fn order(one: &Value, other: &Value) -> Ordering {
    match (one, other) {
        (Value::List(one), Value::List(other)) => {
            let mut orders = one.iter().zip(other).map(|(one, other)| order(one, other));
            orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
        }
        _ => {
            let key = |value: &Value| (value.as_list().is_some(), value.as_int());
            key(one).cmp(&key(other)).then(one.as_bytes().cmp(&other.as_bytes()))
        }
    }
}

enum Action {
    Print(Vec<String>),
    Delete,
    Run(String),
}

struct Search {
    criteria: Vec<Criterion>,
    actions: Vec<Action>,
}

impl Search {
    fn new(options: &Map, is_dry_run: bool) -> Result<Self> {
        let (mut criteria, mut actions, mut content) = (Vec::new(), Vec::new(), None);
        let print_path = || Action::Print(vec!["path".into()]);
        for (key, value) in options {
            let (key, text) = (key.to_string(), value.to_string());
            match key.as_str() {
                _ if key.starts_with('_') => {}
                _ if value.is_null() || text.is_empty() => {
                    bail!("missing value for \"{key}\" option")
                }
                "print" => actions.push(Action::Print(words(&text).map(String::from).collect())),
                "exec" => actions.push(if is_dry_run { print_path() } else { Action::Run(text) }),
                "delete" => {
                    // The other letters are still checked, so `False` does not mean all.
                    criteria.push(Criterion::new("type", &text.replace('a', "bcdflps"))?);
                    actions.push(if is_dry_run { print_path() } else { Action::Delete });
                }
                "grep" => content = Some(Criterion::new(&key, &text)?),
                _ => criteria.push(Criterion::new(&key, &text)?),
            }
        }
        // Last, since it costs the most.
        criteria.extend(content);
        actions.extend(actions.is_empty().then(print_path));
        Ok(Self { criteria, actions })
    }

    fn visit(&self, sys: &Modify, path: &Path, results: &mut Vec<Value>) -> Result<()> {
        // It may have gone with its folder.
        let Ok(found) = access::metadata(path, true) else { return Ok(()) };
        for criterion in &self.criteria {
            if !criterion.is_met(sys, path, &found)? {
                return Ok(());
            }
        }
        for action in &self.actions {
            results.push(match action {
                Action::Print(fields) => {
                    let mut values = Vec::new();
                    for field in fields {
                        values.push(describe(sys, field, path, &found)?);
                    }
                    if values.len() == 1 { values.remove(0) } else { values.into() }
                }
                Action::Delete => tree::remove(sys, path).map(|_| path.into())?,
                Action::Run(command) => run(sys, command, path)?.into(),
            });
        }
        Ok(())
    }
}

fn describe(sys: &Inspect, field: &str, path: &Path, found: &Metadata) -> Result<Value> {
    Ok(match field {
        "path" => path.into(),
        "name" => Path::new(path.file_name().unwrap_or_default()).into(),
        "size" => found.size().into(),
        "type" => type_letter(found).to_string().into(),
        "mode" => (found.mode() & 0o777).into(),
        "mtime" => found.mtime().into(),
        "user" => user_name(found.uid())?,
        "group" => group_name(found.gid())?,
        "md5" if found.is_file() => digest::of_file(sys, path, "md5")?.into(),
        "md5" => "".into(),
        _ => return Err(Error::invalid(format!("'{field}' is nothing that find can print"))),
    })
}

/// The path goes in once the command is split, so that no file's name can add a word to it.
fn run(sys: &Modify, command: &str, path: &Path) -> Result<String> {
    let Some(name) = path.to_str() else { return Ok(format!("{}: Failed", path.display())) };
    let words: Vec<_> = split_words(command)?.iter().map(|word| word.replace("{}", name)).collect();
    let Some((program, arguments)) = words.split_first() else { bail!("exec names no command") };
    let output = sys.run(Command::new(program).args(arguments))?;
    if !output.stderr.bytes.is_empty() {
        sys.warn(format!("{program} said of {name}: {}", output.stderr.text()));
    }
    let printed = String::from_utf8_lossy(&output.stdout.bytes);
    Ok(format!("{}:\n{printed}\n", command.replace("{}", name)))
}
