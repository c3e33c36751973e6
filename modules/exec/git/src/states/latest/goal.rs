//! What the remote has, and which of its commits `rev` means.

use pinch_sdk::prelude::*;

use super::Wanted;
use crate::functions::network::read_refs;
use crate::run::restate;
use crate::states::{Checkout, is_hash};

pub struct Remote {
    /// `None` for a bare clone, and for a remote without commits.
    pub goal: Option<Goal>,
    pub default_branch: Option<String>,
    pub tags: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Head,
    Branch,
    Tag,
    Commit,
}

pub struct Goal {
    pub kind: Kind,
    /// Only its start, if `rev` is a short hash.
    pub hash: String,
    /// What a new branch starts from, such as `origin/main`.
    pub start: String,
    /// Its name in comments.
    pub label: String,
}

impl Remote {
    pub fn ask(sys: &Inspect, checkout: &Checkout, wanted: &Wanted) -> Result<Self> {
        let outside = checkout.online.outside_repository();
        let refs = read_refs(sys, outside.line(&["ls-remote", &checkout.url]))
            .map_err(|error| restate("Failed to check remote refs: ", error))?;
        let goal = if wanted.bare { None } else { Goal::find(&refs, &wanted.rev, &wanted.remote) };
        let is_named =
            goal.as_ref().is_some_and(|goal| matches!(goal.kind, Kind::Branch | Kind::Tag));
        if wanted.depth.is_some() && !is_named {
            bail!(
                "When 'depth' is used, 'rev' must be set to the name of a branch or tag on the \
                 remote repository"
            );
        }
        if goal.is_none() && &*wanted.rev != "HEAD" {
            bail!("No revision matching '{}' exists in the remote repository", &*wanted.rev);
        }
        let below =
            |prefix, name: &Value| Some(name.as_str()?.strip_prefix::<&str>(prefix)?.to_owned());
        let mut at_head = refs.iter().filter(|(_, hash)| Some(*hash) == refs.get("HEAD"));
        let default_branch = at_head.find_map(|(name, _)| below("refs/heads/", name));
        let tags = refs.keys().filter_map(|name| below("refs/tags/", name));
        Ok(Self { goal, default_branch, tags: tags.filter(|tag| !tag.ends_with("^{}")).collect() })
    }
}

impl Goal {
    fn find(refs: &Map, rev: &str, remote: &str) -> Option<Self> {
        let goal = |kind, hash: &str, start: &str, name: &str| {
            let label = format!("{name} ({})", short(hash));
            Self { kind, hash: hash.into(), start: start.into(), label }
        };
        let tag = |suffix| refs.get_str(&format!("refs/tags/{rev}{suffix}"));
        if rev == "HEAD" {
            refs.get_str("HEAD").map(|hash| goal(Kind::Head, hash, hash, "remote HEAD"))
        } else if let Some(hash) = refs.get_str(&format!("refs/heads/{rev}")) {
            let upstream = format!("{remote}/{rev}");
            Some(goal(Kind::Branch, hash, &upstream, &upstream))
        } else if let Some(hash) = tag("^{}").or_else(|| tag("")) {
            Some(goal(Kind::Tag, hash, rev, rev))
        } else {
            let hash = is_hash(rev).then(|| rev.to_ascii_lowercase())?;
            Some(Self {
                kind: Kind::Commit,
                start: hash.clone(),
                label: short(&*hash).into(),
                hash,
            })
        }
    }

    pub fn is(&self, commit: Option<&str>) -> bool {
        commit.is_some_and(|commit| commit.starts_with(&self.hash))
    }

    /// What must happen to a branch that tracks `upstream`, in words.
    pub fn tracking_change(&self, upstream: Option<&str>) -> Option<String> {
        match (self.kind, upstream) {
            (Kind::Branch, None) => Some(format!("set to {}", self.start)),
            (Kind::Branch, Some(old)) if old != self.start => {
                Some(format!("updated to {}", self.start))
            }
            (Kind::Tag | Kind::Commit, Some(_)) => Some("unset".into()),
            _ => None,
        }
    }
}

/// The start of a hash. Salt prints a missing one as `None`.
pub fn short<'a>(hash: impl Into<Option<&'a str>>) -> &'a str {
    hash.into().map_or("None", |hash| hash.get(..7).unwrap_or(hash))
}
