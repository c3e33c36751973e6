//! Runs one chunk: its conditions, the state itself, and the bookkeeping of its result.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::rc::Rc;
use std::time::{Duration, Instant};

use pinch_sdk::message::{Level, Refresh, Tree};
use pinch_sdk::prelude::*;
use pinch_sdk::{ErrorKind, clock, glob};

use super::signatures::{Signature, Signatures};
use super::verdict::Summary;
use super::{conditions, retry, slots};
use crate::functions::disable;
use crate::low::Chunk;
use crate::settings::Settings;
use pinch_requisite::is_engine_keyword;

/// Gives `__reqs__` to the few states that ask for it.
pub type Requisites<'r> = &'r dyn Fn() -> Map;

pub struct Applier<'a> {
    pub sys: &'a Modify<'a>,
    pub settings: &'a Settings,
    signatures: Signatures,
    /// The state modules whose `mod_init` has had its say.
    initialised: RefCell<HashSet<String>>,
    /// Patterns from `state.disable`.
    disabled: Vec<String>,
    run_number: Cell<usize>,
}

fn start_time() -> String {
    let now = clock::now();
    format!("{}.{:06}", clock::local_time("%H:%M:%S", now.as_secs()), now.subsec_micros())
}

pub fn milliseconds(duration: Duration) -> f64 {
    duration.as_micros() as f64 / 1000.0
}

pub fn outcome(name: &Value, result: Option<bool>, comment: &str) -> Map {
    map! { "name" => name, "changes" => Map::new(), "result" => result, "comment" => comment }
}

impl<'a> Applier<'a> {
    pub fn new(sys: &'a Modify<'a>, settings: &'a Settings) -> Result<Self> {
        let (signatures, initialised, run_number) = Default::default();
        Ok(Self {
            sys,
            settings,
            signatures,
            initialised,
            disabled: disable::patterns(sys)?,
            run_number,
        })
    }

    pub fn can_watch(&self, module: &str) -> bool {
        self.signatures.of(self.sys, module, "mod_watch").is_some()
    }

    /// Says what comes next. This is also where a killed job stops.
    pub fn announce(&self, chunk: &Chunk, done: usize, total: usize) -> Result<()> {
        self.sys.check_cancelled()?;
        // The ID rather than the name, which may be a command with a secret in it.
        let label = if chunk.is_set("no_log") {
            chunk.function()
        } else {
            format!("{} ({})", chunk.value("__id__"), chunk.function())
        };
        self.sys.progress(done, total, label)
    }

    pub fn apply(&self, chunk: &Chunk, requisites: Requisites) -> Result<Map> {
        match self.verify(chunk) {
            Ok(signature) => retry::run(self.sys, chunk, self.settings.test, || {
                self.attempt(chunk, &signature, requisites)
            }),
            Err(faults) => Ok(self.refusal(chunk.value("name").clone(), faults.join("\n") + "\n")),
        }
    }

    /// A dry run for a `prereq`, which takes no place among the results.
    pub fn forecast(&self, chunk: &Chunk, requisites: Requisites) -> Result<Map> {
        match self.verify(chunk) {
            Ok(signature) => self.evaluate(chunk, &signature, requisites, true),
            Err(faults) => Ok(outcome(chunk.value("name"), Some(false), &faults.join("\n"))),
        }
    }

    /// The result of a state that its requisites held back.
    pub fn not_run(&self, chunk: &Chunk, result: bool, comment: &str) -> Map {
        let mut result = outcome(chunk.value("name"), Some(result), comment);
        result.insert("__state_ran__", false);
        self.stamp(chunk, result, start_time(), Duration::ZERO)
    }

    /// The result of what is no valid state.
    pub fn refusal(&self, name: Value, comment: String) -> Map {
        let mut result = outcome(&name, Some(false), &comment);
        result.insert("__run_num__", self.next_run_number());
        result
    }

    fn next_run_number(&self) -> usize {
        self.run_number.replace(self.run_number.get() + 1)
    }

