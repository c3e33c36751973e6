//! Runs grain collectors and reads the static grains.

use pinch_sdk::manifest::Entry;
use pinch_sdk::message::{Call, Intent, Role};
use pinch_sdk::{Args, Caller, Map, OneOrMany, Result, glob, list};

use crate::config::{self, Config};
use crate::job::{Session, View};
use crate::loader::Address;
use crate::minion::Minion;
use crate::target::Subject;

pub struct Collector {
    address: Address,
    name: String,
    pub provides: Vec<String>,
    pub slow: bool,
}

impl Collector {
    pub fn is_script(&self) -> bool {
        self.address.module.is_script() || self.address.module.is_grain_script()
    }
}

/// Whether `key` is among the grains that `patterns` stand for. `None` asks for all of them.
pub fn covers(patterns: &[String], key: Option<&str>) -> bool {
    key.is_none_or(|key| patterns.iter().any(|pattern| glob::matches(pattern, key)))
}

pub fn enabled_collectors(minion: &Minion) -> Vec<Collector> {
    let index = minion.loader.index();
    // Nothing tells which grains a Python file or an executable gives.
    let any_grain = Entry { name: "*".into(), provides: vec!["*".into()], ..Entry::default() };
    let scripts = index.grain_scripts().map(|address| (address, any_grain.clone()));
    let collectors = index.collectors().into_iter().chain(scripts);
    let describe = |(address, entry): (Address, Entry)| Collector {
        name: if address.module.is_grain_script() {
            address.module.location()
        } else {
            format!("{}.{}", address.module.name, entry.name)
        },
        provides: entry.provides,
        slow: entry.slow,
        address,
    };
    collectors.map(describe).collect()
}

/// Runs collectors on a thread outside the job limit, and unloads them. One that fails costs only
/// its own grains.
pub fn run(minion: &'static Minion, collectors: Vec<Collector>) -> Map {
    let mut grains = Map::new();
    if collectors.is_empty() {
        return grains;
    }
    // A collector that read grains or pillar would wait for itself.
    let view = View::fixed(minion.grains.peek());
    let collected = Session::run_aside(minion, "grains", view, move |session| {
        for collector in collectors {
            let mut answers = ask(session, &collector);
            // Killing the job that asked must not cost the agent its grains.
            if answers.is_err() && collector.is_script() && session.has_lost_python() {
                answers = ask(session, &collector);
            }
            match answers {
                Ok(OneOrMany(answers)) => {
                    for answer in answers {
                        lay_over(&minion.config, &mut grains, answer);
                    }
                }
                Err(error) => log::error!("The grain collector {} failed: {error}", collector.name),
            }
        }
        let blacklist: Vec<String> = minion.config.get("grains_blacklist");
        grains.retain(|name, _| {
            !blacklist.iter().any(|pattern| blocks(session, pattern, &name.to_string()))
        });
        grains
    });
    minion.loader.residents.unload_expired();
    collected.unwrap_or_else(|error| {
        log::error!("Cannot collect grains: {error}");
        Map::new()
    })
}

/// A Python file has an answer for each of its functions.
fn ask(session: &Session, collector: &Collector) -> Result<OneOrMany<Map>> {
    let (role, caller, intent) = (Role::Collector, Caller::Module, Intent::Inspect);
    let module = &collector.address.module;
    if module.is_grain_script() {
        let (name, args) = ("grainscript.run".into(), list![module.path.clone()].into());
        return session
            .call(Call { role: Role::Support, name, args, caller, intent })?
            .value
            .parse();
    }
    let call = Call { role, name: collector.name.clone(), args: Args::default(), caller, intent };
    session.invoke(&collector.address, call)?.value.parse()
}

/// Salt tries a blacklist entry as a name, a glob and a regex.
fn blocks(session: &Session, pattern: &str, name: &str) -> bool {
    let may_be_regex = pattern.contains(|c: char| !c.is_alphanumeric() && !"_-".contains(c));
    glob::matches(pattern, name)
        || may_be_regex && session.regex_matches(&format!(r"{pattern}\Z"), name).unwrap_or(false)
}

pub fn lay_over(config: &Config, grains: &mut Map, more: Map) {
    if config.get("grains_deep_merge") { grains.merge_deep(more) } else { grains.extend(more) }
}

/// The grains that override every collector's: the `grains` file, then the `grains` option.
pub fn static_grains(minion: &Minion) -> Result<Map> {
    let config = &minion.config;
    let mut grains = Map::new();
    // In Salt it is the collector `extra` that reads the file.
    if minion.loader.index().policy.alias_ban(Role::Collector, "extra").is_none() {
        grains = config::read_yaml_file(&config.static_grains_file())?.unwrap_or_default();
    }
    lay_over(config, &mut grains, config.get("grains"));
    Ok(grains)
}
