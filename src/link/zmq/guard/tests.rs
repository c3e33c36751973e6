use proptest::prelude::*;

use super::*;
use crate::link::testing::seeded;

const READY: &[u8] = b"\x04\x06\x05READY";

fn frame(flags: u8, body: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    write_header(&mut bytes, flags, body.len());
    [&bytes, body].concat()
}

fn long_header(flags: u8, length: u64) -> Vec<u8> {
    [&[flags | LONG][..], &length.to_be_bytes()].concat()
}

/// Feeds a greeting and then `stream`, in reads of `cut` bytes. The output omits the greeting.
fn feed(stream: &[&[u8]], cut: usize) -> (Result<()>, Output) {
    let (mut guard, mut output) = (Guard::default(), Output::default());
    let bytes = [&[0xff; GREETING_BYTES][..], &stream.concat()].concat();
    let verdict = bytes.chunks(cut).try_for_each(|chunk| guard.feed(chunk, &mut output));
    output.forward.drain(..GREETING_BYTES);
    (verdict, output)
}

#[track_caller]
fn assert_refused(stream: &[&[u8]], reason: &str) {
    let error = feed(stream, usize::MAX).0.unwrap_err();
    assert!(error.message.contains(reason), "{error}");
}

/// The frames that the crate would read, the last perhaps cut short.
fn frames(mut bytes: &[u8]) -> Vec<(Header, &[u8])> {
    let mut frames = Vec::new();
    while let Some(&flags) = bytes.first() {
        let (header, rest) = bytes.split_at(Header::size(flags));
        let header = Header::parse(header).unwrap();
        let (body, rest) = rest.split_at(rest.len().min(header.length as usize));
        frames.push((header, body));
        bytes = rest;
    }
    frames
}

#[test]
fn a_ping_is_answered_and_kept_from_the_crate() {
    let pong = frame(COMMAND, b"\x04PONG");
    let (verdict, output) = feed(&[READY, &pong, &frame(COMMAND, b"\x04PING\x01\x2cabc")], 1);
    assert_eq!(verdict, Ok(()));
    assert_eq!(
        output,
        Output { forward: READY.into(), pong: Some(frame(COMMAND, b"\x04PONGabc")) }
    );
    assert_eq!(feed(&[READY, PING], 1).1.pong, Some(pong));
}

#[test]
fn sizes_are_refused_from_the_header_alone() {
    assert_eq!(feed(&[READY, &long_header(0, MAX_MESSAGE_BYTES)], 1).0, Ok(()));
    for length in [MAX_MESSAGE_BYTES + 1, 1 << 32, 1 << 40, u64::MAX] {
        assert_refused(&[READY, &long_header(0, length)], "16 MiB");
        assert_refused(&[&long_header(COMMAND, length)], "over 1024 bytes");
    }
    assert_refused(&[READY, &frame(MORE, b"x"), &long_header(0, MAX_MESSAGE_BYTES)], "16 MiB");
    assert_refused(&[READY, &frame(MORE, b"").repeat(3)], "more than 2 frames");
}

#[test]
fn the_handshake_comes_first() {
    assert_refused(&[&frame(0, b"data")], "before the ZeroMQ handshake");
    assert_refused(&[&frame(COMMAND, b"\x05ERROR\x00")], "refused");
    assert!(Guard::default().feed(b"SSH-2.0", &mut Output::default()).is_err());
}

fn body() -> impl Strategy<Value = Vec<u8>> {
    let edges = [0, 255, 256, PIECE - 1, PIECE, PIECE + 1, 2 * PIECE];
    let length = prop_oneof![prop::sample::select(edges.to_vec()), 0..3 * PIECE];
    length.prop_map(|length| (0..length).map(|at| (at % 251) as u8).collect())
}

/// Mostly well-formed, since random bytes rarely get past the first header.
fn hostile_part() -> impl Strategy<Value = Vec<u8>> {
    prop_oneof![
        any::<Vec<u8>>(),
        (0..8_u8, any::<u64>(), 0..64).prop_map(|(flags, n, shift)| long_header(flags, n >> shift)),
        (prop::sample::select(vec![0, MORE, COMMAND]), body()).prop_map(|(f, b)| frame(f, &b)),
        Just(PING.to_vec()),
        Just(READY.to_vec()),
    ]
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn messages_arrive_whole_however_they_are_cut(
        messages in prop::collection::vec(prop::collection::vec(body(), 1..=2), 0..4),
        cut in prop_oneof![1..12_usize, 1..20_000_usize],
    ) {
        let mut stream = Vec::new();
        for message in &messages {
            for (index, body) in message.iter().enumerate() {
                stream.extend(frame(if index + 1 < message.len() { MORE } else { 0 }, body));
                stream.extend(PING);
            }
        }
        let (verdict, output) = feed(&[READY, &stream], cut);
        prop_assert_eq!(verdict, Ok(()));
        let frames = frames(&output.forward[READY.len()..]);
        let received = frames
            .split_inclusive(|(header, _)| !header.has_more())
            .map(|pieces| rejoin(&pieces.iter().map(|(_, body)| body).collect::<Vec<_>>()));
        prop_assert_eq!(received.collect::<Vec<_>>(), messages);
    }

    #[test]
    fn the_crate_sees_only_small_data_frames(
        parts in prop::collection::vec(hostile_part(), 0..8),
        cut in 1..300_usize,
    ) {
        let stream = [READY, &parts.concat()];
        let outcome = feed(&stream, cut);
        for (header, _) in frames(&outcome.1.forward[READY.len()..]) {
            prop_assert!(header.flags & COMMAND == 0 && header.length <= PIECE as u64);
        }
        prop_assert_eq!(outcome, feed(&stream, usize::MAX));
    }
}
