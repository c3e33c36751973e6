//! Brings `_modules` and its kin from the file server to `extension_modules`, in Salt's layout.

use std::fs::{self, DirBuilder};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use pinch_sdk::fs::TEMPORARY_PREFIX;
use pinch_sdk::prelude::*;

use crate::digest::Checksum;
use crate::name::Name;
use crate::{Listing, Scope, cache, listing, locate};

/// What a minion with a master syncs, in Salt's order.
const FORMS: &str = "clouds beacons modules states sdb grains renderers returners output utils \
    log_handlers executors proxy engines thorium serializers matchers resources";
const MASTERLESS_FORMS: &str = "tops pillar wrapper";
/// Those that have no effect on a stock minion either.
const MASTERS_FORMS: [&str; 4] = ["clouds", "thorium", "wrapper", "proxy"];

/// Names to take or to leave: the same for all forms, or a map by form.
struct Filter(Value);

impl Filter {
    fn new(sys: &Inspect, option: &str, given: Option<Value>) -> Result<Self> {
        given.map_or_else(|| sys.option(option), Ok).map(Self)
    }

    /// `None` if it has no say on this form.
    fn lists(&self, form: &str, name: &str) -> Option<bool> {
        let listed = if self.0.as_map().is_some() { self.0.get(form)? } else { &self.0 };
        Some(match listed {
            Value::List(names) => names.iter().any(|listed| listed.to_string() == name),
            text => text.to_string().split(',').any(|listed| listed.trim() == name),
        })
    }
}

/// Gives `{form: {synced, is_touched}}`: the names of the files that were written, and whether
/// anything was written or removed. Nothing changes until every file has arrived whole.
#[function]
pub fn sync(
    sys: &Inspect,
    /// One such as `modules`, or `None` for all.
    form: Option<String>,
    /// A later one's file overrides an earlier one's.
    saltenvs: Vec<String>,
    whitelist: Option<Value>,
    blacklist: Option<Value>,
) -> Result<Map> {
    let more = if crate::is_remote(sys)? { "" } else { MASTERLESS_FORMS };
    let all = || FORMS.split_whitespace().chain(more.split_whitespace()).collect();
    let forms: Vec<_> = form.as_deref().map_or_else(all, |only| vec![only]);
    let filters = [
        Filter::new(sys, "extmod_whitelist", whitelist)?,
        Filter::new(sys, "extmod_blacklist", blacklist)?,
    ];
    let offers = forms.iter().map(|form| fetch_form(sys, form, &saltenvs, &filters));
    let offers = offers.collect::<Result<Vec<_>>>()?;

    let root: PathBuf = sys.option("extension_modules")?;
    if offers.iter().any(|files| !files.is_empty()) {
        let parent = root.parent().map_or(Ok(()), fs::create_dir_all);
        let made =
            parent.and_then(|()| DirBuilder::new().recursive(true).mode(0o700).create(&root));
        made.with_context(|| format!("cannot make {}", root.display()))?;
    }
    let _turn = root.exists().then(|| pinch_sdk::fs::lock(&root)).transpose()?;
    let may_clean = sys.option("clean_dynamic_modules")?
        && !would_lose_all(sys, &root, &forms, &offers, &saltenvs)?;
    let stage = root.join(format!("{TEMPORARY_PREFIX}sync"));
    let reports = install(sys, &root, &stage, &forms, &offers, may_clean);
    // What cannot be removed now goes with the next sync.
    let _ = fs::remove_dir_all(stage);
    reports
}

/// A file server that lists no file at all is more likely unmounted, still starting or asked for
/// a mistyped saltenv than emptied on purpose.
fn would_lose_all(
    sys: &Inspect,
    root: &Path,
    forms: &[&str],
    offers: &[Map],
    saltenvs: &[String],
) -> Result<bool> {
    let is_held = |form: &&str| root.join(form).read_dir().is_ok_and(|mut it| it.next().is_some());
    if offers.iter().any(|files| !files.is_empty()) || !forms.iter().any(is_held) {
        return Ok(false);
    }
    for saltenv in saltenvs {
        let scope = Scope { saltenv: saltenv.clone(), prefix: String::new() };
        if listing(sys, Listing::Files, &scope)?.is_truthy() {
            return Ok(false);
        }
    }
    let saltenvs = saltenvs.join(",");
    sys.warn(format!("saltenv '{saltenvs}' has no files at all, so no custom module is removed"));
    Ok(true)
}

