//! Answers what modules ask of the agent.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use pinch_sdk::message::{Level, Refresh, Request, Role, Sweep, Tree};
use pinch_sdk::msgpack::{self, encode};
use pinch_sdk::{Caller, Error, Map, Result, Value};

use super::Session;
use crate::control::{self, Order};
use crate::minion::{Audience, Mode};
use crate::outbox::Report;
use crate::output::progress;
use crate::target::{self, Subject};
use crate::{schedule, stores, worker};

impl Session {
    /// Never unwinds, since a module's frames are on the stack.
    pub(super) fn serve(&self, request: &[u8]) -> Vec<u8> {
        let answer = catch_unwind(AssertUnwindSafe(|| self.answer(msgpack::decode(request)?)));
        let answer = answer.unwrap_or_else(|_| Err(worker::internal_error()));
        self.rest_if_beacon();
        answer.unwrap_or_else(|error| encode(&Err::<(), _>(error)))
    }

    #[expect(clippy::unit_arg, reason = "`()` is an answer like any other")]
    fn answer(&self, request: Request) -> Result<Vec<u8>> {
        fn ok<T: serde::Serialize>(value: T) -> Vec<u8> {
            encode(&Ok::<T, Error>(value))
        }
        let (minion, job) = (self.minion, &self.job);
        let names = || self.names();
        Ok(match request {
            Request::Call(call) => ok(self.call(call)?),
            Request::Exists { role, name } => {
                ok(names().resolve(role, &name, Caller::Module).is_ok())
            }
            Request::Offered { name } => {
                ok(names().resolve(Role::Function, &name, Caller::Operator).is_ok())
            }
            Request::Locate { role, name } => {
                let address = names().resolve(role, &name, Caller::Module)?;
                ok(address.module.path.as_deref().map(Path::to_string_lossy))
            }
            Request::Companion { name } => ok(self.companions.find(&name)),
            Request::KeepCompanion { name, pid, socket } => {
                ok(self.companions.keep(name, pid, socket)?)
            }
            Request::EndCompanion { name } => ok(self.companions.end(&name)),
            Request::List { role } => ok(names().list(role, self.lister(role), "")),
            Request::Describe { role, alias } => ok(names().describe(role, &alias)?),
            Request::Lookup { tree, path } => self.lookup(tree, &path)?,
            Request::Overlay { tree, entries } => {
                encode(&self.view.borrow_mut().overlay(minion, job, tree, entries))
            }
            Request::EnterScope => ok(self.view.borrow_mut().enter_scope()),
            Request::LeaveScope => ok(self.view.borrow_mut().leave_scope()),
            Request::Refresh(what) => encode(&self.refresh(what)),
            Request::CompilePillar { fields } => ok(self.compile_pillar(fields)?),
            Request::Master { command, fields } => ok(self.ask_master(&command, fields)?),
            Request::NamedMaster { host, command, fields } => {
                ok(self.ask_named_master(host, &command, fields)?)
            }
            Request::MasterFault => ok(self.master_fault()),
            Request::Tape(tape) => ok(self.tape.replace(tape)),
            Request::Beacons { changes } => ok(self.change_beacons(changes)?),
            Request::Match(target) => ok(target::matches_or_warn(&target, self)),
            Request::Jobs => ok(self.other_jobs()?),
            Request::FindJob { jid } => ok(self.find_job(jid)?),
            Request::Signal { jid, signal } => ok(self.signal_job(&jid, signal)?),
            Request::Status => {
                ok(self.ask_agent(Order::Status)?.unwrap_or_else(|| minion.status().into()))
            }
            Request::Collect(sweep) => ok(self.collect(sweep)?),
            Request::Keep { path } => {
                ok(self.pins.borrow_mut().add(&minion.config, as_path(&path)))
            }
            Request::Staging { folder } => ok(stores::will_stage(
                &minion.config,
                &mut self.pins.borrow_mut(),
                as_path(&folder),
            )),
            Request::Event { tag, data, extra } => {
                ok(self.send_event(Report::Event { tag, data, extra }, Audience::All)?)
            }
            Request::PassingEvent { tag, data, extra } => {
                ok(self.send_event(Report::Event { tag, data, extra }, Audience::Present)?)
            }
            Request::Schedule { action, fields } => ok(self.ask_scheduler(action, fields)?),
            Request::ChildDefaults => ok(&self.view.borrow().child_defaults),
            Request::Cancellation => ok(job.cancellation()?),
            Request::Replace { tree, entries } => ok(self.view.borrow_mut().replace(tree, entries)),
            Request::SetChildDefaults(defaults) => {
                ok(self.view.borrow_mut().child_defaults = defaults)
            }
            Request::Environment { changes, lasting } => {
                ok(self.change_environment(changes, lasting)?)
            }
            Request::AfterReturn { words } => ok(job.add_to_sequel(words)?),
            Request::ChildStarted { pid } => ok(job.child_started(pid)),
            Request::ChildEnded { pid } => ok(job.child_ended(pid)),
            Request::Adopt { pid } => ok(minion.jobs.adopt(pid)),
            Request::Progress { done, total, label } => ok(progress::show(done, total, &label)),
            Request::Log { level, message } => {
                ok(log::log!(target: "pinch::module", log_level(level), "{message}"))
            }
        })
    }

