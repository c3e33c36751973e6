//! Data as YAML, JSON or MessagePack, and back.

use pinch_sdk::msgpack;
use pinch_sdk::prelude::*;
use pinch_yaml::Flow;

const MAX_VALUES: usize = 1 << 20;

struct Options(Map);

impl Options {
    fn take<T: FromValue>(&mut self, name: &str) -> Result<Option<T>> {
        self.0.remove(name).unwrap_or_default().parse().context(name)
    }

    fn finish(self, serializer: &str) -> Result<()> {
        match self.0.keys().next() {
            Some(name) => Err(Error::invalid(format!(
                "Pinch's {serializer} serializer has no option '{name}'"
            ))),
            None => Ok(()),
        }
    }
}

fn unknown(serializer: &str) -> Error {
    Error::failed(format!("Serializer '{serializer}' not found. Pinch has yaml, json and msgpack."))
}

/// Writes data in a format.
#[function(example = "slsutil.serialize yaml '{a: [1]}' default_flow_style=False")]
pub fn serialize(
    /// `yaml`, `json` or `msgpack`.
    serializer: String,
    obj: Value,
    /// For YAML: `default_flow_style`, `allow_unicode`, `explicit_start`, `indent`, `sort_keys`
    /// and `width`. For JSON: `ensure_ascii`, `indent`, `separators` and `sort_keys`.
    #[arg(keywords)]
    mod_kwargs: Map,
) -> Result<Value> {
    let mut options = Options(mod_kwargs);
    let written = match serializer.as_str() {
        "yaml" => yaml(&obj, &mut options)?.into(),
        "json" => json(&obj, &mut options)?.into(),
        "msgpack" => Value::Bytes(msgpack::encode(&obj)),
        _ => return Err(unknown(&serializer)),
    };
    options.finish(&serializer).map(|()| written)
}

fn yaml(value: &Value, options: &mut Options) -> Result<String> {
    let flow = match options.take("default_flow_style")? {
        None => Flow::Auto,
        Some(true) => Flow::Always,
        Some(false) => Flow::Never,
    };
    let style = pinch_yaml::DumpOptions {
        flow,
        sort_keys: options.take("sort_keys")?.unwrap_or(true),
        width: options.take("width")?.unwrap_or(80),
        indent: options.take("indent")?.unwrap_or(2),
        allow_unicode: options.take("allow_unicode")?.unwrap_or(false),
    };
    let text = pinch_yaml::dump(value, style);
    let text = text.strip_suffix("\n...\n").or(text.strip_suffix('\n')).unwrap_or(&text);
    let is_block = matches!(value, Value::List(_) | Value::Map(_)) && !text.starts_with(['[', '{']);
    Ok(match options.take("explicit_start")? {
        Some(true) => format!("---{}{text}", if is_block { '\n' } else { ' ' }),
        _ => text.into(),
    })
}

fn json(value: &Value, options: &mut Options) -> Result<String> {
    let separators: Option<Vec<String>> = options.take("separators")?;
    let style = pinch_json::DumpOptions {
        indent: options.take("indent")?,
        sort_keys: options.take("sort_keys")?.unwrap_or(false),
        ensure_ascii: options.take("ensure_ascii")?.unwrap_or(false),
        separators: match separators.as_deref() {
            None => None,
            Some([item, key]) if item.len() + key.len() <= 16 => Some((item, key)),
            Some(_) => {
                return Err(Error::invalid("separators must be two strings, of 16 bytes at most"));
            }
        },
        bytes_as_repr: false,
    };
    pinch_json::dump(value, style)
}

/// Reads data from a format.
#[function(example = "slsutil.deserialize json '\"[1, 2]\"'")]
pub fn deserialize(
    /// `yaml`, `json` or `msgpack`.
    serializer: String,
    stream_or_string: Value,
) -> Result<Value> {
    let bytes =
        stream_or_string.as_bytes().ok_or_else(|| stream_or_string.mismatch("text or bytes"))?;
    let text = || str::from_utf8(bytes).context("the data is not text");
    match serializer.as_str() {
        "yaml" => pinch_yaml::load(text()?).context("cannot read the YAML"),
        "json" => pinch_json::load(text()?).context("cannot read the JSON"),
        "msgpack" => msgpack::decode_value(bytes, MAX_VALUES),
        _ => Err(unknown(&serializer)),
    }
}
