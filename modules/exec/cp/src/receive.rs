//! The minion's half of `salt-cp`.

use std::fs::OpenOptions;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use base64ct::{Base64, Encoding};
use flate2::bufread::MultiGzDecoder;
use pinch_sdk::prelude::*;

use crate::write;

/// The most that one chunk may unpack to. `salt-cp` sends 64 KiB unless told otherwise.
const MAX_CHUNK: usize = 16 << 20;

/// Writes the files that `salt-cp` sends, and says of each whether that worked.
#[function(example = "cp.recv '{motd: Hello}' /etc/motd")]
pub fn recv(sys: &Modify, files: Map, dest: PathBuf) -> Result<Value> {
    let mut written = Map::new();
    for (source, content) in files {
        let path = match source.parse::<PathBuf>()?.file_name() {
            Some(name) if dest.is_dir() => dest.join(name),
            _ if write::has_folder(&dest, false)? => dest.clone(),
            Some(name) if dest.ends_with(name) => dest.clone(),
            _ => return Ok("Destination unavailable".into()),
        };
        let content = content.as_bytes().ok_or_else(|| content.mismatch("text"))?;
        let outcome = write::replace(sys, &path, content, None);
        written.insert(path, outcome.inspect_err(|error| sys.warn(error.to_string())).is_ok());
    }
    Ok(written.into())
}

/// Writes one chunk of `salt-cp --chunked`. Returns `True`, or what went wrong.
#[function(example = "cp.recv_chunked /etc/motd SGVsbG8= compressed=False")]
pub fn recv_chunked(
    sys: &Modify,
    dest: PathBuf,
    /// In base64. `None` makes a folder.
    chunk: Value,
    #[arg(default = false)] append: bool,
    #[arg(default = true)] compressed: bool,
    mode: Option<u32>,
) -> Value {
    let outcome = match chunk {
        Value::Null if dest.is_file() => return "Path exists and is a file".into(),
        Value::Null => write::make_folders(&dest, write::FOLDER),
        chunk => unpack(&chunk, compressed).and_then(|content| {
            if append {
                return add_to(&dest, &content);
            }
            write::has_folder(&dest, true)?;
            write::replace(sys, &dest, content.as_slice(), mode)
        }),
    };
    outcome.map_or_else(
        |error| {
            sys.set_retcode(1);
            error.message.into()
        },
        |()| true.into(),
    )
}

fn unpack(chunk: &Value, compressed: bool) -> Result<Vec<u8>> {
    let mut text = chunk.as_bytes().ok_or_else(|| chunk.mismatch("base64"))?.to_vec();
    text.retain(|byte| !byte.is_ascii_whitespace());
    let packed = Base64::decode_in_place(&mut text).context("the chunk is not base64")?;
    if !compressed || packed.is_empty() {
        return Ok(packed.to_vec());
    }
    let mut content = Vec::new();
    let mut unpacked = MultiGzDecoder::new(packed).take(MAX_CHUNK as u64 + 1);
    if unpacked.read_to_end(&mut content).context("the chunk is not gzip")? > MAX_CHUNK {
        bail!("the chunk unpacks to more than {MAX_CHUNK} bytes");
    }
    Ok(content)
}

/// A file that has lost its beginning is not started again.
fn add_to(dest: &Path, content: &[u8]) -> Result<()> {
    let add = || {
        let mut file = OpenOptions::new().append(true).open(dest)?;
        file.write_all(content)?;
        file.sync_data()
    };
    add().with_context(|| format!("cannot append to {}", dest.display()))
}
