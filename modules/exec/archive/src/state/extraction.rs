//! Compares an archive with its target, and extracts it.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use pinch_sdk::prelude::*;
use pinch_tooling::{lines, remove};

use super::{Ownership, Records, Wanted};
use crate::contents::{Contents, Name};
use crate::entry::{as_path, shown};
use crate::formats::{Archive, Format};
use crate::functions::{run_unzip, stripped_levels};
use crate::source::Source;
use crate::unpack::unpack;

pub struct Job {
    pub wanted: Wanted,
    /// With a slash at its end.
    pub target: String,
    pub source: Source,
    /// What the archive must have, unless it is not to be verified.
    pub checksum: Option<Map>,
    pub format: Format,
    pub options: Option<Vec<String>>,
    pub ownership: Ownership,
    pub records: Records,
}

/// What a look at the archive and the target has shown.
struct Findings {
    archive: Archive,
    needs_tar_program: bool,
    /// What is of another type than its entry, or is to be cleaned.
    going: Vec<Name>,
    /// The paths that get `user` and `group`.
    owned: Vec<PathBuf>,
    /// The archive's checksum, if `source_hash_update` wants it kept.
    checksum: Option<String>,
    reason: &'static str,
}

impl Job {
    pub fn expected_hex(&self) -> Option<&str> {
        self.checksum.as_ref()?.get_str("hsum")
    }

    pub fn fetch(&self, sys: &Inspect) -> Result<PathBuf> {
        let (Wanted { skip_verify, use_etag, .. }, url) = (&self.wanted, &self.source.url);
        if self.source.is_web() && self.checksum.is_none() && !skip_verify && !use_etag {
            bail!(
                "Unable to verify upstream hash of source file {url}, please set source_hash or \
                 set skip_verify or use_etag to True"
            );
        }
        let Some(path) = self.source.fetch(sys, self.checksum.as_ref(), *use_etag)? else {
            bail!("Failed to cache {url}: there is no such file");
        };
        if !self.source.is_web() {
            self.verify(sys, &path)?;
        }
        Ok(path)
    }

    fn verify(&self, sys: &Inspect, path: &Path) -> Result<()> {
        if let Some(hex) = self.expected_hex()
            && !sys.query("file.check_hash", list![path, hex])?.is_truthy()
        {
            bail!("{} does not match the desired source_hash {hex}", self.source.url);
        }
        Ok(())
    }

    pub fn plan(self, sys: &Inspect, path: PathBuf) -> Result<Plan> {
        let Self { wanted, target, .. } = &self;
        let (decompressor, password) = (wanted.list_options.clone(), wanted.password.clone());
        let archive = Archive { path, format: self.format, decompressor, password };
        let contents = self.list(sys, &archive)?;
        let (is_incomplete, mistyped) = self.compare(&contents)?;
        let objection = self.objection(&mistyped);
        if let Some((refusal, None)) = objection {
            return Ok(Plan::fail(refusal));
        }

        let mut checksum = None;
        if wanted.source_hash_update && self.checksum.is_some() {
            let kind: String = sys.option("hash_type")?;
            checksum = sys.query("file.get_hash", list![archive.path.as_path(), kind])?.parse()?;
        }
        let is_outdated = checksum.is_some()
            && self.records.last_checksum()?.is_some_and(|last| Some(last) != checksum);
        let reason = match () {
            _ if is_incomplete => Some(", due to absence of one or more files/dirs"),
            _ if wanted.overwrite || !mistyped.is_empty() => Some(""),
            _ if self.records.is_unfinished() => Some(", due to an unfinished extraction"),
            _ => is_outdated.then_some(", due to source_hash update"),
        };
        let owned = self.owned(&contents);
        let Some(reason) = reason else { return self.plan_ownership(sys, owned, checksum) };

        if self.source.is_local {
            self.verify(sys, &archive.path)?;
        }
        let mut going = if wanted.clean { contents.tops_to_clean() } else { Vec::new() };
        going.extend(mistyped);
        if !wanted.clean_parent {
            contents.check_ways(target.as_ref(), &going)?;
        }
        self.spare(&archive.path, &going)?;
        let cleaning = if wanted.clean { ", after cleaning destination path(s)" } else { "" };
        let url = &self.source.url;
        let forecast = match objection {
            Some((_, Some(excuse))) => excuse,
            _ => format!("Archive {url} would be extracted to {target}{cleaning}{reason}"),
        };
        let needs_tar_program = contents.needs_tar_program;
        let findings = Findings { archive, needs_tar_program, going, owned, checksum, reason };
        Ok(Plan::change(forecast, move |sys| Ok(self.with_warnings(self.extract(sys, &findings)?))))
    }

