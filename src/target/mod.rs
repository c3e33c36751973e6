//! Decides whether this minion is among a Salt target's minions.
//!
//! An error means that the target is malformed or too costly, and the caller treats it as no match.

mod compound;
mod network;
mod nodegroup;
mod subdict;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use pinch_sdk::message::{Target, Tree};
use pinch_sdk::{Error, Map, Result, Value, glob};

use subdict::Comparison;

/// The minion that a target is tried against.
pub trait Subject {
    fn id(&self) -> &str;

    /// Grains or pillar. The map holds at least `top_level_key`, and with `None` everything.
    fn tree(&self, tree: Tree, top_level_key: Option<&str>) -> Result<Arc<Map>>;

    /// The `nodegroups` option.
    fn nodegroups(&self) -> Map;

    /// Python's `re.match`. A malformed pattern is an error of the kind `Invalid`.
    fn regex_matches(&self, pattern: &str, text: &str) -> Result<bool>;
}

/// The answer, for the types that the id alone decides. Never blocks.
pub fn matches_by_id(target: &Target, id: &str) -> Option<bool> {
    let id = effective_id(target, id);
    match (target.kind.as_str(), &target.expression) {
        ("glob", Value::Str(pattern)) => Some(glob::matches(pattern, id)),
        ("list", Value::Str(names)) => Some(is_listed(names, id)),
        ("list", Value::List(names)) => Some(names.iter().any(|name| name.as_str() == Some(id))),
        ("list", Value::Map(names)) => Some(names.contains_key(id)),
        ("glob" | "list", _) => Some(false),
        _ => None,
    }
}

/// The answer for any type. May wait for grains or pillar and load the regex module.
pub fn matches(target: &Target, subject: &dyn Subject) -> Result<bool> {
    if let Some(matched) = matches_by_id(target, subject.id()) {
        return Ok(matched);
    }
    let mut matcher = Matcher { subject, id: effective_id(target, subject.id()), steps: 0 };
    let nodegroups = || target.nodegroups.clone().unwrap_or_else(|| subject.nodegroups());
    let kind = target.kind.as_str();
    let text = || {
        let complaint = || Error::invalid(format!("a {kind} target must be text"));
        target.expression.as_str().ok_or_else(complaint)
    };
    let mut by_path = |tree, comparison| {
        matcher.subdict(tree, comparison, text()?, target.delimiter.as_deref().unwrap_or(":"))
    };
    match kind {
        "grain" => by_path(Tree::Grains, Comparison::Glob),
        "grain_pcre" => by_path(Tree::Grains, Comparison::Regex),
        "pillar" => by_path(Tree::Pillar, Comparison::Glob),
        "pillar_pcre" => by_path(Tree::Pillar, Comparison::Regex),
        "pillar_exact" => by_path(Tree::Pillar, Comparison::Exact),
        "pcre" => matcher.regex(text()?, matcher.id),
        "ipcidr" => network::matches(text()?, subject),
        "compound" | "compound_pillar_exact" => {
            let words = nodegroup::expand_words(&target.expression, nodegroups)?;
            matcher.compound(&words, kind == "compound_pillar_exact")
        }
        "nodegroup" => {
            matcher.compound(&nodegroup::expand_group(&target.expression, &nodegroups())?, false)
        }
        "managing_minion" => Ok(text()? == matcher.id),
        // Pinch manages no resources.
        "resource" => Ok(false),
        _ => Err(Error::invalid(format!("the target type '{kind}' is not supported"))),
    }
}

/// As [`matches`], with an error logged and taken for no match.
pub fn matches_or_warn(target: &Target, subject: &dyn Subject) -> bool {
    matches(target, subject).unwrap_or_else(|error| {
        log::warn!("A {} target matches nothing: {error}", target.kind);
        false
    })
}

fn effective_id<'a>(target: &'a Target, id: &'a str) -> &'a str {
    target.minion_id.as_deref().filter(|id| !id.is_empty()).unwrap_or(id)
}

fn is_listed(names: &str, id: &str) -> bool {
    format!(",{names},").contains(&format!(",{id},"))
}

/// How deep parentheses, nodegroups and searches through data may nest.
const MAX_DEPTH: usize = 64;
/// How many comparisons one target may take.
const MAX_STEPS: usize = 1_000_000;
/// A regex is compiled in another module each time, so it counts as this many comparisons.
const REGEX_STEPS: usize = 50;

fn check_depth(depth: usize) -> Result<()> {
    if depth > MAX_DEPTH {
        return Err(Error::failed(format!("the target nests deeper than {MAX_DEPTH} levels")));
    }
    Ok(())
}

/// One target being tried, with the work that it has cost so far.
struct Matcher<'a> {
    subject: &'a dyn Subject,
    id: &'a str,
    steps: usize,
}

impl Matcher<'_> {
    fn spend(&mut self, steps: usize) -> Result<()> {
        self.steps = self.steps.saturating_add(steps);
        if self.steps > MAX_STEPS {
            return Err(Error::failed(format!("the target takes over {MAX_STEPS} comparisons")));
        }
        Ok(())
    }

    fn regex(&mut self, pattern: &str, text: &str) -> Result<bool> {
        self.spend(REGEX_STEPS)?;
        self.subject.regex_matches(pattern, text)
    }
}
