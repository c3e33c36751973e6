//! Functions that look at files.

use std::fs::Metadata;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use pinch_sdk::glob;
use pinch_sdk::prelude::*;
use pinch_sdk::process::split_words;

use super::{report, require_absolute};
use crate::access::{Mode, group_name, metadata, user_name};
use crate::content::read_whole;
use crate::digest::{self, Digest};
use crate::path::{self as paths, Name};
use crate::source::{Download, Source};
use crate::times::fractional;
use crate::tree;

/// Tells whether a path leads to a regular file.
#[function(example = "file.file_exists /boot/config.txt")]
pub fn file_exists(path: Name) -> bool {
    path.is_file()
}

/// Tells whether a path leads to a folder.
#[function(example = "file.directory_exists /boot/firmware")]
pub fn directory_exists(path: Name) -> bool {
    path.is_dir()
}

/// Tells whether a path is a symbolic link.
#[function(example = "file.is_link /etc/resolv.conf")]
pub fn is_link(
    path: Name,
    /// Asks the folder rather than the path, which may be a mount that hangs.
    #[arg(default = false)]
    nostat: bool,
) -> Result<bool> {
    if !nostat {
        return Ok(path.is_symlink());
    }
    let (folder, name) = (path.folder(), paths::basename(path.as_str()));
    let entries = Path::new(".").join(&*folder).read_dir();
    let mut entries = entries.with_context(|| format!("cannot list {folder}"))?.flatten();
    let entry = entries.find(|entry| entry.file_name() == name);
    Ok(entry.is_some_and(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink())))
}

/// Tells whether any path fits a glob.
#[function(example = "file.path_exists_glob '/dev/ttyUSB*'")]
pub fn path_exists_glob(sys: &Inspect, path: Name) -> Result<bool> {
    Ok(!expand(sys, &path)?.is_empty())
}

/// Runs `grep`, and returns its `pid`, `retcode`, `stdout` and `stderr`.
#[function(example = "file.grep '/etc/*.conf' swap -- -i")]
pub fn grep(
    sys: &Inspect,
    /// A file, or a glob.
    path: Name,
    pattern: String,
    /// Options of `grep`, a word each.
    #[arg(rest)]
    opts: Vec<String>,
) -> Result<Map> {
    let mut command = Command::new("grep");
    for option in &opts {
        let words = split_words(option)?;
        if words.len() > 1 {
            return Err(Error::invalid(format!(
                "Passing multiple command line arguments in a single string is not supported, please pass the following arguments separately: {option}"
            )));
        }
        command = command.args(words.iter().filter(|word| *word != "--"));
    }
    let mut files = expand(sys, &path)?;
    files.sort();
    if files.is_empty() {
        files.push(path.as_str().into());
    }
    let output = sys.probe(command.args(["-e", &pattern, "--"]).args(files))?;
    Ok(report(sys, &output))
}

/// The paths that fit a glob.
pub fn expand(sys: &Inspect, path: &Name) -> Result<Vec<PathBuf>> {
    let mut found = vec![PathBuf::from(if path.is_absolute() { "/" } else { "." })];
    for step in path.as_str().split('/') {
        if !glob::is_pattern(step) {
            found.iter_mut().for_each(|path| path.push(step));
            continue;
        }
        sys.check_cancelled()?;
        let entries = found.iter().flat_map(|folder| folder.read_dir()).flatten().flatten();
        let fits = |name: &str| {
            glob::matches(step, name) && (step.starts_with('.') || !name.starts_with('.'))
        };
        found = entries
            .filter(|entry| fits(&entry.file_name().to_string_lossy()))
            .map(|entry| entry.path())
            .collect();
    }
    found.retain(|candidate| !path.as_str().is_empty() && paths::is_taken(candidate));
    Ok(found)
}

/// Returns a file's content, of at most 16 MiB.
#[function(example = "file.read /etc/hostname")]
pub fn read(path: PathBuf, #[arg(default = false)] binary: bool) -> Result<Value> {
    let bytes = read_whole(&path)?;
    if binary {
        return Ok(Value::Bytes(bytes));
    }
    String::from_utf8(bytes)
        .map(Value::Str)
        .with_context(|| format!("cannot read {}", path.display()))
}

/// Returns the target of a symbolic link.
#[function(example = "file.readlink /etc/localtime")]
pub fn readlink(path: Name, #[arg(default = false)] canonicalize: bool) -> Result<PathBuf> {
    require_absolute(&path, &format!("Path to link must be absolute: {path}"))?;
    let target = path
        .read_link()
        .map_err(|_| Error::invalid(format!("A valid link was not specified: {path}")))?;
    Ok(if canonicalize { paths::resolve(&path) } else { target })
}

/// Lists a folder, with `.` and `..`.
#[function(example = "file.readdir /boot")]
pub fn readdir(sys: &Inspect, path: Name) -> Result<Value> {
    require_absolute(&path, "Dir path must be absolute.")?;
    if !path.is_dir() {
        return Err(Error::invalid(format!("A valid directory was not specified: {path}")));
    }
    let entries = tree::walk(sys, &path, Some(1))?;
    let names = entries.iter().filter_map(|entry| entry.path.file_name()).map(Path::new);
    Ok([".", ".."].map(Path::new).into_iter().chain(names).collect())
}

/// Tells whether the agent finds (`f`) a path, or may read (`r`), write (`w`) or run (`x`) it.
#[function(example = "file.access /usr/bin/vcgencmd x")]
pub fn access(path: Name, mode: String) -> Result<bool> {
    use rustix::fs::Access;
    require_absolute(&path, "Path to link must be absolute.")?;
    let wanted = match mode.as_str() {
        "f" | "0" => Access::EXISTS,
        "r" | "4" => Access::READ_OK,
        "w" | "2" => Access::WRITE_OK,
        "x" | "1" => Access::EXEC_OK,
        _ => return Err(Error::invalid("Invalid mode specified.")),
    };
    Ok(rustix::fs::access(&*path, wanted).is_ok())
}

