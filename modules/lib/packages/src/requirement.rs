//! The `version` of a package in a state: `1.2-3`, `1.2*`, `>=1.2` or `>=1.2,<2,!=1.5`.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use pinch_sdk::{Result, glob};

/// Longer spellings come first.
const OPERATORS: [(&str, &[Ordering]); 9] = [
    (">=", &[Greater, Equal]),
    ("<=", &[Less, Equal]),
    ("!=", &[Less, Greater]),
    (">>", &[Greater]),
    ("<<", &[Less]),
    ("==", &[Equal]),
    (">", &[Greater]),
    ("<", &[Less]),
    ("=", &[Equal]),
];

/// Conditions that must all hold, each a version and how one may compare with it.
pub struct Requirement<'a>(Vec<(&'static [Ordering], &'a str)>);

impl<'a> Requirement<'a> {
    pub fn parse(text: &'a str) -> Self {
        let condition = |text: &'a str| {
            let split = OPERATORS.iter().find_map(|(operator, orderings)| {
                Some((*orderings, text.strip_prefix(operator)?.trim_start()))
            });
            split.unwrap_or((&[Equal], text))
        };
        Self(text.split(',').map(str::trim).map(condition).collect())
    }

    /// The version or pattern, if that is all there is.
    pub fn exact(&self) -> Option<&'a str> {
        match self.0[..] {
            [([Equal], version)] => Some(version),
            _ => None,
        }
    }

    /// Makes a single version the least that will do.
    pub fn allowing_updates(self) -> Self {
        self.exact().map_or(self, |version| Self(vec![(&[Greater, Equal], version)]))
    }

    /// `compare` takes two versions and whether to ignore epochs, and gives `None` for a bad one.
    /// By default, a test for equality with a version that has no epoch ignores them.
    pub fn is_met_by(
        &self,
        version: &str,
        ignore_epoch: Option<bool>,
        compare: impl Fn(&str, &str, bool) -> Result<Option<Ordering>>,
    ) -> Result<bool> {
        for &(orderings, wanted) in &self.0 {
            if orderings.contains(&Equal) && glob::matches(wanted, version) {
                continue;
            }
            let is_equality = matches!(orderings, [Equal] | [Less, Greater]);
            let ignore_epoch = ignore_epoch.unwrap_or(is_equality && !wanted.contains(':'));
            let found = compare(version, wanted, ignore_epoch)?;
            if !found.is_some_and(|found| orderings.contains(&found)) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_met(requirement: Requirement, version: &str) -> bool {
        requirement.is_met_by(version, None, |a, b, _| Ok(Some(a.cmp(b)))).unwrap()
    }

    #[test]
    fn every_condition_must_hold() {
        for (text, expected) in [
            ("1.5", true),
            ("= 1.5", true),
            ("1.*", true),
            ("2.*", false),
            (">=1.2, <2", true),
            (">=1.2,<2,!=1.5", false),
            (">>1.5", false),
        ] {
            assert_eq!(is_met(Requirement::parse(text), "1.5"), expected, "{text}");
        }
    }

    #[test]
    fn updates_loosen_only_a_single_version() {
        assert!(is_met(Requirement::parse("1.2").allowing_updates(), "1.5"));
        assert!(!is_met(Requirement::parse("<1.2").allowing_updates(), "1.5"));
    }
}