    /// A list that goes straight to the operator leaves out what the whitelist would refuse.
    fn lister(&self, role: Role) -> Caller {
        if role == Role::Function && self.depth.get() == 1 {
            Caller::Operator
        } else {
            Caller::Module
        }
    }

    fn lookup(&self, tree: Tree, path: &[String]) -> Result<Vec<u8>> {
        // By this, Python knows when to load its files anew.
        if matches!(tree, Tree::Options) && path == ["__generation"] {
            return Ok(encode(&Ok::<_, Error>([self.index().generation].as_slice())));
        }
        let map = self.tree(tree, path.first().map(String::as_str))?;
        Ok(match path {
            [] => encode(&Ok::<_, Error>([&*map].as_slice())),
            _ => encode(&Ok::<_, Error>(map.traverse(path).as_slice())),
        })
    }

    fn refresh(&self, what: Refresh) -> Result<()> {
        if (self.view.borrow().makes_pillar || self.is_replaying())
            && matches!(what, Refresh::Pillar | Refresh::UncachedPillar)
        {
            return Ok(());
        }
        self.minion.refresh(what, self.job.master)?;
        self.view.borrow_mut().forget(what);
        if what == Refresh::Modules {
            self.index.take();
        }
        if let Err(error) = self.ask_agent(Order::Refresh(what)) {
            log::warn!("The running agent was not refreshed: {error}");
        }
        Ok(())
    }

    /// The running agent's beacons, or else those of this process, which only a save outlasts.
    fn change_beacons(&self, changes: Map) -> Result<Value> {
        let running = self.ask_agent(Order::Beacons { changes: changes.clone() })?;
        Ok(running.unwrap_or_else(|| self.minion.beacons.change(self.minion, changes).into()))
    }

    fn change_environment(&self, changes: Map, lasting: bool) -> Result<()> {
        if lasting && self.ask_agent(Order::Environment { changes: changes.clone() })?.is_none() {
            self.minion.jobs.environment.change(changes.clone())?;
        }
        self.view.borrow_mut().change_environment(&changes);
        Ok(())
    }

    /// With those that an agent from before a restart is finishing, or `salt` would give them up.
    fn other_jobs(&self) -> Result<Vec<Map>> {
        let mut jobs = match self.ask_agent(Order::Jobs)? {
            Some(jobs) => jobs.parse()?,
            None => self.minion.jobs.describe(Some(&self.job)),
        };
        for more in control::ask_predecessors(&self.minion.config, &Order::Jobs) {
            jobs.extend(more.parse::<Vec<Map>>()?);
        }
        Ok(jobs)
    }

    fn find_job(&self, jid: String) -> Result<Option<Map>> {
        let order = || Order::FindJob { jid: jid.clone() };
        let here = self.minion.jobs.find(&jid).filter(|job| job.number != self.job.number);
        let found = self.ask_agent(order())?.or_else(|| here.map(|job| job.describe().into()));
        let earlier = || control::ask_predecessors(&self.minion.config, &order());
        let found = found.filter(Value::is_truthy);
        found.or_else(|| earlier().into_iter().find(Value::is_truthy)).unwrap_or_default().parse()
    }

    fn collect(&self, sweep: Sweep) -> Result<Value> {
        // The agent knows how the clock has jumped.
        match self.ask_agent(Order::Collect(sweep))? {
            Some(report) => Ok(report),
            None => stores::collect(&self.minion.config, sweep).map(Value::from),
        }
    }

    fn send_event(&self, event: Report, audience: Audience) -> Result<bool> {
        let (minion, job) = (self.minion, self.job.clone());
        if minion.masters.is_empty() {
            return Ok(false);
        }
        worker::wait_for(
            async move { job.unless_cancelled(minion.report(event, audience)).await },
        )?;
        Ok(true)
    }

    fn ask_scheduler(&self, action: String, fields: Map) -> Result<Option<Value>> {
        match self.minion.mode {
            Mode::Agent => schedule::obey(self.minion, &action, fields).map(Some),
            Mode::Call => self.ask_agent(Order::Schedule { action, fields }),
        }
    }

    fn signal_job(&self, jid: &str, signal: i32) -> Result<bool> {
        let order = || Order::Signal { jid: jid.into(), signal };
        let found = match self.ask_agent(order())? {
            Some(found) => found.is_truthy(),
            None => self.minion.jobs.signal(jid, signal)?,
        };
        let earlier = || control::ask_predecessors(&self.minion.config, &order());
        Ok(found || earlier().iter().any(Value::is_truthy))
    }

    /// In `pinch call`, the answer of the running agent if there is one.
    fn ask_agent(&self, order: Order) -> Result<Option<Value>> {
        match self.minion.mode {
            Mode::Agent => Ok(None),
            Mode::Call => control::ask(&self.minion.config, &order),
        }
    }
}

fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

fn log_level(level: Level) -> log::Level {
    match level {
        Level::Error => log::Level::Error,
        Level::Warning => log::Level::Warn,
        Level::Info => log::Level::Info,
        Level::Debug => log::Level::Debug,
        Level::Trace => log::Level::Trace,
    }
}
