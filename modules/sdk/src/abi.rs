//! The C ABI: one exported function, over which [`message`](crate::message)s travel as MessagePack.
//!
//! Bytes are only ever lent for the length of a call, so neither side frees the other's memory
//! and no pointer into a module outlives its mapping.
//!
//! Version 1 is frozen. `docs/writing-modules.md` says which additions keep it.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::marker::PhantomData;

/// Stands first in the manifest. The agent compares it before it maps an object.
pub const VERSION: &str = "1";

/// The ELF section that holds the [`manifest`](crate::manifest).
pub const MANIFEST_SECTION: &str = ".pinch_manifest";

/// The name of the exported [`EntryPoint`].
pub const ENTRY_SYMBOL: &str = "pinch_module_call";

/// Runs an `Invocation` and writes a `Result<Reply>`. It never unwinds.
pub type EntryPoint = extern "C" fn(invocation: Bytes, host: Exchange, reply: Sink);

/// A borrowed byte slice.
#[repr(C)]
pub struct Bytes<'a> {
    data: *const u8,
    length: usize,
    borrow: PhantomData<&'a [u8]>,
}

impl<'a> Bytes<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { data: bytes.as_ptr(), length: bytes.len(), borrow: PhantomData }
    }

    pub fn as_slice(&self) -> &'a [u8] {
        // SAFETY: the fields come from a slice that lives for `'a`, on either side of the ABI.
        unsafe { std::slice::from_raw_parts(self.data, self.length) }
    }
}

/// Where an answer is written: a buffer that grows with its owner's allocator.
#[repr(C)]
pub struct Sink<'a> {
    buffer: *mut c_void,
    append: unsafe extern "C" fn(*mut c_void, Bytes),
    borrow: PhantomData<&'a mut Vec<u8>>,
}

impl<'a> Sink<'a> {
    pub fn new(buffer: &'a mut Vec<u8>) -> Self {
        unsafe extern "C" fn append(buffer: *mut c_void, bytes: Bytes) {
            // SAFETY: `new` pairs this function with a vector that it borrows exclusively.
            unsafe { &mut *buffer.cast::<Vec<u8>>() }.extend_from_slice(bytes.as_slice());
        }
        Self { buffer: std::ptr::from_mut(buffer).cast(), append, borrow: PhantomData }
    }

    pub fn write(&mut self, bytes: &[u8]) {
        // SAFETY: `append` gets the pointer that it was paired with, which lives for `'a`.
        unsafe { (self.append)(self.buffer, Bytes::new(bytes)) }
    }
}

/// A module's way back into the agent, for the calling thread and the length of one call.
#[repr(C)]
pub struct Exchange<'a> {
    server: *const c_void,
    serve: unsafe extern "C" fn(*const c_void, Bytes, Sink),
    borrow: PhantomData<&'a ()>,
}

impl<'a> Exchange<'a> {
    /// A panic in `server` aborts the process, so it must catch its own.
    pub fn new<F: Fn(&[u8]) -> Vec<u8>>(server: &'a F) -> Self {
        unsafe extern "C" fn serve<F: Fn(&[u8]) -> Vec<u8>>(
            server: *const c_void,
            request: Bytes,
            mut response: Sink,
        ) {
            // SAFETY: `new` pairs this function with a borrowed `F`.
            response.write(&unsafe { &*server.cast::<F>() }(request.as_slice()));
        }
        Self { server: std::ptr::from_ref(server).cast(), serve: serve::<F>, borrow: PhantomData }
    }

    pub fn ask(&self, request: &[u8]) -> Vec<u8> {
        let mut response = Vec::new();
        // SAFETY: `serve` gets the pointer that it was paired with, which lives for `'a`.
        unsafe { (self.serve)(self.server, Bytes::new(request), Sink::new(&mut response)) };
        response
    }
}
