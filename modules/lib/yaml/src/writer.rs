//! Lays out YAML text: indentation, and the folding of long scalars at spaces.

use crate::quoting::{self, is_break};

pub struct Writer {
    text: String,
    column: usize,
    width: usize,
    /// Whether the next token needs no space before it.
    separated: bool,
    /// Whether the line holds only indentation, which `-`, `?` and `:` can be part of.
    pub in_indentation: bool,
}

impl Writer {
    pub fn new(width: usize) -> Self {
        Self { text: String::new(), column: 0, width, separated: true, in_indentation: true }
    }

    pub fn finish(mut self) -> String {
        self.start_line(0);
        self.text
    }

    /// Moves to column `indent`, on a new line unless this one is still free there.
    pub fn start_line(&mut self, indent: usize) {
        let is_free = self.column < indent || (self.column == indent && self.separated);
        if !(self.in_indentation && is_free) {
            self.line_break('\n');
        }
        self.text.extend(std::iter::repeat_n(' ', indent - self.column));
        (self.column, self.separated, self.in_indentation) = (indent, true, true);
    }

    /// Starts a new line if this one is past the width.
    pub fn wrap(&mut self, indent: usize) {
        if self.column > self.width {
            self.start_line(indent);
        }
    }

    /// Writes right after the last token.
    pub fn attach(&mut self, token: &str) {
        self.text.push_str(token);
        self.column += token.chars().count();
        (self.separated, self.in_indentation) = (false, false);
    }

    /// Writes a token, after a space if one is needed.
    pub fn token(&mut self, token: &str) {
        if !self.separated {
            self.attach(" ");
        }
        self.attach(token);
    }

    pub fn open_bracket(&mut self, bracket: &str) {
        self.token(bracket);
        self.separated = true;
    }

    /// Writes a `-`, `?` or `:` after which a block can start on the same line.
    pub fn block_marker(&mut self, marker: &str) {
        let in_indentation = self.in_indentation;
        self.token(marker);
        self.in_indentation = in_indentation;
    }

    /// Writes an unquoted or single-quoted scalar. Without `indent` it stays on one line.
    pub fn unescaped(&mut self, text: &str, quote: &str, indent: Option<usize>) {
        self.token(quote);
        let mut after_break = false;
        for (index, c) in text.char_indices() {
            if is_break(c) {
                // A reader folds one line break into a space, so the first is doubled.
                if !after_break && c == '\n' {
                    self.line_break(c);
                }
                self.line_break(c);
            } else if let Some(indent) = self.fold_at(text, index, indent)
                && !text[index + 1..].starts_with(' ')
            {
                self.start_line(indent);
            } else {
                if after_break {
                    self.start_line(indent.unwrap_or(0));
                }
                self.attach(if c == '\'' && !quote.is_empty() {
                    "''"
                } else {
                    character(text, index, c)
                });
            }
            after_break = is_break(c);
        }
        if after_break {
            self.start_line(indent.unwrap_or(0));
        }
        self.attach(quote);
    }

    pub fn double_quoted(&mut self, text: &str, indent: Option<usize>, allow_unicode: bool) {
        self.token("\"");
        for (index, c) in text.char_indices() {
            if let Some(indent) = self.fold_at(text, index, indent) {
                self.start_line(indent);
                if text[index + 1..].starts_with(' ') {
                    self.attach("\\");
                }
            } else {
                let escape = quoting::escape(c, allow_unicode);
                self.attach(escape.as_deref().unwrap_or(character(text, index, c)));
            }
        }
        self.attach("\"");
    }

    /// Writes whole lines that neither start with a space nor are empty.
    pub fn literal(&mut self, text: &str, indent: usize) {
        self.token("|");
        for line in text.lines() {
            self.start_line(indent);
            self.attach(line);
        }
        self.line_break('\n');
    }

    /// The indentation to go on at, if the line may and should end in place of this character.
    fn fold_at(&self, text: &str, index: usize, indent: Option<usize>) -> Option<usize> {
        let (before, rest) = text.split_at(index);
        let is_inner_space = rest.starts_with(' ') && rest.len() > 1 && !before.is_empty();
        indent.filter(|_| self.column > self.width && is_inner_space && !before.ends_with(' '))
    }

    fn line_break(&mut self, c: char) {
        self.text.push(c);
        (self.column, self.separated, self.in_indentation) = (0, true, true);
    }
}

fn character(text: &str, index: usize, c: char) -> &str {
    &text[index..index + c.len_utf8()]
}
