//! Files, folders and links: the `file` states and the functions under them.
#![forbid(unsafe_code)]
#![expect(dead_code, reason = "the editing states are still to come")]

mod access;
mod backup;
mod content;
mod diff;
mod digest;
mod edit;
mod encoding;
mod filter;
mod flags;
mod path;
mod source;
mod states;
mod tree;
mod write;
mod xattr;

pinch_sdk::module! {
    states "file": [
        states::managed::managed, states::directory::directory, states::symlink::symlink,
        states::recurse::recurse,
        states::presence::absent, states::presence::exists, states::presence::missing,
    ],
}
