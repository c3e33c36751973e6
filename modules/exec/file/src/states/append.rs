//! `file.append` and `file.prepend`.

use pinch_sdk::prelude::*;
use pinch_textfile::encode;

use super::pending;
use super::texts::Texts;
use crate::access::Access;
use crate::backup::Suffix;
use crate::document::Document;
use crate::edit::{self, passage};
use crate::path::Name;
use crate::{diff, tree};

#[derive(ArgumentGroup)]
pub struct Addition {
    name: Name,
    /// A text or a list of them. Each is added unless the file has it.
    text: Option<OneOrMany<Value>>,
    #[arg(default = false)]
    makedirs: bool,
    #[arg(group)]
    texts: Texts,
    #[arg(keyword, default = true)]
    show_changes: bool,
}

/// Adds text to the end of a file, unless it is anywhere in it.
#[state(example = "/boot/config.txt: {file.append: [text: dtparam=i2c_arm=on]}")]
pub fn append(
    sys: &Inspect,
    #[arg(group)] args: Addition,
    #[arg(keyword, default = true)] ignore_whitespace: bool,
) -> Result<Plan> {
    let (document, passages) = args.read(sys, "append")?;
    let mut lines = Vec::new();
    for passage in &passages {
        let is_there = if ignore_whitespace {
            passage::is_in_any_spacing(&document.text, passage)
        } else {
            passage::is_in_exactly(&document.text, passage)?
        };
        lines.extend(edit::bare_lines(passage).filter(|_| !is_there));
    }
    let mut edited = document.text.clone();
    edit::close_last_line(&mut edited, if lines.is_empty() { "" } else { "\n" });
    edited.extend(lines.iter().flat_map(|line| [*line, "\n"]));
    let diff = diff::unified_and_spaced(&encode(&document.text), &encode(&edited));
    Ok(args.plan(document, edited, diff, format!("Appended {} lines", lines.len())))
}

/// Adds text to the start of a file, unless it is anywhere in it.
#[state(example = "/etc/motd: {file.prepend: [text: Managed by Salt]}")]
pub fn prepend(
    sys: &Inspect,
    #[arg(group)] args: Addition,
    /// The text must be at the very start.
    #[arg(keyword, default = false)]
    header: bool,
) -> Result<Plan> {
    let (document, passages) = args.read(sys, "prepend")?;
    let missing = passages
        .iter()
        .filter(|passage| header || !passage::is_in_any_spacing(&document.text, passage));
    let mut lines: Vec<_> = missing.flat_map(|passage| edit::bare_lines(passage)).collect();
    if header && edit::bare_lines(&document.text).take(lines.len()).eq(lines.iter().copied()) {
        lines.clear();
    }
    let edited = lines.iter().flat_map(|line| [*line, "\n"]).collect::<String>() + &document.text;
    let diff = document.diff(&edited);
    Ok(args.plan(document, edited, diff, format!("Prepended {} lines", lines.len())))
}

impl Addition {
    fn read(&self, sys: &Inspect, verb: &str) -> Result<(Document, Vec<String>)> {
        self.name.require_absolute()?;
        let passages = match (self.texts.load(sys, &self.name)?, &self.text) {
            (loaded, _) if !loaded.is_empty() => loaded,
            (_, Some(given)) => given.iter().map(Value::to_string).collect(),
            (_, None) => bail!("No text found to {verb}. Nothing {verb}ed"),
        };
        Ok((Document::open_or_new(&self.name)?, passages))
    }

    fn plan(self, document: Document, edited: String, diff: String, comment: String) -> Plan {
        let name = &self.name;
        let (done, exists) = match (edited == document.text, name.exists()) {
            (true, exists) => (Done::new(format!("File {name} is in correct state")), exists),
            (false, exists) => {
                let diff = if self.show_changes { diff } else { diff::HIDDEN.into() };
                (Done::new(comment).with_changes(map! { "diff" => diff }), exists)
            }
        };
        let forecast = match (exists, done.changes.is_empty()) {
            (true, true) => return done.into(),
            (true, false) => {
                pending(format!("File {name} is set to be updated"), done.changes.clone())
            }
            (false, _) => {
                pending(format!("File {name} is set to be created"), map! { "new" => name })
            }
        };
        Plan::with_forecast(forecast, move |sys| {
            let folder = self.name.folder();
            if !folder.is_dir() && !self.makedirs {
                bail!("{}: file not found", self.name);
            }
            tree::make_folders(sys, &folder, &Access::default())?;
            document.save(sys, &edited, &Suffix::NONE)?;
            Ok(done)
        })
    }
}
