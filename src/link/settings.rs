//! The options that the link reads, checked and in the types that it uses.

use std::path::PathBuf;
use std::time::Duration;

use log::warn;
use pinch_sdk::{Context, Error, OneOrMany, Result, Value};

use super::address::Master;
use super::crypto::{self, Encryption, Signing};
use super::pacing::Backoff;
use super::zmq::{self, Keepalive};
use crate::config::Config;

const DEFAULT_FAILBACK: Duration = Duration::from_secs(300);

#[derive(Clone)]
pub struct Settings {
    pub id: String,
    /// Never empty.
    pub masters: Vec<Master>,
    /// Each of them is to have a link of its own.
    pub all_active: bool,
    /// Which of those links this is.
    pub place: usize,
    /// How often to try the first master while another serves.
    pub failback: Option<Duration>,
    pub ipv6: Option<bool>,
    /// Overrides the port that the master names, for a master behind port forwarding.
    pub publish_port: Option<u16>,
    pub socket: zmq::Options,
    pub zmq_filtering: bool,

    pub pki_dir: PathBuf,
    pub sock_dir: PathBuf,
    pub keysize: usize,
    pub encryption: Encryption,
    pub signing: Signing,
    /// Lower-case hex, without colons.
    pub master_finger: Option<String>,
    /// Set with `verify_master_pubkey_sign`.
    pub master_sign_key: Option<PathBuf>,
    pub always_verify_signature: bool,
    pub allow_unsigned_publishes: bool,
    pub sign_returns: bool,

    pub auth_timeout: Duration,
    pub auth_tries: u32,
    pub random_reauth_delay: Duration,
    pub random_startup_delay: Duration,
    /// The least wait after an attempt in which no name resolved.
    pub retry_dns: Duration,
    pub reconnection: Backoff,
    pub acceptance: Backoff,
    pub queries: Patience,
    pub reports: Patience,
}

/// How long a request may stall, and how often it is tried.
#[derive(Clone, Copy)]
pub struct Patience {
    shortest: Duration,
    longest: Duration,
    pub tries: u32,
}

impl Patience {
    fn read(config: &Config, shortest: &str, longest: &str, tries: &str) -> Self {
        let shortest = timeout(config, shortest);
        Self { shortest, longest: shortest.max(config.get(longest)), tries: config.get(tries) }
    }

    /// The timeout of one try, for a `chance` from 0 to 1.
    pub fn timeout(&self, chance: f64) -> Duration {
        self.shortest + (self.longest - self.shortest).mul_f64(chance)
    }
}

impl Settings {
    pub fn read(config: &Config) -> Result<Self> {
        let pki_dir: PathBuf = config.get("pki_dir");
        let sign_key = pki_dir.join(config.get::<String>("master_sign_key_name") + ".pub");
        let milliseconds = |name| Duration::from_millis(config.get(name));
        let query_timeout = "request_channel_timeout";
        Ok(Self {
            id: config.id.clone(),
            masters: masters(config)?,
            all_active: config.get::<String>("master_type") == "str",
            place: 0,
            failback: failback(config),
            ipv6: config.get("ipv6"),
            // As in Salt, the usual port defers to the master.
            publish_port: config.get::<Option<u16>>("publish_port").filter(|port| *port != 4505),
            socket: socket_options(config),
            zmq_filtering: config.get("zmq_filtering"),

            pki_dir,
            sock_dir: config.get("sock_dir"),
            keysize: config.get("keysize"),
            encryption: scheme(config, "encryption_algorithm", Encryption::named)?,
            signing: scheme(config, "signing_algorithm", Signing::named)?,
            master_finger: master_finger(config)?,
            master_sign_key: config.get::<bool>("verify_master_pubkey_sign").then_some(sign_key),
            always_verify_signature: config.get("always_verify_signature"),
            allow_unsigned_publishes: !config.get::<bool>("sign_pub_messages"),
            sign_returns: config.get("minion_sign_messages"),

            auth_timeout: timeout(config, "auth_timeout"),
            auth_tries: config.get("auth_tries"),
            // Salt answers the first job under a new key at once, whatever its default says.
            random_reauth_delay: if_written(config, "random_reauth_delay"),
            random_startup_delay: config.get("random_startup_delay"),
            // Salt's 30 s would keep a device that has just got its network away for that long.
            retry_dns: if_written(config, "retry_dns"),
            reconnection: Backoff::reconnection(
                milliseconds("recon_default"),
                milliseconds("recon_max"),
                config.get("recon_randomize"),
            ),
            acceptance: Backoff::acceptance(
                config.get("acceptance_wait_time"),
                config.get("acceptance_wait_time_max"),
            ),
            queries: Patience::read(config, query_timeout, query_timeout, "request_channel_tries"),
            reports: Patience::read(
                config,
                "return_retry_timer",
                "return_retry_timer_max",
                "return_retry_tries",
            ),
        })
    }
}

