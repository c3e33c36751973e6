//! `file.replace`.

use pinch_regex::{Flags, Regex, escape};
use pinch_sdk::prelude::*;
use pinch_textfile::Charset;

use super::close_last_line;

#[derive(ArgumentGroup)]
pub struct Replacement {
    /// A regular expression in Python's dialect.
    pattern: String,
    repl: Value,
    /// The most matches to replace. 0 is all.
    #[arg(default = 0)]
    count: usize,
    /// A number, or names such as `IGNORECASE`.
    #[arg(default = 8)]
    flags: Flags,
    /// Makes no difference: the file is read whole.
    _bufsize: Option<Value>,
    #[arg(default = false)]
    append_if_not_found: bool,
    #[arg(default = false)]
    prepend_if_not_found: bool,
    /// What is added then, in place of `repl`.
    not_found_content: Option<String>,
    #[arg(keyword, default = false)]
    backslash_literal: bool,
    /// With `utf-8`, classes such as `\w` go beyond ASCII.
    #[arg(keyword)]
    encoding: Option<String>,
}

impl Replacement {
    fn compile(&self, pattern: &str) -> Result<Regex> {
        match &self.encoding {
            None => super::byte_pattern(pattern, self.flags),
            Some(name) if Charset::named(name).ok() == Some(Charset::UTF8) => {
                Regex::new(pattern, self.flags)
            }
            Some(name) => bail!("Pinch does not support the encoding '{name}' in file.replace"),
        }
    }

    pub fn is_found(&self, text: &str) -> Result<bool> {
        if self.append_if_not_found || self.prepend_if_not_found {
            return Err(Error::invalid(
                "search_only cannot be used with append/prepend_if_not_found",
            ));
        }
        Ok(self.compile(&self.pattern)?.search(text)?.is_some())
    }

    pub fn apply(&self, text: &str) -> Result<String> {
        if self.append_if_not_found && self.prepend_if_not_found {
            return Err(Error::invalid("Only one of append and prepend_if_not_found is permitted"));
        }
        let repl = self.repl.to_string();
        let template =
            if self.backslash_literal { repl.replace('\\', "\\\\") } else { repl.clone() };
        let (mut edited, replaced) =
            self.compile(&self.pattern)?.sub(&template, text, self.count)?;
        if replaced > 0 || !self.append_if_not_found && !self.prepend_if_not_found {
            return Ok(edited);
        }
        // An earlier run may have added a line that the pattern does not match.
        let added = self.not_found_content.as_ref().unwrap_or(&repl);
        let sought = escape(if added.is_empty() { &repl } else { added });
        if self.compile(&format!("^{sought}($|(?=\\r\\n))"))?.search(text)?.is_some() {
            return Ok(edited);
        }
        if self.prepend_if_not_found {
            return Ok(format!("{added}\n{edited}"));
        }
        close_last_line(&mut edited, "\n");
        Ok(edited + added + "\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::edit::bound;

    #[test]
    fn what_is_not_found_is_added_once() {
        let edit: Replacement =
            bound(map! { "pattern" => "^#a=.*", "repl" => "a=1", "append_if_not_found" => true });
        assert_eq!(edit.apply("b=2").unwrap(), "b=2\na=1\n");
        assert_eq!(edit.apply("a=1\r\nb=2").unwrap(), "a=1\r\nb=2");
        assert_eq!(edit.apply("#a=0\nb=2").unwrap(), "a=1\nb=2");
    }

    #[test]
    fn backslashes_can_be_literal() {
        let edit = |literal| {
            bound::<Replacement>(
                map! { "pattern" => "(a)", "repl" => r"\1\1", "backslash_literal" => literal },
            )
        };
        assert_eq!(edit(false).apply("a").unwrap(), "aa");
        assert_eq!(edit(true).apply("a").unwrap(), r"\1\1");
    }
}
