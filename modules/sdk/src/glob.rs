//! Shell patterns with the rules of Python's `fnmatch`: no escapes, and `*` crosses slashes.

/// Whether all of `text` fits `pattern`. Case matters. Takes at most `pattern × text` steps.
pub fn matches(pattern: &str, text: &str) -> bool {
    let (mut pattern, mut text) = (pattern, text);
    let mut last_star = None;
    loop {
        if let Some(after_star) = pattern.strip_prefix('*') {
            pattern = after_star;
            last_star = Some((pattern, text));
            continue;
        }
        let Some((c, rest)) = split_first(text) else { return pattern.is_empty() };
        if let Some(remaining) = match_one(pattern, c) {
            (pattern, text) = (remaining, rest);
            continue;
        }
        let Some((after_star, swallowed)) = last_star else { return false };
        (pattern, text) = (after_star, split_first(swallowed).map_or("", |(_, rest)| rest));
        last_star = Some((pattern, text));
    }
}

/// Whether `text` holds any character that is special in a pattern.
pub fn is_pattern(text: &str) -> bool {
    text.contains(['*', '?', '['])
}

fn split_first(text: &str) -> Option<(char, &str)> {
    let mut chars = text.chars();
    Some((chars.next()?, chars.as_str()))
}

/// The rest of the pattern, if its first item accepts `c`.
fn match_one(pattern: &str, c: char) -> Option<&str> {
    let (first, rest) = split_first(pattern)?;
    if first == '[' {
        let (negated, body) = rest.strip_prefix('!').map_or((false, rest), |body| (true, body));
        // A `]` in first place is a member; with no closing one, the `[` is a plain character.
        if let Some((end, _)) = body.char_indices().skip(1).find(|(_, c)| *c == ']') {
            return (class_contains(&body[..end], c) != negated).then(|| &body[end + 1..]);
        }
    }
    (first == '?' || first == c).then_some(rest)
}

fn class_contains(mut class: &str, c: char) -> bool {
    while let Some((low, rest)) = split_first(class) {
        let (high, rest) = rest.strip_prefix('-').and_then(split_first).unwrap_or((low, rest));
        if (low..=high).contains(&c) {
            return true;
        }
        class = rest;
    }
    false
}

#[cfg(test)]
mod tests {
    use super::matches;

    #[test]
    fn follows_fnmatch() {
        for (pattern, text, expected) in [
            ("*", "", true),
            ("pi-*-a", "pi-1-b-a", true),
            ("pi*", "Pi1", false),
            ("p?", "pé", true),
            ("pi[0-3x]", "pi2", true),
            ("pi[!0-3]", "pi2", false),
            ("[]]", "]", true),
            ("[a-]", "-", true),
            ("[^a]", "^", true),
            ("a[b", "a[b", true),
            ("a\\*", "a\\b", true),
            ("a*b", "a/x/c", false),
        ] {
            assert_eq!(matches(pattern, text), expected, "{pattern} against {text}");
        }
    }

    #[test]
    fn many_stars_do_not_backtrack_without_end() {
        assert!(!matches(&"*a".repeat(200), &("a".repeat(2000) + "b")));
    }
}
