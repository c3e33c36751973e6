//! Which quotes a text needs to be read back as the same text.

use crate::scalar;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Quotes {
    None,
    Single,
    Double,
}

pub fn choose(text: &str, in_flow: bool, allow_unicode: bool) -> Quotes {
    let space_meets_break = text.chars().zip(text.chars().skip(1)).any(|(first, second)| {
        (first == ' ' && is_break(second)) || (is_break(first) && second == ' ')
    });
    if space_meets_break || !text.chars().all(|c| is_printable(c, allow_unicode)) {
        return Quotes::Double;
    }
    let has_other_type = scalar::implicit_tag(text) != "str" || scalar::looks_like_timestamp(text);
    let loses_space = text.starts_with(' ') || text.ends_with(' ') || text.contains(is_break);
    if has_other_type || loses_space || has_syntax(text, in_flow) {
        return Quotes::Single;
    }
    Quotes::None
}

fn has_syntax(text: &str, in_flow: bool) -> bool {
    ["---", "...", "- ", "? "].iter().any(|start| text.starts_with(start))
        || matches!(text, "-" | "?")
        || text.starts_with(|c| "#,[]{}&*!|>'\"%@`".contains(c))
        || text.ends_with(':')
        || text.contains(": ")
        || text.contains(" #")
        || (in_flow && text.contains([',', '?', ':', '[', ']', '{', '}']))
}

pub fn is_break(c: char) -> bool {
    matches!(c, '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

/// By libyaml's rules, under which tabs and emoji are escaped.
pub fn is_printable(c: char, allow_unicode: bool) -> bool {
    match c {
        '\n' | ' '..='~' => true,
        '\u{feff}' => false,
        _ => allow_unicode && matches!(c, '\u{a0}'..='\u{fffd}'),
    }
}

/// How a character is written between double quotes, if not as itself.
pub fn escape(c: char, allow_unicode: bool) -> Option<String> {
    const NAMED: &str = "\0\x07\x08\t\n\x0b\x0c\r\x1b\"\\\u{85}\u{a0}\u{2028}\u{2029}";
    const NAMES: &str = "0abtnvfre\"\\N_LP";
    if is_printable(c, allow_unicode) && !is_break(c) && !matches!(c, '"' | '\\') {
        return None;
    }
    let name = NAMED.chars().zip(NAMES.chars()).find(|(named, _)| *named == c);
    Some(match (name, u32::from(c)) {
        (Some((_, name)), _) => format!("\\{name}"),
        (None, code @ ..=0xff) => format!("\\x{code:02X}"),
        (None, code @ ..=0xffff) => format!("\\u{code:04X}"),
        (None, code) => format!("\\U{code:08X}"),
    })
}
