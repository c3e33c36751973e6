//! The jobs that are running or waiting, written down so that a crash does not lose them in silence.
//!
//! Each agent holds the lock of a file of its own, and removes the file when it stops. One that is
//! there and not locked was left by a crash. After `HEADER` come records, each behind its length.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use pinch_sdk::{Map, clock, msgpack};
use serde::{Deserialize, Serialize};

use super::Job;

const HEADER: &[u8] = b"pinch journal 1\n";
/// Beside the fields of a publish: the place of its master.
const MASTER: &str = "__master__";
const PREFIX: &str = "journal-";
/// The file is written anew once it has this many records more than its jobs need.
const SLACK: usize = 1000;

#[derive(Serialize, Deserialize)]
enum Record {
    Accepted(u64, Map, Option<String>),
    Started(u64),
    Ended(u64),
}

impl Record {
    fn accepted(job: &Job) -> Self {
        let mut publish = job.publish();
        // No arguments: they may be secret, and large.
        let kept = ["jid", "fun", "user", "master_id", "schedule"];
        publish.retain(|key, _| key.as_str().is_some_and(|key| kept.contains(&key)));
        publish.insert(MASTER, job.master);
        Self::Accepted(job.number, publish, job.own.as_ref().map(|own| own.mark.clone()))
    }

    fn to_bytes(&self) -> Vec<u8> {
        let packed = msgpack::encode(self);
        [&(packed.len() as u32).to_le_bytes()[..], &packed].concat()
    }
}

pub struct Journal {
    path: PathBuf,
    file: File,
    records: usize,
}

impl Journal {
    pub fn start(folder: &Path) -> io::Result<Self> {
        // A process id alone repeats in a container.
        let path = folder.join(format!("{PREFIX}{}-{}", clock::new_jid(), std::process::id()));
        Ok(Self { file: create(&path, HEADER)?, path, records: 0 })
    }

    pub fn accepted(&mut self, job: &Job) -> io::Result<()> {
        self.append(&Record::accepted(job))
    }

    pub fn started(&mut self, job: &Job) -> io::Result<()> {
        self.append(&Record::Started(job.number))
    }

    pub fn ended<'a>(
        &mut self,
        job: &Job,
        others: impl ExactSizeIterator<Item = &'a Job>,
    ) -> io::Result<()> {
        if others.len() == 0 {
            self.records = 0;
            return self.file.set_len(HEADER.len() as u64);
        }
        self.append(&Record::Ended(job.number))?;
        if self.records > SLACK + 3 * others.len() {
            let mut content = HEADER.to_vec();
            self.records = others.len();
            for job in others {
                content.extend(Record::accepted(job).to_bytes());
                if job.is_started() {
                    content.extend(Record::Started(job.number).to_bytes());
                }
            }
            self.file = create(&self.path, &content)?;
        }
        Ok(())
    }

    /// Says that the agent has stopped of its own accord.
    pub fn close(self) -> io::Result<()> {
        fs::remove_file(&self.path)
    }

    fn append(&mut self, record: &Record) -> io::Result<()> {
        self.records += 1;
        self.file.write_all(&record.to_bytes())
    }
}

/// The file is locked and whole before it has its name.
fn create(path: &Path, content: &[u8]) -> io::Result<File> {
    let name = format!("{}journal-{}", pinch_sdk::fs::TEMPORARY_PREFIX, std::process::id());
    let temporary = path.with_file_name(name);
    let mut file = File::options().append(true).create(true).mode(0o600).open(&temporary)?;
    file.lock()?;
    file.set_len(0)?;
    file.write_all(content)?;
    fs::rename(temporary, path).map(|()| file)
}

/// The journal of an agent that ended without stopping.
pub struct Wreck {
    pub path: PathBuf,
    /// Oldest first.
    pub jobs: Vec<Casualty>,
}

pub struct Casualty {
    /// Packed, since there may be thousands.
    publish: Vec<u8>,
    pub was_running: bool,
    /// Set for one of the agent's own jobs.
    pub mark: Option<String>,
}

impl Casualty {
    pub fn publish(&self) -> Map {
        msgpack::decode(&self.publish).unwrap_or_default()
    }

    pub fn master(&self) -> Option<usize> {
        self.publish().remove(MASTER)?.parse().ok()
    }
}

pub fn wrecks(folder: &Path) -> Vec<Wreck> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let journals = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(PREFIX));
    let read = |path: PathBuf| {
        let (mut file, mut content) = (File::open(&path).ok()?, Vec::new());
        file.try_lock().ok()?;
        // A living agent lets go of a file that it has replaced or removed.
        let links = std::os::unix::fs::MetadataExt::nlink(&file.metadata().ok()?);
        file.read_to_end(&mut content).ok().filter(|_| links > 0)?;
        Some(Wreck { path, jobs: replay(&content) })
    };
    let mut found: Vec<_> = journals.filter_map(|entry| read(entry.path())).collect();
    found.sort_unstable_by(|a, b| a.path.cmp(&b.path));
    found
}

/// The last record may be torn.
fn replay(content: &[u8]) -> Vec<Casualty> {
    let (mut rest, mut jobs) = (content.strip_prefix(HEADER).unwrap_or_default(), BTreeMap::new());
    while let Some((length, after)) = rest.split_first_chunk()
        && let Some((packed, after)) = after.split_at_checked(u32::from_le_bytes(*length) as usize)
        && let Ok(record) = msgpack::decode(packed)
    {
        match record {
            Record::Accepted(number, publish, mark) => {
                let publish = msgpack::encode(&publish);
                jobs.insert(number, Casualty { publish, was_running: false, mark });
            }
            Record::Started(number) => {
                jobs.entry(number).and_modify(|job| job.was_running = true);
            }
            Record::Ended(number) => drop(jobs.remove(&number)),
        }
        rest = after;
    }
    jobs.into_values().collect()
}

#[cfg(test)]
mod tests {
    use pinch_sdk::map;

    use super::*;

    fn job(jid: &str) -> Job {
        Job::new(&map! { "jid" => jid, "fun" => "cmd.run", "arg" => "secret" })
    }

    fn fates(jobs: &[Casualty]) -> Vec<(String, bool)> {
        let jid = |job: &Casualty| job.publish().get_str("jid").unwrap().to_owned();
        jobs.iter().map(|job| (jid(job), job.was_running)).collect()
    }

    #[test]
    fn a_long_job_outlasts_many_short_ones_in_a_small_file() {
        let folder = tempfile::tempdir().unwrap();
        let (mut journal, long) = (Journal::start(folder.path()).unwrap(), job("long"));
        journal.accepted(&long).unwrap();
        long.mark_started();
        journal.started(&long).unwrap();
        for _ in 0..3 * SLACK {
            let short = job("short");
            journal.accepted(&short).unwrap();
            journal.ended(&short, [&long].into_iter()).unwrap();
        }
        journal.accepted(&job("waiting")).unwrap();
        assert!(wrecks(folder.path()).is_empty(), "its agent is alive");

        let content = fs::read(&journal.path).unwrap();
        assert!(content.len() < 64 << 10);
        assert!(!content.windows(6).any(|window| window == b"secret"));
        assert_eq!(fates(&replay(&content)), [("long".into(), true), ("waiting".into(), false)]);
        assert_eq!(fates(&replay(&content[..content.len() - 1])), [("long".into(), true)]);
    }
}
