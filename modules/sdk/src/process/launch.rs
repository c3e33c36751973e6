//! Starts a program. All that would be process-wide is set in the child, between fork and exec.
#![allow(unsafe_code)]

use std::ffi::{OsStr, c_int, c_uint};
use std::io::{self, ErrorKind};
use std::mem::MaybeUninit;
use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::ptr::null_mut;
use std::time::Duration;

use rustix::fs::{Mode, OFlags, RawDir};
use rustix::process::{Resource, getegid, geteuid, getrlimit};

use super::Command;
use crate::users::{Group, User};
use crate::{Context, Error, Inspect, Map, Result, bail, fs};

/// How often, and how far apart, a file that is open for writing is tried again.
const BUSY_RETRIES: u32 = 20;
const BUSY_PAUSE: Duration = Duration::from_millis(25);

/// The child's ends of its three standard streams.
pub struct Streams {
    pub stdin: Stdio,
    pub stdout: Stdio,
    pub stderr: Stdio,
}

impl Streams {
    pub fn discarded() -> Self {
        Self { stdin: Stdio::null(), stdout: Stdio::null(), stderr: Stdio::null() }
    }
}

/// Returns the id of a child that leads a new session. The caller sees that it is reaped.
pub fn start(sys: &Inspect, command: &Command, streams: Streams) -> Result<u32> {
    sys.check_cancelled()?;
    let defaults = sys.child_defaults()?;
    let user = command.user.as_ref().or(defaults.runas.as_ref());
    let user = user.map(|name| User::named(name)).transpose()?;
    let identity = Identity::of(user.as_ref(), command.group.as_deref())?;
    let umask = command.umask.or(defaults.umask);
    // Exec would report this as if the program were missing.
    if !command.cwd.is_dir() {
        bail!("cannot run {}: {} is not a folder", command.name(), command.cwd.display());
    }

    let mut process = std::process::Command::new(locate(command, &defaults.env));
    process.arg0(&command.program).args(&command.args).current_dir(&command.cwd);
    process.stdin(streams.stdin).stdout(streams.stdout).stderr(streams.stderr);
    set_environment(&mut process, command, &defaults.env, user.as_ref())?;
    // SAFETY: `prepare_child` makes only system calls: it takes no lock and allocates nothing.
    unsafe { process.pre_exec(move || prepare_child(&identity, umask)) };

    let mut retries = 0;
    loop {
        match process.spawn() {
            // Another job's child, forked while this file was being written, holds it until exec.
            Err(error)
                if error.kind() == ErrorKind::ExecutableFileBusy && retries < BUSY_RETRIES =>
            {
                retries += 1;
                sys.sleep(BUSY_PAUSE)?;
            }
            outcome => {
                let whom = user.map(|user| format!(" as {}", user.name)).unwrap_or_default();
                let pid = outcome.map(|child| child.id());
                return pid.with_context(|| format!("cannot run {}{whom}", command.name()));
            }
        }
    }
}

/// The file to execute. A bare name is left for exec to find on the child's `PATH`.
fn locate(command: &Command, job_env: &Map) -> std::ffi::OsString {
    let has_own_path = !command.inherits_env
        || job_env.contains_key("PATH")
        || command.env.iter().any(|(name, _)| name == "PATH");
    let found = command.program.to_str().filter(|_| !has_own_path).and_then(fs::which);
    found.map_or_else(|| command.program.clone(), Into::into)
}

fn set_environment(
    process: &mut std::process::Command,
    command: &Command,
    job_env: &Map,
    user: Option<&User>,
) -> Result<()> {
    if command.inherits_env {
        // A child must not be able to tell systemd that the agent is ready, or stopping.
        process.env_remove("NOTIFY_SOCKET");
        for (name, value) in job_env.iter() {
            let value = (!value.is_null()).then(|| value.to_string());
            set_variable(process, name.to_string().as_ref(), value.as_deref().map(OsStr::new))?;
        }
    } else {
        process.env_clear();
    }
    if !command.keeps_locale {
        process.env("LC_ALL", "C").env("LANGUAGE", "C");
    }
    if let Some(user) = user {
        process.env("HOME", &user.home).env("USER", &user.name).env("LOGNAME", &user.name);
    }
    command.env.iter().try_for_each(|(name, value)| set_variable(process, name, value.as_deref()))
}

