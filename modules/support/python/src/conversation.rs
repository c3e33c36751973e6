//! One task for the interpreter, from starting it to its result or its end.
//!
//! Each message is a list that starts with its verb. The agent sends `task`, `answer` and `error`;
//! the interpreter sends `done`, `error`, and the questions in [`answers`]. Tasks nest.

use std::path::PathBuf;
use std::time::Duration;

use pinch_sdk::message::Tree;
use pinch_sdk::prelude::*;
use pinch_sdk::process::Companion;
use pinch_sdk::{ErrorKind, fs, trust};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::answers;
use crate::sources::{BOOT, PACKAGE};
use crate::wire::{Fault, Wire};

const COMPANION: &str = "python";
/// The most for loading a file or collecting its grains, which other work waits for.
const BRIEF: Duration = Duration::from_secs(60);
/// How long a hung interpreter has to say where it is.
const LAST_WORDS_WAIT: Duration = Duration::from_secs(2);

/// Each kind of error by the name that the interpreter knows it by.
const KINDS: [(&str, ErrorKind); 6] = [
    ("failed", ErrorKind::Failed),
    ("invalid", ErrorKind::Invalid),
    ("signature", ErrorKind::Signature),
    ("unavailable", ErrorKind::Unavailable),
    ("crashed", ErrorKind::Crashed),
    ("cancelled", ErrorKind::Cancelled),
];

/// Under `Inspect`, every state that the code calls is a dry run.
#[derive(Clone, Copy)]
pub enum Rights<'a> {
    Inspect(&'a Inspect<'a>),
    Modify(&'a Modify<'a>),
}

impl<'a> Rights<'a> {
    pub fn sys(self) -> &'a Inspect<'a> {
        match self {
            Self::Inspect(sys) => sys,
            Self::Modify(sys) => sys,
        }
    }
}

pub struct Task<'a> {
    /// The file, for messages.
    pub subject: String,
    pub is_brief: bool,
    pub rights: Rights<'a>,
}

