//! The renderers that a `#!` line can name.

use pinch_jinja::excerpt;
use pinch_sdk::prelude::*;

use crate::Source;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Renderer {
    Jinja,
    Python,
    Text,
    Yaml,
    Json,
}

pub fn run(sys: &Inspect, mut source: Source, default: &str) -> Result<Value> {
    // It would hide a `#!` line.
    if let Some(text) = source.text.strip_prefix('\u{feff}') {
        source.text = text.into();
    }
    if source.text.trim().is_empty() {
        return Ok(Map::new().into());
    }
    let renderers = renderers(sys, &source, default)?;
    let has_crlf = source.text.contains("\r\n");
    let for_sls = !source.sls.get_or_insert_default().is_empty();
    let mut name = source.name().to_owned();
    for (place, renderer) in renderers.iter().enumerate() {
        match renderer {
            Renderer::Text => {}
            Renderer::Jinja => {
                source.text = source.render(sys, for_sls)?;
                name = format!("{} as rendered", source.name());
            }
            Renderer::Python => match source.run_python(sys)? {
                Value::Str(text) if place + 1 < renderers.len() => {
                    (source.text, name) = (text, format!("{} as rendered", source.name()));
                }
                data => return Ok(data),
            },
            Renderer::Yaml => return yaml(sys, &source.text, &name),
            Renderer::Json => return json(&source.text, &name),
        }
    }
    // Jinja has made every line ending `\n`.
    let restores = has_crlf && !source.text.contains("\r\n");
    Ok(if restores { source.text.replace('\n', "\r\n") } else { source.text }.into())
}

fn renderers(sys: &Inspect, source: &Source, default: &str) -> Result<Vec<Renderer>> {
    let shebang = source.text.split(['\n', '\r']).next().and_then(|line| line.strip_prefix("#!"));
    let pipe = match shebang.filter(|pipe| !pipe.starts_with('/')).unwrap_or(default).trim() {
        "yaml_jinja" => "jinja|yaml",
        "json_jinja" => "jinja|json",
        pipe => pipe,
    };
    let OneOrMany::<String>(allowed) = sys.option("renderer_whitelist")?;
    let OneOrMany::<String>(refused) = sys.option("renderer_blacklist")?;
    let (file, mut renderers) = (source.name(), Vec::new());
    for name in pipe.split('|').map(|name| name.trim().to_owned()) {
        if refused.contains(&name) || !allowed.is_empty() && !allowed.contains(&name) {
            sys.warn(format!(
                "The renderer \"{name}\" is disallowed by configuration and will be skipped."
            ));
            continue;
        }
        if matches!(renderers.last(), Some(Renderer::Yaml | Renderer::Json)) {
            bail!("{file} asks for the renderers '{pipe}', but none can follow yaml or json");
        }
        renderers.push(match name.as_str() {
            "jinja" => Renderer::Jinja,
            "py" => Renderer::Python,
            "text" => Renderer::Text,
            "yaml" => Renderer::Yaml,
            "json" => Renderer::Json,
            _ => bail!(
                "{file} needs the renderer '{name}', and Pinch has only jinja, yaml, json, py and text"
            ),
        });
    }
    if renderers.is_empty() {
        bail!("{file} needs the renderers '{pipe}', which the configuration disallows");
    }
    Ok(renderers)
}

fn failure(format: &str, cause: &str, line: usize, text: &str, name: &str) -> Error {
    Error::failed(format!(
        "Invalid {format}: {cause}; line {line} of {name}\n\n{}",
        excerpt(text, line)
    ))
}

/// Text pasted from a web page can have one. YAML then reads key and value as one string.
fn has_no_break_space_after_key(line: &str) -> bool {
    let is_key = |key: &str| key.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c));
    line.trim_start_matches([' ', '-']).split_once(":\u{a0}").is_some_and(|(key, _)| is_key(key))
}

fn yaml(sys: &Inspect, text: &str, name: &str) -> Result<Value> {
    if let Some(index) = text.lines().position(has_no_break_space_after_key) {
        sys.warn(format!(
            "Line {} of {name} has a no-break space after a colon, where YAML needs a plain one",
            index + 1
        ));
    }
    let value = pinch_yaml::load(text).map_err(|error| {
        let line = text.lines().nth(error.line.saturating_sub(1)).unwrap_or_default();
        let is_tabbed = line.trim_start_matches(' ').starts_with('\t');
        let hint = if is_tabbed { " (indent with spaces, not tabs)" } else { "" };
        failure("YAML", &(error.message + hint), error.line, text, name)
    })?;
    Ok(if value.is_truthy() { value } else { Map::new().into() })
}

fn json(text: &str, name: &str) -> Result<Value> {
    // The line break stays, so that lines keep their numbers.
    let body = if text.starts_with("#!") {
        &text[text.find(['\n', '\r']).unwrap_or(text.len())..]
    } else {
        text
    };
    if body.trim().is_empty() {
        return Ok(Map::new().into());
    }
    pinch_json::load(body).map_err(|error| failure("JSON", &error.message, error.line, text, name))
}
