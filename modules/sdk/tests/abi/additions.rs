//! What lets the two sides be of different ages.

use pinch_sdk::message::{Reply, Request};
use pinch_sdk::msgpack::{decode, encode};
use pinch_sdk::{manifest, map};

#[test]
fn an_unknown_record_is_skipped() {
    let with = manifest::parse(b"pinch-abi\x1f1\x1elicence\x1fMIT\x1edoc\x1fPumps\x1e");
    assert_eq!(with.unwrap().doc, "Pumps");
}

#[test]
fn an_unknown_field_is_skipped() {
    let reply =
        map! { "value" => 7, "later" => map! {}, "retcode" => 0, "changed_args" => map! {} };
    assert_eq!(decode(&encode(&reply)), Ok(Reply { value: 7.into(), ..Reply::default() }));
}

#[test]
fn an_unknown_request_is_an_error_that_names_it() {
    let error = decode::<Request>(&encode(&map! { "Later" => map! {} })).unwrap_err();
    assert!(error.message.contains("unknown variant `Later`"), "{error}");
}
