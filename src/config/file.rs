//! Reads files that people type, in whatever way their editor saved them.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use pinch_sdk::fs::if_found;
use pinch_sdk::{Context, Error, Map, Result, Value, bail};
use pinch_yaml::TopKey;

const MAX_FILE_BYTES: usize = 4 << 20;

/// Reads a YAML mapping. `None` means that there is no such file; an empty file is an empty map.
pub fn read_yaml_file(path: &Path) -> Result<Option<Map>> {
    Ok(read_mapping(path)?.map(|(map, _)| map))
}

pub(super) fn read_mapping(path: &Path) -> Result<Option<(Map, Vec<TopKey>)>> {
    let Some(text) = read_text(path)? else { return Ok(None) };
    let document = pinch_yaml::load_document(&text).map_err(|error| {
        let line = text.lines().nth(error.line - 1).unwrap_or_default();
        Error::failed(format!("{}:{}: {}{}", path.display(), error.line, error.message, hint(line)))
    })?;
    match document.value {
        Value::Map(map) => Ok(Some((map, document.keys))),
        empty if !empty.is_truthy() => Ok(Some((Map::new(), Vec::new()))),
        other => {
            let is_filler =
                |line: &&str| matches!(line.trim().as_bytes(), [] | [b'#', ..] | b"---");
            let line = text.lines().take_while(is_filler).count() + 1;
            let (path, found) = (path.display(), other.type_name());
            bail!("{path}:{line}: expected lines of 'name: value', found a {found}")
        }
    }
}

/// Names the cause where the parser's words do not, and the eye cannot see it.
fn hint(line: &str) -> &'static str {
    if line.trim_start_matches(' ').starts_with('\t') {
        " (YAML does not allow tabs as indentation)"
    } else {
        ""
    }
}

/// The text of a UTF-8 file, or of a UTF-16 one that has a byte order mark, less that mark.
pub(super) fn read_text(path: &Path) -> Result<Option<String>> {
    let read = || {
        // Without blocking, in case it is a named pipe.
        let file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path)?;
        let mut bytes = Vec::new();
        file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes).map(|_| bytes)
    };
    let bytes = if_found(read()).with_context(|| format!("cannot read {}", path.display()))?;
    let Some(bytes) = bytes else { return Ok(None) };
    if bytes.len() > MAX_FILE_BYTES {
        bail!("{} is larger than {} MiB", path.display(), MAX_FILE_BYTES >> 20);
    }
    match decode(&bytes) {
        Ok(text) => Ok(Some(text.trim_start_matches('\u{feff}').to_owned())),
        Err(sound) => {
            let line = sound.matches('\n').count() + 1;
            bail!("{}:{line}: not valid text; save the file as UTF-8", path.display())
        }
    }
}

/// The error holds the text before the fault.
fn decode(bytes: &[u8]) -> Result<String, String> {
    let to_unit = match bytes {
        [0xff, 0xfe, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] => u16::from_be_bytes,
        _ => {
            let Some(chunk) = bytes.utf8_chunks().next() else { return Ok(String::new()) };
            let text = chunk.valid().to_owned();
            return if chunk.invalid().is_empty() { Ok(text) } else { Err(text) };
        }
    };
    let (pairs, odd_byte) = bytes.as_chunks();
    let mut text = String::new();
    for c in char::decode_utf16(pairs.iter().copied().map(to_unit)) {
        let Ok(c) = c else { return Err(text) };
        text.push(c);
    }
    if odd_byte.is_empty() { Ok(text) } else { Err(text) }
}
