//! Fetches the tree's own modules. The file client does the work, which a highstate also needs.

use std::path::{Path, PathBuf};

use pinch_sdk::message::{Refresh, Role};
use pinch_sdk::prelude::*;

use crate::refresh::refresh_grains;

#[derive(ArgumentGroup)]
pub struct Wishes {
    /// A list, or names with commas. By default those in which the top file matches this minion.
    saltenv: Option<Value>,
    /// Whether to renew what depends on the files, such as grains and pillar. Files that have
    /// changed are used from the next call on either way.
    #[arg(default = true)]
    refresh: bool,
    /// Only these modules, in place of the option: names with commas, or lists by kind.
    extmod_whitelist: Option<Value>,
    /// All but these.
    extmod_blacklist: Option<Value>,
}

impl Wishes {
    fn saltenvs(&self, sys: &Modify) -> Result<Value> {
        match &self.saltenv {
            Some(list @ Value::List(_)) => return Ok(list.clone()),
            Some(text) => return Ok(text.to_string().split(',').map(str::trim).collect()),
            None => {}
        }
        let top = if sys.exists(Role::Function, "state.show_top")? {
            sys.call("state.show_top", map! { "force" => true })?
        } else {
            Value::Null
        };
        Ok(match top {
            Value::Map(top) if !top.is_empty() => top.keys().collect(),
            Value::List(faults) => {
                let faults: Vec<_> = faults.iter().map(Value::to_string).collect();
                bail!("Unable to render top file(s): {}", faults.join("; "))
            }
            _ => list!["base"].into(),
        })
    }

    /// The names of the files that have changed, by form.
    fn sync(self, sys: &Modify, form: Option<&str>, clean_pillar_cache: bool) -> Result<Map> {
        let args = list![form, self.saltenvs(sys)?, self.extmod_whitelist, self.extmod_blacklist];
        let forms: Map = sys.support("fileclient.sync", args)?.parse()?;
        let is_touched = |report: &Value| report.get("is_touched").is_some_and(Value::is_truthy);
        if self.refresh || forms.values().any(is_touched) {
            sys.refresh(Refresh::Modules)?;
        }
        if self.refresh && matches!(form, None | Some("grains" | "pillar")) {
            refresh_grains(sys, true, clean_pillar_cache)?;
        }
        let synced = |(form, report): (&Value, &Value)| {
            let key =
                if form.as_str() == Some("proxy") { "proxymodules".into() } else { form.clone() };
            (key, report.get("synced").cloned())
        };
        Ok(forms.iter().map(synced).collect())
    }

    fn sync_one(self, sys: &Modify, form: &str, clean_pillar_cache: bool) -> Result<Value> {
        let subjects = [("pillar", "Pillar"), ("tops", "Master top"), ("wrapper", "Wrapper")];
        if let Some((_, subject)) = subjects.iter().find(|(known, _)| *known == form)
            && sys.option::<String>("file_client")? != "local"
        {
            bail!("{subject} modules can only be synced to masterless minions");
        }
        let synced = self.sync(sys, Some(form), clean_pillar_cache)?;
        Ok(synced.values().next().cloned().unwrap_or_default())
    }
}

/// Fetches every kind of custom module, and returns the names of those that have changed, by kind.
/// Pinch runs `_modules`, `_states`, `_grains` and `_utils`, and warns of the others.
#[function(example = "saltutil.sync_all saltenv=base,dev")]
pub fn sync_all(
    sys: &Modify,
    #[arg(group)] wishes: Wishes,
    /// Has the master drop its cached copy of the pillar.
    #[arg(default = false)]
    clean_pillar_cache: bool,
) -> Result<Map> {
    wishes.sync(sys, None, clean_pillar_cache)
}

/// Fetches `_grains`, collects the grains and fetches pillar. Returns the files that have changed.
#[function(example = "saltutil.sync_grains")]
pub fn sync_grains(
    sys: &Modify,
    #[arg(group)] wishes: Wishes,
    #[arg(default = false)] clean_pillar_cache: bool,
) -> Result<Value> {
    wishes.sync_one(sys, "grains", clean_pillar_cache)
}

/// Fetches `_pillar` on a masterless minion. Pinch does not run it.
#[function(example = "saltutil.sync_pillar")]
pub fn sync_pillar(
    sys: &Modify,
    #[arg(group)] wishes: Wishes,
    #[arg(default = false)] clean_pillar_cache: bool,
) -> Result<Value> {
    wishes.sync_one(sys, "pillar", clean_pillar_cache)
}

