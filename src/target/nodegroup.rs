//! Replaces `N@name` with the words that the group stands for.

use std::cell::LazyCell;

use pinch_sdk::{Error, Map, Result, Value};

use super::check_depth;
use super::compound::OPERATORS;

/// Groups that each name the next twice would double at every level.
const MAX_WORDS: usize = 100_000;

/// The words of a compound target, given as text or as a list, with no `N@` left.
pub fn expand_words(expression: &Value, groups: impl FnOnce() -> Map) -> Result<Vec<String>> {
    let groups = LazyCell::new(groups);
    let mut expansion = Expansion::default();
    for word in split(expression, "a compound target")? {
        match group_named_by(&word) {
            Some(name) => expansion.add_group(&name.into(), &groups)?,
            None => expansion.words.push(word),
        }
    }
    Ok(expansion.words)
}

/// The words of one group, with no `N@` left.
pub fn expand_group(name: &Value, groups: &Map) -> Result<Vec<String>> {
    let mut expansion = Expansion::default();
    expansion.add_group(name, groups)?;
    Ok(expansion.words)
}

fn split(expression: &Value, what: &str) -> Result<Vec<String>> {
    match expression {
        Value::Str(text) => Ok(text.split_whitespace().map(String::from).collect()),
        Value::List(words) => Ok(words.iter().map(Value::to_string).collect()),
        _ => Err(Error::invalid(format!("{what} must be text or a list"))),
    }
}

fn group_named_by(word: &str) -> Option<&str> {
    word.strip_prefix("N@").filter(|name| !name.is_empty())
}

#[derive(Default)]
struct Expansion {
    words: Vec<String>,
    /// The groups being expanded, outermost first.
    open: Vec<Value>,
    words_read: usize,
}

impl Expansion {
    fn add_group(&mut self, name: &Value, groups: &Map) -> Result<()> {
        let what = format!("the nodegroup '{name}'");
        if self.open.contains(name) {
            return Err(Error::invalid(format!("{what} contains itself")));
        }
        let definition = groups.get(name);
        let definition = definition.ok_or_else(|| Error::invalid(format!("{what} is unknown")))?;
        let words = split(definition, &what)?;
        self.words_read += words.len();
        if self.words_read > MAX_WORDS {
            return Err(Error::failed(format!("nodegroups expand to over {MAX_WORDS} words")));
        }
        if let Some(term) = bare_names_as_term(&words) {
            self.words.push(term);
            return Ok(());
        }
        // Salt puts no parentheses around a lone group, and its master expects the same minions.
        if self.open.is_empty() && words.iter().all(|word| group_named_by(word).is_none()) {
            self.words.extend(words);
            return Ok(());
        }
        self.open.push(name.clone());
        check_depth(self.open.len())?;
        self.words.push("(".into());
        for word in words {
            match group_named_by(&word) {
                Some(inner) => self.add_group(&inner.into(), groups)?,
                None => self.words.push(word),
            }
        }
        self.words.push(")".into());
        self.open.pop();
        Ok(())
    }
}

/// A group with no operator, star or letter prefix is a list of ids, or else a regex.
fn bare_names_as_term(words: &[String]) -> Option<String> {
    let is_compound = |word: &String| {
        OPERATORS.contains(&word.as_str())
            || word.contains('*')
            || matches!(word.as_bytes(), [b'A'..=b'Z', b'@', ..])
    };
    if words.iter().any(is_compound) {
        return None;
    }
    let joined = words.join(",");
    let is_regex = joined.contains(['(', ')', '[', ']', '{', '}', '\\', '?']);
    Some(format!("{}@{joined}", if is_regex { 'E' } else { 'L' }))
}
