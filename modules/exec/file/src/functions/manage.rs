//! `file.managed` and its dry run, as functions.

use pinch_sdk::Binder;
use pinch_sdk::message::Tree;
use pinch_sdk::prelude::*;

use super::as_result;
use crate::path::Name;
use crate::states::failure;
use crate::states::managed::Managed;

/// Plans the state. Of `given`, what is empty counts as left out.
fn plan(sys: &Inspect, saltenv: &str, mut given: Map, mut arguments: Map) -> Result<Plan> {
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
    fn forecast(mut self, sys: &Inspect) -> Result<Done> {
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
        Ok(plan(sys, &self.saltenv, given, self.kwargs)?.forecast().clone())
    }
}

/// Returns the `result` of a dry run of `file.managed`, and a text that lists its changes.
#[function(
    example = "file.check_managed /etc/motd salt://motd '' '' root root 644 '' '' '' '' base"
)]
pub fn check_managed(sys: &Inspect, #[arg(group)] question: Question) -> Result<Vec<Value>> {
    let mut comment = format!("The file {} is in the correct state", question.name);
    let done = question.forecast(sys)?;
    if done.result == Some(false) {
        comment = done.comment;
    } else if !done.changes.is_empty() {
        comment = "The following values are set to be changed:\n".into();
        comment.extend(done.changes.iter().map(|(key, value)| format!("{key}: {value}\n")));
    }
    Ok(list![done.result, comment])
}

/// Returns the `changes` of a dry run of `file.managed`, or `False` and why it fails.
#[function(
    example = "file.check_managed_changes /etc/motd salt://motd '' '' root root 644 '' '' '' '' base"
)]
pub fn check_managed_changes(sys: &Inspect, #[arg(group)] question: Question) -> Result<Value> {
    let done = question.forecast(sys)?;
    let has_failed = done.result == Some(false);
    Ok(if has_failed { list![false, done.comment].into() } else { done.changes.into() })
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
    let plan = plan(sys, &saltenv, ownership.add_to(given, keep_mode), kwargs)?;
    let done = match sys.option("test")? {
        true => plan.forecast().clone(),
        false => plan.apply(sys).or_else(failure)?,
    };
    Ok(as_result(&name, done))
}
