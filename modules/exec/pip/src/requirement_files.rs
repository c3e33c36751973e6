//! Lends pip the requirements files that are on the file server.

use pinch_sdk::fs::StagedFile;
use pinch_sdk::prelude::*;
use pinch_tooling::{lend, read_served};

const FILE_LIMIT: usize = 32;

/// The copies last as long as this does.
pub struct RequirementFiles<'a> {
    saltenv: &'a str,
    user: Option<&'a str>,
    copies: Vec<StagedFile>,
    started: usize,
}

impl<'a> RequirementFiles<'a> {
    pub fn new(saltenv: &'a str, user: Option<&'a str>) -> Self {
        Self { saltenv, user, copies: Vec::new(), started: 0 }
    }

    /// What to tell pip for `place`. The files that a served one includes come along.
    pub fn lend(&mut self, sys: &Inspect, place: &str) -> Result<String> {
        if !place.starts_with("salt://") {
            return Ok(place.into());
        }
        self.started += 1;
        if self.started > FILE_LIMIT {
            bail!(
                "More than {FILE_LIMIT} requirements files are included: does {place} include itself?"
            );
        }
        let Some(content) = read_served(sys, place, self.saltenv)? else {
            bail!("pip requirements file '{place}' not found");
        };
        let mut copy = Vec::new();
        for line in content.split_inclusive(|byte| *byte == b'\n') {
            match str::from_utf8(line).ok().and_then(inclusion) {
                Some((option, name)) => {
                    copy.extend(
                        format!("{option} {}\n", self.lend(sys, &beside(place, name))?).bytes(),
                    );
                }
                None => copy.extend(line),
            }
        }
        let copy = lend(sys, &copy, self.user)?;
        let path = copy.path().to_string_lossy().into_owned();
        self.copies.push(copy);
        Ok(path)
    }
}

/// The option and the name, in a line that includes a file by a relative path.
fn inclusion(line: &str) -> Option<(&'static str, &str)> {
    let options = ["--requirement", "--constraint", "-r", "-c"];
    let (option, rest) =
        options.into_iter().find_map(|option| Some((option, line.trim().strip_prefix(option)?)))?;
    let name = rest.trim_start_matches('=').split_whitespace().next()?;
    (!name.starts_with('/') && !name.contains("://")).then_some((option, name))
}

fn beside(url: &str, name: &str) -> String {
    let (path, query) = url.split_at(url.find('?').unwrap_or(url.len()));
    let mut steps: Vec<_> = path.split('/').collect();
    steps.pop();
    for step in name.split('/') {
        match step {
            "." => {}
            // The first two are those of `salt://`.
            ".." if steps.len() > 2 => drop(steps.pop()),
            _ => steps.push(step),
        }
    }
    steps.join("/") + query
}
