//! Functions that search and edit text.

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;

use pinch_regex::{Flags, Regex};
use pinch_sdk::glob;
use pinch_sdk::prelude::*;
use pinch_textfile::{decode, encode, sync};

use crate::access::Access;
use crate::backup::Suffix;
use crate::content::{Content, read_whole};
use crate::document::Document;
use crate::edit::block::Block;
use crate::edit::comment::Commenting;
use crate::edit::line::LineEdit;
use crate::edit::replace::Replacement;
use crate::edit::{byte_pattern, lines};
use crate::path::{self as paths, Name};
use crate::{diff, write as writing};

/// `None` if there is no such file.
fn searchable(path: &Name) -> Result<Option<String>> {
    path.is_file().then(|| Ok(decode(&read_whole(path)?))).transpose()
}

/// Tells whether a file holds a text.
#[function(example = "file.contains /boot/config.txt dtparam=spi=on")]
pub fn contains(path: Name, text: String) -> Result<bool> {
    Ok(searchable(&path)?.is_some_and(|held| held.contains(text.trim())))
}

/// Tells whether a line of a file matches, once any of the characters `lchar` are off its start.
#[function(example = "file.contains_regex /etc/fstab '^/dev/sd'")]
pub fn contains_regex(
    path: Name,
    regex: String,
    #[arg(default = "")] lchar: String,
) -> Result<bool> {
    let regex = Regex::new(&regex, Flags::NONE)?;
    for line in lines(&searchable(&path)?.unwrap_or_default()) {
        if regex.search(line.trim_start_matches(|c| lchar.contains(c)))?.is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Tells whether the whole of a file's content fits a glob.
#[function(example = "file.contains_glob /etc/fstab '*swap*'")]
pub fn contains_glob(path: Name, glob_expr: String) -> Result<bool> {
    Ok(searchable(&path)?.is_some_and(|held| !held.is_empty() && glob::matches(&glob_expr, &held)))
}

/// Tells whether a regular expression matches anywhere in a text file.
#[function(example = "file.search /etc/fstab '^/dev/sd'")]
pub fn search(
    path: Name,
    pattern: String,
    #[arg(default = 8)] flags: Flags,
    /// Makes no difference: the file is read whole.
    _bufsize: Option<Value>,
    #[arg(default = false)] ignore_if_missing: bool,
    #[arg(default = false)] multiline: bool,
) -> Result<bool> {
    if ignore_if_missing && !path.exists() {
        return Ok(false);
    }
    let document = Document::open(&path)?;
    Ok(byte_pattern(&pattern, flags.with_if(Flags::MULTILINE, multiline))?
        .search(&document.text)?
        .is_some())
}

#[derive(ArgumentGroup)]
pub struct Lines {
    path: Name,
    #[arg(rest)]
    lines: Vec<Value>,
    /// The lines, where they would be taken for keywords.
    #[arg(keyword)]
    args: Option<OneOrMany<Value>>,
}

impl Lines {
    fn all(&self) -> &[Value] {
        self.args.as_deref().unwrap_or(&self.lines)
    }

    fn bytes(&self) -> Vec<u8> {
        self.all().iter().flat_map(|line| format!("{line}\n").into_bytes()).collect()
    }

    fn put(&self, sys: &Modify, bytes: Vec<u8>) -> Result<()> {
        writing::put(sys, &paths::resolve(&self.path), &Content::Bytes(bytes), &Access::default())
            .map(drop)
    }

    fn report(&self, verb: &str) -> String {
        format!("{verb} {} lines to \"{}\"", self.all().len(), self.path)
    }
}

/// Adds lines to the end of a file.
#[function(example = "file.append /etc/modules i2c-dev")]
pub fn append(_sys: &Modify, #[arg(group)] given: Lines) -> Result<String> {
    // In place and in one write, since it may be a log that others have open.
    let append = || -> io::Result<()> {
        let mut file = OpenOptions::new().read(true).append(true).open(&given.path)?;
        let (mut last, mut bytes) = ([b'\n'], given.bytes());
        if let Some(place) = file.metadata()?.len().checked_sub(1) {
            file.read_at(&mut last, place)?;
        }
        bytes.splice(..0, (last != [b'\n']).then_some(b'\n'));
        file.write_all(&bytes)?;
        sync(&file)
    };
    append().with_context(|| format!("cannot append to {}", given.path))?;
    Ok(given.report("Wrote"))
}

/// Adds lines to the start of a file.
#[function(example = "file.prepend /etc/motd 'Managed by Salt'")]
pub fn prepend(sys: &Modify, #[arg(group)] given: Lines) -> Result<String> {
    let old = if given.path.exists() { read_whole(&given.path)? } else { Vec::new() };
    given.put(sys, [given.bytes(), old].concat())?;
    Ok(given.report("Prepended"))
}

/// Makes these lines the whole of a file.
#[function(example = "file.write /sys/class/leds/ACT/trigger none")]
pub fn write(sys: &Modify, #[arg(group)] given: Lines) -> Result<String> {
    given.put(sys, given.bytes())?;
    Ok(given.report("Wrote"))
}

/// The diff, or only whether there is one.
fn outcome(document: &Document, edited: &str, show_changes: bool) -> Value {
    match (show_changes, edited != document.text) {
        (true, true) => document.diff(edited).into(),
        (true, false) => "".into(),
        (false, is_changed) => is_changed.into(),
    }
}

/// Replaces what a regular expression matches in a file, and returns the diff.
#[function(example = "file.replace /etc/ssh/sshd_config pattern='^#?Port .*' repl='Port 2222'")]
pub fn replace(
    sys: &Modify,
    path: Name,
    #[arg(group)] replacement: Replacement,
    #[arg(default = ".bak")] backup: Suffix,
    #[arg(default = false)] dry_run: bool,
    #[arg(default = false)] search_only: bool,
    #[arg(default = true)] show_changes: bool,
    #[arg(default = false)] ignore_if_missing: bool,
    /// Writes in place, so that hard links and mounts of the file follow. A power cut can tear it.
    #[arg(default = false)]
    preserve_inode: bool,
) -> Result<Value> {
    if ignore_if_missing && !path.exists() {
        return Ok(false.into());
    }
    let document = Document::open(&path)?;
    if search_only {
        return replacement.is_found(&document.text).map(Value::from);
    }
    let edited = replacement.apply(&document.text)?;
    if edited != document.text && !dry_run {
        let save = if preserve_inode { Document::save_in_place } else { Document::save };
        save(&document, sys, &edited, &backup)?;
        backup.keep_link(sys, &path)?;
    }
    Ok(outcome(&document, &edited, show_changes))
}

/// Adds, replaces or deletes a line of a file. Returns the diff, or `False`.
#[function(example = "file.line /etc/hosts mode=delete match=old-name")]
pub fn line(
    sys: &Modify,
    path: Name,
    #[arg(group)] edit: LineEdit,
    #[arg(default = true)] show_changes: bool,
    #[arg(default = false)] backup: bool,
    /// A missing file is no error.
    #[arg(default = false)]
    quiet: bool,
) -> Result<Value> {
    match path.is_file() {
        false if quiet => return Ok(false.into()),
        false => bail!("File \"{path}\" does not exists or is not a file."),
        true => {}
    }
    let document = Document::open(&path)?;
    let edited = edit.apply(&document.text)?;
    if edited != document.text && !sys.option::<bool>("test")? {
        document.save(sys, &edited, &if backup { Suffix::dated() } else { Suffix::NONE })?;
    }
    Ok(outcome(&document, &edited, show_changes && edited != document.text))
}

/// Replaces the text between two marker lines, and returns the diff.
#[function(
    example = "file.blockreplace /etc/hosts '# start' '# end' '192.0.2.7 pump' append_newline=True"
)]
pub fn blockreplace(
    sys: &Modify,
    path: Name,
    #[arg(group)] block: Block,
    #[arg(default = ".bak")] backup: Suffix,
    #[arg(default = false)] dry_run: bool,
    #[arg(default = true)] show_changes: bool,
    #[arg(default = false)] append_newline: Option<bool>,
) -> Result<Value> {
    let document = Document::open(&path)?;
    let edited = block.apply(&document.text, append_newline)?;
    if edited != document.text && !dry_run {
        document.save(sys, &edited, &backup)?;
    }
    Ok(outcome(&document, &edited, show_changes))
}

