//! A thread that enters modules, with the leases that keep them mapped until it has been joined.

use std::cell::{Cell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use pinch_sdk::message::{Call, Intent, Invocation, Reply, Role, Tape, Tree};
use pinch_sdk::{Caller, Error, Map, Result, bail, list};

use super::companions::Companions;
use super::{Job, View};
use crate::link::Link;
use crate::loader::{Address, Index, Lease, Names};
use crate::minion::Minion;
use crate::stores::Pins;
use crate::target::Subject;
use crate::worker;

/// How deep calls between modules may nest.
const MAX_DEPTH: usize = 64;
/// Stack that stays free for work that makes no check, such as encoding a value.
const STACK_RESERVE: usize = 1 << 20;

static SESSIONS: AtomicUsize = AtomicUsize::new(0);

pub struct Session {
    pub minion: &'static Minion,
    pub job: Arc<Job>,
    /// Never borrowed across a call into a module, which may call back.
    pub(super) view: RefCell<View>,
    pub(super) depth: Cell<usize>,
    pub(super) tape: RefCell<Option<Tape>>,
    /// The job's last request to the master failed.
    pub(super) lost_master: Cell<bool>,
    /// The master that the job last asked by name, so that it signs in there once.
    pub(super) named_link: Cell<Option<(String, Link)>>,
    pub pins: RefCell<Pins>,
    pub(super) companions: Arc<Companions>,
    pub(super) number: usize,
    /// The modules as the job first saw them, so that none changes under it.
    pub(super) index: RefCell<Option<Arc<Index>>>,
    is_beacon: Cell<bool>,
    leases: RefCell<Vec<Lease>>,
    stack_floor: usize,
}

impl Session {
    /// Runs `work` on a new thread. The future must be driven to its end.
    pub async fn run<T: Send + 'static>(
        minion: &'static Minion,
        name: &'static str,
        job: Arc<Job>,
        mut view: View,
        work: impl FnOnce(&Self) -> T + Send + 'static,
    ) -> Result<T> {
        view.child_defaults.env = minion.jobs.environment.overlay();
        // Set only if this is a session's thread, which then waits for the new one.
        let lent = Companions::of_this_thread();
        let thread = worker::run(name, move || {
            let companions = lent.unwrap_or_else(|| Companions::new(minion, job.clone()));
            companions.attach_to_this_thread();
            let (view, depth, leases) = (RefCell::new(view), Cell::new(0), RefCell::default());
            let stack_top = std::ptr::from_ref(&depth).addr();
            let stack_floor = stack_top - (worker::STACK_SIZE - STACK_RESERVE);
            let (tape, lost_master, named_link, pins, index, is_beacon) = Default::default();
            let session = Self {
                minion,
                job,
                view,
                depth,
                tape,
                lost_master,
                named_link,
                pins,
                companions,
                number: SESSIONS.fetch_add(1, Ordering::Relaxed),
                index,
                is_beacon,
                leases,
                stack_floor,
            };
            let outcome = catch_unwind(AssertUnwindSafe(|| work(&session)));
            (outcome.map_err(|_| worker::internal_error()), session.leases.into_inner())
        });
        let (outcome, leases) = thread.await?;
        minion.loader.residents.release(leases);
        outcome
    }

    /// As [`Session::run`], from a thread that can block, for work that belongs to no job.
    pub fn run_aside<T: Send + 'static>(
        minion: &'static Minion,
        name: &'static str,
        view: View,
        work: impl FnOnce(&Self) -> T + Send + 'static,
    ) -> Result<T> {
        smol::future::block_on(Self::run(minion, name, Arc::default(), view, work))
    }

    pub fn index(&self) -> Arc<Index> {
        self.index.borrow_mut().get_or_insert_with(|| self.minion.loader.index()).clone()
    }

    pub fn names(&self) -> Names<'_> {
        Names { index: self.index(), python: self }
    }

    /// A beacon never ends, so each of its requests counts as a job.
    pub(super) fn rest_if_beacon(&self) {
        if self.is_beacon.get() && self.depth.get() == 1 {
            self.index.take();
            self.companions.end_all();
        }
    }

    pub fn call(&self, call: Call) -> Result<Reply> {
        let address = self.names().resolve(call.role, &call.name, call.caller)?;
        if self.depth.get() == 0 {
            self.is_beacon.set(call.role == Role::Beacon);
        }
        self.invoke(&address, call)
    }

    pub fn invoke(&self, address: &Address, call: Call) -> Result<Reply> {
        if self.job.is_cancelled() {
            return Err(Error::cancelled());
        }
        if address.module.is_script() {
            return self.run_script(&address.module, call);
        }
        let depth = self.depth.get();
        if depth >= MAX_DEPTH {
            bail!("calls nest deeper than {MAX_DEPTH} levels at {}", call.name);
        }
        let library = self.lease(&call.name, address)?;
        let invocation = Invocation { entry: address.entry, call, stack_floor: self.stack_floor };
        // A beacon counts as idle but for its calls, which may run programs.
        let _busy = (depth > 0).then(worker::Busy::begin);
        self.depth.set(depth + 1);
        let reply = library.call(invocation, &|request| self.serve(request));
        self.depth.set(depth);
        reply
    }

    pub(super) fn outputter(&self, name: &str, address: &Address) -> Result<Option<String>> {
        if address.module.is_script() {
            let function = name.split_once('.').map_or(name, |(_, function)| function);
            return Ok(address.module.last_verdict().and_then(|known| known.outputter(function)));
        }
        Ok(self.lease(name, address)?.outputter(address.entry).map(str::to_owned))
    }

    fn lease(&self, name: &str, address: &Address) -> Result<Lease> {
        let mut leases = self.leases.borrow_mut();
        if let Some(held) = leases.iter().find(|held| Arc::ptr_eq(&held.module, &address.module)) {
            return Ok(held.clone());
        }
        let lease = self.minion.loader.lease(name, address)?;
        leases.push(lease.clone());
        Ok(lease)
    }
}

impl Subject for Session {
    fn id(&self) -> &str {
        &self.minion.config.id
    }

    fn tree(&self, tree: Tree, top_level_key: Option<&str>) -> Result<Arc<Map>> {
        self.view.borrow_mut().tree(self.minion, &self.job, tree, top_level_key)
    }

    fn nodegroups(&self) -> Map {
        self.minion.config.get::<Option<Map>>("nodegroups").unwrap_or_default()
    }

    fn regex_matches(&self, pattern: &str, text: &str) -> Result<bool> {
        let (role, caller, intent) = (Role::Support, Caller::Module, Intent::Inspect);
        let (name, args) = ("regex.matches".into(), list![pattern, text].into());
        self.call(Call { role, name, args, caller, intent })?.value.parse()
    }
}
