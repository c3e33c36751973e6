//! Answers a module's requests for the length of one call.

use std::cell::RefCell;
use std::io::{PipeReader, PipeWriter};
use std::os::fd::AsRawFd;

use pinch_sdk::export::dispatch;
use pinch_sdk::message::{Call, ChildDefaults, Invocation, Reply, Request, Role, Tree};
use pinch_sdk::msgpack::encode;
use pinch_sdk::{Error, ErrorKind, Host, Map, Result, Value};

use crate::{Answer, TestHost};

/// Half of what a test's thread has.
const STACK: usize = 1 << 20;

#[derive(Clone, Default)]
pub struct View {
    pub grains: Map,
    pub pillar: Map,
    pub options: Map,
    pub child_defaults: ChildDefaults,
    scratch: Map,
    publish: Map,
}

impl View {
    fn tree(&mut self, tree: Tree) -> &mut Map {
        match tree {
            Tree::Grains => &mut self.grains,
            Tree::Pillar => &mut self.pillar,
            Tree::Options => &mut self.options,
            Tree::Scratch => &mut self.scratch,
            Tree::Publish => &mut self.publish,
        }
    }
}

pub struct Job<'a> {
    host: &'a TestHost,
    view: RefCell<View>,
    outer_scopes: RefCell<Vec<View>>,
    /// Never written to, so the job is never cancelled.
    cancellation: (PipeReader, PipeWriter),
    stack_floor: usize,
}

impl<'a> Job<'a> {
    pub fn new(host: &'a TestHost) -> Self {
        let view = RefCell::new(host.view.clone());
        let stack_floor = std::ptr::from_ref(&view).addr().saturating_sub(STACK);
        let cancellation = std::io::pipe().expect("cannot make a pipe");
        Self { host, view, outer_scopes: RefCell::default(), cancellation, stack_floor }
    }

    /// Calls one of the module's own entries.
    pub fn enter(&self, call: Call) -> Result<Reply> {
        let Some((_, entry)) = self.entries(call.role).find(|(name, _)| *name == call.name) else {
            let reason = "Neither the module nor the test's answers have it.";
            let message = format!("'{}' is not available. {reason}", call.name);
            return Err(Error::new(ErrorKind::Unavailable, message));
        };
        let invocation = Invocation { entry, call, stack_floor: self.stack_floor };
        dispatch::run(self.host.module.entries, &encode(&invocation), self)
    }

    /// Each name of the module's own, with its place in the manifest.
    fn entries(&self, role: Role) -> impl Iterator<Item = (String, usize)> {
        let tables = self.host.manifest.tables.iter();
        let all = tables.flat_map(|table| table.entries.iter().map(move |entry| (table, entry)));
        let in_role = all.enumerate().filter(move |(_, (table, _))| table.role == role);
        in_role.flat_map(|(place, (table, entry))| {
            table.aliases.iter().map(move |alias| (format!("{alias}.{}", entry.name), place))
        })
    }

    fn answers(&self, role: Role) -> impl Iterator<Item = &Answer> {
        self.host.answers.iter().filter(move |answer| answer.role == role)
    }

    fn names(&self, role: Role) -> Vec<String> {
        let answered = self.answers(role).map(|answer| answer.name.clone());
        let mut names: Vec<_> = self.entries(role).map(|(name, _)| name).chain(answered).collect();
        names.sort_unstable();
        names.dedup();
        names
    }

    fn call(&self, call: Call) -> Result<Reply> {
        self.host.calls.borrow_mut().push((call.name.clone(), call.args.clone()));
        match self.answers(call.role).find(|answer| answer.name == call.name) {
            Some(answer) => Ok(Reply { value: (answer.respond)(&call)?, ..Reply::default() }),
            None => self.enter(call),
        }
    }

    fn lookup(&self, tree: Tree, path: &[String]) -> Vec<Value> {
        let whole = Value::from(self.view.borrow_mut().tree(tree).clone());
        whole.traverse(path).into_iter().cloned().collect()
    }

    fn replace(&self, tree: Tree, entries: Map) {
        // The configuration stays under whatever a job lays over it.
        let mut new =
            if tree == Tree::Options { self.host.view.options.clone() } else { Map::new() };
        new.extend(entries);
        *self.view.borrow_mut().tree(tree) = new;
    }

    fn leave_scope(&self) {
        if let Some(outer) = self.outer_scopes.borrow_mut().pop() {
            let view = &mut *self.view.borrow_mut();
            (view.options, view.pillar) = (outer.options, outer.pillar);
            view.child_defaults = outer.child_defaults;
        }
    }

    fn change_environment(&self, changes: &Map) {
        let (mut view, mut outer) = (self.view.borrow_mut(), self.outer_scopes.borrow_mut());
        for view in outer.iter_mut().chain([&mut *view]) {
            view.child_defaults.env.extend(changes);
        }
    }
}

impl Host for Job<'_> {
    #[expect(clippy::unit_arg, reason = "`()` is an answer like any other")]
    fn serve(&self, request: Request) -> Vec<u8> {
        fn ok(value: impl serde::Serialize) -> Vec<u8> {
            encode(&Result::<_>::Ok(value))
        }
        let (host, view) = (self.host, || self.view.borrow_mut());
        match request {
            Request::Call(call) => encode(&self.call(call)),
            Request::Exists { role, name } => ok(self.names(role).contains(&name)),
            Request::Offered { name } => ok(self.names(Role::Function).contains(&name)),
            Request::List { role } => ok(self.names(role)),
            Request::Lookup { tree, path } => ok(self.lookup(tree, &path)),
            Request::Overlay { tree, entries } => ok(view().tree(tree).extend(entries)),
            Request::Replace { tree, entries } => ok(self.replace(tree, entries)),
            Request::EnterScope => ok(self.outer_scopes.borrow_mut().push(view().clone())),
            Request::LeaveScope => ok(self.leave_scope()),
            Request::ChildDefaults => ok(&view().child_defaults),
            Request::SetChildDefaults(defaults) => ok(view().child_defaults = defaults),
            Request::Environment { changes, .. } => ok(self.change_environment(&changes)),
            Request::Cancellation => ok(self.cancellation.0.as_raw_fd()),
            Request::Log { level, message } => ok(host.log.borrow_mut().push((level, message))),
            Request::Event { tag, data, .. } | Request::PassingEvent { tag, data, .. } => {
                host.events.borrow_mut().push((tag, data));
                ok(true)
            }
            Request::Refresh(_)
            | Request::Keep { .. }
            | Request::Staging { .. }
            | Request::Progress { .. }
            | Request::ChildStarted { .. }
            | Request::ChildEnded { .. }
            | Request::Adopt { .. } => ok(()),
            // Not an error, which the module might swallow.
            other => panic!("only a real agent can answer {other:?}"),
        }
    }
}
