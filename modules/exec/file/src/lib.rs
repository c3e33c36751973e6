//! Files, folders and links: the `file` states and the functions under them.
#![forbid(unsafe_code)]

mod access;
mod backup;
mod content;
mod diff;
mod digest;
mod document;
mod edit;
mod encoding;
mod filter;
mod flags;
mod format;
mod functions;
mod leeway;
mod node;
mod patcher;
mod path;
mod prune;
mod source;
mod states;
mod times;
mod tree;
mod write;

use functions::{
    backups, change, find, inspect, manage, names, nodes, programs, sources, space, text,
};
use states::{
    accumulate, append, cache, decode, directory, editing, managed, patch, presence, recurse,
    retention, serialize, special, symlink, tidy, transfer,
};

pinch_sdk::module! {
    functions "file": [
        inspect::file_exists, inspect::directory_exists, inspect::is_link,
        inspect::path_exists_glob, inspect::read, inspect::readlink, inspect::readdir,
        inspect::access, inspect::get_mode, inspect::get_user, inspect::get_group,
        inspect::get_uid, inspect::get_gid, inspect::stats, inspect::get_hash, inspect::get_sum,
        inspect::check_hash, inspect::get_source_sum, inspect::grep,
        names::basename, names::dirname, names::join, names::normpath, names::user_to_uid,
        names::group_to_gid, names::uid_to_user, names::gid_to_group,
        change::set_mode, change::chown, change::lchown, change::chgrp, change::mkdir,
        change::makedirs, change::remove, change::rmdir, change::rename, change::r#move,
        change::copy, change::symlink, change::touch,
        text::contains, text::contains_regex, text::search, text::append, text::prepend,
        text::write, text::replace, text::line, text::blockreplace, text::comment_line,
        text::comment, text::uncomment, text::contains_glob, names::pardir, change::makedirs_perms,
        find::find, programs::patch, programs::sed, programs::sed_contains, programs::psed,
        programs::lsattr, programs::chattr,
        space::lstat, space::statvfs, space::diskusage, space::seek_read, space::seek_write,
        space::truncate, space::open_files,
        nodes::is_chrdev, nodes::is_blkdev, nodes::is_fifo, nodes::get_devmm, nodes::mknod,
        nodes::mknod_chrdev, nodes::mknod_blkdev, nodes::mknod_fifo, nodes::link, nodes::is_hardlink,
        backups::list_backups, backups::list_backup, backups::list_backups_dir,
        backups::restore_backup, backups::delete_backup, backups::remove_backup,
        sources::source_list, sources::apply_template_on_contents, sources::extract_hash,
        sources::get_diff, sources::check_file_meta, sources::check_perms,
        manage::check_managed, manage::check_managed_changes, manage::get_managed,
        manage::manage_file,
    ],
    states "file": [
        managed::managed, directory::directory, symlink::symlink, recurse::recurse,
        serialize::serialize, presence::absent, presence::exists, presence::missing,
        append::append, append::prepend, editing::replace, editing::line, editing::blockreplace,
        editing::keyvalue, editing::comment, editing::uncomment,
        transfer::copy, transfer::rename, transfer::touch,
        patch::patch, decode::decode, accumulate::accumulated, special::hardlink, special::mknod,
        tidy::tidied, tidy::pruned, retention::retention_schedule, cache::cached, cache::not_cached,
    ],
}
