//! `cmdline.txt`: the kernel's parameters, on one line.

use pinch_sdk::prelude::*;

use crate::boot_file::{BootFile, Edit, check_text, on_partition};
use crate::config::Config;

/// A 32-bit kernel takes no more.
const LONGEST_LINE: usize = 1023;
/// The system does not start if one of these is wrong.
const VITAL: [&str; 7] =
    ["root", "rootfstype", "rootflags", "nfsroot", "cryptdevice", "init", "rootwait"];
/// Parameters that add up, each with what ends the part of its value that tells it from the others.
const REPEATED: [(&str, char); 4] =
    [("console", ','), ("video", ':'), ("cgroup_enable", ' '), ("cgroup_disable", ' ')];

pub struct Cmdline {
    file: BootFile,
    original: Vec<String>,
    pub parameters: Vec<String>,
    /// From `--` on, words are for init.
    for_init: Vec<String>,
}

impl Cmdline {
    /// `name` is that of a file on the boot partition, or else `config` tells.
    pub fn read(config: &Config, name: Option<&str>) -> Result<Self> {
        let doubt = config.doubt_about("cmdline").or_else(|| config.doubt_about("os_prefix"));
        let file = BootFile::read(match (name, doubt) {
            (Some(name), _) => on_partition(config.folder, name)?,
            (None, None) => config.os_file(config.setting("cmdline").unwrap_or("cmdline.txt"))?,
            (None, Some(place)) => {
                bail!(
                    "{place}: only the firmware can tell which command line it reads. Pass `file`"
                )
            }
        })?;
        let path = &file.path;
        if let Some(extra) = file.lines.iter().skip(1).position(|it| !it.trim_ascii().is_empty()) {
            bail!(
                "{path}:{}: the firmware reads only the first line. Join or remove this one",
                extra + 2
            );
        }
        let mut parameters = words(file.lines.first().map_or("", String::as_str)).context(path)?;
        if parameters.is_empty() {
            bail!("{path} is missing or empty, and a new one would not name the root file system");
        }
        let end = parameters.iter().position(|word| word == "--").unwrap_or(parameters.len());
        let for_init = parameters.split_off(end);
        Ok(Self { file, original: parameters.clone(), parameters, for_init })
    }

    pub fn into_edit(mut self, force: bool) -> Result<Edit> {
        if self.parameters == self.original {
            return Ok(Edit::default());
        }
        for vital in VITAL.into_iter().filter(|_| !force) {
            let is_it = |word: &&String| split(word).0 == vital;
            let old = self.original.iter().filter(is_it);
            // Adding this one does no harm.
            let is_harmless = vital == "rootwait" && old.clone().next().is_none();
            if !is_harmless && !old.eq(self.parameters.iter().filter(is_it)) {
                bail!(
                    "the system may not start if {vital} is changed. Pass `force: True` to do it"
                );
            }
        }
        self.parameters.append(&mut self.for_init);
        let line = self.parameters.join(" ");
        let old = &self.file.lines[0];
        let (content, end) = old.split_at(old.trim_ascii_end().len());
        if line.is_empty() || line.len() > LONGEST_LINE.max(content.len()) {
            bail!(
                "the line would have {} characters, and must have 1 to {LONGEST_LINE}",
                line.len()
            );
        }
        self.file.lines = vec![line + end];
        Ok(Edit { files: vec![self.file], ..Edit::default() })
    }
}

/// Splits at spaces that are outside double quotes.
fn words(line: &str) -> Result<Vec<String>> {
    let mut is_quoted = false;
    let pieces = line.split(|it: char| {
        is_quoted ^= it == '"';
        !is_quoted && it.is_ascii_whitespace()
    });
    let words = pieces.filter(|word| !word.is_empty()).map(str::to_owned).collect();
    if is_quoted {
        bail!("a quote is not closed");
    }
    Ok(words)
}

/// A word's name and value, as the kernel takes them: `-` is `_` in a name, and quotes go.
pub fn split(word: &str) -> (String, Option<String>) {
    let word = word.replace('"', "");
    let (name, value) = word.split_once('=').map_or((&*word, None), |(name, it)| (name, Some(it)));
    (name.replace('-', "_"), value.map(str::to_owned))
}

