//! Gives memory back when the agent has gone quiet.

use crate::minion::Minion;
use crate::worker::{self, UNTIDY};

/// glibc keeps the stacks of ended threads, with their top pages, until they add up to 40 MiB.
const STACK_CACHE_FLUSH: usize = 41 << 20;

/// Runs for ever.
pub async fn when_quiet(minion: &'static Minion) {
    loop {
        UNTIDY.wait().await;
        now(minion).await;
    }
}

pub async fn now(minion: &'static Minion) {
    // glibc keeps seven blocks of each of 64 sizes for the thread that freed them, and each holds
    // on to a page. A thread that ends keeps none, so one is handed them all.
    let sizes = (0..64).flat_map(|class| [(3 + 2 * class) * size_of::<usize>(); 7]);
    let blocks: Vec<Vec<u8>> = sizes.map(Vec::with_capacity).collect();
    let tidy = move || {
        drop(std::hint::black_box(blocks));
        minion.grains.pack();
        minion.pillar.pack();
    };
    let _only_memory_is_at_stake = worker::run_with_stack("tidy", STACK_CACHE_FLUSH, tidy).await;
}
