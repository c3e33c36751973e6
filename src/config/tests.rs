//! What cannot be seen from outside. `tests/config` compares the rest with stock Salt.

use pinch_sdk::{Value, map};

use super::*;

/// Loads these files from a scratch folder that is also `root_dir`.
fn load(files: &[(&str, &str)], overrides: Map) -> (Config, tempfile::TempDir) {
    let root = tempfile::tempdir().unwrap();
    std::fs::create_dir(root.path().join("minion.d")).unwrap();
    let root_dir = format!("root_dir: {}", root.path().display());
    for (name, text) in files.iter().chain(&[("minion.d/root.conf", root_dir.as_str())]) {
        std::fs::write(root.path().join(name), text).unwrap();
    }
    (Config::load(root.path(), overrides).unwrap(), root)
}

#[test]
fn every_default_is_a_valid_value_of_its_option() {
    assert!(table::OPTIONS.is_sorted_by_key(|(name, _)| name), "they are searched by halves");
    for (name, kind) in table::OPTIONS {
        let default = kind.default_value();
        assert_eq!(kind.check(default.clone()), Ok(default), "{name}");
    }
}

#[test]
fn a_size_may_have_a_unit() {
    let size = |typed: &str| Kind::Size(0).check(typed.into()).ok()?.as_int();
    let typed = ["4096", "4K", "4 kib", "0.5 MB", "2G", "-1", "4 TiB", "MiB", "nan"];
    let bytes = [4096, 4096, 4096, 1 << 19, 2 << 30].map(Some);
    assert_eq!(typed.map(size)[..], [&bytes[..], &[None; 4]].concat());
}

#[test]
fn each_option_has_one_row() {
    let mut seen = std::collections::BTreeSet::new();
    for (name, _) in table::OPTIONS {
        assert!(seen.insert(name), "{name}");
    }
}

#[test]
fn each_item_of_a_merged_list_knows_its_file() {
    let files = [
        ("minion.d/a.conf", "id: pump\ndisable_modules: [cmd, pkg]"),
        ("minion.d/b.conf", "disable_modules:"),
        ("minion.d/c.conf", "\n\ndisable_modules: [pkg, file]"),
    ];
    let (config, root) = load(&files, Map::new());
    assert_eq!(config.get::<Vec<String>>("disable_modules"), ["cmd", "pkg", "file"]);
    let origin = |index| config.item_origin("disable_modules", index).unwrap().to_string();
    let folder = root.path().join("minion.d").display().to_string();
    assert_eq!(
        [origin(1), origin(2)],
        [format!("{folder}/a.conf:2"), format!("{folder}/c.conf:3")]
    );
}

#[test]
fn the_command_line_wins_and_is_taken_as_it_is() {
    let files = [("minion", "id: pump\nappend_domain: lan\nlog_file: /a.log")];
    let (config, _root) = load(&files, map! { "id" => "valve", "log_file" => "/b.log" });
    assert_eq!((config.id.as_str(), config.origin("id")), ("valve", None));
    assert_eq!(config.option("log_file"), Some("/b.log".into()));
}

#[test]
fn an_option_that_salt_leaves_unset_is_absent_yet_can_be_read() {
    let (config, _root) = load(&[], map! { "id" => "pump" });
    assert_eq!(config.option("nodegroups"), None);
    assert_eq!(config.get::<Map>("nodegroups"), Map::new());
    assert_eq!(config.get::<Option<bool>>("color"), None);
    assert_eq!(config.options().get("hash_type"), Some(&Value::from("sha256")));
}

#[test]
fn a_value_that_does_not_fit_its_reader_gives_the_default() {
    let (config, _root) = load(&[("minion", "id: pump\njob_queue_max: 70000")], Map::new());
    assert_eq!(config.get::<u16>("job_queue_max"), 10_000);
}

#[test]
fn a_generated_id_is_remembered_only_when_asked_and_without_the_domain() {
    let (config, root) = load(&[("minion", "append_domain: pinch.test")], Map::new());
    let file = root.path().join("etc/salt/minion_id");
    assert!(!file.exists());
    config.remember_id().unwrap();
    assert_eq!(std::fs::read_to_string(file).unwrap() + ".pinch.test", config.id);

    for text in ["id: pump", "minion_id_caching: no"] {
        let (config, root) = load(&[("minion", text)], Map::new());
        config.remember_id().unwrap();
        assert!(!root.path().join("etc").exists(), "{text}");
    }
}
