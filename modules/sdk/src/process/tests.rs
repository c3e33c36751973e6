//! Real programs, with a stand-in for the agent that records what it is told.

use std::cell::RefCell;
use std::io::{PipeReader, PipeWriter, Write};
use std::os::fd::AsRawFd;
use std::path::Path;
use std::time::{Duration, Instant};

use rustix::io::{FdFlags, fcntl_getfd, fcntl_setfd};
use rustix::process::{Pid, Signal, WaitOptions, kill_process_group, waitpid};

use super::child::{Child, Wake};
use super::*;
use crate::message::ChildDefaults;
use crate::{Caller, Error, ErrorKind, Host, map, msgpack};

const MOMENT: Duration = Duration::from_millis(300);

struct Agent {
    defaults: ChildDefaults,
    cancellation: (PipeReader, PipeWriter),
    told: RefCell<Vec<(&'static str, u32)>>,
}

impl Host for Agent {
    fn serve(&self, request: Request) -> Vec<u8> {
        fn answer(value: impl serde::Serialize) -> Vec<u8> {
            msgpack::encode(&Result::<_>::Ok(value))
        }
        self.told.borrow_mut().push(match request {
            Request::ChildDefaults => return answer(&self.defaults),
            Request::Cancellation => return answer(self.cancellation.0.as_raw_fd()),
            Request::ChildStarted { pid } => ("started", pid),
            Request::ChildEnded { pid } => ("ended", pid),
            Request::Adopt { pid } => ("adopt", pid),
            other => panic!("unexpected {other:?}"),
        });
        answer(())
    }
}

impl Agent {
    fn new() -> Self {
        let cancellation = std::io::pipe().unwrap();
        Self { defaults: ChildDefaults::default(), cancellation, told: RefCell::default() }
    }

    fn sys(&self) -> Modify<'_> {
        Modify::new(self, Caller::Operator, 0)
    }

    fn first_child(&self) -> u32 {
        self.told.borrow()[0].1
    }

    fn terminate(&self) {
        (&self.cancellation.1).write_all(b"x").unwrap();
        kill_process_group(pid(self.first_child()), Signal::TERM).unwrap();
    }

    fn assert_reaped(&self) {
        let child = self.first_child();
        assert_eq!(*self.told.borrow(), [("started", child), ("ended", child)]);
        assert!(!Path::new(&format!("/proc/{child}")).exists());
    }
}

fn pid(number: u32) -> Pid {
    Pid::from_raw(number.cast_signed()).unwrap()
}

fn run(command: Command) -> Output {
    let agent = Agent::new();
    let output = agent.sys().run(command).unwrap();
    agent.assert_reaped();
    output
}

fn refusal(command: Command) -> String {
    Agent::new().sys().run(command).and_then(Output::checked).unwrap_err().message
}

