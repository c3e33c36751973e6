//! `file.line`.

use pinch_regex::{Flags, Regex};
use pinch_sdk::prelude::*;

use super::{end_of, without_end};

#[derive(ArgumentGroup)]
pub struct LineEdit {
    content: Option<String>,
    /// A pattern for the line to replace or delete, or part of it. By default, `content`.
    #[arg(name = "match")]
    pattern: Option<String>,
    /// `ensure`, `replace`, `delete` or `insert`.
    mode: Option<String>,
    /// `start` or `end`, for `insert`.
    location: Option<String>,
    before: Option<String>,
    after: Option<String>,
    /// Indents the line as its neighbour is.
    #[arg(keyword, default = true)]
    indent: bool,
}

/// Where a new line goes, and how it is made to fit.
enum Placing {
    Keep,
    Insert { at: usize, like: usize },
    Replace { at: usize, like: usize },
}

/// The places of the lines that a pattern finds. `None` where there is nothing to search.
fn find(lines: &[String], pattern: Option<&String>) -> Result<Option<Vec<usize>>> {
    let Some(pattern) = pattern.filter(|pattern| !pattern.is_empty() && !lines.is_empty()) else {
        return Ok(None);
    };
    let regex = Regex::new(pattern, Flags::DOTALL)
        .map_err(|error| Error::failed(format!("{error}: '{pattern}'")))?;
    let mut places = Vec::new();
    for (place, line) in lines.iter().enumerate() {
        if line.contains(pattern) || regex.search(line)?.is_some() {
            places.push(place);
        }
    }
    Ok(Some(places))
}

fn only(places: Option<Vec<usize>>, label: &str) -> Result<Option<usize>> {
    match places.unwrap_or_default()[..] {
        [] => Ok(None),
        [place] => Ok(Some(place)),
        _ => bail!("Found more than expected occurrences in \"{label}\" expression"),
    }
}

impl LineEdit {
    /// The mode, once the arguments are known to fit it.
    pub fn mode(&self) -> Result<String> {
        let Some(mode) = self.mode.as_ref().map(|mode| mode.to_lowercase()) else {
            bail!("Mode was not defined. How to process the file?");
        };
        if mode != "delete" && self.content.is_none() {
            bail!("Content can only be empty if mode is ['delete']");
        }
        Ok(mode)
    }

    pub fn apply(&self, text: &str) -> Result<String> {
        let (mode, content) = (self.mode()?, self.content.as_deref().unwrap_or_default());
        let mut lines: Vec<String> = super::lines(text).map(str::to_owned).collect();
        // What follows the last line break counts as a line, as it does for Salt.
        lines.extend((!end_of(text).is_empty()).then(String::new));
        let placing = match (mode.as_str(), self.location.as_deref().unwrap_or_default()) {
            ("delete", _) => {
                if let Some(doomed) = self.first_match(&lines)?.map(|place| lines[place].clone()) {
                    lines.retain(|line| *line != doomed);
                }
                Placing::Keep
            }
            ("replace", _) => self
                .first_match(&lines)?
                .map_or(Placing::Keep, |at| Placing::Replace { at, like: at }),
            ("ensure", _) => self.ensure(&lines, content)?,
            ("insert", "") => self.insert(&lines, content)?,
            ("insert", "start") if lines.is_empty() => return Ok(format!("{content}\n")),
            ("insert", "start") => {
                lines.insert(0, ended_like(&lines[0], content));
                Placing::Keep
            }
            ("insert", "end") if lines.is_empty() => return Ok(content.into()),
            ("insert", "end") => Placing::Insert { at: lines.len(), like: lines.len() - 1 },
            ("insert", other) => bail!("Unknown location: \"{other}\""),
            _ => bail!("Unknown mode: \"{mode}\""),
        };
        match placing {
            Placing::Keep => {}
            Placing::Insert { at, like } => {
                lines.insert(at, self.indented_like(&lines[like], content))
            }
            Placing::Replace { at, like } => lines[at] = self.indented_like(&lines[like], content),
        }
        for place in 0..lines.len().saturating_sub(1) {
            if end_of(&lines[place]).is_empty() {
                lines[place] = ended_like(&lines[place.saturating_sub(1).max(1)], &lines[place]);
            }
        }
        Ok(lines.concat())
    }

