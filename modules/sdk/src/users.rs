//! Users and groups, as the C library sees them, so that `nsswitch.conf` is followed.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_int};
use std::io;
use std::mem::MaybeUninit;
use std::path::PathBuf;

use crate::{Context, Error, Result, bail};

/// The most bytes that one entry may take, a group's members included.
const ENTRY_LIMIT: usize = 16 << 20;
/// The kernel's limit on the groups of one process.
const GROUP_LIMIT: usize = 65_536;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct User {
    pub name: String,
    /// `x` wherever the hashes are kept in `/etc/shadow`.
    pub password: String,
    pub uid: u32,
    /// The primary group.
    pub gid: u32,
    pub gecos: String,
    pub home: PathBuf,
    pub shell: PathBuf,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Group {
    pub name: String,
    pub password: String,
    pub gid: u32,
    /// Leaves out the users who only have it as their primary group.
    pub members: Vec<String>,
}

impl User {
    pub fn by_name(name: &str) -> Result<Option<Self>> {
        let Ok(key) = CString::new(name) else { return Ok(None) };
        // SAFETY: the key is a C string, and `read` fits the function's entry.
        unsafe { look_up(libc::getpwnam_r, key.as_ptr(), Self::read) }
            .with_context(|| format!("cannot look up user '{name}'"))
    }

    /// A user who must exist.
    pub fn named(name: &str) -> Result<Self> {
        Self::by_name(name)?.ok_or_else(|| Error::failed(format!("User '{name}' is not available")))
    }

    pub fn by_id(uid: u32) -> Result<Option<Self>> {
        // SAFETY: any id may be asked for, and `read` fits the function's entry.
        unsafe { look_up(libc::getpwuid_r, uid, Self::read) }
            .with_context(|| format!("cannot look up user {uid}"))
    }

    /// The user that the agent runs as. In a container it may have no entry.
    pub fn current() -> Result<Option<Self>> {
        Self::by_id(rustix::process::geteuid().as_raw())
    }

    /// Every group that the user is in, the primary one first.
    pub fn group_ids(&self) -> Result<Vec<u32>> {
        let name = CString::new(self.name.as_str()).context("cannot list a user's groups")?;
        let mut ids = vec![0; 32];
        while ids.len() <= GROUP_LIMIT {
            let mut count = ids.len() as c_int;
            // SAFETY: `ids` has room for `count` groups.
            if unsafe { libc::getgrouplist(name.as_ptr(), self.gid, ids.as_mut_ptr(), &mut count) }
                >= 0
            {
                ids.truncate(count as usize);
                return Ok(ids);
            }
            ids.resize(ids.len() * 2, 0);
        }
        bail!("user '{}' is in more than {GROUP_LIMIT} groups", self.name)
    }

    /// # Safety
    /// The entry's pointers must be null or live.
    unsafe fn read(entry: &libc::passwd) -> Self {
        let fields = [entry.pw_name, entry.pw_passwd, entry.pw_gecos, entry.pw_dir, entry.pw_shell];
        // SAFETY: the caller vouches for them.
        let [name, password, gecos, home, shell] = fields.map(|field| unsafe { text(field) });
        let (uid, gid) = (entry.pw_uid, entry.pw_gid);
        Self { name, password, uid, gid, gecos, home: home.into(), shell: shell.into() }
    }
}

impl Group {
    pub fn by_name(name: &str) -> Result<Option<Self>> {
        let Ok(key) = CString::new(name) else { return Ok(None) };
        // SAFETY: the key is a C string, and `read` fits the function's entry.
        unsafe { look_up(libc::getgrnam_r, key.as_ptr(), Self::read) }
            .with_context(|| format!("cannot look up group '{name}'"))
    }

    pub fn by_id(gid: u32) -> Result<Option<Self>> {
        // SAFETY: any id may be asked for, and `read` fits the function's entry.
        unsafe { look_up(libc::getgrgid_r, gid, Self::read) }
            .with_context(|| format!("cannot look up group {gid}"))
    }

    /// # Safety
    /// The entry's pointers must be null or live.
    unsafe fn read(entry: &libc::group) -> Self {
        let mut members = Vec::new();
        // SAFETY: the caller vouches for the pointers, and the list ends with a null.
        unsafe {
            let mut member = entry.gr_mem;
            while !member.is_null() && !member.read_unaligned().is_null() {
                members.push(text(member.read_unaligned()));
                member = member.add(1);
            }
            let (name, password) = (text(entry.gr_name), text(entry.gr_passwd));
            Self { name, password, gid: entry.gr_gid, members }
        }
    }
}

/// # Safety
/// `field` must be null or a C string.
unsafe fn text(field: *const c_char) -> String {
    if field.is_null() {
        return String::new();
    }
    // SAFETY: the caller vouches for it.
    unsafe { CStr::from_ptr(field) }.to_string_lossy().into_owned()
}

/// Calls `getpwnam_r` or one of its kin, with a larger buffer each time until the entry fits.
///
/// # Safety
/// `key` must be valid for `find`, and `read` must accept any entry that `find` fills.
unsafe fn look_up<Key: Copy, Entry, T>(
    find: unsafe extern "C" fn(Key, *mut Entry, *mut c_char, usize, *mut *mut Entry) -> c_int,
    key: Key,
    read: unsafe fn(&Entry) -> T,
) -> io::Result<Option<T>> {
    let mut buffer: Vec<c_char> = vec![0; 1024];
    loop {
        let (mut entry, mut found) = (MaybeUninit::uninit(), std::ptr::null_mut());
        // SAFETY: each pointer is to live memory of the size that goes with it.
        match unsafe {
            find(key, entry.as_mut_ptr(), buffer.as_mut_ptr(), buffer.len(), &mut found)
        } {
            // SAFETY: `found` is null or the filled entry, which points into `buffer`.
            0 => return Ok(unsafe { found.as_ref().map(|entry| read(entry)) }),
            libc::ENOENT | libc::ESRCH => return Ok(None),
            libc::ERANGE if buffer.len() < ENTRY_LIMIT => buffer.resize(buffer.len() * 4, 0),
            libc::EINTR => {}
            errno => return Err(io::Error::from_raw_os_error(errno)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn root_is_found_by_name_and_by_id() {
        let root = User::by_name("root").unwrap().unwrap();
        assert_eq!((root.uid, root.group_ids().unwrap()[0]), (0, root.gid));
        assert_eq!(User::by_id(0).unwrap(), Some(root));
        let group = Group::by_id(0).unwrap().unwrap();
        assert_eq!(Group::by_name(&group.name).unwrap(), Some(group));
    }

    #[test]
    fn unknown_names_are_not_errors() {
        for name in ["no-such-name", "", "root\0"] {
            assert_eq!(User::by_name(name).unwrap(), None);
            assert_eq!(Group::by_name(name).unwrap(), None);
        }
    }
}
