use proptest::prelude::*;

use super::*;
use crate::link::crypto::Encryption::OaepSha1;
use crate::link::crypto::Signing::Pkcs1Sha1;
use crate::link::testing::*;

/// What `master` would answer to a minion that it accepts.
fn acceptance(sign_in: &SignIn, master: &Pair) -> Map {
    let request = decode_envelope(&sign_in.request(Map::new()).unwrap()).unwrap();
    let request = request.get("load").unwrap();
    let token = bytes_field(request, "token");
    let token = token.and_then(|token| master.private.unwrap_secret(OaepSha1, token));
    let digest = crypto::hex(&Sha256::digest(key_text(1)));
    let mut load = map! {
        "nonce" => request.get("nonce"),
        "publish_port" => 4505,
        "pub_key" => master.public.pem(),
        "aes" => wrapped(&key_text(1)),
        "session" => wrapped(&key_text(2)),
        "sig" => Value::Bytes(master.private.sign_x931(digest.as_bytes()).unwrap()),
    };
    load.extend(token.map(|token| ("token", wrapped(&token))));
    load
}

fn wrapped(secret: &[u8]) -> Value {
    Value::Bytes(minion_key().wrap(OaepSha1, secret).unwrap())
}

fn signed(load: &Map, by: &Pair) -> Vec<u8> {
    let load = msgpack::encode(load);
    let sig = Value::Bytes(by.private.sign(Pkcs1Sha1, &load).unwrap());
    msgpack::encode(&map! { "enc" => "clear", "load" => Value::Bytes(load), "sig" => sig })
}

/// Signs in to `master`, whose acceptance is edited and then signed by `signer`.
fn attempt(
    yaml: &str,
    trust: &Trust,
    [master, signer]: [&Pair; 2],
    edit: impl FnOnce(&mut Map),
) -> Result<Grant, Failure> {
    let settings = settings(yaml);
    let sign_in = SignIn::new(&settings, &MINION, trust);
    let mut load = acceptance(&sign_in, master);
    edit(&mut load);
    sign_in.judge(&signed(&load, signer))
}

fn pinned() -> Trust {
    Trust { pinned: Some(MASTER.public.clone()), signer: None }
}

fn edited(edit: impl FnOnce(&mut Map)) -> Result<Grant, Failure> {
    attempt("", &pinned(), [&MASTER; 2], edit)
}

fn refusal(ret: impl Into<Value>) -> impl FnOnce(&mut Map) {
    |load| *load = map! { "ret" => ret.into(), "nonce" => load.get("nonce") }
}

fn set(field: &str, value: impl Into<Value>) -> impl FnOnce(&mut Map) {
    move |load| drop(load.insert(field, value))
}

fn without(field: &str) -> impl FnOnce(&mut Map) {
    move |load| drop(load.remove(field))
}

#[track_caller]
fn assert_unusable(outcome: Result<Grant, Failure>, reason: &str) {
    let failure = outcome.err().expect("the sign-in must fail");
    assert!(failure.reason.contains(reason), "{}", failure.reason);
    assert_eq!(failure.trouble, Trouble::Unusable);
}

#[test]
fn an_acceptance_yields_both_keys() {
    for trust in [Trust::default(), pinned()] {
        let grant = attempt("", &trust, [&MASTER; 2], |_| ()).unwrap();
        assert_eq!([grant.publish_key.id(), grant.session_key.id()], [key(1).id(), key(2).id()]);
        assert_eq!(grant.publish_port, 4505);
    }
}

#[test]
fn refusals_are_told_apart() {
    assert_eq!(edited(refusal(true)).err().unwrap().trouble, Trouble::Pending);
    assert_eq!(edited(refusal(false)).err().unwrap().trouble, Trouble::Rejected);
    assert_unusable(edited(refusal("full")), "max_minions");
}

#[test]
fn another_key_than_the_pinned_one_is_refused() {
    assert_unusable(attempt("", &pinned(), [&STRANGER; 2], |_| ()), "key has changed");
}

#[test]
fn no_outcome_counts_without_the_masters_signature() {
    let forger: [&Pair; 2] = [&MASTER, &STRANGER];
    assert_unusable(attempt("", &pinned(), forger, |_| ()), "not signed");
    assert_unusable(attempt("", &Trust::default(), forger, |_| ()), "not signed");
    assert_unusable(attempt("", &pinned(), forger, refusal(false)), "not signed");
}

