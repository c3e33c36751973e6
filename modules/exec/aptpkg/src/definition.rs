//! A repository as the user describes it, and the edit that makes the sources agree.

use std::path::{Path, PathBuf};

use pinch_sdk::prelude::*;

use crate::ppa::Ppa;
use crate::sources::{MAIN_FILE, Source, SourceFile, Sources};

/// A list, or text with commas between the items.
pub struct Words(pub Vec<String>);

impl FromValue for Words {
    fn from_value(value: Value) -> Result<Self> {
        let items = value.parse::<OneOrMany<String>>()?;
        let words = items.iter().flat_map(|item| item.split([',', ' ']));
        Ok(Self(words.filter(|word| !word.is_empty()).map(String::from).collect()))
    }
}

/// These override what the repository's line says.
#[derive(ArgumentGroup)]
pub struct Settings {
    /// Where the entry goes. A name that ends in `.sources` gives the deb822 form.
    #[arg(keyword)]
    file: Option<PathBuf>,
    /// Drops everything else from `file`.
    #[arg(keyword, default = false)]
    clean_file: bool,
    #[arg(keyword)]
    disabled: Option<bool>,
    #[arg(keyword)]
    enabled: Option<bool>,
    #[arg(keyword)]
    uri: Option<String>,
    #[arg(keyword)]
    dist: Option<String>,
    #[arg(keyword)]
    comps: Option<Words>,
    #[arg(keyword)]
    architectures: Option<Words>,
    #[arg(keyword)]
    signedby: Option<String>,
    #[arg(keyword)]
    trusted: Option<bool>,
    #[arg(keyword)]
    comments: Option<OneOrMany<String>>,
    #[arg(keyword)]
    types: Option<Words>,
    #[arg(keyword)]
    uris: Option<Words>,
    #[arg(keyword)]
    suites: Option<Words>,
    /// `user:password` for a private PPA.
    #[arg(keyword)]
    pub ppa_auth: Option<String>,
}

pub struct Definition {
    /// The line alone.
    named: Source,
    /// With the settings laid over it.
    pub wanted: Source,
    pub ppa: Option<Ppa>,
    pub settings: Settings,
}

impl Definition {
    pub fn new(sys: &Inspect, repo: &str, mut settings: Settings) -> Result<Self> {
        let ppa = Ppa::parse(sys, repo)?;
        let named = match &ppa {
            Some(ppa) => {
                let sources = Sources::load(sys)?;
                let source = ppa.source(&sources, settings.ppa_auth.as_deref());
                if sources.find(&source).is_none() {
                    settings.file.get_or_insert_with(|| ppa.file());
                }
                source
            }
            None => Source::parse_line(repo).ok_or_else(|| {
                Error::invalid(format!(
                    "Name {repo} is not valid. This must be the complete repo entry as seen in the sources file"
                ))
            })?,
        };
        let mut wanted = named.clone();
        wanted.uris = settings.uri.clone().map_or(wanted.uris, |uri| vec![uri]);
        wanted.suites = settings.dist.clone().map_or(wanted.suites, |dist| vec![dist]);
        for (list, setting) in [
            (&mut wanted.types, &settings.types),
            (&mut wanted.uris, &settings.uris),
            (&mut wanted.suites, &settings.suites),
            (&mut wanted.comps, &settings.comps),
        ] {
            if let Some(Words(words)) = setting.as_ref().filter(|words| !words.0.is_empty()) {
                list.clone_from(words);
            }
        }
        for (option, value) in [
            ("arch", settings.architectures.as_ref().map(|words| words.0.join(","))),
            ("signed-by", settings.signedby.clone()),
            ("trusted", settings.trusted.map(|trusted| if trusted { "yes" } else { "" }.into())),
        ] {
            value.inspect(|value| wanted.set_option(option, value));
        }
        wanted.disabled = settings.is_disabled().unwrap_or(named.disabled);
        if let Some(comments) = &settings.comments {
            wanted.comment = comments.join(" ").trim().into();
        }
        wanted.check()?;
        match &settings.file {
            Some(file) if file.is_relative() => bail!("{} is not an absolute path", file.display()),
            None if settings.clean_file => bail!("clean_file needs a file"),
            _ => Ok(Self { named, wanted, ppa, settings }),
        }
    }

    /// What the present entry goes by, if there is one: the settings may have renamed it.
    pub fn identity(&self, sources: &Sources) -> Option<&Source> {
        [&self.wanted, &self.named].into_iter().find(|part| sources.find(part).is_some())
    }

