//! The times of files, and what `touch` does to them.

use std::path::Path;

use pinch_sdk::clock;
use pinch_sdk::prelude::*;
use pinch_timetable::{ISO_FORMAT, Local, parse_time};
use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, UTIME_NOW, utimensat};

use crate::access::Access;
use crate::content::Content;
use crate::{path, write};

pub const DAY: i64 = 86_400;

#[derive(ArgumentGroup)]
pub struct Times {
    /// In seconds since the epoch. By default, the present.
    atime: Option<f64>,
    mtime: Option<f64>,
}

impl Times {
    pub fn are_given(&self) -> bool {
        self.atime.or(self.mtime).is_some()
    }

    /// Creates the file if there is none.
    pub fn set(&self, sys: &Modify, path: &Path) -> Result<()> {
        if !path.exists() {
            write::put(sys, &path::resolve(path), &Content::Bytes(Vec::new()), &Access::default())?;
        }
        let time = |given: Option<f64>| match given {
            Some(time) => {
                Timespec { tv_sec: time.floor() as _, tv_nsec: ((time - time.floor()) * 1e9) as _ }
            }
            None => Timespec { tv_sec: 0, tv_nsec: UTIME_NOW },
        };
        let times =
            Timestamps { last_access: time(self.atime), last_modification: time(self.mtime) };
        utimensat(CWD, path, &times, AtFlags::empty())
            .with_context(|| format!("cannot touch {}", path.display()))
    }
}

/// What the wall clock showed at a moment.
pub fn wall_clock(seconds: i64) -> Result<Local> {
    parse_time(&clock::local_time(ISO_FORMAT, seconds), ISO_FORMAT)
}

/// Seconds since the epoch, as Python's `stat` has them.
pub fn fractional(seconds: i64, nanoseconds: i64) -> f64 {
    seconds as f64 + nanoseconds as f64 * 1e-9
}
