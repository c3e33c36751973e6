//! The formats that `file.serialize` writes and reads.

use pinch_sdk::prelude::*;
use pinch_yaml::Flow;

#[derive(Clone, Copy)]
pub enum Format {
    Yaml,
    Json,
    Ini,
}

impl Format {
    pub fn named(name: &str) -> Result<Self> {
        match name.to_lowercase().as_str() {
            "yaml" => Ok(Self::Yaml),
            "json" => Ok(Self::Json),
            "configparser" => Ok(Self::Ini),
            other => bail!(
                "The {other} serializer could not be found. It either does not exist or its prerequisites are not installed."
            ),
        }
    }

    /// Of the keywords of Python's readers, only JSON's `strict` takes data rather than code.
    pub fn load(self, text: &str, options: Map) -> Result<Value> {
        const ATTEMPT: &str = "Failed to deserialize existing data";
        let mut options = Options { argument: "deserializer_opts", given: options };
        let is_lenient = matches!(self, Self::Json) && !options.take("strict", true)?;
        options.refuse_rest()?;
        match self {
            Self::Yaml => pinch_yaml::load(text).context(ATTEMPT),
            Self::Json if is_lenient => pinch_json::load(&escape_controls(text)).context(ATTEMPT),
            Self::Json => pinch_json::load(text).context(ATTEMPT),
            Self::Ini => bail!(
                "merge_if_exists is not supported for the configparser serializer: use ini.options_present"
            ),
        }
    }

    /// `options` are the keywords of Python's `yaml.dump` or `json.dumps`.
    pub fn dump(self, data: &Value, options: Map) -> Result<String> {
        let mut options = Options { argument: "serializer_opts", given: options };
        let text = match self {
            Self::Yaml => yaml(data, &mut options)?,
            Self::Json => json(data, &mut options)?,
            Self::Ini => ini(data)?,
        };
        options.refuse_rest().map(|()| text)
    }
}

struct Options {
    argument: &'static str,
    given: Map,
}

impl Options {
    fn take<T: FromValue>(&mut self, name: &str, default: T) -> Result<T> {
        let taken = self.given.remove(name).map_or(Ok(default), Value::parse);
        taken.with_context(|| format!("{} '{name}'", self.argument))
    }

    fn refuse_rest(&self) -> Result<()> {
        match self.given.keys().next() {
            Some(unknown) => bail!("Pinch does not support '{unknown}' in {}", self.argument),
            None => Ok(()),
        }
    }
}

/// Escapes the control characters inside the strings of JSON.
fn escape_controls(json: &str) -> String {
    let (mut escaped, mut is_inside, mut follows_backslash) = (String::new(), false, false);
    for character in json.chars() {
        if is_inside && !follows_backslash && character < ' ' {
            escaped += &format!("\\u{:04x}", u32::from(character));
        } else {
            escaped.push(character);
        }
        is_inside ^= character == '"' && !follows_backslash;
        follows_backslash = character == '\\' && !follows_backslash;
    }
    escaped
}

fn yaml(data: &Value, options: &mut Options) -> Result<String> {
    let flow = match options.take("default_flow_style", Some(false))? {
        Some(false) => Flow::Never,
        Some(true) => Flow::Always,
        None => Flow::Auto,
    };
    let layout = pinch_yaml::DumpOptions {
        flow,
        sort_keys: options.take("sort_keys", true)?,
        width: options.take("width", 80)?,
        indent: options.take("indent", 2)?,
        allow_unicode: options.take("allow_unicode", false)?,
    };
    let dumped = pinch_yaml::dump(data, layout);
    let body = dumped.strip_suffix("...\n").filter(|body| body.ends_with('\n')).unwrap_or(&dumped);
    let is_block = matches!(data, Value::Map(_) | Value::List(_)) && !body.starts_with(['[', '{']);
    let start = match options.take("explicit_start", false)? {
        false => "",
        true if is_block => "---\n",
        true => "--- ",
    };
    let end = if options.take("explicit_end", false)? { "...\n" } else { "" };
    Ok([start, body, end].concat())
}

fn json(data: &Value, options: &mut Options) -> Result<String> {
    let separators = options.take("separators", vec![",".to_owned(), ": ".to_owned()])?;
    let [item, key] = &separators[..] else { bail!("serializer_opts 'separators': expected two") };
    let layout = pinch_json::DumpOptions {
        indent: options.take("indent", Some(2))?,
        sort_keys: options.take("sort_keys", true)?,
        ensure_ascii: options.take("ensure_ascii", false)?,
        separators: Some((item, key)),
        bytes_as_repr: false,
    };
    Ok(pinch_json::dump(data, layout)? + "\n")
}

/// As Python's `ConfigParser` writes it.
fn ini(data: &Value) -> Result<String> {
    const SHAPE: &str = "configparser needs a mapping of sections, each a mapping of options";
    let Value::Map(sections) = data else { bail!("{SHAPE}") };
    let one_line = |name: &Value| match name.to_string() {
        name if name.contains(['\n', '\r']) => bail!("the name {name:?} holds a line break"),
        name => Ok(name),
    };
    let mut text = String::new();
    for (name, options) in sections {
        let Value::Map(options) = options else { bail!("{SHAPE}") };
        let mut section = format!("[{}]\n", one_line(name)?);
        for (key, value) in options {
            let key = one_line(key)?.to_lowercase();
            if value.is_null() {
                bail!("the option '{key}' has no value");
            }
            section += &format!("{key} = {}\n", value.to_string().replace('\n', "\n\t"));
        }
        section.push('\n');
        match name.as_str() {
            Some("DEFAULT") if options.is_empty() => {}
            Some("DEFAULT") => text.insert_str(0, &section),
            _ => text += &section,
        }
    }
    Ok(text + "\n")
}
