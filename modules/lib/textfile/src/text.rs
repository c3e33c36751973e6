//! Any bytes as text, and back.

use std::ops::RangeInclusive;

/// The private characters that stand for bytes which are not UTF-8. None stands for ASCII.
const STAND_INS: RangeInclusive<char> = '\u{10ff80}'..='\u{10ffff}';

/// Text from which [`encode`] gives the same bytes back.
pub fn decode(bytes: &[u8]) -> String {
    let stand_in = |byte: &u8| char::from_u32(u32::from(*STAND_INS.start()) | u32::from(*byte));
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            if STAND_INS.contains(&character) {
                text.extend(character.to_string().as_bytes().iter().filter_map(stand_in));
            } else {
                text.push(character);
            }
        }
        text.extend(chunk.invalid().iter().filter_map(stand_in));
    }
    text
}

pub fn encode(text: &str) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len());
    for character in text.chars() {
        if STAND_INS.contains(&character) {
            bytes.push(character as u8);
        } else {
            bytes.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
        }
    }
    bytes
}

/// A carriage return stays with its line.
pub fn split_lines(bytes: &[u8]) -> Vec<String> {
    decode(bytes).split_terminator('\n').map(str::to_owned).collect()
}

pub fn join_lines(lines: &[String]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for line in lines {
        bytes.append(&mut encode(line));
        bytes.push(b'\n');
    }
    bytes
}

/// Salt's guess from the start of a file: a NUL, or over 30% that are not printable.
pub fn is_binary(head: &[u8]) -> bool {
    let is_utf8 = str::from_utf8(head).map_or_else(|error| error.error_len().is_none(), |_| true);
    let printable = |byte: u8| match byte {
        b' '..=b'~' | b'\n' | b'\r' | b'\t' | 0x0c | 0x08 => true,
        _ => byte >= 0x80 && is_utf8,
    };
    head.contains(&0) || head.iter().filter(|byte| !printable(**byte)).count() * 10 > head.len() * 3
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn lines_come_back_as_they_were() {
        let bytes = [b"caf\xe9\r\n\n\xf4\x8f".as_slice(), "é\u{10ffe9}\n".as_bytes()].concat();
        let lines = split_lines(&bytes);
        assert_eq!(lines.len(), 3);
        assert_eq!(join_lines(&lines), bytes);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_bytes_come_back(start: Vec<u8>, middle in "[aé\u{10ff7f}-\u{10ffff}]{0,4}", end: Vec<u8>) {
            let bytes = [start, middle.into(), end].concat();
            prop_assert_eq!(encode(&decode(&bytes)), bytes);
        }
    }
}
