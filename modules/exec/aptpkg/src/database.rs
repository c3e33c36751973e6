//! Reads dpkg's database: the status file, then the journal that an unfinished run leaves.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use pinch_sdk::fs::if_found;
use pinch_sdk::glob;
use pinch_sdk::message::Tree;
use pinch_sdk::prelude::*;

const STATUS: &str = "/var/lib/dpkg/status";
const JOURNAL: &str = "/var/lib/dpkg/updates";
const CACHE_KEY: &str = "aptpkg.database";
/// How many bytes of one package's record are held.
const RECORD_LIMIT: u64 = 4 << 20;

/// One paragraph of a control file.
pub struct Record<'a>(pub &'a str);

impl<'a> Record<'a> {
    /// A field with its continuation lines, or nothing.
    pub fn field(&self, name: &str) -> &'a str {
        let mut offset = 0;
        for line in self.0.split_inclusive('\n') {
            if line.split_once(':').is_some_and(|(key, _)| key.eq_ignore_ascii_case(name)) {
                let rest = &self.0[offset + name.len() + 1..];
                let mut ends = rest.match_indices('\n').map(|(end, _)| end);
                let end = ends.find(|end| !rest[end + 1..].starts_with([' ', '\t']));
                return rest[..end.unwrap_or(rest.len())].trim();
            }
            offset += line.len();
        }
        ""
    }

    /// The fields that [`Package`] has, on one line.
    fn summary(&self) -> String {
        let fields = ["Package", "Architecture", "Multi-Arch", "Version", "Status"];
        fields.map(|name| self.field(name)).join(" ")
    }
}

/// Visits every record. A later one for the same package replaces the earlier.
pub fn each_record(mut visit: impl FnMut(&Package, &Record)) -> Result<()> {
    for path in files()? {
        let read = if_found(File::open(&path)).and_then(|file| match file {
            Some(file) => read_records(BufReader::new(file), &mut visit),
            // dpkg has just folded its journal into the status file.
            None => Ok(()),
        });
        read.with_context(|| format!("cannot read {}", path.display()))?;
    }
    Ok(())
}

fn files() -> Result<Vec<PathBuf>> {
    let entries =
        if_found(fs::read_dir(JOURNAL)).with_context(|| format!("cannot read {JOURNAL}"))?;
    let mut files: Vec<_> = (entries.into_iter().flatten().flatten())
        .filter(|entry| entry.file_name().as_encoded_bytes().iter().all(u8::is_ascii_digit))
        .map(|entry| entry.path())
        .collect();
    files.sort();
    files.insert(0, STATUS.into());
    Ok(files)
}

fn read_records(
    mut reader: impl BufRead,
    visit: &mut impl FnMut(&Package, &Record),
) -> io::Result<()> {
    let mut bytes = Vec::new();
    loop {
        let start = bytes.len();
        let count = (&mut reader).take(RECORD_LIMIT).read_until(b'\n', &mut bytes)?;
        if bytes.len() as u64 >= RECORD_LIMIT {
            return Err(io::Error::other(format!("a record has over {RECORD_LIMIT} bytes")));
        }
        if matches!(bytes[start..], [] | [b'\n']) {
            let text = String::from_utf8_lossy(&bytes);
            let record = Record(&text);
            if let Some(package) = Package::parse(&record.summary()) {
                visit(&package, &record);
            }
            bytes.clear();
        }
        if count == 0 {
            return Ok(());
        }
    }
}

pub struct Package<'a> {
    pub name: &'a str,
    pub architecture: &'a str,
    /// Whether it can be installed for several architectures at once.
    pub is_multiple: bool,
    pub version: &'a str,
    /// What is wanted: `install`, `hold`, `deinstall`, `purge` or `unknown`.
    pub selection: &'a str,
    /// What is so: `installed`, `config-files`, `unpacked` and others.
    pub state: &'a str,
}

impl<'a> Package<'a> {
    fn parse(summary: &'a str) -> Option<Self> {
        let mut words = summary.split(' ');
        Some(Self {
            name: words.next()?,
            architecture: words.next()?,
            is_multiple: words.next()? == "same",
            version: words.next()?,
            selection: words.next()?,
            state: words.nth(1)?,
        })
    }

