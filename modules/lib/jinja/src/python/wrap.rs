//! Python's `textwrap.wrap`.

pub struct Wrapping {
    /// In characters. It is taken to be at least one.
    pub width: usize,
    pub break_long_words: bool,
    pub break_on_hyphens: bool,
}

fn is_blank(c: char) -> bool {
    matches!(c, ' ' | '\t'..='\r')
}

/// Whether two letters come next, with at most a hyphen between them.
fn two_letters<'a>(mut chars: impl Iterator<Item = &'a char>) -> bool {
    let is_letter = |c: Option<&char>| c.is_some_and(|c| c.is_alphabetic() || *c == '_');
    is_letter(chars.next()) && is_letter(chars.take(2).find(|c| **c != '-'))
}

impl Wrapping {
    pub fn lines(&self, text: &str) -> Vec<String> {
        let (text, width) = (text.chars().collect::<Vec<_>>(), self.width.max(1));
        let is_gap = |from: usize, to: usize| text[from..to].iter().all(|c| is_blank(*c));
        let (mut lines, mut at, mut next) = (Vec::new(), 0, self.chunk_end(&text, 0));
        while at < text.len() {
            if !lines.is_empty() && is_gap(at, next) {
                (at, next) = (next, self.chunk_end(&text, next));
            }
            let (start, mut last) = (at, at);
            while at < next && next - start <= width {
                (last, at, next) = (at, next, self.chunk_end(&text, next));
            }
            if next - at > width && self.break_long_words {
                last = at;
                at += self.long_word_piece(&text[at..start + width]);
            } else if next - at > width && at == start {
                (at, next) = (next, self.chunk_end(&text, next));
            }
            let end = if is_gap(last, at) { last } else { at };
            if end > start {
                lines.push(text[start..end].iter().collect());
            }
        }
        lines
    }

    /// How much of `room`, the start of a word that fits no line, to take.
    fn long_word_piece(&self, room: &[char]) -> usize {
        match room.iter().rposition(|c| *c == '-') {
            Some(hyphen) if self.break_on_hyphens && room[..hyphen].iter().any(|c| *c != '-') => {
                hyphen + 1
            }
            _ => room.len(),
        }
    }

    /// The end of the spaces, or of the part of a word, that start at `start`.
    fn chunk_end(&self, text: &[char], start: usize) -> usize {
        let differs = |at: usize| is_blank(text[at]) != is_blank(text[start]);
        let breaks = |at: usize| self.break_on_hyphens && may_break(text, at);
        (start + 1..text.len()).find(|at| differs(*at) || breaks(*at)).unwrap_or(text.len())
    }
}

/// After the hyphen of `well-known`, and on both sides of the dash in `yes--no`.
fn may_break(text: &[char], at: usize) -> bool {
    let (before, after) = text.split_at(at);
    let ends_word = |c: &char| c.is_alphanumeric() || "_!\"'&.,?".contains(*c);
    let starts_word = |c: &char| c.is_alphanumeric() || *c == '_';
    match (before, after) {
        ([word @ .., '-', '-'], [next, ..]) if starts_word(next) => {
            word.iter().rfind(|c| **c != '-').is_some_and(ends_word)
        }
        ([.., last], ['-', '-', rest @ ..]) if ends_word(last) => {
            rest.iter().find(|c| **c != '-').is_some_and(starts_word)
        }
        ([word @ .., '-'], _) => two_letters(word.iter().rev()) && two_letters(after.iter()),
        _ => false,
    }
}
