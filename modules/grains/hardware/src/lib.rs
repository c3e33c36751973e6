//! Processors, memory, the board and virtualisation.
#![forbid(unsafe_code)]

mod board;
mod guest;
mod hypervisor;
mod pci;
mod resources;

pinch_sdk::module! {
    grains "core": [
        resources::processors,
        resources::memory,
        resources::fibre_channel,
        board::board,
        pci::gpus,
        guest::virtualisation,
    ]
}
