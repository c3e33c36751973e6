//! The minion's id, where no option gives it: the one remembered, or else the host's name.

use std::net::{IpAddr, Ipv4Addr};
use std::path::PathBuf;
use std::time::Duration;

use pinch_sdk::{Context, Result, Value, bail};

use super::{Config, file, resolver};

const RESOLVER_WAIT: Duration = Duration::from_secs(3);

impl Config {
    /// Writes an id that was worked out from the host's name to `minion_id`, so that it outlasts a
    /// change of that name. Does nothing for any other id, or without `minion_id_caching`.
    pub fn remember_id(&self) -> Result<()> {
        let Some(id) = self.id_to_remember.as_ref() else { return Ok(()) };
        let path = self.id_file();
        if let Some(folder) = path.parent() {
            std::fs::create_dir_all(folder)
                .with_context(|| format!("cannot create {}", folder.display()))?;
        }
        pinch_sdk::fs::replace(&path, id.as_bytes(), 0o644)
    }

    /// As in Salt, this follows `root_dir` and not the configuration folder.
    fn id_file(&self) -> PathBuf {
        self.get::<PathBuf>("root_dir").join("etc/salt/minion_id")
    }

    pub(super) fn settle_id(&mut self) -> Result<()> {
        let (mut id, mut source) = (self.get::<String>("id"), self.label("id"));
        if id.is_empty() {
            id = self.remembered_id()?.map_or_else(|| self.generate_id(), Ok)?;
            source = self.id_file().display().to_string();
        }
        let domain = self.get::<String>("append_domain");
        let is_address = self.id_to_remember.is_some() && id.parse::<Ipv4Addr>().is_ok();
        let is_final = is_address || self.is_overridden("id") || id.ends_with('.');
        if !is_final && !id.ends_with(&domain) {
            id = format!("{id}.{domain}");
        }
        // The master names a file after the id.
        if id.contains(|c: char| c == '/' || c.is_control()) {
            bail!("{source}: an id cannot hold a slash or a control character");
        }
        self.settings.set("id", &id);
        self.id = id;
        Ok(())
    }

    fn remembered_id(&self) -> Result<Option<String>> {
        if !self.get::<bool>("minion_id_caching") {
            return Ok(None);
        }
        let text = file::read_text(&self.id_file())?.unwrap_or_default();
        let id = text.split(['\n', '\r']).next().unwrap_or_default().trim();
        Ok(Some(id.to_owned()).filter(|id| !id.is_empty() && id != "localhost"))
    }

    fn generate_id(&mut self) -> Result<String> {
        if self.option("id_function").is_some_and(|function| function.is_truthy()) {
            bail!("{}: Pinch cannot call a function for its id; set id", self.label("id_function"));
        }
        let mut id = self.host_name();
        if self.get("minion_id_lowercase") {
            id = id.to_lowercase();
        }
        id.truncate(without_domain(&id, &self.get("minion_id_remove_domain")).len());
        self.id_to_remember = self.get::<bool>("minion_id_caching").then(|| id.clone());
        Ok(id)
    }

    fn host_name(&mut self) -> String {
        let short = rustix::system::uname().nodename().to_string_lossy().into_owned();
        let full = resolver::full_name(&short, RESOLVER_WAIT).unwrap_or_else(|| {
            self.warnings.push(format!("the resolver is silent, so the id is based on '{short}'"));
            short.clone()
        });
        let read = |path| std::fs::read_to_string(path).unwrap_or_default();
        let listed = ["/etc/hostname", "/etc/nodename", "/etc/hosts"].map(read).join("\n");
        let mut names = [full.as_str(), &short].into_iter().chain(own_names(&listed));
        names.find(|name| is_distinctive(name)).unwrap_or("localhost").to_owned()
    }
}

/// The names on lines that have no address, or a loopback one.
fn own_names(hosts: &str) -> impl Iterator<Item = &str> {
    hosts.lines().flat_map(|line| {
        let words: Vec<_> = line.split('#').next().unwrap_or_default().split_whitespace().collect();
        match words.as_slice() {
            [_] => words,
            [address, ..] if address.parse().is_ok_and(|ip: IpAddr| ip.is_loopback()) => words,
            _ => Vec::new(),
        }
    })
}

fn is_distinctive(name: &str) -> bool {
    const EVERY_HOST_HAS: [&str; 8] =
        ["localhost", "ip6-", "ipv6-", "127.", "0.0.0.0", "::1", "fe00::", "fe02::"];
    !name.is_empty()
        && !name.ends_with(".ip6.arpa")
        && !EVERY_HOST_HAS.iter().any(|start| name.starts_with(start))
}

/// `domain` is `True` for any domain, or the one domain to take off.
fn without_domain<'a>(name: &'a str, domain: &Value) -> &'a str {
    let mut dots = name.match_indices('.').map(|(dot, _)| dot);
    let dot = match domain {
        Value::Str(domain) => dots.find(|dot| name[dot + 1..].eq_ignore_ascii_case(domain)),
        any => dots.next().filter(|_| any.is_truthy()),
    };
    &name[..dot.unwrap_or(name.len())]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn takes_off_any_domain_or_the_one_named() {
        for (domain, expected) in [
            (Value::from(true), "pi"),
            (false.into(), "pi.barn.Example.org"),
            ("example.ORG".into(), "pi.barn"),
            ("ample.org".into(), "pi.barn.Example.org"),
        ] {
            assert_eq!(without_domain("pi.barn.Example.org", &domain), expected);
        }
    }

    #[test]
    fn a_host_called_localhost_is_named_from_the_host_table() {
        let hosts = "localhost\n127.0.0.1 localhost\n192.0.2.1 router\n127.0.1.1 pump # this one";
        assert_eq!(own_names(hosts).find(|name| is_distinctive(name)), Some("pump"));
    }
}
