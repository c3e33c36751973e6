//! Compound targets: `G@os:Debian and not ( web* or L@a,b )`.

use pinch_sdk::message::Tree;
use pinch_sdk::{Error, ErrorKind, Result, glob};

use super::{Comparison, Matcher, check_depth, is_listed, network};

pub const OPERATORS: [&str; 5] = ["and", "or", "not", "(", ")"];

impl Matcher<'_> {
    /// `words` has had its nodegroups expanded.
    pub(super) fn compound(&mut self, words: &[String], pillar_exact: bool) -> Result<bool> {
        evaluate(words, &mut |word| self.term(word, pillar_exact))
    }

    fn term(&mut self, word: &str, pillar_exact: bool) -> Result<bool> {
        let Some((engine, delimiter, pattern)) = split_term(word) else {
            return Ok(glob::matches(word, self.id));
        };
        let mut by_path = |tree, comparison| self.subdict(tree, comparison, pattern, delimiter);
        let outcome = match engine {
            "G" => by_path(Tree::Grains, Comparison::Glob),
            "P" => by_path(Tree::Grains, Comparison::Regex),
            "I" | "J" if pillar_exact => by_path(Tree::Pillar, Comparison::Exact),
            "I" => by_path(Tree::Pillar, Comparison::Glob),
            "J" => by_path(Tree::Pillar, Comparison::Regex),
            "S" => network::matches(pattern, self.subject),
            "E" => return self.regex(pattern, self.id),
            "L" => return Ok(is_listed(pattern, self.id)),
            "M" => return Ok(pattern == self.id),
            "T" => return Ok(false),
            _ => return Err(Error::invalid(format!("'{engine}@' targets are not supported"))),
        };
        match outcome {
            // Salt reads these terms as false when malformed, and the others may still match.
            Err(error) if error.kind == ErrorKind::Invalid => {
                log::error!("A term of a compound target matches nothing: {error}");
                Ok(false)
            }
            other => other,
        }
    }
}

/// The letter, the delimiter and the pattern of `G@a:b` or `G;@a;b`. Anything else is a glob.
fn split_term(word: &str) -> Option<(&str, &str, &str)> {
    let (engine, rest) =
        word.split_at_checked(1).filter(|(engine, _)| "GPIJLNSERTM".contains(engine))?;
    let after = |delimiter_length: usize| {
        rest[delimiter_length..].strip_prefix('@').filter(|pattern| !pattern.is_empty())
    };
    let length = rest.chars().next()?.len_utf8();
    match after(length) {
        Some(pattern) if "GPIJ".contains(engine) => Some((engine, &rest[..length], pattern)),
        _ => Some((engine, ":", after(0)?)),
    }
}

type Term<'a> = &'a mut dyn FnMut(&str) -> Result<bool>;

/// Applies the operators with Python's precedence. Every term is tried, as in Salt, so that an
/// error in one does not depend on the others.
fn evaluate(words: &[String], term: Term) -> Result<bool> {
    let mut parser = Parser { words, term };
    let matched = parser.any(0)?;
    if parser.words.is_empty() { Ok(matched) } else { Err(parser.expected("'and' or 'or'")) }
}

struct Parser<'a> {
    words: &'a [String],
    term: Term<'a>,
}

