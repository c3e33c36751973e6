//! The control socket, by which `pinch status` and `pinch call` reach the running agent.
//!
//! A connection carries one MessagePack `(version, order)` and one `Result<Value>` back.

use std::fs::{DirBuilder, File, Permissions};
use std::io::{ErrorKind, Read, Write};
use std::net::Shutdown;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::time::Duration;

use pinch_sdk::message::{Refresh, Sweep};
use pinch_sdk::{Context, Error, Map, Result, Value, bail, fs, msgpack};
use serde::{Deserialize, Serialize};
use smol::io::{AsyncReadExt, AsyncWriteExt};
use smol::{Async, Timer};

use crate::config::Config;
use crate::minion::Minion;
use crate::{process, runtime, schedule, stores, worker};

const VERSION: u32 = 1;
const SOCKET: &str = "control";
const FINISHING: &str = "finishing-";
const MAX_ORDER_BYTES: u64 = 64 << 10;
/// How often a socket that the disk had no room for is tried again.
const RETRY: Duration = Duration::from_secs(10);
const TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Serialize, Deserialize)]
pub enum Order {
    Status,
    Modules,
    Jobs,
    Signal {
        jid: String,
        signal: i32,
    },
    Refresh(Refresh),
    FindJob {
        jid: String,
    },
    Collect(Sweep),
    Schedule {
        action: String,
        fields: Map,
    },
    /// Another process has put something in the outbox.
    Deliver,
    Beacons {
        changes: Map,
    },
    Environment {
        changes: Map,
    },
}

/// Closed to other users, and on a device not on flash.
pub fn folder(config: &Config) -> PathBuf {
    config.get::<PathBuf>("sock_dir").join("pinch")
}

/// The socket's path, or a shorter name for it, since an address holds only 107 bytes.
fn address(path: &Path, folder: &File, name: &str) -> PathBuf {
    let direct = path.join(name);
    if direct.as_os_str().len() < 108 {
        direct
    } else {
        format!("/proc/self/fd/{}/{name}", folder.as_raw_fd()).into()
    }
}

/// Sends an order and blocks for the answer. `None` if no agent is running.
pub fn ask(config: &Config, order: &Order) -> Result<Option<Value>> {
    ask_at(config, SOCKET, order)
}

/// The answers of the agents that have been replaced, and are finishing their jobs. Blocks.
pub fn ask_predecessors(config: &Config, order: &Order) -> Vec<Value> {
    let entries = std::fs::read_dir(folder(config)).into_iter().flatten().flatten();
    let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
    names
        .filter(|name| name.starts_with(FINISHING) && *name != own_finishing_name())
        .filter_map(|name| ask_at(config, &name, order).ok()?)
        .collect()
}

fn own_finishing_name() -> String {
    format!("{FINISHING}{}", std::process::id())
}

fn ask_at(config: &Config, name: &str, order: &Order) -> Result<Option<Value>> {
    let path = folder(config);
    let mut stream = match File::open(&path)
        .and_then(|folder| UnixStream::connect(address(&path, &folder, name)))
    {
        Ok(stream) => stream,
        Err(error)
            if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::ConnectionRefused) =>
        {
            return Ok(None);
        }
        Err(error) if error.kind() == ErrorKind::PermissionDenied => {
            bail!("only the agent's own user may use its control socket in {}", path.display())
        }
        Err(error) => bail!("cannot reach the agent in {}: {error}", path.display()),
    };
    let mut answer = Vec::new();
    let mut exchange = || {
        stream.set_read_timeout(Some(TIMEOUT))?;
        stream.write_all(&msgpack::encode(&(VERSION, order)))?;
        stream.shutdown(Shutdown::Write)?;
        stream.read_to_end(&mut answer)
    };
    exchange().context("the agent did not answer")?;
    msgpack::decode::<Result<Value>>(&answer)?.map(Some)
}

/// The listening socket, and the lock that makes this the only agent of its `sock_dir`.
pub struct Server {
    listener: Option<Async<UnixListener>>,
    socket: PathBuf,
    locked_folder: Option<File>,
}

impl Server {
    /// A full or read-only disk costs the socket, and must not keep the agent from its master.
    pub fn bind(config: &Config) -> Result<Self> {
        let path = folder(config);
        let mut server = Self { listener: None, socket: path.join(SOCKET), locked_folder: None };
        let Err(error) = server.listen(&path) else { return Ok(server) };
        let failure = format!("cannot make the control socket in {}: {error}", path.display());
        match error.kind() {
            ErrorKind::WouldBlock => {
                bail!("another agent is already running in {}", path.display())
            }
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::ReadOnlyFilesystem => {
                log::warn!(
                    "{failure}. Commands on the device will not find the agent until it can"
                );
                Ok(server)
            }
            _ => Err(Error::failed(failure)),
        }
    }