    /// The state's signature, if the chunk can be passed to it.
    pub fn verify(&self, chunk: &Chunk) -> Result<Rc<Signature>, Vec<String>> {
        let (function, name, sls) = (chunk.function(), chunk.value("name"), chunk.get("__sls__"));
        if name.is_truthy() && name.as_str().is_none() {
            let place = sls.map(|sls| format!("in SLS '{sls}' ")).unwrap_or_default();
            return Err(vec![format!(
                "ID '{name}' {place}is not formed as a string, but is a {}",
                name.type_name()
            )]);
        }
        if chunk.get("umask").is_some_and(|umask| !umask.is_null()) && umask_of(chunk).is_none() {
            return Err(vec![format!("Invalid umask: {}", chunk.value("umask"))]);
        }
        if let Some(pattern) =
            self.disabled.iter().find(|pattern| glob::matches(pattern, &function))
        {
            return Err(vec![format!(
                "The state function \"{function}\" is currently disabled by \"{pattern}\", to re-enable, run state.enable {pattern}."
            )]);
        }
        let Some(signature) =
            self.signatures.of(self.sys, chunk.state(), &chunk.value("fun").to_string())
        else {
            let reason = self
                .sys
                .forecast_state(&function, list![])
                .err()
                .map(|error| format!("Reason: {error}"));
            let missing = match sls {
                Some(sls) => format!("State '{function}' was not found in SLS '{sls}'"),
                None => format!("Specified state '{function}' was not found"),
            };
            return Err([missing].into_iter().chain(reason).collect());
        };
        let missing =
            signature.required().filter(|name| chunk.get(name).is_none() && *name != "__reqs__");
        let faults =
            missing.map(|name| format!("Missing parameter {name} for state {function}")).collect();
        crate::unless_faults(faults, signature)
    }

    fn attempt(&self, chunk: &Chunk, signature: &Signature, requisites: Requisites) -> Result<Map> {
        let (started, clock) = (start_time(), Instant::now());
        let mut result = self.evaluate(chunk, signature, requisites, self.settings.test)?;
        let summary = Summary::of(&result);
        if let Err(error) = self.reload(chunk, summary.changed) {
            self.sys.warn(format!("The reload after '{}' failed: {error}", chunk.value("__id__")));
        }
        if summary.failed() && !chunk.is_set("no_log") {
            // Not the comment, which may quote a secret.
            self.sys.log(
                Level::Error,
                format!("The state '{}' ({}) failed", chunk.value("__id__"), chunk.function()),
            );
        }
        result.extend(chunk.is_set("parallel").then_some(("__parallel__", true)));
        Ok(self.stamp(chunk, result, started, clock.elapsed()))
    }

    fn stamp(&self, chunk: &Chunk, mut result: Map, start_time: String, duration: Duration) -> Map {
        if chunk.is_set("no_log") {
            for key in ["name", "comment", "changes"] {
                let masked = result.get(key).map(Value::masked);
                result.insert(key, masked);
            }
        }
        result.extend(map! {
            "__sls__" => chunk.value("__sls__"),
            "__run_num__" => self.next_run_number(),
            "start_time" => start_time,
            "duration" => milliseconds(duration),
            "__id__" => chunk.value("__id__"),
        });
        result
    }

    /// Any error but cancellation fails the state, and the run goes on.
    fn evaluate(
        &self,
        chunk: &Chunk,
        signature: &Signature,
        requisites: Requisites,
        test: bool,
    ) -> Result<Map> {
        let sys = self.sys;
        let evaluated = sys.scoped(|| {
            self.enter(chunk, test)?;
            let mut result = match conditions::reason_to_skip(sys, chunk)? {
                Some(skipped) => skipped,
                None => self.call(chunk, signature, requisites, test)?,
            };
            if !signature.has("check_cmd") {
                conditions::check_afterwards(sys, chunk, &mut result)?;
            }
            Ok(result)
        });
        evaluated.or_else(|error| match error.kind {
            ErrorKind::Cancelled => Err(error),
            _ => Ok(outcome(
                chunk.value("name"),
                Some(false),
                &format!("An exception occurred in this state: {error}"),
            )),
        })
    }

    /// Sets what the state, and all that it calls, sees of its surroundings.
    fn enter(&self, chunk: &Chunk, test: bool) -> Result<()> {
        let own = chunk.get("saltenv").filter(|own| !own.is_null());
        let own = if own.is_some() && self.sys.option("lock_saltenv")? { None } else { own };
        let saltenv =
            own.or(chunk.get("__env__")).map(Value::to_string).or(self.settings.saltenv.clone());
        self.sys.overlay(
            Tree::Options,
            map! { "__env__" => saltenv.as_deref().unwrap_or("base"), "test" => test },
        )?;
        if chunk.is_set("runas") {
            let mut defaults = self.sys.child_defaults()?;
            defaults.runas = Some(chunk.value("runas").to_string());
            self.sys.set_child_defaults(defaults)?;
        }
        Ok(())
    }

