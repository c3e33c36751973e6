//! The root of a package's `runtime.so`. `cross/link_package.py` adds the shared libraries.

pinch_sdk::leave_nothing_behind!();

/// The unwinder's own symbols are hidden, so modules resume through this. It must be a jump: on ARM
/// the unwinder takes its caller for the frame that is being left.
#[allow(unsafe_code)]
#[unsafe(naked)]
#[unsafe(export_name = "__wrap__Unwind_Resume")]
extern "C" fn resume_unwinding() {
    #[cfg(target_arch = "x86_64")]
    std::arch::naked_asm!("jmp _Unwind_Resume@PLT");
    #[cfg(not(target_arch = "x86_64"))]
    std::arch::naked_asm!("b _Unwind_Resume");
}
