//! The `mount` module and its states.
#![forbid(unsafe_code)]

mod actions;
mod active;
mod cache;
mod device;
mod fields;
mod fstab;
mod options;
mod states;
mod swap;

pinch_sdk::module! {
    functions "mount": [
        active::active,
        active::is_mounted,
        active::get_mount_from_path,
        active::get_device_from_path,
        actions::mount,
        actions::remount,
        actions::umount,
        actions::is_fuse_exec,
        fstab::fstab,
        fstab::set_fstab,
        fstab::rm_fstab,
        swap::swaps,
        swap::swapon,
        swap::swapoff,
        cache::read_mount_cache,
        cache::write_mount_cache,
        cache::delete_mount_cache,
    ],
    states "mount": [
        states::mounted::mounted,
        states::unmounted,
        states::swap,
        states::mod_watch,
        states::entries::fstab_present,
        states::entries::fstab_absent,
    ],
}
