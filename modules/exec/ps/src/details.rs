//! Everything about one process. What psutil has as a named tuple is a list, as Salt sends it.

use std::net::IpAddr;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

use pinch_procfs::{column, labelled, named, number_or_text, read, rows, sockets};
use pinch_sdk::prelude::*;

use crate::kernel::{io_priority, page_bytes, seconds};
use crate::process::{Field, Process, numbered};
use crate::system::{boot_seconds, total_physical_memory};

/// `None` stands for what may not be read, or has gone.
type Attribute = fn(&Process) -> Option<Value>;

const ATTRIBUTES: [(&str, Attribute); 30] = [
    ("cmdline", |it| (it.state() != "zombie").then(|| it.arguments().into())),
    ("cpu_affinity", affinity),
    ("cpu_num", |it| Some(it.field(Field::Processor).into())),
    // psutil compares with its previous look, and in a job there is none.
    ("cpu_percent", |_| Some(0.0.into())),
    ("cpu_times", |it| Some(cpu_times(it).into())),
    ("create_time", create_time),
    ("cwd", |it| link(it, "cwd").map(Value::from)),
    ("environ", environment),
    ("exe", |it| link(it, "exe").map(Value::from)),
    ("gids", |it| ids(it, "Gid:")),
    ("io_counters", |it| figures(it, "io", "syscr: syscw: read_bytes: write_bytes: rchar: wchar:")),
    ("ionice", |it| io_priority(it.pid).map(|(class, level)| list![class, level].into())),
    ("memory_full_info", whole_memory),
    ("memory_info", |it| memory(it).map(Value::from)),
    ("memory_maps", memory_maps),
    ("memory_percent", |it| {
        Some((memory(it)?[0].as_float()? / total_physical_memory().ok()? as f64 * 100.0).into())
    }),
    ("name", |it| Some(it.name().into())),
    ("net_connections", connections),
    ("nice", |it| Some(it.field(Field::Nice).into())),
    ("num_ctx_switches", |it| {
        figures(it, "status", "voluntary_ctxt_switches: nonvoluntary_ctxt_switches:")
    }),
    ("num_fds", |it| Some(numbered(&it.path("fd"))?.len().into())),
    ("num_threads", |it| Some(it.field(Field::Threads).into())),
    ("open_files", open_files),
    ("pid", |it| Some(it.pid.into())),
    ("ppid", |it| Some(it.field(Field::Parent).into())),
    ("status", |it| Some(it.state().into())),
    ("terminal", terminal),
    ("threads", threads),
    ("uids", |it| ids(it, "Uid:")),
    ("username", |it| it.user().map(Value::from)),
];

const TCP_STATES: &str = "NONE ESTABLISHED SYN_SENT SYN_RECV FIN_WAIT1 FIN_WAIT2 TIME_WAIT CLOSE \
    CLOSE_WAIT LAST_ACK LISTEN CLOSING";
const MAP_FIELDS: [&str; 10] = [
    "Rss:",
    "Size:",
    "Pss:",
    "Shared_Clean:",
    "Shared_Dirty:",
    "Private_Clean:",
    "Private_Dirty:",
    "Referenced:",
    "Anonymous:",
    "Swap:",
];

/// Returns the attributes of a process. One that cannot be read is None.
#[function(example = "ps.proc_info 1 attrs='[name, memory_info]'")]
pub fn proc_info(
    pid: i32,
    /// The only attributes to return.
    #[arg(default = ())]
    attrs: OneOrMany<String>,
) -> Result<Map> {
    if let Some(unknown) = attrs.iter().find(|name| !ATTRIBUTES.iter().any(|it| it.0 == *name)) {
        return Err(Error::invalid(format!("invalid attr name '{unknown}'")));
    }
    let Some(process) = Process::find(pid) else { bail!("process PID not found (pid={pid})") };
    let mut info = Map::new();
    for (name, attribute) in ATTRIBUTES {
        if attrs.is_empty() || attrs.iter().any(|wanted| wanted == name) {
            info.insert(name, attribute(&process));
        }
    }
    Ok(info)
}

