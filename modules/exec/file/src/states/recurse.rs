//! `file.recurse`: a folder of the file server, made of the states for each thing in it.

use std::path::PathBuf;

use pinch_sdk::Binder;
use pinch_sdk::prelude::*;

use super::clean::{self, Kept};
use super::directory::Directory;
use super::listing::{Listing, Selection};
use super::managed::Managed;
use super::symlink::Symlink;
use super::{failure, prefixed, with_warnings};
use crate::access::{Access, Mode};
use crate::path::{self, Name};
use crate::tree;

#[derive(ArgumentGroup)]
pub struct Recurse {
    name: Name,
    #[arg(group)]
    selection: Selection,
    /// Removes what the source lacks, but for the files of required states.
    #[arg(keyword, default = false)]
    clean: bool,
    #[arg(keyword)]
    user: Option<Value>,
    #[arg(keyword)]
    group: Option<Value>,
    #[arg(keyword)]
    dir_mode: Option<Mode>,
    /// In octal, or `keep` for that of each source.
    #[arg(keyword)]
    file_mode: Option<Value>,
    #[arg(keyword)]
    sym_mode: Option<Value>,
    #[arg(keyword, default = true)]
    replace: bool,
    #[arg(keyword, default = false)]
    force_symlinks: bool,
    #[arg(keyword)]
    owner: Option<Value>,
    #[arg(name = "__reqs__", keyword)]
    requisites: Option<Value>,
    /// For `file.managed`, such as `template` and `context`.
    #[arg(keywords)]
    kwargs: Map,
}

/// Copies a folder from the file server.
#[state(example = "/opt/app: {file.recurse: [source: salt://app, clean: true]}")]
pub fn recurse(sys: &Inspect, #[arg(group)] mut args: Recurse) -> Result<Plan> {
    if args.kwargs.contains_key("mode") {
        bail!("'mode' is not allowed in 'file.recurse'. Please use 'file_mode' and 'dir_mode'.");
    }
    args.user = args.user.take().or(args.owner.take());
    let access = Access::new(args.user.clone(), args.group.clone(), args.dir_mode)?;
    let sample = args.file(&args.name, "")?;
    let mut warnings = sample.warnings("file.recurse");
    if sample.leeway.is_given() {
        warnings.push("'ignore_ordering' and its like have no effect in file.recurse".into());
    }
    Ok(with_warnings(access.guard(args.plan(sys, access.clone()))?, warnings))
}

enum Part {
    Folder,
    /// With the URL of its source.
    File(String),
    /// With its target.
    Link(String),
}

/// A part that is out of line.
struct Step {
    name: Name,
    part: Part,
    /// `None` where it must be made anew, once what comes before is done.
    plan: Option<Plan>,
}

/// The outcomes of the parts, as one.
struct Summary {
    done: Done,
    remarks: Vec<String>,
}

impl Summary {
    fn new() -> Self {
        Self { done: Done::new(""), remarks: Vec::new() }
    }

    fn add(&mut self, heading: &str, part: Done) {
        if part.result == Some(false) || self.done.result == Some(true) {
            self.done.result = part.result;
        }
        if part.result != Some(true) && !part.comment.is_empty() {
            self.remarks.push(format!("\n#### {heading} ####\n{}", part.comment));
        }
        if !part.changes.is_empty() {
            self.done.changes.insert(heading, part.changes);
        }
    }

    fn finish(mut self, name: &Name) -> Done {
        self.done.comment = if self.done.changes.is_empty() && self.done.result == Some(true) {
            format!("The directory {name} is in the correct state")
        } else if self.remarks.is_empty() {
            format!("Recursively updated {name}")
        } else {
            self.remarks.join("\n").trim().into()
        };
        self.done
    }
}

