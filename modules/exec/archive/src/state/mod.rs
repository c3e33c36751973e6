//! The `archive.extracted` state: its arguments, and the way to a file that can be inspected.

mod extraction;
mod ownership;
mod records;

use std::path::{Component, Path, PathBuf};

use extraction::Job;
use ownership::Ownership;
use pinch_sdk::prelude::*;
use pinch_sdk::process::split_words;
use pinch_tooling::{Commas, discreet};
use records::Records;

use crate::formats::Format;
use crate::functions::Trim;
use crate::source::Source;

#[derive(ArgumentGroup)]
pub struct Wanted {
    /// A path, or a `salt://`, `https://` or `http://` URL. Of a list, the first that exists.
    source: Value,
    /// A checksum, or the URL of a list of them. A source on the web needs one.
    source_hash: Option<String>,
    /// The entry to take from that list.
    source_hash_name: Option<String>,
    /// Extracts again when the archive has changed.
    #[arg(default = false)]
    source_hash_update: bool,
    /// With `source_hash_update`, looks no further if this `source_hash` was extracted before.
    #[arg(default = false)]
    skip_files_list_verify: bool,
    #[arg(default = false)]
    skip_verify: bool,
    /// That of a zip archive.
    password: Option<String>,
    /// Options for the `tar` or `unzip` program, which then does the extracting.
    options: Option<String>,
    /// A command that prints a tar archive with a compression other than gzip, xz, zstd or bzip2.
    list_options: Option<String>,
    /// Removes what is of another type than its entry, such as a file where a folder belongs.
    #[arg(default = false)]
    force: bool,
    /// Extracts at every run.
    #[arg(default = false)]
    overwrite: bool,
    /// Before extracting, removes the archive's top-level folders and files.
    #[arg(default = false)]
    clean: bool,
    /// Before extracting, removes all of `name`.
    #[arg(default = false)]
    clean_parent: bool,
    /// The owner of all that is in the archive's top-level folders and files.
    user: Option<String>,
    group: Option<String>,
    /// Nothing is done if this path exists.
    if_missing: Option<PathBuf>,
    /// Reports only so many names. `True` is 100.
    #[arg(default = false)]
    trim_output: Trim,
    /// Extracts a zip archive with the `unzip` program.
    use_cmd_unzip: Option<bool>,
    /// Gives files the modes that a zip archive has for them.
    #[arg(default = true)]
    extract_perms: bool,
    /// Refuses an archive that has more than one folder at its top level.
    #[arg(default = true)]
    enforce_toplevel: bool,
    /// The path below `name` that gets `user` and `group`, in place of the top level.
    enforce_ownership_on: Option<PathBuf>,
    /// `tar` or `zip`, if the source's name does not tell.
    archive_format: Option<String>,
    /// Lets the server say that the cached copy is current, in place of a `source_hash`.
    #[arg(default = false)]
    use_etag: bool,
    /// Not supported, nor are the other arguments for signatures.
    _signature: Unsupported,
    _source_hash_sig: Unsupported,
    _signed_by_any: Unsupported,
    _signed_by_all: Unsupported,
    _keyring: Unsupported,
    _gnupghome: Unsupported,
    _sig_backend: Option<String>,
    /// `False` removes a download from the cache afterwards.
    #[arg(keyword)]
    keep_source: Option<bool>,
    /// An older name of `keep_source`.
    #[arg(keyword)]
    keep: Option<bool>,
    /// Entries of a zip archive to leave out.
    #[arg(keyword)]
    excludes: Commas,
}

/// Extracts a tar or zip archive, unless all its entries are there.
///
/// An archive with an entry that would leave `name` is refused before anything is written. An
/// extraction that was cut short is done again at the next run. xz, zstd and bzip2 need their
/// programs.
#[state(example = "/opt: {archive.extracted: [source: salt://app.tar.gz, user: pi]}")]
pub fn extracted(
    sys: &Inspect,
    /// The folder to extract to.
    name: String,
    #[arg(group)] wanted: Wanted,
) -> Result<Plan> {
    discreet(&name, plan(sys, &name, wanted))
}

fn plan(sys: &Inspect, name: &str, mut wanted: Wanted) -> Result<Plan> {
    let target = check_paths(name, &wanted)?;
    let candidates = candidates(&wanted, &sys.saltenv()?)?;
    let records = Records::new(sys, &target, &candidates[0].0)?;
    if let Some(path) = wanted.if_missing.as_ref().filter(|path| path.exists())
        && !records.is_unfinished()
    {
        return Ok(Plan::keep(format!("Path {} exists", path.display())));
    }
    let ownership = Ownership::new(wanted.user.take(), wanted.group.take())?;
    let (source, checksum) = choose(sys, &wanted, candidates)?;
    let format = format_of(&wanted, &source)?;
    let options = wanted.options.as_deref().map(split_words).transpose()?;
    let job = Job { target, source, checksum, format, options, ownership, records, wanted };

    let url = &job.source.url;
    if job.wanted.skip_files_list_verify
        && !job.records.is_unfinished()
        && job.checksum.is_some()
        && job.records.last_checksum()?.as_deref() == job.expected_hex()
    {
        let comment = format!(
            "Archive {url} existing source sum is the same as the expected one and \
             skip_files_list_verify argument was set to True. Extraction is not needed"
        );
        return Ok(Plan::change(comment.clone(), |_| Ok(Done::new(comment))));
    }
    if job.source.is_local {
        let path = url.into();
        return job.plan(sys, path);
    }
    let comment = format!(
        "Archive {url} would be cached (if necessary) and checked to discover if extraction is needed"
    );
    Ok(Plan::change(comment, move |sys| {
        let path = match job.fetch(sys) {
            Ok(path) => path,
            Err(error) => {
                sys.check_cancelled()?;
                return Ok(Done {
                    extra: map! { "name" => job.source.url },
                    ..Done::failed(error.message)
                });
            }
        };
        let keeps_source = job.wanted.keep_source.or(job.wanted.keep).unwrap_or(true);
        let source = job.source.clone();
        let done = job.plan(sys, path.clone())?.apply(sys)?;
        if !keeps_source {
            source.discard(sys, &path)?;
        }
        Ok(done)
    }))
}