    fn listen(&mut self, path: &Path) -> std::io::Result<()> {
        self.locked_folder = None;
        std::fs::create_dir_all(path.parent().unwrap_or(path))?;
        DirBuilder::new().recursive(true).mode(0o700).create(path)?;
        let folder = File::open(path)?;
        folder.try_lock()?;
        let folder = self.locked_folder.insert(folder);
        folder.set_permissions(Permissions::from_mode(0o700))?;
        fs::if_found(std::fs::remove_file(&self.socket))?;
        self.listener = Some(Async::<UnixListener>::bind(address(path, folder, SOCKET))?);
        std::fs::set_permissions(&self.socket, Permissions::from_mode(0o600))
    }

    /// Lets another agent start. This one stays within reach of [`ask_predecessors`].
    pub fn make_way(&mut self) -> Result<()> {
        let aside = self.socket.with_file_name(own_finishing_name());
        let moved = std::fs::rename(std::mem::replace(&mut self.socket, aside), &self.socket);
        self.locked_folder
            .as_ref()
            .map_or(Ok(()), File::unlock)
            .and(moved)
            .context("cannot give up the control socket")
    }

    pub async fn serve(&mut self, minion: &'static Minion) {
        while self.listener.is_none() && self.socket.ends_with(SOCKET) {
            Timer::after(RETRY).await;
            let _still_no_room = self.listen(&folder(&minion.config));
        }
        let Some(listener) = &self.listener else { return smol::future::pending().await };
        loop {
            match listener.accept().await {
                Ok((stream, _)) => {
                    runtime::spawn(runtime::timeout(TIMEOUT, converse(minion, stream))).detach()
                }
                Err(error) => {
                    log::warn!("The control socket failed: {error}");
                    Timer::after(Duration::from_secs(5)).await;
                }
            }
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Otherwise it may be another agent's.
        if self.listener.is_some() {
            let _ = std::fs::remove_file(&self.socket);
        }
    }
}

async fn converse(minion: &'static Minion, stream: Async<UnixStream>) {
    let answer = match read_order(&stream).await {
        Ok(order) => obey(minion, order).await,
        Err(error) => Err(error),
    };
    // A client that has left needs no answer.
    let _ = (&stream).write_all(&msgpack::encode(&answer)).await;
}

async fn read_order(stream: &Async<UnixStream>) -> Result<Order> {
    let caller = process::user_of_peer(stream).context("cannot identify the caller")?;
    if caller != 0 && caller != rustix::process::geteuid().as_raw() {
        bail!("only the agent's own user may use its control socket");
    }
    let mut bytes = Vec::new();
    stream.take(MAX_ORDER_BYTES).read_to_end(&mut bytes).await.context("cannot read the order")?;
    match msgpack::decode(&bytes) {
        Ok((VERSION, order)) => Ok(order),
        _ => Err(Error::failed(
            "the running agent does not know this order; it may be another version",
        )),
    }
}

async fn obey(minion: &'static Minion, order: Order) -> Result<Value> {
    Ok(match order {
        Order::Status => worker::run("status", || minion.status()).await?.into(),
        Order::Modules => minion.loader.report().into(),
        Order::Jobs => minion.jobs.describe(None).into(),
        Order::Signal { jid, signal } => minion.jobs.signal(&jid, signal)?.into(),
        Order::Refresh(what) => {
            worker::run("refresh", move || minion.refresh(what, None)).await??.into()
        }
        Order::FindJob { jid } => minion.jobs.find(&jid).map(|job| job.describe()).into(),
        Order::Collect(sweep) => {
            worker::run("gc", move || stores::collect(&minion.config, sweep)).await??.into()
        }
        Order::Schedule { action, fields } => {
            worker::run("schedule", move || schedule::obey(minion, &action, fields)).await??
        }
        Order::Beacons { changes } => minion.beacons.change(minion, changes).into(),
        Order::Environment { changes } => minion.jobs.environment.change(changes)?.into(),
        Order::Deliver => {
            minion.masters.all().iter().for_each(|master| master.outbox.look_on_disk());
            Value::Null
        }
    })
}