    fn list(&self, sys: &Inspect, archive: &Archive) -> Result<Contents> {
        let Self { wanted, target, .. } = self;
        if archive.password.is_none() && archive.is_encrypted()? {
            bail!(
                "Archive {} is password-protected, but no password was specified. Please set the \
                 'password' argument.",
                self.source.url
            );
        }
        let options = self.options.as_deref().filter(|_| self.format == Format::Tar);
        let mut contents = Contents::of(sys, archive, options.map_or(0, stripped_levels))?;
        contents.check_names()?;
        contents.leave_out(&wanted.excludes.0);
        if wanted.enforce_toplevel
            && (contents.top_dirs().len() > 1 || !contents.top_files().is_empty())
        {
            bail!(
                "Archive does not have a single top-level directory. To allow this archive to be \
                 extracted, set 'enforce_toplevel' to False. To avoid a '{}-bomb' it may also be \
                 advisable to set a top-level directory by adding it to the 'name' value (for \
                 example, setting 'name' to {target}some_dir instead of {target}).",
                self.format.name()
            );
        }
        if wanted.clean && wanted.clean_parent {
            bail!("Only one of 'clean' and 'clean_parent' can be set to True");
        }
        Ok(contents)
    }

    /// Refuses to clean the archive away before it is extracted.
    fn spare(&self, archive: &Path, going: &[Name]) -> Result<()> {
        let whole = self.wanted.clean_parent.then(|| PathBuf::from(&self.target));
        for place in going.iter().map(|name| self.place(name)).chain(whole) {
            if !place.components().as_path().is_symlink()
                && place.canonicalize().is_ok_and(|real| archive.starts_with(real))
            {
                bail!("Removing {} would remove the archive too", place.display());
            }
        }
        Ok(())
    }

    fn place(&self, name: &[u8]) -> PathBuf {
        Path::new(&self.target).join(as_path(name))
    }

    /// Whether any entry is missing, and those that are there with another type.
    fn compare(&self, contents: &Contents) -> Result<(bool, Vec<Name>)> {
        let (mut is_incomplete, mut mistyped) = (false, Vec::new());
        for (names, is_dir, is_link) in [
            (&contents.dirs, true, false),
            (&contents.files, false, false),
            (&contents.links, false, true),
        ] {
            for name in names {
                let place = self.place(name);
                // The target itself, which `./` names, may be a link.
                let is_target = place == Path::new(&self.target);
                let place = if is_target { &place } else { place.components().as_path() };
                match place.symlink_metadata() {
                    Ok(found) if (found.is_dir(), found.is_symlink()) == (is_dir, is_link) => {}
                    Ok(_) => mistyped.push(name.clone()),
                    Err(error) if error.kind() == ErrorKind::NotFound => is_incomplete = true,
                    Err(error) if error.kind() == ErrorKind::NotADirectory => {
                        is_incomplete |= mistyped.is_empty();
                    }
                    Err(error) => bail!("cannot look at {}: {error}", place.display()),
                }
            }
        }
        Ok((is_incomplete, mistyped))
    }

    /// What stands against extracting over `mistyped`, and why it would be done all the same.
    fn objection(&self, mistyped: &[Name]) -> Option<(String, Option<String>)> {
        mistyped.first()?;
        let paths: String = mistyped.iter().map(|name| format!("\n- {}", shown(name))).collect();
        let fact = format!(
            "The below paths (relative to {}) exist, but are the incorrect type (file instead of \
             directory, symlink instead of file, etc.).",
            self.target
        );
        let excuse = match self.wanted {
            Wanted { clean: true, .. } => Some(format!(
                "{fact} Since the 'clean' option is enabled, the destination paths would be \
                 cleared and the archive would be extracted.\n{paths}"
            )),
            Wanted { clean_parent: true, .. } => Some(format!(
                "{fact} Since the 'clean_parent' option is enabled, the destination parent \
                 directory would be removed first and then re-created and the archive would be \
                 extracted"
            )),
            Wanted { force: true, .. } => return None,
            _ => None,
        };
        let refusal = format!(
            "{fact} To proceed with extraction, set 'force' to True. Note that this will remove \
             these paths before extracting.\n{paths}"
        );
        Some((refusal, excuse))
    }

    fn owned(&self, contents: &Contents) -> Vec<PathBuf> {
        match &self.wanted.enforce_ownership_on {
            _ if !self.ownership.is_wanted() => Vec::new(),
            Some(path) => vec![path.clone()],
            None => {
                let tops = [contents.top_dirs(), contents.top_files(), contents.top_links()];
                // The target itself, which `./` names, may be a link.
                let real = |place: PathBuf| match place == Path::new(&self.target) {
                    true => place.canonicalize().unwrap_or(place),
                    false => place,
                };
                tops.concat().iter().map(|name| real(self.place(name))).collect()
            }
        }
    }

    fn plan_ownership(
        self,
        sys: &Inspect,
        owned: Vec<PathBuf>,
        checksum: Option<String>,
    ) -> Result<Plan> {
        let mut done = self.with_warnings(Done::new("All files in archive are already present"));
        let mut forecast = done.clone();
        let would_change = self.ownership.would_change(sys, &owned)?;
        if would_change {
            forecast.result = None;
            forecast.comment += ". Ownership would be updated on one or more files/directories.";
            forecast.changes.insert("updated ownership", true);
        }
        Ok(Plan::with_forecast(forecast, move |sys| {
            if would_change {
                self.ownership.enforce(sys, &owned, &mut done)?;
            }
            checksum.map_or(Ok(()), |checksum| self.records.note_checksum(sys, &checksum))?;
            Ok(done)
        }))
    }