/// Fetches `_sdb`, which Pinch does not run.
#[function(example = "saltutil.sync_sdb")]
pub fn sync_sdb(
    sys: &Modify,
    saltenv: Option<Value>,
    extmod_whitelist: Option<Value>,
    extmod_blacklist: Option<Value>,
) -> Result<Value> {
    Wishes { saltenv, refresh: false, extmod_whitelist, extmod_blacklist }
        .sync_one(sys, "sdb", false)
}

macro_rules! syncs {
    ($($(#[$attribute:meta])* $function:ident $form:literal;)*) => {$(
        $(#[$attribute])*
        pub fn $function(sys: &Modify, #[arg(group)] wishes: Wishes) -> Result<Value> {
            wishes.sync_one(sys, $form, false)
        }
    )*};
}

syncs! {
    /// Fetches `_modules`, and returns the files that have changed.
    #[function(example = "saltutil.sync_modules")]
    sync_modules "modules";
    /// Fetches `_states`, and returns the files that have changed.
    #[function(example = "saltutil.sync_states")]
    sync_states "states";
    /// Fetches `_utils`, and returns the files that have changed.
    #[function(example = "saltutil.sync_utils")]
    sync_utils "utils";
    /// Fetches `_beacons`, of which Pinch runs the shared objects.
    #[function(example = "saltutil.sync_beacons")]
    sync_beacons "beacons";
    /// Fetches `_clouds`, which Pinch does not run.
    #[function(example = "saltutil.sync_clouds")]
    sync_clouds "clouds";
    /// Fetches `_engines`, which Pinch does not run.
    #[function(example = "saltutil.sync_engines")]
    sync_engines "engines";
    /// Fetches `_executors`, which Pinch does not run.
    #[function(example = "saltutil.sync_executors")]
    sync_executors "executors";
    /// Fetches `_log_handlers`, which Pinch does not run.
    #[function(example = "saltutil.sync_log_handlers")]
    sync_log_handlers "log_handlers";
    /// Fetches `_matchers`, which Pinch does not run.
    #[function(example = "saltutil.sync_matchers")]
    sync_matchers "matchers";
    /// Fetches `_output`, which Pinch does not run.
    #[function(example = "saltutil.sync_output")]
    sync_output "output";
    /// Fetches `_output`, which Pinch does not run.
    #[function(example = "saltutil.sync_outputters")]
    sync_outputters "output";
    /// Fetches `_proxy`, which Pinch does not run.
    #[function(example = "saltutil.sync_proxymodules")]
    sync_proxymodules "proxy";
    /// Fetches `_renderers`, which Pinch does not run.
    #[function(example = "saltutil.sync_renderers")]
    sync_renderers "renderers";
    /// Fetches `_resources`, which Pinch does not run.
    #[function(example = "saltutil.sync_resources")]
    sync_resources "resources";
    /// Fetches `_returners`, which Pinch does not run.
    #[function(example = "saltutil.sync_returners")]
    sync_returners "returners";
    /// Fetches `_serializers`, which Pinch does not run.
    #[function(example = "saltutil.sync_serializers")]
    sync_serializers "serializers";
    /// Fetches `_thorium`, which Pinch does not run.
    #[function(example = "saltutil.sync_thorium")]
    sync_thorium "thorium";
    /// Fetches `_tops`, which Pinch does not run.
    #[function(example = "saltutil.sync_tops")]
    sync_tops "tops";
    /// Fetches `_wrapper`, which Pinch does not run.
    #[function(example = "saltutil.sync_wrapper")]
    sync_wrapper "wrapper";
}

/// Lists the custom modules that have been fetched, by kind.
#[function(example = "saltutil.list_extmods")]
pub fn list_extmods(sys: &Inspect) -> Result<Map> {
    let forms = entries(&sys.option::<PathBuf>("extension_modules")?).into_iter();
    let names = |(form, folder): (String, PathBuf)| {
        let (mut names, mut pending) = (Map::new(), entries(&folder));
        while let Some((name, path)) = pending.pop() {
            if path.is_dir() && !path.is_symlink() {
                pending.extend(entries(&path));
            } else {
                names.insert(name.split('.').next(), ());
            }
        }
        (form, names.keys().collect::<Value>())
    };
    Ok(forms.map(names).collect())
}

fn entries(folder: &Path) -> Vec<(String, PathBuf)> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries.map(|entry| (entry.file_name().to_string_lossy().into_owned(), entry.path())).collect()
}