/// For an orphan, which is init's to reap.
fn assert_dies(pid: &str) {
    let deadline = Instant::now() + Duration::from_secs(30);
    let stat = format!("/proc/{}/stat", pid.trim().parse::<u32>().unwrap());
    while std::fs::read_to_string(&stat).is_ok_and(|stat| !stat.contains(") Z")) {
        assert!(Instant::now() < deadline, "{pid} is still running");
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[test]
fn outputs_and_exit_code_are_kept_apart() {
    let script = Command::shell("echo one; echo two >&2; echo three; exit 3");
    let output = run(script.clone());
    assert_eq!((output.stdout.text(), output.stderr.text()), ("one\nthree".into(), "two".into()));
    assert_eq!(output.retcode, 3);
    assert_eq!(run(script.merge_stderr()).stdout.text(), "one\ntwo\nthree");
    assert_eq!(run(Command::shell("kill $$")).retcode, -15);
}

#[test]
fn arguments_reach_no_shell() {
    assert_eq!(run(Command::new("echo").args(["$HOME;", "*"])).stdout.text(), "$HOME; *");
}

#[test]
fn large_input_flows_whether_or_not_it_is_read() {
    let input = vec![b'x'; 3 << 20];
    let output = run(Command::new("tee").arg("/dev/stderr").stdin(input.clone()));
    assert!(output.stdout.bytes == input && output.stderr.bytes == input);
    assert!(run(Command::new("true").stdin(input)).success());
    assert!(run(Command::new("cat").stdin("")).success());
    assert!(run(Command::new("cat")).success());
}

#[test]
fn the_command_overrides_the_job_and_neither_touches_the_agent() {
    let mut agent = Agent::new();
    let env = map! { "A" => "job", "B" => "job", "HOME" => () };
    agent.defaults = ChildDefaults { runas: None, umask: Some(0o027), env };
    let script = Command::shell("echo $(umask) $(pwd) $A $B ${HOME-unset} ${LC_ALL-unset}");
    let says = |command| agent.sys().run(command).unwrap().stdout.text();
    assert_eq!(says(script.clone()), "0027 / job job unset C");
    let own = script.umask(0o077).cwd("/usr").env("B", "own");
    assert_eq!(says(own.clone()), "0077 /usr job own unset C");
    assert_eq!(says(own.clean_env().keep_locale()), "0077 /usr own unset unset");
    assert_ne!(std::env::current_dir().unwrap(), Path::new("/usr"));
}

#[test]
fn only_root_can_change_user() {
    let command = Command::shell("echo $(id -un) $USER $(id -G)").user("nobody");
    if rustix::process::geteuid().is_root() {
        let gid = crate::users::User::by_name("nobody").unwrap().unwrap().gid;
        assert_eq!(run(command).stdout.text(), format!("nobody nobody {gid}"));
    } else {
        assert!(refusal(command).starts_with("cannot run /bin/sh as nobody: Operation not"));
    }
}

#[test]
fn a_child_inherits_no_descriptor_and_no_ignored_signal() {
    let file = tempfile::tempfile().unwrap();
    fcntl_setfd(&file, FdFlags::empty()).unwrap();
    assert_eq!(run(Command::shell("ls /proc/$$/fd; true")).stdout.text(), "0\n1\n2");
    // The test runner, like any Rust program, ignores SIGPIPE.
    let masks = run(Command::new("grep").args(["^Sig[BI]", "/proc/self/status"])).stdout.text();
    assert!(masks.lines().all(|line| line.ends_with("0000000")), "{masks}");

    launch::seal_one_by_one();
    assert_eq!(fcntl_getfd(&file).unwrap(), FdFlags::CLOEXEC);
}

#[test]
fn a_timeout_ends_the_whole_group() {
    for script in ["sleep 600 & echo $!; wait", "sleep 600 & echo $!"] {
        let output = run(Command::shell(script).timeout(MOMENT * 5));
        assert_eq!((output.ending, output.retcode), (Ending::TimedOut(MOMENT * 5), -9));
        assert_dies(&output.stdout.text());
    }
}

#[test]
fn a_timeout_holds_after_the_outputs_are_closed() {
    let output = run(Command::shell("exec sleep 600 >&- 2>&-").timeout(MOMENT));
    assert_eq!(output.ending, Ending::TimedOut(MOMENT));
}

#[test]
fn a_daemon_that_lets_go_of_the_pipes_is_left_running() {
    let daemon = run(Command::shell("sleep 600 >&- 2>&- & echo $!")).stdout.text();
    assert!(!std::fs::read_to_string(format!("/proc/{daemon}/stat")).unwrap().contains(") Z"));
    rustix::process::kill_process(pid(daemon.parse().unwrap()), Signal::KILL).unwrap();
}

#[test]
fn an_exit_is_noticed_without_a_pidfd() {
    let agent = Agent::new();
    let sys = agent.sys();
    let (input, hold) = std::io::pipe().unwrap();
    let streams = Streams { stdin: input.into(), ..Streams::discarded() };
    let started = launch::start(&sys, &Command::shell("cat; exit 4"), streams).unwrap();
    let child = Child::new(&sys, started).unwrap();
    assert!(matches!(child.wait_on(None, None, Some(Instant::now() + MOMENT)), Ok(Wake::Deadline)));
    drop(hold);
    assert!(matches!(child.wait_on(None, None, None), Ok(Wake::Exited(4))));
    child.finish();
    agent.assert_reaped();
}

#[test]
fn cancellation_lets_a_program_clean_up_and_then_kills_what_is_left() {
    let (agent, folder) = (Agent::new(), tempfile::tempdir().unwrap());
    let script = "trap '' TERM; sleep 600 & trap 'sleep 0.2; touch tidy' TERM; echo $!; wait";
    let mut stubborn = String::new();
    let outcome = agent.sys().run_streaming(Command::shell(script).cwd(folder.path()), |line| {
        stubborn = String::from_utf8_lossy(line).into_owned();
        agent.terminate();
        Ok(())
    });
    assert_eq!(outcome.unwrap_err().kind, ErrorKind::Cancelled);
    assert!(folder.path().join("tidy").exists());
    assert_dies(&stubborn);
    // Nothing more is started, either.
    assert_eq!(agent.sys().run(Command::new("true")).unwrap_err().kind, ErrorKind::Cancelled);
    agent.assert_reaped();
}

#[test]
fn output_past_the_limit_is_cut_and_marked_while_the_program_goes_on() {
    let command = Command::shell("echo 123456789; echo done >&2").output_limit(5);
    let output = run(command.clone());
    assert_eq!(output.stdout.text(), "12345\n[output cut at 5 bytes: 5 more were dropped]");
    assert_eq!(output.stderr.text(), "done");
    assert_eq!(refusal(command), "/bin/sh printed more than 5 bytes");
}

#[test]
fn a_program_that_prints_without_end_is_killed() {
    let output = run(Command::new("yes"));
    assert_eq!((output.ending, output.stdout.bytes.len()), (Ending::Runaway, OUTPUT_LIMIT));
}

#[test]
fn a_consumer_sees_everything_and_its_error_ends_the_program() {
    let (agent, mut seen) = (Agent::new(), 0);
    let outcome = agent.sys().probe_streaming(Command::new("yes").output_limit(1), |chunk| {
        seen += chunk.len();
        if seen > 100_000 { Err(Error::failed("enough")) } else { Ok(()) }
    });
    assert_eq!(outcome.unwrap_err().message, "enough");
    agent.assert_reaped();
}

#[test]
fn a_background_program_is_handed_to_the_agent() {
    let agent = Agent::new();
    let child = agent.sys().run_in_background(Command::shell("exit 5")).unwrap();
    assert_eq!(*agent.told.borrow(), [("adopt", child)]);
    let (_, status) = waitpid(Some(pid(child)), WaitOptions::empty()).unwrap().unwrap();
    assert_eq!(status.exit_status(), Some(5));
}

#[test]
fn each_failure_names_its_cause() {
    let truth = || Command::new("true");
    for (command, message) in [
        (Command::shell("echo a; echo b >&2; exit 2"), "/bin/sh failed with exit code 2: b"),
        (Command::shell("kill -9 $$"), "/bin/sh was ended by signal 9"),
        (Command::new("sleep").arg("600").timeout(MOMENT), "sleep timed out after 0.3 seconds"),
        (Command::new("absent"), "cannot run absent: No such file or directory (os error 2)"),
        (truth().cwd("/absent"), "cannot run true: /absent is not a folder"),
        (truth().user("absent"), "User 'absent' is not available"),
        (truth().group("absent"), "Group 'absent' is not available"),
        (truth().env("A=B", ""), "an environment variable's name cannot be empty or contain '='"),
    ] {
        assert_eq!(refusal(command), message);
    }
}
