//! `file.managed`, its dry run and its fetching, as functions.

use std::env::temp_dir;
use std::path::Path;

use pinch_sdk::Binder;
use pinch_sdk::fs::TEMPORARY_PREFIX;
use pinch_sdk::message::Tree;
use pinch_sdk::prelude::*;

use super::as_result;
use crate::access::{Access, Mode};
use crate::content::Content;
use crate::digest::{self, Digest};
use crate::leeway::Leeway;
use crate::path::Name;
use crate::states::failure;
use crate::states::managed::Managed;
use crate::{tree, write};

/// Of `given`, what is empty counts as left out.
fn bind(sys: &Inspect, mut given: Map, mut arguments: Map) -> Result<Managed> {
    if let Some(Value::Str(text)) = arguments.get("contents") {
        arguments.insert("contents_newline", text.ends_with('\n'));
    }
    given.retain(|_, value| value.is_truthy() || *value == Value::Int(0));
    arguments.extend(given);
    let mut binder = Binder::new("managed", arguments.into());
    let managed = Managed::bind(&mut binder);
    binder.finish()?;
    let managed = managed?;
    managed.warnings("file.managed").into_iter().for_each(|warning| sys.warn(warning));
    Ok(managed)
}

fn plan(sys: &Inspect, saltenv: &str, managed: Managed) -> Result<Plan> {
    sys.scoped(|| {
        sys.overlay(Tree::Options, map! { "__env__" => saltenv })?;
        managed.plan(sys).or_else(|error| failure(error).map(Plan::from))
    })
}

#[derive(ArgumentGroup)]
pub struct Ownership {
    user: Value,
    group: Value,
    mode: Value,
    attrs: Value,
}

impl Ownership {
    fn add_to(self, mut given: Map, keep_mode: bool) -> Map {
        let Self { user, group, mode, attrs } = self;
        let mode = if keep_mode { "keep".into() } else { mode };
        given.extend([("user", user), ("group", group), ("mode", mode), ("attrs", attrs)]);
        given
    }
}

#[derive(ArgumentGroup)]
pub struct Question {
    name: Name,
    source: Value,
    source_hash: Value,
    source_hash_name: Value,
    #[arg(group)]
    ownership: Ownership,
    template: Value,
    context: Value,
    defaults: Value,
    saltenv: String,
    contents: Option<Value>,
    #[arg(default = false)]
    skip_verify: bool,
    #[arg(default = false)]
    keep_mode: bool,
    /// Further arguments of the state.
    #[arg(keywords)]
    kwargs: Map,
}

impl Question {
    fn forecast(mut self, sys: &Inspect) -> Result<(Done, Leeway)> {
        let given = map! {
            "name" => &self.name,
            "source" => self.source,
            "source_hash" => self.source_hash,
            "source_hash_name" => self.source_hash_name,
            "template" => self.template,
            "context" => self.context,
            "defaults" => self.defaults,
            "skip_verify" => self.skip_verify,
        };
        self.kwargs.insert("contents", self.contents);
        let given = self.ownership.add_to(given, self.keep_mode);
        let managed = bind(sys, given, self.kwargs)?;
        let leeway = managed.leeway.clone();
        Ok((plan(sys, &self.saltenv, managed)?.forecast().clone(), leeway))
    }
}

/// Returns the `result` of a dry run of `file.managed`, and a text that lists its changes.
#[function(
    example = "file.check_managed /etc/motd salt://motd '' '' root root 644 '' '' '' '' base"
)]
pub fn check_managed(sys: &Inspect, #[arg(group)] question: Question) -> Result<Vec<Value>> {
    let mut comment = format!("The file {} is in the correct state", question.name);
    let (done, _) = question.forecast(sys)?;
    if done.result == Some(false) {
        comment = done.comment;
    } else if !done.changes.is_empty() {
        comment = "The following values are set to be changed:\n".into();
        comment.extend(done.changes.iter().map(|(key, value)| format!("{key}: {value}\n")));
    }
    Ok(list![done.result, comment])
}

/// Returns the `changes` of a dry run of `file.managed`, or `False` and why it fails.
///
/// With `ignore_ordering` or its like, returns whether the changes count, and the changes.
#[function(
    example = "file.check_managed_changes /etc/motd salt://motd '' '' root root 644 '' '' '' '' base"
)]
pub fn check_managed_changes(sys: &Inspect, #[arg(group)] question: Question) -> Result<Value> {
    let (done, leeway) = question.forecast(sys)?;
    if done.result == Some(false) {
        return Ok(list![false, done.comment].into());
    }
    let counts = !done.changes.is_empty() && done.extra.get("skip_req").is_none();
    Ok(leeway.answer(counts, done.changes.into()))
}

