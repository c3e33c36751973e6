//! Every request with its answer, and every variant of what they hold.

use std::cell::RefCell;
use std::fmt::Debug;
use std::path::Path;

use pinch_sdk::manifest::{Description, Entry, Parameter, ParameterKind};
use pinch_sdk::message::{
    Call, ChildDefaults, Intent, Invocation, Level, Refresh, Reply, Request, Role, Sweep, Tape,
    Target, Tree,
};
use pinch_sdk::msgpack::{decode, encode};
use pinch_sdk::prelude::*;
use pinch_sdk::{ErrorKind, Host};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Transcript;

/// An agent that gives one answer, and writes down both sides.
#[derive(Default)]
struct Agent {
    transcript: RefCell<Transcript>,
    answer: RefCell<Vec<u8>>,
}

impl Host for Agent {
    fn serve(&self, request: Request) -> Vec<u8> {
        self.note("request", &request);
        self.transcript.borrow_mut().add("answer", &self.answer.borrow());
        self.answer.borrow().clone()
    }
}

impl Agent {
    /// The bytes must also be read back as they were meant.
    fn note<T: Serialize + DeserializeOwned>(&self, label: &str, message: &T) {
        let bytes = encode(message);
        assert_eq!(encode(&decode::<T>(&bytes).expect("it cannot be read back")), bytes);
        self.transcript.borrow_mut().add(label, &bytes);
    }

    /// Asks through the SDK's method, which must accept the answer.
    fn says<T>(&self, answer: impl Serialize, ask: impl FnOnce(&Modify) -> Result<T>) {
        self.answer.replace(encode(&Result::<_>::Ok(answer)));
        ask(&Modify::new(self, Caller::Operator, 0)).expect("the answer is refused");
    }

    /// For a request that the SDK makes only in the course of running a program.
    fn says_to(&self, answer: impl Serialize, request: Request) {
        self.says(answer, |_| Ok(self.serve(request)));
    }

    fn note_variants<T: DeserializeOwned + Debug>(&self, label: &str) {
        for variant in variants::<T>() {
            self.transcript.borrow_mut().add(label, variant.as_bytes());
        }
    }
}

/// Serde lists them when it meets another.
fn variants<T: DeserializeOwned + Debug>() -> Vec<String> {
    let complaint = decode::<T>(&encode("?")).expect_err("it is no enum").message;
    let names: Vec<_> = complaint.split('`').skip(3).step_by(2).map(String::from).collect();
    assert!(!names.is_empty(), "{complaint}");
    names
}

fn entries() -> Map {
    map! { "k" => 1 }
}

fn calls(agent: &Agent) {
    let args = || Args::new(list![1], entries());
    let (role, caller, intent) = (Role::State, Caller::Template, Intent::Inspect);
    let call = Call { role, name: "a.b".into(), args: args(), caller, intent };
    agent.note("invocation", &Invocation { entry: 2, call, stack_floor: 4096 });
    agent.note("failure", &Result::<Reply>::Err(Error::failed("why")));
    let bytes = Value::Bytes(vec![0xff]);
    agent.note("values", &list![(), true, -1, i64::MAX, 1.5, "é", bytes, map! { 7 => list![] }]);

    let reply = Reply { value: "v".into(), retcode: 3, changed_args: entries() };
    agent.says(reply, |sys| sys.call("a.b", args()));
    agent.says(true, |sys| sys.exists(Role::Function, "a.b"));
    agent.says(true, |sys| sys.is_offered("a.b"));
    agent.says(["a.b"], |sys| sys.list(Role::Function));
    agent.says(Some("/a.so"), |sys| sys.locate(Role::Function, "a.b"));
    let parameter = Parameter {
        name: "p".into(),
        kind: ParameterKind::Plain,
        default: Some("1".into()),
        doc: "P".into(),
    };
    let entry = Entry { name: "b".into(), parameters: vec![parameter], ..Entry::default() };
    let description = Description { file: "a".into(), doc: "A".into(), entries: vec![entry] };
    agent.says(description, |sys| sys.describe(Role::Function, "a"));
}

