//! The messages of the module ABI. Modules use them through [`Inspect`](crate::Inspect) and
//! [`Modify`](crate::Modify).

use serde::{Deserialize, Serialize};

use crate::{Map, Value};

/// The namespaces that a module's entries are called in.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// An execution function, as in `salt '*' cmd.run`.
    Function,
    State,
    /// Returns grains.
    Collector,
    /// Machinery that is too large to keep in the agent. Operators cannot call it.
    Support,
    /// Has `validate(config)`, and `watch(name, config)`, which runs until it is cancelled.
    Beacon,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Caller {
    /// The wire or `pinch call`. What is returned will be shown to a person.
    Operator,
    Template,
    Module,
}

/// What a call may do. Under `Inspect` a state stops at its plan, which is Salt's `test=True`,
/// and a function that takes a `Modify` is refused.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Intent {
    Inspect,
    Modify,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Args {
    pub positional: Vec<Value>,
    pub keywords: Map,
}

impl Args {
    pub fn new(positional: Vec<Value>, keywords: Map) -> Self {
        Self { positional, keywords }
    }
}

impl From<Vec<Value>> for Args {
    fn from(positional: Vec<Value>) -> Self {
        Self::new(positional, Map::new())
    }
}

impl From<Map> for Args {
    fn from(keywords: Map) -> Self {
        Self::new(Vec::new(), keywords)
    }
}

/// A call by name, such as `pkg.install`.
#[derive(Debug, Serialize, Deserialize)]
pub struct Call {
    pub role: Role,
    pub name: String,
    pub args: Args,
    pub caller: Caller,
    pub intent: Intent,
}

/// A call that the agent has resolved to an entry of one module.
#[derive(Debug, Serialize, Deserialize)]
pub struct Invocation {
    /// The entry's place in the manifest, counted across tables.
    pub entry: usize,
    pub call: Call,
    /// The stack address below which this thread must not recurse.
    pub stack_floor: usize,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    pub value: Value,
    pub retcode: i32,
    /// Arguments changed in place, each under its position or keyword.
    pub changed_args: Map,
}

/// The trees that a job can read.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Tree {
    Grains,
    Pillar,
    /// Salt's `__opts__`.
    Options,
    /// Salt's `__context__`: a cache that all modules share until the job ends.
    Scratch,
    /// The publish that started the job: `jid`, `fun`, `arg`, `tgt`, `user` and so on.
    Publish,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Refresh {
    /// Runs the collectors and reads the static grains again. Pillar is left as it is.
    Grains,
    Pillar,
    /// Pillar, compiled anew even by a master that has `pillar_cache`.
    UncachedPillar,
    Modules,
}

/// What to remove of the things that the agent stores. Nothing that a job is using goes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Sweep {
    /// Whatever is past its bound.
    Garbage,
    /// Cached files, backups and job records.
    Caches,
    JobRecords {
        older_than_seconds: u64,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Level {
    Error,
    Warning,
    Info,
    Debug,
    Trace,
}

/// A Salt target, as in a publish or a top file.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Target {
    /// Salt's `tgt_type`.
    pub kind: String,
    pub expression: Value,
    /// Separates the steps of a grain or pillar path, in place of `:`.
    pub delimiter: Option<String>,
    /// Stands in for this minion's id.
    pub minion_id: Option<String>,
    /// Stand in for the configured `nodegroups`, as the master's do in a top file.
    pub nodegroups: Option<Map>,
}

/// What would be process-wide in a forking minion. It applies in the children of one job.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ChildDefaults {
    pub runas: Option<String>,
    pub umask: Option<u32>,
    /// Laid over the agent's environment. `None` unsets a variable.
    pub env: Map,
}

/// The master's answers to a job's questions, by question.
#[derive(Debug, Serialize, Deserialize)]
pub enum Tape {
    /// The master is asked, and each answer that changed nothing there is added.
    Recording(Map),
    /// The master is never asked, and a question that is not here fails.
    Replaying(Map),
}

