//! Unified diffs, with the hunks that Python's `difflib` chooses.
#![forbid(unsafe_code)]

mod matcher;

use std::ops::Range;

use matcher::{Run, common_runs};

/// Each side of a diff may have this many bytes, and [`LINE_LIMIT`] lines.
pub const SIZE_LIMIT: usize = 1 << 20;
const LINE_LIMIT: usize = 50_000;
const CONTEXT: usize = 3;

const TOO_LARGE: &str = "<too large for a diff>";

/// Lines that give way to others. Either side may be empty.
struct Change {
    old: Range<usize>,
    new: Range<usize>,
}

/// A unified diff without file names.
pub fn unified(old: &[u8], new: &[u8]) -> String {
    render(old, new, |line| line, "")
}

/// The form that `file.append` reports, where line ends are dropped and every piece gets a new one.
pub fn unified_and_spaced(old: &[u8], new: &[u8]) -> String {
    fn bare(line: &[u8]) -> &[u8] {
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        line.strip_suffix(b"\r").unwrap_or(line)
    }
    render(old, new, bare, "\n")
}

fn render(old: &[u8], new: &[u8], trim: fn(&[u8]) -> &[u8], separator: &str) -> String {
    let (Some(old), Some(new)) = (lines(old, trim), lines(new, trim)) else {
        return TOO_LARGE.into();
    };
    let Some(runs) = common_runs(&old, &new) else { return TOO_LARGE.into() };
    let changes = changes_between(runs, old.len(), new.len());
    if changes.is_empty() {
        return String::new();
    }
    let mut text = format!("--- \n{separator}+++ \n");
    for hunk in changes.chunk_by(|one, next| next.old.start - one.old.end <= 2 * CONTEXT) {
        let (first, last) = (&hunk[0], &hunk[hunk.len() - 1]);
        let (before, after) =
            (first.old.start.min(CONTEXT), (old.len() - last.old.end).min(CONTEXT));
        let from = span(first.old.start - before..last.old.end + after);
        let to = span(first.new.start - before..last.new.end + after);
        text += &format!("{separator}@@ -{from} +{to} @@\n");
        let mut add = |sign: &str, lines: &[&[u8]]| {
            for line in lines {
                text.extend([separator, sign]);
                match str::from_utf8(line) {
                    Ok(line) => text += line,
                    Err(_) => text.extend(line.iter().copied().map(char::from)),
                }
            }
        };
        let mut shown = first.old.start - before;
        for change in hunk {
            add(" ", &old[shown..change.old.start]);
            add("-", &old[change.old.clone()]);
            add("+", &new[change.new.clone()]);
            shown = change.old.end;
        }
        add(" ", &old[shown..shown + after]);
    }
    text
}

fn lines(text: &[u8], trim: fn(&[u8]) -> &[u8]) -> Option<Vec<&[u8]>> {
    let lines = text.split_inclusive(|byte| *byte == b'\n');
    (text.len() <= SIZE_LIMIT && lines.clone().count() <= LINE_LIMIT)
        .then(|| lines.map(trim).collect())
}

fn changes_between(runs: Vec<Run>, old_length: usize, new_length: usize) -> Vec<Change> {
    let (mut changes, mut old, mut new) = (Vec::new(), 0, 0);
    for run in runs.into_iter().chain([Run { old: old_length, new: new_length, length: 0 }]) {
        if run.old > old || run.new > new {
            changes.push(Change { old: old..run.old, new: new..run.new });
        }
        (old, new) = (run.old + run.length, run.new + run.length);
    }
    changes
}

fn span(lines: Range<usize>) -> String {
    match lines.len() {
        0 => format!("{},0", lines.start),
        1 => lines.end.to_string(),
        length => format!("{},{length}", lines.start + 1),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_has_three_lines_of_context() {
        let diff = unified(b"1\n2\n3\n4\n5\n6\n", b"1\n2\n3\n4\nfive\n6\n");
        assert_eq!(diff, "--- \n+++ \n@@ -2,5 +2,5 @@\n 2\n 3\n 4\n-5\n+five\n 6\n");
        assert_eq!(unified(b"", b"caf\xe9"), "--- \n+++ \n@@ -0,0 +1 @@\n+café");
        assert_eq!(unified(b"same\n", b"same\n"), "");
    }

    #[test]
    fn size_and_effort_are_limited() {
        assert_eq!(unified(b"", &vec![b'a'; SIZE_LIMIT + 1]), TOO_LARGE);
        assert_eq!(unified(b"", &vec![b'\n'; LINE_LIMIT + 1]), TOO_LARGE);
        let text =
            |between| (0..20_000).map(|n| format!("{}\n{between}\n", n % 200)).collect::<String>();
        assert_eq!(unified(text("a").as_bytes(), text("b").as_bytes()), TOO_LARGE);
    }
}
