//! Version 1 of the module ABI, which modules that are out in the field were built against.
//!
//! A line of the `.txt` files must never change or go. Lines may be added, for the additions that
//! `docs/writing-modules.md` allows.

mod additions;
mod entry_point;
mod messages;

use std::collections::BTreeSet;

/// Each line is a label and bytes, with Rust's escapes for those that are not printable.
#[derive(Default)]
struct Transcript(Vec<String>);

impl Transcript {
    fn add(&mut self, label: &str, bytes: &[u8]) {
        self.0.push(format!("{label} \"{}\"", bytes.escape_ascii()));
    }

    fn assert_is(&self, frozen: &str) {
        if frozen.lines().eq(&self.0) {
            return;
        }
        let frozen: BTreeSet<_> = frozen.lines().collect();
        let now: BTreeSet<_> = self.0.iter().map(String::as_str).collect();
        let broken: Vec<_> = frozen.difference(&now).copied().collect();
        let (broken, now) = (broken.join("\n"), self.0.join("\n"));
        panic!("ABI 1 is now:\n{now}\n\nOf the frozen lines, these are broken:\n{broken}\n");
    }
}
