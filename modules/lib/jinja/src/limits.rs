//! What one rendering may use. A template shares the agent's process, so each limit fails the job
//! long before the process would suffer.
//!
//! The counters belong to the thread, as a job does: values can then charge for themselves.

use std::cell::Cell;

use crate::error::{Result, fail};

/// Bytes in a template, in its output or in any one string.
pub const MAX_TEXT: usize = 16 << 20;
/// Bytes in all the values and output that are alive at once.
pub const MAX_MEMORY: usize = 64 << 20;
/// Expressions evaluated and items visited. Long strings count by their length.
pub const MAX_STEPS: usize = 20_000_000;
pub const MAX_TOKENS: usize = 500_000;
/// Tags within tags, and operators within an expression.
pub const MAX_SYNTAX_DEPTH: usize = 200;
/// Macro calls, imports and includes within one another.
pub const MAX_CALL_DEPTH: usize = 200;
/// Lists and dicts within one another, when they are printed, compared or passed on.
pub const MAX_VALUE_DEPTH: usize = 100;
/// Items in a `range`, as in Jinja's sandbox.
pub const MAX_RANGE: usize = 100_000;
pub const MAX_INTEGER_BITS: u64 = 16_384;

const BYTES_PER_STEP: usize = 256;

thread_local! {
    static MEMORY: Cell<usize> = const { Cell::new(0) };
    static STEPS: Cell<usize> = const { Cell::new(0) };
}

pub fn refuel() {
    STEPS.set(0);
}

pub fn steps_taken() -> usize {
    STEPS.get()
}

/// Counts one step, and fails if any limit has been passed since the last.
pub fn step() -> Result<()> {
    STEPS.set(STEPS.get().saturating_add(1));
    if STEPS.get() > MAX_STEPS {
        fail!("the template took more than {MAX_STEPS} steps");
    }
    reserve(0)
}

/// Counts the work of reading or writing so many bytes.
pub fn scan(bytes: usize) {
    STEPS.set(STEPS.get().saturating_add(bytes / BYTES_PER_STEP));
}

/// Fails unless there is room for so many more bytes.
pub fn reserve(bytes: usize) -> Result<()> {
    if MEMORY.get().saturating_add(bytes) > MAX_MEMORY {
        fail!("the template needs more than {} MiB of memory", MAX_MEMORY >> 20);
    }
    Ok(())
}

/// Fails unless a string may be this long.
pub fn check_text(bytes: usize) -> Result<()> {
    if bytes > MAX_TEXT {
        fail!("the text would be larger than {} MiB", MAX_TEXT >> 20);
    }
    Ok(())
}

/// Goes one level into a value.
pub fn descend(depth: usize) -> Result<usize> {
    if depth >= MAX_VALUE_DEPTH {
        fail!("a value contains itself, or is nested more than {MAX_VALUE_DEPTH} deep");
    }
    step()?;
    Ok(depth + 1)
}

pub fn allocate(bytes: usize) {
    MEMORY.set(MEMORY.get().saturating_add(bytes));
    scan(bytes);
}

pub fn release(bytes: usize) {
    MEMORY.set(MEMORY.get().saturating_sub(bytes));
}

#[cfg(test)]
pub fn memory_in_use() -> usize {
    MEMORY.get()
}

/// Memory that counts against the limit until this is dropped.
#[derive(Default)]
pub struct Charge(Cell<usize>);

impl Charge {
    pub fn of(bytes: usize) -> Self {
        allocate(bytes);
        Self(Cell::new(bytes))
    }

    pub fn set(&self, bytes: usize) {
        let before = self.0.replace(bytes);
        release(before.saturating_sub(bytes));
        allocate(bytes.saturating_sub(before));
    }

    /// Grows the charge, and fails if that passes the limit.
    pub fn add(&self, bytes: usize) -> Result<()> {
        self.set(self.0.get().saturating_add(bytes));
        reserve(0)
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        release(self.0.get());
    }
}

/// A string that cannot outgrow the limits.
#[derive(Default)]
pub struct Buffer {
    text: String,
    charge: Charge,
}

impl Buffer {
    pub fn push(&mut self, text: &str) -> Result<()> {
        check_text(self.text.len() + text.len())?;
        self.charge.add(text.len())?;
        self.text.push_str(text);
        Ok(())
    }

    pub fn push_char(&mut self, c: char) -> Result<()> {
        self.push(c.encode_utf8(&mut [0; 4]))
    }

    pub fn truncate(&mut self, length: usize) {
        self.text.truncate(length);
    }

    pub fn into_string(self) -> String {
        self.text
    }
}

impl std::ops::Deref for Buffer {
    type Target = str;

    fn deref(&self) -> &str {
        &self.text
    }
}
