//! Fits a call's arguments to a function's parameters, by Python's rules and with its wording.

use crate::export::Text;
use crate::{Args, Error, FromValue, Map, Result, Value};

/// Parameters that several functions share. Derive it, and take it with `#[arg(group)]`.
pub trait ArgumentGroup: Sized {
    #[doc(hidden)]
    const MANIFEST: Text;

    fn bind(binder: &mut Binder) -> Result<Self>;
}

/// Tells an omitted argument from `None`.
#[derive(Debug, Clone, PartialEq)]
pub struct Provided<T>(pub Option<T>);

impl<T: FromValue> FromValue for Provided<T> {
    const OPTIONAL: bool = true;

    fn from_value(value: Value) -> Result<Self> {
        T::from_value(value).map(|value| Self(Some(value)))
    }

    fn absent() -> Option<Self> {
        Some(Self(None))
    }
}

/// Holds the place of a parameter that Salt has and Pinch lacks, and refuses to be switched on.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Unsupported;

impl FromValue for Unsupported {
    const OPTIONAL: bool = true;

    fn from_value(value: Value) -> Result<Self> {
        if value.is_truthy() { Err(Error::invalid("Pinch does not support it")) } else { Ok(Self) }
    }
}

/// Hands out arguments in the order of the parameters. The macros drive it.
pub struct Binder {
    function: &'static str,
    positional: std::vec::IntoIter<Value>,
    given: usize,
    places: usize,
    keywords: Map,
    missing: Vec<&'static str>,
}

impl Binder {
    pub fn new(function: &'static str, args: Args) -> Self {
        let Args { positional, keywords } = args;
        let given = positional.len();
        let positional = positional.into_iter();
        Self { function, positional, given, places: 0, keywords, missing: Vec::new() }
    }

    /// The position or keyword that the next parameter, `name`, will be taken from.
    pub fn next_slot(&self, name: &str) -> Value {
        if self.positional.len() > 0 { self.places.into() } else { name.into() }
    }

    /// The next positional argument, or else the keyword `name`.
    pub fn plain<T: FromValue>(&mut self, name: &'static str, default: Option<Value>) -> Result<T> {
        let value = self.take_plain(name)?;
        self.convert(name, value, default)
    }

    pub fn keyword<T: FromValue>(
        &mut self,
        name: &'static str,
        default: Option<Value>,
    ) -> Result<T> {
        let value = self.keywords.remove(name);
        self.convert(name, value, default)
    }

    pub fn rest<T: FromValue>(&mut self, name: &'static str) -> Result<T> {
        let rest = self.positional.by_ref().collect();
        self.convert(name, Some(rest), None)
    }

    pub fn keywords<T: FromValue>(&mut self, name: &'static str) -> Result<T> {
        let keywords = self.take_unknown();
        self.convert(name, Some(keywords.into()), None)
    }

    fn take_plain(&mut self, name: &str) -> Result<Option<Value>> {
        self.places += 1;
        match (self.positional.next(), self.keywords.remove(name)) {
            (Some(_), Some(_)) => {
                Err(self.misuse(format!("got multiple values for argument '{name}'")))
            }
            (by_position, by_name) => Ok(by_position.or(by_name)),
        }
    }

    fn convert<T: FromValue>(
        &mut self,
        name: &'static str,
        value: Option<Value>,
        default: Option<Value>,
    ) -> Result<T> {
        let converted = match (value, default) {
            // An SLS key with nothing after it asks for the default, unless `None` has a meaning.
            (Some(Value::Null), Some(default)) => {
                T::from_value(Value::Null).or_else(|_| T::from_value(default))
            }
            (Some(value), _) | (None, Some(value)) => T::from_value(value),
            (None, None) => T::absent().ok_or_else(|| {
                self.missing.push(name);
                Error::signature("missing")
            }),
        };
        converted.map_err(|error| self.blame(name, error))
    }

    fn blame(&self, name: &str, error: Error) -> Error {
        Error::new(error.kind, format!("{}() argument '{name}': {error}", self.function))
    }

    fn misuse(&self, complaint: String) -> Error {
        Error::signature(format!("{}() {complaint}", self.function))
    }

    /// Takes the keywords that no parameter wanted. States warn of them rather than fail.
    pub fn take_unknown(&mut self) -> Map {
        std::mem::take(&mut self.keywords)
    }

    /// Refuses arguments that are missing or left over.
    pub fn finish(&self) -> Result<()> {
        let plural = |count| if count == 1 { "" } else { "s" };
        if !self.keywords.is_empty() {
            let unknown: Vec<_> =
                self.keywords.iter().map(|(name, value)| format!("{name}={value}")).collect();
            let unknown = unknown.join(", ");
            return Err(Error::invalid(format!(
                "The following keyword arguments are not valid: {unknown}"
            )));
        }
        if self.positional.len() > 0 {
            let Self { places, given, .. } = *self;
            let (s, were) = (plural(places), if given == 1 { "was" } else { "were" });
            return Err(self.misuse(format!(
                "takes {places} positional argument{s} but {given} {were} given"
            )));
        }
        let names = match self.missing.as_slice() {
            [] => return Ok(()),
            [only] => format!("'{only}'"),
            [first, last] => format!("'{first}' and '{last}'"),
            [others @ .., last] => format!("'{}', and '{last}'", others.join("', '")),
        };
        let count = self.missing.len();
        let s = plural(count);
        Err(self.misuse(format!("missing {count} required positional argument{s}: {names}")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{list, map};

    fn bind(positional: Vec<Value>, keywords: Map) -> Result<(String, u16, Option<String>)> {
        let mut binder = Binder::new("serve", Args::new(positional, keywords));
        let host = binder.plain("host", None);
        let port = binder.plain("port", Some(80.into()));
        let user = binder.keyword("user", None);
        binder.finish()?;
        Ok((host?, port?, user?))
    }

    #[test]
    fn binds_by_position_name_and_default() {
        assert_eq!(bind(list!["a", 1], map! {}), Ok(("a".into(), 1, None)));
        let keywords = map! { "user" => 7, "port" => (), "host" => "a" };
        assert_eq!(bind(list![], keywords), Ok(("a".into(), 80, Some("7".into()))));
    }

    #[test]
    fn each_misuse_is_named() {
        for (positional, keywords, message) in [
            (list![], map! {}, "serve() missing 1 required positional argument: 'host'"),
            (list![1, 2, 3], map! {}, "serve() takes 2 positional arguments but 3 were given"),
            (list![1], map! { "host" => 1 }, "serve() got multiple values for argument 'host'"),
            (list![1, "x"], map! {}, "serve() argument 'port': expected a whole number, got str"),
            (
                list![],
                map! { "hots" => 1 },
                "The following keyword arguments are not valid: hots=1",
            ),
        ] {
            assert_eq!(bind(positional, keywords).unwrap_err().message, message);
        }
    }
}
