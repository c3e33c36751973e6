//! The code that a tree brings along, in `_modules` and its kin.

use pinch_sdk::message::Role;
use pinch_sdk::prelude::*;

use crate::catalogue::Catalogue;
use crate::report::{Page, Report, Verdict};
use crate::tree::Tree;

const RUN: [&str; 4] = ["_modules", "_states", "_grains", "_utils"];
/// What else a stock minion would load. Other such folders are for the master.
const NOT_RUN: &str = "_beacons _engines _executors _log_handlers _matchers _output _proxy \
    _renderers _returners _sdb _serializers";

fn folder_of(path: &str) -> &str {
    path.split('/').next().unwrap_or_default()
}

pub fn is_python_that_runs(path: &str) -> bool {
    path.ends_with(".py") && RUN.contains(&folder_of(path))
}

/// Reports each file, and adds the names that it may serve to the catalogue.
pub fn announce(tree: &Tree, catalogue: &mut Catalogue, report: &mut Report) -> Result<()> {
    for path in &tree.files {
        let folder = folder_of(path);
        let role = match folder {
            "_modules" => Some(Role::Function),
            "_states" => Some(Role::State),
            _ => None,
        };
        let file_name = path.rsplit('/').next().unwrap_or_default();
        if let Some((role, module)) = role.zip(file_name.strip_suffix(".so")) {
            catalogue.add_custom(role, module, false);
        } else if is_python_that_runs(path) {
            let page = &mut report.page(tree.label(path));
            page.add(1, Verdict::NeedsPython, format!("a file in {folder}"));
            let Some(role) = role else { continue };
            let text = tree.read(path, page)?.unwrap_or_default();
            let module = path.split(['/', '.']).nth(1).unwrap_or_default();
            catalogue.add_custom(role, virtual_name(&text).unwrap_or(module), true);
        } else if path.ends_with(".py") && NOT_RUN.split(' ').any(|other| other == folder) {
            report.page(tree.label(path)).add(1, Verdict::Lacking, format!("Python in {folder}"));
        }
    }
    Ok(())
}

fn quoted(text: &str) -> Option<&str> {
    text.trim_start().strip_prefix(['"', '\''])?.split(['"', '\'']).next()
}

fn virtual_name(text: &str) -> Option<&str> {
    text.lines().find_map(|line| quoted(line.strip_prefix("__virtualname__")?.split_once('=')?.1))
}

/// Judges what Python code calls through the agent, where the name is written out.
pub fn check_calls(text: &str, catalogue: &Catalogue, page: &mut Page) {
    for (line, code) in (1..).zip(text.lines()).filter(|(_, code)| !code.trim().starts_with('#')) {
        for (role, mark) in [(Role::Function, "__salt__["), (Role::State, "__states__[")] {
            let is_plain = |name: &&str| !name.contains(['{', '%']) && !name.ends_with('.');
            for name in code.split(mark).skip(1).filter_map(quoted).filter(is_plain) {
                catalogue.judge(role, name, line, page);
            }
        }
    }
}
