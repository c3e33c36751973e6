//! Checksums, and the many ways in which Salt lets them be written.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use pinch_sdk::prelude::*;

use crate::path::basename;

/// Each kind with its length in hex digits.
const KINDS: [(&str, usize); 6] =
    [("md5", 32), ("sha1", 40), ("sha224", 56), ("sha256", 64), ("sha384", 96), ("sha512", 128)];

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Digest {
    pub kind: String,
    pub hex: String,
}

impl Digest {
    /// Hex digits alone, whose number tells the kind.
    pub fn from_hex(hex: &str) -> Option<Self> {
        let (kind, _) = KINDS.iter().find(|(_, length)| *length == hex.len())?;
        let is_hex = hex.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_hex.then(|| Self { kind: (*kind).into(), hex: hex.to_ascii_lowercase() })
    }

    /// Reads `HEX` or `KIND=HEX`. `None` if it is neither.
    pub fn parse(text: &str) -> Result<Option<Self>> {
        let Some((kind, hex)) = text.split_once('=') else { return Ok(Self::from_hex(text)) };
        let (kind, hex) = (kind.trim(), hex.trim());
        let advice = format!(
            "Either remove the hash type and simply use '{hex}' as the source_hash, or change the hash type to"
        );
        if !KINDS.iter().any(|(known, _)| *known == kind) {
            let known: Vec<_> = KINDS.iter().rev().map(|(known, _)| *known).collect();
            let known = known.join(", ");
            bail!(
                "Invalid hash type '{kind}'. Supported hash types are: {known}. {advice} a supported type."
            );
        }
        match Self::from_hex(hex) {
            Some(digest) if digest.kind != kind => {
                bail!(
                    "Invalid length ({}) for hash type '{kind}'. {advice} '{}'",
                    hex.len(),
                    digest.kind
                )
            }
            digest => Ok(digest),
        }
    }

    /// Picks from a list such as `SHA256SUMS`: by `chosen` name, else by the name of the managed
    /// file, else by that of the source, else the first.
    pub fn from_list(list: &str, chosen: Option<&str>, file: &str, source: &str) -> Option<Self> {
        let lines: Vec<_> = list
            .lines()
            .map(str::trim)
            .filter_map(|line| Some((line, Self::in_line(line)?)))
            .collect();
        let source_file = basename(source.split(['?', '#']).next().unwrap_or(source));
        let chosen = chosen.map(|name| (name, name, " \t"));
        let others = [(file, basename(file), " \t\\/*"), (source, source_file, " \t\\/*")];
        let named = chosen.into_iter().chain(others).find_map(|(whole, last, separators)| {
            lines.iter().find(|(line, _)| match line.strip_suffix(last) {
                Some(before) => before.ends_with(|c| separators.contains(c)),
                None => line.strip_prefix(whole).is_some_and(|rest| rest.starts_with([' ', '\t'])),
            })
        });
        named.or(lines.first()).map(|(_, digest)| digest.clone())
    }

    /// The lines of a list that have a checksum of this kind, or all if it is no kind.
    pub fn lines_of_kind(list: &str, kind: &Value) -> String {
        let kind = kind.as_str().filter(|kind| KINDS.iter().any(|(known, _)| known == kind));
        let fits = |line: &&str| {
            kind.is_none_or(|kind| Self::in_line(line).is_some_and(|found| found.kind == kind))
        };
        list.split_inclusive('\n').filter(fits).collect()
    }

    fn in_line(line: &str) -> Option<Self> {
        line.split(|c: char| !c.is_ascii_alphanumeric()).find_map(Self::from_hex)
    }

    pub fn matches(&self, sys: &Inspect, path: &Path) -> Result<bool> {
        Ok(of_file(sys, path, &self.kind)? == self.hex)
    }

    /// As Salt's file server and `file.get_source_sum` give it.
    pub fn to_map(&self) -> Map {
        map! { "hash_type" => &self.kind, "hsum" => &self.hex }
    }
}

/// The kinds and their lengths, for a message.
pub fn supported() -> String {
    KINDS.map(|(kind, length)| format!("{kind} ({length})")).join(", ")
}

pub fn of_file(sys: &Inspect, path: &Path, kind: &str) -> Result<String> {
    match kind {
        "md5" => hash::<md5::Md5>(sys, path),
        "sha1" => hash::<sha1::Sha1>(sys, path),
        "sha224" => hash::<sha2::Sha224>(sys, path),
        "sha256" => hash::<sha2::Sha256>(sys, path),
        "sha384" => hash::<sha2::Sha384>(sys, path),
        "sha512" => hash::<sha2::Sha512>(sys, path),
        _ => bail!("Invalid hash type: {kind}"),
    }
}

fn hash<Hasher: sha2::Digest>(sys: &Inspect, path: &Path) -> Result<String> {
    const BLOCK: usize = 64 << 10;
    const BLOCKS_BETWEEN_CHECKS: u64 = 256;
    let attempt = || format!("cannot read {}", path.display());
    let mut reader = BufReader::with_capacity(BLOCK, File::open(path).with_context(attempt)?);
    let mut hasher = Hasher::new();
    for count in 1u64.. {
        let block = reader.fill_buf().with_context(attempt)?;
        let length @ 1.. = block.len() else { break };
        hasher.update(block);
        reader.consume(length);
        if count % BLOCKS_BETWEEN_CHECKS == 0 {
            sys.check_cancelled()?;
        }
    }
    let digits = hasher.finalize().into_iter().flat_map(|byte| [byte >> 4, byte & 15]);
    Ok(digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_length_must_fit_the_kind() {
        let hex = "A".repeat(40);
        assert_eq!(Digest::parse(&format!("sha1= {hex}")).unwrap().unwrap().hex, "a".repeat(40));
        assert!(Digest::parse(&format!("md5={hex}")).is_err());
        assert_eq!(Digest::parse("abc").unwrap(), None);
    }

    #[test]
    fn a_list_is_searched_by_each_name_in_turn() {
        let [a, b, c, d] = ["a", "b", "c", "d"].map(|digit| digit.repeat(32));
        let list = format!("# sums\n{a}  xapp.tar\n{b} *app.tar\n{c}  ./local\nother {d}\n");
        let pick =
            |chosen, file, source| Digest::from_list(&list, chosen, file, source).unwrap().hex;
        assert_eq!(pick(Some("other"), "/local", "http://h/app.tar"), d);
        assert_eq!(pick(None, "/local", "http://h/app.tar"), c);
        assert_eq!(pick(None, "/x", "http://h/app.tar?v=1"), b);
        assert_eq!(pick(None, "/x", "http://h/y"), a);
    }
}
