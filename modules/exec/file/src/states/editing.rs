//! The states that change part of a file.

use pinch_sdk::Binder;
use pinch_sdk::prelude::*;
use pinch_textfile::encode;

use super::accumulate::Accumulators;
use super::managed::Managed;
use super::texts::Texts;
use super::{failure, pending};
use crate::backup::Suffix;
use crate::document::Document;
use crate::edit::block::Block;
use crate::edit::comment::Commenting;
use crate::edit::keyvalue::{Edited, Settings};
use crate::edit::line::LineEdit;
use crate::edit::replace::Replacement;
use crate::path::Name;

const NO_CHANGES: &str = "No changes needed to be made";

fn require_file(name: &Name) -> Result<()> {
    name.require_absolute()?;
    if !name.exists() {
        bail!("{name}: file not found");
    }
    Ok(())
}

/// Saves an edit, if it is one. Where the diff is not to be shown, Salt puts `True` in its place.
fn rewrite(
    document: Document,
    edited: String,
    show_changes: bool,
    forecast: &str,
    save: impl FnOnce(&Modify, &Document, &str) -> Result<()> + 'static,
) -> Plan {
    if edited == document.text {
        return Plan::keep(NO_CHANGES);
    }
    let changes = map! { "diff" => if show_changes { document.diff(&edited).into() } else { Value::Bool(true) } };
    Plan::with_forecast(pending(forecast, changes.clone()), move |sys| {
        save(sys, &document, &edited)?;
        Ok(Done::new("Changes were made").with_changes(changes))
    })
}

/// Replaces what a regular expression matches.
#[state(example = "/etc/ssh/sshd_config: {file.replace: [pattern: '^#?Port .*', repl: Port 2222]}")]
pub fn replace(
    _sys: &Inspect,
    name: Name,
    #[arg(group)] replacement: Replacement,
    #[arg(default = ".bak")] backup: Suffix,
    #[arg(default = true)] show_changes: bool,
    #[arg(default = false)] ignore_if_missing: bool,
) -> Result<Plan> {
    if ignore_if_missing && name.is_absolute() && !name.exists() {
        return Ok(Plan::keep(NO_CHANGES));
    }
    require_file(&name)?;
    let document = Document::open(&name)?;
    let edited = replacement.apply(&document.text)?;
    Ok(rewrite(
        document,
        edited,
        show_changes,
        "Changes would have been made",
        move |sys, document, edited| {
            document.save(sys, edited, &backup)?;
            backup.keep_link(sys, &name)
        },
    ))
}

/// Adds, replaces or deletes a line.
#[state(example = "/etc/hosts: {file.line: [mode: delete, match: old-name]}")]
pub fn line(
    sys: &Inspect,
    name: Name,
    #[arg(group)] edit: LineEdit,
    #[arg(default = true)] show_changes: bool,
    /// Keeps a copy with the time in its name.
    #[arg(default = false)]
    backup: bool,
    /// Makes no difference: a missing file fails the state.
    _quiet: Option<bool>,
    #[arg(keyword, default = false)] create: bool,
    #[arg(keyword)] user: Option<Value>,
    #[arg(keyword)] group: Option<Value>,
    #[arg(keyword)] file_mode: Option<Value>,
) -> Result<Plan> {
    let file = map! {
        "name" => &name, "create" => create, "user" => user, "group" => group, "mode" => file_mode,
    };
    let file = Managed::bind(&mut Binder::new("line", file.into()))?.plan(sys)?;
    let plan_edit = move || {
        require_file(&name)?;
        let document = Document::open(&name)?;
        let edited = edit.apply(&document.text)?;
        Ok(rewrite(
            document,
            edited,
            show_changes,
            "Changes would be made",
            move |sys, document, edited| {
                document.save(sys, edited, &if backup { Suffix::dated() } else { Suffix::NONE })
            },
        ))
    };
    // The file may have to be created before the edit can be planned in earnest.
    let forecast = plan_edit().map_or_else(failure, |plan: Plan| Ok(plan.forecast().clone()))?;
    Ok(Plan::with_forecast(forecast, move |sys| match file.apply(sys)? {
        failed if failed.result == Some(false) => Ok(failed),
        _ => plan_edit()?.apply(sys),
    }))
}

/// Manages the text between two marker lines.
#[state(
    example = "/etc/hosts: {file.blockreplace: [content: 192.0.2.7 pump, append_if_not_found: true]}"
)]
pub fn blockreplace(
    sys: &Inspect,
    name: Name,
    #[arg(group)] mut block: Block,
    #[arg(group)] texts: Texts,
    #[arg(keyword, default = ".bak")] backup: Suffix,
    #[arg(keyword, default = true)] show_changes: bool,
    /// Whether a line break is added to the content. By default, if it lacks one.
    #[arg(keyword)]
    append_newline: Option<bool>,
    #[arg(name = "__id__", keyword)] id: Option<Value>,
) -> Result<Plan> {
    require_file(&name)?;
    Accumulators::of(sys, &name)?.add_lines(&id.unwrap_or_default(), &mut block.content);
    block.content.extend(texts.load(sys, &name)?);
    let edit = Document::open(&name)
        .and_then(|document| Ok((block.apply(&document.text, append_newline)?, document)));
    let (edited, document) = edit.map_err(|error| {
        Error::failed(format!(
            "Encountered error managing block: {error}. See the log for details."
        ))
    })?;
    Ok(rewrite(
        document,
        edited,
        show_changes,
        "Changes would be made",
        move |sys, document, edited| document.save(sys, edited, &backup),
    ))
}

