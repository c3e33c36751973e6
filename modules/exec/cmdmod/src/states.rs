//! The `cmd` states.

use std::path::Path;

use pinch_sdk::prelude::*;

use crate::execute::execute;
use crate::options::Options;
use crate::scripts::Script;
use crate::stateful::{self, Stateful};

#[derive(ArgumentGroup)]
pub struct Given {
    name: String,
    /// The output, as JSON or a last line of `changed=yes comment=...`, says what changed.
    #[arg(default = false)]
    stateful: Stateful,
    /// A timeout is no failure.
    #[arg(default = false)]
    ignore_timeout: bool,
    runas: Option<String>,
    /// Another root to run a command in, as `cmd.run_chroot` does.
    root: Option<String>,
    #[arg(keywords)]
    kwargs: Map,
}

/// Runs `name` in a shell. Takes the arguments of the function `cmd.run`.
#[state]
pub fn run(sys: &Inspect, #[arg(group)] given: Given) -> Result<Plan> {
    plan(sys, Kind::Command, given)
}

/// Runs `source`, or else `name`, as the function `cmd.script` does. `defaults` lie under `context`.
#[state]
pub fn script(sys: &Inspect, #[arg(group)] given: Given) -> Result<Plan> {
    plan(sys, Kind::Script, given)
}

/// As `cmd.run`, but only when a watched state changes.
#[state]
pub fn wait(_name: Value, #[arg(keywords)] _kwargs: Map) -> Result<Plan> {
    Ok(Plan::keep(""))
}

/// The same as `cmd.wait`.
#[state]
pub fn watch(name: Value, #[arg(keywords)] kwargs: Map) -> Result<Plan> {
    wait(name, kwargs)
}

/// As `cmd.script`, but only when a watched state changes.
#[state]
pub fn wait_script(name: Value, #[arg(keywords)] kwargs: Map) -> Result<Plan> {
    wait(name, kwargs)
}

/// Runs the command or the script of a state that watches a change.
#[state]
pub fn mod_watch(sys: &Inspect, sfun: String, #[arg(group)] mut given: Given) -> Result<Plan> {
    // As in Salt, a watcher's dry run runs nothing.
    given.stateful.test_name = None;
    plan(sys, if sfun.ends_with("script") { Kind::Script } else { Kind::Command }, given)
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Command,
    Script,
}

fn plan(sys: &Inspect, kind: Kind, mut given: Given) -> Result<Plan> {
    let test_name = given.stateful.test_name.take();
    if let Some(test_name) = test_name.filter(|_| sys.option("test") == Ok(true)) {
        given.name = test_name;
        return Task::new(sys, kind, given)?.rehearse(sys).map(Plan::from);
    }
    let task = Task::new(sys, kind, given)?;
    Ok(Plan::with_forecast(task.forecast(), move |sys| {
        task.perform(|keywords| match kind {
            Kind::Command if keywords.contains_key("root") => crate::run_in_root(sys, keywords),
            Kind::Command => Ok(execute(sys, Options::from_keywords("run", keywords)?)?.into()),
            Kind::Script => Script::bind("script", keywords)?.run(sys),
        })
    }))
}

struct Task {
    kind: Kind,
    name: String,
    stateful: bool,
    ignore_timeout: bool,
    /// For `cmd.run_all` or `cmd.script`.
    keywords: Map,
    saltenv: String,
    /// The arguments that have no effect.
    ignored: Vec<String>,
}

impl Task {
    fn new(sys: &Inspect, kind: Kind, given: Given) -> Result<Self> {
        let Given { name, stateful, ignore_timeout, runas, root, kwargs: mut keywords } = given;
        let root = root.filter(|root| !root.is_empty());
        let binds = root.as_ref().and_then(|_| keywords.remove("binds"));
        if !matches!(keywords.get("env"), None | Some(Value::Null | Value::List(_) | Value::Map(_)))
        {
            bail!("Invalidly-formatted 'env' parameter. See documentation.");
        }
        if !keywords.get("shell").is_some_and(Value::is_truthy) {
            keywords.insert("shell", sys.grain("shell")?);
        }
        keywords.insert("runas", runas);
        keywords.get_or_insert("python_shell", true);
        keywords.get_or_insert("redirect_stderr", false);
        let mut ignored = Vec::from_iter(keywords.remove("cmd").map(|_| "cmd".to_owned()));
        let options = match kind {
            Kind::Command => {
                keywords.insert("cmd", &name);
                Options::from_keywords("run", keywords.clone())?
            }
            Kind::Script if root.is_some() => bail!("A script cannot run in another root"),
            Kind::Script => {
                complete_script(&name, &mut keywords)?;
                Script::bind("script", keywords.clone())?.options
            }
        };
        // These are told of in the result, so they need not reach the log.
        ignored.extend(options.ignored().into_iter().inspect(|name| drop(keywords.remove(name))));
        if let Some(root) = root {
            keywords.extend(map! { "root" => root, "binds" => binds });
        }
        let (stateful, saltenv) = (stateful.enabled, options.saltenv(sys)?);
        Ok(Self { kind, name, stateful, ignore_timeout, keywords, saltenv, ignored })
    }

