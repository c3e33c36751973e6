//! Values as text: Python's `str()` and `repr()`, and what Salt prints for `{{ value }}`.

use pinch_sdk::Value as Data;
use pinch_sdk::value::float_repr;

use super::heap::Text;
use super::{Class, Dict, Object, Range, Value};
use crate::error::Result;
use crate::limits::{self, Buffer};

impl Value {
    /// Python's `str()`.
    pub fn to_text(&self) -> Result<Text> {
        if let Self::Str(text) | Self::Markup(text) = self {
            return Ok(text.clone());
        }
        let mut out = Buffer::default();
        Printer::new(&mut out, false).str(self)?;
        Ok(Text::from(&*out))
    }

    /// `str()`, except that markup stays markup.
    pub fn to_string_value(&self) -> Result<Value> {
        if self.is_markup() { Ok(self.clone()) } else { self.to_text().map(Self::Str) }
    }

    pub fn repr(&self) -> Result<Buffer> {
        let mut out = Buffer::default();
        Printer::new(&mut out, false).repr(self)?;
        Ok(out)
    }

    /// Writes what `{{ self }}` gives.
    pub fn print(&self, out: &mut Buffer) -> Result<()> {
        Printer::new(out, true).str(self)
    }

    /// The text made safe for HTML, unless it already is.
    pub fn escaped(&self) -> Result<Text> {
        if self.is_markup() || matches!(self.as_object(), Some(Object::Module { .. })) {
            return self.to_text();
        }
        Ok(Text::from(&*escape_html(&self.to_text()?)?))
    }
}

pub fn escape_html(text: &str) -> Result<Buffer> {
    let mut out = Buffer::default();
    for c in text.chars() {
        match c {
            '&' => out.push("&amp;"),
            '<' => out.push("&lt;"),
            '>' => out.push("&gt;"),
            '"' => out.push("&#34;"),
            '\'' => out.push("&#39;"),
            _ => out.push_char(c),
        }?;
    }
    Ok(out)
}

/// Writes a YAML string in double quotes, on one line.
pub fn double_quoted(text: &str, keep_unicode: bool, out: &mut Buffer) -> Result<()> {
    const SPECIAL: &str = "\0\x07\x08\t\n\x0b\x0c\r\x1b\"\\\u{85}\u{a0}\u{2028}\u{2029}";
    const ESCAPES: &str = "0abtnvfre\"\\N_LP";
    out.push("\"")?;
    for c in text.chars() {
        let readable =
            matches!(c, '\u{a0}'..='\u{fffd}') && !"\u{2028}\u{2029}\u{feff}".contains(c);
        if matches!(c, ' '..='~') && c != '"' && c != '\\' || keep_unicode && readable {
            out.push_char(c)?;
            continue;
        }
        let named = SPECIAL.chars().zip(ESCAPES.chars()).find(|(special, _)| *special == c);
        out.push(&match (named, u32::from(c)) {
            (Some((_, letter)), _) => format!("\\{letter}"),
            (_, code @ ..=0xff) => format!("\\x{code:02X}"),
            (_, code @ ..=0xffff) => format!("\\u{code:04X}"),
            (_, code) => format!("\\U{code:08X}"),
        })?;
    }
    out.push("\"")
}

struct Printer<'a> {
    out: &'a mut Buffer,
    /// Salt prints dicts so that YAML can read them back.
    for_yaml: bool,
    /// The containers that are being printed.
    open: Vec<usize>,
}

impl<'a> Printer<'a> {
    fn new(out: &'a mut Buffer, for_yaml: bool) -> Self {
        Self { out, for_yaml, open: Vec::new() }
    }

    fn str(&mut self, value: &Value) -> Result<()> {
        match (value, value.as_object()) {
            (Value::Undefined(_), _) => value.check_strict(),
            (Value::Str(text) | Value::Markup(text), _)
            | (_, Some(Object::Module { output: text, .. })) => self.out.push(text),
            (Value::Dict(dict), _) if self.for_yaml => {
                self.inside(value, &mut |printer| printer.dict(dict, Self::str))
            }
            _ => self.repr(value),
        }
    }

