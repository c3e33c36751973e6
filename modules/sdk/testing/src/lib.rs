//! A stand-in for the agent, for a module's unit tests. Take it as a dev-dependency.
//!
//! Entries are called by name, so argument binding and dry runs work as in a job. Grains, pillar,
//! options and other modules are what the test says. **Files and programs are the machine's own**,
//! but for those given to [`TestHost::program`].
//!
//! ```
//! use pinch_sdk::prelude::*;
//! use pinch_sdk_testing::TestHost;
//!
//! pinch_sdk::module! { functions "camera": [driver] }
//!
//! #[function]
//! fn driver(sys: &Inspect) -> Result<Value> {
//!     sys.query("pkg.version", list![sys.pillar("camera:package")?])
//! }
//!
//! # fn main() {
//! let host = TestHost::new(PINCH_MODULE)
//!     .pillar(map! { "camera" => map! { "package" => "libcamera0" } })
//!     .answer("pkg.version", "0.3.2");
//! assert_eq!(host.call("camera.driver", list![]), Ok("0.3.2".into()));
//! assert_eq!(host.calls_to("pkg.version"), [list!["libcamera0"].into()]);
//! # }
//! ```
#![forbid(unsafe_code)]

mod job;

use std::cell::{Cell, RefCell};
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use job::{Job, View};
use pinch_sdk::export::Module;
use pinch_sdk::manifest::{self, Manifest};
use pinch_sdk::message::{Call, Intent, Level, Role};
use pinch_sdk::{Args, Caller, Done, Map, Result, Value};
use tempfile::TempDir;

/// Each call is a job of its own. A panic in the module fails the test.
pub struct TestHost {
    module: Module,
    manifest: Manifest,
    view: View,
    answers: Vec<Answer>,
    programs: Option<TempDir>,
    calls: RefCell<Vec<(String, Args)>>,
    events: RefCell<Vec<(String, Value)>>,
    log: RefCell<Vec<(Level, String)>>,
    retcode: Cell<i32>,
}

type Respond = Box<dyn Fn(&Call) -> Result<Value>>;

struct Answer {
    role: Role,
    name: String,
    respond: Respond,
}

/// What the module finds.
impl TestHost {
    /// Takes `PINCH_MODULE`. The module's `needs` are not checked.
    pub fn new(module: Module) -> Self {
        Self {
            module,
            manifest: manifest::parse(module.manifest).expect("the module's manifest is damaged"),
            view: View::default(),
            answers: Vec::new(),
            programs: None,
            calls: RefCell::default(),
            events: RefCell::default(),
            log: RefCell::default(),
            retcode: Cell::new(0),
        }
    }

    /// Adds grains. There are none to begin with.
    pub fn grains(mut self, grains: Map) -> Self {
        self.view.grains.extend(grains);
        self
    }

    /// Adds top-level keys of pillar.
    pub fn pillar(mut self, pillar: Map) -> Self {
        self.view.pillar.extend(pillar);
        self
    }

    /// Adds minion options, such as `id`. None has a default here.
    pub fn options(mut self, options: Map) -> Self {
        self.view.options.extend(options);
        self
    }

    /// Says what another module's function returns. One without an answer is not available.
    pub fn answer(self, function: &str, value: impl Into<Value>) -> Self {
        let value = value.into();
        self.answer_with(function, move |_| Ok(value.clone()))
    }

    /// As [`TestHost::answer`], for an answer that depends on the arguments or is an error.
    pub fn answer_with(
        self,
        function: &str,
        respond: impl Fn(&Args) -> Result<Value> + 'static,
    ) -> Self {
        self.with_answer(Role::Function, function, Box::new(move |call| respond(&call.args)))
    }

    /// Says what another module's state gives. [`Intent::Inspect`] asks for its dry run.
    pub fn answer_state(
        self,
        state: &str,
        respond: impl Fn(&Args, Intent) -> Done + 'static,
    ) -> Self {
        let respond = move |Call { args, intent, .. }: &Call| {
            let name = args.positional.first().or(args.keywords.get("name"));
            Ok(respond(args, *intent).into_result(name.cloned().unwrap_or_default()).into())
        };
        self.with_answer(Role::State, state, Box::new(respond))
    }

    fn with_answer(mut self, role: Role, name: &str, respond: Respond) -> Self {
        self.answers.insert(0, Answer { role, name: name.into(), respond });
        self
    }

    /// Has a shell script run in place of the program by this bare name.
    pub fn program(mut self, name: &str, script: &str) -> Self {
        assert!(!name.contains('/'), "{name} is a path, and only a bare name can be stood in for");
        let folder = self.programs.get_or_insert_with(|| TempDir::new().expect("no folder"));
        let file = folder.path().join(name);
        fs::write(&file, format!("#!/bin/sh\n{script}\n"))
            .and_then(|()| fs::set_permissions(&file, Permissions::from_mode(0o755)))
            .expect("cannot write the script");
        let path = std::env::var("PATH").unwrap_or_default();
        self.view.child_defaults.env.insert("PATH", format!("{}:{path}", folder.path().display()));
        self
    }
}

/// Calls into the module. `args` is a `list![]`, a `map! {}` of keywords, or [`Args`] with both.
impl TestHost {
    /// Calls an execution function as the operator does.
    pub fn call(&self, function: &str, args: impl Into<Args>) -> Result<Value> {
        self.run(Role::Function, Intent::Modify, function, args.into())
    }

    /// Runs a state with `test=True`.
    pub fn dry_run(&self, state: &str, args: impl Into<Args>) -> Done {
        outcome(self.run(Role::State, Intent::Inspect, state, args.into()))
    }

    pub fn apply(&self, state: &str, args: impl Into<Args>) -> Done {
        outcome(self.run(Role::State, Intent::Modify, state, args.into()))
    }

    /// Runs a grain collector, named as `alias.function`.
    pub fn collect(&self, collector: &str) -> Result<Map> {
        self.run(Role::Collector, Intent::Inspect, collector, Args::default())?.parse()
    }

    fn run(&self, role: Role, intent: Intent, name: &str, args: Args) -> Result<Value> {
        let caller = if role == Role::Function { Caller::Operator } else { Caller::Module };
        let reply = Job::new(self).enter(Call { role, name: name.into(), args, caller, intent });
        self.retcode.set(reply.as_ref().map_or(1, |reply| reply.retcode));
        Ok(reply?.value)
    }
}

/// What the module has done, oldest first.
impl TestHost {
    /// The arguments of each call that it made to this function or state.
    pub fn calls_to(&self, name: &str) -> Vec<Args> {
        let calls = self.calls.borrow();
        calls.iter().filter(|(called, _)| called == name).map(|(_, args)| args.clone()).collect()
    }

    /// The tag and data of each event that it sent.
    pub fn events(&self) -> Vec<(String, Value)> {
        self.events.borrow().clone()
    }

    pub fn log(&self) -> Vec<(Level, String)> {
        self.log.borrow().clone()
    }

    /// The return code of the last call.
    pub fn retcode(&self) -> i32 {
        self.retcode.get()
    }
}

/// A state's own errors are in its result, so one that comes here is a mistake in the test.
fn outcome(result: Result<Value>) -> Done {
    let mut extra: Map = result.and_then(Value::parse).unwrap_or_else(|error| panic!("{error}"));
    let mut take = |key: &str| extra.remove(key).unwrap_or_default();
    let (result, comment) = (take("result").as_bool(), take("comment").to_string());
    let changes = take("changes").parse().expect("a state's changes are a map");
    Done { result, comment, changes, extra }
}