#[derive(ArgumentGroup)]
pub struct Subject {
    path: Name,
    #[arg(default = true)]
    follow_symlinks: bool,
}

impl Subject {
    fn metadata(&self) -> Result<Metadata> {
        metadata(&self.path, self.follow_symlinks)
    }
}

/// Returns a file's mode, such as `0644`.
#[function(example = "file.get_mode /etc/shadow")]
pub fn get_mode(#[arg(group)] file: Subject) -> Result<Mode> {
    Ok(Mode::of(&file.metadata()?))
}

/// Returns the name of a file's owner.
#[function(example = "file.get_user /etc/shadow")]
pub fn get_user(#[arg(group)] file: Subject) -> Result<Value> {
    user_name(file.metadata()?.uid())
}

/// Returns the name of a file's group.
#[function(example = "file.get_group /etc/shadow")]
pub fn get_group(#[arg(group)] file: Subject) -> Result<Value> {
    group_name(file.metadata()?.gid())
}

/// Returns the number of a file's owner.
#[function(example = "file.get_uid /etc/shadow")]
pub fn get_uid(#[arg(group)] file: Subject) -> Result<u32> {
    Ok(file.metadata()?.uid())
}

/// Returns the number of a file's group.
#[function(example = "file.get_gid /etc/shadow")]
pub fn get_gid(#[arg(group)] file: Subject) -> Result<u32> {
    Ok(file.metadata()?.gid())
}

/// Returns a file's type, size, owner, mode and times, and with `hash_type` its checksum.
#[function(example = "file.stats /etc/hosts")]
pub fn stats(
    sys: &Inspect,
    path: Name,
    hash_type: Option<String>,
    #[arg(default = true)] follow_symlinks: bool,
) -> Result<Map> {
    let found = metadata(&path, follow_symlinks)?;
    let mut stats = map! {
        "inode" => found.ino(),
        "uid" => found.uid(),
        "gid" => found.gid(),
        "group" => group_name(found.gid())?,
        "user" => user_name(found.uid())?,
        "atime" => fractional(found.atime(), found.atime_nsec()),
        "mtime" => fractional(found.mtime(), found.mtime_nsec()),
        "ctime" => fractional(found.ctime(), found.ctime_nsec()),
        "size" => found.size(),
        "mode" => Mode::of(&found),
    };
    if let Some(kind) = hash_type {
        stats.insert("sum", digest::of_file(sys, &path, &kind)?);
    }
    let kind = found.file_type();
    let kinds = [
        (kind.is_dir(), "dir"),
        (kind.is_char_device(), "char"),
        (kind.is_block_device(), "block"),
        (kind.is_symlink(), "link"),
        (kind.is_fifo(), "pipe"),
        (kind.is_socket(), "socket"),
    ];
    stats
        .insert("type", kinds.into_iter().find(|(fits, _)| *fits).map_or("file", |(_, name)| name));
    stats.insert(
        "target",
        if follow_symlinks {
            paths::resolve(&path)
        } else {
            paths::normalize(path.as_str()).into()
        },
    );
    Ok(stats)
}

/// Returns a file's checksum: `md5`, `sha1`, `sha224`, `sha256`, `sha384` or `sha512`.
#[function(example = "file.get_hash /boot/kernel8.img")]
pub fn get_hash(
    sys: &Inspect,
    path: Name,
    #[arg(default = "sha256")] form: String,
    /// Makes no difference.
    _chunk_size: Option<usize>,
) -> Result<String> {
    digest::of_file(sys, &path, &form)
}

/// As `file.get_hash`, but returns `File not found` where that fails.
#[function(example = "file.get_sum /boot/kernel8.img")]
pub fn get_sum(
    sys: &Inspect,
    path: Name,
    #[arg(default = "sha256")] form: String,
) -> Result<String> {
    if path.is_file() { digest::of_file(sys, &path, &form) } else { Ok("File not found".into()) }
}

/// Tells whether a file has a checksum, given as `HEX`, `KIND=HEX` or `KIND:HEX`.
#[function(example = "file.check_hash /etc/motd md5=d41d8cd98f00b204e9800998ecf8427e")]
pub fn check_hash(sys: &Inspect, path: Name, file_hash: String) -> Result<bool> {
    let named = file_hash
        .split_once([':', '='])
        .map(|(kind, hex)| Digest { kind: kind.into(), hex: hex.to_ascii_lowercase() });
    let expected = named.or_else(|| Digest::from_hex(&file_hash)).ok_or_else(|| {
        Error::invalid(format!(
            "Hash {file_hash} (length: {}) could not be matched to a supported hash type. The supported hash types and lengths are: {}",
            file_hash.len(),
            digest::supported()
        ))
    })?;
    expected.matches(sys, &path)
}

/// Returns the `hash_type` and `hsum` that a state's `source_hash` stands for.
#[function(example = "file.get_source_sum source=app.tar source_hash=salt://SHA256SUMS")]
pub fn get_source_sum(
    sys: &Inspect,
    #[arg(default = "")] file_name: String,
    #[arg(default = "")] source: String,
    source_hash: String,
    source_hash_name: Option<String>,
    #[arg(default = "base")] saltenv: String,
    #[arg(default = true)] verify_ssl: bool,
) -> Result<Map> {
    let (source, how) = (Source::new(&source, &saltenv), Download { verify_ssl, use_etag: false });
    Ok(source
        .expected_digest(sys, &source_hash, source_hash_name.as_deref(), &file_name, how)?
        .to_map())
}
