//! Reads zip archives: stored or deflated, with ZIP64 and the traditional cipher.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::Path;

use flate2::Crc;
use flate2::read::DeflateDecoder;
use pinch_sdk::prelude::*;

use super::{Archive, CHUNK};
use crate::entry::{Entry, Kind, Sink, shown};

const LINK_LIMIT: u64 = 4096;
/// Stands in a field whose number is in the ZIP64 extension.
const OVERFLOWED: u64 = 0xffff_ffff;
/// The upper half of the code page that names are in when they are not UTF-8.
const CP437: &str = "ÇüéâäàåçêëèïîìÄÅÉæÆôöòûùÿÖÜ¢£¥₧ƒáíóúñÑªº¿⌐¬½¼¡«»░▒▓│┤╡╢╖╕╣║╗╝╜╛┐\
                     └┴┬├─┼╞╟╚╔╩╦╠═╬╧╨╤╥╙╘╒╓╫╪┘┌█▄▌▐▀αßΓπΣσµτΦΘΩδ∞φε∩≡±≥≤⌠⌡÷≈°∙·√ⁿ²■\u{a0}";

/// What the central directory says of an entry.
struct Member {
    name: Vec<u8>,
    is_encrypted: bool,
    /// The last byte of the cipher's header, if the password is right.
    password_check: u8,
    method: u64,
    crc: u32,
    size: u64,
    packed_size: u64,
    offset: u64,
    mode: u32,
}

struct Directory {
    reader: BufReader<File>,
    left: u64,
    /// The length of what comes before the archive, as in one that extracts itself.
    shift: u64,
}

pub fn is_encrypted(path: &Path) -> Result<bool> {
    let mut directory = Directory::open(path)?;
    while let Some(member) = directory.next()? {
        if member.is_encrypted {
            return Ok(true);
        }
    }
    Ok(false)
}

pub fn read(
    sys: &Inspect,
    archive: &Archive,
    sink: &mut dyn Sink,
    only_listing: bool,
) -> Result<()> {
    let mut directory = Directory::open(&archive.path)?;
    let file = File::open(&archive.path).context("cannot open the archive")?;
    while let Some(member) = directory.next()? {
        let password = archive.password.as_deref();
        let kind = match member.mode & 0o170_000 {
            0o120_000 => {
                let mut target = Vec::new();
                if member.size > LINK_LIMIT {
                    bail!("The link '{}' is too long", shown(&member.name));
                }
                if !only_listing {
                    member.copy(sys, &file, password, &mut |chunk| {
                        target.extend_from_slice(chunk);
                        Ok(())
                    })?;
                }
                Kind::Symlink(target)
            }
            kind if kind == 0o040_000 || member.name.ends_with(b"/") => Kind::Folder,
            _ => Kind::File,
        };
        let mode = (member.mode != 0).then_some(member.mode & 0o7777);
        if sink.begin(Entry {
            name: member.name.clone(),
            kind,
            mode,
            owner: None,
            modified: None,
        })? {
            member.copy(sys, &file, password, &mut |chunk| sink.write(chunk))?;
            sink.end()?;
        }
    }
    Ok(())
}

impl Directory {
    fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
        Self::find(file)
            .ok_or_else(|| Error::failed(format!("{} is not a ZIP file", path.display())))
    }

    fn find(mut file: File) -> Option<Self> {
        const END: usize = 22;
        const END_64: usize = 56 + 20;
        // The record at the end may be followed by a comment.
        let length = file.metadata().ok()?.len();
        let mut tail = vec![0; length.min((END_64 + END + 0xffff) as u64) as usize];
        let tail_start = length - tail.len() as u64;
        file.read_exact_at(&mut tail, tail_start).ok()?;
        let mut end = tail.windows(END).rposition(|record| record.starts_with(b"PK\x05\x06"))?;
        let (mut size, mut offset) = (number(&tail, end + 12, 4), number(&tail, end + 16, 4));
        if end >= END_64 && tail[end - END_64..].starts_with(b"PK\x06\x06") {
            end -= END_64;
            (size, offset) = (number(&tail, end + 40, 8), number(&tail, end + 48, 8));
        }
        let start = (tail_start + end as u64).checked_sub(size)?;
        file.seek(SeekFrom::Start(start)).ok()?;
        Some(Self { reader: BufReader::new(file), left: size, shift: start.checked_sub(offset)? })
    }

    fn next(&mut self) -> Result<Option<Member>> {
        if self.left == 0 {
            return Ok(None);
        }
        self.member().map(Some).ok_or_else(|| Error::failed("The zip archive's index is damaged"))
    }

    fn take(&mut self, count: u64) -> Option<Vec<u8>> {
        self.left = self.left.checked_sub(count)?;
        let mut bytes = vec![0; count as usize];
        self.reader.read_exact(&mut bytes).ok().map(|()| bytes)
    }

    fn member(&mut self) -> Option<Member> {
        let header = self.take(46).filter(|header| header.starts_with(b"PK\x01\x02"))?;
        let field = |at, width| number(&header, at, width);
        let (name, extensions) = (self.take(field(28, 2))?, self.take(field(30, 2))?);
        self.take(field(32, 2))?;

        let mut numbers = [field(24, 4), field(20, 4), field(42, 4)];
        let mut rest = &extensions[..];
        while rest.len() >= 4 {
            let (content, later) = rest[4..].split_at_checked(number(rest, 2, 2) as usize)?;
            if number(rest, 0, 2) == 1 {
                let overflowed = numbers.iter_mut().filter(|short| **short == OVERFLOWED);
                for (short, long) in overflowed.zip(content.chunks_exact(8)) {
                    *short = number(long, 0, 8);
                }
            }
            rest = later;
        }
        let [size, packed_size, offset] = numbers;
        let has_trailer = header[8] & 8 != 0;
        Some(Member {
            name: decode(name),
            is_encrypted: header[8] & 1 != 0,
            password_check: header[if has_trailer { 13 } else { 19 }],
            method: field(10, 2),
            crc: field(16, 4) as u32,
            size,
            packed_size,
            offset: offset.checked_add(self.shift)?,
            mode: field(40, 2) as u32,
        })
    }
}

