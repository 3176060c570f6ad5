//! RMPP: messages longer than one MAD.
//!
//! Register an agent with [`AgentConfig::rmpp`](crate::AgentConfig::rmpp), give the stack
//! [`Buffers`] with [`set_rmpp`](crate::Stack::set_rmpp), send with [`Request::data`](crate::Request::data) and
//! read with [`Stack::data`](crate::Stack::data). Messages of one segment need no buffers.
//!
//! Here one stack holds both a vendor's server and its client, and the simulated fabric loops their
//! packets back:
//!
//! ```
//! use mad_core::rmpp::{self, SliceBuffers};
//! use mad_core::wire::{Address, AttributeId, Class, Mad, Method, Oui, Status};
//! use mad_core::{AgentConfig, Claim, Event, MethodMask, Request};
//! # use mad_core::{AgentSlot, Config, Driver, Slot, Stack};
//! # let link = mad_link_sim::SimLink::built_in();
//! # let fabric = link.fabric();
//! # let lid = fabric.port_info(fabric.end_of(link.attachment())).unwrap().lid();
//! # let mut driver = Driver::new(mad_os_virtual::VirtualOs::default(), link);
//! # let (mut slots, mut agents) = ([Slot::EMPTY; 8], [AgentSlot::EMPTY; 2]);
//!
//! let mut memory = [0; 2 * 4096];
//! let mut buffers = SliceBuffers::new(&mut memory, 2);
//! let mut stack = Stack::new(Config::default(), &mut slots, &mut agents)?;
//! stack.set_rmpp(rmpp::Config::default(), &mut buffers)?;
//!
//! let (class, oui) = (Class(0x30), Oui(0x02_0000));
//! let claim = Claim::new(class, 1, MethodMask::of(&[Method::GET])).oui(oui);
//! let server = stack.register(AgentConfig::server(claim).rmpp())?;
//! let client = stack.register(AgentConfig::client().rmpp())?;
//!
//! let mut get = Mad::new(class, 1, Method::GET, AttributeId(0x10));
//! get.set_oui(oui);
//! stack.send(client, Request::new(Address::general_services(lid), &get))?;
//!
//! let ended = loop {
//!     match driver.next_event(&mut stack) {
//!         Event::Received(mut incoming) => {
//!             stack.send(server, incoming.make_response(Status::OK).data(&[7; 3000]))?;
//!         }
//!         Event::Ended(ended) if ended.agent == client => break ended,
//!         Event::Ended(_) => {} // The response is a send too, so it also ends.
//!     }
//! };
//! assert_eq!(stack.data(ended.reply()?)?, [7; 3000]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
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
#[cfg(feature = "alloc")]
mod heap;
mod inbound;
mod layout;
mod outbound;
mod receiver;
mod record_keys;
mod resources;
mod sender;
mod timers;

pub use self::buffers::{BufferId, Buffers, SliceBuffers};
pub use self::config::Config;
use self::receiver::Receiver;
pub(super) use self::record_keys::holds_record_asked_for;
pub use self::resources::BuffersAlreadySet;
pub(super) use self::resources::{Loan, Resources};
pub(crate) use self::sender::Sender;
#[cfg(feature = "sm")]
pub(crate) use self::{
    layout::{Layout, copy},
    sender::{Acked, Expiry},
};
use super::Slot;
use super::slot::Flags;

/// What an agent that runs RMPP has.
pub(super) const FLAG: Flags = Flags::RMPP;

/// The buffer of a message that has been taken, and is still being read.
pub(crate) type Held = BufferId;

/// The data of a send that goes by RMPP.
pub(super) type Data<'a> = Option<&'a [u8]>;

/// The part that a slot plays in RMPP.
#[derive(Clone, Debug)]
pub(super) enum Transfer {
    None,
    Sending(Sender),
    /// It is complete if the slot is no longer live.
    Receiving(Receiver),
}

impl Slot {
    #[inline]
    pub(super) fn has_transfer(&self) -> bool {
        !matches!(self.transfer, Transfer::None)
    }

    fn sender(&mut self) -> Option<&mut Sender> {
        match &mut self.transfer {
            Transfer::Sending(sender) => Some(sender),
            _ => None,
        }
    }

    fn receiver(&mut self) -> Option<&mut Receiver> {
        match &mut self.transfer {
            Transfer::Receiving(receiver) => Some(receiver),
            _ => None,
        }
    }
}
