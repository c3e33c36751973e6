use pinch_sdk::list;
use proptest::prelude::*;

use super::*;
use crate::link::crypto::Encryption::OaepSha1;
use crate::link::crypto::Signing::Pkcs1Sha1;
use crate::link::testing::*;

/// Seals a request, and returns its envelope and its load as the master sees them.
fn send(request: &mut Request) -> (Value, Map) {
    let envelope = decode_envelope(&request.seal(&grant(), 1234).unwrap()).unwrap();
    let load = grant().session_key.open(bytes_field(&envelope, "load").unwrap()).unwrap();
    (envelope, decode_content(&load).unwrap().parse().unwrap())
}

fn reply(key: &SymmetricKey, load: &Map) -> Vec<u8> {
    let plain = [load.get_str("nonce").unwrap().as_bytes(), &msgpack::encode("answer")].concat();
    msgpack::encode(&Value::Bytes(key.seal(&plain)))
}

#[track_caller]
fn assert_invalid(outcome: Result<Value, Fault>, reason: &str) {
    assert!(matches!(&outcome, Err(Fault::Invalid(why)) if why.contains(reason)), "{outcome:?}");
}

#[test]
fn a_request_is_version_3_with_proof_of_identity_and_time() {
    let settings = settings("");
    let fields = map! { "id" => "another", "path" => "top.sls" };
    let (envelope, load) = send(&mut Request::new(&settings, &MINION, "_file_hash", fields));
    assert_eq!(envelope.get("version"), Some(&Value::Int(3)));
    assert_eq!([envelope.get("id"), load.get("id")], [Some(&"pi".into()); 2]);
    assert_eq!(load.get("ts"), Some(&Value::Int(1234)));
    assert!(minion_key().verifies_x931(b"salt", load.get("tok").unwrap().as_bytes().unwrap()));
}

#[test]
fn only_the_reply_to_the_latest_sending_counts() {
    let settings = settings("");
    let mut request = Request::new(&settings, &MINION, "_file_hash", Map::new());
    let (earlier, latest) = (send(&mut request).1, send(&mut request).1);
    assert_invalid(request.open_reply(&grant(), reply(&key(2), &earlier)), "wrong nonce");
    assert_eq!(request.open_reply(&grant(), reply(&key(2), &latest)), Ok("answer".into()));
}

#[test]
fn an_unsealed_reply_is_never_an_answer() {
    let settings = settings("");
    let mut request = Request::new(&settings, &MINION, "_file_hash", Map::new());
    let load = send(&mut request).1;
    let open = |reply| request.open_reply(&grant(), reply);
    assert_eq!(open(msgpack::encode("bad load")), Err(Fault::Refused));
    assert_eq!(open(reply(&grant().publish_key, &load)), Err(Fault::Refused));
    assert_invalid(open(msgpack::encode(&map! { "hsum" => "00" })), "could not handle");
    assert_invalid(open(vec![0x91; 100_000]), "deeper than");
    assert_invalid(open(msgpack::encode(&vec![(); 100_000])), "too many values");
}

/// Asks for pillar, and gets a reply that `signer` signed after `edit`.
fn pillar(signer: &Pair, edit: Map) -> Result<Value, Fault> {
    let settings = settings("");
    let mut request = Request::new(&settings, &MINION, "_pillar", Map::new());
    let load = send(&mut request).1;
    assert_eq!(load.get("grains"), Some(&Map::new().into()));
    let wrapped = Value::Bytes(minion_key().wrap(OaepSha1, &key_text(3)).unwrap());
    let mut data = map! { "key" => &wrapped, "nonce" => load.get("nonce"), "pillar" => "secret" };
    data.extend(edit);
    let data = msgpack::encode(&data);
    let sig = Value::Bytes(signer.private.sign(Pkcs1Sha1, &data).unwrap());
    let signed = msgpack::encode(&map! { "data" => Value::Bytes(data), "sig" => sig });
    let reply = map! { "key" => wrapped, "pillar" => Value::Bytes(key(3).seal(&signed)) };
    request.open_reply(&grant(), msgpack::encode(&reply))
}

#[test]
fn pillar_must_be_signed_for_this_key_and_this_request() {
    assert_eq!(pillar(&MASTER, Map::new()), Ok("secret".into()));
    assert_invalid(pillar(&STRANGER, Map::new()), "not signed");
    assert_invalid(pillar(&MASTER, map! { "key" => "other" }), "another key");
    assert_invalid(pillar(&MASTER, map! { "nonce" => crypto::nonce() }), "wrong nonce");
}

#[test]
fn pillar_under_the_session_key_alone_is_refused() {
    let settings = settings("");
    let mut request = Request::new(&settings, &MINION, "_pillar", Map::new());
    let load = send(&mut request).1;
    assert_invalid(request.open_reply(&grant(), reply(&key(2), &load)), "failed to compile");
}

#[test]
fn a_return_is_signed_as_the_master_will_encode_it() {
    let fields = |text: Value| map! { "return" => list![text, Value::Bytes(vec![0xff])] };
    let (plain, signing) = (settings(""), settings("minion_sign_messages: True"));
    let bytes = || fields(Value::Bytes(b"text".to_vec()));
    assert!(!send(&mut Request::new(&plain, &MINION, "_return", bytes())).1.contains_key("sig"));

    let mut request = Request::new(&signing, &MINION, "_return", bytes());
    let mut expected = fields("text".into());
    expected.extend(map! { "cmd" => "_return", "id" => "pi", "ts" => 1234 });
    for _ in 0..2 {
        let load = send(&mut request).1;
        let signature = load.get("sig").unwrap().as_bytes().unwrap();
        assert!(minion_key().verifies(Pkcs1Sha1, &msgpack::encode(&expected), signature));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, ..seeded() })]

    #[test]
    fn no_hostile_reply_is_an_answer(bytes: Vec<u8>, fields in hostile_map(&["key", "pillar"])) {
        let settings = settings("");
        for cmd in ["_pillar", "_serve_file"] {
            let request = Request::new(&settings, &MINION, cmd, Map::new());
            let as_sealed = msgpack::encode(&Value::Bytes(bytes.clone()));
            for reply in [bytes.clone(), as_sealed, msgpack::encode(&fields)] {
                prop_assert!(request.open_reply(&grant(), reply).is_err());
            }
        }
    }
}
