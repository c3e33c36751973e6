//! Breaks a paragraph where Python's `textwrap` does.

use std::collections::VecDeque;

const TAB_STOP: usize = 8;

/// The lines of `text`, each of at most `width` characters.
pub fn wrap(text: &str, width: usize) -> Vec<String> {
    let text = with_plain_spaces(text);
    let (mut pieces, mut lines) = (pieces(&text), Vec::new());
    let is_blank = |piece: &&[char]| piece.iter().all(|c| c.is_whitespace());
    while let Some(first) = pieces.front() {
        if is_blank(first) && !lines.is_empty() {
            pieces.pop_front();
        }
        let (mut line, mut room) = (Vec::new(), width);
        while let Some(piece) = pieces.pop_front_if(|piece| piece.len() <= room) {
            room -= piece.len();
            line.push(piece);
        }
        if let Some(long) = pieces.front_mut().filter(|piece| piece.len() > width) {
            let hyphen = long[..room].iter().rposition(|c| *c == '-');
            let hyphen = hyphen.filter(|place| long[..*place].iter().any(|c| *c != '-'));
            let (start, rest) = long.split_at(hyphen.map_or(room, |place| place + 1));
            line.push(start);
            *long = rest;
        }
        line.pop_if(|piece| is_blank(&&**piece));
        lines.extend((!line.is_empty()).then(|| line.concat().into_iter().collect::<String>()));
    }
    lines
}

fn with_plain_spaces(text: &str) -> Vec<char> {
    let (mut plain, mut line_start) = (Vec::new(), 0);
    for character in text.chars() {
        match character {
            '\t' => {
                let spaces = TAB_STOP - (plain.len() - line_start) % TAB_STOP;
                plain.extend(std::iter::repeat_n(' ', spaces));
            }
            '\n' | '\r' => {
                plain.push(' ');
                line_start = plain.len();
            }
            '\x0b' | '\x0c' => plain.push(' '),
            other => plain.push(other),
        }
    }
    plain
}

/// Runs of spaces, words, the parts of hyphenated words, and dashes.
fn pieces(text: &[char]) -> VecDeque<&[char]> {
    let (mut pieces, mut start) = (VecDeque::new(), 0);
    while start < text.len() {
        let length = match text[start] {
            ' ' => text[start..].iter().take_while(|c| **c == ' ').count(),
            _ => dash_at(text, start).unwrap_or_else(|| {
                let ends_word = |end: &usize| {
                    text[*end] == ' '
                        || *end > start + 1 && follows_hyphen(text, *end)
                        || dash_at(text, *end).is_some()
                };
                (start + 1..text.len()).find(ends_word).unwrap_or(text.len()) - start
            }),
        };
        pieces.push_back(&text[start..start + length]);
        start += length;
    }
    pieces
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// The length of a dash between two words, as in `this--that`.
fn dash_at(text: &[char], place: usize) -> Option<usize> {
    text[..place].last().filter(|c| is_word(**c) || "!\"'&.,?".contains(**c))?;
    let length = text[place..].iter().take_while(|c| **c == '-').count();
    (length >= 2 && is_word(*text.get(place + length)?)).then_some(length)
}

/// Whether a hyphen ends here that has two letters on each side.
fn follows_hyphen(text: &[char], place: usize) -> bool {
    let two_letters = |side: &mut dyn Iterator<Item = &char>| {
        let is_letter = |c: Option<&char>| c.is_some_and(|c| is_word(*c) && !c.is_ascii_digit());
        is_letter(side.next())
            && is_letter(side.next().and_then(|c| if *c == '-' { side.next() } else { Some(c) }))
    };
    text[place - 1] == '-'
        && two_letters(&mut text[..place - 1].iter().rev())
        && two_letters(&mut text[place..].iter())
}
