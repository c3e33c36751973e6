//! Filters that write and read YAML, JSON and XML.

use pinch_sdk::Value as Data;
use pinch_sdk::value::float_repr;
use pinch_yaml::Flow;

use super::{Args, Builtin, unary};
use crate::error::{Error, Result, excerpt, fail};
use crate::limits::{self, Buffer};
use crate::python;
use crate::value::heap::Text;
use crate::value::{Export, Import, Object, Value, double_quoted};

/// Salt hands an undefined value on through these, so that `| default` can follow.
macro_rules! if_defined {
    (|$value:ident, $args:ident| $body:expr) => {
        |_, $value, $args| match first_undefined($value, 0)? {
            Some(undefined) => Ok(undefined),
            None => $body,
        }
    };
}

pub fn filter(name: &str) -> Option<Builtin> {
    Some(match name {
        "dict_to_sls_yaml_params" => if_defined!(|dict, args| {
            let entries = dict.need_dict()?.pairs().into_iter().map(|pair| Value::dict(vec![pair]));
            yaml(
                &entries.collect::<Result<Vec<_>>>()?.into(),
                args.optional("flow_style")?.or(false),
            )
        }),
        "json" => if_defined!(|value, args| {
            let [sort_keys, indent] = args.bind(["sort_keys", "indent"])?;
            let options = pinch_json::DumpOptions {
                indent: indent.given().map(|indent| indentation(&indent)).transpose()?,
                sort_keys: sort_keys.or(true).truth()?,
                ensure_ascii: false,
                ..Default::default()
            };
            Ok(Value::markup(&json(value, options)?))
        }),
        "load_json" => if_defined!(|source, args| args.none().and_then(|()| load(source, "json"))),
        "load_text" => unary!(|source| match source.as_object() {
            Some(Object::Module { output, .. }) => Value::Str(output.clone()),
            _ => source.clone(),
        }),
        "load_yaml" => if_defined!(|source, args| args.none().and_then(|()| load(source, "yaml"))),
        "pprint" => unary!(|value| python::pretty(value)?),
        "python" => if_defined!(|value, args| args
            .none()
            .and_then(|()| Ok(Value::markup(&python::pretty(value)?)))),
        "tojson" => if_defined!(|value, args| html_safe_json(value, args)),
        "xml" => if_defined!(|value, args| args.none().and_then(|()| super::html::xml(value))),
        "yaml" => if_defined!(|value, args| yaml(value, args.optional("flow_style")?.or(true))),
        "yaml_dquote" => unary!(|value| in_double_quotes(&value.to_text()?)?),
        "yaml_encode" => unary!(|value| yaml_scalar(value)?),
        "yaml_squote" => unary!(|value| in_single_quotes(&value.to_text()?)?),
        _ => return None,
    })
}

fn first_undefined(value: &Value, depth: usize) -> Result<Option<Value>> {
    let depth = limits::descend(depth)?;
    let first = |items: &mut dyn Iterator<Item = &Value>| {
        items.filter_map(|item| first_undefined(item, depth).transpose()).next().transpose()
    };
    match value {
        Value::Undefined(undefined) if undefined.strict => Ok(Some(value.clone())),
        Value::List(items) | Value::Tuple(items) => first(&mut items.read().iter()),
        Value::Dict(dict) => first(&mut dict.read().values()),
        _ => Ok(None),
    }
}

/// Fails if indenting the data by so much at each level could pass the size limit.
fn check_indented(data: &Data, indent: usize) -> Result<()> {
    fn margins(data: &Data, margin: usize, indent: usize) -> usize {
        let inner = |item| margins(item, margin + indent, indent);
        match data {
            Data::List(items) => items.iter().map(inner).fold(margin, usize::saturating_add),
            Data::Map(map) => map.values().map(inner).fold(margin, usize::saturating_add),
            // A string that is folded has a margin on each of its lines.
            Data::Str(text) if margin > 40 => margin.saturating_mul(1 + text.len() / 2),
            _ => margin,
        }
    }
    limits::check_text(margins(data, 0, indent))
}

fn yaml(value: &Value, flow_style: Value) -> Result<Value> {
    // Salt's dumper writes this for every type that it does not know.
    if matches!(value, Value::Markup(_) | Value::Object(_) | Value::Undefined(_)) {
        return Ok(Value::markup("NULL"));
    }
    if let Value::Big(number) = value {
        return Ok(Value::markup(&number.to_string()));
    }
    let flow = match flow_style {
        Value::None => Flow::Auto,
        _ if flow_style.truth()? => Flow::Always,
        _ => Flow::Never,
    };
    let data = Export::yaml().data(value)?;
    check_indented(&data, 2)?;
    let options = pinch_yaml::DumpOptions { flow, sort_keys: false, ..Default::default() };
    let text = pinch_yaml::dump(&data, options);
    limits::check_text(text.len())?;
    let text = text.trim_matches(python::is_space);
    Ok(Value::markup(text.strip_suffix("\n...").unwrap_or(text)))
}

