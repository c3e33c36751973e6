//! Grains, pillar and options, as the job sees them, and the master behind them.

use super::{Inspect, Modify};
use crate::message::{Refresh, Request, Tape, Target, Tree};
use crate::{Error, FromValue, Map, Result, Value};

impl Inspect<'_> {
    /// What is at a path, by the rules of [`Value::traverse`]. Only that part is copied.
    pub fn lookup<S: Into<String>>(
        &self,
        tree: Tree,
        path: impl IntoIterator<Item = S>,
    ) -> Result<Option<Value>> {
        let path = path.into_iter().map(Into::into).collect();
        Ok(self.ask::<Vec<Value>>(Request::Lookup { tree, path })?.pop())
    }

    /// A copy of a whole tree. For grains this runs every collector, so prefer a look-up.
    pub fn whole(&self, tree: Tree) -> Result<Map> {
        self.lookup(tree, [""; 0])?.unwrap_or_default().parse()
    }

    /// The grain at a path such as `os` or `ip4_interfaces:eth0`.
    pub fn grain(&self, path: &str) -> Result<Option<Value>> {
        self.lookup(Tree::Grains, path.split(':'))
    }

    /// The pillar at a path such as `wifi:psk`, unmasked.
    pub fn pillar(&self, path: &str) -> Result<Option<Value>> {
        self.lookup(Tree::Pillar, path.split(':'))
    }

    /// A minion option. One that is not set reads as `None`.
    pub fn option<T: FromValue>(&self, name: &str) -> Result<T> {
        let value = self.lookup(Tree::Options, [name])?.unwrap_or_default();
        value.parse().map_err(|error| Error::failed(format!("option '{name}': {error}")))
    }

    /// The environment of the running state, or else the minion's.
    pub fn saltenv(&self) -> Result<String> {
        match self.option::<Option<String>>("__env__")? {
            Some(running) => Ok(running),
            None => Ok(self.option::<Option<String>>("saltenv")?.unwrap_or_else(|| "base".into())),
        }
    }

    /// Sets top-level entries of a tree until the job ends. Other jobs see nothing of it.
    pub fn overlay(&self, tree: Tree, entries: Map) -> Result<()> {
        self.ask(Request::Overlay { tree, entries })
    }

    /// Replaces a tree until the job ends. For options, this drops earlier overlays alone.
    pub fn replace_tree(&self, tree: Tree, entries: Map) -> Result<()> {
        self.ask(Request::Replace { tree, entries })
    }

    /// Undoes what `work` does to the job's options, pillar and child defaults.
    pub fn scoped<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.ask::<()>(Request::EnterScope)?;
        let outcome = work();
        self.ask::<()>(Request::LeaveScope).and(outcome)
    }

    /// Compiles pillar anew without keeping it. `fields` may hold `saltenv`, `pillarenv` and
    /// `pillar_override`.
    pub fn compile_pillar(&self, fields: Map) -> Result<Map> {
        self.ask(Request::CompilePillar { fields })
    }

    /// Sends a command to the master. Files come a chunk a request, so none is held whole.
    pub fn ask_master(&self, command: &str, fields: Map) -> Result<Value> {
        self.ask(Request::Master { command: command.into(), fields })
    }

    /// Why the master is out of reach, if that is known without asking it.
    pub fn master_fault(&self) -> Result<Option<String>> {
        self.ask(Request::MasterFault)
    }

    /// Puts a tape between this job and the master, and gives back the one that was there.
    pub fn swap_tape(&self, tape: Option<Tape>) -> Result<Option<Tape>> {
        self.ask(Request::Tape(tape))
    }

    /// Whether this minion is among the targets. Bad syntax matches nothing.
    pub fn matches(&self, target: Target) -> Result<bool> {
        self.ask(Request::Match(target))
    }
}

impl Modify<'_> {
    /// Returns once the agent, and this job, see the result.
    pub fn refresh(&self, what: Refresh) -> Result<()> {
        self.ask(Request::Refresh(what))
    }

    /// As [`Inspect::ask_master`], of the configured master that goes by `host`.
    pub fn ask_named_master(&self, host: &str, command: &str, fields: Map) -> Result<Value> {
        self.ask(Request::NamedMaster { host: host.into(), command: command.into(), fields })
    }

    /// Fires an event on the master's bus, through the outbox if the master is away. `extra` goes
    /// beside `data`. Returns `false` on a masterless minion.
    pub fn send_event(&self, tag: &str, data: Value, extra: Map) -> Result<bool> {
        self.ask(Request::Event { tag: tag.into(), data, extra })
    }

    /// As [`Modify::send_event`], for one that is soon outdated: a master that is away misses it,
    /// so that a stream of them neither wears the flash nor pushes returns out of the outbox.
    pub fn send_passing_event(&self, tag: &str, data: Value, extra: Map) -> Result<bool> {
        self.ask(Request::PassingEvent { tag: tag.into(), data, extra })
    }
}
