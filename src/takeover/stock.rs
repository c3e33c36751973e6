//! What can be seen of a stock minion from outside: it has no way to be asked.

use std::fs;
use std::path::{Path, PathBuf};

use pinch_sdk::{Map, msgpack};

const DEFAULT_PUBLISH_PORT: u16 = 4505;

/// The stock minion that has written `pidfile`, if it still runs.
pub fn running_pid(pidfile: &Path) -> Option<i64> {
    fs::read_to_string(pidfile).ok()?.trim().parse().ok().filter(|pid| is_minion(*pid))
}

/// The file may be old, and the number another program's by now.
fn is_minion(pid: i64) -> bool {
    let words = fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
    let words = String::from_utf8_lossy(&words);
    // Some builds start as `run minion`.
    words.split(['\0', ' ']).any(|word| word.ends_with("salt-minion") || word == "minion")
}

pub struct Stock {
    pidfile: PathBuf,
    cachedir: Option<PathBuf>,
    /// A job removes its record before it sends its return, so its process is followed instead.
    job_processes: Vec<i64>,
}

impl Stock {
    pub fn new(pidfile: PathBuf, cachedir: Option<PathBuf>) -> Self {
        Self { pidfile, cachedir, job_processes: Vec::new() }
    }

    pub fn pid(&self) -> Option<i64> {
        running_pid(&self.pidfile)
    }

    pub fn is_busy(&mut self) -> bool {
        let Some(main) = self.pid() else { return false };
        let recorded = self.recorded_jobs();
        self.job_processes.extend(&recorded);
        self.job_processes.sort_unstable();
        self.job_processes.dedup();
        // With `multiprocessing: False`, jobs are threads of the main process.
        self.job_processes.retain(|pid| *pid != main && is_minion(*pid));
        recorded.contains(&main)
            || !self.job_processes.is_empty()
            || connections(main).iter().any(|connection| connection.unacknowledged > 0)
    }

    /// A minion connects to the master's second port only once its key has been accepted.
    pub fn is_subscribed(&self) -> bool {
        let connections = self.pid().map(connections).unwrap_or_default();
        let is_second = |port| port == DEFAULT_PUBLISH_PORT || port != connections[0].remote_port;
        connections.iter().any(|connection| is_second(connection.remote_port))
    }

    fn recorded_jobs(&self) -> Vec<i64> {
        let records = self.cachedir.iter().flat_map(|dir| fs::read_dir(dir.join("proc"))).flatten();
        let pid = |record: fs::DirEntry| {
            msgpack::decode::<Map>(&fs::read(record.path()).ok()?).ok()?.get("pid")?.as_int()
        };
        records.flatten().filter_map(pid).collect()
    }
}

#[derive(Debug, PartialEq, Eq)]
struct Connection {
    inode: u64,
    remote_port: u16,
    unacknowledged: u32,
}

/// The established TCP connections of a process.
fn connections(pid: i64) -> Vec<Connection> {
    let descriptors = fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
    let open: Vec<_> = descriptors.flat_map(|entry| fs::read_link(entry.path())).collect();
    let table = |name| fs::read_to_string(format!("/proc/{pid}/net/{name}")).unwrap_or_default();
    let is_open = |found: &Connection| open.contains(&format!("socket:[{}]", found.inode).into());
    (table("tcp") + &table("tcp6")).lines().filter_map(established).filter(is_open).collect()
}

/// Reads a line of `/proc/net/tcp`.
fn established(line: &str) -> Option<Connection> {
    let fields: Vec<_> = line.split_whitespace().collect();
    let [_, _, remote, "01", queues, _, _, _, _, inode, ..] = fields[..] else { return None };
    Some(Connection {
        inode: inode.parse().ok()?,
        remote_port: u16::from_str_radix(remote.split_once(':')?.1, 16).ok()?,
        unacknowledged: u32::from_str_radix(queues.split_once(':')?.0, 16).ok()?,
    })
}

#[cfg(test)]
mod tests {
    use std::net::{TcpListener, TcpStream};

    use super::*;

    #[test]
    fn a_process_shows_its_established_connections() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let to_port = || {
            let all = connections(std::process::id().into());
            all.iter().filter(|connection| connection.remote_port == port).count()
        };
        assert_eq!(to_port(), 0);
        let _client = TcpStream::connect(("127.0.0.1", port)).unwrap();
        assert!(to_port() > 0);
    }

    #[test]
    fn unsent_bytes_are_read_from_the_table() {
        let line =
            "3: 0100007F:A1B2 0100007F:119A 01 00000120:00000000 00:00000000 00000000 0 0 77";
        let expected = Connection { inode: 77, remote_port: 4506, unacknowledged: 288 };
        assert_eq!(established(line), Some(expected));
        assert_eq!(established(&line.replace(" 01 ", " 02 ")), None);
    }
}