/// Sets keys in a file of `key=value` lines.
#[state(
    example = "/boot/config.txt: {file.keyvalue: [key: gpu_mem, value: 16, append_if_not_found: true]}"
)]
pub fn keyvalue(
    _sys: &Inspect,
    name: Name,
    #[arg(group)] mut settings: Settings,
    _search_only: Unsupported,
    #[arg(default = true)] show_changes: bool,
    #[arg(default = false)] ignore_if_missing: bool,
    #[arg(keyword, default = false)] create_if_missing: bool,
) -> Result<Plan> {
    let wanted = settings.wanted()?;
    let is_new = create_if_missing && !name.exists();
    if !is_new && !name.is_file() {
        return Ok(Done {
            result: Some(ignore_if_missing),
            ..Done::new(format!("unable to open {name}"))
        }
        .into());
    }
    settings.append_if_not_found |= is_new;
    let document = Document::open_or_new(&name)?;
    let Edited { text, diff, changed, deleted } = settings.apply(&document.text, wanted);
    if changed + deleted == 0 {
        return Ok(Plan::keep(""));
    }
    let shown = |separator| String::from_utf8_lossy(&encode(&diff.join(separator))).into_owned();
    let mut comment =
        format!("File {name} is set to be changed ({changed} lines modified, {deleted} deleted)");
    let mut changes = Map::new();
    if show_changes {
        changes.insert("diff", shown(""));
        comment += &format!("\nPredicted diff:\n\r\t\t{}", shown("\r\t\t"));
    }
    Ok(Plan::with_forecast(pending(comment, changes.clone()), move |sys| {
        document.save(sys, &text, &Suffix::NONE)?;
        Ok(Done::new(format!("Changed {changed}, deleted {deleted} lines")).with_changes(changes))
    }))
}

/// Puts a comment sign before the lines that match.
#[state(example = "/etc/fstab: {file.comment: [regex: ^/swapfile]}")]
pub fn comment(
    _sys: &Inspect,
    name: Name,
    #[arg(group)] edit: Commenting,
    #[arg(default = ".bak")] backup: Suffix,
    #[arg(default = false)] ignore_missing: bool,
) -> Result<Plan> {
    require_file(&name)?;
    let document = Document::open(&name)?;
    if edit.has_line_to_comment(&document.text)? {
        let edited = edit.apply(&document.text, true)?.text;
        let done = if edit.is_commented(&edited)? {
            Done::new("Commented lines successfully")
        } else {
            Done::failed("Expected commented lines not found")
        };
        Ok(toggle(&name, document, edited, backup, done))
    } else if edit.is_commented(&document.text)? {
        Ok(Plan::keep("Pattern already commented"))
    } else if ignore_missing {
        Ok(Plan::keep("Pattern not found and ignore_missing set to True"))
    } else {
        bail!("{}: Pattern not found", edit.bare())
    }
}

/// Takes the comment sign from the lines that match.
#[state(example = "/etc/locale.gen: {file.uncomment: [regex: en_GB.UTF-8]}")]
pub fn uncomment(
    _sys: &Inspect,
    name: Name,
    #[arg(group)] edit: Commenting,
    #[arg(default = ".bak")] backup: Suffix,
) -> Result<Plan> {
    require_file(&name)?;
    let document = Document::open(&name)?;
    if edit.has_line_to_uncomment(&document.text)? {
        let edited = edit.apply(&document.text, false)?.text;
        let done = if edit.is_uncommented(&edited)? {
            Done::new("Uncommented lines successfully")
        } else {
            Done::failed("Expected uncommented lines not found")
        };
        Ok(toggle(&name, document, edited, backup, done))
    } else if edit.is_uncommented(&document.text)? {
        Ok(Plan::keep("Pattern already uncommented"))
    } else {
        bail!("{}: Pattern not found", edit.regex)
    }
}

fn toggle(name: &Name, document: Document, edited: String, backup: Suffix, mut done: Done) -> Plan {
    let forecast = pending(format!("File {name} is set to be updated"), map! { name => "updated" });
    Plan::with_forecast(forecast, move |sys| {
        if edited != document.text {
            document.save(sys, &edited, &backup)?;
            done.changes.insert("diff", document.diff(&edited));
        }
        Ok(done)
    })
}
