//! Parses tar archives, in the ustar, GNU and pax dialects, from chunks of any size.

use pinch_sdk::prelude::*;

use crate::entry::{Entry, Kind, Owner, Sink, shown};

const BLOCK: usize = 512;
/// The most that a long name or a pax header may take.
const EXTENSION_LIMIT: u64 = 1 << 20;
const KEYS: [&str; 9] =
    ["path", "linkpath", "size", "uid", "gid", "uname", "gname", "mtime", "GNU.sparse.name"];

#[derive(Clone, Copy)]
enum State {
    Header,
    Extension {
        kind: u8,
        size: usize,
    },
    /// More of the map of a sparse file, before its content.
    SparseMap {
        size: u64,
    },
    Content {
        left: u64,
        padding: u64,
        is_wanted: bool,
    },
    Padding {
        left: u64,
    },
    End,
}

/// What extensions say in place of the header's fields, in the order of `KEYS`.
#[derive(Default, Clone)]
struct Overrides {
    values: [Option<Vec<u8>>; KEYS.len()],
    is_sparse: bool,
}

impl Overrides {
    fn get(&self, key: &str) -> Option<&[u8]> {
        self.values[KEYS.iter().position(|known| *known == key)?].as_deref()
    }

    fn set(&mut self, key: &str, value: &[u8]) {
        self.is_sparse |= key.starts_with("GNU.sparse.");
        if let Some(place) = KEYS.iter().position(|known| *known == key) {
            self.values[place] = Some(until_nul(value).to_vec());
        }
    }

    /// Reads records of the form `LENGTH KEY=VALUE\n`.
    fn read_pax(&mut self, mut records: &[u8]) -> Option<()> {
        while records.first().is_some_and(|byte| *byte != 0) {
            let space = records.iter().position(|byte| *byte == b' ')?;
            let length = str::from_utf8(&records[..space]).ok()?.parse().ok()?;
            let (record, rest) = records.split_at_checked(length)?;
            let pair = record.get(space + 1..)?.strip_suffix(b"\n")?;
            let equals = pair.iter().position(|byte| *byte == b'=')?;
            self.set(&shown(&pair[..equals]), &pair[equals + 1..]);
            records = rest;
        }
        Some(())
    }
}

pub struct Reader<'a> {
    sink: &'a mut dyn Sink,
    state: State,
    gathered: Vec<u8>,
    for_all: Overrides,
    for_next: Overrides,
    /// How many bytes have gone by.
    offset: u64,
}

impl<'a> Reader<'a> {
    pub fn new(sink: &'a mut dyn Sink) -> Self {
        let (for_all, for_next) = Default::default();
        Self { sink, state: State::Header, gathered: Vec::new(), for_all, for_next, offset: 0 }
    }

    pub fn feed(&mut self, mut chunk: &[u8]) -> Result<()> {
        while !chunk.is_empty() {
            let needed = match self.state {
                State::Header | State::SparseMap { .. } => (BLOCK - self.gathered.len()) as u64,
                State::Extension { size, .. } => (size - self.gathered.len()) as u64,
                State::Content { left, .. } | State::Padding { left } => left,
                State::End => return Ok(()),
            };
            let (part, rest) = chunk.split_at(needed.min(chunk.len() as u64) as usize);
            chunk = rest;
            self.offset += part.len() as u64;
            match &mut self.state {
                State::Content { left, is_wanted: true, .. } => {
                    *left -= part.len() as u64;
                    self.sink.write(part)?;
                }
                State::Content { left, .. } | State::Padding { left } => *left -= part.len() as u64,
                _ => self.gathered.extend_from_slice(part),
            }
            if part.len() as u64 == needed {
                self.state = self.advance()?;
            }
        }
        Ok(())
    }

    /// Passes over up to `most` bytes that nobody wants, and returns how many.
    pub fn skip(&mut self, most: u64) -> u64 {
        let State::Content { left, is_wanted: false, .. } = &mut self.state else { return 0 };
        let skipped = most.min(*left - 1);
        *left -= skipped;
        self.offset += skipped;
        skipped
    }

    pub fn finish(self) -> Result<()> {
        match self.state {
            State::End => Ok(()),
            State::Header if self.gathered.is_empty() && self.offset > 0 => Ok(()),
            _ => bail!("The tar archive is cut short after {} bytes", self.offset),
        }
    }

    /// Acts on the piece that has just become whole.
    fn advance(&mut self) -> Result<State> {
        let gathered = std::mem::take(&mut self.gathered);
        match self.state {
            State::Header if gathered.iter().all(|byte| *byte == 0) => Ok(State::End),
            State::Header => self.header(&gathered),
            State::Extension { kind, size } => {
                match kind {
                    b'L' => self.for_next.set("path", &gathered),
                    b'K' => self.for_next.set("linkpath", &gathered),
                    _ => {
                        if kind == b'g' {
                            self.for_all.read_pax(&gathered);
                        }
                        self.for_next.read_pax(&gathered).ok_or_else(|| self.damaged())?;
                    }
                }
                Ok(padded(padding(size as u64)))
            }
            State::SparseMap { size } if gathered[504] != 0 => Ok(State::SparseMap { size }),
            State::SparseMap { size } => self.content(size, false),
            State::Content { padding, is_wanted, .. } => {
                if is_wanted {
                    self.sink.end()?;
                }
                Ok(padded(padding))
            }
            State::Padding { .. } | State::End => Ok(State::Header),
        }
    }