    fn with_warnings(&self, mut done: Done) -> Done {
        if self.wanted.source_hash_update && self.checksum.is_none() {
            done = done.warn(
                "The 'source_hash_update' argument is ignored when 'source_hash' is not also specified.",
            );
        }
        if self.wanted.password.is_some() && self.uses_unzip() {
            done = done.warn("Other users can see the password while the unzip program runs.");
        }
        done
    }

    fn uses_unzip(&self) -> bool {
        let has_options = self.options.as_ref().is_some_and(|options| !options.is_empty());
        self.format == Format::Zip && self.wanted.use_cmd_unzip.unwrap_or(has_options)
    }

    fn extract(&self, sys: &Modify, findings: &Findings) -> Result<Done> {
        let (Self { wanted, target, records, .. }, url) = (self, &self.source.url);
        let mut done = Done::new(format!("{url} extracted to {target}{}", findings.reason));
        // Listing a zip shows neither damage nor a wrong password.
        let removes = wanted.clean_parent || !findings.going.is_empty();
        if removes && self.format == Format::Zip && !self.uses_unzip() {
            findings.archive.try_out(sys)?;
        }
        if wanted.clean_parent && records.remove_target(sys)? {
            let removal = format!("Directory {target} was removed prior to the extraction");
            done.changes.insert("removed", removal);
        }
        if !Path::new(target).is_dir() {
            let args = map! { "name" => target, "user" => self.ownership.user.as_ref(), "makedirs" => true };
            let made = sys.apply_state("file.directory", args)?;
            if !made.get("result").is_some_and(Value::is_truthy) {
                bail!("Cannot make {target}: {}", made.get("comment").unwrap_or(&Value::Null));
            }
            done.changes.insert("directories_created", list![target]);
        }
        let is_retry = records.is_unfinished();
        records.start(sys)?;
        let mut removed = Vec::new();
        for place in findings.going.iter().map(|name| self.place(name)) {
            if remove(&place)? {
                removed.push(place);
            }
        }
        if !removed.is_empty() {
            done.changes.insert("removed", removed);
        }

        let names = match self.write(sys, findings, is_retry) {
            Ok(names) => names,
            Err(error) => {
                sys.check_cancelled()?;
                return Ok(Done::failed(error.message).with_changes(done.changes));
            }
        };
        if names.is_empty() && self.options.is_none() {
            done = Done::failed(format!("No files were extracted from {url}"));
        } else if let Some(count) = wanted.trim_output.0 {
            done.comment += &format!(". Output was trimmed to {count} number of lines");
        }
        if !names.is_empty() {
            done.changes.insert("extracted_files", names);
        } else if self.options.is_some() {
            done.changes.insert("extracted_files", "no tar output so far");
        }
        self.ownership.enforce(sys, &findings.owned, &mut done)?;
        if let Some(checksum) = &findings.checksum {
            records.note_checksum(sys, checksum)?;
        }
        records.finish(sys)?;
        Ok(done)
    }

    /// Returns the names to report.
    fn write(&self, sys: &Modify, findings: &Findings, is_retry: bool) -> Result<Vec<String>> {
        let (Wanted { excludes, trim_output, .. }, archive) = (&self.wanted, &findings.archive);
        let (target, mut options) =
            (Path::new(&self.target), self.options.clone().unwrap_or_default());
        let mut names = if self.uses_unzip() {
            // `unzip` would ask whether to replace what the last try has left.
            options.extend(is_retry.then(|| "-o".into()));
            run_unzip(sys, archive, target, &options, &excludes.0, None)?
        } else if self.format == Format::Tar
            && (self.options.is_some() || findings.needs_tar_program)
        {
            run_tar(sys, &archive.path, target, options)?
        } else {
            let keep_modes = self.format == Format::Tar || self.wanted.extract_perms;
            unpack(sys, archive, target, &excludes.0, keep_modes)?
        };
        if self.format == Format::Zip {
            return Ok(trim_output.with_note(names));
        }
        names.truncate(trim_output.0.unwrap_or(usize::MAX));
        Ok(names)
    }
}

/// As in Salt, a first option without a dash is a row of letters, which may include `x` and `f`.
fn run_tar(
    sys: &Modify,
    archive: &Path,
    target: &Path,
    mut options: Vec<String>,
) -> Result<Vec<String>> {
    options.retain(|option| !matches!(option.as_str(), "v" | "-v" | "--verbose"));
    let mut letters = String::from("xv");
    if options.first().is_some_and(|first| !first.starts_with('-')) {
        letters.extend(options.remove(0).chars().filter(|letter| !"xvf".contains(*letter)));
    }
    let tar = Command::new("tar").arg(letters).args(options).arg("-f").arg(archive).cwd(target);
    Ok(lines(&sys.run(tar)?.checked()?.stdout.text()))
}
