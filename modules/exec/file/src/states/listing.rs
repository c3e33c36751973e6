//! Which of the file server's files `file.recurse` puts where.

use std::collections::{BTreeMap, BTreeSet};

use pinch_sdk::Binder;
use pinch_sdk::prelude::*;

use crate::filter::Patterns;
use crate::path::{self, dirname};
use crate::source::Source;

#[derive(ArgumentGroup)]
pub struct Selection {
    /// A `salt://` folder. Of a list, the first that exists.
    source: OneOrMany<String>,
    /// Takes from every folder of the list. The first to have a file gives it.
    #[arg(keyword, default = false)]
    merge: bool,
    /// Globs, or after `E@` regular expressions.
    #[arg(keyword, default = ())]
    include_pat: Patterns,
    /// What is neither copied nor cleaned away.
    #[arg(keyword, default = ())]
    pub exclude_pat: Patterns,
    #[arg(keyword)]
    maxdepth: Option<usize>,
    #[arg(keyword, default = false)]
    include_empty: bool,
    #[arg(keyword, default = false)]
    keep_symlinks: bool,
}

/// All by their paths below the managed folder, which itself is the empty path.
#[derive(Default)]
pub struct Listing {
    pub folders: BTreeSet<String>,
    /// Each with the URL of its source.
    pub files: BTreeMap<String, String>,
    /// Each with its target.
    pub links: BTreeMap<String, String>,
}

impl Listing {
    pub fn paths(&self) -> impl Iterator<Item = &String> {
        self.folders.iter().chain(self.files.keys()).chain(self.links.keys())
    }

    /// Whether there is a folder here, be it only on the way to something else.
    fn has_folder(&self, path: &str) -> bool {
        let inside = format!("{path}/");
        let next = self.folders.range(inside.clone()..).next();
        self.folders.contains(path) || next.is_some_and(|next| next.starts_with(&inside))
    }

    fn is_taken(&self, path: &str) -> bool {
        let mut way = path.match_indices('/').map(|(end, _)| &path[..end]).chain([path]);
        self.has_folder(path)
            || way.any(|step| self.files.contains_key(step) || self.links.contains_key(step))
    }
}

impl Selection {
    /// What another `file.recurse` manages. Nothing, if its source is missing.
    pub fn of_state(sys: &Inspect, chunk: &Map) -> Result<Listing> {
        let selection = Self::bind(&mut Binder::new("recurse", chunk.clone().into()))?;
        let saltenv = chunk.get_str("saltenv").or(chunk.get_str("__env__"));
        let saltenv = saltenv.map_or_else(|| sys.saltenv(), |saltenv| Ok(saltenv.into()))?;
        Ok(selection.list(sys, &saltenv)?.unwrap_or_default())
    }

    /// `None` if none of the sources exists.
    pub fn list(&self, sys: &Inspect, saltenv: &str) -> Result<Option<Listing>> {
        let mut listing = None;
        for url in self.source.iter() {
            let source = Source::new(url.trim_end_matches('/'), saltenv);
            let Some((root, saltenv)) = source.on_server() else {
                bail!("Invalid source '{source}' (must be a salt:// URI)");
            };
            let root = root.trim_end_matches('/');
            if listing.is_some() && !self.merge {
                continue;
            }
            let folders: Vec<String> =
                sys.support("fileclient.dirs", list![saltenv, root])?.parse()?;
            if folders.iter().any(|folder| folder == root) {
                self.add(
                    sys,
                    listing.get_or_insert_default(),
                    &format!("{root}/"),
                    saltenv,
                    &folders,
                )?;
            }
        }
        Ok(listing)
    }

    fn add(
        &self,
        sys: &Inspect,
        listing: &mut Listing,
        root: &str,
        saltenv: &str,
        folders: &[String],
    ) -> Result<()> {
        let mut files: Vec<String> =
            sys.support("fileclient.files", list![saltenv, root])?.parse()?;
        if self.keep_symlinks {
            for (link, target) in
                sys.support("fileclient.symlinks", list![saltenv, root])?.parse::<Map>()?
            {
                let link = link.to_string();
                files.retain(|file| {
                    file.strip_prefix(&link)
                        .is_none_or(|rest| !rest.is_empty() && !rest.starts_with('/'))
                });
                if let Some(path) = self.select(listing, root, &link)? {
                    listing.links.insert(path.into(), target.to_string());
                }
            }
        }
        for file in &files {
            if let Some(path) = self.select(listing, root, file)? {
                listing.folders.insert(dirname(path).into());
                listing.files.insert(path.into(), format!("salt://{file}?saltenv={saltenv}"));
            }
        }
        if self.include_empty {
            for folder in folders {
                listing.folders.extend(self.select(listing, root, folder)?.map(str::to_owned));
            }
        } else {
            // A link to a folder that is left out for being empty would point at nothing.
            let links = std::mem::take(&mut listing.links);
            let is_broken = |link: &str, target: &str| {
                let target = path::normalize(&path::join(dirname(link), target));
                folders.contains(&format!("{root}{target}"))
                    && !listing.has_folder(&target)
                    && !links.contains_key(&target)
            };
            listing.links = links
                .iter()
                .filter(|(link, target)| !is_broken(link, target))
                .map(|(link, target)| (link.clone(), target.clone()))
                .collect();
        }
        Ok(())
    }

    /// Where a path of the file server goes, if it is wanted. None can lead out of the folder.
    fn select<'a>(
        &self,
        listing: &Listing,
        root: &str,
        served: &'a str,
    ) -> Result<Option<&'a str>> {
        let Some(path) = served.strip_prefix(root) else { return Ok(None) };
        let is_wanted = path.split('/').all(|step| !matches!(step, "" | "." | ".."))
            && self.maxdepth.is_none_or(|limit| path.matches('/').count() <= limit)
            && (self.include_pat.is_empty() || self.include_pat.cover(path)?)
            && !self.exclude_pat.cover(path)?
            && !listing.is_taken(path);
        Ok(is_wanted.then_some(path))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_from_the_server_stays_inside_the_folder() {
        let selection =
            Selection::bind(&mut Binder::new("recurse", list!["salt://a"].into())).unwrap();
        let select = |served| selection.select(&Listing::default(), "a/", served).unwrap();
        assert_eq!(select("a/b/c"), Some("b/c"));
        assert_eq!(["a/../b", "a//etc/b", "ab/c", "a/"].map(select), [None; 4]);
    }
}
