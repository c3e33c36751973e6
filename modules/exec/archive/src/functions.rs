//! The functions that list and unpack, and those that run `tar` and `gzip`.

use std::path::{Path, PathBuf};

use pinch_sdk::fs::which;
use pinch_sdk::prelude::*;
use pinch_sdk::process::split_words;
use pinch_tooling::{Commas, command, home, lines, redact};

use crate::contents::{Contents, Name};
use crate::entry::shown;
use crate::formats::{Archive, Format};
use crate::packing::expand;
use crate::source::Source;
use crate::target::Target;
use crate::unpack::unpack;

#[derive(ArgumentGroup)]
pub struct Fetching {
    #[arg(default = "base")]
    saltenv: String,
    /// The checksum that a download must have.
    source_hash: Option<String>,
    #[arg(default = false)]
    use_etag: bool,
}

impl Fetching {
    fn fetch(&self, sys: &Inspect, name: &str) -> Result<(Source, PathBuf)> {
        let source = Source::new(name, &self.saltenv)?;
        let checksum = self.source_hash.as_ref().map(|hash| source.checksum(sys, hash, None));
        match source.fetch(sys, checksum.transpose()?.as_ref(), self.use_etag)? {
            Some(path) => Ok((source, path)),
            None => bail!("Failed to cache {}", redact(name)),
        }
    }
}

/// The `template` argument.
pub struct Template(bool);

impl FromValue for Template {
    const OPTIONAL: bool = true;

    fn from_value(value: Value) -> Result<Self> {
        if value.is_truthy() && value.as_str() != Some("jinja") {
            return Err(Error::invalid("Pinch supports only jinja"));
        }
        Ok(Self(value.is_truthy()))
    }
}

impl Template {
    pub fn render(&self, sys: &Inspect, text: &str) -> Result<String> {
        if self.0 { sys.support("jinja.render", list![text])?.parse() } else { Ok(text.into()) }
    }

    /// Renders a folder. By default it is the home of `user`.
    pub fn folder(&self, sys: &Inspect, cwd: Option<&str>, user: Option<&str>) -> Result<PathBuf> {
        cwd.map_or_else(|| home(user), |cwd| Ok(self.render(sys, cwd)?.into()))
    }
}

#[derive(ArgumentGroup)]
pub struct Running {
    /// `jinja` renders the paths first.
    template: Template,
    /// The user to run as.
    runas: Option<String>,
}

/// The `trim_output` argument: how many names to return.
#[derive(Clone, Copy)]
pub struct Trim(pub Option<usize>);

impl FromValue for Trim {
    fn from_value(value: Value) -> Result<Self> {
        Ok(Self(match value {
            Value::Bool(true) => Some(100),
            _ if !value.is_truthy() => None,
            _ => Some(value.parse()?),
        }))
    }
}

impl Trim {
    pub fn with_note(self, mut names: Vec<String>) -> Vec<String> {
        if let Some(count) = self.0.filter(|count| names.len() > *count) {
            names.truncate(count);
            names.push(format!("List trimmed after {count} files."));
        }
        names
    }
}

/// Lists a tar or zip archive. The names of folders end with a slash.
#[function(example = "archive.list salt://app.tar.gz")]
pub fn list(
    sys: &Inspect,
    /// A path, or a `salt://`, `https://` or `http://` URL.
    name: String,
    /// `tar` or `zip`, if the name does not tell.
    archive_format: Option<String>,
    /// A command that prints a tar archive with a compression other than gzip, xz, zstd or bzip2.
    options: Option<String>,
    /// How many levels to leave out of each name.
    strip_components: Option<u16>,
    /// Removes the copy in the cache afterwards.
    #[arg(default = false)]
    clean: bool,
    /// Returns `dirs`, `files` and `links` apart, and those of the top level.
    #[arg(default = false)]
    verbose: bool,
    #[arg(group)] fetching: Fetching,
) -> Result<Value> {
    let (source, path) = fetching.fetch(sys, &name)?;
    let Some(format) = archive_format.as_deref().or(Format::guess(&source.path)) else {
        bail!("Unable to guess archive format, please pass an 'archive_format' argument.");
    };
    let Some(format) = Format::named(format)? else {
        bail!("Unsupported archive format '{format}'")
    };
    let archive = Archive { decompressor: options, ..Archive::new(path, format) };
    let contents = Contents::of(sys, &archive, strip_components.unwrap_or(0).into())?;
    if clean {
        source.discard(sys, &archive.path)?;
    }
    let texts = |names: &[Name]| names.iter().map(|name| shown(name)).collect::<Value>();
    if !verbose {
        let mut all = [contents.dirs, contents.files, contents.links].concat();
        all.sort_unstable();
        return Ok(texts(&all));
    }
    Ok(Value::Map(map! {
        "dirs" => texts(&contents.dirs),
        "files" => texts(&contents.files),
        "links" => texts(&contents.links),
        "top_level_dirs" => texts(&contents.top_dirs()),
        "top_level_files" => texts(&contents.top_files()),
        "top_level_links" => texts(&contents.top_links()),
    }))
}

