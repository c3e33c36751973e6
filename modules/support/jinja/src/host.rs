//! The agent, as a template sees it.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use pinch_jinja::{Host, MAX_TEXT};
use pinch_sdk::fs::if_found;
use pinch_sdk::message::{Reply, Role, Tree};
use pinch_sdk::prelude::*;

pub struct Agent<'a> {
    pub sys: &'a Inspect<'a>,
    pub saltenv: &'a str,
}

fn read(path: &Path) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_TEXT as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

impl Host for Agent<'_> {
    fn load(&self, path: &str) -> Result<Option<String>> {
        let local: Option<PathBuf> = if path.starts_with('/') {
            Some(path.into())
        } else {
            self.sys.support("fileclient.fetch", list![path, self.saltenv])?.parse()?
        };
        let Some(local) = local else { return Ok(None) };
        match if_found(read(&local)).with_context(|| format!("cannot read {path}"))? {
            Some(bytes) if bytes.len() > MAX_TEXT => {
                bail!("{path} is larger than {} MiB", MAX_TEXT >> 20)
            }
            bytes => bytes
                .map(String::from_utf8)
                .transpose()
                .with_context(|| format!("{path} is not text")),
        }
    }

    fn call(&self, function: &str, args: Args) -> Result<Reply> {
        self.sys.call_for_user(Caller::Template, function, args)
    }

    fn has_function(&self, function: &str) -> Result<bool> {
        self.sys.exists(Role::Function, function)
    }

    fn has_module(&self, name: &str) -> Result<bool> {
        Ok(self.sys.describe(Role::Function, name).is_ok())
    }

    fn filter(&self, name: &str, args: Args) -> Result<Value> {
        crate::filters::run(self.sys, name, args)
    }

    fn entry(&self, tree: Tree, key: &str) -> Result<Option<Value>> {
        self.sys.lookup(tree, [key])
    }

    fn whole(&self, tree: Tree) -> Result<Map> {
        self.sys.whole(tree)
    }

    fn overlay(&self, tree: Tree, entries: Map) -> Result<()> {
        self.sys.overlay(tree, entries)
    }

    fn check_stack(&self) -> Result<()> {
        self.sys.check_stack()
    }

    fn check_cancelled(&self) -> Result<()> {
        self.sys.check_cancelled()
    }

    fn warn(&self, message: &str) {
        self.sys.warn(message);
    }
}
