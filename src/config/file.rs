//! Reads files that people type, in whatever way their editor saved them.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use pinch_sdk::fs::if_found;
use pinch_sdk::{Context, Error, Map, Result, Value, bail};
use pinch_yaml::TopKey;

const MAX_FILE_BYTES: usize = 4 << 20;
const ODD_SPACE: &str = "a no-break or other special space is here; retype it as a plain one";

/// Reads a YAML mapping. `None` means that there is no such file; an empty file is an empty map.
pub fn read_yaml_file(path: &Path) -> Result<Option<Map>> {
    Ok(read_mapping(path)?.map(|(map, _)| map))
}

pub(super) fn read_mapping(path: &Path) -> Result<Option<(Map, Vec<TopKey>)>> {
    let Some(text) = read_text(path)? else { return Ok(None) };
    parse_mapping(&text).map(Some).map_err(|(line, message)| {
        Error::failed(match line_with_odd_space(&text, line) {
            Some(odd) => format!("{}:{odd}: {ODD_SPACE}", path.display()),
            None => format!("{}:{line}: {message}", path.display()),
        })
    })
}

/// The error is a line number and a message.
fn parse_mapping(text: &str) -> Result<(Map, Vec<TopKey>), (usize, String)> {
    let document = pinch_yaml::load_document(text).map_err(|error| {
        let line = text.lines().nth(error.line - 1).unwrap_or_default();
        (error.line, error.message + hint(line))
    })?;
    let is_odd = |top: &&TopKey| top.key.as_str().is_some_and(|key| key.starts_with(is_odd_space));
    if let Some(top) = document.keys.iter().find(is_odd) {
        return Err((top.line, ODD_SPACE.into()));
    }
    match document.value {
        Value::Map(map) => Ok((map, document.keys)),
        empty if !empty.is_truthy() => Ok((Map::new(), Vec::new())),
        other => {
            let is_filler =
                |line: &&str| matches!(line.trim().as_bytes(), [] | [b'#', ..] | b"---");
            let line = text.lines().take_while(is_filler).count() + 1;
            Err((line, format!("expected lines of 'name: value', found a {}", other.type_name())))
        }
    }
}

/// Names the cause where the parser's words do not, and the eye cannot see it.
fn hint(line: &str) -> &'static str {
    match line.trim_start_matches(' ') {
        rest if rest.starts_with('\t') => " (YAML does not allow tabs as indentation)",
        rest if rest.starts_with("```") => " (take out the lines of backquotes)",
        rest if rest.contains("{{") || rest.contains("{%") => " (this file is not a template)",
        _ => "",
    }
}

/// Text copied from a web page has spaces that YAML takes for letters.
fn is_odd_space(c: char) -> bool {
    c.is_whitespace() && !c.is_ascii()
}

/// Looks for an odd space in the indentation, or after the key or dash, of the line where the
/// parser stopped and of the one before, which it took to go on there.
fn line_with_odd_space(text: &str, stop: usize) -> Option<usize> {
    let is_odd = |line: &str| {
        let line = line.trim_start_matches([' ', '-']);
        let after_key = line.split_once(':').map_or("", |(_, rest)| rest);
        !line.starts_with('#')
            && (line.starts_with(is_odd_space) || after_key.starts_with(is_odd_space))
    };
    let mut near = (1..=stop).zip(text.lines()).skip(stop.saturating_sub(2));
    near.find(|(_, line)| is_odd(line)).map(|(number, _)| number)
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
