//! Repositories, each named by its line in `sources.list`, whichever form its file has.

use std::path::Path;

use pinch_sdk::fs::lock;
use pinch_sdk::prelude::*;

use crate::definition::{Definition, Settings};
use crate::keys::Key;
use crate::ppa::{self, Ppa};
use crate::sources::{FOLDER, Source, SourceFile, Sources, same_set};
use crate::{available, ignore};

/// Locked while its sources are edited, so that two jobs lose nothing of each other's.
const APT_FOLDER: &str = "/etc/apt";

/// Salt's view of an entry, for the first type, URI and suite of `part`.
fn describe(file: &SourceFile, index: usize, source: &Source, part: &Source) -> Map {
    let mut one = Source { options: Vec::new(), comment: String::new(), ..source.clone() };
    one.split_off_others(part);
    for name in ["arch", "signed-by", "trusted"] {
        one.set_option(name, source.option(name).unwrap_or_default());
    }
    let (line, no_key) = match file.is_deb822() {
        true => (one.line(), None),
        false => (file.pieces[index].text.trim().to_owned(), Some("")),
    };
    map! {
        "file" => file.path.as_path(),
        "comps" => source.comps.clone(),
        "disabled" => source.disabled,
        "enabled" => !source.disabled,
        "dist" => one.suites.first(),
        "suites" => source.suites.clone(),
        "type" => one.types.first(),
        "types" => source.types.clone(),
        "uri" => one.uris.first(),
        "uris" => source.uris.clone(),
        "line" => line,
        "architectures" => source.architectures(),
        "signedby" => source.option("signed-by").or(no_key),
    }
}

fn look_up(sources: &Sources, part: &Source) -> Option<Map> {
    let (file, index, source) = sources.find(part)?;
    Some(describe(&sources.0[file], index, source, part))
}

/// Returns every repository, disabled ones too, by its URI.
#[function(example = "pkg.list_repos")]
pub fn list_repos(sys: &Inspect, #[arg(keywords)] others: Map) -> Result<Map> {
    ignore(sys, &others);
    let mut repos = Map::new();
    for file in &Sources::load(sys)?.0 {
        for (index, source) in file.entries() {
            for part in source.combinations() {
                if let Value::List(list) = repos.get_or_insert(&part.uris[0], list![]) {
                    list.push(describe(file, index, source, &part).into());
                }
            }
        }
    }
    Ok(repos)
}

/// Returns the entry with this type, URI and suite and one of these components, or nothing.
#[function(example = "pkg.get_repo 'deb http://deb.debian.org/debian bookworm main'")]
pub fn get_repo(
    sys: &Inspect,
    repo: String,
    #[arg(group)] settings: Settings,
    #[arg(keywords)] others: Map,
) -> Result<Map> {
    ignore(sys, &others);
    if Source::parse_line(&repo).is_none() && !repo.starts_with("ppa:") {
        return Ok(Map::new());
    }
    let (definition, sources) = (Definition::new(sys, &repo, settings)?, Sources::load(sys)?);
    Ok(definition.identity(&sources).and_then(|part| look_up(&sources, part)).unwrap_or_default())
}

/// Returns what `pkg.get_repo` would after `pkg.mod_repo`, and under `differs` whether the
/// sources need changing to have that entry, in whichever file.
#[function(example = "pkg.expand_repo_def 'deb http://deb.debian.org/debian bookworm main'")]
pub fn expand_repo_def(
    sys: &Inspect,
    repo: String,
    #[arg(group)] settings: Settings,
) -> Result<Map> {
    let (definition, mut sources) = (Definition::new(sys, &repo, settings)?, Sources::load(sys)?);
    let differs = !definition.is_met(&mut sources)?;
    definition.apply(&mut sources)?;
    let mut entry = look_up(&sources, &definition.wanted).unwrap_or_default();
    entry.insert("differs", differs);
    Ok(entry)
}

