//! Questions put through `dig`. As in Salt, one that gets no reply gives an empty list.

use pinch_sdk::fs::which;
use pinch_sdk::prelude::*;

use crate::is_address;

/// What `dig` printed, or `None` if it failed.
pub fn ask(sys: &Inspect, name: &str, kind: &str, server: Option<&str>) -> Result<Option<String>> {
    if let Some(word) = [name, kind].iter().find(|word| word.starts_with(['-', '+', '@'])) {
        return Err(Error::invalid(format!("'{word}' is not a name in DNS")));
    }
    if which("dig").is_none() {
        bail!("This function needs the program dig, which Debian has in bind9-dnsutils");
    }
    let question = if kind == "PTR" { ["-x", name] } else { [name, kind] };
    let server = server.map(|server| format!("@{server}"));
    let output = sys.probe(Command::new("dig").arg("+short").args(question).args(server))?;
    sys.set_retcode(output.retcode);
    if !output.success() {
        sys.warn(format!("dig ended with code {} when asked for {name}", output.retcode));
    }
    Ok(output.success().then(|| output.stdout.text()))
}

/// A reply without records is one empty line.
fn lines(sys: &Inspect, name: &str, kind: &str, server: Option<&str>) -> Result<Vec<String>> {
    let reply = ask(sys, name, kind, server)?;
    Ok(reply.iter().flat_map(|text| text.split('\n')).map(String::from).collect())
}

fn addresses(sys: &Inspect, name: &str, kind: &str, server: Option<&str>) -> Result<Vec<String>> {
    Ok(lines(sys, name, kind, server)?.into_iter().filter(|line| is_address(line)).collect())
}

/// Lists the IPv4 addresses of a host.
#[function(name = "A", example = "dig.A pump.example.com")]
pub fn a(sys: &Inspect, host: String, nameserver: Option<String>) -> Result<Vec<String>> {
    addresses(sys, &host, "A", nameserver.as_deref())
}

/// Lists the IPv6 addresses of a host.
#[function(name = "AAAA", example = "dig.AAAA pump.example.com")]
pub fn aaaa(sys: &Inspect, host: String, nameserver: Option<String>) -> Result<Vec<String>> {
    addresses(sys, &host, "AAAA", nameserver.as_deref())
}

/// Returns the name that a host is an alias of.
#[function(name = "CNAME", example = "dig.CNAME www.example.com")]
pub fn cname(sys: &Inspect, host: String, nameserver: Option<String>) -> Result<Value> {
    Ok(ask(sys, &host, "CNAME", nameserver.as_deref())?.map_or(list![].into(), Value::from))
}

/// Lists the names of an address.
#[function(name = "PTR", example = "dig.PTR 10.0.3.7")]
pub fn ptr(sys: &Inspect, host: String, nameserver: Option<String>) -> Result<Vec<String>> {
    lines(sys, &host, "PTR", nameserver.as_deref())
}

/// Lists the text records of a host, each in its quotes.
#[function(name = "TXT", example = "dig.TXT example.com")]
pub fn txt(sys: &Inspect, host: String, nameserver: Option<String>) -> Result<Vec<String>> {
    lines(sys, &host, "TXT", nameserver.as_deref())
}

/// Lists the name servers of a domain.
#[function(name = "NS", example = "dig.NS example.com")]
pub fn ns(
    sys: &Inspect,
    domain: String,
    /// Gives their IPv4 addresses in place of their names.
    #[arg(default = true)]
    resolve: bool,
    nameserver: Option<String>,
) -> Result<Vec<String>> {
    let server = nameserver.as_deref();
    let names = lines(sys, &domain, "NS", server)?;
    if !resolve {
        return Ok(names);
    }
    let names = names.iter().filter(|name| !name.is_empty());
    Ok(names.map(|name| addresses(sys, name, "A", server)).collect::<Result<Vec<_>>>()?.concat())
}

/// Lists the mail servers of a domain, each as its priority and its name.
#[function(name = "MX", example = "dig.MX example.com")]
pub fn mx(
    sys: &Inspect,
    domain: String,
    /// Gives the first IPv4 address of each in place of its name.
    #[arg(default = false)]
    resolve: bool,
    nameserver: Option<String>,
) -> Result<Vec<Vec<String>>> {
    let server = nameserver.as_deref();
    let record = |line: &String| {
        let mut fields: Vec<_> = line.split_whitespace().map(String::from).collect();
        if resolve && let [_, name] = fields.as_mut_slice() {
            let address = addresses(sys, name, "A", server)?.into_iter().next();
            *name = address.ok_or_else(|| Error::failed(format!("{name} has no IPv4 address")))?;
        }
        Ok(fields)
    };
    lines(sys, &domain, "MX", server)?.iter().map(record).collect()
}
