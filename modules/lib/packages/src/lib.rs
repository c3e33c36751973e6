//! What the `pkg` and `pkgrepo` states and their providers must agree on.
#![forbid(unsafe_code)]

pub mod failure;
pub mod refresh;
mod requirement;

use pinch_sdk::prelude::*;
pub use requirement::Requirement;

/// A `pkgs` or `sources` argument: names, each perhaps with a version or the place of a file.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Packages(pub Vec<(String, Option<String>)>);

impl Packages {
    pub fn one(name: &str, detail: Option<String>) -> Self {
        Self(vec![(name.to_owned(), detail.filter(|detail| !detail.is_empty()))])
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, Option<&str>)> {
        self.0.iter().map(|(name, detail)| (name.as_str(), detail.as_deref()))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.iter().map(|(name, _)| name)
    }

    pub fn contains(&self, name: &str) -> bool {
        self.names().any(|held| held == name)
    }

    pub fn push(&mut self, name: &str, detail: Option<&str>) {
        self.0.push((name.to_owned(), detail.map(str::to_owned)));
    }
}

impl FromValue for Packages {
    fn from_value(value: Value) -> Result<Self> {
        let mut packages = Self::default();
        for item in value.parse::<Vec<Value>>()? {
            let (name, detail) = match item {
                Value::Map(pair) if pair.len() == 1 => pair.into_iter().next().unwrap_or_default(),
                Value::Map(_) => return Err(Error::invalid("each item must name one package")),
                name => (name, Value::Null),
            };
            let (name, detail): (String, Option<String>) = (name.parse()?, detail.parse()?);
            let detail = detail.as_deref().filter(|detail| !detail.is_empty());
            let agrees =
                packages.iter().find(|(held, _)| *held == name).map(|(_, held)| held == detail);
            match agrees {
                Some(true) => {}
                Some(false) => return Err(Error::invalid(format!("'{name}' is listed twice"))),
                None => packages.push(&name, detail),
            }
        }
        Ok(packages)
    }
}

impl From<Packages> for Value {
    fn from(packages: Packages) -> Self {
        packages.0.into_iter().map(|(name, detail)| map! { name => detail }).collect()
    }
}

/// `{name: {old, new}}` for each package whose version differs. An absent one has `''`.
pub fn differences(old: &Map, new: &Map) -> Map {
    let version = |side: &Map, name: &Value| side.get(name).cloned().unwrap_or_else(|| "".into());
    (new.keys().chain(old.keys()))
        .filter(|name| old.get(*name) != new.get(*name))
        .map(|name| (name, map! { "old" => version(old, name), "new" => version(new, name) }))
        .collect()
}

/// The licenses in a Debian package's copyright file, which many images leave out.
pub fn licenses(package: &str) -> String {
    let copyright = std::fs::read(format!("/usr/share/doc/{package}/copyright"));
    let copyright = String::from_utf8_lossy(copyright.as_deref().unwrap_or_default());
    let mut licenses = Vec::new();
    for license in copyright.lines().filter_map(|line| line.strip_prefix("License:")) {
        if let Err(place) = licenses.binary_search(&license.trim()) {
            licenses.insert(place, license.trim());
        }
    }
    licenses.join(", ")
}

/// Whether the system is one that Ubuntu's personal package archives are built for.
pub fn has_ppas(sys: &Inspect) -> Result<bool> {
    let os = sys.grain("os")?.unwrap_or_default();
    Ok(matches!(os.as_str(), Some("Ubuntu" | "Mint" | "neon")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_may_repeat_but_not_contradict_itself() {
        let parse = |items: Vec<Value>| Value::from(items).parse::<Packages>();
        let packages = parse(list!["a", map! { "b" => 1.5 }, map! { "a" => "" }]).unwrap();
        assert_eq!(packages.iter().collect::<Vec<_>>(), [("a", None), ("b", Some("1.5"))]);
        let error = parse(list!["a", map! { "a" => 2 }]).unwrap_err();
        assert_eq!(error.message, "'a' is listed twice");
    }
}
