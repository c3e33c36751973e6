//! The options that Pinch honours. Each is checked against its row when the files are loaded.

use super::kind::Kind::{self, *};

const LOG_LEVELS: &[&str] = &[
    "all", "garbage", "trace", "debug", "profile", "info", "warning", "warn", "error", "critical",
    "quiet",
];

/// Name, type and Salt's default, in alphabetical order. A row here ends the warning that the
/// option is ignored, and takes the place of its line in `stock_options.yaml`.
#[rustfmt::skip]
pub const OPTIONS: &[(&str, Kind)] = &[
    ("append_domain", Unset(&Text(""))),
    ("append_minionid_config_dirs", Names),
    ("autosign_grains", Unset(&Names)),
    ("cachedir", Path("/var/cache/salt/minion")),
    ("color", Unset(&Flag(true))),
    ("conf_file", Path("/etc/salt/minion")),
    ("config_dir", Path("/etc/salt")),
    ("default_include", Any("minion.d/*.conf")),
    ("disable_grains", Unset(&Names)),
    ("disable_modules", Names),
    ("enable_legacy_startup_events", Flag(true)),
    ("environment", Unset(&Text(""))),
    ("extension_modules", Text("/var/cache/salt/minion/extmods")),
    ("file_client", Choice("remote", &["remote", "local"])),
    ("file_roots", Roots(&["/srv/salt", "/srv/spm/salt"])),
    ("grains", Mapping),
    ("grains_blacklist", Names),
    ("grains_deep_merge", Flag(false)),
    ("grains_dirs", Names),
    ("grains_refresh_every", Number(0)),
    ("id", Text("")),
    ("include", Unset(&Names)),
    ("job_queue_max", Int(10_000, 0, i32::MAX)),
    ("log_datefmt", Text("%H:%M:%S")),
    ("log_datefmt_logfile", Text("%Y-%m-%d %H:%M:%S")),
    ("log_dir", Unset(&Text(""))),
    ("log_file", Text("/var/log/salt/minion")),
    ("log_fmt_console", Text("[%(levelname)-8s] %(message)s")),
    ("log_fmt_logfile", Text("%(asctime)s,%(msecs)03d [%(name)-17s:%(lineno)-4d][%(levelname)-8s][%(process)d] %(message)s")),
    ("log_level", Choice("warning", LOG_LEVELS)),
    ("log_level_logfile", Optional(&Choice("", LOG_LEVELS))),
    ("master", Any("salt")),
    ("master_port", Int(4506, 1, 65_535)),
    ("minion_id_caching", Flag(true)),
    ("minion_id_lowercase", Flag(false)),
    ("minion_id_remove_domain", Any("false")),
    ("module_dirs", Names),
    ("module_idle_timeout", Number(30)),
    ("multifunc_ordered", Flag(false)),
    // Accepted and without effect: Pinch is one process either way.
    ("multiprocessing", Flag(true)),
    ("nodegroups", Unset(&Mapping)),
    ("output", Unset(&Text(""))),
    ("output_indent", Unset(&Any("null"))),
    ("pidfile", Path("/var/run/salt-minion.pid")),
    ("pillar", Unset(&Mapping)),
    ("pillar_roots", Roots(&["/srv/pillar", "/srv/spm/pillar"])),
    ("pillarenv", Optional(&Text(""))),
    ("ping_interval", Number(0)),
    ("pki_dir", Path("/etc/salt/pki/minion")),
    ("process_count_max", Int(-1, i32::MIN, i32::MAX)),
    ("providers", Mapping),
    ("root_dir", Path("/")),
    ("saltenv", Optional(&Text(""))),
    ("sock_dir", Path("/var/run/salt/minion")),
    ("start_event_grains", Names),
    ("use_master_when_local", Flag(false)),
    ("user", Text("root")),
    ("whitelist_modules", Names),
];

pub fn find(name: &str) -> Option<&'static Kind> {
    OPTIONS.iter().find(|(known, _)| *known == name).map(|(_, kind)| kind)
}
