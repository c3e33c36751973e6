//! Keeps the grains in step with the device's addresses.

use std::io;
use std::net::IpAddr;
use std::time::Duration;

use pinch_netif::{Changes, Topic};
use smol::{Async, Timer};

use super::announce;
use crate::minion::Minion;

/// An old address and its successor come as several changes, which cost one refresh.
const SETTLE: Duration = Duration::from_secs(2);
/// A refresh makes the master compile pillar, and a host of containers changes without end.
const SPACING: Duration = Duration::from_secs(10);

pub struct Watch {
    changes: Async<Changes>,
    known: Vec<IpAddr>,
}

impl Watch {
    pub fn start() -> io::Result<Self> {
        Ok(Self { changes: Async::new(Changes::of(&[Topic::Addresses])?)?, known: present()? })
    }

    /// The kernel also speaks each time that a lease or a router renews an address.
    async fn await_change(&mut self) -> io::Result<()> {
        loop {
            self.changes.readable().await?;
            Timer::after(SETTLE).await;
            self.changes.get_ref().clear();
            if std::mem::replace(&mut self.known, present()?) != self.known {
                return Ok(());
            }
        }
    }
}

fn present() -> io::Result<Vec<IpAddr>> {
    Ok(pinch_netif::distinct_addresses(&pinch_netif::interfaces()?))
}

pub async fn follow(minion: &'static Minion, watch: io::Result<Watch>) {
    let following = async {
        let mut watch = watch?;
        loop {
            watch.await_change().await?;
            log::info!("The device's addresses have changed");
            announce::refresh_grains(minion).await;
            Timer::after(SPACING).await;
        }
    };
    let Err::<std::convert::Infallible, io::Error>(error) = following.await;
    log::warn!("The grains will not follow a change of address: {error}");
}