#[test]
fn no_outcome_counts_without_the_nonce() {
    assert_unusable(edited(set("nonce", crypto::nonce())), "wrong nonce");
    assert_unusable(edited(|load| *load = map! { "ret" => false }), "wrong nonce");
}

#[test]
fn each_sign_in_has_its_own_nonce_and_token() {
    let (settings, trust) = (settings(""), pinned());
    let [first, second] = [(); 2].map(|()| SignIn::new(&settings, &MINION, &trust));
    assert!(first.nonce != second.nonce && first.token != second.token);
}

#[test]
fn the_token_must_come_back() {
    assert_unusable(edited(without("token")), "token");
    assert_unusable(edited(set("token", wrapped(b"guess"))), "token");
}

#[test]
fn the_publish_key_must_be_the_signed_one() {
    assert_unusable(edited(set("aes", wrapped(&key_text(9)))), "publish key");
    assert_unusable(edited(without("sig")), "publish key");
}

#[test]
fn a_master_without_session_keys_is_too_old() {
    assert_unusable(edited(without("session")), "too old for protocol version 3");
}

#[test]
fn master_finger_takes_either_form_and_no_other_key() {
    for finger in MASTER.public.fingerprints() {
        let yaml = format!("master_finger: '{}'", finger.to_uppercase());
        assert!(attempt(&yaml, &Trust::default(), [&MASTER; 2], |_| ()).is_ok());
        assert_unusable(attempt(&yaml, &Trust::default(), [&STRANGER; 2], |_| ()), "master_finger");
    }
}

#[test]
fn only_the_signing_key_can_vouch_for_a_new_master_key() {
    let trust = Trust { signer: Some(minion_key()), ..pinned() };
    let vouch = |by: &crypto::PrivateKey| {
        let signature = by.sign(Pkcs1Sha1, STRANGER.public.pem().as_bytes()).unwrap();
        set("pub_sig", Base64::encode_string(&signature) + "\n")
    };
    assert!(attempt("", &trust, [&STRANGER; 2], vouch(&MINION.private)).is_ok());
    let self_signed = attempt("", &trust, [&STRANGER; 2], vouch(&STRANGER.private));
    assert_unusable(self_signed, "master_sign_key_name");
    assert_unusable(attempt("", &trust, [&STRANGER; 2], |_| ()), "master_sign_pubkey");

    assert!(attempt("", &trust, [&MASTER; 2], |_| ()).is_ok());
    let strict = attempt("always_verify_signature: True", &trust, [&MASTER; 2], |_| ());
    assert_unusable(strict, "master_sign_pubkey");
}

#[test]
fn unsigned_replies_only_choose_the_wording() {
    let (settings, trust) = (settings(""), pinned());
    let sign_in = SignIn::new(&settings, &MINION, &trust);
    let judge = |load: Map| sign_in.judge(&msgpack::encode(&map! { "load" => load }));
    assert_unusable(judge(map! { "ret" => "bad enc algo" }), "encryption_algorithm");
    assert_unusable(judge(map! { "ret" => "bad sig algo" }), "signing_algorithm");
    assert_unusable(judge(map! { "ret" => true }), "too old");
    assert_unusable(judge(acceptance(&sign_in, &MASTER)), "could not handle");
    let waiting = judge(map! { "ret" => false, "cluster_retry" => true });
    assert_eq!(waiting.err().unwrap().trouble, Trouble::Unreachable);
}

const FIELDS: &[&str] = &["load", "sig", "ret", "nonce", "aes", "session", "token", "pub_key"];

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, ..seeded() })]

    #[test]
    fn no_hostile_field_is_accepted(bytes: Vec<u8>, mut fields in hostile_map(FIELDS)) {
        let (settings, trust) = (settings(""), pinned());
        let sign_in = SignIn::new(&settings, &MINION, &trust);
        prop_assert!(sign_in.judge(&bytes).is_err());
        prop_assert!(sign_in.judge(&msgpack::encode(&fields)).is_err());

        fields.retain(|name, _| !matches!(name.as_str(), Some("load" | "ret")));
        let (is_untouched, mut load) = (fields.is_empty(), acceptance(&sign_in, &MASTER));
        load.extend(fields);
        prop_assert_eq!(sign_in.judge(&signed(&load, &MASTER)).is_ok(), is_untouched);
    }
}
