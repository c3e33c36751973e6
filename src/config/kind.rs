//! The types that an option can have.

use pinch_sdk::{Error, Map, OneOrMany, Result, Value, map};

/// An option's type, holding its default.
#[derive(Debug, Clone, Copy)]
pub enum Kind {
    Flag(bool),
    /// The default, the least and the most.
    Int(i32, i32, i32),
    /// A whole or fractional number, zero or more: seconds or minutes, as a rule.
    Number(u32),
    /// Bytes, also written as `64 MiB` or `512K`.
    Size(u32),
    Text(&'static str),
    /// Text that may not be empty.
    Path(&'static str),
    /// The default, and the words that are allowed. Case does not matter.
    Choice(&'static str, &'static [&'static str]),
    /// A list of texts, empty by default. One bare name is a list of one.
    Names,
    /// A mapping, empty by default.
    Mapping,
    /// Folders by environment, with the default ones for `base`.
    Roots(&'static [&'static str]),
    /// Left to its reader to check. The default is written as YAML.
    Any(&'static str),
    /// The inner type or `None`, which is the default.
    Optional(&'static Kind),
    /// The inner type, for an option that Salt leaves out of `__opts__` until it is set, so that
    /// `config.get` goes on to grains and pillar.
    Unset(&'static Kind),
}

impl Kind {
    pub fn default_value(&self) -> Value {
        match *self {
            Self::Flag(flag) => flag.into(),
            Self::Int(number, ..) => number.into(),
            Self::Number(number) | Self::Size(number) => number.into(),
            Self::Text(text) | Self::Path(text) | Self::Choice(text, _) => text.into(),
            Self::Names => Value::List(Vec::new()),
            Self::Mapping => Map::new().into(),
            Self::Roots(folders) => map! { "base" => folders.to_vec() }.into(),
            Self::Any(yaml) => pinch_yaml::load(yaml).unwrap_or_default(),
            Self::Optional(_) => Value::Null,
            Self::Unset(inner) => inner.default_value(),
        }
    }

    /// The value in the form that readers of the option expect; no value at all is the default.
    /// Errors never quote it.
    pub fn check(&self, value: Value) -> Result<Value> {
        Ok(match *self {
            Self::Any(_) => value,
            _ if value.is_null() => self.default_value(),
            Self::Optional(_) if value.as_str() == Some("") => Value::Null,
            Self::Optional(inner) | Self::Unset(inner) => inner.check(value)?,
            Self::Flag(_) => value.parse::<bool>()?.into(),
            Self::Int(_, least, most) => match value.parse::<i64>()? {
                number if (least.into()..=most.into()).contains(&number) => number.into(),
                _ => return Err(expected(&format!("a number from {least} to {most}"))),
            },
            Self::Number(_) => match value.parse::<f64>()? {
                number if !(0.0..=1e9).contains(&number) => {
                    return Err(expected("a number from 0 to 1000000000"));
                }
                number if number.fract() == 0.0 => Value::Int(number as i64),
                number => number.into(),
            },
            Self::Size(_) => {
                size(&value).ok_or_else(|| expected("a size, such as 1048576 or 64 MiB"))?.into()
            }
            Self::Text(_) => value.parse::<String>()?.into(),
            Self::Path(_) => match value.parse::<String>()? {
                path if path.is_empty() || path.contains('\0') => return Err(expected("a path")),
                path => path.into(),
            },
            Self::Choice(_, words) => {
                let typed = value.as_str().unwrap_or_default();
                let word = words.iter().find(|word| word.eq_ignore_ascii_case(typed));
                (*word.ok_or_else(|| expected(&format!("one of {}", words.join(", "))))?).into()
            }
            Self::Names => names(value)?,
            Self::Mapping if value.as_list().is_some_and(<[Value]>::is_empty) => Map::new().into(),
            Self::Mapping => value.parse::<Map>()?.into(),
            Self::Roots(_) => {
                let roots = value.parse::<Map>()?.into_iter();
                let roots = roots.map(|(name, folders)| Ok((name.to_string(), names(folders)?)));
                roots.collect::<Result<Map>>()?.into()
            }
        })
    }
}

fn expected(what: &str) -> Error {
    Error::invalid(format!("expected {what}"))
}

/// K, M and G count in powers of 1024, as they do for systemd, with or without `B` or `iB`.
fn size(value: &Value) -> Option<i64> {
    let text = value.to_string().to_uppercase();
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let shift = match unit.trim_end() {
        "" | "B" => 0,
        "K" | "KB" | "KIB" => 10,
        "M" | "MB" | "MIB" => 20,
        "G" | "GB" | "GIB" => 30,
        _ => return None,
    };
    let bytes = number.trim().parse::<f64>().ok()? * f64::from(1 << shift);
    (0.0..1e18).contains(&bytes).then_some(bytes as i64)
}

/// A dash with nothing after it is no name.
fn names(value: Value) -> Result<Value> {
    let names = value.parse::<OneOrMany<Option<String>>>();
    let names = names.map_err(|_| expected("a name or a list of names"))?;
    Ok(names.0.into_iter().flatten().filter(|name| !name.is_empty()).collect())
}
