//! Jinja as Salt configures it: Jinja2's language over Python's values, with Salt's tags, filters
//! and variables. It does no IO of its own; all of that goes through a [`Host`].
//!
//! Text becomes a tree in `syntax`, and `engine` walks the tree over the values of `value`.
//! `python` has the methods and formatting of those values, and `builtins` the filters, tests and
//! global functions.
#![forbid(unsafe_code)]

mod builtins;
mod engine;
mod error;
mod host;
mod limits;
mod outline;
mod python;
mod syntax;
#[cfg(test)]
mod tests;
mod value;

use pinch_sdk::Map;

pub use error::excerpt;
pub use host::Host;
pub use limits::MAX_TEXT;
pub use outline::outline;
pub use python::{Wrapping, normalize_path};
pub use syntax::Syntax;

#[derive(Debug, Clone, Default)]
pub struct Settings {
    pub syntax: Syntax,
    /// Whether what is undefined prints as nothing, where it would be an error.
    pub allow_undefined: bool,
    /// Salt's pillar is made of `OrderedDict`s when it comes from local files.
    pub ordered_pillar: bool,
    /// Likewise for the variables, when they come from the YAML of a state.
    pub ordered_variables: bool,
}

/// Renders `source`. `name` is what errors call it. `variables` come on top of `salt`, `grains`,
/// `pillar` and `opts`, and every imported template sees them too.
pub fn render(
    host: &dyn Host,
    mut settings: Settings,
    name: &str,
    source: &str,
    variables: &Map,
) -> pinch_sdk::Result<String> {
    let header = settings.syntax.take_header(source, &|message| host.warn(message))?;
    let _arena = value::heap::Arena::open();
    let template = syntax::Template::parse(name, source, header, &settings.syntax, host)?;
    let mut output = engine::Engine::new(host, &settings, name, variables)?.render(&template)?;
    // Jinja drops the last line break, and Salt puts one back.
    if source.ends_with('\n') {
        output.push('\n');
    }
    Ok(output)
}
