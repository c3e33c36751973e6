//! Whether a file already holds the text that `file.append` or `file.prepend` would add.

use pinch_regex::Flags;
use pinch_sdk::Result;

use super::{bare_lines, byte_pattern};

const SPACE: [char; 6] = [' ', '\t', '\n', '\r', '\x0b', '\x0c'];

/// Whether whole lines of `text` are `passage`, however either is spaced or broken into lines.
pub fn is_in_any_spacing(text: &str, passage: &str) -> bool {
    let words: Vec<_> = bare_lines(passage).flat_map(words).collect();
    let is_at_line_end = |rest: &str| {
        let rest = rest.trim_start_matches(|c| c != '\n' && SPACE.contains(&c));
        rest.is_empty() || rest.starts_with('\n')
    };
    let starts = [0].into_iter().chain(text.match_indices('\n').map(|(end, _)| end + 1));
    // Each blank line would search on to the same word.
    let starts =
        starts.map(|start| &text[start..]).filter(|rest| words.is_empty() || !is_at_line_end(rest));
    starts
        .filter_map(|rest| {
            words
                .iter()
                .try_fold(rest, |rest, word| rest.trim_start_matches(SPACE).strip_prefix(word))
        })
        .any(is_at_line_end)
}

/// Salt takes the passage for a pattern here, so one with brackets would never be found.
pub fn is_in_exactly(text: &str, passage: &str) -> Result<bool> {
    match byte_pattern(passage, Flags::MULTILINE) {
        Ok(pattern) if !text.contains(passage) => Ok(pattern.search(text)?.is_some()),
        _ => Ok(text.contains(passage)),
    }
}

/// On a line with both kinds of quotes, the spacing within double ones counts.
fn words(line: &str) -> impl Iterator<Item = &str> {
    let has_quoting = line.contains('\'') && !line.contains("'\\\"");
    let mut rest = line;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(SPACE);
        let quoted =
            rest.strip_prefix('"').filter(|_| has_quoting).and_then(|inner| inner.find('"'));
        let word;
        (word, rest) = rest
            .split_at(quoted.map(|length| length + 2).or(rest.find(SPACE)).unwrap_or(rest.len()));
        (!word.is_empty()).then_some(word)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spacing_is_overlooked_but_not_the_rest_of_a_line() {
        let text = "one\n\n  a \t b\r\nc d\n";
        assert!(is_in_any_spacing(text, "a b") && is_in_any_spacing(text, "a\nb c d"));
        assert!(!is_in_any_spacing(text, "a") && !is_in_any_spacing(text, "b"));
    }

    #[test]
    fn an_exact_passage_need_not_be_a_valid_pattern() {
        assert!(is_in_exactly("[all] (x\n", "[all] (x").unwrap());
        assert!(!is_in_exactly("a  b\n", "a b").unwrap());
    }
}
