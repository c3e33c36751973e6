//! What the agent's garbage collector must know of a job's files.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::{Inspect, Modify};
use crate::message::{Request, Sweep};
use crate::{Map, Result, fs};

impl Inspect<'_> {
    /// Keeps a file in the cache from being collected until the job ends. Call it before looking
    /// whether the file is there.
    pub fn keep(&self, path: &Path) -> Result<()> {
        self.ask(Request::Keep { path: path.as_os_str().as_bytes().into() })
    }

    /// Call it before making a temporary file beside `path`, so that one left by a crash is
    /// collected. Its name must start with [`fs::TEMPORARY_PREFIX`].
    pub fn will_stage(&self, path: &Path) {
        let folder = fs::folder_of(path).as_os_str().as_bytes().into();
        // A full cache disk is no reason to refuse a write elsewhere.
        let _ = self.ask::<()>(Request::Staging { folder });
    }
}

impl Modify<'_> {
    /// Returns, for each store, what went and what stayed.
    pub fn collect(&self, sweep: Sweep) -> Result<Map> {
        self.ask(Request::Collect(sweep))
    }
}