    /// Whether there is such an entry in some file, and nothing that `clean_file` would drop.
    pub fn is_met(&self, sources: &mut Sources) -> Result<bool> {
        let cleaned = self.file_to_clean().map(|path| sources.open(path)).transpose()?;
        let Some((file, index, old)) = sources.find(&self.wanted) else { return Ok(false) };
        let has_strays = cleaned.is_some_and(|cleaned| {
            let mut pieces = sources.0[cleaned].pieces.iter().enumerate();
            pieces.any(|(place, piece)| piece.has_effect() && (cleaned, place) != (file, index))
        });
        let revised = self.revise(&sources.0[file], old, &self.wanted);
        Ok(!has_strays && matches!(&revised[..], [new] if new.means_the_same(old)))
    }

    fn file_to_clean(&self) -> Option<&Path> {
        self.settings.file.as_deref().filter(|_| self.settings.clean_file)
    }

    /// Edits the sources in memory, and returns the index of the entry's file.
    pub fn apply(&self, sources: &mut Sources) -> Result<usize> {
        if let Some(path) = self.file_to_clean() {
            let cleaned = sources.open(path)?;
            sources.0[cleaned].pieces.clear();
        }
        let chosen = self.settings.file.as_deref().map(|path| sources.open(path)).transpose()?;
        let found = self.identity(sources).and_then(|part| Some((part, sources.find(part)?)));
        let Some((part, (file, index, old))) = found else {
            let home = chosen.map_or_else(|| sources.open(Path::new(MAIN_FILE)), Ok)?;
            self.check_form(&sources.0[home])?;
            sources.0[home].append(self.wanted.clone());
            return Ok(home);
        };
        let home = chosen.unwrap_or(file);
        self.check_form(&sources.0[home])?;
        if home == file {
            let revised = self.revise(&sources.0[file], old, part);
            sources.0[file].replace(index, revised);
        } else {
            let mut moved = old.clone();
            let others = moved.split_off_others(part);
            let moved = self.merge(&sources.0[home], &moved);
            sources.0[file].replace(index, others);
            sources.0[home].append(moved);
        }
        Ok(home)
    }

    fn check_form(&self, file: &SourceFile) -> Result<()> {
        if !file.is_deb822() && self.wanted.combinations().len() > 1 {
            bail!("Several types, URIs or suites need a file that ends in .sources");
        }
        Ok(())
    }

    /// The entries that take the place of `old`. The other repositories of a stanza share in what
    /// is added, as in Salt, but get a stanza of their own rather than lose anything.
    fn revise(&self, file: &SourceFile, old: &Source, part: &Source) -> Vec<Source> {
        let Settings { types, uris, suites, .. } = &self.settings;
        let new = self.merge(file, old);
        let takes_away = new.disabled != old.disabled
            || new.architectures() != old.architectures()
            || !old.comps.iter().all(|comp| new.comps.contains(comp))
            || !old.covers(&self.wanted);
        if !takes_away || types.is_some() || uris.is_some() || suites.is_some() {
            return vec![new];
        }
        let mut own = old.clone();
        let mut revised = own.split_off_others(part);
        revised.push(self.merge(file, &own));
        revised
    }

    /// What is wanted, with those things of `old` that the definition is silent on.
    fn merge(&self, file: &SourceFile, old: &Source) -> Source {
        let (settings, mut new) = (&self.settings, self.wanted.clone());
        new.disabled = settings.is_disabled().unwrap_or(old.disabled);
        if settings.comments.is_none() {
            new.comment.clone_from(&old.comment);
        }
        for (name, value) in &old.options {
            let is_kept = match name.as_str() {
                "arch" => false,
                "trusted" => settings.trusted.is_none(),
                _ => file.is_deb822(),
            };
            if is_kept && new.option(name).is_none() {
                new.set_option(name, value);
            }
        }
        if file.is_deb822() && old.covers(&new) {
            for (list, setting, old) in [
                (&mut new.types, &settings.types, &old.types),
                (&mut new.uris, &settings.uris, &old.uris),
                (&mut new.suites, &settings.suites, &old.suites),
            ] {
                if setting.is_none() {
                    list.clone_from(old);
                }
            }
        }
        new
    }
}

impl Settings {
    fn is_disabled(&self) -> Option<bool> {
        self.disabled.or(self.enabled.map(|enabled| !enabled))
    }
}
