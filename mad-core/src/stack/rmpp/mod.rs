//! RMPP: messages longer than one MAD.
//!
//! Register an agent with [`AgentConfig::rmpp`](crate::AgentConfig::rmpp), give the stack
//! [`Buffers`] with [`set_rmpp`](crate::Stack::set_rmpp), send with [`Request::data`](crate::Request::data) and
//! read with [`Stack::data`](crate::Stack::data). Messages of one segment need no buffers.
//!
//! A transfer lives in the slot of its message, so a reply is reassembled only for a request that
//! waits for it, and an abort is that request's outcome. After a message is taken, its slot
//! remembers it for 10 s, or until the slot is needed, to acknowledge repeats without delivering
//! them again.

mod buffers;
mod config;
mod control;
mod dispatch;
mod ending;
mod inbound;
mod layout;
mod outbound;
mod receiver;
mod resources;
mod sender;
mod timers;

pub use self::buffers::{BufferId, Buffers, SliceBuffers};
pub use self::config::Config;
use self::receiver::Receiver;
pub use self::resources::BuffersAlreadySet;
pub(super) use self::resources::Resources;
use self::sender::Sender;

/// The part that a slot plays in RMPP.
#[derive(Clone, Debug)]
pub(super) enum Transfer {
    None,
    Sending(Sender),
    /// It is complete if the slot is no longer live.
    Receiving(Receiver),
}