/// Returns the processes that use the most processor time, busiest first.
#[function(example = "ps.top 3")]
pub fn top(
    sys: &Inspect,
    #[arg(default = 5)] num_processes: usize,
    /// The seconds to watch for.
    #[arg(default = 3)]
    interval: Duration,
) -> Result<Vec<Map>> {
    let ticks = |it: &Process| it.field(Field::UserTime) + it.field(Field::SystemTime);
    let before = Process::all()?;
    sys.sleep(interval)?;
    let mut busiest: Vec<(i64, Process)> = Vec::new();
    for then in before {
        let is_same = |now: &Process| now.field(Field::Start) == then.field(Field::Start);
        let Some(now) = Process::find(then.pid).filter(is_same) else { continue };
        let used = ticks(&now) - ticks(&then);
        busiest.insert(busiest.partition_point(|(more, _)| *more >= used), (used, now));
        busiest.truncate(num_processes);
    }
    let describe = |(_, it): &(i64, Process)| {
        let words = it.arguments();
        let command = if words.is_empty() { it.name().into() } else { Value::from(words) };
        let cpu = named("user system children_user children_system iowait", cpu_times(it));
        let memory = named("rss vms shared text lib data dirty", memory(it).unwrap_or_default());
        let values = list![command, it.user(), it.state(), it.pid, create_time(it), cpu, memory];
        named("cmd user status pid create_time cpu mem", values)
    };
    Ok(busiest.iter().map(describe).collect())
}

fn time(process: &Process, field: Field) -> f64 {
    seconds(process.field(field).unsigned_abs())
}

fn cpu_times(process: &Process) -> Vec<Value> {
    use Field::{ChildrenSystemTime, ChildrenUserTime, IoWait, SystemTime, UserTime};
    let fields = [UserTime, SystemTime, ChildrenUserTime, ChildrenSystemTime, IoWait];
    fields.iter().map(|field| time(process, *field).into()).collect()
}

fn create_time(process: &Process) -> Option<Value> {
    Some((time(process, Field::Start) + boot_seconds().ok()? as f64).into())
}

fn threads(process: &Process) -> Option<Value> {
    let all = numbered(&process.path("task"))?.into_iter().filter_map(|id| process.thread(id));
    Some(
        all.map(|it| list![it.pid, time(&it, Field::UserTime), time(&it, Field::SystemTime)])
            .collect(),
    )
}

fn figures(process: &Process, file: &str, labels: &str) -> Option<Value> {
    let text = process.read(file)?;
    Some(labels.split(' ').map(|label| labelled(&text, label)).collect())
}

/// The real, the effective and the saved one.
fn ids(process: &Process, label: &str) -> Option<Value> {
    let status = process.read("status")?;
    let row = rows(&status).into_iter().find(|row| row[0] == label)?;
    Some(row.get(1..4)?.iter().copied().map(number_or_text).collect())
}

fn affinity(process: &Process) -> Option<Value> {
    let set =
        rustix::thread::sched_getaffinity(rustix::process::Pid::from_raw(process.pid)).ok()?;
    Some((0..rustix::thread::CpuSet::MAX_CPU).filter(|cpu| set.is_set(*cpu)).collect())
}

fn environment(process: &Process) -> Option<Value> {
    let text = process.read("environ")?;
    Some(text.split('\0').filter_map(|entry| entry.split_once('=')).collect::<Map>().into())
}

fn undeleted(path: &str) -> &str {
    path.strip_suffix(" (deleted)").filter(|_| !Path::new(path).exists()).unwrap_or(path)
}

/// A kernel thread's links lead nowhere, and read as empty.
fn link(process: &Process, name: &str) -> Option<String> {
    let target = pinch_sdk::fs::if_found(std::fs::read_link(process.path(name))).ok()?;
    let target = undeleted(&target.unwrap_or_default().to_string_lossy()).to_owned();
    (process.state() != "zombie").then_some(target)
}

fn terminal(process: &Process) -> Option<Value> {
    let number = u64::try_from(process.field(Field::Terminal)).ok().filter(|it| *it != 0)?;
    let entries = ["/dev/pts", "/dev"].into_iter().flat_map(std::fs::read_dir).flatten().flatten();
    let mut paths = entries.map(|entry| entry.path().to_string_lossy().into_owned());
    let is_terminal = |path: &String| path.starts_with("/dev/tty") || path.starts_with("/dev/pts/");
    let has_number = |path: &String| std::fs::metadata(path).is_ok_and(|it| it.rdev() == number);
    paths.find(|path| is_terminal(path) && has_number(path)).map(Value::from)
}