/// At least a second, since a timeout of zero would cut the device off.
fn timeout(config: &Config, name: &str) -> Duration {
    config.get::<Duration>(name).max(Duration::from_secs(1))
}

/// A wait that applies only where a file asks for it.
fn if_written(config: &Config, name: &str) -> Duration {
    config.origin(name).map_or(Duration::ZERO, |_| config.get(name))
}

fn failback(config: &Config) -> Option<Duration> {
    let intervals = ["master_failback_interval", "master_alive_interval"];
    let given = intervals.into_iter().find(|name| !config.get::<Duration>(name).is_zero());
    let interval = given.map_or(DEFAULT_FAILBACK, |name| timeout(config, name));
    config.get::<bool>("master_failback").then_some(interval)
}

fn refusal(config: &Config, name: &str, reason: &str) -> Error {
    Error::invalid(format!("{}: {reason}", config.label(name)))
}

fn masters(config: &Config) -> Result<Vec<Master>> {
    let master_type: String = config.get("master_type");
    match master_type.as_str() {
        "func" => return Err(refusal(config, "master_type", "Pinch cannot call a function here")),
        "disable" => return Err(refusal(config, "master_type", "the master is disabled")),
        _ => {}
    }
    let entries = config.get::<Value>("master").parse::<OneOrMany<String>>();
    let port = config.get("master_port");
    let masters = entries.and_then(|all| all.iter().map(|one| Master::parse(one, port)).collect());
    let mut masters: Vec<_> = masters.with_context(|| config.label("master"))?;
    if masters.is_empty() {
        return Err(refusal(config, "master", "no master is named"));
    }
    if masters.len() > 1 && master_type == "distributed" {
        warn!("{}: taken as failover, with random_master", config.label("master_type"));
    }
    let shuffles = config.get("random_master") || config.get("master_shuffle");
    // Where all are active, a master's place in the list names its outbox.
    if master_type == "distributed" || shuffles && master_type == "failover" {
        masters.sort_by_cached_key(|_| crypto::random::<4>());
    }
    Ok(masters)
}

fn socket_options(config: &Config) -> zmq::Options {
    // Salt leaves these to the kernel when they are -1.
    let positive = |name| u32::try_from(config.get::<i32>(name)).ok().filter(|number| *number > 0);
    let seconds = |name| positive(name).map(|number| Duration::from_secs(number.into()));
    let alive = Some(config.get::<Duration>("master_alive_interval")).filter(|it| !it.is_zero());
    let alive = alive.map(|interval| interval.max(Duration::from_secs(1)));
    zmq::Options {
        connect_timeout: timeout(config, "auth_timeout"),
        heartbeat: seconds("heartbeat_interval").into_iter().chain(alive).min(),
        keepalive: config.get::<bool>("tcp_keepalive").then(|| Keepalive {
            idle: seconds("tcp_keepalive_idle"),
            interval: seconds("tcp_keepalive_intvl"),
            count: positive("tcp_keepalive_cnt"),
        }),
        source_address: Some(config.get::<String>("source_address")).filter(|a| !a.is_empty()),
    }
}

fn scheme<T>(config: &Config, name: &str, named: fn(&str) -> Option<T>) -> Result<T> {
    named(&config.get::<String>(name)).ok_or_else(|| refusal(config, name, "unknown algorithm"))
}

fn master_finger(config: &Config) -> Result<Option<String>> {
    let finger = config.get::<String>("master_finger").trim().replace(':', "").to_lowercase();
    match finger.len() {
        0 => Ok(None),
        64 if finger.bytes().all(|digit| digit.is_ascii_hexdigit()) => Ok(Some(finger)),
        _ => Err(refusal(config, "master_finger", "expected the 32 hex pairs of a SHA-256 hash")),
    }
}

#[cfg(test)]
mod tests {
    use crate::link::testing::{settings, try_settings};

    #[test]
    fn a_list_of_masters_keeps_its_order_and_ports() {
        let masters = settings("master: [a.invalid, 'b.invalid:7']\nmaster_port: 9").masters;
        let shown = masters.iter().map(ToString::to_string).collect::<Vec<_>>();
        assert_eq!(shown, ["a.invalid:9", "b.invalid:7"]);
    }

    #[test]
    fn what_cannot_be_honoured_is_refused_with_its_line() {
        for yaml in [
            "master: []",
            "master: {a: b}",
            "master: 'host:port'",
            "master_type: func",
            "master_finger: 'aa:bb'",
            "signing_algorithm: PKCS1v15-SHA256",
        ] {
            let error = try_settings(yaml).err().unwrap().message;
            let option = yaml.split(':').next().unwrap();
            assert!(error.contains(&format!("minion:1: {option}")), "{error}");
        }
    }

    #[test]
    fn only_an_explicit_setting_allows_unsigned_publishes() {
        assert!(!settings("").allow_unsigned_publishes);
        assert!(settings("sign_pub_messages: False").allow_unsigned_publishes);
    }
}
