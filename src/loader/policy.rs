//! What the configuration says about modules: disable lists, the whitelist and providers.

use std::sync::Arc;

use pinch_sdk::Map;
use pinch_sdk::message::Role;

use super::file::{Kind, ModuleFile};
use crate::config::Config;

const DISABLE_LISTS: [(&str, Kind); 4] = [
    ("disable_modules", Kind::Exec),
    ("disable_grains", Kind::Grains),
    ("disable_states", Kind::States),
    ("disable_beacons", Kind::Beacons),
];

/// The entries of the disable lists that name something. The rest are reported and forgotten.
#[derive(Default)]
pub struct Policy {
    bans: Vec<Ban>,
    whitelist: Vec<String>,
    /// Each alias with the file that serves it.
    pub providers: Vec<(String, String)>,
    /// The summary of names that mean nothing here.
    pub unknown_names: Option<String>,
    /// Mistakes that change what the operator meant.
    pub mistakes: Vec<String>,
}

struct Ban {
    kind: Kind,
    name: String,
    /// The setting and its file, for messages.
    source: String,
}

/// The names in a list option, each with the index of its item.
fn names_in(config: &Config, option: &str) -> Vec<(usize, String)> {
    let mut names = Vec::new();
    for (index, item) in
        config.get::<Option<Vec<String>>>(option).unwrap_or_default().iter().enumerate()
    {
        for word in item.split([',', ' ']).filter(|word| !word.is_empty()) {
            let bare = word.strip_suffix(".py").or(word.strip_suffix(".so")).unwrap_or(word);
            names.push((index, bare.to_owned()));
        }
    }
    names
}

/// Every name by which a list of this kind can refer to one of `files`.
fn known_names(files: &[Arc<ModuleFile>], kind: Kind) -> impl Iterator<Item = &str> {
    let role = kind.main_role();
    files.iter().flat_map(move |file| {
        let aliases = file.aliases(role).filter(move |_| file.kind.may_serve(role));
        aliases.chain((listed_as(file) == kind).then_some(file.name.as_str()))
    })
}

/// The kind whose disable list has a say on a file. Python is the one support that can be done
/// without.
fn listed_as(file: &ModuleFile) -> Kind {
    match file.kind {
        Kind::Support if file.name == "python" => Kind::Exec,
        Kind::GrainScript => Kind::Grains,
        kind => kind,
    }
}

fn near_miss<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    // Short names are too often one letter from another real module.
    let allowed =
        [(0..3, 0), (3..9, 1)].into_iter().find(|(lengths, _)| lengths.contains(&name.len()));
    let allowed = allowed.map_or(2, |(_, edits)| edits);
    let name = name.to_lowercase();
    let distances = known.map(|known| (strsim::osa_distance(&name, known), known));
    distances.min().filter(|(distance, _)| *distance <= allowed).map(|(_, known)| known)
}

impl Policy {
    pub fn new(config: &Config, files: &[Arc<ModuleFile>]) -> Self {
        let mut policy = Self::default();
        policy.read_providers(config, files);
        policy.whitelist =
            names_in(config, "whitelist_modules").into_iter().map(|(_, name)| name).collect();

        let mut summaries = Vec::new();
        for (option, kind) in DISABLE_LISTS.into_iter().chain([("whitelist_modules", Kind::Exec)]) {
            let mut unknown = Vec::new();
            for (index, name) in names_in(config, option) {
                let source = match config.item_origin(option, index) {
                    Some(origin) => format!("{option} in {origin}"),
                    None => option.to_owned(),
                };
                let provided =
                    kind == Kind::Exec && policy.providers.iter().any(|(alias, _)| *alias == name);
                if provided || known_names(files, kind).any(|known| known == name) {
                    policy.bans.extend((option != "whitelist_modules").then_some(Ban {
                        kind,
                        name,
                        source,
                    }));
                    continue;
                }
                if let Some(meant) = near_miss(&name, known_names(files, kind)) {
                    policy.mistakes.push(format!("{source} has '{name}'; did you mean '{meant}'?"));
                }
                unknown.push(name);
            }
            if !unknown.is_empty() {
                summaries.push(format!("{option}: {}", unknown.join(", ")));
            }
        }
        policy.unknown_names = (!summaries.is_empty())
            .then(|| format!("Pinch has no modules by these names: {}", summaries.join("; ")));
        policy
    }

    fn read_providers(&mut self, config: &Config, files: &[Arc<ModuleFile>]) {
        let names =
            || files.iter().filter(|file| file.kind == Kind::Exec).map(|file| file.name.as_str());
        for (alias, file) in config.get::<Map>("providers") {
            let (alias, file) = (alias.to_string(), file.to_string());
            let file = file.strip_suffix(".py").unwrap_or(&file);
            if names().any(|name| name == file) {
                self.providers.push((alias, file.to_owned()));
                continue;
            }
            let hint = near_miss(file, names()).map(|meant| format!("; did you mean '{meant}'?"));
            let (label, hint) = (config.label("providers"), hint.unwrap_or_default());
            self.mistakes.push(format!(
                "{label}: there is no module file '{file}' to provide '{alias}'{hint}"
            ));
        }
    }

    fn ban(&self, kind: Kind, applies: impl Fn(&str) -> bool) -> Option<String> {
        let ban = self.bans.iter().find(|ban| ban.kind == kind && applies(&ban.name))?;
        Some(format!("the entry '{}' of {}", ban.name, ban.source))
    }

    /// What disables a whole file: its name, any of its aliases, or `python`.
    pub fn file_ban(&self, file: &ModuleFile) -> Option<String> {
        self.ban(listed_as(file), |name| {
            name == file.name || file.aliases(file.kind.main_role()).any(|alias| alias == name)
        })
        .or_else(|| self.ban(Kind::Exec, |name| name == "python" && file.is_script()))
    }

    /// What disables an alias whichever file has it, such as the states of an execution module.
    pub fn alias_ban(&self, role: Role, alias: &str) -> Option<String> {
        let kind = Kind::ALL.into_iter().find(|kind| kind.main_role() == role)?;
        self.ban(kind, |name| name == alias)
    }

    /// Whether an operator may call `alias`, which `file` serves.
    pub fn whitelists(&self, alias: &str, file: &ModuleFile) -> bool {
        self.whitelist.is_empty()
            || self.whitelist.iter().any(|name| *name == alias || *name == file.name)
    }
}
