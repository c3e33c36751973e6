//! One job, as other threads can see and signal it.

use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use pinch_sdk::{Context, Error, Map, Result, map, msgpack};
use rustix::event::{EventfdFlags, eventfd};
use rustix::process::{Pid, Signal, kill_process_group};
use smol::channel::Sender;
use smol::lock::OnceCell;

use super::sequel::Programs;
use crate::sync::Lock;

#[derive(Default)]
pub struct Job {
    pub jid: String,
    /// Counts up through the life of the process.
    pub number: u64,
    pub own: Option<Box<Own>>,
    /// The place of the master that published it.
    pub master: Option<usize>,
    /// Packed, since thousands may be waiting.
    publish: Box<[u8]>,
    started: AtomicBool,
    cancelled: OnceCell<()>,
    control: Lock<Control>,
}

/// Of a job that the agent has started by itself.
pub struct Own {
    /// The same for each run of one scheduled job.
    pub mark: String,
    /// Takes the return, in place of the master.
    pub done: Sender<Map>,
}

#[derive(Default)]
struct Control {
    /// The process groups of the programs that it is running.
    groups: Vec<Pid>,
    /// Made when a module first asks for it.
    cancellation: Option<OwnedFd>,
    last_fatal_signal: Option<Signal>,
    sequel: Programs,
}

fn ends_a_process(signal: Signal) -> bool {
    let harmless = [Signal::CHILD, Signal::CONT, Signal::URG, Signal::WINCH];
    let stopping = [Signal::STOP, Signal::TSTP, Signal::TTIN, Signal::TTOU];
    !harmless.contains(&signal) && !stopping.contains(&signal)
}

/// Never 0 or 1, which `kill` would take for the agent's own group or for every process.
pub(super) fn group_led_by(pid: u32) -> Option<Pid> {
    Pid::from_raw(i32::try_from(pid).ok().filter(|pid| *pid > 1)?)
}

impl Job {
    pub fn new(publish: &Map) -> Self {
        static COUNT: AtomicU64 = AtomicU64::new(1);
        let jid = publish.get("jid").map(ToString::to_string).unwrap_or_default();
        let number = COUNT.fetch_add(1, Ordering::Relaxed);
        Self { jid, number, publish: msgpack::encode(publish).into(), ..Self::default() }
    }

    pub fn published_by(self, master: usize) -> Self {
        Self { master: Some(master), ..self }
    }

    pub fn with_own(self, own: Own) -> Self {
        Self { own: Some(Box::new(own)), ..self }
    }

    /// The bytes of its publish.
    pub fn size(&self) -> usize {
        self.publish.len()
    }

    /// As `saltutil.running` shows it.
    pub fn describe(&self) -> Map {
        let mut description = self.publish();
        description.insert("pid", std::process::id());
        if !self.is_started() {
            description.extend(map! { "queued" => true, "queue_type" => "job_queue" });
        }
        description
    }

    pub fn publish(&self) -> Map {
        msgpack::decode(&self.publish).unwrap_or_default()
    }

    pub(super) fn mark_started(&self) {
        self.started.store(true, Ordering::Relaxed);
    }

    pub fn is_started(&self) -> bool {
        self.started.load(Ordering::Relaxed)
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancelled.is_initialized()
    }

    /// Passes the signal to the job's programs, and cancels the job if it is a fatal one.
    pub fn signal(&self, signal: Signal) {
        let mut control = self.control.lock();
        // Cancelled first, so that the job does not take its program's death for a result.
        if ends_a_process(signal) {
            control.last_fatal_signal = Some(signal);
            let _already = self.cancelled.set_blocking(());
            if let Some(cancellation) = &control.cancellation {
                let _ = rustix::io::write(cancellation, &1u64.to_ne_bytes());
            }
        }
        for group in &control.groups {
            // It may have ended by itself.
            let _ = kill_process_group(*group, signal);
        }
    }

    pub fn child_started(&self, pid: u32) {
        let Some(group) = group_led_by(pid) else { return };
        let mut control = self.control.lock();
        control.groups.push(group);
        if let Some(missed) = control.last_fatal_signal {
            let _ = kill_process_group(group, missed);
        }
    }

    pub fn child_ended(&self, pid: u32) {
        self.control.lock().groups.retain(|group| Some(*group) != group_led_by(pid));
    }

    pub fn add_to_sequel(&self, words: Vec<String>) -> Result<()> {
        if self.jid.is_empty() {
            return Err(Error::failed("only a job can have a program run after its return"));
        }
        let sequel = &mut self.control.lock().sequel;
        if !sequel.contains(&words) {
            sequel.push(words);
        }
        Ok(())
    }

    /// A job that was killed has none.
    pub fn take_sequel(&self) -> Programs {
        let sequel = std::mem::take(&mut self.control.lock().sequel);
        if self.is_cancelled() { Programs::new() } else { sequel }
    }

    /// A descriptor that lives as long as the job, and is readable once it is cancelled.
    pub fn cancellation(&self) -> Result<RawFd> {
        let mut control = self.control.lock();
        let descriptor = match control.cancellation.take() {
            Some(descriptor) => descriptor,
            None => eventfd(self.is_cancelled().into(), EventfdFlags::CLOEXEC)
                .context("cannot make an eventfd")?,
        };
        Ok(control.cancellation.insert(descriptor).as_raw_fd())
    }

    /// Gives up on `work` when the job is cancelled.
    pub async fn unless_cancelled<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let cancelled = async {
            self.cancelled.wait().await;
            Err(Error::cancelled())
        };
        smol::future::or(cancelled, work).await
    }
}