impl Member {
    fn copy(
        &self,
        sys: &Inspect,
        file: &File,
        password: Option<&str>,
        write: &mut dyn FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let unreadable = || format!("Cannot read '{}' from the zip archive", shown(&self.name));
        let mut content = self.open(file, password).with_context(unreadable)?;
        let (mut crc, mut left) = (Crc::new(), self.size);
        let mut chunk = vec![0; left.min(CHUNK as u64) as usize];
        while left > 0 {
            sys.check_cancelled()?;
            let part = &mut chunk[..left.min(CHUNK as u64) as usize];
            content.read_exact(part).with_context(unreadable)?;
            crc.update(part);
            left -= part.len() as u64;
            write(part)?;
        }
        if crc.sum() != self.crc {
            bail!("{}: its checksum is wrong", unreadable());
        }
        Ok(())
    }

    fn open<'a>(
        &self,
        mut file: &'a File,
        password: Option<&str>,
    ) -> io::Result<Box<dyn Read + 'a>> {
        if !matches!(self.method, 0 | 8) {
            let advice = "only stored and deflated entries can be read without the unzip program";
            return Err(io::Error::other(format!("it uses method {}, and {advice}", self.method)));
        }
        let mut header = [0; 30];
        file.read_exact_at(&mut header, self.offset)?;
        let start = self.offset + 30 + number(&header, 26, 2) + number(&header, 28, 2);
        file.seek(SeekFrom::Start(start))?;
        let mut packed = Packed { file: file.take(self.packed_size), cipher: None };
        if self.is_encrypted {
            let password = password.ok_or_else(|| io::Error::other("it needs a password"))?;
            packed.cipher = Some(Cipher::new(password));
            let mut header = [0; 12];
            packed.read_exact(&mut header)?;
            if header[11] != self.password_check {
                return Err(io::Error::other("the password is wrong"));
            }
        }
        Ok(if self.method == 0 { Box::new(packed) } else { Box::new(DeflateDecoder::new(packed)) })
    }
}

struct Packed<'a> {
    file: io::Take<&'a File>,
    cipher: Option<Cipher>,
}

impl Read for Packed<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        if let Some(cipher) = &mut self.cipher {
            buffer[..count].iter_mut().for_each(|byte| *byte = cipher.decrypt(*byte));
        }
        Ok(count)
    }
}

/// The three keys of PKWARE's traditional cipher.
struct Cipher([u32; 3]);

impl Cipher {
    fn new(password: &str) -> Self {
        let mut cipher = Self([0x1234_5678, 0x2345_6789, 0x3456_7890]);
        password.bytes().for_each(|byte| cipher.absorb(byte));
        cipher
    }

    fn absorb(&mut self, byte: u8) {
        let crc = |sum: u32, byte: u32| {
            (0..8).fold(sum ^ byte, |sum, _| (sum >> 1) ^ ((sum & 1) * 0xedb8_8320))
        };
        let [first, second, third] = &mut self.0;
        *first = crc(*first, byte.into());
        *second = second.wrapping_add(*first & 0xff).wrapping_mul(134_775_813).wrapping_add(1);
        *third = crc(*third, *second >> 24);
    }

    fn decrypt(&mut self, byte: u8) -> u8 {
        let key = self.0[2] | 2;
        let plain = byte ^ (key.wrapping_mul(key ^ 1) >> 8) as u8;
        self.absorb(plain);
        plain
    }
}

fn number(bytes: &[u8], at: usize, width: usize) -> u64 {
    bytes[at..at + width].iter().rev().fold(0, |sum, byte| sum << 8 | u64::from(*byte))
}

/// Many programs write UTF-8 without saying so.
fn decode(name: Vec<u8>) -> Vec<u8> {
    if str::from_utf8(&name).is_ok() {
        return name;
    }
    let character = |byte: u8| match byte.checked_sub(128) {
        Some(place) => CP437.chars().nth(place.into()).unwrap_or('?'),
        None => byte.into(),
    };
    name.into_iter().map(character).collect::<String>().into_bytes()
}
