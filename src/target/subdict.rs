//! Grain and pillar targets: `path:pattern`, where the pattern may hold the delimiter too.

use pinch_sdk::message::Tree;
use pinch_sdk::{Error, ErrorKind, Map, Result, Value, glob};

use super::{Matcher, check_depth};

/// How a value's text is compared with the pattern. Both are lower-cased first.
#[derive(Debug, Clone, Copy)]
pub enum Comparison {
    Glob,
    Regex,
    Exact,
}

impl Matcher<'_> {
    pub(super) fn subdict(
        &mut self,
        tree: Tree,
        comparison: Comparison,
        expression: &str,
        delimiter: &str,
    ) -> Result<bool> {
        let Some((first, _)) = expression.split_once(delimiter).filter(|_| !delimiter.is_empty())
        else {
            return Err(Error::invalid(format!(
                "the target '{expression}' is not of the form key{delimiter}pattern"
            )));
        };
        let data = self.subject.tree(tree, (first != "*").then_some(first))?;
        let mut search = Search { matcher: self, comparison, bad_regex: None };
        let matched = search.at_any_split(&data, expression, delimiter, 0)?;
        search.bad_regex.filter(|_| !matched).map_or(Ok(matched), Err)
    }
}

struct Search<'a, 'b> {
    matcher: &'a mut Matcher<'b>,
    comparison: Comparison,
    /// Held back, since the expression may split into a good pattern at another place.
    bad_regex: Option<Error>,
}

impl Search<'_, '_> {
    /// Tries each delimiter as the end of the path, longest path first.
    fn at_any_split(
        &mut self,
        data: &Map,
        expression: &str,
        delimiter: &str,
        depth: usize,
    ) -> Result<bool> {
        let splits: Vec<_> = expression.match_indices(delimiter).map(|(at, _)| at).collect();
        self.matcher.spend(splits.len())?;
        for at in splits.into_iter().rev() {
            let (path, pattern) = (&expression[..at], &expression[at + delimiter.len()..]);
            let matched = if path == "*" {
                !data.is_empty() && self.in_map(data, expression, depth + 1)?
            } else {
                match data.traverse(path.split(delimiter)) {
                    None => false,
                    Some(Value::Map(map)) => {
                        !map.is_empty() && self.in_map(map, pattern, depth + 1)?
                    }
                    Some(Value::List(members)) => any(members, |member| match member {
                        Value::Map(map) if self.in_map(map, pattern, depth + 1)? => Ok(true),
                        _ => self.fits(member, pattern),
                    })?,
                    Some(scalar) => self.fits(scalar, pattern)?,
                }
            };
            if matched {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// A map matches by a key, by a path into it, or after `*:` by a value at any depth.
    /// From here down Salt splits at colons, whatever the delimiter.
    fn in_map(&mut self, map: &Map, pattern: &str, depth: usize) -> Result<bool> {
        check_depth(depth)?;
        self.matcher.spend(1)?;
        let after_wildcard = pattern.strip_prefix("*:");
        let pattern = after_wildcard.unwrap_or(pattern);
        if pattern == "*"
            || map.contains_key(pattern)
            || any(map.keys(), |key| self.fits(key, pattern))?
            || self.at_any_split(map, pattern, ":", depth)?
        {
            return Ok(true);
        }
        if after_wildcard.is_none() {
            return Ok(false);
        }
        any(map.values(), |value| match value {
            Value::Map(inner) => self.in_map(inner, pattern, depth + 1),
            Value::List(members) => any(members, |member| self.fits(member, pattern)),
            scalar => self.fits(scalar, pattern),
        })
    }

    fn fits(&mut self, value: &Value, pattern: &str) -> Result<bool> {
        let (text, pattern) = (value.to_string().to_lowercase(), pattern.to_lowercase());
        // A glob's worst case grows with both lengths.
        self.matcher.spend(1 + text.len().max(1).saturating_mul(pattern.len()) / 4096)?;
        match self.comparison {
            Comparison::Glob => Ok(glob::matches(&pattern, &text)),
            Comparison::Exact => Ok(pattern == text),
            Comparison::Regex => match self.matcher.regex(&pattern, &text) {
                Err(error) if error.kind == ErrorKind::Invalid => {
                    self.bad_regex.get_or_insert(error);
                    Ok(false)
                }
                other => other,
            },
        }
    }
}

fn any<T>(
    items: impl IntoIterator<Item = T>,
    mut test: impl FnMut(T) -> Result<bool>,
) -> Result<bool> {
    for item in items {
        if test(item)? {
            return Ok(true);
        }
    }
    Ok(false)
}