    fn repr(&mut self, value: &Value) -> Result<()> {
        let text = match value {
            Value::Undefined(_) => "Undefined".into(),
            Value::None => "None".into(),
            Value::Bool(flag) => Data::Bool(*flag).to_string(),
            Value::Int(number) => number.to_string(),
            Value::Big(number) => number.to_string(),
            Value::Float(number) => float_repr(*number),
            Value::Str(text) => Data::from(&**text).repr().to_string(),
            Value::Markup(text) => format!("Markup({})", Data::from(&**text).repr()),
            Value::Bytes(bytes) => Data::Bytes(bytes.to_vec()).to_string(),
            _ => return self.inside(value, &mut |printer| printer.container(value)),
        };
        self.out.push(&text)
    }

    fn inside(
        &mut self,
        value: &Value,
        print: &mut dyn FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let address = value.address().unwrap_or(0);
        if !self.for_yaml && self.open.contains(&address) {
            return self.out.push(if let Value::List(_) = value { "[...]" } else { "{...}" });
        }
        limits::descend(self.open.len())?;
        self.open.push(address);
        print(self)?;
        self.open.pop();
        Ok(())
    }

    fn container(&mut self, value: &Value) -> Result<()> {
        match value {
            Value::List(items) => self.items("[", &items.read(), "]"),
            Value::Tuple(items) => {
                self.items("(", &items.read(), if items.read().len() == 1 { ",)" } else { ")" })
            }
            Value::Set(members) if members.read().is_empty() => self.out.push("set()"),
            Value::Set(members) => self.items("{", &members.keys(), "}"),
            Value::Dict(dict) if self.for_yaml || dict.class == Class::Plain => {
                self.dict(dict, Self::repr)
            }
            Value::Dict(dict) if dict.read().is_empty() => self.out.push("OrderedDict()"),
            Value::Dict(dict) => {
                let pairs = dict.pairs().into_iter().map(|(key, value)| Value::pair(key, value));
                self.items("OrderedDict([", &pairs.collect::<Vec<_>>(), "])")
            }
            _ => {
                let for_yaml = std::mem::take(&mut self.for_yaml);
                self.object(value)?;
                self.for_yaml = for_yaml;
                Ok(())
            }
        }
    }

    fn items(&mut self, open: &str, items: &[Value], close: &str) -> Result<()> {
        self.out.push(open)?;
        for (index, item) in items.iter().enumerate() {
            self.out.push(if index == 0 { "" } else { ", " })?;
            self.repr(item)?;
        }
        self.out.push(close)
    }

    fn dict(&mut self, dict: &Dict, print: fn(&mut Self, &Value) -> Result<()>) -> Result<()> {
        self.out.push("{")?;
        for (index, (key, value)) in dict.read().iter().enumerate() {
            self.out.push(if index == 0 { "" } else { ", " })?;
            self.repr(key.value())?;
            self.out.push(": ")?;
            match value.as_str() {
                Some(text) if self.for_yaml && text.contains(['\n', '\r', '\t']) => {
                    double_quoted(text, true, self.out)?;
                }
                Some(_) => self.repr(value)?,
                None => print(self, value)?,
            }
        }
        self.out.push("}")
    }

    fn object(&mut self, value: &Value) -> Result<()> {
        let text = match value.as_object() {
            Some(Object::Range(Range { start, stop, step: 1 })) => {
                format!("range({start}, {stop})")
            }
            Some(Object::Range(Range { start, stop, step })) => {
                format!("range({start}, {stop}, {step})")
            }
            Some(Object::View(_, dict)) => {
                self.out.push(if dict.class == Class::Ordered { "o" } else { "" })?;
                self.out.push(value.type_name())?;
                return self.items("([", &value.to_vec()?, "])");
            }
            Some(Object::Namespace(dict)) => {
                return self.items("<Namespace ", &[Value::Dict(dict.clone())], ">");
            }
            Some(Object::Module { name, .. }) => format!("<TemplateModule '{}'>", &**name),
            Some(Object::Macro(closure)) => format!("<Macro '{}'>", closure.name()),
            Some(Object::Builtin { name, .. }) => format!("<built-in method {}>", &**name),
            _ => format!("<{} object>", value.type_name()),
        };
        self.out.push(&text)
    }
}
