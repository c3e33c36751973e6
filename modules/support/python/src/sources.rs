//! The package `salt`, which is never written to disk.

/// The interpreter's `-c`. It reads the package as its first message.
pub const BOOT: &str = include_str!("../salt/_pinch/boot.py");

macro_rules! package {
    ($($path:literal)*) => {
        concat!($("salt/", $path, "\0", include_str!(concat!("../salt/", $path, ".py")), "\0"),*)
    };
}

/// Each file's path and text, each ended by a NUL.
pub const PACKAGE: &str = package! {
    "__init__" "exceptions" "loader" "version"
    "_pinch/__init__" "_pinch/calls" "_pinch/channel" "_pinch/dunders" "_pinch/errors"
    "_pinch/host" "_pinch/imports" "_pinch/manifest" "_pinch/output" "_pinch/packing"
    "_pinch/scripts"
    "utils/__init__" "utils/args" "utils/atomicfile" "utils/data" "utils/dictdiffer"
    "utils/dictupdate" "utils/event" "utils/files" "utils/functools" "utils/hashutils" "utils/http"
    "utils/itertools" "utils/jid" "utils/json" "utils/network" "utils/odict" "utils/path"
    "utils/platform" "utils/stringutils" "utils/user" "utils/versions" "utils/yaml"
    "utils/decorators/__init__" "utils/decorators/path"
};
