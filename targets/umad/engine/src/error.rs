//! Errors that end as an `errno`.

use std::borrow::Cow;
use std::io;

use mad_core::link::LinkError;
use mad_core::{Failure, RegisterError, SendError};
use serde::{Deserialize, Serialize};

/// Why a call was refused.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{cause}")]
pub struct Error {
    errno: i32,
    cause: Cow<'static, str>,
}

impl Error {
    /// An error with the number that a C caller gets, and the words that a person gets.
    pub fn new(errno: i32, cause: impl Into<Cow<'static, str>>) -> Self {
        let cause = cause.into();
        Self { errno, cause }
    }

    /// `EINVAL`.
    pub fn invalid(cause: impl Into<Cow<'static, str>>) -> Self {
        Self::new(libc::EINVAL, cause)
    }

    /// The number that a C caller gets.
    pub fn errno(&self) -> i32 {
        self.errno
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::new(error.raw_os_error().unwrap_or(libc::EIO), error.to_string())
    }
}

impl From<rustix::io::Errno> for Error {
    fn from(errno: rustix::io::Errno) -> Self {
        io::Error::from(errno).into()
    }
}

impl From<RegisterError> for Error {
    fn from(error: RegisterError) -> Self {
        match error {
            RegisterError::Full => Self::new(libc::ENOMEM, "the port has too many agents"),
            _ => Self::invalid(error.to_string()),
        }
    }
}

impl From<SendError> for Error {
    fn from(error: SendError) -> Self {
        let errno = match error {
            SendError::UnknownAgent => libc::EIO,
            SendError::Full | SendError::NoBuffer => libc::ENOBUFS,
            _ => libc::EINVAL,
        };
        Self::new(errno, error.to_string())
    }
}

/// The status of a send that failed. It is never `ENOMEM`, which libibmad takes for success.
pub(crate) fn status_of(failure: Failure) -> i32 {
    match failure {
        Failure::Link(LinkError::Down) => libc::ENETDOWN,
        Failure::Link(LinkError::BadAddress) | Failure::Route(_) | Failure::Undelivered(_) => {
            libc::EHOSTUNREACH
        }
        Failure::Link(LinkError::Unsupported) | Failure::NoSubnetManagement => {
            libc::EPROTONOSUPPORT
        }
        Failure::Aborted(_) | Failure::PeerAborted(_) => libc::ECONNABORTED,
        _ => libc::EIO,
    }
}
