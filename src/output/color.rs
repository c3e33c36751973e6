//! Salt's colours, as the bytes that it writes.

pub const PLAIN: &str = "";
pub const RED: &str = "\x1b[0;31m";
pub const LIGHT_RED: &str = "\x1b[0;1;31m";
pub const GREEN: &str = "\x1b[0;32m";
pub const CYAN: &str = "\x1b[0;36m";
pub const LIGHT_YELLOW: &str = "\x1b[0;1;33m";
const RESET: &str = "\x1b[0;0m";

/// Whether to use colour at all.
#[derive(Clone, Copy)]
pub struct Brush(pub bool);

impl Brush {
    /// Data must not steer the terminal, so an escape character in `text` becomes `?`.
    pub fn paint(self, color: &str, text: &str) -> String {
        self.enclose(color, &text.replace('\x1b', "?"))
    }

    /// For text that has been painted in parts.
    pub fn enclose(self, color: &str, text: &str) -> String {
        if self.0 && color != PLAIN { [color, text, RESET].concat() } else { text.into() }
    }
}
