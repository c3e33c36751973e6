//! Makes zip archives.

use std::path::{Path, PathBuf};

use pinch_sdk::glob;
use pinch_sdk::prelude::*;
use pinch_tooling::{Commas, Word, children, command, remove};

use crate::functions::{Template, printed, require};
use crate::unpack::temporary_name;

#[derive(ArgumentGroup)]
pub struct Zipping {
    zip_file: Word,
    /// What to pack: a list, or paths with commas between them. They may be globs.
    sources: Commas,
    /// `jinja` renders the paths first.
    template: Template,
    /// The folder that `sources`, and the names in the archive, start from.
    cwd: Option<String>,
    /// The user to run as.
    runas: Option<String>,
}

/// Makes a zip archive anew with the `zip` program, and returns the names of its entries.
#[function(example = "archive.zip /tmp/app.zip app cwd=/opt")]
pub fn zip(
    sys: &Modify,
    #[arg(group)] wanted: Zipping,
    /// Not needed: ZIP64 is used when the archive is large.
    #[arg(default = false)]
    _zip64: bool,
) -> Result<Vec<String>> {
    let Zipping { zip_file, sources, template, cwd, runas } = wanted;
    let base = template.folder(sys, cwd.as_deref().or(Some("/")), None)?;
    if !base.is_absolute() {
        return Err(Error::invalid("cwd must be absolute"));
    }
    let mut paths = Vec::new();
    for source in expand(sys, &sources, &template, &base)? {
        if cwd.is_none() && source.is_relative() {
            return Err(Error::invalid("Relative paths require the 'cwd' parameter"));
        }
        walk(sys, base.join(source).components().collect(), &mut paths)?;
    }
    let (mut names, mut input) = (Vec::new(), Vec::new());
    for path in &paths {
        let path_in_base = path.strip_prefix(&base).unwrap_or(path);
        let name = path_in_base.to_string_lossy().trim_start_matches('/').to_owned();
        if name.contains(['\n', '\r']) {
            bail!("zip cannot be given a name with a line break: {name:?}");
        }
        // `zip` leaves out a leading `./` or `/`.
        input.extend(Path::new(".").join(path_in_base).as_os_str().as_encoded_bytes());
        input.push(b'\n');
        let name = if name.is_empty() { ".".into() } else { name };
        names.push(if path.is_dir() { name + "/" } else { name });
    }

    require("zip")?;
    let zip_file = base.join(template.render(sys, &zip_file)?);
    let temporary = zip_file.with_file_name(temporary_name(&zip_file) + ".zip");
    sys.will_stage(&zip_file);
    remove(&temporary)?;
    let program = |name| command(name, runas.as_deref(), Some(&base));
    let zip = program("zip")?.args(["-q", "-nw", "-MM", "-@"]).arg(&temporary).stdin(input);
    let sync = program("sync")?.arg(&temporary);
    let rename = program("mv")?.arg("-fT").args([&temporary, &zip_file]);
    let outcome =
        [zip, sync, rename].into_iter().try_for_each(|step| sys.run(step)?.checked().map(drop));
    remove(&temporary)?;
    outcome.map(|()| names)
}

/// A folder comes before its files, and those before its folders. Links to folders are left out.
fn walk(sys: &Inspect, path: PathBuf, found: &mut Vec<PathBuf>) -> Result<()> {
    sys.check_stack()?;
    if !path.exists() {
        bail!("{} does not exist", path.display());
    }
    let inside = if path.is_dir() { children(&path)? } else { Vec::new() };
    found.push(path);
    found.extend(inside.iter().filter(|child| child.is_file()).cloned());
    let mut folders = inside.into_iter().filter(|child| child.is_dir() && !child.is_symlink());
    folders.try_for_each(|folder| walk(sys, folder, found))
}

/// Runs `zip -r`, which adds to an archive, and returns the lines that it printed.
#[function(example = "archive.cmd_zip /tmp/app.zip app cwd=/opt")]
pub fn cmd_zip(sys: &Modify, #[arg(group)] wanted: Zipping) -> Result<Vec<String>> {
    let Zipping { zip_file, sources, template, cwd, runas } = wanted;
    require("zip")?;
    let cwd = template.folder(sys, cwd.as_deref(), runas.as_deref())?;
    let zip = command("zip", runas.as_deref(), Some(&cwd))?.arg("-r");
    let zip = zip.arg(cwd.join(template.render(sys, &zip_file)?)).arg("--");
    printed(sys, zip.args(expand(sys, &sources, &template, &cwd)?))
}

/// Renders paths, and replaces each glob by what it matches from `cwd`.
pub fn expand(
    sys: &Inspect,
    sources: &Commas,
    template: &Template,
    cwd: &Path,
) -> Result<Vec<PathBuf>> {
    let mut all = Vec::new();
    for source in &sources.0 {
        let source = template.render(sys, source)?;
        if !glob::is_pattern(&source) {
            all.push(source.into());
            continue;
        }
        let mut found = vec![PathBuf::from(if source.starts_with('/') { "/" } else { "" })];
        for step in source.split('/').filter(|step| !step.is_empty()) {
            for folder in std::mem::take(&mut found) {
                if !glob::is_pattern(step) {
                    found.push(folder.join(step));
                    continue;
                }
                for child in children(&cwd.join(&folder)).unwrap_or_default() {
                    let name = child.file_name().unwrap_or_default();
                    let text = name.to_string_lossy();
                    if glob::matches(step, &text)
                        && (step.starts_with('.') || !text.starts_with('.'))
                    {
                        found.push(folder.join(name));
                    }
                }
            }
        }
        all.extend(found.into_iter().filter(|path| cwd.join(path).symlink_metadata().is_ok()));
    }
    Ok(all)
}
