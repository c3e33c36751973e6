//! Between text and bytes, in UTF-8, ASCII and Latin-1.

use crate::builtins::{Args, Builtin, unary};
use crate::error::{Result, fail};
use crate::limits;
use crate::value::Value;

struct Codec {
    /// The last character that a single-byte encoding has. UTF-8 has none.
    last: Option<u8>,
    errors: String,
}

impl Codec {
    fn of(args: Args) -> Result<Self> {
        let [encoding, errors] = args.bind(["encoding", "errors"])?;
        let name = encoding.text_or("utf-8")?;
        let last = match name.to_lowercase().replace(['-', '_'], "").as_str() {
            "utf8" => None,
            "ascii" | "usascii" => Some(0x7f),
            "latin1" | "iso88591" => Some(0xff),
            _ => fail!("unknown encoding: {}", &*name),
        };
        Ok(Self { last, errors: errors.text_or("strict")?.to_string() })
    }

    /// What stands for something that the encoding does not have.
    fn substitute<'a>(&self, replacement: &'a str) -> Result<&'a str> {
        match self.errors.as_str() {
            "ignore" => Ok(""),
            "replace" => Ok(replacement),
            _ => fail!("the text does not fit the encoding"),
        }
    }
}

/// `str.encode`.
pub fn encode(text: &str, args: Args) -> Result<Value> {
    let codec = Codec::of(args)?;
    let Some(last) = codec.last else { return Ok(text.as_bytes().into()) };
    let mut bytes = Vec::new();
    for c in text.chars() {
        match u8::try_from(c) {
            Ok(byte) if byte <= last => bytes.push(byte),
            _ => bytes.extend(codec.substitute("?")?.bytes()),
        }
    }
    Ok(bytes.as_slice().into())
}

fn decode(bytes: &[u8], codec: &Codec) -> Result<Value> {
    let mut text = limits::Buffer::default();
    if let Some(last) = codec.last {
        for &byte in bytes {
            if byte <= last {
                text.push_char(byte.into())
            } else {
                text.push(codec.substitute("\u{fffd}")?)
            }?;
        }
        return Ok(text.into());
    }
    for chunk in bytes.utf8_chunks() {
        text.push(chunk.valid())?;
        text.push(if chunk.invalid().is_empty() { "" } else { codec.substitute("\u{fffd}")? })?;
    }
    Ok(text.into())
}

fn bytes_of(value: &Value) -> &[u8] {
    if let Value::Bytes(bytes) = value { bytes } else { &[] }
}

pub fn bytes_method(name: &str) -> Option<Builtin> {
    Some(match name {
        "decode" => |_, this, args| decode(bytes_of(this), &Codec::of(args)?),
        "hex" => unary!(|this| {
            let mut digits = limits::Buffer::default();
            bytes_of(this).iter().try_for_each(|byte| digits.push(&format!("{byte:02x}")))?;
            digits
        }),
        _ => return None,
    })
}