    fn header(&mut self, block: &[u8]) -> Result<State> {
        let size = number(&block[124..136]).and_then(|size| u64::try_from(size).ok());
        let size = size.filter(|_| is_header(block)).ok_or_else(|| self.damaged())?;
        if let kind @ (b'L' | b'K' | b'x' | b'X' | b'g') = block[156] {
            return match size {
                0 => Ok(State::Header),
                1..=EXTENSION_LIMIT => Ok(State::Extension { kind, size: size as usize }),
                _ => bail!("A header of the tar archive is larger than 1 MiB"),
            };
        }
        let overrides = std::mem::replace(&mut self.for_next, self.for_all.clone());
        let (entry, size) = describe(block, &overrides).ok_or_else(|| self.damaged())?;
        // A volume's label is no file.
        let is_wanted = block[156] != b'V' && self.sink.begin(entry)?;
        if block[156] == b'S' && block[482] != 0 {
            return Ok(State::SparseMap { size });
        }
        self.content(size, is_wanted)
    }

    fn content(&mut self, size: u64, is_wanted: bool) -> Result<State> {
        self.state = State::Content { left: size, padding: padding(size), is_wanted };
        if size == 0 { self.advance() } else { Ok(self.state) }
    }

    fn damaged(&self) -> Error {
        Error::failed(format!("The tar archive has a damaged header before byte {}", self.offset))
    }
}

/// The entry, and the size of what follows its header.
fn describe(block: &[u8], overrides: &Overrides) -> Option<(Entry, u64)> {
    let text = |key, field| overrides.get(key).unwrap_or(until_nul(&block[field])).to_vec();
    let count = |key, field| match overrides.get(key) {
        Some(digits) => str::from_utf8(digits).ok()?.split('.').next()?.parse().ok(),
        None => number(&block[field]),
    };
    let mut name = until_nul(&block[..100]).to_vec();
    let prefix = until_nul(&block[345..500]);
    if let Some(whole) = overrides.get("GNU.sparse.name").or(overrides.get("path")) {
        name = whole.to_vec();
    } else if &block[257..263] == b"ustar\0" && !prefix.is_empty() {
        name = [prefix, b"/", &name].concat();
    }
    let mut size = u64::try_from(count("size", 124..136)?).ok()?;
    let kind = match block[156] {
        b'1' => Kind::HardLink(text("linkpath", 157..257)),
        b'2' => Kind::Symlink(text("linkpath", 157..257)),
        b'5' | b'D' => Kind::Folder,
        b'3' | b'4' | b'6' | b'S' => Kind::Special,
        _ if overrides.is_sparse => Kind::Special,
        _ if name.ends_with(b"/") => Kind::Folder,
        _ => Kind::File,
    };
    if matches!(block[156], b'1'..=b'6') {
        size = 0;
    }
    while name.len() > 1 && name.ends_with(b"/") {
        name.pop();
    }
    let owner = Owner {
        user: shown(&text("uname", 265..297)),
        group: shown(&text("gname", 297..329)),
        ids: (count("uid", 108..116)? as u32, count("gid", 116..124)? as u32),
    };
    let mode = Some(number(&block[100..108])? as u32 & 0o7777);
    Some((Entry { name, kind, mode, owner: Some(owner), modified: count("mtime", 136..148) }, size))
}

/// Whether a file that starts so is a tar archive without compression.
pub fn starts_archive(start: &[u8]) -> bool {
    start.get(..BLOCK).is_some_and(|block| is_header(block) || block.iter().all(|byte| *byte == 0))
}

fn is_header(block: &[u8]) -> bool {
    let summed = || block[..148].iter().chain(b"        ").chain(&block[156..]);
    // Some old programs summed signed bytes.
    let signed = summed().map(|byte| i64::from(*byte as i8)).sum();
    let unsigned = summed().map(|byte| i64::from(*byte)).sum();
    number(&block[148..156]).is_some_and(|sum| sum == unsigned || sum == signed)
}

/// Octal digits, or binary after a first byte that says so.
fn number(field: &[u8]) -> Option<i64> {
    if let [first @ (0x80 | 0xff), rest @ ..] = field {
        let sign = if *first == 0xff { -1 } else { 0 };
        let push = |sum: i64, byte: &u8| sum.checked_mul(256)?.checked_add((*byte).into());
        return rest.iter().try_fold(sign, push);
    }
    match str::from_utf8(until_nul(field)).ok()?.trim() {
        "" => Some(0),
        digits => i64::from_str_radix(digits, 8).ok(),
    }
}

fn until_nul(field: &[u8]) -> &[u8] {
    field.split(|byte| *byte == 0).next().unwrap_or_default()
}

fn padding(size: u64) -> u64 {
    size.wrapping_neg() % BLOCK as u64
}

fn padded(left: u64) -> State {
    if left == 0 { State::Header } else { State::Padding { left } }
}