    fn call(
        &self,
        chunk: &Chunk,
        signature: &Signature,
        requisites: Requisites,
        test: bool,
    ) -> Result<Map> {
        let sys = self.sys;
        if self.settings.mock {
            return Ok(outcome(chunk.value("name"), Some(true), "Not called, mocked"));
        }
        let mut args = chunk.0.clone();
        args.retain(|keyword, _| {
            let keyword = keyword.as_str().unwrap_or_default();
            signature.has(keyword)
                || !is_engine_keyword(keyword)
                    && (signature.takes_any_keyword || !conditions::is_their_option(chunk, keyword))
        });
        slots::fill(sys, &mut args)?;
        args.extend(signature.has("__reqs__").then(|| ("__reqs__", requisites())));
        args.extend(signature.has("__low__").then(|| ("__low__", chunk.0.clone())));
        if let Some(umask) = umask_of(chunk) {
            let mut defaults = sys.child_defaults()?;
            defaults.umask = Some(umask);
            sys.set_child_defaults(defaults)?;
        }
        let run = |function: &str, args: Map| {
            if test { sys.forecast_state(function, args) } else { sys.apply_state(function, args) }
        };
        let module = chunk.state();
        if !self.initialised.borrow().contains(module) {
            let has_init = self.signatures.of(sys, module, "mod_init").is_some();
            if !has_init
                || run(&format!("{module}.mod_init"), args.clone())?.get("result")
                    != Some(&false.into())
            {
                self.initialised.borrow_mut().insert(module.into());
            }
        }
        run(&chunk.function(), args)?.parse()
    }

    fn reload(&self, chunk: &Chunk, changed: bool) -> Result<()> {
        if chunk.is_set("reload_grains") {
            self.sys.refresh(Refresh::Grains)?;
        }
        if chunk.is_set("reload_pillar") {
            self.settings.load_pillar(self.sys)?;
        }
        if chunk.is_set("force_reload_modules") || changed && may_bring_modules(chunk) {
            self.sys.refresh(Refresh::Modules)?;
            self.signatures.forget();
        } else if changed && matches!(chunk.state(), "saltutil" | "module") {
            // It may have synced.
            self.signatures.forget();
        }
        Ok(())
    }

    /// Tells the master of a result, for `fire_event` and `state_events`.
    pub fn fire_event(&self, chunk: &Chunk, result: &Map, total: usize) -> Result<()> {
        if !self.settings.has_master || !(self.settings.state_events || chunk.is_set("fire_event"))
        {
            return Ok(());
        }
        let jid = self.sys.lookup(Tree::Publish, ["jid"])?.unwrap_or_default();
        let (id, field) = (self.sys.option::<String>("id")?, |key: &str| {
            result.get(key).cloned().unwrap_or_default()
        });
        let mut data = map! { "ret" => result.clone() };
        let tag = match chunk.value("fire_event") {
            Value::Bool(true) => format!("salt/state_result/{jid}/{id}/{}", field("name")),
            Value::Str(suffix) => format!("salt/state_result/{jid}/{id}/{suffix}"),
            _ => {
                data.insert("len", total);
                format!("salt/job/{jid}/prog/{id}/{}", field("__run_num__"))
            }
        };
        let is_progress = data.contains_key("len");
        let send = if is_progress { Modify::send_passing_event } else { Modify::send_event };
        if let Err(error) = send(self.sys, &tag, data.into(), map! { "jid" => jid }) {
            self.sys
                .warn(format!("The event of '{}' was not sent: {error}", chunk.value("__id__")));
        }
        Ok(())
    }
}

/// Whether its changes may be what a module has been lacking, by Salt's rules.
fn may_bring_modules(chunk: &Chunk) -> bool {
    let name = chunk.value("name").to_string();
    chunk.is_set("reload_modules")
        || matches!(chunk.state(), "pkg" | "pip")
        || match chunk.function().as_str() {
            "file.managed" => name.ends_with(".py") || name.ends_with(".so"),
            "file.symlink" => name.contains("bin"),
            function => function == "file.recurse",
        }
}

/// YAML gives `022` as the number 22, whose digits are meant as octal.
fn umask_of(chunk: &Chunk) -> Option<u32> {
    u32::from_str_radix(&chunk.get("umask")?.to_string(), 8).ok().filter(|umask| *umask <= 0o777)
}