    fn first_match(&self, lines: &[String]) -> Result<Option<usize>> {
        let fallback =
            self.content.as_ref().filter(|_| self.before.is_none() && self.after.is_none());
        let pattern = self.pattern.as_ref().filter(|pattern| !pattern.is_empty()).or(fallback);
        Ok(find(lines, pattern)?.and_then(|places| places.first().copied()))
    }

    fn insert(&self, lines: &[String], content: &str) -> Result<Placing> {
        let (before, after) =
            (find(lines, self.before.as_ref())?, find(lines, self.after.as_ref())?);
        if before.is_none() && after.is_none() {
            bail!("On insert either \"location\" or \"before/after\" conditions are required.");
        }
        Ok(match (only(before, "before")?, only(after, "after")?) {
            (Some(before), Some(_)) => Placing::Insert { at: before, like: before },
            (Some(before), None) => self.add(lines, content, before.checked_sub(1), before, before),
            (None, Some(after)) => self.add(lines, content, Some(after + 1), after + 1, after),
            (None, None) => bail!("Neither before or after was found in file"),
        })
    }

    fn ensure(&self, lines: &[String], content: &str) -> Result<Placing> {
        let after = only(find(lines, self.after.as_ref())?, "after")?;
        Ok(match (only(find(lines, self.before.as_ref())?, "before")?, after) {
            (Some(_), Some(_)) if lines.iter().any(|line| line.trim_start() == content) => {
                Placing::Keep
            }
            (Some(before), Some(after)) if after + 1 == before => {
                Placing::Insert { at: before, like: after }
            }
            (Some(before), Some(after)) if after + 2 == before => {
                Placing::Replace { at: after + 1, like: after }
            }
            (Some(_), Some(_)) => {
                bail!("Found more than one line between boundaries \"before\" and \"after\".")
            }
            (Some(before), None) => {
                let above = before.checked_sub(1);
                self.add(lines, content, above, before, above.unwrap_or(lines.len() - 1))
            }
            (None, Some(after)) => self.add(lines, content, Some(after + 1), after + 1, after),
            (None, None) => bail!(
                "Wrong conditions? Unable to ensure line without knowing where to put it before and/or after."
            ),
        })
    }

    /// Inserts, unless the `neighbour` is the line already, as given or as it would be indented.
    fn add(
        &self,
        lines: &[String],
        content: &str,
        neighbour: Option<usize>,
        at: usize,
        like: usize,
    ) -> Placing {
        let is_there = neighbour.and_then(|place| lines.get(place)).is_some_and(|line| {
            without_end(line) == without_end(content)
                || self.indent && line.trim() == content.trim()
        });
        if is_there { Placing::Keep } else { Placing::Insert { at, like } }
    }

    fn indented_like(&self, model: &str, content: &str) -> String {
        if !self.indent {
            return content.into();
        }
        let width = model.len() - model.trim_start_matches([' ', '\t']).len();
        format!("{}{}", &model[..width], content.trim_start())
    }
}

fn ended_like(model: &str, line: &str) -> String {
    let end = Some(end_of(model)).filter(|end| !end.is_empty()).unwrap_or("\n");
    format!("{}{end}", line.trim_end())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::edit::bound;

    fn edit(text: &str, arguments: Map) -> Result<String> {
        bound::<LineEdit>(arguments).apply(text)
    }

    #[test]
    fn a_new_line_takes_its_neighbours_indent_and_end_and_is_added_once() {
        let arguments = map! { "mode" => "ensure", "content" => "c", "after" => "b" };
        let edited = edit("a\r\n  b\r\nd\r\n", arguments.clone()).unwrap();
        assert_eq!(edited, "a\r\n  b\r\n  c\r\nd\r\n");
        assert_eq!(edit(&edited, arguments).unwrap(), edited);
    }

    #[test]
    fn deleting_takes_the_first_match_and_its_twins() {
        assert_eq!(
            edit("x1\nx2\nx1\n", map! { "mode" => "delete", "match" => "x" }).unwrap(),
            "x2\n"
        );
    }

    #[test]
    fn an_anchor_must_be_unique() {
        let error = edit("a\na\n", map! { "mode" => "insert", "content" => "c", "after" => "a" });
        assert!(error.unwrap_err().message.contains("more than expected"));
    }
}
