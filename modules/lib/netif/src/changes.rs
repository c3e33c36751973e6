//! Being told by the kernel that one of its tables has changed.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::io::Errno;
use rustix::net::netlink::SocketAddrNetlink;
use rustix::net::{AddressFamily, RecvFlags, SocketFlags, SocketType};

/// Each is its groups in rtnetlink(7).
#[derive(Clone, Copy)]
pub enum Topic {
    Links = 0x1,
    Neighbours = 0x4,
    Addresses = 0x110,
}

/// A descriptor that is readable after a change.
pub struct Changes(OwnedFd);

impl Changes {
    pub fn of(topics: &[Topic]) -> io::Result<Self> {
        let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
        let socket =
            rustix::net::socket_with(AddressFamily::NETLINK, SocketType::RAW, flags, None)?;
        let groups = topics.iter().fold(0, |groups, topic| groups | *topic as u32);
        rustix::net::bind(&socket, &SocketAddrNetlink::new(0, groups))?;
        Ok(Self(socket))
    }

    /// Drops the news so far. What it was is learnt by reading the table.
    pub fn clear(&self) {
        let read = || rustix::net::recv(&self.0, &mut [0; 1][..], RecvFlags::empty());
        while matches!(read(), Ok(_) | Err(Errno::NOBUFS | Errno::INTR)) {}
    }
}

impl AsFd for Changes {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