/// The word that a state's arguments stand for.
fn word(name: &str, value: Option<Value>) -> Result<String> {
    let (name, value) = match (name.split_once('='), value) {
        (Some(_), Some(_)) => return Err(Error::invalid("both name and value have a value")),
        (Some((name, value)), None) => (name, Some(value.to_owned())),
        (None, Some(Value::Bool(_))) => {
            return Err(Error::invalid("YAML made the value True or False: put it in quotes"));
        }
        (None, value) => (name, value.map(Value::parse::<String>).transpose()?),
    };
    check_text("a name", name, " \"")?;
    if name.is_empty() || name == "--" {
        return Err(Error::invalid(format!("'{name}' is not the name of a parameter")));
    }
    let Some(value) = value else { return Ok(name.to_owned()) };
    check_text("a value", &value, "\"")?;
    let quote = if value.contains(' ') { "\"" } else { "" };
    Ok(format!("{name}={quote}{value}{quote}"))
}

#[derive(ArgumentGroup)]
pub struct Options {
    /// Allows a change to `root`, `rootfstype`, `rootflags`, `rootwait`, `nfsroot`, `cryptdevice`
    /// or `init`, after which the system may not start.
    #[arg(keyword, default = false)]
    force: bool,
    /// A file on the boot partition, in place of the one that `config.txt` leads to.
    #[arg(keyword)]
    file: Option<String>,
}

/// Returns the kernel parameters in `cmdline.txt`, which the next boot will use.
#[function(example = "raspberrypi.cmdline")]
pub fn cmdline(
    /// A file on the boot partition, in place of the one that `config.txt` leads to.
    file: Option<String>,
) -> Result<Vec<String>> {
    Ok(Cmdline::read(&Config::for_this_board()?, file.as_deref())?.parameters)
}

/// Puts a kernel parameter in `cmdline.txt`.
#[state(example = "consoleblank: {raspberrypi.cmdline_present: [value: 0]}")]
pub fn cmdline_present(
    _sys: &Inspect,
    /// The parameter, or `parameter=value`.
    name: String,
    /// Leave it out for a parameter such as `quiet`.
    value: Option<Value>,
    /// Adds it beside those of its name that have other values, in place of replacing them. That is
    /// always so for `cgroup_enable` and `cgroup_disable`, and for `console` and `video` on
    /// different devices.
    #[arg(default = false)]
    repeat: bool,
    #[arg(group)] options: Options,
) -> Result<Plan> {
    let word = word(&name, value)?;
    let wanted = split(&word);
    let end = REPEATED.iter().find(|(name, _)| *name == wanted.0).map(|(_, end)| *end);
    let device = |value: &Option<String>| Some(value.as_ref()?.split(end?).next()?.to_owned());
    let mut cmdline = Cmdline::read(&Config::for_this_board()?, options.file.as_deref())?;
    let mut is_placed = false;
    cmdline.parameters.retain_mut(|theirs| {
        let found = split(theirs);
        if found != wanted {
            if repeat || found.0 != wanted.0 || device(&found.1) != device(&wanted.1) {
                return true;
            }
            theirs.clone_from(&word);
        }
        !std::mem::replace(&mut is_placed, true)
    });
    cmdline.parameters.extend((!is_placed).then(|| word.clone()));
    cmdline.into_edit(options.force)?.plan(&word, "on the kernel's command line")
}

/// Removes a kernel parameter from `cmdline.txt`.
#[state(example = "quiet: {raspberrypi.cmdline_absent: []}")]
pub fn cmdline_absent(
    _sys: &Inspect,
    /// The parameter, or `parameter=value`.
    name: String,
    /// Removes it only where it has this value.
    value: Option<Value>,
    #[arg(group)] options: Options,
) -> Result<Plan> {
    let word = word(&name, value)?;
    let (name, value) = split(&word);
    let mut cmdline = Cmdline::read(&Config::for_this_board()?, options.file.as_deref())?;
    cmdline.parameters.retain(|theirs| {
        let found = split(theirs);
        found.0 != name || value.is_some() && found.1 != value
    });
    cmdline.into_edit(options.force)?.plan(&word, "off the kernel's command line")
}