    fn forecast(&self) -> Done {
        let mut done = Done { result: None, ..Done::new("") };
        if !self.stateful {
            done.comment = self.comment("would have been executed");
            done.changes.extend((self.kind == Kind::Command).then_some(("cmd", &self.name)));
        }
        self.with_warnings(done)
    }

    /// Runs `test_name`, which the user has promised changes nothing.
    fn rehearse(&self, sys: &Inspect) -> Result<Done> {
        let function = match self.kind {
            Kind::Script => "cmd.script",
            Kind::Command if self.keywords.contains_key("root") => "cmd.run_chroot",
            Kind::Command => "cmd.run_all",
        };
        let mut done = self.perform(|keywords| {
            sys.call_for_user(Caller::Module, function, keywords.into())?.value.parse()
        })?;
        if done.result == Some(true) && !done.changes.is_empty() {
            done.result = None;
        }
        done.extra.extend((self.kind == Kind::Script).then_some(("name", &self.name)));
        Ok(done)
    }

    fn perform(&self, run: impl FnOnce(Map) -> Result<Map>) -> Result<Done> {
        let cwd = self.keywords.get_str("cwd").filter(|cwd| !cwd.is_empty());
        if let Some(cwd) = cwd.filter(|cwd| !Path::new(cwd).is_dir()) {
            bail!("Desired working directory \"{cwd}\" is not available");
        }
        let mut ran = run(self.keywords.clone())?;
        if ran.contains_key("cache_error") {
            let source = self.keywords.get_str("source").unwrap_or_default();
            let comment =
                format!("Unable to cache script {source} from saltenv '{}'", self.saltenv);
            return Ok(self.with_warnings(Done::failed(comment).with_changes(ran)));
        }
        let timed_out = ran.get("retcode") == Some(&1.into())
            && ran.get_str("stdout").is_some_and(|stdout| stdout.contains("Timed out after"));
        if timed_out && self.ignore_timeout {
            ran.insert("retcode", 0);
        }
        let result = Some(!ran.get("retcode").is_some_and(Value::is_truthy));
        let done = Done { result, ..Done::new(self.comment("run")) }.with_changes(ran);
        Ok(self.with_warnings(if self.stateful { stateful::reinterpret(done) } else { done }))
    }

    fn comment(&self, event: &str) -> String {
        let quote = if self.kind == Kind::Script { '\'' } else { '"' };
        format!("Command {quote}{}{quote} {event}", self.name)
    }

    fn with_warnings(&self, done: Done) -> Done {
        let warning = |name| format!("'{name}' has no effect here and was ignored");
        self.ignored.iter().map(warning).fold(done, Done::warn)
    }
}

/// Fills in what the state `cmd.script` takes from its name, and merges the template's variables.
fn complete_script(name: &str, keywords: &mut Map) -> Result<()> {
    if keywords.get("source").is_none_or(Value::is_null) {
        keywords.insert("source", name);
    }
    if !keywords.get("args").is_some_and(Value::is_truthy) {
        keywords.insert("args", name.split_once(' ').map(|(_, args)| args));
    }
    let mut variables = Map::new();
    for layer in ["defaults", "context"] {
        match keywords.remove(layer).filter(Value::is_truthy) {
            Some(Value::Map(more)) => variables.extend(more),
            Some(_) => bail!("Invalidly-formatted '{layer}' parameter. Must be formed as a dict."),
            None => {}
        }
    }
    keywords.extend((!variables.is_empty()).then_some(("context", variables)));
    Ok(())
}
