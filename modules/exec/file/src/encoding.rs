//! The `encoding` in which a state writes its text.

use pinch_sdk::prelude::*;

#[derive(ArgumentGroup)]
pub struct Encoding {
    /// UTF-8, UTF-16, Latin-1 or ASCII.
    #[arg(keyword)]
    encoding: Option<String>,
    /// `strict`, `ignore` or `replace`.
    #[arg(keyword, default = "strict")]
    encoding_errors: String,
}

/// Python overlooks case and punctuation in these names.
pub fn plain_name(encoding: &str) -> String {
    encoding.to_ascii_lowercase().replace(['-', '_', ' '], "")
}

impl Encoding {
    pub fn is_given(&self) -> bool {
        self.encoding.is_some()
    }

    pub fn encode(&self, text: String) -> Result<Vec<u8>> {
        let Some(name) = &self.encoding else { return Ok(text.into()) };
        let units = text.encode_utf16();
        match plain_name(name).as_str() {
            "utf8" => Ok(text.into()),
            "utf8sig" => Ok(format!("\u{feff}{text}").into()),
            "utf16" => Ok([0xfeff].into_iter().chain(units).flat_map(u16::to_le_bytes).collect()),
            "utf16le" => Ok(units.flat_map(u16::to_le_bytes).collect()),
            "utf16be" => Ok(units.flat_map(u16::to_be_bytes).collect()),
            "latin1" | "iso88591" => self.narrow(name, &text, 0xff),
            "ascii" | "usascii" => self.narrow(name, &text, 0x7f),
            _ => bail!("Pinch does not support the encoding '{name}'"),
        }
    }

    fn narrow(&self, name: &str, text: &str, highest: u8) -> Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(text.len());
        for (position, character) in text.chars().enumerate() {
            let byte = u8::try_from(character).ok().filter(|byte| *byte <= highest);
            match (byte, self.encoding_errors.as_str()) {
                (Some(byte), _) => bytes.push(byte),
                (None, "replace") => bytes.push(b'?'),
                (None, "ignore") => {}
                (None, "strict") => {
                    bail!("'{name}' cannot encode the character in position {position}")
                }
                (None, other) => bail!("Pinch does not support encoding_errors '{other}'"),
            }
        }
        Ok(bytes)
    }
}
