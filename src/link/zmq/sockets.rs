//! The two kernel sockets behind a connection: TCP to the master, and a private one to the crate.

use std::io;
use std::net::{SocketAddr, TcpStream};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::time::Duration;

use rustix::io::Errno;
use rustix::net::{
    self, AddressFamily, Shutdown, SocketAddrUnix, SocketFlags, SocketType, sockopt,
};
use smol::Async;

use crate::link::crypto;

/// TCP keepalive. What is `None` is left to the kernel.
#[derive(Debug, Clone, Copy)]
pub struct Keepalive {
    pub idle: Option<Duration>,
    pub interval: Option<Duration>,
    pub count: Option<u32>,
}

fn stream_socket(family: AddressFamily) -> io::Result<OwnedFd> {
    let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
    Ok(net::socket_with(family, SocketType::STREAM, flags, None)?)
}

pub async fn connect_tcp(
    address: SocketAddr,
    source: Option<SocketAddr>,
    keepalive: Option<Keepalive>,
) -> io::Result<Async<TcpStream>> {
    let family = if address.is_ipv4() { AddressFamily::INET } else { AddressFamily::INET6 };
    let socket = stream_socket(family)?;
    sockopt::set_tcp_nodelay(&socket, true)?;
    if let Some(Keepalive { idle, interval, count }) = keepalive {
        sockopt::set_socket_keepalive(&socket, true)?;
        idle.map_or(Ok(()), |idle| sockopt::set_tcp_keepidle(&socket, idle))?;
        interval.map_or(Ok(()), |interval| sockopt::set_tcp_keepintvl(&socket, interval))?;
        count.map_or(Ok(()), |count| sockopt::set_tcp_keepcnt(&socket, count))?;
    }
    if let Some(source) = source {
        let blame = |error| io::Error::other(format!("source_address {}: {error}", source.ip()));
        net::bind(&socket, &source).map_err(blame)?;
    }
    match net::connect(&socket, &address) {
        Ok(()) | Err(Errno::INPROGRESS) => {}
        Err(error) => return Err(error.into()),
    }
    let stream = Async::new_nonblocking(TcpStream::from(socket))?;
    stream.writable().await?;
    stream.get_ref().take_error()?.map_or(Ok(stream), Err)
}

/// A listener for the crate that holds our connection and can never get another.
///
/// Its name is abstract, so it needs no writable disk. Any process may connect to such a name, but
/// a backlog of zero has room for one connection: if ours gets in, it is the only one, and the
/// shutdown refuses all later ones.
pub fn private_pair() -> io::Result<(UnixListener, Async<UnixStream>)> {
    let name = SocketAddrUnix::new_abstract_name(format!("pinch-{}", crypto::nonce()).as_bytes())?;
    let listener = stream_socket(AddressFamily::UNIX)?;
    let ours = stream_socket(AddressFamily::UNIX)?;
    net::bind(&listener, &name)?;
    net::listen(&listener, 0)?;
    net::connect(&ours, &name)?;
    net::shutdown(&listener, Shutdown::Read)?;
    Ok((listener.into(), Async::new_nonblocking(UnixStream::from(ours))?))
}

/// How many bytes the kernel still holds for the peer.
#[allow(unsafe_code, reason = "rustix has no wrapper for this ioctl")]
pub fn unacknowledged(stream: &TcpStream) -> u64 {
    let mut count: libc::c_int = 0;
    // SAFETY: the descriptor is open, and TIOCOUTQ writes one `int`, or nothing if it fails.
    unsafe { libc::ioctl(stream.as_raw_fd(), libc::TIOCOUTQ, &raw mut count) };
    u64::try_from(count).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;

    use super::*;

    #[test]
    fn nobody_else_can_connect_to_the_crate() {
        let (listener, _ours) = private_pair().unwrap();
        let intrude = || {
            let name = net::getsockname(&listener).unwrap();
            net::connect(stream_socket(AddressFamily::UNIX).unwrap(), &name)
        };
        assert!(intrude().is_err());
        listener.accept().unwrap();
        assert!(intrude().is_err());
    }

    #[test]
    fn keepalive_and_source_address_reach_the_socket() {
        let server = TcpListener::bind("127.0.0.1:0").unwrap();
        let (idle, interval) = (Duration::from_secs(300), Duration::from_secs(7));
        let keepalive = Keepalive { idle: Some(idle), interval: Some(interval), count: Some(4) };
        let source = "127.0.0.2:0".parse().ok();
        let connecting = connect_tcp(server.local_addr().unwrap(), source, Some(keepalive));
        let stream = smol::block_on(connecting).unwrap();
        assert_eq!(server.accept().unwrap().1.ip().to_string(), "127.0.0.2");
        assert!(sockopt::socket_keepalive(&stream).unwrap());
        assert_eq!(sockopt::tcp_keepidle(&stream).unwrap(), idle);
        assert_eq!(sockopt::tcp_keepintvl(&stream).unwrap(), interval);
        assert_eq!(sockopt::tcp_keepcnt(&stream).unwrap(), 4);
    }
}
