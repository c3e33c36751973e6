//! The `pkgrepo` states. They reach the package manager by name alone.
#![forbid(unsafe_code)]

mod arguments;

use arguments::{Entry, ForRpm, Key, OldKey, OldPpa};
use pinch_sdk::prelude::*;

pinch_sdk::module! { states "pkgrepo": [absent, managed] }

const CAVEAT: &str = "This may cause pkg states to behave differently than stated if this action \
    is repeated without test=True, due to the differences in the configured repositories.";

/// The keys of a repository that `changes` reports on.
const REPORTED: [&str; 11] = [
    "comps",
    "disabled",
    "dist",
    "suites",
    "type",
    "types",
    "uri",
    "uris",
    "line",
    "architectures",
    "signedby",
];

fn ask(sys: &Inspect, function: &str, name: &str, settings: &Map) -> Result<Map> {
    sys.query(function, Args::new(list![name], settings.clone()))?.parse()
}

fn as_ppa(ppa: String) -> String {
    if ppa.starts_with("ppa:") { ppa } else { format!("ppa:{ppa}") }
}

fn changes(name: &str, old: &Map, new: &Map) -> Map {
    if old.is_empty() {
        return map! { "repo" => name };
    }
    (REPORTED.into_iter().filter(|key| old.get(*key) != new.get(*key)))
        .map(|key| (key, map! { "new" => new.get(key), "old" => old.get(key) }))
        .collect()
}

/// Makes sure that a repository is configured. Its key is added whenever its entry changes.
#[state(example = "deb http://deb.debian.org/debian bookworm-backports main: pkgrepo.managed")]
fn managed(
    sys: &Inspect,
    /// The repository's line, as in `sources.list`.
    name: String,
    /// On Ubuntu, `OWNER/NAME` of a PPA, in place of `name`.
    ppa: Option<String>,
    /// Whether to refresh the lists after a change. By default it does.
    refresh: Option<bool>,
    /// An older name for `refresh`.
    refresh_db: Option<bool>,
    #[arg(group)] entry: Entry,
    #[arg(group)] key: Key,
    #[arg(group)] _for_rpm: ForRpm,
) -> Result<Plan> {
    let (settings, key) = (entry.into_keywords()?, key.into_keywords()?);
    let failure = format!("Failed to configure repo '{name}'");
    let repo = ppa.map_or_else(|| name.clone(), as_ppa);
    let wanted = ask(sys, "pkg.expand_repo_def", &repo, &settings).context(&failure)?;
    if !wanted.get("differs").is_some_and(Value::is_truthy) {
        return Ok(Plan::keep(format!("Package repo '{name}' already configured")));
    }
    let old = ask(sys, "pkg.get_repo", &repo, &settings)?;
    let expected = changes(&name, &old, &wanted);
    let comment = format!("Package repo '{name}' would be configured. {CAVEAT}");
    let apply = move |sys: &Modify| {
        let mut keywords = settings.clone();
        keywords.extend(key);
        keywords.insert("saltenv", sys.saltenv()?);
        keywords.extend(refresh_db.or(refresh).map(|refresh| ("refresh", refresh)));
        sys.call("pkg.mod_repo", Args::new(list![&repo], keywords)).context(&failure)?;
        let new = ask(sys, "pkg.get_repo", &repo, &settings)?;
        Ok(Done::new(format!("Configured package repo '{name}'"))
            .with_changes(changes(&repo, &old, &new)))
    };
    Ok(Plan::change(comment, apply).predicting(expected))
}

/// Makes sure that a repository is not configured.
#[state(example = "deb http://deb.debian.org/debian bookworm-backports main: pkgrepo.absent")]
fn absent(
    sys: &Inspect,
    /// The repository's line, as in `sources.list`.
    name: String,
    #[arg(group)] key: OldKey,
    #[arg(default = true)] refresh: bool,
    #[arg(group)] ppa: OldPpa,
    #[arg(group)] _for_rpm: ForRpm,
) -> Result<Plan> {
    let name = ppa.name(sys)?.map_or(name, as_ppa);
    let mut settings: Map = ppa.ppa_auth.into_iter().map(|login| ("ppa_auth", login)).collect();
    let found = ask(sys, "pkg.get_repo", &name, &settings)?;
    // An entry for other architectures is another repository.
    if found.is_empty()
        || architectures(&found)
            != architectures(&ask(sys, "pkg.expand_repo_def", &name, &settings)?)
    {
        return Ok(Plan::keep(format!("Package repo {name} is absent")));
    }
    Ok(Plan::change(format!("Package repo '{name}' will be removed. {CAVEAT}"), move |sys| {
        settings.insert("refresh", refresh);
        sys.call("pkg.del_repo", Args::new(list![&name], settings))?;
        let (comment, changes) = (format!("Removed repo {name}"), map! { "repo" => &name });
        let Some(keywords) = key.into_keywords() else {
            return Ok(Done::new(comment).with_changes(changes));
        };
        let done = match sys.call("pkg.del_repo_key", Args::new(list![name], keywords)) {
            Ok(id) => {
                Done::new(format!("{comment}, and keyid {id}")).with_changes(map! { "keyid" => id })
            }
            Err(error) => Done::failed(format!("{comment}, but failed to remove key: {error}")),
        };
        Ok(done.with_changes(changes))
    }))
}

fn architectures(repo: &Map) -> Vec<&str> {
    let listed = repo.get("architectures").and_then(Value::as_list).unwrap_or_default();
    let mut names: Vec<_> = listed.iter().filter_map(Value::as_str).collect();
    names.sort_unstable();
    names
}