impl Task<'_> {
    pub fn run(&self, verb: &str, fields: Map) -> Result<Value> {
        let sys = self.rights.sys();
        let running = sys.companion(COMPANION)?;
        let is_new = running.is_none();
        let Companion { pid, socket } = running.map_or_else(|| self.start(), Ok)?;
        let limit = match sys.option("python_timeout")? {
            Duration::ZERO => Duration::MAX,
            configured => configured,
        };
        let limit = if self.is_brief { limit.min(BRIEF) } else { limit };
        let mut wire = Wire::new(socket, sys.cancellation()?, limit);
        let task = list!["task", verb, fields, surroundings(sys)?];
        match self.converse(&mut wire, is_new, task.into()) {
            Ok(outcome) => outcome,
            Err(fault) => Err(self.give_up(wire, pid, fault, limit)?),
        }
    }

    fn start(&self) -> Result<Companion> {
        let (sys, subject) = (self.rights.sys(), &self.subject);
        let name: String = sys.option("python_interpreter")?;
        let Some(program) = fs::which(&name) else {
            bail!(
                "{subject} needs Python 3.9 or later, and there is no {name}; run \
                 `apt-get install python3`, or set python_interpreter"
            );
        };
        trust::check(&program).with_context(|| format!("{subject} needs {name}"))?;
        // Isolated, so that no variable and no user's folder adds to what it imports.
        let command = Command::new(program).args(["-I", "-B", "-X", "utf8", "-c", BOOT]);
        sys.start_companion(COMPANION, command.keep_locale())
    }

    fn converse(&self, wire: &mut Wire, is_new: bool, task: Value) -> Result<Result<Value>, Fault> {
        let sent = if is_new { wire.send_bytes(PACKAGE.as_bytes()) } else { Ok(()) };
        match sent.and_then(|()| wire.send(&task)) {
            // If it has stopped already, its reasons are still to be read.
            Ok(()) | Err(Fault::Closed) => {}
            Err(fault) => return Err(fault),
        }
        drop(task);
        loop {
            let mut message = wire.receive()?.parse::<Vec<Value>>().unwrap_or_default().into_iter();
            let verb = message.next().unwrap_or_default().to_string();
            let mut next = || message.next().unwrap_or_default();
            let reply = match verb.as_str() {
                "done" => {
                    self.rights.sys().set_retcode(next().parse().unwrap_or(1));
                    return Ok(Ok(next()));
                }
                "error" => {
                    let name = next().to_string();
                    let kind = KINDS.iter().find(|(known, _)| *known == name);
                    let kind = kind.map_or(ErrorKind::Crashed, |(_, kind)| *kind);
                    return Ok(Err(Error::new(kind, next().to_string())));
                }
                _ => match answers::answer(self.rights, &verb, &mut next) {
                    Ok(answer) => list!["answer", answer],
                    Err(error) if error.kind == ErrorKind::Cancelled => {
                        return Err(Fault::Cancelled);
                    }
                    Err(Error { kind, message }) => {
                        let name = KINDS.iter().find(|(_, known)| *known == kind);
                        list!["error", name.map(|(name, _)| *name), message]
                    }
                },
            };
            wire.send(&reply.into())?;
        }
    }

    /// Ends the interpreter, and says why. The job's next task starts another.
    fn give_up(&self, mut wire: Wire, pid: u32, fault: Fault, limit: Duration) -> Result<Error> {
        let (sys, subject) = (self.rights.sys(), &self.subject);
        // Its death by the operator's signal may be seen before the cancellation.
        sys.check_cancelled()?;
        if sys.companion(COMPANION)?.is_none_or(|running| running.pid != pid) {
            let message = format!("{subject}: Python ended during a call that this code made");
            return Ok(Error::new(ErrorKind::Crashed, message));
        }
        if let (Fault::OutOfTime, Some(pid)) = (&fault, Pid::from_raw(pid.cast_signed())) {
            // This has it dump its stack and die.
            let _ = kill_process(pid, Signal::USR2);
            wire.time_left = LAST_WORDS_WAIT;
            let _ = wire.receive();
            let _ = kill_process_group(pid, Signal::KILL);
        }
        let retcode = sys.end_companion(COMPANION)?;
        let what = match (fault, retcode) {
            (Fault::Cancelled, _) => return Ok(Error::cancelled()),
            (Fault::OutOfTime, _) if limit == BRIEF && self.is_brief => format!(
                "did not finish in {limit:?}, the most for loading and for grains; move what is \
                 slow into an execution function"
            ),
            (Fault::OutOfTime, _) => {
                format!("did not finish in {limit:?}; mend what hangs, or raise python_timeout")
            }
            (Fault::Garbled(why), _) => format!("gave a value that cannot be taken: {why}"),
            (Fault::Closed, Some(-9)) => "was killed; see whether memory ran out".into(),
            (Fault::Closed, Some(signal @ ..0)) => format!(
                "crashed Python with signal {}; check the compiled libraries that it uses",
                -signal
            ),
            (Fault::Closed, _) if !wire.last_words.is_empty() => {
                "needs Python 3.9 or later, and python_interpreter did not start as one".into()
            }
            (Fault::Closed, code) => {
                format!("ended Python with status {}; it must return or raise", Value::from(code))
            }
        };
        let words = String::from_utf8_lossy(&wire.last_words);
        let is_ours = |line: &&str| line.contains("File \"<") || line.is_empty();
        let lines: Vec<_> = words.lines().filter(|line| !is_ours(line)).collect();
        let message = format!("{subject} {what}\n{}", lines.join("\n"));
        Ok(Error::new(ErrorKind::Crashed, message.trim_end()))
    }
}

/// What the interpreter applies for the length of a task.
fn surroundings(sys: &Inspect) -> Result<Map> {
    let defaults = sys.child_defaults()?;
    let saltenv = sys.lookup(Tree::Options, ["__env__"])?.or(sys.option("saltenv")?);
    Ok(map! {
        "umask" => defaults.umask,
        "environment" => defaults.env,
        "saltenv" => saltenv.filter(Value::is_truthy).unwrap_or_else(|| "base".into()),
        "allows_print" => sys.option::<bool>("python_allow_print")?,
        "generation" => sys.option::<Value>("__generation")?,
        "utils_dirs" => utils_dirs(sys)?,
    })
}

fn utils_dirs(sys: &Inspect) -> Result<Vec<PathBuf>> {
    let mut folders = sys.option::<OneOrMany<PathBuf>>("utils_dirs")?.0;
    for root in sys.option::<OneOrMany<PathBuf>>("module_dirs")?.iter() {
        folders.extend([root.join("utils"), root.join("_utils")]);
    }
    folders.push(sys.option::<PathBuf>("extension_modules")?.join("utils"));
    Ok(folders.into_iter().map(|folder| std::path::absolute(&folder).unwrap_or(folder)).collect())
}
