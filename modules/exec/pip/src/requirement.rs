//! One package, as pip's command line names it.

use pinch_sdk::prelude::*;

use crate::version::Condition;

pub struct Requirement {
    pub text: String,
    /// In its normal form. A path or URL need not tell it.
    pub name: Option<String>,
    pub conditions: Vec<Condition>,
}

/// The form in which pip compares names.
pub fn normal_name(name: &str) -> String {
    let mut normal = String::new();
    for character in name.to_lowercase().chars() {
        match character {
            '-' | '_' | '.' if normal.ends_with('-') => {}
            '-' | '_' | '.' => normal.push('-'),
            other => normal.push(other),
        }
    }
    normal
}

pub fn leading_name(text: &str) -> &str {
    text.split(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c))
        .next()
        .unwrap_or_default()
}

/// Salt writes `a>=1;<2` for `a>=1,<2`. Any other semicolon starts a marker.
pub fn with_commas(text: &str) -> String {
    let mut parts = text.split(';');
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |whole, part| {
        whole + if Condition::parse(part).is_some() { "," } else { ";" } + part
    })
}

impl Requirement {
    pub fn parse(text: &str) -> Result<Self> {
        const ARCHIVES: [&str; 6] = [".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz"];
        let known = |name: Option<&str>, conditions| {
            Ok(Self { text: text.into(), name: name.map(normal_name), conditions })
        };
        let whole = with_commas(text);
        let subject = whole.split(';').next().unwrap_or_default().trim();
        let name = leading_name(subject);
        let mut rest = subject[name.len()..].trim_start();
        if rest.starts_with('[') {
            rest = rest.split_once(']').map_or(rest, |(_, after)| after.trim_start());
        }
        if rest.starts_with('@') && !name.is_empty() {
            return known(Some(name), Vec::new());
        }
        let path = subject.split(['#', '?', '[']).next().unwrap_or_default();
        if path.ends_with(".whl") {
            let mut fields = path.rsplit('/').next().unwrap_or_default().split('-');
            let (name, version) =
                (fields.next(), fields.next().unwrap_or_default().replace("%2B", "+"));
            return known(name, Vec::from_iter(Condition::parse(&format!("=={version}"))));
        }
        if path.contains('/')
            || path.starts_with('.')
            || ARCHIVES.iter().any(|end| path.ends_with(end))
        {
            return known(subject.split_once("egg=").map(|(_, egg)| leading_name(egg)), Vec::new());
        }

        let conditions =
            rest.trim_matches(['(', ')']).split(',').filter(|part| !part.trim().is_empty());
        match conditions.map(Condition::parse).collect() {
            Some(conditions) if name.starts_with(|c: char| c.is_ascii_alphanumeric()) => {
                known(Some(name), conditions)
            }
            _ if text.contains('=') && !text.contains("==") => {
                bail!(
                    "Invalid version specification in package {text}. '=' is not supported, use '==' instead."
                )
            }
            _ => bail!(
                "'{text}' is not a package's name with conditions on its version, a path or a URL"
            ),
        }
    }

    pub fn allows(&self, version: &str) -> bool {
        self.conditions.iter().all(|condition| condition.allows(version))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_name_and_the_conditions_are_found() {
        for (text, name, conditions) in [
            ("RPi.GPIO", Some("rpi-gpio"), 0),
            ("a__b[x, y] >= 1, < 2 ; os_name == 'posix'", Some("a-b"), 2),
            ("a>=1;<2", Some("a"), 2),
            ("a @ https://example.com/b-1-py3-none-any.whl", Some("a"), 0),
            ("/srv/A_b-1.2-py3-none-any.whl", Some("a-b"), 1),
            ("git+https://example.com/x.git@v1#egg=y&subdirectory=z", Some("y"), 0),
            ("git+ssh://git@example.com/x.git", None, 0),
            ("a-1.0.tar.gz", None, 0),
        ] {
            let parsed = Requirement::parse(text).unwrap();
            assert_eq!(
                (parsed.name.as_deref(), parsed.conditions.len()),
                (name, conditions),
                "{text}"
            );
        }
        assert!(
            ["a=1", "--pre", "a b", "", "a>x"].iter().all(|text| Requirement::parse(text).is_err())
        );
    }
}