impl Parser<'_> {
    fn is_at(&self, operator: &str) -> bool {
        self.words.first().is_some_and(|word| word == operator)
    }

    fn take(&mut self, operator: &str) -> bool {
        let found = self.is_at(operator);
        self.words = &self.words[usize::from(found)..];
        found
    }

    fn any(&mut self, depth: usize) -> Result<bool> {
        check_depth(depth)?;
        let mut matched = self.all(depth)?;
        while self.take("or") {
            matched |= self.all(depth)?;
        }
        Ok(matched)
    }

    fn all(&mut self, depth: usize) -> Result<bool> {
        let mut matched = self.operand(depth)?;
        // `a not b` means `a and not b`.
        while self.take("and") || self.is_at("not") {
            matched &= self.operand(depth)?;
        }
        Ok(matched)
    }

    fn operand(&mut self, depth: usize) -> Result<bool> {
        let negated = self.take("not");
        if self.take("(") {
            let matched = self.any(depth + 1)?;
            return if self.take(")") { Ok(matched != negated) } else { Err(self.expected("')'")) };
        }
        match self.words.split_first() {
            Some((word, rest)) if !OPERATORS.contains(&word.as_str()) => {
                self.words = rest;
                Ok((self.term)(word)? != negated)
            }
            _ => Err(self.expected("a pattern or '('")),
        }
    }

    fn expected(&self, wanted: &str) -> Error {
        let found = self.words.first().map_or("the end".into(), |word| format!("'{word}'"));
        Error::invalid(format!("bad compound target: expected {wanted}, found {found}"))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn run(text: &str) -> Result<bool> {
        let words: Vec<_> = text.split_whitespace().map(String::from).collect();
        evaluate(&words, &mut |word| Ok(word == "yes"))
    }

    /// An expression with only the parentheses that it needs.
    #[derive(Debug, Clone)]
    struct Written {
        text: String,
        value: bool,
        /// From 0 for `or` to 3 for a term.
        binding: u8,
    }

    impl Written {
        fn within(&self, binding: u8) -> String {
            if self.binding < binding { format!("( {} )", self.text) } else { self.text.clone() }
        }
    }

    fn expressions() -> impl Strategy<Value = Written> {
        let term = any::<bool>().prop_map(|value| Written {
            text: if value { "yes" } else { "no" }.into(),
            value,
            binding: 3,
        });
        term.prop_recursive(6, 40, 2, |inner| {
            (0..4, inner.clone(), inner).prop_map(|(form, a, b)| {
                let (text, value, binding) = match form {
                    0 => (format!("{} or {}", a.text, b.text), a.value || b.value, 0),
                    1 => (format!("{} and {}", a.within(1), b.within(1)), a.value && b.value, 1),
                    2 => (format!("{} not {}", a.within(1), b.within(3)), a.value && !b.value, 1),
                    _ => (format!("not {}", a.within(3)), !a.value, 2),
                };
                Written { text, value, binding }
            })
        })
    }

    /// The grammar again, as which word may follow which.
    fn is_well_formed(words: &[&str]) -> bool {
        let (mut open, mut previous) = (0, "(");
        for &word in words {
            let after_operand = matches!(previous, "yes" | "no" | ")");
            open += i32::from(word == "(") - i32::from(word == ")");
            let allowed = match word {
                "and" | "or" | ")" => after_operand,
                "not" => previous != "not",
                _ => !after_operand,
            };
            if !allowed || open < 0 {
                return false;
            }
            previous = word;
        }
        open == 0 && matches!(previous, "yes" | "no" | ")")
    }

    proptest! {
        #![proptest_config(Config {
            cases: 1000,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Config::default()
        })]

        #[test]
        fn precedence_is_pythons(written in expressions()) {
            prop_assert_eq!(run(&written.text), Ok(written.value));
        }

        #[test]
        fn only_well_formed_expressions_are_accepted(
            words in prop::collection::vec(
                prop::sample::select(vec!["yes", "no", "and", "or", "not", "(", ")"]),
                0..7,
            )
        ) {
            prop_assert_eq!(run(&words.join(" ")).is_ok(), is_well_formed(&words));
        }
    }

    #[test]
    fn terms_split_as_in_salt() {
        assert_eq!(split_term("G@a:b"), Some(("G", ":", "a:b")));
        assert_eq!(split_term("J§@a§b"), Some(("J", "§", "a§b")));
        assert_eq!(split_term("G@@a@b"), Some(("G", "@", "a@b")));
        assert_eq!(split_term("E@@a"), Some(("E", ":", "@a")));
        for glob in ["G@", "G", "L;@a", "X@a", "é@a", ""] {
            assert_eq!(split_term(glob), None, "{glob}");
        }
    }
}
