//! The senders that a domain's SPF record allows.

use pinch_sdk::prelude::*;

use crate::is_address;
use crate::records::ask;

/// Records can name each other in a circle.
const MAX_RECORDS: usize = 100;

/// Lists the addresses and networks that may send a domain's mail.
#[function(name = "SPF", example = "dig.SPF example.com")]
pub fn spf(
    sys: &Inspect,
    domain: String,
    /// The type of record to ask for. If there is no `SPF`, `TXT` is tried.
    #[arg(default = "SPF")]
    record: String,
    nameserver: Option<String>,
) -> Result<Vec<String>> {
    let mut search = Search { sys, server: nameserver.as_deref(), asked: 0, allowed: Vec::new() };
    search.follow(&domain, &record)?;
    Ok(search.allowed)
}

struct Search<'a> {
    sys: &'a Inspect<'a>,
    server: Option<&'a str>,
    asked: usize,
    allowed: Vec<String>,
}

impl Search<'_> {
    fn follow(&mut self, domain: &str, kind: &str) -> Result<()> {
        self.asked += 1;
        if self.asked > MAX_RECORDS {
            bail!("gave up at {domain}, after asking for {MAX_RECORDS} SPF records");
        }
        let Some(reply) = ask(self.sys, domain, kind, self.server)? else { return Ok(()) };
        if reply.is_empty() && kind == "SPF" {
            return self.follow(domain, "TXT");
        }
        let reply = reply.replace('"', "");
        let terms: Vec<_> = reply.split_whitespace().collect();
        let ["v=spf1", terms @ ..] = terms.as_slice() else { return Ok(()) };
        if let Some(other) = terms.first().and_then(|term| term.strip_prefix("redirect=")) {
            return self.follow(other, "SPF");
        }
        for term in terms {
            match term.trim_start_matches(['+', '~']).split_once(':') {
                Some(("include", other)) => self.follow(other, "SPF")?,
                Some(("ip4" | "ip6", sender)) if is_address(sender) => {
                    self.allowed.push(sender.into());
                }
                _ => {}
            }
        }
        Ok(())
    }
}
