//! Refusing a publish that has been seen before, also across a restart of the agent.

use std::collections::VecDeque;
use std::fs::{File, OpenOptions};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;

use log::warn;
use pinch_sdk::{Map, Value};

use super::keys::create_private_folder;
use crate::masters;

/// Each master has its own key and serials, and a minion may fail over and back.
const REMEMBERED_KEYS: usize = 8;
const REMEMBERED_JOBS: usize = 256;

const FILE_NAME: &str = "publish_serials";
const FILE_HEADER: &str = "pinch publish serials 1\n";

/// The serials seen under one publish key.
///
/// One process of the master numbers and sends all jobs, but under `zmq_filtering` a 3006 master
/// may begin the next while still sending copies of the last. So a job may be up to 127 late.
struct Window {
    key: u64,
    highest: u64,
    /// Bit `n` stands for `highest - n`.
    seen: u128,
}

impl Window {
    /// A window in which everything up to `highest` counts as seen.
    fn closed(key: u64, highest: u64) -> Self {
        Self { key, highest, seen: u128::MAX }
    }

    fn admit(&mut self, serial: u64) -> bool {
        let distance = u32::try_from(serial.abs_diff(self.highest)).unwrap_or(u32::MAX);
        if serial > self.highest {
            self.seen = self.seen.checked_shl(distance).unwrap_or(0) | 1;
            self.highest = serial;
            return true;
        }
        let bit = 1_u128.checked_shl(distance).filter(|bit| self.seen & bit == 0);
        self.seen |= bit.unwrap_or(0);
        bit.is_some()
    }
}

#[derive(Default)]
pub struct History {
    /// The most recently used comes last.
    windows: Vec<Window>,
    /// The key of the last job on this subscription.
    unbroken: Option<u64>,
    jobs: VecDeque<u64>,
    hasher: RandomState,
}

impl History {
    /// Notes a new subscription. Jobs missed before it are not late, and must never run.
    pub fn interrupt(&mut self) {
        self.unbroken = None;
        self.windows.iter_mut().for_each(|window| window.seen = u128::MAX);
    }

    /// Records a job that was sealed with the key named `key`, and says whether it is new.
    pub fn admit(&mut self, key: u64, job: &Map) -> bool {
        let serial_is_new = match job.get("serial") {
            Some(Value::Int(serial @ 0..)) => self.admit_serial(key, serial.unsigned_abs()),
            Some(_) => false,
            // A master cluster numbers nothing, which leaves the job id.
            None => true,
        };
        serial_is_new && self.admit_job_id(job)
    }

    fn admit_serial(&mut self, key: u64, serial: u64) -> bool {
        let mut window = match self.windows.iter().position(|window| window.key == key) {
            Some(index) => self.windows.remove(index),
            None => Window::closed(key, 0),
        };
        let is_new = window.admit(serial);
        if is_new && self.unbroken.replace(key) != Some(key) {
            window.seen = u128::MAX;
        }
        if self.windows.len() >= REMEMBERED_KEYS {
            self.windows.remove(0);
        }
        self.windows.push(window);
        is_new
    }

    fn admit_job_id(&mut self, job: &Map) -> bool {
        let Some(jid) = job.get("jid") else { return true };
        // With the target, since a batch sends one job id to each group of minions in turn.
        let mark = self.hasher.hash_one((jid, job.get("tgt")));
        if self.jobs.contains(&mark) {
            return false;
        }
        if self.jobs.len() == REMEMBERED_JOBS {
            self.jobs.pop_front();
        }
        self.jobs.push_back(mark);
        true
    }

    /// A line of fixed width for each key, so that the text never shrinks.
    fn render(&self) -> String {
        let line = |window: &Window| format!("{:016x} {:020}\n", window.key, window.highest);
        self.windows.iter().map(line).fold(FILE_HEADER.to_owned(), |text, line| text + &line)
    }

    fn parse(text: &str) -> Option<Self> {
        let window = |line: &str| {
            let (key, highest) = line.split_once(' ')?;
            Some(Window::closed(u64::from_str_radix(key, 16).ok()?, highest.parse().ok()?))
        };
        let lines = text.strip_prefix(FILE_HEADER)?.lines().take(REMEMBERED_KEYS);
        Some(Self { windows: lines.map(window).collect::<Option<_>>()?, ..Self::default() })
    }
}

/// Keeps the serials in `sock_dir`. Each update is one small write, which a kill cannot tear, and
/// is never synced: the folder is a tmpfs on a device.
pub struct SerialFile(Option<File>);