/// `file.comment`, or if `cmnt` is off `file.uncomment`.
#[function(example = "file.comment_line /etc/fstab ^/swapfile")]
pub fn comment_line(
    sys: &Modify,
    path: Name,
    #[arg(group)] edit: Commenting,
    #[arg(default = true)] cmnt: bool,
    #[arg(default = ".bak")] backup: Suffix,
) -> Result<Value> {
    let document = Document::open(&path)?;
    let edited = edit.apply(&document.text, cmnt)?;
    if edited.lines_before.is_empty() {
        return Ok(false.into());
    }
    document.save(sys, &edited.text, &backup)?;
    Ok(diff::unified(&encode(&edited.lines_before), &encode(&edited.lines_after)).into())
}

/// Puts a comment sign before the lines that match. Returns their diff, or `False`.
#[function(example = "file.comment /etc/fstab ^/swapfile")]
pub fn comment(
    sys: &Modify,
    path: Name,
    #[arg(group)] edit: Commenting,
    #[arg(default = ".bak")] backup: Suffix,
) -> Result<Value> {
    comment_line(sys, path, edit, true, backup)
}

/// Takes the comment sign from the lines that match. Returns their diff, or `False`.
#[function(example = "file.uncomment /etc/locale.gen en_GB.UTF-8")]
pub fn uncomment(
    sys: &Modify,
    path: Name,
    #[arg(group)] edit: Commenting,
    #[arg(default = ".bak")] backup: Suffix,
) -> Result<Value> {
    comment_line(sys, path, edit, false, backup)
}
