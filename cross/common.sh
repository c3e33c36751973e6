# What the build scripts share. They set $project before they read this.
# shellcheck shell=sh disable=SC2034,SC2154

cache=${XDG_CACHE_HOME:-$HOME/.cache}/pinch/cross

# That of Debian 10, the oldest system that the packages are for.
GLIBC=2.28

fail() {
    echo "$0: $*" >&2
    exit 1
}

# Sets the Rust target and the Debian architecture.
choose_architecture() {
    case $1 in
    arm64) triple=aarch64-unknown-linux-gnu debian=arm64 ;;
    armhf) triple=armv7-unknown-linux-gnueabihf debian=armhf ;;
    armv6) triple=arm-unknown-linux-gnueabihf debian=armhf ;;
    amd64) triple=x86_64-unknown-linux-gnu debian=amd64 ;;
    *) fail "'$1' is none of arm64, armhf, armv6 and amd64" ;;
    esac
}

# Prints KIND/NAME for each standard module.
standard_modules() {
    for manifest in "$project"/modules/*/*/Cargo.toml; do
        if grep -q '^crate-type = \["cdylib"\]' "$manifest"; then
            folder=${manifest%/Cargo.toml}
            echo "${folder#"$project"/modules/}"
        fi
    done
}
