//! Versions of Python packages, and conditions on them, by PEP 440.

/// Ordered by its fields.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    epoch: u64,
    /// Without the zeros at its end.
    release: Vec<u64>,
    stage: Stage,
    post: Option<u64>,
    /// `NOT_DEV` for all but development releases, which come first.
    dev: u64,
    local: Vec<Label>,
}

const NOT_DEV: u64 = u64::MAX;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Dev,
    Alpha(u64),
    Beta(u64),
    Candidate(u64),
    Final,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Label {
    Text(String),
    Number(u64),
}

const SEPARATORS: [char; 3] = ['.', '-', '_'];

fn take_number(rest: &mut &str) -> Option<u64> {
    let (digits, after) =
        rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len()));
    let number = digits.parse().ok()?;
    *rest = after;
    Some(number)
}

fn take_number_after(rest: &mut &str, separators: &[char]) -> Option<u64> {
    let mut after = rest.strip_prefix(separators)?;
    take_number(&mut after).inspect(|_| *rest = after)
}

/// Takes such as `.rc1`, where the separators and the number may be left out.
fn take_part(rest: &mut &str, words: &[&str]) -> Option<u64> {
    let start = rest.strip_prefix(SEPARATORS).unwrap_or(rest);
    *rest = words.iter().find_map(|word| start.strip_prefix(word))?;
    take_number(rest).or_else(|| take_number_after(rest, &SEPARATORS)).or(Some(0))
}

impl Version {
    pub fn parse(text: &str) -> Option<Self> {
        Self::with_length(text).map(|(version, _)| version)
    }

    /// Also returns how many numbers the release is written with.
    fn with_length(text: &str) -> Option<(Self, usize)> {
        let text = text.trim().to_ascii_lowercase();
        let text = text.strip_prefix('v').unwrap_or(&text);
        let (public, local) =
            text.split_once('+').map_or((text, None), |(public, local)| (public, Some(local)));
        let (epoch, mut rest) = public.split_once('!').unwrap_or(("0", public));
        let rest = &mut rest;
        let mut release = vec![take_number(rest)?];
        while let Some(number) = take_number_after(rest, &['.']) {
            release.push(number);
        }
        let length = release.len();
        while release.pop_if(|last| *last == 0).is_some() {}
        let early = (take_part(rest, &["alpha", "a"]).map(Stage::Alpha))
            .or_else(|| take_part(rest, &["beta", "b"]).map(Stage::Beta))
            .or_else(|| take_part(rest, &["rc", "c", "preview", "pre"]).map(Stage::Candidate));
        let post =
            take_number_after(rest, &['-']).or_else(|| take_part(rest, &["post", "rev", "r"]));
        let dev = take_part(rest, &["dev"]);
        let stage = early.unwrap_or(if dev.is_some() && post.is_none() {
            Stage::Dev
        } else {
            Stage::Final
        });
        let mut labels = Vec::new();
        for label in local.iter().flat_map(|local| local.split(SEPARATORS)) {
            if label.is_empty() || !label.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
                return None;
            }
            labels.push(label.parse().map_or_else(|_| Label::Text(label.into()), Label::Number));
        }
        let (epoch, dev) = (epoch.parse().ok()?, dev.unwrap_or(NOT_DEV));
        rest.is_empty()
            .then_some((Self { epoch, release, stage, post, dev, local: labels }, length))
    }

    pub fn stage(&self) -> Stage {
        self.stage
    }

    pub fn is_prerelease(&self) -> bool {
        self.stage != Stage::Final || self.dev != NOT_DEV
    }

    fn starts_like(&self, other: &Self, length: usize) -> bool {
        let number = |version: &Self, place| version.release.get(place).copied().unwrap_or(0);
        self.epoch == other.epoch
            && (0..length).all(|place| number(self, place) == number(other, place))
    }
}

/// Such as `>=1.2` or `==2.*`.
#[derive(Debug, Clone)]
pub struct Condition {
    operator: &'static str,
    operand: String,
}

