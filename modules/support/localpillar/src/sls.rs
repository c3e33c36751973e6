//! The SLS files of one environment, and what they include.

use pinch_merge::split_path;
use pinch_sdk::glob;
use pinch_sdk::message::Level;
use pinch_sdk::prelude::*;

use crate::Merger;
use crate::files::{File, Files};

const MAX_INCLUDE_DEPTH: usize = 32;

pub struct Renderer<'a> {
    files: &'a Files<'a>,
    merger: &'a Merger,
    saltenv: &'a str,
    /// The names that may be missing.
    optional: Vec<&'a str>,
    available: Vec<String>,
    /// Each file's own data, without what it includes. This is all that a second `include` of
    /// it gets, which is how Salt ends cycles.
    rendered: Map,
    depth: usize,
    pub errors: Vec<String>,
}

impl<'a> Renderer<'a> {
    pub fn new(
        files: &'a Files,
        merger: &'a Merger,
        saltenv: &'a str,
        optional: Vec<&'a str>,
    ) -> Result<Self> {
        let (available, rendered, errors) = (files.names(saltenv)?, Map::new(), Vec::new());
        Ok(Self { files, merger, saltenv, optional, available, rendered, depth: 0, errors })
    }

    pub fn lay_over(&mut self, mut pillar: Map, patterns: &[String]) -> Result<Map> {
        let saltenv = self.saltenv;
        for pattern in patterns {
            if !self.files.environments().iter().any(|known| known == saltenv) {
                self.errors.push(format!(
                    "No matching pillar environment for environment '{saltenv}' found"
                ));
            }
            for sls in self.expand(&[pattern]) {
                let data = self.render(&sls, &Map::new())?;
                pillar = self.merger.merge(pillar, data);
            }
        }
        Ok(pillar)
    }

    /// The names that fit each pattern in turn. If none does, the last pattern stands for itself.
    fn expand(&self, patterns: &[&str]) -> Vec<String> {
        let mut names = Vec::new();
        for pattern in patterns {
            names
                .extend(self.available.iter().filter(|name| glob::matches(pattern, name)).cloned());
        }
        if names.is_empty() {
            names.extend(patterns.last().map(ToString::to_string));
        }
        names
    }

    /// A file that cannot be used gives no data, and adds to the errors.
    fn render(&mut self, sls: &str, defaults: &Map) -> Result<Map> {
        let saltenv = self.saltenv;
        let Some(file) = self.files.find_sls(saltenv, sls)? else {
            if !self.optional.contains(&sls) && self.files.has_roots(saltenv) {
                self.errors.push(format!(
                    "Specified SLS '{sls}' in environment '{saltenv}' is not available on the \
                     salt master"
                ));
            }
            return Ok(Map::new());
        };
        let mut own = self.own_data(&file, sls, defaults)?;
        let includes = match own.get("include") {
            Some(Value::List(_)) => own.remove("include"),
            Some(_) => {
                self.errors
                    .push(format!("Include Declaration in SLS '{sls}' is not formed as a list"));
                None
            }
            None => None,
        };
        self.rendered.insert(sls, own.clone());
        let Some(Value::List(includes)) = includes else { return Ok(own) };
        if self.depth == MAX_INCLUDE_DEPTH {
            self.errors.push(format!(
                "Includes nest deeper than {MAX_INCLUDE_DEPTH} levels at SLS '{sls}'"
            ));
            return Ok(own);
        }
        self.depth += 1;
        let mut layers = self.include(&file, sls, includes, defaults.clone())?;
        self.depth -= 1;
        let own_goes_first = self.files.sys.option("pillar_includes_override_sls")?;
        layers.insert(if own_goes_first { 0 } else { layers.len() }, own);
        Ok(layers.into_iter().reduce(|base, top| self.merger.merge(base, top)).unwrap_or_default())
    }

    fn own_data(&mut self, file: &File, sls: &str, defaults: &Map) -> Result<Map> {
        let sys = self.files.sys;
        let error = match self.files.render(file, self.saltenv, sls, defaults) {
            Ok(Value::Map(data)) => return Ok(data),
            Ok(other) if !other.is_truthy() => return Ok(Map::new()),
            Ok(_) => format!("SLS '{sls}' does not render to a dictionary"),
            Err(cause) => {
                let detail = format!("Rendering SLS '{sls}' failed, render error:\n{cause}");
                // The cause quotes the file, and `_errors` goes out with job returns.
                if sys.option::<Option<bool>>("pillar_safe_render_error")? == Some(false) {
                    detail
                } else {
                    sys.log(Level::Error, detail);
                    format!("Rendering SLS '{sls}' failed. Please see master log for details.")
                }
            }
        };
        self.errors.push(error);
        Ok(Map::new())
    }

    /// The data of each included file. As in Salt, `defaults` carry over to the plain names that
    /// follow.
    fn include(
        &mut self,
        file: &File,
        sls: &str,
        includes: Vec<Value>,
        mut defaults: Map,
    ) -> Result<Vec<Map>> {
        let mut layers = Vec::new();
        for item in includes {
            let include = match Include::parse(item) {
                Ok(include) => include,
                Err(cause) => {
                    self.errors.push(format!("An include in SLS '{sls}' is malformed: {cause}"));
                    continue;
                }
            };
            let anywhere = include.name.trim_start_matches('.').replace('/', ".");
            let in_place = absolute_name(&include.name, sls, file);
            defaults = include.defaults.unwrap_or(defaults);
            for name in self.expand(&[&anywhere, &in_place]) {
                let data = match self.rendered.get(&name).and_then(Value::as_map) {
                    Some(known) => known.clone(),
                    None => self.render(&name, &defaults)?,
                };
                if !data.is_empty() {
                    layers.push(include.key.iter().rfold(data, |data, step| map! { step => data }));
                }
            }
        }
        Ok(layers)
    }
}

struct Include {
    name: String,
    defaults: Option<Map>,
    /// The path to put its data under.
    key: Vec<String>,
}

impl Include {
    fn parse(item: Value) -> Result<Self> {
        let Value::Map(item) = item else {
            return Ok(Self { name: item.parse()?, defaults: None, key: Vec::new() });
        };
        let (name, settings) = item.into_iter().next().unwrap_or_default();
        let mut settings: Map = settings.parse()?;
        let defaults: Option<Map> = settings.remove("defaults").unwrap_or_default().parse()?;
        let key = match settings.remove("key").filter(Value::is_truthy) {
            Some(key) => split_path(&key.to_string(), ":")?.into_iter().map(Into::into).collect(),
            None => Vec::new(),
        };
        Ok(Self { name: name.parse()?, defaults: Some(defaults.unwrap_or_default()), key })
    }
}

/// A name with a leading dot is beside the file that includes it.
fn absolute_name(name: &str, sls: &str, file: &File) -> String {
    let Some(relative) = name.strip_prefix('.') else { return name.to_owned() };
    if file.path.ends_with("/init.sls") {
        return format!("{sls}.{relative}");
    }
    sls.rsplit_once('.').map_or(relative.to_owned(), |(folder, _)| format!("{folder}.{relative}"))
}
