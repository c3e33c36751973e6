//! One state run at a time, across the agent and `pinch call`. The kernel holds the lock, so none
//! is left behind by a killed process.

use std::fs::{DirBuilder, File, OpenOptions, TryLockError};
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::time::Duration;

use pinch_sdk::clock;
use pinch_sdk::message::Tree;
use pinch_sdk::prelude::*;

use crate::settings::RunArgs;
use crate::{Attempt, Stop};

/// Marks, in the job's scratch cache, that this job holds the lock.
const HELD: &str = "state.locked";
const QUEUE_INTERVAL: Duration = Duration::from_millis(200);
/// `state.running` takes the lock for a moment, which must not look like a run.
const SECOND_LOOK: Duration = Duration::from_millis(30);

pub struct RunLock<'a> {
    sys: &'a Inspect<'a>,
    file: Option<File>,
}

fn path(sys: &Inspect) -> Result<PathBuf> {
    Ok(sys.option::<PathBuf>("sock_dir")?.join("pinch/state-run"))
}

fn is_held_by_this_job(sys: &Inspect) -> Result<bool> {
    Ok(sys.lookup(Tree::Scratch, [HELD])?.is_some_and(|held| held.is_truthy()))
}

/// The sentence that describes the run in progress, if another job has one.
pub fn holder(sys: &Inspect) -> Result<Option<String>> {
    let path = path(sys)?;
    let locked = File::open(&path)
        .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)));
    if !locked || is_held_by_this_job(sys)? {
        return Ok(None);
    }
    let sentence = sys.read_text(&path)?;
    Ok(Some(if sentence.is_empty() { "Another state run is starting".into() } else { sentence }))
}

impl<'a> RunLock<'a> {
    pub fn acquire(sys: &'a Inspect<'a>, args: &RunArgs) -> Attempt<Self> {
        if args.concurrent || is_held_by_this_job(sys)? {
            return Ok(Self { sys, file: None });
        }
        let Some(mut file) = open(sys)? else { return Ok(Self { sys, file: None }) };
        let mut may_wait = None;
        while let Err(TryLockError::WouldBlock) = file.try_lock() {
            sys.sleep(SECOND_LOOK)?;
            let Some(holder) = holder(sys)? else { continue };
            if !*may_wait.get_or_insert(wants_to_wait(sys, args)?) {
                return Err(Stop::Faults(vec![holder]));
            }
            sys.sleep(QUEUE_INTERVAL)?;
        }
        // The sentence is a courtesy: a full disk must not stop a run that may free it.
        let _ = file.set_len(0).and_then(|()| file.write_all(describe_this_run(sys).as_bytes()));
        sys.overlay(Tree::Scratch, map! { HELD => true })?;
        Ok(Self { sys, file: Some(file) })
    }
}

impl Drop for RunLock<'_> {
    fn drop(&mut self) {
        if let Some(file) = self.file.take() {
            // Explicitly, as a child between fork and exec shares the descriptor.
            let _ = file.unlock();
            let _ = self.sys.overlay(Tree::Scratch, map! { HELD => false });
        }
    }
}

fn open(sys: &Inspect) -> Result<Option<File>> {
    let path = path(sys)?;
    let folder = path.parent().unwrap_or(&path);
    let opened = std::fs::create_dir_all(folder.parent().unwrap_or(folder))
        .and_then(|()| DirBuilder::new().recursive(true).mode(0o700).create(folder))
        .and_then(|()| OpenOptions::new().create(true).truncate(false).write(true).open(&path));
    if let Err(error) = &opened {
        sys.warn(format!(
            "Other state runs are not kept out: cannot open {}: {error}",
            path.display()
        ));
    }
    Ok(opened.ok())
}

fn wants_to_wait(sys: &Inspect, args: &RunArgs) -> Result<bool> {
    let queue = args.queue.clone().map_or_else(|| sys.option("state_queue"), Ok)?;
    let Value::Int(limit @ 1..) = queue else { return Ok(queue.is_truthy() || queue == 0.into()) };
    let is_state_run =
        |job: &&Map| job.get_str("fun").is_some_and(|name| name.starts_with("state."));
    Ok((sys.other_jobs()?.iter().filter(is_state_run).count() as i64) < limit)
}

fn describe_this_run(sys: &Inspect) -> String {
    let field = |name| sys.lookup(Tree::Publish, [name]).ok().flatten().unwrap_or_default();
    let (function, jid, pid, now) = (field("fun"), field("jid"), std::process::id(), clock::now());
    let started = clock::utc_time("%Y, %b %d %H:%M:%S", now.as_secs());
    let micros = now.subsec_micros();
    format!(
        "The function \"{function}\" is running as PID {pid} and was started at {started}.{micros:06} with jid {jid}"
    )
}