/// The local copy of each wanted file, by its path below the form's folder. It is `None` for a
/// file that is listed but not served.
fn fetch_form(
    sys: &Inspect,
    form: &str,
    saltenvs: &[String],
    filters: &[Filter; 2],
) -> Result<Map> {
    let target: String = sys.option("__target")?;
    let (mut files, mut foreign, folder) = (Map::new(), Vec::new(), format!("_{form}/"));
    for saltenv in saltenvs {
        // One listing serves all forms.
        let scope = Scope { saltenv: saltenv.clone(), prefix: "_".into() };
        for path in listing(sys, Listing::Files, &scope)?.parse::<Vec<String>>()? {
            let Some(inside) = path.strip_prefix(&folder) else { continue };
            let Some((stem, "py" | "pyx" | "so" | "zip")) = inside.rsplit_once('.') else {
                continue;
            };
            let built = stem.split_once('/').filter(|(triple, _)| triple.contains("-linux-"));
            let name = built.map_or(stem, |(_, name)| name).replace('/', ".");
            let [whitelist, blacklist] = filters.each_ref().map(|filter| filter.lists(form, &name));
            if whitelist == Some(false) || blacklist == Some(true) {
                continue;
            }
            if built.is_some_and(|(triple, _)| triple != target) {
                foreign.push(name);
                continue;
            }
            let local = Name::new(&path, saltenv).map_or(Ok(None), |name| locate(sys, &name))?;
            if local.is_none() {
                sys.warn(format!("salt://{path} is listed but not served, so it is not synced"));
            }
            files.insert(inside, local);
        }
    }
    let is_here = |name: &String| {
        files.contains_key(&format!("{target}/{name}.so"))
            || files.contains_key(&format!("{name}.py"))
    };
    for name in
        foreign.iter().filter(|name| !is_here(name)).map(|name| (name, ())).collect::<Map>().keys()
    {
        sys.warn(format!("_{form} has '{name}' only for other devices; build {target}/{name}.so"));
    }
    warn_of_unused(sys, form, &files, &target);
    Ok(files)
}

fn warn_of_unused(sys: &Inspect, form: &str, files: &Map, target: &str) {
    let is_used = |path: &str| match form {
        "modules" | "states" | "grains" => path.ends_with(".py") || path.contains('/'),
        "beacons" => path.starts_with(target),
        _ => form == "utils" || MASTERS_FORMS.contains(&form),
    };
    let unused: Vec<_> =
        files.keys().filter_map(Value::as_str).filter(|path| !is_used(path)).collect();
    if !unused.is_empty() {
        sys.warn(format!("Pinch does not run these files of _{form}: {}", unused.join(", ")));
    }
}

/// Copies all that has changed to `stage` before it moves any, so that a full disk or a kill does
/// not leave a new module with an old helper.
fn install(
    sys: &Inspect,
    root: &Path,
    stage: &Path,
    forms: &[&str],
    offers: &[Map],
    may_clean: bool,
) -> Result<Map> {
    let mut changed = Vec::new();
    for (form, files) in forms.iter().zip(offers) {
        for (inside, local) in files {
            let Some(local) = local.clone().parse::<Option<PathBuf>>()? else { continue };
            let path = format!("{form}/{inside}");
            if !Checksum::of(sys, &local, "sha256")?.fits(sys, &root.join(&path))? {
                cache::copy_to(sys, &local, &stage.join(&path))?;
                changed.push(path);
            }
        }
    }
    for path in &changed {
        // By renaming, so that a job that has the old file keeps it.
        cache::move_to(root, &stage.join(path), &root.join(path))?;
    }
    let mut reports = Map::new();
    for (form, files) in forms.iter().zip(offers) {
        let own = changed.iter().filter(|path| Path::new(path).starts_with(form));
        let synced: Value =
            own.filter_map(|path| Some(path.rsplit_once('.')?.0.replace('/', "."))).collect();
        let (folder, mut is_touched) = (root.join(form), synced.is_truthy());
        if may_clean && folder.is_dir() {
            is_touched |= clean(&folder, "", files)
                .with_context(|| format!("cannot clean {}", folder.display()))?;
        }
        reports.insert(*form, map! { "synced" => synced, "is_touched" => is_touched });
    }
    Ok(reports)
}

/// Removes what is not among `wanted`, and says whether there was any.
fn clean(folder: &Path, prefix: &str, wanted: &Map) -> std::io::Result<bool> {
    let mut has_removed = false;
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let inside = format!("{prefix}{}", entry.file_name().to_string_lossy());
        if entry.file_type()?.is_dir() {
            has_removed |= clean(&entry.path(), &format!("{inside}/"), wanted)?;
        } else if !wanted.contains_key(&inside) {
            fs::remove_file(entry.path())?;
            has_removed = true;
        }
    }
    // It stays unless it is empty.
    let _ = fs::remove_dir(folder);
    Ok(has_removed)
}
