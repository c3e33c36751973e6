//! Functions that run `patch`, `sed`, `lsattr` and `chattr`, and the `sed` that needs none.

use std::path::PathBuf;

use pinch_regex::{Flags, Regex};
use pinch_sdk::fs::which;
use pinch_sdk::prelude::*;
use pinch_sdk::process::Captured;

use super::report;
use crate::access::Access;
use crate::backup::Suffix;
use crate::content::{Content, READ_LIMIT, read_whole};
use crate::document::Document;
use crate::patcher::{self, Words};
use crate::path::{self as paths, Name};
use crate::{edit, write};

/// Applies a patch to a file or a folder, and returns the `retcode` and output of `patch`.
#[function(example = "file.patch /opt/app /tmp/fix.patch options=-p1")]
pub fn patch(
    sys: &Modify,
    originalfile: PathBuf,
    patchfile: PathBuf,
    /// Options of `patch`.
    #[arg(default = "")]
    options: Words,
    #[arg(default = false)] dry_run: bool,
) -> Result<Map> {
    let Words(mut options) = options;
    // First, where no other option can take it for its value.
    options.splice(..0, dry_run.then(|| "--dry-run".into()));
    let output = sys.run(patcher::command(&originalfile, &Content::File(patchfile), &options)?)?;
    if !dry_run {
        patcher::sync(&originalfile);
    }
    Ok(report(sys, &output))
}

/// Makes a text fit between the slashes of a `sed` command.
fn escaped(text: &str, escape_all: bool) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        let is_special = character == '/' || escape_all && "^.[$()|*+?{".contains(character);
        escaped.extend(is_special.then_some('\\').into_iter().chain([character]));
    }
    escaped
}

fn address(limit: &str, escape_all: bool) -> String {
    if limit.is_empty() { String::new() } else { format!("/{}/ ", escaped(limit, escape_all)) }
}

#[derive(ArgumentGroup)]
pub struct Substitution {
    path: Name,
    /// A regular expression.
    before: String,
    after: String,
}

/// Replaces text with `sed`, and returns its `retcode` and output, or `False` if there is no file.
#[function(example = "file.sed /etc/default/app 'LEVEL=warn' 'LEVEL=info'")]
pub fn sed(
    sys: &Modify,
    #[arg(group)] edit: Substitution,
    /// A pattern that a line must match to be edited.
    #[arg(default = "")]
    limit: String,
    #[arg(default = ".bak")] backup: Suffix,
    #[arg(default = "-r -e")] options: Words,
    #[arg(default = "g")] flags: String,
    /// Takes the patterns as plain text.
    #[arg(default = false)]
    escape_all: bool,
    /// Edits the lines that `limit` does not match.
    #[arg(default = false)]
    negate_match: bool,
) -> Result<Value> {
    if !edit.path.exists() {
        return Ok(false.into());
    }
    let [before, after] = [&edit.before, &edit.after].map(|text| escaped(text, escape_all));
    let (lines, not) = (address(&limit, escape_all), if negate_match { "!" } else { "" });
    let script = format!("{lines}{not}s/{before}/{after}/{flags}");
    // As a filter, since `sed -i` neither syncs a file nor keeps a link to it.
    let command = Command::new("sed").args(options.0).arg(script).output_limit(2 * READ_LIMIT);
    let path = paths::resolve(&edit.path);
    let mut output = sys.run(command.stdin(read_whole(&path)?))?;
    if output.success() {
        output = output.checked()?;
        backup.keep_copy(sys, &path)?;
        let edited = Content::Bytes(std::mem::take(&mut output.stdout.bytes));
        write::put(sys, &path, &edited, &Access::default())?;
    }
    output.stdout = Captured::default();
    Ok(report(sys, &output).into())
}

/// Tells whether `sed` finds a regular expression in a file.
#[function(example = "file.sed_contains /etc/fstab '^/dev/sd'")]
pub fn sed_contains(
    sys: &Inspect,
    path: Name,
    text: String,
    /// A pattern that the line must match too.
    #[arg(default = "")]
    limit: String,
    #[arg(default = "g")] flags: String,
) -> Result<bool> {
    if !path.exists() {
        return Ok(false);
    }
    let script = format!("{}s/{}/$/p{flags}", address(&limit, false), escaped(&text, false));
    // The sandbox refuses the flags that write files and run commands.
    let command = Command::new("sed").args(["--sandbox", "-n", "-r", "-e", &script, "--"]);
    let output = sys.probe(command.arg(&*path))?;
    Ok(!output.stdout.bytes.is_empty() || output.checked().map(|_| false)?)
}

