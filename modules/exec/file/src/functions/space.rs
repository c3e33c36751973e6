//! Functions on sizes, parts of files, and who has them open.

use std::collections::HashSet;
use std::fs::{self, File, OpenOptions};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use pinch_sdk::prelude::*;

use super::require_absolute;
use crate::content::READ_LIMIT;
use crate::path::Name;
use crate::times::fractional;
use crate::tree;

/// Returns what `lstat` says of a path, or an empty mapping if there is none.
#[function(example = "file.lstat /etc/localtime")]
pub fn lstat(path: Name) -> Result<Map> {
    require_absolute(&path, "Path to file must be absolute.")?;
    let Ok(found) = path.symlink_metadata() else { return Ok(Map::new()) };
    Ok(map! {
        "st_atime" => fractional(found.atime(), found.atime_nsec()),
        "st_ctime" => fractional(found.ctime(), found.ctime_nsec()),
        "st_gid" => found.gid(),
        "st_mode" => found.mode(),
        "st_mtime" => fractional(found.mtime(), found.mtime_nsec()),
        "st_nlink" => found.nlink(),
        "st_size" => found.size(),
        "st_uid" => found.uid(),
    })
}

/// Returns the size and free space of the file system that holds a path.
#[function(example = "file.statvfs /boot/firmware")]
pub fn statvfs(path: Name) -> Result<Map> {
    /// The kernel's mark that the flags are filled in, which the C library hides.
    const VALID: u64 = 0x20;
    require_absolute(&path, "File path must be absolute.")?;
    let found =
        rustix::fs::statvfs(&*path).with_context(|| format!("Could not statvfs '{path}'"))?;
    Ok(map! {
        "f_bavail" => found.f_bavail,
        "f_bfree" => found.f_bfree,
        "f_blocks" => found.f_blocks,
        "f_bsize" => found.f_bsize,
        "f_favail" => found.f_favail,
        "f_ffree" => found.f_ffree,
        "f_files" => found.f_files,
        "f_flag" => found.f_flag.bits() & !VALID,
        "f_frsize" => found.f_frsize,
        "f_namemax" => found.f_namemax,
    })
}

/// Returns the bytes in a file, or in all files below a folder. Each file counts once.
#[function(example = "file.diskusage /var/log")]
pub fn diskusage(sys: &Inspect, path: PathBuf) -> Result<u64> {
    let below = tree::walk(sys, &path, None)?.into_iter().map(|entry| entry.path);
    let (mut seen, mut total) = (HashSet::new(), 0u64);
    for found in below.chain([path]).filter_map(|path| path.metadata().ok()) {
        if !found.is_dir() && seen.insert((found.dev(), found.ino())) {
            total = total.saturating_add(found.size());
        }
    }
    Ok(total)
}

/// Returns up to `size` bytes of a file, at most 16 MiB, from `offset` on.
#[function(example = "file.seek_read /dev/mmcblk0 4 440")]
pub fn seek_read(path: Name, size: usize, offset: u64) -> Result<Value> {
    if size > READ_LIMIT {
        return Err(Error::invalid(format!("size is over the limit of {} MiB", READ_LIMIT >> 20)));
    }
    let mut bytes = vec![0; size];
    let read = File::open(&path).and_then(|file| file.read_at(&mut bytes, offset));
    bytes.truncate(read.with_context(|| format!("cannot read {path}"))?);
    Ok(Value::Bytes(bytes))
}

fn change_in_place(path: &Name, change: &dyn Fn(&File) -> io::Result<()>) -> Result<()> {
    let file = OpenOptions::new().write(true).open(path);
    let changed = file.and_then(|file| change(&file).and_then(|()| pinch_textfile::sync(&file)));
    changed.with_context(|| format!("cannot write {path}"))
}

/// Writes over a file from `offset` on, in place, and returns the number of bytes.
#[function(example = "file.seek_write /srv/data.img 'some data' 4096")]
pub fn seek_write(_sys: &Modify, path: Name, data: Value, offset: u64) -> Result<usize> {
    let bytes = data.as_bytes().ok_or_else(|| data.mismatch("text or bytes as data"))?;
    change_in_place(&path, &|file| file.write_all_at(bytes, offset)).map(|()| bytes.len())
}

/// Cuts a file to `length` bytes in place, or pads it with zeros.
#[function(example = "file.truncate /var/log/app.log 0")]
pub fn truncate(_sys: &Modify, path: Name, length: u64) -> Result<()> {
    change_in_place(&path, &|file| file.set_len(length))
}

/// Returns each file that is open or running, with the ids of its processes.
#[function(example = "file.open_files")]
pub fn open_files(
    sys: &Inspect,
    /// Returns each process with its files.
    #[arg(default = false)]
    by_pid: bool,
) -> Result<Map> {
    let mut all = Map::new();
    for process in fs::read_dir("/proc").context("cannot list /proc")?.flatten() {
        let Ok(pid) = process.file_name().to_string_lossy().parse::<u32>() else { continue };
        sys.check_cancelled()?;
        let files = files_of(&process.path());
        if by_pid {
            all.insert(pid, files);
            continue;
        }
        for file in files {
            if let Value::List(pids) = all.get_or_insert(file, list![]) {
                pids.push(pid.into());
            }
        }
    }
    Ok(all)
}

/// None of a process that has ended meanwhile.
fn files_of(process: &Path) -> Vec<PathBuf> {
    let descriptors = process.join("fd").read_dir().into_iter().flatten().flatten();
    let links = descriptors.map(|entry| entry.path()).chain([process.join("exe")]);
    let targets = links.filter_map(|link| link.read_link().ok());
    let mut files: Vec<_> = targets.filter(|file| file.is_absolute() && file.exists()).collect();
    files.sort();
    files.dedup();
    files
}
