//! Connections to the request port, kept for a short while between requests.
//!
//! Each carries one request at a time, since an error reply does not say which request it answers.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use smol::lock::{Semaphore, SemaphoreGuard};
use smol::{Task, Timer};

use super::lock;
use super::zmq::Requester;
use crate::{runtime, worker};

/// An idle connection costs memory and heartbeats, and a NAT may forget it unnoticed.
const LINGER: Duration = Duration::from_secs(10);

/// Requests wait only for others in their lane, so a slow pillar never holds up a return.
#[derive(Clone, Copy)]
pub enum Lane {
    Reports,
    Queries,
}

struct Idle {
    number: u64,
    address: SocketAddr,
    socket: Requester,
    _expiry: Task<()>,
}

#[derive(Default)]
struct Shelf {
    idle: Vec<Idle>,
    count: u64,
}

pub struct Pool {
    reports: Semaphore,
    queries: Semaphore,
    shelf: Arc<Mutex<Shelf>>,
}

impl Pool {
    pub fn new() -> Self {
        Self { reports: Semaphore::new(2), queries: Semaphore::new(4), shelf: Arc::default() }
    }

    /// Waits for the right to use one connection.
    pub async fn turn(&self, lane: Lane) -> SemaphoreGuard<'_> {
        match lane {
            Lane::Reports => self.reports.acquire().await,
            Lane::Queries => self.queries.acquire().await,
        }
    }

    pub fn take(&self, address: SocketAddr) -> Option<Requester> {
        let mut shelf = lock(&self.shelf);
        shelf.idle.retain(|idle| idle.address == address && idle.socket.is_open());
        shelf.idle.pop().map(|idle| idle.socket)
    }

    /// Keeps a connection whose last request was answered.
    pub fn keep(&self, address: SocketAddr, socket: Requester) {
        let mut shelf = lock(&self.shelf);
        shelf.count += 1;
        let (number, home) = (shelf.count, Arc::downgrade(&self.shelf));
        let _expiry = runtime::spawn(async move {
            Timer::after(LINGER).await;
            if let Some(shelf) = home.upgrade() {
                lock(&shelf).idle.retain(|idle| idle.number != number);
                runtime::spawn(give_back_buffers()).detach();
            }
        });
        shelf.idle.push(Idle { number, address, socket, _expiry });
    }

    pub fn clear(&self) {
        lock(&self.shelf).idle.clear();
    }
}

/// A connection's buffer is as large as its largest request, and the crate frees it a moment later.
async fn give_back_buffers() {
    Timer::after(Duration::from_millis(100)).await;
    worker::UNTIDY.ring();
}