/// Adds or changes a repository, and its key. Returns the entry.
///
/// On Ubuntu `repo` may be `ppa:OWNER/NAME`. Unless a key is given, Launchpad is asked for its id,
/// and `keyserver.ubuntu.com` for the key.
#[function(
    example = "pkg.mod_repo 'deb http://deb.debian.org/debian bookworm main' comps=main,contrib"
)]
pub fn mod_repo(
    sys: &Modify,
    repo: String,
    #[arg(group)] mut key: Key,
    #[arg(group)] settings: Settings,
    #[arg(keyword, default = true)] refresh: bool,
    /// An older name for `refresh`.
    #[arg(keyword)]
    refresh_db: Option<bool>,
    #[arg(keyword)] _consolidate: Unsupported,
    #[arg(keywords)] others: Map,
) -> Result<Map> {
    ignore(sys, &others);
    let mut definition = Definition::new(sys, &repo, settings)?;
    if let Some(ppa) = &definition.ppa {
        key.default_to_keyserver(ppa::KEYSERVER);
        if definition.identity(&Sources::load(sys)?).is_none() {
            key.default_to_id(|| match definition.settings.ppa_auth {
                Some(_) => bail!("Private PPAs require a keyid to be specified"),
                None => ppa.fingerprint(sys),
            })?;
            if !key.uses_apt_key() && definition.wanted.option("signed-by").is_none() {
                definition.wanted.set_option("signed-by", &ppa.keyring());
            }
        }
    }
    let signed_by = definition.wanted.option("signed-by");
    let is_vouched_for = signed_by.is_some() || definition.wanted.option("trusted") == Some("yes");
    if !key.uses_apt_key() && !is_vouched_for && definition.identity(&Sources::load(sys)?).is_none()
    {
        return Err(Error::invalid(
            "missing 'signedby' or 'trusted' option when apt-key is missing",
        ));
    }
    key.install(sys, signed_by.map(Path::new))?;

    let turn = lock(Path::new(APT_FOLDER))?;
    let mut sources = Sources::load(sys)?;
    // The entry's own file comes first, so that a move that is cut short loses nothing.
    let home = definition.apply(&mut sources)?;
    sources.0[home].save(sys)?;
    let mut rest = sources.0.iter().enumerate().filter(|(index, _)| *index != home);
    rest.try_for_each(|(_, file)| file.save(sys))?;
    drop(turn);

    if refresh_db.unwrap_or(refresh) {
        available::refresh(sys, None)?;
    }
    Ok(map! { repo => look_up(&sources, &definition.wanted).unwrap_or_default() })
}

/// Takes these components out of a repository's entries. A file of `sources.list.d` that has no
/// entry left is deleted.
#[function(example = "pkg.del_repo 'deb http://deb.debian.org/debian bookworm-backports main'")]
pub fn del_repo(
    sys: &Modify,
    repo: String,
    #[arg(keyword, default = true)] refresh: bool,
    /// `user:password` for a private PPA.
    #[arg(keyword)]
    ppa_auth: Option<String>,
    #[arg(keywords)] others: Map,
) -> Result<String> {
    ignore(sys, &others);
    let turn = lock(Path::new(APT_FOLDER))?;
    let (sources, mut report) = (Sources::load(sys)?, String::new());
    let unwanted = match Ppa::parse(sys, &repo)? {
        Some(ppa) => {
            let binaries = ppa.source(&sources, ppa_auth.as_deref());
            vec![Source { types: vec!["deb-src".into()], ..binaries.clone() }, binaries]
        }
        None => Vec::from_iter(Source::parse_line(&repo)),
    };
    for mut file in sources.0 {
        unwanted.iter().for_each(|unwanted| take_out(&mut file, unwanted));
        if !file.is_changed() {
            continue;
        }
        let is_needed =
            file.pieces.iter().any(|piece| piece.source.is_some() || piece.has_effect());
        let path = file.path.display();
        if is_needed || !file.path.starts_with(FOLDER) {
            file.save(sys)?;
            report += &format!("Repo '{repo}' has been removed from {path}.\n");
        } else {
            std::fs::remove_file(&file.path).with_context(|| format!("cannot remove {path}"))?;
            report += &format!("File {path} containing repo '{repo}' has been removed.");
        }
    }
    drop(turn);
    if report.is_empty() {
        bail!("Repo {repo} doesn't exist in the sources.list(s)");
    }
    if refresh {
        available::refresh(sys, None)?;
    }
    Ok(report)
}

fn take_out(file: &mut SourceFile, unwanted: &Source) {
    let is_meant = |source: &Source| {
        source.covers(unwanted)
            && same_set(&source.architectures(), &unwanted.architectures())
            && (source.shares_a_component(unwanted) || source.comps == unwanted.comps)
    };
    let found: Vec<_> = (file.entries().filter(|(_, source)| is_meant(source)))
        .map(|(index, source)| (index, source.clone()))
        .collect();
    for (index, mut source) in found.into_iter().rev() {
        let mut kept = source.split_off_others(unwanted);
        source.comps.retain(|comp| !unwanted.comps.contains(comp));
        kept.extend((!source.comps.is_empty()).then_some(source));
        file.replace(index, kept);
    }
}
