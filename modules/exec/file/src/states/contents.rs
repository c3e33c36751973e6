//! Content that the state itself, pillar or grains give.

use pinch_sdk::message::Tree;
use pinch_sdk::prelude::*;

use crate::edit;
use crate::encoding::Encoding;
use crate::source::Template;

#[derive(ArgumentGroup)]
pub struct Contents {
    /// Text, or a list of lines.
    #[arg(keyword)]
    contents: Option<Value>,
    /// The path of the text in pillar, or a list of such paths.
    #[arg(keyword)]
    contents_pillar: Option<Value>,
    #[arg(keyword)]
    contents_grains: Option<Value>,
    #[arg(keyword, default = true)]
    contents_newline: bool,
    #[arg(keyword, default = ":")]
    contents_delimiter: String,
    #[arg(keyword, default = true)]
    allow_empty: bool,
    #[arg(group)]
    encoding: Encoding,
}

impl Contents {
    /// How many of the three ways to give content are used.
    pub fn count(&self) -> usize {
        [&self.contents, &self.contents_pillar, &self.contents_grains].into_iter().flatten().count()
    }

    /// `None` if nothing is given, or pillar holds `None` there.
    pub fn bytes(&self, sys: &Inspect, template: Option<&Template>) -> Result<Option<Vec<u8>>> {
        let (label, value) = match (&self.contents_pillar, &self.contents_grains) {
            (Some(paths), _) => {
                (format!("contents_pillar {paths}"), self.look_up(sys, Tree::Pillar, paths)?)
            }
            (_, Some(paths)) => {
                (format!("contents_grains {paths}"), self.look_up(sys, Tree::Grains, paths)?)
            }
            _ => ("'contents'".into(), self.contents.clone().unwrap_or_default()),
        };
        let value = match value {
            Value::Null => return Ok(None),
            Value::Bytes(bytes) => Value::text_or_bytes(bytes),
            other => other,
        };
        if !self.allow_empty && !value.is_truthy() {
            bail!(
                "{label} value would result in empty contents. Set allow_empty to True to allow the managed file to be empty."
            );
        }
        let parts = match value {
            Value::Bytes(_) if template.is_some() => {
                bail!("{label} is binary data, so it cannot be a template")
            }
            Value::Bytes(bytes) => return Ok(Some(bytes)),
            Value::List(parts) if parts.is_empty() => {
                bail!("{label} is an empty list, not text or a list of lines")
            }
            Value::List(parts) => parts,
            single => vec![single],
        };
        let mut text = String::new();
        for part in parts {
            text.extend(edit::bare_lines(&part.to_string()).flat_map(|line| [line, "\n"]));
        }
        if !self.contents_newline {
            text.truncate(text.trim_end_matches('\n').len());
        }
        if let Some(template) = template {
            text = template.render(sys, text, None, &sys.saltenv()?)?;
        }
        self.encoding.encode(text).map(Some)
    }

    fn look_up(&self, sys: &Inspect, tree: Tree, paths: &Value) -> Result<Value> {
        let one = |path: &Value| {
            let kind = if tree == Tree::Pillar { "Pillar" } else { "Grain" };
            let found = sys.lookup(tree, path.to_string().split(&self.contents_delimiter))?;
            found.ok_or_else(|| Error::failed(format!("{kind} {path} does not exist")))
        };
        let Value::List(paths) = paths else { return one(paths) };
        let texts = paths.iter().map(|path| one(path)?.parse::<String>());
        Ok(texts.collect::<Result<Vec<_>>>()?.join("\n").into())
    }
}