fn set_variable(
    process: &mut std::process::Command,
    name: &OsStr,
    value: Option<&OsStr>,
) -> Result<()> {
    if name.is_empty() || name.as_encoded_bytes().contains(&b'=') {
        return Err(Error::invalid(
            "an environment variable's name cannot be empty or contain '='",
        ));
    }
    match value {
        Some(value) => process.env(name, value),
        None => process.env_remove(name),
    };
    Ok(())
}

/// The ids that differ from the agent's. They are looked up before the fork, as that allocates.
struct Identity {
    uid: Option<u32>,
    gid: Option<u32>,
    groups: Option<Vec<u32>>,
}

impl Identity {
    fn of(user: Option<&User>, group: Option<&str>) -> Result<Self> {
        let other = user.filter(|user| user.uid != geteuid().as_raw());
        let gid = match group {
            None => other.map(|user| user.gid),
            Some(name) => match Group::by_name(name)? {
                Some(group) => Some(group.gid),
                None => bail!("Group '{name}' is not available"),
            },
        };
        Ok(Self {
            uid: other.map(|user| user.uid),
            gid: gid.filter(|gid| *gid != getegid().as_raw()),
            groups: other.map(User::group_ids).transpose()?,
        })
    }

    fn assume(&self) -> io::Result<()> {
        // SAFETY: the list is live for its length, and the other calls take only numbers.
        unsafe {
            if let Some(groups) = &self.groups {
                succeeded(libc::setgroups(groups.len(), groups.as_ptr()))?;
            }
            if let Some(gid) = self.gid {
                succeeded(libc::setgid(gid))?;
            }
            self.uid.map_or(Ok(()), |uid| succeeded(libc::setuid(uid)))
        }
    }
}

fn succeeded(status: c_int) -> io::Result<()> {
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// Runs after the fork, where another thread's locks, the allocator's among them, stay held.
fn prepare_child(identity: &Identity, umask: Option<u32>) -> io::Result<()> {
    rustix::process::setsid()?;
    reset_signals();
    seal_descriptors();
    if let Some(umask) = umask {
        rustix::process::umask(Mode::from_bits_truncate(umask));
    }
    identity.assume()
}

/// Ignored and blocked signals survive exec, and would make a program deaf to `term_job`.
fn reset_signals() {
    let mut none = MaybeUninit::uninit();
    // SAFETY: the default action needs no handler, and `sigemptyset` fills the set before its use.
    // The signals that cannot be changed give an error that means nothing here.
    unsafe {
        for signal in 1..=libc::SIGRTMAX() {
            libc::signal(signal, libc::SIG_DFL);
        }
        libc::sigemptyset(none.as_mut_ptr());
        libc::sigprocmask(libc::SIG_SETMASK, none.as_ptr(), null_mut());
    }
}

/// Has exec close all but the standard streams. Pinch opens its own descriptors that way, but
/// those that it inherited, or that a C library opened, may not be.
fn seal_descriptors() {
    let (first, last): (c_uint, c_uint) = (3, c_uint::MAX);
    // SAFETY: this only sets a flag. It is a raw call because glibc 2.28 has no wrapper.
    if unsafe { libc::syscall(libc::SYS_close_range, first, last, libc::CLOSE_RANGE_CLOEXEC) } != 0
    {
        seal_one_by_one();
    }
}

/// For kernels before 5.11.
pub(super) fn seal_one_by_one() {
    let seal = |descriptor: c_int| {
        if descriptor > libc::STDERR_FILENO {
            // SAFETY: this only sets a flag, and fails on a number that is not open.
            unsafe { libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC) };
        }
    };
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
    let Ok(folder) = rustix::fs::open(c"/proc/self/fd", flags, Mode::empty()) else {
        let limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX).min(65_536);
        return (0..limit as c_int).for_each(seal);
    };
    let mut buffer = [MaybeUninit::uninit(); 1024];
    let mut entries = RawDir::new(folder, &mut buffer);
    while let Some(Ok(entry)) = entries.next() {
        if let Ok(Ok(descriptor)) = entry.file_name().to_str().map(str::parse) {
            seal(descriptor);
        }
    }
}