impl Condition {
    pub fn parse(text: &str) -> Option<Self> {
        const OPERATORS: [&str; 8] = ["===", "==", "!=", "~=", "<=", ">=", "<", ">"];
        let operator = OPERATORS.into_iter().find(|operator| text.trim().starts_with(operator))?;
        let operand = text.trim()[operator.len()..].trim();
        let is_valid = match operator {
            "===" => !operand.is_empty(),
            "==" | "!=" => Version::parse(operand.strip_suffix(".*").unwrap_or(operand)).is_some(),
            "~=" => Version::with_length(operand).is_some_and(|(_, length)| length > 1),
            _ => Version::parse(operand).is_some(),
        };
        is_valid.then(|| Self { operator, operand: operand.into() })
    }

    pub fn names_prerelease(&self) -> bool {
        self.operator != "!="
            && Version::parse(&self.operand).is_some_and(|bound| bound.is_prerelease())
    }

    pub fn allows(&self, text: &str) -> bool {
        if self.operator == "===" {
            return text.eq_ignore_ascii_case(&self.operand);
        }
        let prefix = self.operand.strip_suffix(".*");
        let (Some(mut version), Some((bound, length))) =
            (Version::parse(text), Version::with_length(prefix.unwrap_or(&self.operand)))
        else {
            return self.operator == "!=";
        };
        if bound.local.is_empty() {
            version.local.clear();
        }
        let is_equal =
            if prefix.is_some() { version.starts_like(&bound, length) } else { version == bound };
        let has_same_release = (version.epoch, &version.release) == (bound.epoch, &bound.release);
        match self.operator {
            "==" => is_equal,
            "!=" => !is_equal,
            "~=" => version >= bound && version.starts_like(&bound, length - 1),
            "<=" => version <= bound,
            ">=" => version >= bound,
            // `<2` does not let 2.0rc1 in, nor `>2` 2.0.post1.
            "<" => {
                version < bound
                    && !(has_same_release && version.is_prerelease() && !bound.is_prerelease())
            }
            _ => {
                version > bound
                    && !(has_same_release && version.post.is_some() && bound.post.is_none())
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_ordered() {
        let rising = "0.9 1.0.dev1 1.0a1.dev2 1.0a1 1.0a1.post1 1.0b2 1.0rc1 1.0 1.0+abc 1.0+abc.7 1.0+5 \
                      1.0.post1.dev1 1.0.post1 1.0.1 1.9 1.10 1!0.1";
        let versions: Vec<_> =
            rising.split(' ').map(|text| Version::parse(text).unwrap()).collect();
        assert!(versions.windows(2).all(|pair| pair[0] < pair[1]));
    }

    #[test]
    fn spellings_are_equal_and_nonsense_is_refused() {
        for (one, other) in
            [("1", "v1.0.0"), ("1-ALPHA.2", "1a2"), ("1c", "1rc0"), ("1-3", "1.post3")]
        {
            assert_eq!(Version::parse(one).unwrap(), Version::parse(other).unwrap());
        }
        for text in ["", "1.", "1..2", "1.x", "1+", "x!1", "1.0 2"] {
            assert_eq!(Version::parse(text), None, "{text}");
        }
    }

    #[test]
    fn conditions_allow_and_forbid() {
        for (condition, allowed, forbidden) in [
            ("==1.0", "1.0.0+deb1", "1.0.post1"),
            ("==1.0.*", "1.0rc1", "1.1"),
            ("!=1.*", "10", "1.9"),
            ("~=1.4", "1.10", "2.0"),
            ("~=1.4.0", "1.4.9", "1.5"),
            ("<2", "1.9rc1", "2.0rc1"),
            (">2", "2.0.1", "2.0.post1"),
            ("<= 2", "2+local", "2.0.1"),
            (">=2rc1", "2", "2b9"),
            ("===1.0", "1.0", "1.0.0"),
        ] {
            let condition = Condition::parse(condition).unwrap();
            assert!(condition.allows(allowed) && !condition.allows(forbidden), "{condition:?}");
        }
        assert!(["=1", "~=1", ">=1.*", "=="].iter().all(|text| Condition::parse(text).is_none()));
    }
}
