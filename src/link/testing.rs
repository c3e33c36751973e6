//! What the link's unit tests share: keys, settings and seeds.

use std::sync::LazyLock;

use base64ct::{Base64, Encoding};
use pinch_sdk::{Map, Result, Value, map};
use proptest::prelude::*;
use proptest::test_runner::{self, RngSeed};

use super::crypto::{PrivateKey, PublicKey, SymmetricKey};
use super::keys::Identity;
use super::settings::Settings;
use super::sign_in::Grant;
use crate::config::Config;

pub struct Pair {
    pub private: PrivateKey,
    pub public: PublicKey,
}

fn pair() -> Pair {
    let private = PrivateKey::generate(1024).unwrap();
    Pair { public: private.public_key().unwrap(), private }
}

pub static MASTER: LazyLock<Pair> = LazyLock::new(pair);
pub static STRANGER: LazyLock<Pair> = LazyLock::new(pair);
pub static MINION: LazyLock<Identity> = LazyLock::new(|| {
    let Pair { private, public } = pair();
    Identity::new(private, public.pem().to_owned()).unwrap()
});

pub fn minion_key() -> PublicKey {
    MINION.private.public_key().unwrap()
}

/// A symmetric key as it travels.
pub fn key_text(fill: u8) -> Vec<u8> {
    Base64::encode_string(&[fill; 56]).into_bytes()
}

pub fn key(fill: u8) -> SymmetricKey {
    SymmetricKey::from_base64(&key_text(fill)).unwrap()
}

pub fn grant() -> Grant {
    let master_key = MASTER.public.clone();
    Grant { master_key, publish_key: key(1), session_key: key(2), publish_port: 4505 }
}

/// The settings of a minion whose configuration file is `yaml`.
pub fn try_settings(yaml: &str) -> Result<Settings> {
    let folder = tempfile::tempdir().unwrap();
    let master = if yaml.contains("master:") { "" } else { "master: 127.0.0.1\n" };
    std::fs::write(folder.path().join("minion"), format!("{yaml}\n{master}")).unwrap();
    Settings::read(&Config::load(
        folder.path(),
        map! { "id" => "pi", "root_dir" => folder.path() },
    )?)
}

pub fn settings(yaml: &str) -> Settings {
    try_settings(yaml).unwrap()
}

pub fn seeded() -> test_runner::Config {
    test_runner::Config { rng_seed: RngSeed::Fixed(1), ..test_runner::Config::default() }
}

/// Maps with the given field names and values of any type, as a hostile peer might send.
pub fn hostile_map(names: &'static [&'static str]) -> impl Strategy<Value = Map> {
    let value = prop_oneof![
        Just(Value::Null),
        Just(Value::from("aes")),
        any::<i64>().prop_map(Value::Int),
        any::<String>().prop_map(Value::Str),
        any::<Vec<u8>>().prop_map(Value::Bytes),
        prop::collection::vec(any::<u8>(), 128).prop_map(Value::Bytes),
        any::<bool>().prop_map(|flag| map! { "ret" => flag }.into()),
    ];
    prop::collection::vec((prop::sample::select(names), value), 0..12).prop_map(Map::from_iter)
}