/// Returns whether a zip archive needs a password.
#[function(example = "archive.is_encrypted salt://app.zip")]
pub fn is_encrypted(
    sys: &Inspect,
    name: String,
    /// Removes the copy in the cache afterwards.
    #[arg(default = false)]
    clean: bool,
    #[arg(group)] fetching: Fetching,
) -> Result<bool> {
    let (source, path) = fetching.fetch(sys, &name)?;
    let archive = Archive::new(path, Format::Zip);
    let is_encrypted = archive.is_encrypted()?;
    if clean {
        source.discard(sys, &archive.path)?;
    }
    Ok(is_encrypted)
}

/// Runs `tar`, and returns the lines that it printed.
#[function(example = "archive.tar czf /tmp/logs.tgz 'app/*.log' cwd=/var/log")]
pub fn tar(
    sys: &Modify,
    /// Options of `tar`, ending with `f`. Unless they include `P`, an archive with an entry that
    /// would leave `dest` is not extracted.
    options: String,
    tarfile: String,
    /// What to pack or extract: a list, or names with commas between them. They may be globs.
    sources: Commas,
    /// The folder to extract to.
    dest: Option<String>,
    cwd: Option<String>,
    #[arg(group)] running: Running,
) -> Result<Vec<String>> {
    let Running { template, runas } = running;
    let options = template.render(sys, &options)?;
    let mut words: Vec<_> = options.split_whitespace().map(String::from).collect();
    if words.is_empty() {
        return Err(Error::invalid("Tar options can not be empty"));
    }
    let cwd = template.folder(sys, cwd.as_deref(), runas.as_deref())?;
    let tarfile = template.render(sys, &tarfile)?;
    let dest = dest.map(|dest| template.render(sys, &dest)).transpose()?;
    if has_option(&words, 'x', "--extract") && !has_option(&words, 'P', "--absolute-names") {
        let archive = Archive::new(cwd.join(&tarfile), Format::Tar);
        // `tar` reads more kinds of archives, and gives its own account of a damaged one.
        if let Ok(contents) = Contents::of(sys, &archive, stripped_levels(&words)) {
            contents.check(&cwd.join(dest.as_deref().unwrap_or_default()))?;
        }
    }
    words.push(tarfile);
    words.extend(dest.into_iter().flat_map(|dest| ["-C".into(), dest]));
    let sources = expand(sys, &sources, &template, &cwd)?;
    let tar = command("tar", runas.as_deref(), Some(&cwd))?.args(words).arg("--").args(sources);
    printed(sys, tar)
}

/// The first word of tar's options needs no dash.
fn has_option(words: &[String], short: char, long: &str) -> bool {
    words.iter().enumerate().any(|(place, word)| match word.starts_with("--") {
        true => word == long,
        false => (place == 0 || word.starts_with('-')) && word.contains(short),
    })
}

/// The number after tar's `--strip-components`, which may be cut short.
pub fn stripped_levels(words: &[String]) -> usize {
    let levels = || {
        let place = words.iter().rposition(|word| word.starts_with("--strip"))?;
        let joined = words[place].split_once('=').map(|(_, count)| count);
        joined.or(words.get(place + 1).map(String::as_str))?.parse::<u16>().ok()
    };
    levels().unwrap_or(0).into()
}

/// Compresses a file with `gzip`, and returns the lines that it printed.
#[function(example = "archive.gzip /var/log/app.log options=-k")]
pub fn gzip(
    sys: &Modify,
    sourcefile: String,
    #[arg(group)] running: Running,
    /// Options of `gzip`.
    options: Option<String>,
) -> Result<Vec<String>> {
    run_on_file(sys, "gzip", &sourcefile, &running, options)
}

/// Decompresses a file with `gunzip`, and returns the lines that it printed.
#[function(example = "archive.gunzip /var/log/app.log.gz")]
pub fn gunzip(
    sys: &Modify,
    gzipfile: String,
    #[arg(group)] running: Running,
    /// Options of `gunzip`.
    options: Option<String>,
) -> Result<Vec<String>> {
    run_on_file(sys, "gunzip", &gzipfile, &running, options)
}