fn indentation(indent: &Value) -> Result<usize> {
    Ok(match indent.as_str() {
        Some(spaces) if spaces.bytes().all(|byte| byte == b' ') => spaces.len(),
        _ => indent.need_int()?.clamp(0, 1000) as usize,
    })
}

fn json(value: &Value, options: pinch_json::DumpOptions) -> Result<String> {
    if let Value::Big(number) = value {
        return Ok(number.to_string());
    }
    let data = Export::json().data(value)?;
    check_indented(&data, options.indent.unwrap_or(0))?;
    let text = pinch_json::dump(&data, options)?;
    limits::check_text(text.len()).map(|()| text)
}

fn html_safe_json(value: &Value, args: Args) -> Result<Value> {
    const MAX_SEPARATOR: usize = 16;
    let [indent, sort_keys, ensure_ascii, separators] =
        args.bind(["indent", "sort_keys", "ensure_ascii", "separators"])?;
    let separators = separators.given().map(|pair| pair.unpack(2)).transpose()?;
    let separators = match separators.as_deref() {
        Some([item, key]) if item.length()? + key.length()? <= MAX_SEPARATOR => {
            Some((item.need_str()?, key.need_str()?))
        }
        Some(_) => fail!("separators cannot be longer than {MAX_SEPARATOR} characters"),
        None => None,
    };
    let options = pinch_json::DumpOptions {
        indent: indent.given().map(|indent| indentation(&indent)).transpose()?,
        sort_keys: sort_keys.flag()?,
        ensure_ascii: ensure_ascii.or(true).truth()?,
        separators,
        bytes_as_repr: false,
    };
    let mut out = Buffer::default();
    for c in json(value, options)?.chars() {
        match c {
            '<' | '>' | '&' | '\'' => out.push(&format!("\\u{:04x}", u32::from(c)))?,
            _ => out.push_char(c)?,
        }
    }
    Ok(out.into())
}

fn load(source: &Value, format: &str) -> Result<Value> {
    let (name, text): (&str, Text) = match (source, source.as_object()) {
        (_, Some(Object::Module { name, output, .. })) => (name, output.clone()),
        (Value::Bytes(bytes), _) => ("the text", (&*String::from_utf8_lossy(bytes)).into()),
        _ => ("the text", source.need_str().and_then(|_| source.to_text())?),
    };
    // Each separator can begin a value, and the loaders cannot be stopped part of the way.
    let values = text.bytes().filter(|byte| b",:-[".contains(byte)).count();
    limits::reserve(values.saturating_mul(2 * size_of::<Data>()))?;
    let loaded = match format {
        "json" => pinch_json::load(&text).map_err(|error| (error.line, error.message)),
        _ => pinch_yaml::load(&text).map_err(|error| (error.line, error.message)),
    };
    Import::PLAIN.value(&loaded.map_err(|(line, cause)| {
        let shown = excerpt(&text, line);
        Error::runtime(format!(
            "Encountered error loading {format}: {cause}, in line {line} of {name}\n{shown}\n"
        ))
    })?)
}

fn in_double_quotes(text: &str) -> Result<Buffer> {
    let mut out = Buffer::default();
    double_quoted(text, false, &mut out).map(|()| out)
}

/// In single quotes one line break reads as a space, so each run of them gets one more.
fn in_single_quotes(text: &str) -> Result<Buffer> {
    let (mut out, mut before) = (Buffer::default(), ' ');
    out.push("'")?;
    for c in text.chars() {
        if c == '\'' || c == '\n' && before != '\n' {
            out.push_char(c)?;
        }
        out.push_char(c)?;
        before = c;
    }
    out.push("'").map(|()| out)
}

fn yaml_scalar(value: &Value) -> Result<String> {
    Ok(match value {
        Value::None => "null".into(),
        Value::Bool(flag) => flag.to_string(),
        Value::Int(_) | Value::Big(_) => value.repr()?.into_string(),
        Value::Float(number) => match float_repr(*number) {
            text if !number.is_finite() => text.replace("inf", ".inf").replace("nan", ".nan"),
            text if text.contains('.') => text,
            text => text.replace('e', ".0e"),
        },
        Value::Str(text) => in_double_quotes(text)?.into_string(),
        _ => return Err(value.mismatch("a YAML scalar")),
    })
}
