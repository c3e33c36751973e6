//! The one error type that crosses the module boundary.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. The kind picks the wording that Salt puts before the message.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum ErrorKind {
    /// The work was tried and failed: Salt's `CommandExecutionError`.
    Failed,
    /// The arguments make no sense together: Salt's `SaltInvocationError`.
    Invalid,
    /// The arguments do not fit the signature: Python's `TypeError`.
    Signature,
    /// The function is unknown, disabled or cannot be loaded.
    Unavailable,
    /// A panic, or what Salt reports as an unexpected exception.
    Crashed,
    /// The job was killed.
    Cancelled,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    pub fn failed(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Failed, message)
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    pub fn signature(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Signature, message)
    }

    pub fn cancelled() -> Self {
        Self::new(ErrorKind::Cancelled, "the job was killed")
    }
}

// Not `std::error::Error`, and with no `From<io::Error>`: a bare `?` would lose the path.
impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

/// Turns any error into a failure that reads `what was tried: why it failed`.
pub trait Context<T>: Sized {
    fn with_context(self, attempt: impl FnOnce() -> String) -> Result<T>;

    fn context(self, attempt: &str) -> Result<T> {
        self.with_context(|| attempt.to_owned())
    }
}

impl<T, E: Display> Context<T> for Result<T, E> {
    fn with_context(self, attempt: impl FnOnce() -> String) -> Result<T> {
        self.map_err(|cause| Error::failed(format!("{}: {cause}", attempt())))
    }
}

/// Returns early with a formatted [`Error::failed`].
#[macro_export]
macro_rules! bail {
    ($($format:tt)*) => {
        return Err($crate::Error::failed(format!($($format)*)))
    };
}
