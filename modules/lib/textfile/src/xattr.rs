//! Hands a file's extended attributes on to the file that replaces it.

use std::fs::File;
use std::io;
use std::path::Path;

use rustix::fs::{XattrFlags, fremovexattr, fsetxattr, getxattr, listxattr};

const ACL: &[u8] = b"system.posix_acl_access";
/// These vouch for the old content, and the kernel would not keep them over a write either.
const BOUND_TO_CONTENT: [&[u8]; 3] = [b"security.capability", b"security.evm", b"security.ima"];
/// The kernel's limit on a value, and on the list of names.
const SIZE_LIMIT: usize = 64 << 10;

/// `mode` is what the new file is about to get.
pub fn copy_attributes(old: &Path, new: &File, mode: u32) -> io::Result<()> {
    // One that comes from the folder would let in users whom the old file kept out.
    let _ = fremovexattr(new, ACL);
    let mut names = vec![0u8; SIZE_LIMIT];
    let Ok(length @ 1..) = listxattr(old, &mut names[..]) else { return Ok(()) };
    let mut buffer = vec![0u8; SIZE_LIMIT];
    let names = names[..length - 1].split(|byte| *byte == 0);
    for name in names.filter(|name| !BOUND_TO_CONTENT.contains(name)) {
        let copied = getxattr(old, name, &mut buffer[..]).and_then(|length| {
            let value = &mut buffer[..length];
            if name == ACL {
                restrict(value, mode);
            }
            fsetxattr(new, name, value, XattrFlags::empty())
        });
        copied.map_err(|error| {
            io::Error::other(format!("cannot keep its attribute {}: {error}", name.escape_ascii()))
        })?;
    }
    Ok(())
}

/// Does to an access control list what `chmod` will, since setting the list sets the mode too.
fn restrict(acl: &mut [u8], mode: u32) {
    const OWNER: u8 = 0x01;
    const MASK: u8 = 0x10;
    const OTHERS: u8 = 0x20;
    // After a version, each entry is a tag, rights and an id, all little-endian.
    for entry in acl.get_mut(4..).unwrap_or_default().chunks_exact_mut(8) {
        let shift = match entry[0] {
            OWNER => 6,
            MASK => 3,
            OTHERS => 0,
            _ => continue,
        };
        entry[2] = (mode >> shift & 7) as u8;
    }
}
