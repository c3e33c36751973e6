//! The files that `iptables-persistent` loads at boot.

use std::fs;
use std::path::{Path, PathBuf};

use pinch_sdk::ErrorKind;
use pinch_sdk::prelude::*;

use crate::chain::Family;
use crate::{Place, listing};

#[derive(Clone, PartialEq)]
pub struct RulesFile {
    family: Family,
    path: PathBuf,
}

impl RulesFile {
    fn new(family: Family, path: Option<PathBuf>) -> Result<Self> {
        let path = match path.filter(|path| !path.as_os_str().is_empty()) {
            Some(path) if path.is_absolute() => path,
            Some(path) => bail!("{} is not an absolute path", path.display()),
            None if family == Family::Ipv4 => "/etc/iptables/rules.v4".into(),
            None => "/etc/iptables/rules.v6".into(),
        };
        Ok(Self { family, path })
    }

    /// What the `save` of a state asks for: nothing, the usual file, or a path.
    pub fn asked_for(family: Family, save: Value) -> Result<Option<Self>> {
        match save.clone().parse::<bool>() {
            Ok(false) => Ok(None),
            Ok(true) => Self::new(family, None).map(Some),
            Err(_) => Self::new(family, save.parse()?).context("save").map(Some),
        }
    }

    fn read(&self) -> Result<Map> {
        let name = self.path.display().to_string();
        listing::parse(&fs::read(&self.path).with_context(|| format!("cannot read {name}"))?, &name)
    }

    /// Whether it has the rules that writing it would give. One that cannot be read has not.
    pub fn is_current(&self, sys: &Inspect) -> Result<bool> {
        let wanted = listing::parse(&self.content(sys)?, "iptables-save")?;
        Ok(self.read().is_ok_and(|saved| rules_of(&saved) == rules_of(&wanted)))
    }

    /// Returns the sentence that Salt reports.
    pub fn write(&self, sys: &Modify) -> Result<String> {
        let (content, folder) = (self.content(sys)?, self.path.parent().unwrap_or(Path::new("/")));
        fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
        sys.replace_file(&self.path, content)?;
        Ok(format!("Wrote 1 lines to \"{}\"", self.path.display()))
    }

    fn content(&self, sys: &Inspect) -> Result<Vec<u8>> {
        let filters = filters(sys)?;
        let mut content = Vec::new();
        let dump = listing::dump(sys, self.family)?;
        'lines: for line in dump.split_inclusive(|byte| *byte == b'\n') {
            for filter in &filters {
                if finds(sys, filter, &String::from_utf8_lossy(line))? {
                    continue 'lines;
                }
            }
            content.extend_from_slice(line);
        }
        Ok(content)
    }
}

fn rules_of(tables: &Map) -> Vec<Option<&Value>> {
    let chains = tables.values().filter_map(Value::as_map).flat_map(Map::values);
    chains.map(|chain| chain.get("rules")).collect()
}

fn finds(sys: &Inspect, pattern: &str, line: &str) -> Result<bool> {
    Ok(sys.support("regex.search", list![pattern, line])?.is_truthy())
}

fn filters(sys: &Inspect) -> Result<Vec<String>> {
    const OPTION: &str = "iptables.save_filters";
    let setting = sys.query("config.option", list![OPTION, list![]])?;
    let mut usable = Vec::new();
    for pattern in setting.parse::<OneOrMany<String>>().context(OPTION)?.0 {
        match finds(sys, &pattern, "") {
            Ok(_) => usable.push(pattern),
            Err(error) if matches!(error.kind, ErrorKind::Failed | ErrorKind::Invalid) => {
                sys.warn(format!("{OPTION}: skipping '{pattern}': {error}"));
            }
            Err(error) => return Err(error),
        }
    }
    Ok(usable)
}

/// Writes the rules in force to a file.
///
/// Lines that match a regular expression of the setting `iptables.save_filters` are left out.
#[function(example = "iptables.save")]
pub fn save(
    sys: &Modify,
    /// By default `/etc/iptables/rules.v4` or `rules.v6`, which `iptables-persistent` loads.
    filename: Option<PathBuf>,
    #[arg(default = "ipv4")] family: Family,
) -> Result<String> {
    RulesFile::new(family, filename)?.write(sys)
}

/// Returns the rules of a saved file, by table and chain.
#[function(example = "iptables.get_saved_rules")]
pub fn get_saved_rules(
    conf_file: Option<PathBuf>,
    #[arg(default = "ipv4")] family: Family,
) -> Result<Map> {
    RulesFile::new(family, conf_file)?.read()
}

/// Returns the policy that a saved file has for a chain.
#[function(example = "iptables.get_saved_policy filter INPUT")]
pub fn get_saved_policy(
    #[arg(group)] place: Place,
    conf_file: Option<PathBuf>,
    #[arg(default = "ipv4")] family: Family,
) -> Result<Value> {
    let file = RulesFile::new(family, conf_file)?;
    place.visit(family, &|chain| Ok(chain.detail(&file.read()?, "policy").into()))
}