/// Fetches and renders a source. Returns the path of the copy, its checksum, and any complaint.
///
/// A `salt://` source that is no template is not fetched, so its path is empty. A template is
/// rendered to a private temporary file, which `file.manage_file` removes.
#[function(
    example = "file.get_managed /etc/motd jinja salt://motd '' '' root root 644 '' base '' ''"
)]
pub fn get_managed(
    sys: &Modify,
    name: Name,
    template: Value,
    source: Value,
    source_hash: Value,
    source_hash_name: Value,
    #[arg(group)] ownership: Ownership,
    saltenv: String,
    context: Value,
    defaults: Value,
    #[arg(default = false)] skip_verify: bool,
    #[arg(default = true)] verify_ssl: bool,
    #[arg(default = false)] use_etag: bool,
    /// Further variables for the template.
    #[arg(keywords)]
    mut kwargs: Map,
) -> Result<Vec<Value>> {
    let given = map! {
        "name" => &name,
        "template" => template,
        "source" => source,
        "source_hash" => source_hash,
        "source_hash_name" => source_hash_name,
        "context" => context,
        "defaults" => defaults,
        "skip_verify" => skip_verify,
        "use_etag" => use_etag,
    };
    kwargs.insert("verify_ssl", verify_ssl);
    let managed = bind(sys, ownership.add_to(given, false), kwargs)?;
    let obtained = sys.scoped(|| {
        sys.overlay(Tree::Options, map! { "__env__" => &saltenv })?;
        managed.obtain(sys)
    });
    let (copy, known) = match obtained {
        Err(error) => return Ok(list!["", Map::new(), failure(error)?.comment]),
        Ok((None, known)) => {
            return Ok(list!["", known.as_ref().map(Digest::to_map).unwrap_or_default(), ""]);
        }
        Ok((Some(Content::File(copy)), known)) => (copy, known),
        Ok((Some(rendered), _)) => {
            let copy = temp_dir().join(tree::temporary_name());
            write::put(sys, &copy, &rendered, &Access::default().with_mode(Some(Mode(0o600))))?;
            (copy, None)
        }
    };
    let digest = match known {
        Some(digest) => digest,
        None => Digest { kind: "sha256".into(), hex: digest::of_file(sys, &copy, "sha256")? },
    };
    Ok(list![copy, digest.to_map(), ""])
}

/// Whether `file.get_managed` made this file.
fn is_rendering(path: &Path) -> bool {
    let name = path.strip_prefix(temp_dir()).ok().and_then(Path::to_str);
    name.is_some_and(|name| name.starts_with(TEMPORARY_PREFIX) && !name.contains('/'))
}

/// Applies `file.managed`, and returns its result.
#[function(
    example = "file.manage_file /etc/motd '' '{}' salt://motd '{}' root root 644 '' base ''"
)]
pub fn manage_file(
    sys: &Modify,
    name: Name,
    /// A copy of the source on this device, to use in its place.
    sfn: Value,
    _ret: Unsupported,
    source: Value,
    /// The `hsum` that the source must have.
    source_sum: Value,
    #[arg(group)] ownership: Ownership,
    saltenv: String,
    backup: Value,
    #[arg(default = false)] makedirs: bool,
    template: Option<Value>,
    #[arg(default = true)] show_changes: bool,
    contents: Option<Value>,
    /// Further arguments of the state.
    #[arg(keywords)]
    mut kwargs: Map,
) -> Result<Map> {
    let rendering = sfn.as_str().filter(|sfn| is_rendering(sfn.as_ref())).map(str::to_owned);
    let keep_mode = kwargs.remove("keep_mode").is_some_and(|keep| keep.is_truthy());
    let given = map! {
        "name" => &name,
        "template" => template.filter(|_| !sfn.is_truthy()),
        "source" => if sfn.is_truthy() { sfn } else { source },
        "source_hash" => source_sum.get("hsum"),
        "backup" => backup,
        "makedirs" => makedirs,
    };
    kwargs.extend(map! { "show_changes" => show_changes, "contents" => contents });
    let plan = plan(sys, &saltenv, bind(sys, ownership.add_to(given, keep_mode), kwargs)?)?;
    let done = match sys.option("test")? {
        true => plan.forecast().clone(),
        false => plan.apply(sys).or_else(failure)?,
    };
    // If it stays, it is as private as it was.
    let _ = rendering.map(std::fs::remove_file);
    Ok(as_result(&name, done))
}
