//! What libFuzzer calls. `FUZZ_TARGET` names the target, and its seeds go to `FUZZ_CORPUS`.
#![allow(unsafe_code)]

use std::path::PathBuf;
use std::sync::LazyLock;

use crate::{TARGETS, Target};

static CHOSEN: LazyLock<&Target> = LazyLock::new(|| {
    let name = std::env::var("FUZZ_TARGET").unwrap_or_default();
    TARGETS.iter().find(|target| target.name == name).expect("FUZZ_TARGET names a target")
});

#[unsafe(no_mangle)]
extern "C" fn LLVMFuzzerInitialize() -> i32 {
    if let Some(corpus) = std::env::var_os("FUZZ_CORPUS").map(PathBuf::from) {
        for (number, seed) in (CHOSEN.seeds)().into_iter().enumerate() {
            std::fs::write(corpus.join(format!("seed-{number}")), seed).expect("a seed is written");
        }
    }
    0
}

/// A panic cannot leave this function, and so aborts, which libFuzzer takes for a find.
#[unsafe(no_mangle)]
unsafe extern "C" fn LLVMFuzzerTestOneInput(data: *const u8, size: usize) -> i32 {
    // SAFETY: libFuzzer lends `size` bytes at `data`, which is never null, for this call.
    (CHOSEN.run)(unsafe { std::slice::from_raw_parts(data, size) });
    0
}
