//! `file.tidied` and `file.pruned`.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use pinch_regex::{Flags, Regex};
use pinch_sdk::clock;
use pinch_sdk::prelude::*;

use super::pending;
use crate::path::{self, Name};
use crate::prune::Pruned;
use crate::times::{DAY, wall_clock};
use crate::tree::{self, Entry};

/// A number of bytes, where `10k` and `10KiB` count in 1024s and `10kB` in 1000s.
pub struct Size(u64);

impl FromValue for Size {
    fn from_value(value: Value) -> Result<Self> {
        let text = value.to_string().trim().to_ascii_lowercase();
        let unit = text.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
        let amount = text[..text.len() - unit.len()].parse::<f64>().ok();
        let factor = match unit.trim().split_at_checked(1) {
            None if unit.is_empty() => Some(1.0),
            None => None,
            Some((prefix, rest)) => "bkmgtp".find(prefix).and_then(|power| match rest {
                "" | "ib" => Some(1024f64.powi(power as i32)),
                "b" => Some(1000f64.powi(power as i32)),
                _ => None,
            }),
        };
        let size = amount.zip(factor).map(|(amount, factor)| Self((amount * factor) as u64));
        size.ok_or_else(|| Error::invalid(format!("'{value}' is not a size such as 512 or 10M")))
    }
}

/// One regular expression or a list. Empty text is none, though as a pattern it would fit all.
pub struct Patterns(Vec<String>);

impl FromValue for Patterns {
    fn from_value(value: Value) -> Result<Self> {
        match value.as_str() {
            Some("") => Ok(Self(Vec::new())),
            _ => Ok(Self(value.parse::<OneOrMany<String>>()?.0)),
        }
    }
}

#[derive(ArgumentGroup)]
pub struct Tidied {
    name: Name,
    /// The least age, in calendar days.
    #[arg(default = 0)]
    age: u32,
    /// Regular expressions for the start of the names to remove. By default, all.
    matches: Option<Patterns>,
    /// Whether a folder may go, with all that it holds.
    #[arg(default = false)]
    rmdirs: bool,
    /// The least size, such as `512` or `10M`.
    #[arg(default = 0)]
    size: Size,
    /// Regular expressions for the names to spare.
    exclude: Option<Patterns>,
    /// Applies the patterns to the whole path.
    #[arg(default = false)]
    full_path_match: bool,
    /// Enters links to folders.
    #[arg(default = false)]
    followlinks: bool,
    /// `atime`, `mtime` or `ctime`.
    #[arg(default = "atime")]
    time_comparison: String,
    /// `OR` or `AND`, where both `age` and `size` are given.
    #[arg(default = "OR")]
    age_size_logical_operator: String,
    /// `age` or `size`, to overlook the other.
    age_size_only: Option<String>,
    #[arg(default = true)]
    rmlinks: bool,
}

/// Removes old or large files below a folder.
#[state(example = "/var/log/app: {file.tidied: [age: 30, time_comparison: mtime]}")]
pub fn tidied(sys: &Inspect, #[arg(group)] mut args: Tidied) -> Result<Plan> {
    args.validate()?;
    let (doomed, name) = (args.doomed(sys)?, args.name);
    if doomed.is_empty() {
        return Ok(Plan::keep(format!("Nothing to remove from directory {name}")));
    }
    let forecast = pending(format!("{name} is set for tidy"), map! { "removed" => doomed.clone() });
    Ok(Plan::with_forecast(forecast, move |sys| {
        let count = doomed.len();
        let mut done =
            Done::new(format!("Removed {count} files or directories from directory {name}"));
        let mut removed = Vec::new();
        for path in doomed {
            if let Err(error) = tree::remove(sys, &path) {
                done = Done::failed(error.message);
                break;
            }
            removed.push(path);
        }
        Ok(done.with_changes(map! { "removed" => removed }))
    }))
}

/// Salt falls back on the default, and so may remove other files than were meant.
fn require_choice(argument: &str, given: &mut str, choices: &[&str]) -> Result<()> {
    given.make_ascii_lowercase();
    if !choices.contains(&&*given) {
        bail!("{argument} must be one of {}, not '{given}'", choices.join(", "));
    }
    Ok(())
}

fn compile(patterns: &Option<Patterns>) -> Result<Vec<Regex>> {
    let patterns = patterns.iter().flat_map(|patterns| &patterns.0);
    patterns.map(|pattern| Regex::new(pattern, Flags::NONE)).collect()
}

fn any_fits(patterns: &[Regex], text: &str) -> Result<bool> {
    patterns.iter().try_fold(false, |fits, regex| Ok(fits || regex.match_start(text)?.is_some()))
}

