//! The frame guard, message decoding and the manifest reader.

use std::fs::File;
use std::io::Write;
use std::sync::Arc;

use pinch::readers::{Extent, Guard, GuardOutput, decode_content, decode_envelope, elf_section};
use pinch_sdk::{Value, abi, list, manifest, map, msgpack};
use rustix::fs::{MemfdFlags, memfd_create};

/// The first byte is the size of a read. What comes out must not depend on it, or be much more
/// than what went in.
pub fn frames(input: &[u8]) {
    let Some((cut, stream)) = input.split_first() else { return };
    let feed = |cut: usize| {
        let (mut guard, mut output) = (Guard::default(), GuardOutput::default());
        (stream.chunks(cut).try_for_each(|chunk| guard.feed(chunk, &mut output)), output)
    };
    let whole = feed(usize::MAX);
    assert_eq!(feed(usize::from(*cut) + 1), whole);
    assert!(whole.1.forward.len() <= 2 * stream.len());
}

pub fn frame_seeds() -> Vec<Vec<u8>> {
    let start = [&[7][..], &[0xff; 64], b"\x04\x06\x05READY"].concat();
    let long = [&[2][..], &4100_u64.to_be_bytes(), &[0; 4100]].concat();
    [&b"\x01\x00\x00\x03abc\x04\x09\x04PING\0\0hi"[..], &long]
        .map(|frames| [&start, frames].concat())
        .into()
}

/// What decodes must come back the same from being encoded.
pub fn messages(input: &[u8]) {
    let envelope = decode_envelope(input);
    let Ok(value) = decode_content(input) else { return assert!(envelope.is_err()) };
    let packed = msgpack::encode(&value);
    let again = decode_content(&packed).expect("what was encoded decodes");
    assert_eq!(msgpack::encode(&again), packed);
}

pub fn message_seeds() -> Vec<Vec<u8>> {
    let load =
        map! { "fun" => "test.arg", "arg" => list![1, -70_000, 0.5, (), true, map! { 1 => "é" }] };
    let envelope = map! { "enc" => "aes", "load" => Value::Bytes(vec![0xff; 40]) };
    vec![msgpack::encode(&load), msgpack::encode(&envelope), b"\xc7\x03\x4e\x01\x02\x03".into()]
}

/// Reads the input both as an object and as the manifest in one.
pub fn manifest(input: &[u8]) {
    let mut file = File::from(memfd_create("object", MemfdFlags::CLOEXEC).expect("a memfd"));
    file.write_all(input).expect("room in memory");
    let section = Extent::whole(Arc::new(file))
        .and_then(|object| elf_section(&object, ".pinch_manifest")?.read());
    assert!(section.as_ref().map_or(0, Vec::len) <= input.len());
    let Ok(read) = manifest::parse(section.as_deref().unwrap_or(input)) else { return };
    for entry in read.tables.iter().flat_map(|table| &table.entries) {
        assert!(entry.documentation().contains(&entry.doc));
    }
}

pub fn manifest_seeds() -> Vec<Vec<u8>> {
    let records = format!(
        "pinch-abi,{};doc,A module;program,sh;text,/a,b;table,functions,a,b;entry,f,,a.f,Does;\
         parameter,plain,x,1,What;table,grains,g;entry,c,,,;provides,os*;slow;",
        abi::VERSION
    );
    let records = records.replace(',', "\x1f").replace(';', "\x1e").into_bytes();
    vec![object_with(&records), records]
}

/// The least that passes for a 64-bit object of this machine.
fn object_with(manifest: &[u8]) -> Vec<u8> {
    const NAMES: &[u8] = b"\0.pinch_manifest\0";
    let mut object = vec![0; 64 * 3];
    let mut set =
        |offset: usize, bytes: &[u8]| object[offset..][..bytes.len()].copy_from_slice(bytes);
    set(0, b"\x7fELF\x02\x01");
    set(18, &[if cfg!(target_arch = "aarch64") { 183 } else { 62 }]);
    set(40, &[64]);
    set(60, &[2]);
    for (section, start, length) in
        [(64, 192, NAMES.len()), (128, 192 + NAMES.len(), manifest.len())]
    {
        set(section + 24, &start.to_le_bytes());
        set(section + 32, &length.to_le_bytes());
    }
    set(128, &[1]);
    [&object, NAMES, manifest].concat()
}
