//! What the macros expand to: the manifest, the entry point, and clean unloading.

pub mod dispatch;
pub mod heap;
pub mod thread_keys;

use std::sync::atomic::AtomicUsize;

/// The loaded objects that use this copy of the SDK: one, except in a package's shared runtime.
pub static USERS: AtomicUsize = AtomicUsize::new(0);

/// What a test host needs of a module. `module!` names it `PINCH_MODULE`.
#[derive(Clone, Copy)]
pub struct Module {
    pub manifest: &'static [u8],
    pub entries: &'static [dispatch::Invoke],
}

/// Manifest text that is put together at compile time.
pub enum Text {
    Piece(&'static str),
    Pieces(&'static [Text]),
}

impl Text {
    pub const fn length(&self) -> usize {
        match self {
            Self::Piece(piece) => piece.len(),
            Self::Pieces([]) => 0,
            Self::Pieces([only]) => only.length(),
            // By halves, since the compiler allows few levels of recursion.
            Self::Pieces(pieces) => {
                let (left, right) = pieces.split_at(pieces.len() / 2);
                Self::Pieces(left).length() + Self::Pieces(right).length()
            }
        }
    }

    pub const fn to_bytes<const LENGTH: usize>(&self) -> [u8; LENGTH] {
        let mut bytes = [0; LENGTH];
        self.write(&mut bytes);
        bytes
    }

    /// Fills the start of `space` and returns the rest.
    const fn write<'a>(&self, mut space: &'a mut [u8]) -> &'a mut [u8] {
        match self {
            Self::Piece(piece) => {
                let (start, rest) = space.split_at_mut(piece.len());
                start.copy_from_slice(piece.as_bytes());
                rest
            }
            Self::Pieces(pieces) => {
                let mut index = 0;
                while index < pieces.len() {
                    space = pieces[index].write(space);
                    index += 1;
                }
                space
            }
        }
    }
}

/// Makes this crate a module. The crate's `description` is the module's summary.
///
/// ```text
/// pinch_sdk::module! {
///     needs: [program("systemctl"), path("/run/systemd/system")],
///     functions "service": [start, stop],
///     states "service" | "svc": [running],
/// }
/// ```
///
/// Each table is `functions`, `states`, `grains`, `beacons` or `support`, then its aliases and its
/// entries. The optional `needs` say which hosts the module applies to; a third form is
/// `text("/file", "that it contains")`.
///
/// It defines the constant `PINCH_MODULE`, which unit tests hand to `pinch_sdk_testing::TestHost`.
#[macro_export]
macro_rules! module {
    (
        needs: [$($need:ident($($operand:literal),+)),* $(,)?],
        $($role:ident $($alias:literal)|+ : [$($entry:ty),* $(,)?]),+ $(,)?
    ) => {
        #[cfg(panic = "abort")]
        compile_error!("with `panic = \"abort\"`, a panic in this module would end the agent");

        #[allow(dead_code)]
        const PINCH_MODULE: $crate::export::Module = {
            use $crate::export::Text::{self, Piece, Pieces};
            use $crate::export::dispatch::{self, Entry};

            $(let _: dispatch::need::$need;)*
            const MANIFEST: Text = Pieces(&[
                Piece("pinch-abi\x1f"),
                Piece($crate::abi::VERSION),
                Piece(concat!("\x1edoc\x1f", env!("CARGO_PKG_DESCRIPTION"), "\x1e")),
                $(Piece(concat!(stringify!($need), $("\x1f", $operand,)+ "\x1e")),)*
                $(
                    Piece(concat!("table\x1f", stringify!($role), $("\x1f", $alias,)+ "\x1e")),
                    $(<$entry as Entry<dispatch::table::$role>>::MANIFEST,)*
                )+
            ]);
            const ENTRIES: &[dispatch::Invoke] =
                &[$($(<$entry as Entry<dispatch::table::$role>>::invoke,)*)+];

            #[used]
            #[unsafe(no_mangle)]
            #[unsafe(link_section = ".pinch_manifest")]
            static PINCH_MANIFEST: [u8; MANIFEST.length()] = MANIFEST.to_bytes();

            #[unsafe(no_mangle)]
            extern "C" fn pinch_module_call(
                invocation: $crate::abi::Bytes,
                host: $crate::abi::Exchange,
                reply: $crate::abi::Sink,
            ) {
                dispatch::enter(ENTRIES, invocation, host, reply);
            }

            $crate::export::Module { manifest: &PINCH_MANIFEST, entries: ENTRIES }
        };

        // A unit test is a program of its own, which is never unloaded.
        #[cfg(not(test))]
        $crate::leave_nothing_behind!();
    };
    ($($role:ident $($alias:literal)|+ : [$($entry:ty),* $(,)?]),+ $(,)?) => {
        $crate::module! { needs: [], $($role $($alias)|+ : [$($entry),*]),+ }
    };
}

/// Statics and `std` itself never free what they allocate, and `std` never deletes its thread
/// keys, of which a process has 1024. This records both and releases them at unloading.
#[doc(hidden)]
#[macro_export]
macro_rules! leave_nothing_behind {
    () => {
        mod pinch_unloading {
            use ::std::sync::atomic::Ordering;

            use $crate::export::{USERS, heap, thread_keys};

            #[global_allocator]
            static HEAP: heap::Tracked = heap::Tracked;

            // Hidden, so that this object's own calls bind here and no other object's do.
            ::std::arch::global_asm!(".hidden pthread_key_create", ".hidden pthread_key_delete");

            #[unsafe(no_mangle)]
            unsafe extern "C" fn pthread_key_create(
                key: *mut thread_keys::Key,
                destructor: thread_keys::Destructor,
            ) -> ::std::ffi::c_int {
                // SAFETY: the caller keeps the contract of `pthread_key_create`.
                unsafe { thread_keys::create(key, destructor) }
            }

            #[unsafe(no_mangle)]
            unsafe extern "C" fn pthread_key_delete(key: thread_keys::Key) -> ::std::ffi::c_int {
                // SAFETY: the caller keeps the contract of `pthread_key_delete`.
                unsafe { thread_keys::delete(key) }
            }

            extern "C" fn load() {
                USERS.fetch_add(1, Ordering::SeqCst);
            }

            extern "C" fn unload() {
                if USERS.fetch_sub(1, Ordering::SeqCst) > 1 {
                    return;
                }
                // SAFETY: the agent unloads an object only after joining every thread that
                // entered it, and exits without running finalisers.
                unsafe {
                    thread_keys::delete_all();
                    heap::free_all();
                }
            }

            #[used]
            #[unsafe(link_section = ".init_array")]
            static LOAD: extern "C" fn() = load;

            #[used]
            #[unsafe(link_section = ".fini_array")]
            static UNLOAD: extern "C" fn() = unload;
        }
    };
}
