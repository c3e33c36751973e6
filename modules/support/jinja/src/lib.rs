//! Renders templates, and turns SLS files into data.
#![forbid(unsafe_code)]

mod dates;
mod filters;
mod host;
mod pipeline;
mod variables;

use host::Agent;
use pinch_jinja::Settings;
use pinch_sdk::prelude::*;

pinch_sdk::module! { support "jinja": [render, outline], support "render": [data] }

/// A template and where it came from.
#[derive(ArgumentGroup)]
struct Source {
    text: String,
    /// Its path in the file server, without `salt://`, or an absolute path on this device.
    path: Option<String>,
    #[arg(default = "base")]
    saltenv: String,
    /// The name of the SLS. Only with one does a template have `tpldir` and its kin.
    sls: Option<String>,
    /// More variables. They override all others.
    context: Option<Map>,
}

impl Source {
    fn name(&self) -> &str {
        self.path.as_deref().unwrap_or("the template")
    }

    fn run_python(&self, sys: &Inspect) -> Result<Value> {
        let mut variables = variables::of(sys, self)?;
        variables.get_or_insert("context", self.context.clone().unwrap_or_default());
        sys.support("python.render", list![&self.text, self.name(), variables])
    }

    fn render(&self, sys: &Inspect, for_sls: bool) -> Result<String> {
        let host = Agent { sys, saltenv: &self.saltenv };
        let settings =
            Settings { ordered_variables: self.sls.is_none(), ..settings(sys, for_sls)? };
        pinch_jinja::render(&host, settings, self.name(), &self.text, &variables::of(sys, self)?)
    }
}

fn settings(sys: &Inspect, for_sls: bool) -> Result<Settings> {
    let mut settings = Settings {
        allow_undefined: sys.option("allow_undefined")?,
        ordered_pillar: sys.option::<String>("file_client")? == "local",
        ..Settings::default()
    };
    let environment: Option<Map> =
        sys.option(if for_sls { "jinja_sls_env" } else { "jinja_env" })?;
    settings.syntax.configure(&environment.unwrap_or_default(), &|message| sys.warn(message))?;
    settings.syntax.trim_blocks |= sys.option::<bool>("jinja_trim_blocks")?;
    settings.syntax.lstrip_blocks |= sys.option::<bool>("jinja_lstrip_blocks")?;
    Ok(settings)
}

/// Renders a template to text.
#[function]
fn render(
    sys: &Inspect,
    #[arg(group)] source: Source,
    /// Takes the syntax from `jinja_sls_env`, in place of `jinja_env`.
    #[arg(default = false)]
    for_sls: bool,
    /// `jinja` or `py`.
    #[arg(keyword, default = "jinja")]
    engine: String,
) -> Result<String> {
    if engine == "jinja" {
        return source.render(sys, for_sls);
    }
    match source.run_python(sys)? {
        Value::Str(text) => Ok(text),
        Value::Bytes(bytes) => String::from_utf8(bytes).with_context(|| source.name().into()),
        other => bail!("run() of {} must return text, not {}", source.name(), other.type_name()),
    }
}

/// Lists what a Jinja template names, and runs none of it.
#[function]
fn outline(sys: &Inspect, #[arg(group)] source: Source, for_sls: bool) -> Result<Map> {
    let host = Agent { sys, saltenv: &source.saltenv };
    pinch_jinja::outline(&host, settings(sys, for_sls)?.syntax, source.name(), &source.text)
}

/// Passes a file through the renderers that its `#!` line names.
#[function]
fn data(
    sys: &Inspect,
    #[arg(group)] source: Source,
    /// The renderers for a file without such a line.
    #[arg(default = "jinja|yaml")]
    default: String,
) -> Result<Value> {
    pipeline::run(sys, source, &default)
}