    pub fn is_foreign(&self, native: &str) -> bool {
        ![native, "all", ""].contains(&self.architecture)
    }

    /// With its architecture, if that is foreign. This tells packages apart.
    pub fn salt_name(&self, native: &str) -> String {
        self.qualified_if(self.is_foreign(native))
    }

    /// With its architecture wherever dpkg would print it.
    pub fn dpkg_name(&self, native: &str) -> String {
        self.qualified_if(self.is_multiple || self.is_foreign(native))
    }

    pub fn qualified_if(&self, qualified: bool) -> String {
        if qualified { format!("{}:{}", self.name, self.architecture) } else { self.name.into() }
    }

    /// Whether it fits one of dpkg's patterns, `name` or `name:architecture`.
    pub fn matches(&self, pattern: &str) -> bool {
        let (name, architecture) = pattern.split_once(':').unwrap_or((pattern, "*"));
        glob::matches(name, self.name) && glob::matches(architecture, self.architecture)
    }
}

/// A line for each package: some 50 bytes, where the status file has a thousand.
pub struct Database {
    /// The architecture of dpkg itself.
    pub native: String,
    summaries: String,
}

impl Database {
    /// Reuses the job's copy until the files change, whichever program changes them.
    pub fn load(sys: &Inspect) -> Result<Self> {
        let stamp = [STATUS, JOURNAL].map(|path| stamp(Path::new(path))).concat();
        if let Some(Value::List(cached)) = sys.lookup(Tree::Scratch, [CACHE_KEY])?
            && let Ok([Value::Str(old), Value::Str(native), Value::Str(summaries)]) =
                <[Value; 3]>::try_from(cached)
            && old == stamp
        {
            return Ok(Self { native, summaries });
        }
        let (mut records, mut native) = (Vec::new(), String::new());
        each_record(|package, record| {
            if package.name == "dpkg" && package.state != "not-installed" {
                package.architecture.clone_into(&mut native);
            }
            records.push(record.summary());
        })?;
        let identify = |line| Some((Package::parse(line)?.salt_name(&native), line));
        let latest: BTreeMap<_, _> =
            records.iter().map(String::as_str).filter_map(identify).collect();
        let summaries = latest.into_values().collect::<Vec<_>>().join("\n");
        sys.overlay(Tree::Scratch, map! { CACHE_KEY => list![stamp, &native, &summaries] })?;
        Ok(Self { native, summaries })
    }

    /// Drops the job's copy, since a file system's clock may be too coarse to show a change.
    pub fn forget(sys: &Inspect) -> Result<()> {
        sys.overlay(Tree::Scratch, map! { CACHE_KEY => () })
    }

    /// In the order of their names.
    pub fn packages(&self) -> impl Iterator<Item = Package<'_>> {
        self.summaries.lines().filter_map(Package::parse)
    }

    /// Drops an architecture that goes without saying.
    pub fn normalize<'a>(&self, name: &'a str) -> &'a str {
        match name.rsplit_once(':') {
            Some((bare, suffix)) if [self.native.as_str(), "all", "any"].contains(&suffix) => bare,
            _ => name,
        }
    }
}

fn stamp(path: &Path) -> String {
    let facts = fs::metadata(path).map(|at| (at.ino(), at.size(), at.ctime(), at.ctime_nsec()));
    format!("{:?}", facts.ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_records_whatever_their_descriptions_hold() {
        let text =
            b"Package: a\nStatus: hold ok installed\nDescription: caf\xe9\n Version: 9\n .\n\
            Version: 1\n\n\nPackage: broken\n\npackage: b\nStatus: purge ok not-installed";
        let mut found = Vec::new();
        let mut visit = |package: &Package, record: &Record| {
            let Package { name, version, selection, state, .. } = package;
            found.push([name, version, selection, state, record.field("Description")].join("|"));
        };
        read_records(&text[..], &mut visit).unwrap();
        let first = "a|1|hold|installed|caf\u{fffd}\n Version: 9\n .";
        assert_eq!(found, [first, "b||purge|not-installed|"]);
    }

    #[test]
    fn an_endless_record_is_refused() {
        let error = read_records(BufReader::new(io::repeat(b'x')), &mut |_, _| ()).unwrap_err();
        assert_eq!(error.to_string(), "a record has over 4194304 bytes");
    }
}