/// What a module asks of the agent. The answer is a `Result` of the type that each one names.
#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    /// [`Reply`].
    Call(Call),
    /// `bool`: whether a call by this name would reach an entry. Maps nothing.
    Exists { role: Role, name: String },
    /// `bool`: whether the operator could call this function, by `whitelist_modules` too.
    Offered { name: String },
    /// `Vec<String>`: every name that can be called, sorted. Maps nothing.
    List { role: Role },
    /// [`Description`](crate::manifest::Description) of the module behind an alias. Maps nothing.
    Describe { role: Role, alias: String },
    /// `Vec<Value>`: what is at the path, or nothing. An empty path gives the whole tree.
    Lookup { tree: Tree, path: Vec<String> },
    /// `()`: sets top-level entries, for this job alone.
    Overlay { tree: Tree, entries: Map },
    /// `()`: replaces the whole tree, for this job alone.
    Replace { tree: Tree, entries: Map },
    /// `()`: notes the job's options, pillar and child defaults.
    EnterScope,
    /// `()`: puts them back as they were.
    LeaveScope,
    /// `()`, once both the agent and this job see the result.
    Refresh(Refresh),
    /// `Map`: pillar compiled anew, with these fields added to the request. Nothing keeps it.
    CompilePillar { fields: Map },
    /// `Value`: the master's answer to a command such as `_serve_file`.
    Master { command: String, fields: Map },
    /// `Option<String>`: why the master is out of reach, if that is known without asking it.
    MasterFault,
    /// `Option<Tape>`: the job's tape until now, which this one replaces.
    Tape(Option<Tape>),
    /// `Map`: `own`, `pillar` and `is_running`, after setting these of the minion's own beacons.
    /// One without a value is removed.
    Beacons { changes: Map },
    /// `bool`.
    Match(Target),
    /// `Vec<Map>`: the other jobs, each as its publish with `pid`.
    Jobs,
    /// `Option<Map>`: one of those.
    FindJob { jid: String },
    /// `bool`: whether there was such a job.
    Signal { jid: String, signal: i32 },
    /// `Map`.
    Status,
    /// `Map`: for each store, what went and what stayed.
    Collect(Sweep),
    /// `()`: this cached file is not collected until the job ends.
    Keep { path: Vec<u8> },
    /// `()`: temporary files are about to be made in this folder, and a crash may leave them.
    Staging { folder: Vec<u8> },
    /// `bool`: whether the event is on its way to a master. `extra` goes beside `data`.
    Event { tag: String, data: Value, extra: Map },
    /// `bool`: the same, but a master that is away misses it.
    PassingEvent { tag: String, data: Value, extra: Map },
    /// `Option<Value>`: the answer of the running agent's scheduler, if there is one.
    Schedule { action: String, fields: Map },
    /// [`ChildDefaults`].
    ChildDefaults,
    /// `()`.
    SetChildDefaults(ChildDefaults),
    /// `()`: a signal for the job now also goes to the process group that this child leads.
    ChildStarted { pid: u32 },
    /// `()`: sent before the child is reaped, so that no signal can reach a reused id.
    ChildEnded { pid: u32 },
    /// `()`: the agent will reap this child, which outlives the job.
    Adopt { pid: u32 },
    /// `i32`: a descriptor, open until the job ends, that is readable once the job is cancelled.
    Cancellation,
    /// `()`: what a long call is about to do, for someone who is watching a terminal.
    Progress { done: usize, total: usize, label: String },
    /// `()`.
    Log { level: Level, message: String },
    /// `()`: changes the job's [`ChildDefaults::env`] in every scope and, if `lasting`, that which
    /// later jobs start with.
    Environment { changes: Map, lasting: bool },
    /// `()`: the agent runs this program, with its arguments, once the job's return is safe.
    AfterReturn { words: Vec<String> },
    /// `Value`: as [`Request::Master`], from the one of the configured masters with this name.
    NamedMaster { host: String, command: String, fields: Map },
    /// `Option<String>`: the file that a call by this name would reach, unless it is embedded.
    /// Fails with the reason if there is none.
    Locate { role: Role, name: String },
    /// `Option<(u32, i32)>`: the process id of the job's companion by this name, and a descriptor
    /// of its socket that is open until it is ended.
    Companion { name: String },
    /// `()`: the agent copies the descriptor, and ends this child when the job ends.
    KeepCompanion { name: String, pid: u32, socket: i32 },
    /// `Option<i32>`: ends it now, and gives its exit code or minus its signal.
    EndCompanion { name: String },
}
