//! Network interfaces, addresses and default routes, as `ip` shows them and in its order, but
//! asked of the kernel directly.
//!
//! ```
//! let interfaces = pinch_netif::interfaces()?;
//! assert_eq!(interfaces[0].name, "lo");
//! assert_eq!(interfaces[0].hwaddr.as_deref(), Some("00:00:00:00:00:00"));
//! # std::io::Result::Ok(())
//! ```
#![forbid(unsafe_code)]

mod address;
mod changes;
mod link;
mod netlink;
mod route;
mod settings;

pub use address::Address;
pub use changes::{Changes, Topic};
pub use link::{Interface, distinct_addresses, interfaces};
pub use route::{DefaultRoute, default_routes};
pub use settings::{Setting, Settings, neighbours, settings};