impl SerialFile {
    /// Works without the file if need be, since a full or read-only disk must not mute the agent.
    pub fn open(sock_dir: &Path, place: usize) -> (Self, History) {
        let path = sock_dir.join(masters::numbered(FILE_NAME, place));
        let read = || -> io::Result<_> {
            create_private_folder(sock_dir)?;
            let file = OpenOptions::new()
                .read(true)
                .write(true)
                .create(true)
                .truncate(false)
                .mode(0o600)
                .custom_flags(libc::O_NOFOLLOW)
                .open(&path)?;
            let mut bytes = Vec::new();
            (&file).take(4096).read_to_end(&mut bytes)?;
            let history = History::parse(&String::from_utf8_lossy(&bytes));
            if history.is_none() && !bytes.is_empty() {
                warn!("{} is damaged or of an unknown version; starting it anew", path.display());
                file.set_len(0)?;
            }
            Ok((Self(Some(file)), history.unwrap_or_default()))
        };
        read().unwrap_or_else(|error| {
            warn!("Cannot keep publish serials in {}: {error}", path.display());
            (Self(None), History::default())
        })
    }

    pub fn save(&self, history: &History) -> io::Result<()> {
        self.0.as_ref().map_or(Ok(()), |file| file.write_all_at(history.render().as_bytes(), 0))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use pinch_sdk::map;
    use proptest::prelude::*;

    use super::*;
    use crate::link::testing::seeded;

    fn admitted<const N: usize>(history: &mut History, key: u64, serials: [i64; N]) -> Vec<i64> {
        serials
            .into_iter()
            .filter(|serial| history.admit(key, &map! { "serial" => *serial }))
            .collect()
    }

    #[test]
    fn a_late_job_runs_once() {
        let history = &mut History::default();
        assert_eq!(admitted(history, 1, [5, 5, 4, 8, 6, 6, 8, -1]), [5, 8, 6]);
        assert_eq!(admitted(history, 1, [1000, 872, 873]), [1000, 873]);
    }

    #[test]
    fn jobs_missed_before_a_subscription_never_run() {
        let history = &mut History::default();
        assert_eq!(admitted(history, 1, [1, 3]), [1, 3]);
        history.interrupt();
        assert_eq!(admitted(history, 1, [2, 3, 9, 8]), [9]);
    }

    #[test]
    fn each_key_counts_for_itself() {
        let history = &mut History::default();
        assert_eq!(admitted(history, 1, [50]), [50]);
        assert_eq!(admitted(history, 2, [1]), [1]);
        assert_eq!(admitted(history, 1, [50, 51]), [51]);
    }

    #[test]
    fn a_job_id_counts_once_for_each_target() {
        let mut history = History::default();
        let mut admit = |target| history.admit(1, &map! { "jid" => "7", "tgt" => target });
        assert_eq!([admit("a"), admit("b"), admit("a")], [true, true, false]);
    }

    #[test]
    fn serials_outlast_the_process_and_damage_does_not() {
        let root = tempfile::tempdir().unwrap();
        let sock_dir = root.path().join("run/minion");
        let run = |serials| {
            let (file, mut history) = SerialFile::open(&sock_dir, 0);
            let admitted = admitted(&mut history, 1, serials);
            file.save(&history).unwrap();
            admitted
        };
        assert_eq!(run([1, 3, 3]), [1, 3]);
        assert_eq!(run([2, 3, 4]), [4]);
        std::fs::write(sock_dir.join(FILE_NAME), "damage".repeat(100)).unwrap();
        assert_eq!(run([2, 3, 4]), [2, 3, 4]);
        assert_eq!(run([3, 4, 5]), [5]);
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn nothing_runs_twice_and_the_newest_always_runs(
            steps in prop::collection::vec((0..3_u64, 1..400_u64, 0..20), 0..300),
        ) {
            let (mut history, mut ran, mut highest) = (History::default(), HashSet::new(), [0; 3]);
            for (key, serial, mishap) in steps {
                match mishap {
                    0 => history.interrupt(),
                    1 => history = History::parse(&history.render()).unwrap(),
                    _ => {}
                }
                let is_admitted = history.admit(key, &map! { "serial" => serial });
                let highest = &mut highest[key as usize];
                prop_assert!(is_admitted || serial <= *highest);
                prop_assert!(!is_admitted || ran.insert((key, serial)));
                *highest = serial.max(*highest);
            }
        }
    }
}
