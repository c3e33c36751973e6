//! Records the thread-specific keys that a module creates, so that unloading can delete them.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_int, c_void};
use std::sync::{Mutex, MutexGuard, PoisonError};

pub type Key = libc::pthread_key_t;
pub type Destructor = Option<unsafe extern "C" fn(*mut c_void)>;

static KEYS: Mutex<Vec<Key>> = Mutex::new(Vec::new());

fn keys() -> MutexGuard<'static, Vec<Key>> {
    KEYS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The C library's own function, which a module's definition of the same name hides.
///
/// # Safety
/// `F` must be the type of a pointer to that function.
unsafe fn original<F: Copy>(name: &CStr) -> F {
    // SAFETY: `name` is a C string, and the caller vouches for the type.
    unsafe {
        let address = libc::dlsym(libc::RTLD_NEXT, name.as_ptr());
        assert!(!address.is_null(), "the C library has no {name:?}");
        std::mem::transmute_copy(&address)
    }
}

/// # Safety
/// As `pthread_key_create`.
pub unsafe fn create(key: *mut Key, destructor: Destructor) -> c_int {
    type Create = unsafe extern "C" fn(*mut Key, Destructor) -> c_int;
    // SAFETY: that is the function's type, and on success it has written `key`.
    unsafe {
        let status = original::<Create>(c"pthread_key_create")(key, destructor);
        if status == 0 {
            keys().push(*key);
        }
        status
    }
}

/// # Safety
/// As `pthread_key_delete`.
pub unsafe fn delete(key: Key) -> c_int {
    keys().retain(|other| *other != key);
    // SAFETY: that is the function's type.
    unsafe { original::<unsafe extern "C" fn(Key) -> c_int>(c"pthread_key_delete")(key) }
}

/// # Safety
/// No code of this object may use a key afterwards.
pub unsafe fn delete_all() {
    let remaining = std::mem::take(&mut *keys());
    for key in remaining {
        // SAFETY: the key was created here and not yet deleted.
        unsafe { delete(key) };
    }
}
