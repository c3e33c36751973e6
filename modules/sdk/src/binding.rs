//! Fits a call's arguments to a function's parameters, by Python's rules and with its wording.

use std::collections::VecDeque;
use std::path::PathBuf;

use crate::export::Text;
use crate::{Args, Error, FromValue, Map, OneOrMany, Result, Value};

/// Parameters that several functions share. Derive it, and take it with `#[arg(group)]`.
pub trait ArgumentGroup: Sized {
    #[doc(hidden)]
    const MANIFEST: Text;

    #[doc(hidden)]
    fn gather(binder: &mut Binder);

    #[doc(hidden)]
    fn convert(binder: &mut Binder) -> Option<Self>;

    fn bind(binder: &mut Binder) -> Result<Self> {
        Self::gather(binder);
        Self::convert(binder).ok_or_else(|| binder.failure())
    }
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
///
/// All are gathered first, so that a misuse of the whole call is reported before a wrong type, and
/// then converted. Holding each outcome in the caller instead would double a module's size.
pub struct Binder {
    function: &'static str,
    positional: std::vec::IntoIter<Value>,
    given: usize,
    places: usize,
    keywords: Map,
    missing: Vec<&'static str>,
    gathered: VecDeque<Gathered>,
    failure: Option<Error>,
}

struct Gathered {
    name: &'static str,
    position: Option<usize>,
    value: Result<Option<Value>>,
    default: Option<Value>,
}

impl Binder {
    pub fn new(function: &'static str, args: Args) -> Self {
        let Args { positional, keywords } = args;
        let given = positional.len();
        let positional = positional.into_iter();
        let (missing, gathered, failure) = Default::default();
        Self { function, positional, given, places: 0, keywords, missing, gathered, failure }
    }

    /// Gathers the next positional argument, or else the keyword `name`.
    pub fn plain(&mut self, name: &'static str, is_optional: bool) {
        let position = (self.positional.len() > 0).then_some(self.places);
        self.places += 1;
        let value = match (self.positional.next(), self.keywords.remove(name)) {
            (Some(_), Some(_)) => {
                Err(self.misuse(format!("got multiple values for argument '{name}'")))
            }
            (by_position, by_name) => Ok(by_position.or(by_name)),
        };
        self.gather(Gathered { name, position, value, default: None }, is_optional);
    }

    pub fn keyword(&mut self, name: &'static str, is_optional: bool) {
        let value = Ok(self.keywords.remove(name));
        self.gather(Gathered { name, position: None, value, default: None }, is_optional);
    }

    pub fn rest(&mut self, name: &'static str) {
        let value = Ok(Some(self.positional.by_ref().collect()));
        self.gather(Gathered { name, position: None, value, default: None }, true);
    }

    pub fn keywords(&mut self, name: &'static str) {
        let value = Ok(Some(self.take_unknown().into()));
        self.gather(Gathered { name, position: None, value, default: None }, true);
    }

    fn gather(&mut self, argument: Gathered, is_optional: bool) {
        if !is_optional && matches!(argument.value, Ok(None)) {
            self.missing.push(argument.name);
        }
        self.gathered.push_back(argument);
    }

    /// Gives a default to the parameter that was gathered last.
    #[inline(never)]
    pub fn or(&mut self, default: impl Into<Value>) {
        if let Some(last) = self.gathered.back_mut() {
            last.default = Some(default.into());
        }
    }

    /// The position or keyword that the next argument to be converted came from.
    pub fn next_slot(&self) -> Value {
        let slot = |next: &Gathered| next.position.map_or_else(|| next.name.into(), Value::from);
        self.gathered.front().map(slot).unwrap_or_default()
    }

    /// The next of the gathered arguments. After `None`, [`Binder::failure`] says why.
    #[inline(never)]
    pub fn convert<T: FromValue>(&mut self) -> Option<T> {
        let mut converted = None;
        self.offer_next(&mut |value| {
            converted = match value {
                Some(value) => Some(T::from_value(value)?),
                None => T::absent(),
            };
            Ok(converted.is_some())
        });
        converted
    }

    fn offer_next(&mut self, accept: &mut dyn FnMut(Option<Value>) -> Result<bool>) {
        let Some(Gathered { name, value, default, .. }) = self.gathered.pop_front() else { return };
        let accepted = match (value, default) {
            (Err(misuse), _) => return self.failure = Some(misuse),
            // An SLS key with nothing after it asks for the default, unless `None` has a meaning.
            (Ok(null @ Some(Value::Null)), default @ Some(_)) => {
                accept(null).or_else(|_| accept(default))
            }
            (Ok(value), default) => accept(value.or(default)),
        };
        let error = match accepted {
            Ok(true) => return,
            Ok(false) => Error::signature("missing"),
            Err(error) => error,
        };
        let message = format!("{}() argument '{name}': {error}", self.function);
        self.failure = Some(Error::new(error.kind, message));
    }

    pub fn failure(&mut self) -> Error {
        self.gathered.clear();
        self.failure.take().unwrap_or_else(|| self.misuse("has no further parameter".into()))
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

/// Never called. Code that is made here is shared by a package's modules, and not made in each.
#[doc(hidden)]
#[inline(never)]
pub fn instantiate_common_conversions(binder: &mut Binder) {
    macro_rules! convert {
        ($($ty:ty),*) => {$(
            std::hint::black_box((binder.convert::<$ty>(), binder.convert::<Option<$ty>>()));
        )*};
    }
    convert!(bool, i64, u32, u64, f64, String, PathBuf, Value, Map, Vec<String>, Vec<Value>);
    convert!(OneOrMany<String>, Unsupported);
    binder.or(false);
    binder.or("");
    binder.or(0);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{list, map};

    fn bind(positional: Vec<Value>, keywords: Map) -> Result<(String, u16, Option<String>)> {
        let mut binder = Binder::new("serve", Args::new(positional, keywords));
        binder.plain("host", false);
        binder.plain("port", true);
        binder.or(80);
        binder.keyword("user", true);
        binder.finish()?;
        let mut convert = || Some((binder.convert()?, binder.convert()?, binder.convert()?));
        convert().ok_or_else(|| binder.failure())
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