/// Returns the target, with a slash at its end.
fn check_paths(name: &str, wanted: &Wanted) -> Result<String> {
    if wanted.skip_files_list_verify && wanted.skip_verify {
        bail!("Only one of \"skip_files_list_verify\" and \"skip_verify\" can be set to True");
    }
    if !name.starts_with('/') {
        bail!("{name} is not an absolute path");
    }
    let name = name.trim_end_matches('/');
    if Path::new(name).is_file() {
        bail!("{name} exists and is not a directory");
    }
    let is_root =
        Path::new("/").join(name).canonicalize().is_ok_and(|real| real.parent().is_none());
    if is_root && wanted.clean_parent {
        bail!("'clean_parent' would remove the root folder");
    }
    let owned = &wanted.enforce_ownership_on;
    for (argument, path) in [("if_missing", &wanted.if_missing), ("enforce_ownership_on", owned)] {
        if path.as_ref().is_some_and(|path| path.is_relative()) {
            bail!("Value for '{argument}' is not an absolute path");
        }
    }
    let goes_up = |path: &Path| path.components().any(|step| step == Component::ParentDir);
    if owned.as_ref().is_some_and(|path| !path.strip_prefix(name).is_ok_and(|rest| !goes_up(rest)))
    {
        bail!("Value for 'enforce_ownership_on' must be within {name}/");
    }
    Ok(format!("{name}/"))
}

/// At least one source, each with its `source_hash`. An item may map a URL to its own.
fn candidates(wanted: &Wanted, saltenv: &str) -> Result<Vec<(Source, Option<String>)>> {
    if !wanted.source.is_truthy() {
        bail!("Invalid source \"{}\"", wanted.source);
    }
    let items = wanted.source.as_list().unwrap_or(std::slice::from_ref(&wanted.source));
    let read = |item: &Value| {
        let pair = item.as_map().and_then(|pair| pair.iter().next());
        let own = pair.map(|pair| pair.1).filter(|hash| hash.is_truthy()).map(Value::to_string);
        let hash = own.or(wanted.source_hash.clone()).filter(|hash| !hash.is_empty());
        Ok((Source::new(&pair.map_or(item, |pair| pair.0).to_string(), saltenv)?, hash))
    };
    items.iter().map(read).collect()
}

fn choose(
    sys: &Inspect,
    wanted: &Wanted,
    candidates: Vec<(Source, Option<String>)>,
) -> Result<(Source, Option<Map>)> {
    for (source, hash) in candidates {
        let hash = hash.filter(|_| !wanted.skip_verify);
        let entry = wanted.source_hash_name.as_deref();
        let checksum = hash.map(|hash| source.checksum(sys, &hash, entry)).transpose()?;
        if wanted.source.as_list().is_none() {
            if source.is_local && !Path::new(&source.url).is_file() {
                bail!("Source file '{}' does not exist", source.url);
            }
            return Ok((source, checksum));
        }
        match source.fetch(sys, checksum.as_ref(), wanted.use_etag) {
            Ok(Some(_)) => return Ok((source, checksum)),
            Ok(None) => {}
            // A mirror that is down is what the rest of the list is for.
            Err(error) if source.is_web() => {
                sys.check_cancelled()?;
                sys.warn(format!("Passing over the source {}: {error}", source.path));
            }
            Err(error) => return Err(error),
        }
    }
    bail!("none of the specified sources were found")
}

fn format_of(wanted: &Wanted, source: &Source) -> Result<Format> {
    let given = wanted.archive_format.as_deref().filter(|name| !name.is_empty());
    let Some(name) = given.or(Format::guess(&source.path)).map(str::to_ascii_lowercase) else {
        bail!(
            "Could not guess archive_format from the value of the 'source' argument. Please set \
             this archive_format to one of the following: tar, rar, zip"
        );
    };
    let Some(format) = Format::named(&name)? else {
        bail!(
            "Invalid archive_format '{name}'. Either set it to a supported value (tar, rar, zip) \
             or remove this argument and the archive format will be guessed based on file extension."
        );
    };
    let has_options = wanted.options.as_ref().is_some_and(|options| !options.is_empty());
    match format {
        Format::Zip if has_options && wanted.use_cmd_unzip == Some(false) => bail!(
            "'use_cmd_unzip' cannot be set to False if CLI options are being specified (via the \
             'options' argument). Either remove 'use_cmd_unzip', or set it to True."
        ),
        Format::Tar if wanted.password.is_some() => {
            bail!("The 'password' argument is only supported for zip archives")
        }
        Format::Tar if !wanted.excludes.0.is_empty() => {
            bail!("The 'excludes' argument is only supported for zip archives")
        }
        _ => Ok(format),
    }
}