impl Tidied {
    fn validate(&mut self) -> Result<()> {
        self.name.require_absolute()?;
        if !self.name.is_dir() {
            bail!("{} does not exist or is not a directory.", self.name);
        }
        require_choice("time_comparison", &mut self.time_comparison, &["atime", "mtime", "ctime"])?;
        let operator = &mut self.age_size_logical_operator;
        require_choice("age_size_logical_operator", operator, &["or", "and"])?;
        let only = self.age_size_only.as_mut().filter(|only| !only.is_empty());
        only.map_or(Ok(()), |only| require_choice("age_size_only", only, &["age", "size"]))
    }

    /// A folder comes after what it holds.
    fn doomed(&self, sys: &Inspect) -> Result<Vec<PathBuf>> {
        let (wanted, excluded) = (compile(&self.matches)?, compile(&self.exclude)?);
        let today = wall_clock(clock::now().as_secs() as i64)?.div_euclid(DAY);
        let (mut doomed, mut spared) = (Vec::new(), Vec::<PathBuf>::new());
        for Entry { path, .. } in self.entries(sys)?.into_iter().rev() {
            let Ok(found) = path.symlink_metadata() else { continue };
            let whole = path.to_string_lossy();
            let text = if self.full_path_match { &whole } else { path::basename(&whole) };
            if any_fits(&excluded, text)? {
                spared.push(path);
                continue;
            }
            let may_go = match found.is_dir() {
                true => self.rmdirs && !spared.iter().any(|kept| kept.starts_with(&path)),
                false => self.rmlinks || !found.is_symlink(),
            };
            if may_go
                && (self.matches.is_none() || any_fits(&wanted, text)?)
                && self.is_due(&found, today)?
            {
                doomed.push(path);
            }
        }
        Ok(doomed)
    }

    fn entries(&self, sys: &Inspect) -> Result<Vec<Entry>> {
        let mut entries = tree::walk(sys, &self.name, None)?;
        let (mut entered, mut next) = (vec![path::resolve(&self.name)], 0);
        while let Some(entry) = entries.get(next).filter(|_| self.followlinks) {
            next += 1;
            if !entry.is_dir || !entry.path.is_symlink() {
                continue;
            }
            let real = path::resolve(&entry.path);
            let overlaps = |seen: &PathBuf| real.starts_with(seen) || seen.starts_with(&real);
            if !entered.iter().any(overlaps) {
                entries.extend(tree::walk(sys, &entry.path.clone(), None)?);
                entered.push(real);
            }
        }
        Ok(entries)
    }

    fn is_due(&self, found: &Metadata, today: i64) -> Result<bool> {
        let time = match self.time_comparison.as_str() {
            "mtime" => found.mtime(),
            "ctime" => found.ctime(),
            _ => found.atime(),
        };
        // A device without a clock of its own may see its newest files in the future.
        let is_old = (today - wall_clock(time)?.div_euclid(DAY)).max(0) >= i64::from(self.age);
        let is_large =
            if found.is_dir() || found.is_symlink() { 0 } else { found.size() } >= self.size.0;
        let has_both = self.age > 0 && self.size.0 > 0;
        Ok(match self.age_size_only.as_deref() {
            Some("age") => is_old,
            Some("size") => is_large,
            _ if has_both && self.age_size_logical_operator == "or" => is_old || is_large,
            _ => is_old && is_large,
        })
    }
}

/// Removes a folder if it is empty.
#[state(example = "/srv/spool: {file.pruned: [ignore_errors: true]}")]
pub fn pruned(
    _sys: &Inspect,
    name: Name,
    /// Removes the empty folders below it first.
    #[arg(default = false)]
    recurse: bool,
    /// As `recurse`, but succeeds if any folder went.
    #[arg(default = false)]
    ignore_errors: bool,
    /// Spares the folders that changed within this many days.
    older_than: Option<u32>,
) -> Result<Plan> {
    name.require_absolute()?;
    if !name.is_dir() {
        return Ok(Plan::keep(format!("Directory {name} is not present")));
    }
    let (recurse, changes) = (recurse || ignore_errors, map! { "deleted" => &name });
    let forecast = pending(format!("Directory {name} is set for removal"), changes.clone());
    Ok(Plan::with_forecast(forecast, move |sys| {
        let mut pruned = Pruned::run(sys, &name, recurse, older_than)?;
        let is_fine = pruned.succeeded(recurse) || ignore_errors && !pruned.deleted.is_empty();
        Ok(if !is_fine {
            Done::failed(format!("Failed to remove directory {name}"))
                .with_changes(pruned.into_map())
        } else if !recurse {
            Done::new(format!("Removed directory {name}")).with_changes(changes)
        } else if pruned.deleted.is_empty() {
            Done::new("")
        } else {
            pruned.deleted.sort();
            Done::new(format!("Recursively removed empty directories under {name}"))
                .with_changes(map! { "deleted" => pruned.deleted })
        })
    }))
}
