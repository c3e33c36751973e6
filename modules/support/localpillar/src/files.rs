//! The files under `pillar_roots`.

use std::path::{Path, PathBuf};

use pinch_sdk::message::Tree;
use pinch_sdk::prelude::*;

pub struct Files<'a> {
    pub sys: &'a Inspect<'a>,
    roots: Map,
}

pub struct File {
    /// Below its root.
    pub path: String,
    local: PathBuf,
}

impl<'a> Files<'a> {
    /// Points the file client at these roots, so that templates import from them too.
    pub fn new(sys: &'a Inspect, roots: Map) -> Result<Self> {
        let options = map! {
            "file_client" => "local",
            "file_roots" => roots.clone(),
            "file_ignore_glob" => list![],
            "file_ignore_regex" => list![],
            "fileserver_followsymlinks" => true,
            "fileserver_ignoresymlinks" => false,
        };
        sys.overlay(Tree::Options, options)?;
        Ok(Self { sys, roots })
    }

    /// `base` always exists, and comes first.
    pub fn environments(&self) -> Vec<String> {
        let others = self.roots.keys().map(Value::to_string).filter(|name| name != "base");
        ["base".into()].into_iter().chain(others).collect()
    }

    pub fn has_roots(&self, saltenv: &str) -> bool {
        self.roots.get(saltenv).is_some_and(Value::is_truthy)
    }

    /// The dotted name of every SLS file, sorted.
    pub fn names(&self, saltenv: &str) -> Result<Vec<String>> {
        let paths: Vec<String> = self.sys.support("fileclient.files", list![saltenv])?.parse()?;
        let stems =
            paths.iter().map(|path| path.strip_suffix("/init.sls").or(path.strip_suffix(".sls")));
        let mut names: Vec<_> = stems.flatten().map(|stem| stem.replace('/', ".")).collect();
        names.sort();
        names.dedup();
        Ok(names)
    }

    pub fn find(&self, saltenv: &str, path: String) -> Result<Option<File>> {
        let local = self.sys.support("fileclient.fetch", list![&path, saltenv])?;
        Ok(local.parse::<Option<PathBuf>>()?.map(|local| File { path, local }))
    }

    pub fn find_sls(&self, saltenv: &str, sls: &str) -> Result<Option<File>> {
        let stem = sls.replace('.', "/");
        match self.find(saltenv, format!("{stem}.sls"))? {
            None => self.find(saltenv, format!("{stem}/init.sls")),
            found => Ok(found),
        }
    }

    pub fn render(&self, file: &File, saltenv: &str, sls: &str, defaults: &Map) -> Result<Value> {
        let mut context = map! { "tplpath" => file.local.as_path() };
        context.extend(defaults);
        let (text, default) = (read(&file.local)?, self.sys.option::<Value>("renderer")?);
        self.sys.support("render.data", list![text, &file.path, saltenv, sls, context, default])
    }
}

fn read(path: &Path) -> Result<String> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    String::from_utf8(bytes).map_err(|error| {
        let good = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = good.split(|byte| *byte == b'\n').count();
        Error::failed(format!("{}, line {line}: the file is not UTF-8", path.display()))
    })
}
