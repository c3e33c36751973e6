//! Manages git repositories.
#![forbid(unsafe_code)]

mod arguments;
mod functions;
mod run;
mod states;

use functions::{config, history, network, remotes, work, worktrees};
use states::{cloned, detached, latest, present, settings};

pinch_sdk::module! {
    needs: [program("git")],
    functions "git": [
        work::init, work::add, work::rm, work::commit, work::branch, work::checkout, work::tag,
        work::merge, work::rebase, work::reset, work::stash, work::discard_local_changes,
        work::symbolic_ref, work::archive,
        history::version, history::status, history::current_branch, history::revision,
        history::rev_parse, history::describe, history::diff, history::list_branches,
        history::list_tags, history::merge_base, history::merge_tree,
        network::clone, network::fetch, network::pull, network::push, network::submodule,
        network::ls_remote, network::remote_refs,
        remotes::remotes, remotes::remote_get, remotes::remote_set,
        config::config_get, config::config_get_regexp, config::config_get_regex,
        config::config_set, config::config_unset,
        worktrees::is_worktree, worktrees::list_worktrees, worktrees::worktree_add,
        worktrees::worktree_prune, worktrees::worktree_rm,
    ],
    states "git": [
        latest::latest, detached::detached, cloned::cloned, present::present,
        settings::config_set, settings::config_unset,
    ],
}