fn run_on_file(
    sys: &Modify,
    program: &str,
    file: &str,
    running: &Running,
    options: Option<String>,
) -> Result<Vec<String>> {
    let options = split_words(&options.unwrap_or_default())?;
    let command = command(program, running.runas.as_deref(), None)?.args(options);
    printed(sys, command.arg("--").arg(running.template.render(sys, file)?))
}

pub fn printed(sys: &Modify, command: Command) -> Result<Vec<String>> {
    let output = sys.run(command.merge_stderr())?;
    sys.set_retcode(output.retcode);
    Ok(lines(&output.stdout.text()))
}

pub fn require(program: &str) -> Result<()> {
    if which(program).is_none() {
        bail!("This takes the program {program}: install the package {program}");
    }
    Ok(())
}

#[derive(ArgumentGroup)]
pub struct Unzipping {
    zip_file: String,
    dest: String,
    /// Entries to leave out: a list, or names with commas between them.
    excludes: Commas,
    /// Options of the `unzip` program.
    options: Option<String>,
    #[arg(group)]
    running: Running,
    /// Returns only so many names. `True` is 100.
    #[arg(default = false)]
    trim_output: Trim,
    password: Option<String>,
}

impl Unzipping {
    /// The archive and the target, once it is known that no entry leaves that.
    fn checked(&self, sys: &Inspect) -> Result<(Archive, PathBuf)> {
        let Running { template, runas } = &self.running;
        let home = home(runas.as_deref())?;
        let dest = home.join(template.render(sys, &self.dest)?);
        let mut archive =
            Archive::new(home.join(template.render(sys, &self.zip_file)?), Format::Zip);
        archive.password = self.password.clone();
        Contents::of(sys, &archive, 0)?.check(&dest)?;
        Ok((archive, dest))
    }
}

/// Extracts a zip archive, and returns the names of its entries. No entry can leave `dest`.
///
/// With `runas` or `options`, this is `archive.cmd_unzip`, which then overwrites files.
#[function(example = "archive.unzip /tmp/app.zip /opt excludes=app/README")]
pub fn unzip(
    sys: &Modify,
    #[arg(group)] mut wanted: Unzipping,
    /// Gives files the modes that the archive has for them.
    #[arg(default = true)]
    extract_perms: bool,
) -> Result<Vec<String>> {
    if wanted.running.runas.is_some() || wanted.options.is_some() {
        wanted.options = Some(format!("-o {}", wanted.options.unwrap_or_default()));
        return cmd_unzip(sys, wanted);
    }
    let (archive, dest) = wanted.checked(sys)?;
    std::fs::create_dir_all(&dest).with_context(|| format!("cannot make {}", dest.display()))?;
    let names = unpack(sys, &archive, &dest, &wanted.excludes.0, extract_perms)?;
    Target::open(&dest)?.sync()?;
    Ok(wanted.trim_output.with_note(names))
}

/// Runs `unzip`, and returns the lines that it printed. No entry can leave `dest`.
///
/// Other users can see a `password` while it runs.
#[function(example = "archive.cmd_unzip /tmp/app.zip /opt options=-o")]
pub fn cmd_unzip(sys: &Modify, #[arg(group)] wanted: Unzipping) -> Result<Vec<String>> {
    let (archive, dest) = wanted.checked(sys)?;
    let options = split_words(wanted.options.as_deref().unwrap_or_default())?;
    let user = wanted.running.runas.as_deref();
    let printed = run_unzip(sys, &archive, &dest, &options, &wanted.excludes.0, user)?;
    Ok(wanted.trim_output.with_note(printed))
}

pub fn run_unzip(
    sys: &Modify,
    archive: &Archive,
    dest: &Path,
    options: &[String],
    excludes: &[String],
    user: Option<&str>,
) -> Result<Vec<String>> {
    require("unzip")?;
    let mut unzip = command("unzip", user, None)?;
    if let Some(password) = &archive.password {
        unzip = unzip.args(["-P", password]);
    }
    unzip = unzip.args(options).arg(&archive.path).arg("-d").arg(dest);
    let printed = printed(sys, unzip.args(excludes.first().map(|_| "-x")).args(excludes))?;
    if sys.retcode() != 0 { Err(Error::failed(printed.join("\n"))) } else { Ok(printed) }
}
