//! Zone files, and the serial numbers in them.

use std::path::PathBuf;

use pinch_sdk::clock;
use pinch_sdk::prelude::*;

/// Salt reports no longer time.
const WEEK: u64 = 7 * 86_400;

/// Returns the directives, the start of authority and the records of a zone.
///
/// `NS` and `MX` are lists. Every other type maps each name to its last record. Times in the start
/// of authority are in seconds, and at most a week.
#[function(example = "dnsutil.parse_zone /var/lib/bind/example.com.zone")]
pub fn parse_zone(
    zonefile: Option<PathBuf>,
    /// Text to read if there is no such file.
    zone: Option<String>,
) -> Result<Value> {
    let from_file = zonefile.and_then(|path| Some((std::fs::read(&path).ok()?, path)));
    let (text, origin) = match from_file {
        Some((bytes, path)) => (String::from_utf8_lossy(&bytes).into_owned(), path),
        None => (zone.unwrap_or_default(), "zone".into()),
    };
    if text.is_empty() {
        return Ok("Error: Zone data was not found".into());
    }
    let (mut zone, mut entry, mut first_line) = (Zone::default(), Entry::default(), 0);
    for (index, line) in text.lines().enumerate() {
        if !entry.is_open {
            (entry, first_line) = (Entry::default(), index + 1);
        }
        entry.read(line);
        if !entry.is_open {
            zone.add(&entry.text)
                .with_context(|| format!("{}, line {first_line}", origin.display()))?;
        }
    }
    if entry.is_open {
        bail!("{}, line {first_line}: the bracket is never closed", origin.display());
    }
    Ok(zone.found.into())
}

/// A directive or a record, which brackets may spread over several lines.
#[derive(Default)]
struct Entry {
    text: String,
    is_open: bool,
}

impl Entry {
    fn read(&mut self, line: &str) {
        let (mut quoted, mut escaped) = (false, false);
        for character in line.chars() {
            match character {
                '"' if !escaped => quoted = !quoted,
                ';' if !quoted && !escaped => break,
                '(' | ')' if !quoted && !escaped => {
                    self.is_open = character == '(';
                    self.text.push(' ');
                    continue;
                }
                _ => {}
            }
            escaped = character == '\\' && !escaped;
            self.text.push(character);
        }
        self.text.push(' ');
    }
}

#[derive(Default)]
struct Zone {
    found: Map,
    /// The name of the last record, which one without a name shares.
    owner: String,
}

impl Zone {
    fn add(&mut self, entry: &str) -> Result<()> {
        let origin = self.found.get_str("ORIGIN").unwrap_or("@").to_owned();
        let expand = |word| if word == "@" { origin.as_str() } else { word };
        let words: Vec<_> = entry.split_whitespace().map(expand).collect();
        let Some((first, rest)) = words.split_first() else { return Ok(()) };
        if let Some(directive) = first.strip_prefix('$') {
            let Some(value) = rest.first() else { bail!("{first} needs a value") };
            self.found.insert(directive, *value);
            return Ok(());
        }
        // Salt also reads zones in which every line is indented.
        let looks_named = !is_time(first) && rest.iter().take(2).any(|word| *word == "IN");
        let is_named = *first != "IN" && (looks_named || !entry.starts_with([' ', '\t']));
        if is_named {
            let is_whole = first.ends_with('.') || *first == origin;
            self.owner = if is_whole { (*first).into() } else { format!("{first}.{origin}") };
        } else if self.owner.is_empty() {
            self.owner.clone_from(&origin);
        }
        let fields = &words[is_named.into()..];
        let leading = fields.iter().take_while(|word| **word == "IN" || is_time(word)).count();
        let ttl = fields[..leading].iter().copied().find(|word| is_time(word));
        match &fields[leading..] {
            [] | [_] => bail!("expected a type of record and its data"),
            ["SOA", data @ ..] => self.add_authority(data),
            ["NS", host, ..] => self.push("NS", (*host).into()),
            ["MX", priority, host, ..] => {
                self.push("MX", map! { "priority" => *priority, "host" => *host }.into())
            }
            ["MX", _] => bail!("expected a priority and a host"),
            [kind @ ("A" | "AAAA"), address, ..] if ttl.is_some() => {
                self.set(kind, map! { "TARGET" => *address, "TTL" => ttl }.into())
            }
            [kind, data @ ..] => self.set(kind, data.join(" ").into()),
        }
    }

    fn add_authority(&mut self, data: &[&str]) -> Result<()> {
        let [source, contact, serial, refresh, retry, expire, minimum] = *data else {
            bail!("SOA takes two names, a serial number and four times");
        };
        self.found.extend(map! {
            "ORIGIN" => &self.owner,
            "NETWORK" => "IN",
            "SOURCE" => source,
            "CONTACT" => contact.replacen('.', "@", 1),
            "SERIAL" => serial,
            "REFRESH" => seconds(refresh)?,
            "RETRY" => seconds(retry)?,
            "EXPIRE" => seconds(expire)?,
            "MINTTL" => seconds(minimum)?,
        });
        Ok(())
    }

    fn push(&mut self, kind: &str, record: Value) -> Result<()> {
        let Value::List(records) = self.found.get_or_insert(kind, list![]) else {
            bail!("{kind} is not a directive");
        };
        records.push(record);
        Ok(())
    }

    fn set(&mut self, kind: &str, record: Value) -> Result<()> {
        let Value::Map(records) = self.found.get_or_insert(kind, Map::new()) else {
            bail!("{kind} is not a type of record");
        };
        records.insert(&self.owner, record);
        Ok(())
    }
}

fn is_time(word: &str) -> bool {
    word.starts_with(|first: char| first.is_ascii_digit())
}

/// Reads such as `300` and `1h30m`.
fn seconds(time: &str) -> Result<u64> {
    let mut total = 0;
    for part in time.to_ascii_lowercase().split_inclusive(char::is_alphabetic) {
        let digits = part.trim_end_matches(char::is_alphabetic);
        let unit = match &part[digits.len()..] {
            "" | "s" => Some(1),
            "m" => Some(60),
            "h" => Some(3600),
            "d" => Some(86_400),
            "w" => Some(WEEK),
            _ => None,
        };
        let Some((count, unit)) = digits.parse::<u32>().ok().zip(unit) else {
            bail!("'{time}' is not a time");
        };
        total = WEEK.min(total + u64::from(count) * unit);
    }
    Ok(total)
}

/// Returns a zone's serial number, which is kept in a grain: the date and two digits.
#[function(example = "dnsutil.serial example.com update=True")]
pub fn serial(
    sys: &Modify,
    #[arg(default = "")] zone: String,
    /// Counts it up first, and stores it.
    #[arg(default = false)]
    update: bool,
) -> Result<Value> {
    let key = if zone.is_empty() { "dnsserial".into() } else { format!("dnsserial_{zone}") };
    let stored = sys.grain(&key)?.filter(Value::is_truthy);
    let today = Value::from(clock::local_time("%Y%m%d01", clock::now().as_secs()));
    if !update {
        return Ok(stored.unwrap_or(today));
    }
    let last = stored.map(Value::parse::<u32>).transpose().context(&key)?;
    let next = last.map_or(0, |last| u64::from(last) + 1).max(today.parse()?).to_string();
    sys.call("grains.setval", list![key, &next])?;
    Ok(next.into())
}
