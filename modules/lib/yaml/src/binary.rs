//! The base64 of `!!binary`, which is more lenient than the usual crates allow.

const ALPHABET: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/// Needs no padding, and skips white space and any other ASCII outside the alphabet.
pub fn decode(text: &str) -> Option<Vec<u8>> {
    let digit = |byte| ALPHABET.iter().position(|letter| *letter == byte);
    let (text, padding) = text.split_once('=').unwrap_or((text, ""));
    let mut bytes = Vec::with_capacity(text.len() / 4 * 3);
    let (mut pending, mut bits) = (0usize, 0);
    for digit in text.bytes().filter_map(digit) {
        (pending, bits) = (pending << 6 | digit, bits + 6);
        if bits >= 8 {
            bits -= 8;
            bytes.push((pending >> bits) as u8);
        }
    }
    // Six bits left over are a digit that belongs to no byte.
    let is_whole = bits != 6 && padding.bytes().all(|byte| digit(byte).is_none());
    (text.is_ascii() && is_whole).then_some(bytes)
}

/// Padded, in lines of 76 characters that each end with a line break.
pub fn encode(bytes: &[u8]) -> String {
    let mut text = String::new();
    for line in bytes.chunks(57) {
        for group in line.chunks(3) {
            let byte = |index: usize| usize::from(group.get(index).copied().unwrap_or(0));
            let bits = byte(0) << 16 | byte(1) << 8 | byte(2);
            text.extend((0..4).map(|place| match ALPHABET[bits >> (18 - 6 * place) & 63] {
                _ if place > group.len() => '=',
                letter => char::from(letter),
            }));
        }
        text.push('\n');
    }
    text
}
