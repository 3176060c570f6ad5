//! Asking: what a call sends, and what it makes of the reply.

mod error;
mod operation;
mod target;
mod update;

pub use error::{CallError, SubmitError};
pub(crate) use operation::{Access, ForData, ForOutcome, Operation};
pub use target::Target;
pub(crate) use update::Update;
#[cfg(feature = "sm")]
pub(crate) use update::for_set;
