//! Finds out how a tar archive is compressed, and streams it to the reader.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};

use flate2::bufread::GzDecoder;
use pinch_sdk::fs::which;
use pinch_sdk::prelude::*;
use pinch_sdk::process::split_words;

use super::tar::{self, Reader};
use super::{Archive, CHUNK};
use crate::entry::Sink;

const GZIP: &[u8] = b"\x1f\x8b";
/// How a file starts, the program that reads it, and Debian's package of that.
const PROGRAMS: [(&[u8], &str, &str); 5] = [
    (b"\xfd7zXZ\0", "xz", "xz-utils"),
    (b"\x5d\0\0", "xz", "xz-utils"),
    (b"\x28\xb5\x2f\xfd", "zstd", "zstd"),
    (b"\x50\x2a\x4d\x18", "zstd", "zstd"),
    (b"BZh", "bzip2", "bzip2"),
];

pub fn read_tar(sys: &Inspect, archive: &Archive, sink: &mut dyn Sink) -> Result<()> {
    let path = archive.path.display();
    let trouble = |error: io::Error| Error::failed(format!("cannot read {path}: {error}"));
    let mut file = BufReader::with_capacity(CHUNK, File::open(&archive.path).map_err(trouble)?);
    let length = file.get_ref().metadata().map_err(trouble)?.len();
    let start = file.fill_buf().map_err(trouble)?;
    let mut reader = Reader::new(sink);
    let mut chunk = vec![0; CHUNK];
    let mut pass_on = |from: &mut dyn Read, reader: &mut Reader| {
        sys.check_cancelled()?;
        let count = from.read(&mut chunk).map_err(trouble)?;
        reader.feed(&chunk[..count]).map(|()| count > 0)
    };

    if tar::starts_archive(start) {
        while pass_on(&mut file, &mut reader)? {
            let left = length.saturating_sub(file.stream_position().map_err(trouble)?);
            file.seek_relative(reader.skip(left) as i64).map_err(trouble)?;
        }
    } else if start.starts_with(GZIP) {
        // There may be several members, and zeros after them.
        while file.fill_buf().map_err(trouble)?.first() == GZIP.first() {
            let mut member = GzDecoder::new(&mut file);
            while pass_on(&mut member, &mut reader)? {}
        }
    } else {
        let command = decompressor(archive, start)?;
        sys.probe_streaming(command, |chunk| reader.feed(chunk))?.checked().map(drop)?;
    }
    reader.finish()
}

fn decompressor(archive: &Archive, start: &[u8]) -> Result<Command> {
    let path = archive.path.display();
    let given = split_words(archive.decompressor.as_deref().unwrap_or_default())?;
    if let Some((program, words)) = given.split_first() {
        return Ok(Command::new(program).args(words).arg(&archive.path));
    }
    let Some((_, program, package)) = PROGRAMS.iter().find(|known| start.starts_with(known.0))
    else {
        bail!("{path} is not a tar archive, plain or compressed with gzip, xz, zstd or bzip2");
    };
    if which(program).is_none() {
        bail!("Reading {path} takes the program {program}: install the package {package}");
    }
    // Without `-f`, zstd passes over a link.
    Ok(Command::new(program).args(["-dcf", "--"]).arg(&archive.path))
}
