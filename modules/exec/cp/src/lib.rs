//! Files from the master, from `file_roots` and from URLs.
#![forbid(unsafe_code)]

mod cache;
mod client;
mod get;
mod list;
mod push;
mod receive;
mod write;

use cache::{cache_dest, cache_dir, cache_file, cache_files, cache_master, is_cached, list_minion};
use get::{get_dir, get_file, get_file_str, get_template, get_url};
use list::{
    envs, hash_file, list_master, list_master_dirs, list_master_symlinks, list_states, stat_file,
};
use receive::{recv, recv_chunked};

pinch_sdk::module! {
    functions "cp": [
        get_file, get_dir, get_url, get_file_str, get_template,
        cache_file, cache_files, cache_dir, cache_master, cache_dest, is_cached, list_minion,
        hash_file, stat_file, list_master, list_master_dirs, list_master_symlinks, list_states, envs,
        recv, recv_chunked, push::push, push::push_dir,
    ],
}
