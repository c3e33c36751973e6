//! `file.comment` and `file.uncomment`.

use pinch_regex::{Flags, Regex};
use pinch_sdk::prelude::*;

use super::byte_pattern;

#[derive(ArgumentGroup)]
pub struct Commenting {
    /// Matches the start of a line, as it is without the comment sign.
    pub regex: String,
    #[arg(name = "char", default = "#")]
    sign: String,
}

/// A text after an edit, and the lines that were touched.
#[derive(Default)]
pub struct Edited {
    pub text: String,
    pub lines_before: String,
    pub lines_after: String,
}

fn is_found(text: &str, pattern: &str) -> Result<bool> {
    Ok(byte_pattern(pattern, Flags::MULTILINE)?.search(text)?.is_some())
}

impl Commenting {
    /// The pattern without its anchors and its leading flag.
    pub fn bare(&self) -> &str {
        let flag = ["(?i)", "(?L)", "(?m)", "(?s)", "(?u)", "(?x)"]
            .into_iter()
            .find(|flag| self.regex.starts_with(flag));
        let bare = &self.regex[flag.map_or(0, str::len)..];
        let bare = bare.strip_prefix('^').unwrap_or(bare);
        bare.strip_suffix('$').unwrap_or(bare)
    }

    // The two states search in slightly different ways, as Salt's do.
    pub fn has_line_to_comment(&self, text: &str) -> Result<bool> {
        is_found(text, &format!(r"^(?!\s*{})\s*{}", self.sign, self.bare()))
    }

    pub fn is_commented(&self, text: &str) -> Result<bool> {
        is_found(text, &format!("{}{}", self.sign, self.bare()))
    }

    pub fn has_line_to_uncomment(&self, text: &str) -> Result<bool> {
        is_found(text, &format!("{}[ \t]*{}", self.sign, self.regex.trim_start_matches('^')))
    }

    pub fn is_uncommented(&self, text: &str) -> Result<bool> {
        is_found(text, &format!("^[ \t]*{}", self.regex.trim_start_matches('^')))
    }

    pub fn apply(&self, text: &str, comment: bool) -> Result<Edited> {
        let inner = self.regex.trim_start_matches('^').trim_end_matches('$');
        let start = if comment { String::new() } else { format!(r"{}\s*", self.sign) };
        let end = if self.regex.ends_with('$') { "$" } else { "" };
        let regex = Regex::new(&format!("{start}({inner}){end}"), Flags::NONE)?;
        let mut edited = Edited::default();
        for line in text.split_inclusive('\n') {
            if regex.match_start(line)?.is_none() {
                edited.text += line;
                continue;
            }
            let new = if comment {
                [&self.sign, line]
            } else {
                ["", line.trim_start_matches(|c| self.sign.contains(c))]
            };
            edited.text.extend(new);
            edited.lines_before += line;
            edited.lines_after.extend(new);
        }
        Ok(edited)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::edit::bound;

    #[test]
    fn uncommenting_undoes_commenting() {
        let edit: Commenting = bound(map! { "regex" => "^bind", "char" => ";" });
        let text = "port 1\r\nbind all\r\nrebind\r\n";
        let commented = edit.apply(text, true).unwrap().text;
        assert_eq!(commented, "port 1\r\n;bind all\r\nrebind\r\n");
        assert!(
            edit.is_commented(&commented).unwrap()
                && !edit.has_line_to_comment(&commented).unwrap()
        );
        assert_eq!(edit.apply(&commented, false).unwrap().text, text);
    }
}