impl Recurse {
    fn plan(self, sys: &Inspect, access: Access) -> Result<Plan> {
        let name = &self.name;
        name.require_absolute()?;
        let listing = self.selection.list(sys, &sys.saltenv()?);
        let listing = listing.and_then(|found| {
            found.ok_or_else(|| Error::failed("none of the specified sources were found"))
        });
        let listing = listing.map_err(|error| prefixed("Recurse failed", error))?;
        if name.exists() && !name.is_dir() {
            bail!("The path {name} exists and is not a directory");
        }
        let (mut summary, mut steps) = (Summary::new(), Vec::new());
        for (name, part) in self.parts(&listing) {
            sys.check_cancelled()?;
            let (forecast, plan) = self.inspect(sys, &name, &part)?;
            if forecast.result != Some(true) {
                summary.add(name.as_str(), forecast);
                steps.push(Step { name, part, plan });
            }
        }
        let strays = self.strays(sys, &listing)?;
        if !strays.is_empty() {
            let lines: Vec<_> = strays.iter().map(|stray| stray.to_string_lossy()).collect();
            summary.add("removed", super::pending(lines.join("\n"), Map::new()));
        }
        Ok(Plan::with_forecast(summary.finish(name), move |sys| {
            tree::make_folders(sys, &self.name, &access)?;
            let mut summary = Summary::new();
            for step in steps {
                let name = step.name.clone();
                summary.add(name.as_str(), self.apply(sys, step).or_else(failure)?);
            }
            // Looked for again, since a link or a folder that was in the way is gone by now.
            let strays = if strays.is_empty() { strays } else { self.strays(sys, &listing)? };
            let removed = clean::remove(sys, strays)?;
            summary.done.changes.extend((!removed.is_empty()).then_some(("removed", removed)));
            Ok(summary.finish(&self.name))
        }))
    }

    fn parts<'a>(&'a self, listing: &'a Listing) -> impl Iterator<Item = (Name, Part)> + 'a {
        let folders = listing.folders.iter().map(|path| (path, Part::Folder));
        let files = listing.files.iter().map(|(path, url)| (path, Part::File(url.clone())));
        let links = listing.links.iter().map(|(path, target)| (path, Part::Link(target.clone())));
        let place = |path| Name::from(path::join(self.name.as_str(), path).as_str()).trimmed();
        folders.chain(files).chain(links).map(move |(path, part)| (place(path), part))
    }

    /// Whether `clean` has to remove something of the wrong kind first.
    fn is_blocked(&self, name: &Name, part: &Part) -> bool {
        match part {
            Part::Folder => self.clean && name.exists() && !name.is_dir(),
            Part::File(_) => self.clean && self.replace && name.is_dir(),
            Part::Link(_) => false,
        }
    }

    /// A file's plan is kept, so that its template is rendered once.
    fn inspect(&self, sys: &Inspect, name: &Name, part: &Part) -> Result<(Done, Option<Plan>)> {
        if self.is_blocked(name, part) {
            let comment = match part {
                Part::Folder => format!("Replacing {name} with a directory"),
                _ => format!("Replacing directory {name} with a file"),
            };
            return Ok((super::pending(comment, Map::new()), None));
        }
        let plan =
            self.plan_part(sys, name, part).or_else(|error| failure(error).map(Plan::from))?;
        Ok((plan.forecast().clone(), matches!(part, Part::File(_)).then_some(plan)))
    }

    fn apply(&self, sys: &Modify, Step { name, part, plan }: Step) -> Result<Done> {
        if let Some(plan) = plan {
            return plan.apply(sys);
        }
        if self.is_blocked(&name, &part) {
            tree::remove(sys, &name)?;
        }
        self.plan_part(sys, &name, &part)?.apply(sys)
    }

    fn plan_part(&self, sys: &Inspect, name: &Name, part: &Part) -> Result<Plan> {
        match part {
            Part::Folder => {
                self.bind::<Directory>(name, map! { "dir_mode" => self.dir_mode })?.plan(sys)
            }
            Part::File(url) => self.file(name, url)?.plan(sys),
            Part::Link(target) => {
                let own = map! { "target" => target, "force" => self.force_symlinks, "mode" => self.sym_mode.as_ref() };
                self.bind::<Symlink>(name, own)?.plan()
            }
        }
    }

    fn file(&self, name: &Name, url: &str) -> Result<Managed> {
        let mut own = self.kwargs.clone();
        own.extend(
            map! { "source" => url, "mode" => self.file_mode.as_ref(), "replace" => self.replace },
        );
        self.bind(name, own)
    }

    fn bind<State: ArgumentGroup>(&self, name: &Name, mut own: Map) -> Result<State> {
        own.extend(map! {
            "name" => name,
            "user" => self.user.as_ref(),
            "group" => self.group.as_ref(),
            "makedirs" => true,
        });
        State::bind(&mut Binder::new("recurse", own.into()))
    }

    fn strays(&self, sys: &Inspect, listing: &Listing) -> Result<Vec<PathBuf>> {
        if !self.clean {
            return Ok(Vec::new());
        }
        let root = PathBuf::from(path::normalize(self.name.as_str()));
        let mut kept = Kept::required(sys, &root, self.requisites.as_ref())?;
        listing.paths().for_each(|path| kept.add(&root.join(path)));
        kept.strays(sys, &root, &self.selection.exclude_pat)
    }
}
