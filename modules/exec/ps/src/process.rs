//! One process, as `/proc` shows it.

use pinch_procfs::{labelled, read};
use pinch_sdk::prelude::*;
use pinch_sdk::users::User;

/// The kernel cuts a name to this length.
const NAME_BYTES: usize = 15;

/// Fields of `stat`, counted from the one after the name.
#[derive(Clone, Copy)]
pub enum Field {
    Parent = 1,
    Terminal = 4,
    UserTime = 11,
    SystemTime = 12,
    ChildrenUserTime = 13,
    ChildrenSystemTime = 14,
    Nice = 16,
    Threads = 17,
    Start = 19,
    Processor = 36,
    IoWait = 39,
}

/// It may end at any time, after which its files read as `None`.
pub struct Process {
    pub pid: i32,
    short_name: String,
    stat: String,
}

/// The entries of a folder that are named by a number, in order.
pub fn numbered(folder: &str) -> Option<Vec<i32>> {
    let mut numbers = Vec::new();
    for entry in std::fs::read_dir(folder).ok()?.flatten() {
        if let Some(number) = entry.file_name().to_str().and_then(|name| name.parse().ok()) {
            numbers.insert(numbers.partition_point(|earlier| *earlier < number), number);
        }
    }
    Some(numbers)
}

impl Process {
    pub fn all() -> Result<Vec<Self>> {
        let Some(pids) = numbered("/proc") else { bail!("cannot list /proc") };
        Ok(pids.into_iter().filter_map(Self::find).collect())
    }

    pub fn find(pid: i32) -> Option<Self> {
        Self::parse(pid, &read(&format!("/proc/{pid}/stat")).ok()?)
    }

    pub fn thread(&self, id: i32) -> Option<Self> {
        Self::parse(id, &self.read(&format!("task/{id}/stat"))?)
    }

    fn parse(pid: i32, stat: &str) -> Option<Self> {
        let (name, stat) = stat.split_once('(')?.1.rsplit_once(") ")?;
        Some(Self { pid, short_name: name.to_owned(), stat: stat.to_owned() })
    }

    pub fn path(&self, file: &str) -> String {
        format!("/proc/{}/{file}", self.pid)
    }

    pub fn read(&self, file: &str) -> Option<String> {
        read(&self.path(file)).ok()
    }

    pub fn field(&self, field: Field) -> i64 {
        self.stat.split(' ').nth(field as usize).and_then(|it| it.parse().ok()).unwrap_or(0)
    }

    pub fn state(&self) -> &'static str {
        match self.stat.as_bytes().first() {
            Some(b'R') => "running",
            Some(b'S') => "sleeping",
            Some(b'D') => "disk-sleep",
            Some(b'T') => "stopped",
            Some(b't') => "tracing-stop",
            Some(b'Z') => "zombie",
            Some(b'X' | b'x') => "dead",
            Some(b'I') => "idle",
            Some(b'P') => "parked",
            _ => "?",
        }
    }

    pub fn arguments(&self) -> Vec<String> {
        let Some(text) = self.read("cmdline").filter(|it| !it.is_empty()) else {
            return Vec::new();
        };
        // A process that has set its own title may have used spaces.
        let words = text.strip_suffix('\0').unwrap_or(&text);
        let separator = if text.ends_with('\0') && words.contains('\0') { '\0' } else { ' ' };
        words.split(separator).map(str::to_owned).collect()
    }

    pub fn name(&self) -> String {
        let arguments =
            if self.short_name.len() < NAME_BYTES { Vec::new() } else { self.arguments() };
        let program = arguments.first().and_then(|path| path.rsplit('/').next());
        program.filter(|it| it.starts_with(&self.short_name)).unwrap_or(&self.short_name).to_owned()
    }

    /// The name of the real user, or the id of one who has none.
    pub fn user(&self) -> Option<String> {
        let uid = labelled(&self.read("status")?, "Uid:") as u32;
        Some(User::by_id(uid).ok().flatten().map_or_else(|| uid.to_string(), |user| user.name))
    }
}