fn facts(agent: &Agent) {
    agent.says([7], |sys| sys.pillar("a:b"));
    agent.says((), |sys| sys.overlay(Tree::Scratch, entries()));
    agent.says((), |sys| sys.replace_tree(Tree::Options, entries()));
    agent.says((), |sys| sys.scoped(|| Ok(())));
    agent.says((), |sys| sys.refresh(Refresh::Grains));
    agent.says(entries(), |sys| sys.compile_pillar(entries()));
    let target = Target { kind: "glob".into(), expression: "*".into(), ..Target::default() };
    agent.says(true, |sys| sys.matches(target));
}

fn master(agent: &Agent) {
    agent.says("v", |sys| sys.ask_master("_c", entries()));
    agent.says("v", |sys| sys.ask_named_master("m", "_c", entries()));
    agent.says(Some("away"), |sys| sys.master_fault());
    let recording = Some(Tape::Recording(entries()));
    agent.says(recording, |sys| sys.swap_tape(Some(Tape::Replaying(entries()))));
    agent.says(true, |sys| sys.send_event("t", 1.into(), entries()));
    agent.says(true, |sys| sys.send_passing_event("t", 1.into(), entries()));
}

fn jobs(agent: &Agent) {
    agent.says([entries()], |sys| sys.other_jobs());
    agent.says(Some(entries()), |sys| sys.find_job("1"));
    agent.says(true, |sys| sys.signal_job("1", 15));
    agent.says(entries(), |sys| sys.agent_status());
    agent.says(entries(), |sys| sys.change_beacons(entries()));
    agent.says(Some("v"), |sys| sys.ask_scheduler("list", entries()));
    agent.says(entries(), |sys| sys.collect(Sweep::JobRecords { older_than_seconds: 60 }));
    agent.says((), |sys| sys.keep(Path::new("/a")));
    agent.says_to((), Request::Staging { folder: b"/a".into() });
    agent.says(0, |sys| sys.cancellation().map(drop));
    agent.says((), |sys| sys.progress(1, 2, "l".into()));
    agent.says_to((), Request::Log { level: Level::Warning, message: "m".into() });
}

fn programs(agent: &Agent) {
    let defaults = ChildDefaults { runas: Some("pi".into()), umask: Some(0o22), env: entries() };
    agent.says(&defaults, |sys| sys.child_defaults());
    agent.says((), |sys| sys.set_child_defaults(defaults));
    agent.says((), |sys| sys.change_environment(entries(), true));
    agent.says((), |sys| sys.run_after_return(vec!["w".into()]));
    agent.says_to((), Request::ChildStarted { pid: 7 });
    agent.says_to((), Request::ChildEnded { pid: 7 });
    agent.says_to((), Request::Adopt { pid: 7 });
    agent.says(Some((7, 2)), |sys| sys.companion("c"));
    agent.says_to((), Request::KeepCompanion { name: "c".into(), pid: 7, socket: 2 });
    agent.says(Some(-9), |sys| sys.end_companion("c"));
}

#[test]
fn every_message_is_frozen() {
    let agent = Agent::default();
    for part in [calls, facts, master, jobs, programs] {
        part(&agent);
    }
    agent.note_variants::<Role>("Role");
    agent.note_variants::<Caller>("Caller");
    agent.note_variants::<Intent>("Intent");
    agent.note_variants::<ErrorKind>("ErrorKind");
    agent.note_variants::<ParameterKind>("ParameterKind");
    agent.note_variants::<Tape>("Tape");
    agent.note_variants::<Tree>("Tree");
    agent.note_variants::<Refresh>("Refresh");
    agent.note_variants::<Sweep>("Sweep");
    agent.note_variants::<Level>("Level");

    let transcript = agent.transcript.into_inner();
    for variant in variants::<Request>() {
        let name = encode(&variant).escape_ascii().to_string();
        let starts = [format!("request \"{name}"), format!("request \"\\x81{name}")];
        let is_sample = |line: &String| starts.iter().any(|start| line.starts_with(start));
        assert!(transcript.0.iter().any(is_sample), "add a sample of Request::{variant}");
    }
    transcript.assert_is(include_str!("messages.txt"));
}