fn memory(process: &Process) -> Option<Vec<Value>> {
    let statm = process.read("statm")?;
    let pages = rows(&statm).pop()?;
    Some(
        [1, 0, 2, 3, 4, 5, 6]
            .iter()
            .map(|at| (column(&pages, *at) * page_bytes()).into())
            .collect(),
    )
}

fn whole_memory(process: &Process) -> Option<Value> {
    let totals = process.read("smaps_rollup").or_else(|| process.read("smaps"))?;
    let mut all = memory(process)?;
    for label in ["Private_", "Pss:", "Swap:"] {
        let rows = rows(&totals).into_iter().filter(|row| row[0].starts_with(label));
        all.push(rows.map(|row| column(&row, 1) * 1024).sum::<u64>().into());
    }
    Some(all.into())
}

/// For each mapped file, its path and the sums of [`MAP_FIELDS`].
fn memory_maps(process: &Process) -> Option<Value> {
    let smaps = process.read("smaps")?;
    let (mut files, mut current) = (Vec::<(&str, [u64; MAP_FIELDS.len()])>::new(), 0);
    for line in smaps.lines() {
        let row = rows(line).pop()?;
        if let Some(field) = MAP_FIELDS.iter().position(|label| *label == row[0]) {
            files.get_mut(current)?.1[field] += column(&row, 1) * 1024;
        } else if !row[0].ends_with(':') {
            let path = line.splitn(6, ' ').nth(5).map(str::trim).filter(|path| !path.is_empty());
            let path = path.map_or("[anon]", undeleted);
            current = files.iter().position(|(known, _)| *known == path).unwrap_or(files.len());
            if current == files.len() {
                files.push((path, Default::default()));
            }
        }
    }
    let row = |(path, sums): (&str, [u64; MAP_FIELDS.len()])| {
        std::iter::once(path.into()).chain(sums.map(Value::from)).collect::<Value>()
    };
    Some(files.into_iter().map(row).collect())
}

/// Each descriptor, with what it leads to.
fn descriptors(process: &Process) -> Option<Vec<(i32, String)>> {
    let with_target = |number| Some((number, link(process, &format!("fd/{number}"))?));
    Some(numbered(&process.path("fd"))?.into_iter().filter_map(with_target).collect())
}

fn open_files(process: &Process) -> Option<Value> {
    let describe = |(number, path): (i32, String)| {
        let is_file = path.starts_with('/') && Path::new(&path).is_file();
        let info = read(&process.path(&format!("fdinfo/{number}"))).ok().filter(|_| is_file)?;
        // The flags are printed in octal.
        let flags = i32::from_str_radix(&labelled(&info, "flags:").to_string(), 8).ok()?;
        let mode = match (flags & libc::O_ACCMODE, flags & libc::O_APPEND != 0) {
            (libc::O_RDONLY, _) => "r",
            (libc::O_WRONLY, false) => "w",
            (libc::O_WRONLY, true) => "a",
            (_, false) => "r+",
            (_, true) => "a+",
        };
        Some(list![path, number, labelled(&info, "pos:"), mode, flags])
    };
    Some(descriptors(process)?.into_iter().filter_map(describe).collect())
}

fn connections(process: &Process) -> Option<Value> {
    let descriptors = descriptors(process)?;
    let endpoint = |(address, port): (IpAddr, u16)| match port {
        0 => list![],
        _ => list![address.to_string(), port],
    };
    let mut all = Vec::new();
    for protocol in ["tcp", "tcp6", "udp", "udp6"] {
        let family = if protocol.ends_with('6') { libc::AF_INET6 } else { libc::AF_INET };
        let kind = if protocol.starts_with("tcp") { libc::SOCK_STREAM } else { libc::SOCK_DGRAM };
        for socket in sockets(protocol) {
            let name = format!("socket:[{}]", socket.inode);
            let Some((number, _)) = descriptors.iter().find(|it| it.1 == name) else { continue };
            let state = if kind == libc::SOCK_STREAM { socket.state } else { 0 };
            let (local, remote) = (endpoint(socket.local), endpoint(socket.remote));
            all.push(list![*number, family, kind, local, remote, TCP_STATES.split(' ').nth(state)]);
        }
    }
    Some(all.into())
}
