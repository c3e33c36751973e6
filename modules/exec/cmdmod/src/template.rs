//! The `template` argument.

use pinch_sdk::prelude::*;

use crate::line::Line;
use crate::options::Options;

#[derive(Clone, Copy, PartialEq)]
pub enum Template {
    None,
    Jinja,
    Python,
}

impl FromValue for Template {
    fn from_value(value: Value) -> Result<Self> {
        match value.as_str() {
            _ if !value.is_truthy() => Ok(Self::None),
            Some("jinja") => Ok(Self::Jinja),
            Some("py") => Ok(Self::Python),
            _ => Err(Error::invalid("Pinch supports only jinja and py")),
        }
    }
}

pub struct Renderer<'a> {
    sys: &'a Inspect<'a>,
    engine: &'static str,
    saltenv: String,
    variables: Map,
}

impl<'a> Renderer<'a> {
    pub fn new(sys: &'a Inspect<'a>, options: &Options, mut variables: Map) -> Result<Self> {
        if options.pillar.is_some() || options.pillarenv.is_some() {
            let mut fields = Map::new();
            fields.extend(options.pillar.clone().map(|pillar| ("pillar_override", pillar)));
            fields.extend(options.pillarenv.as_ref().map(|name| ("pillarenv", name)));
            let mut pillar = sys.compile_pillar(fields)?;
            pillar.extend(options.pillar.clone().unwrap_or_default());
            variables.insert("pillar", pillar);
        }
        let engine = if options.template == Template::Python { "py" } else { "jinja" };
        Ok(Self { sys, engine, saltenv: options.saltenv(sys)?, variables })
    }

    /// `path` is the text's place in the file server, if it has one.
    pub fn render(&self, text: &str, path: Option<&str>) -> Result<String> {
        let Self { sys, engine, saltenv, variables } = self;
        let args = map! {
            "text" => text, "path" => path, "saltenv" => saltenv, "context" => variables.clone(),
            "engine" => *engine,
        };
        sys.support("jinja.render", args)?.parse()
    }
}

/// Renders the command and its folder, if they are templates.
pub fn render_command(sys: &Inspect, options: &mut Options) -> Result<()> {
    if options.template == Template::None {
        return Ok(());
    }
    let renderer = Renderer::new(sys, options, Map::new())?;
    let render = |text: &str| renderer.render(text, None).map(Value::from);
    let line = match &options.cmd {
        Line::Text(text) => render(text)?,
        Line::Words(words) => words.iter().map(|word| render(word)).collect::<Result<_>>()?,
    };
    options.cmd = line.parse()?;
    if let Some(cwd) = options.cwd.as_ref().and_then(|cwd| cwd.to_str()) {
        options.cwd = render(cwd)?.parse()?;
    }
    Ok(())
}
