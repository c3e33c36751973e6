//! `file.blockreplace`.

use pinch_regex::{Flags, Regex};
use pinch_sdk::prelude::*;

use super::{close_last_line, lines, without_end};

#[derive(ArgumentGroup)]
pub struct Block {
    #[arg(default = "#-- start managed zone --")]
    marker_start: String,
    #[arg(default = "#-- end managed zone --")]
    marker_end: String,
    #[arg(default = "")]
    pub content: String,
    #[arg(default = false)]
    append_if_not_found: bool,
    #[arg(default = false)]
    prepend_if_not_found: bool,
    #[arg(keyword)]
    insert_before_match: Option<String>,
    #[arg(keyword)]
    insert_after_match: Option<String>,
}

impl Block {
    /// `append_newline` adds a line break to the content. `None` does so if it lacks one.
    pub fn apply(&self, text: &str, append_newline: Option<bool>) -> Result<String> {
        let [before, after] = [&self.insert_before_match, &self.insert_after_match]
            .map(|pattern| pattern.as_deref().filter(|pattern| !pattern.is_empty()));
        let ways = [
            self.append_if_not_found,
            self.prepend_if_not_found,
            before.is_some(),
            after.is_some(),
        ];
        if ways.into_iter().filter(|given| *given).count() > 1 {
            return Err(Error::invalid(
                "Only one of append_if_not_found, prepend_if_not_found, insert_before_match, and insert_after_match is permitted",
            ));
        }
        let end = if lines(text).next().is_some_and(|first| first.ends_with("\r\n")) {
            "\r\n"
        } else {
            "\n"
        };
        let mut body = self.content.replace("\r\n", "\n").replace('\n', end);
        if append_newline.unwrap_or(!body.ends_with('\n')) {
            body += end;
        }
        if let Some(edited) = self.refill(text, &body, end)? {
            return Ok(edited);
        }
        let place = match before.or(after) {
            Some(pattern) => find(text, pattern, after.is_some())?,
            None if self.prepend_if_not_found => Some(0),
            None => self.append_if_not_found.then_some(text.len()),
        };
        let Some(place) = place else {
            bail!("Cannot edit marked block. Markers were not found in file.")
        };
        let mut edited = text[..place].to_owned();
        close_last_line(&mut edited, end);
        edited.extend([
            &self.marker_start,
            end,
            &body,
            without_end(&self.marker_end),
            end,
            &text[place..],
        ]);
        Ok(edited)
    }

    /// Fills every marked block. `None` if there is none.
    fn refill(&self, text: &str, body: &str, end: &str) -> Result<Option<String>> {
        let (mut edited, mut is_inside, mut is_found) = (String::new(), false, false);
        for line in lines(text) {
            if line.contains(&self.marker_start) {
                is_inside = true;
                edited += line;
            } else if !is_inside {
                edited += line;
            } else if let Some(marker) = line.find(&self.marker_end) {
                (is_inside, is_found) = (false, true);
                edited.extend([body, without_end(&line[marker..]), end]);
                if edited.len() > text.len() + body.len() + pinch_regex::MAX_GROWTH {
                    bail!("the blocks add more than {} MiB", pinch_regex::MAX_GROWTH >> 20);
                }
            }
        }
        if is_inside {
            bail!("Unterminated marked block. End of file reached before marker_end.");
        }
        Ok(is_found.then_some(edited))
    }
}

/// Where the first line that matches starts, or else ends.
fn find(text: &str, pattern: &str, at_end: bool) -> Result<Option<usize>> {
    let (regex, mut start) = (Regex::new(pattern, Flags::NONE)?, 0);
    for line in lines(text) {
        if regex.search(line)?.is_some() {
            return Ok(Some(if at_end { start + line.len() } else { start }));
        }
        start += line.len();
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::edit::bound;

    fn edit(text: &str, mut arguments: Map) -> Result<String> {
        arguments.extend([("marker_start", "<"), ("marker_end", ">"), ("content", "a\nb")]);
        bound::<Block>(arguments).apply(text, None)
    }

    #[test]
    fn a_block_takes_the_files_line_ends() {
        assert_eq!(edit("<\r\nold\r\n>\r\nz", map! {}).unwrap(), "<\r\na\r\nb\r\n>\r\nz");
    }

    #[test]
    fn a_new_block_starts_on_a_line_of_its_own() {
        assert_eq!(edit("z", map! { "insert_after_match" => "z" }).unwrap(), "z\n<\na\nb\n>\n");
    }

    #[test]
    fn an_open_block_is_not_filled() {
        assert!(edit("<\nprecious\n", map! { "append_if_not_found" => true }).is_err());
    }
}
