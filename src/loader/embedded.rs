//! The standard modules inside a self-contained executable.
//!
//! They lie in a section that is never mapped and are read like any file, so they add nothing to
//! the agent's memory.

use std::fs::{DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use pinch_sdk::fs::StagedFile;
use pinch_sdk::{Context, Result, bail, trust};
use rustix::fs::{MemfdFlags, SealFlags, StatVfsMountFlags};

use super::elf::{self, Extent};
use super::file::{Kind, ModuleFile, Source};

// `MODULES` (kind, name, offset and length of each), `BUILD` (a hash of them all), and the section.
#[allow(unsafe_code)]
mod generated {
    include!(concat!(env!("OUT_DIR"), "/embedded.rs"));
}

pub fn modules() -> Vec<(Kind, &'static str, Result<Source>)> {
    if generated::MODULES.is_empty() {
        return Vec::new();
    }
    let section = std::env::current_exe()
        .and_then(File::open)
        .context("cannot open this program's own file")
        .and_then(|file| elf::section(&Extent::whole(Arc::new(file))?, ".pinch_modules"));
    let modules = generated::MODULES.iter().filter_map(|&(folder, name, offset, length)| {
        let kind = Kind::ALL.into_iter().find(|kind| kind.folder() == folder)?;
        let extent = section.clone().and_then(|section| section.part(offset, length));
        Some((kind, name, extent.map(Source::Embedded)))
    });
    modules.collect()
}

/// Where this build's modules are unpacked, beside those of others.
pub fn unpacked_folder(cache: &Path) -> PathBuf {
    cache.join("modules").join(generated::BUILD)
}

/// Gives the module a file of its own. On disk only the pages in use take memory, so that is
/// tried first.
pub fn unpack(
    module: &ModuleFile,
    object: &Extent,
    cache: &Path,
) -> Result<(File, Option<PathBuf>)> {
    let home = unpacked_folder(cache);
    let path = home.join(format!("{module}.so"));
    match to_disk(object, &home, &path) {
        Ok(file) => Ok((file, Some(path))),
        Err(error) => {
            log::debug!("{module} is loaded from memory: {error}");
            Ok((to_memory(module, object).context("cannot unpack it")?, None))
        }
    }
}

fn to_disk(object: &Extent, home: &Path, path: &Path) -> Result<File> {
    let folder = path.parent().unwrap_or(path);
    let failed = || format!("cannot write {}", path.display());
    DirBuilder::new().recursive(true).mode(0o755).create(folder).with_context(failed)?;
    trust::check(folder)?;
    // Tells the collector of another build that these are in use.
    static IN_USE: OnceLock<Option<File>> = OnceLock::new();
    IN_USE.get_or_init(|| File::open(home).ok().filter(|home| home.lock_shared().is_ok()));
    if rustix::fs::statvfs(folder).with_context(failed)?.f_flag.contains(StatVfsMountFlags::NOEXEC)
    {
        bail!("{} is mounted noexec", folder.display());
    }
    if !path.metadata().is_ok_and(|found| found.len() == object.length) {
        let staged = StagedFile::new(path).with_context(failed)?;
        copy(object, staged.file()).and_then(|()| staged.commit()).with_context(failed)?;
    }
    trust::check(path)?;
    File::open(path).with_context(failed)
}

fn to_memory(module: &ModuleFile, object: &Extent) -> io::Result<File> {
    let flags = MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING;
    let file = File::from(rustix::fs::memfd_create(format!("{module}.so"), flags)?);
    copy(object, &file)?;
    let seals = SealFlags::WRITE | SealFlags::SHRINK | SealFlags::GROW | SealFlags::SEAL;
    rustix::fs::fcntl_add_seals(&file, seals)?;
    Ok(file)
}

fn copy(object: &Extent, mut destination: &File) -> io::Result<()> {
    const CHUNK: usize = 64 << 10;
    let mut buffer = vec![0; CHUNK];
    for offset in (0..object.length).step_by(CHUNK) {
        let chunk = &mut buffer[..(object.length - offset).min(CHUNK as u64) as usize];
        object.file.read_exact_at(chunk, object.start + offset)?;
        destination.write_all(chunk)?;
    }
    Ok(())
}
