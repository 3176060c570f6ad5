//! A subnet management agent, as part of a link.

use core::ffi::{c_char, c_void};

use mad_core::attr::Capabilities;
use mad_core::link::{Hooked, Link, Routing};
use mad_core::route::Role;
use mad_core::sma::{SimpleNode, Sma};
use mad_core::wire::{Guid, Oui};

use crate::arena::{Arena, fits};
use crate::argument::{self, Growable};
use crate::link::{BuiltIn, BuiltInLink, ForeignLink, LinkOut, madstack_link};
use crate::status::madstack_status::*;
use crate::status::{madstack_status, status_of};

/// The words of `uint64_t` that an SMA needs.
pub const MADSTACK_SMA_WORDS: usize = 96;

type WithAgent = Hooked<ForeignLink, Sma<SimpleNode>>;

const _: () = assert!(fits::<BuiltIn<WithAgent>>(MADSTACK_SMA_WORDS));

/// What an SMA says of its node.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct madstack_node {
    /// `sizeof(madstack_node)`.
    pub size: u32,
    /// The maker's 24-bit number.
    pub vendor_id: u32,
    /// The GUID of the node and of its port. It is not zero.
    pub guid: u64,
    /// Its name, in UTF-8, of which 64 bytes are kept. It may be null.
    pub description: *const c_char,
    /// The maker's 16-bit number for the device.
    pub device_id: u32,
}

// SAFETY: it has only integers and nullable pointers.
unsafe impl Growable for madstack_node {}

impl BuiltInLink for WithAgent {
    fn set_is_sm(&mut self, is_sm: bool) {
        let Sma { agent, node, .. } = &mut self.hook;
        agent.set_capabilities(node, Capabilities::IS_SM, is_sm);
    }
}

/// Adds a subnet management agent to `link`, for hardware that has none. A manager can then find the
/// node, as an adapter with one port, and bring it up. The link must be port 1 of an endpoint.
/// `memory` needs `MADSTACK_SMA_WORDS`; leave it alone while the link is in use.
///
/// Context: thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn madstack_sma_open(
    memory: *mut c_void,
    bytes: usize,
    node: *const madstack_node,
    link: *mut madstack_link,
) -> madstack_status {
    status_of(|| {
        // SAFETY: each struct is null or has `size` bytes, and the memory is ours while the link is in use.
        let (mut arena, node, inner, out) = unsafe {
            (
                Arena::new(memory, bytes)?,
                argument::read(node)?,
                ForeignLink::new(link)?,
                LinkOut::new(link)?,
            )
        };
        arena.require(MADSTACK_SMA_WORDS)?;
        // SAFETY: the description is null or a string.
        let description = unsafe { argument::text(node.description) }?.unwrap_or_default();
        let is_endpoint = inner.routing()
            == Routing::Stack(Role::Endpoint {
                port: SimpleNode::PORT,
            });
        // A link that was wrapped in its own memory would call itself for ever.
        if node.guid == 0 || node.vendor_id >> 24 != 0 || !is_endpoint || out.is_in(memory) {
            return Err(MADSTACK_E_INVALID);
        }
        let mut simple = SimpleNode::new(Guid(node.guid), description);
        simple.info.set_vendor_id(Oui(node.vendor_id));
        simple.info.set_device_id(argument::count(node.device_id)?);
        let (link, hook) = (inner.without_hook(), Sma::new(simple));
        out.write(arena.reserve()?.write(BuiltIn::new(Hooked { link, hook })));
        Ok(())
    })
}