/// As `file.sed`, with a regular expression in Python's dialect.
#[function(example = "file.psed /etc/default/app 'LEVEL=\\w+' 'LEVEL=info'")]
pub fn psed(
    sys: &Modify,
    #[arg(group)] edit: Substitution,
    _limit: Unsupported,
    #[arg(default = ".bak")] backup: Suffix,
    /// `g` for every match, and the letters of Python's flags.
    #[arg(default = "gMS")]
    flags: String,
    /// Takes the pattern as plain text.
    #[arg(default = false)]
    escape_all: bool,
    /// Edits each line by itself.
    #[arg(default = false)]
    multi: bool,
) -> Result<()> {
    let mut chosen = Flags::NONE;
    for letter in flags.chars().filter(|letter| *letter != 'g') {
        chosen = chosen.with_if(Flags::from_name(&letter.to_string())?, true);
    }
    let regex = Regex::new(&escaped(&edit.before, escape_all), chosen)?;
    let document = Document::open(&edit.path)?;
    let parts = if multi { edit::lines(&document.text).collect() } else { vec![&*document.text] };
    let mut edited = String::new();
    for part in parts {
        edited += &regex.sub(&edit.after, part, usize::from(!flags.contains('g')))?.0;
    }
    document.save(sys, &edited, &backup)
}

const ATTRIBUTES: &str = "aAcCdDeijPsStTu";

/// Returns the attribute letters of a file, or of each file in a folder.
#[function(example = "file.lsattr /etc/resolv.conf")]
pub fn lsattr(sys: &Inspect, path: PathBuf) -> Result<Option<Map>> {
    let Some(program) = which("lsattr") else { return Ok(None) };
    if !path.exists() {
        let path = path.display();
        return Err(Error::invalid(format!("File or directory does not exist: {path}")));
    }
    // It fails for a file that cannot have attributes, which is just left out.
    let listing = sys.probe(Command::new(program).arg("--").arg(path))?.stdout.text();
    let entries = listing.lines().filter_map(|line| line.split_once(' ')).map(|(letters, file)| {
        let letters = letters.chars().filter(|letter| ATTRIBUTES.contains(*letter));
        (file, letters.map(String::from).collect::<Value>())
    });
    Ok(Some(entries.collect()))
}

/// Adds or removes attributes of files, and tells whether that worked.
#[function(example = "file.chattr /etc/resolv.conf operator=add attributes=i")]
pub fn chattr(
    sys: &Modify,
    #[arg(rest)] files: Vec<PathBuf>,
    /// `add` or `remove`.
    #[arg(keyword)]
    operator: Option<String>,
    /// Letters out of `aAcCdDeijPsStTu`.
    #[arg(keyword)]
    attributes: Option<String>,
    /// Letters out of `RVf`, as options of `chattr`.
    #[arg(keyword)]
    flags: Option<String>,
    /// The generation number to give the files.
    #[arg(keyword)]
    version: Option<String>,
) -> Result<bool> {
    let sign = match operator.as_deref() {
        Some("add") => '+',
        Some("remove") => '-',
        _ => {
            return Err(Error::invalid(
                "Need an operator: 'add' or 'remove' to modify attributes.",
            ));
        }
    };
    let Some(attributes) = attributes else {
        return Err(Error::invalid(format!("Need attributes: [{ATTRIBUTES}]")));
    };
    let command = Command::new("chattr")
        .arg(format!("{sign}{attributes}"))
        .args(flags.map(|flags| format!("-{flags}")))
        .args(version.iter().flat_map(|version| ["-v", version]));
    let output = sys.run(command.arg("--").args(files))?;
    sys.set_retcode(output.retcode);
    Ok(output.checked().inspect_err(|error| sys.warn(&error.message)).is_ok())
}
