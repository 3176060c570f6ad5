//! The subnet management agent (SMA): what answers a subnet manager on behalf of a node.
//!
//! [`Sma`] is a [`Service`] over any [`Node`]. It is also a [`Hook`], for a node that sends no traps or
//! collects them itself. The node stores attributes and controls links; the
//! agent has the rules: which fields a Set may change, the port state machine, the M_Key and
//! traps. [`SimpleNode`] is a ready-made adapter with one port.
//!
//! ```
//! use mad_core::attr::{Attribute, NodeInfo};
//! use mad_core::link::{Hook, Verdict};
//! use mad_core::sma::{SimpleNode, Sma};
//! use mad_core::wire::{Address, Guid, Method, Packet, DirectedPath, Smp};
//! use mad_osal::{Instant, Now};
//!
//! let mut sma = Sma::new(SimpleNode::new(Guid(0x1234), "sensor"));
//! let mad = Smp::directed(Method::GET, NodeInfo::ID, 0, &DirectedPath::LOCAL).into_inner();
//! let mut packet = Packet { peer: Address::DIRECTED, mad };
//!
//! assert_eq!(sma.process_mad(Now::exact(Instant::ZERO), &mut packet), Verdict::Reply);
//! let reply = Smp::new(&packet.mad).unwrap();
//! assert_eq!(NodeInfo::from_bytes(*reply.data()).node_guid(), Guid(0x1234));
//! ```

mod agent;
mod block;
mod key;
mod node;
mod port;
mod serve;
mod simple;
mod trap;

use mad_osal::{Instant, Now};

pub use agent::PortAgent;
pub use block::Block;
pub use node::Node;
pub use simple::SimpleNode;
pub use trap::LinkError;

use crate::link::{Hook, Verdict};
use crate::wire::{Packet, SMP_DATA_LEN};
use crate::{AgentId, Event, Origin, Request, Service, Stack};

/// Sets a trap's outcome apart, should its agent be another service's.
const TRAP_CONTEXT: u64 = 0x7a << 56;

/// The attribute of an SMP.
type Data = [u8; SMP_DATA_LEN];

/// A node together with the agent of one of its end ports.
///
/// SMInfo, and vendor attributes that the node declines, are [`Verdict::NotMine`] and go on to a
/// registered agent. Any other unknown attribute is answered "unsupported".
#[derive(Debug)]
#[non_exhaustive]
pub struct Sma<N> {
    /// What the agent speaks for.
    pub node: N,
    /// The agent. As a hook, its traps must be collected with [`PortAgent::next_trap`].
    pub agent: PortAgent,
    /// As a service, it sends its traps from this agent.
    sender: Option<AgentId>,
}

impl<N: Node> Sma<N> {
    /// An agent for `node`.
    pub const fn new(node: N) -> Self {
        Self {
            node,
            agent: PortAgent::new(),
            sender: None,
        }
    }
}

impl<N: Node> Hook for Sma<N> {
    fn process_mad(&mut self, now: Now, packet: &mut Packet) -> Verdict {
        self.agent.process_mad(&mut self.node, now, packet)
    }
}

impl<N: Node> Service for Sma<N> {
    fn awaits(&self, origin: Origin) -> bool {
        Some(origin.agent) == self.sender && matches!(origin.send, Some((_, TRAP_CONTEXT)))
    }

    /// A trap is repeated until it is repressed, so its outcome changes nothing.
    fn handle_event(&mut self, _: &mut Stack<'_>, _: Event) {}

    fn work(&mut self, stack: &mut Stack<'_>, now: Now) -> Option<Instant> {
        if let Some(trap) = self.agent.next_trap(&mut self.node, now) {
            self.sender = self.sender.or_else(|| stack.spare_agent());
            let request = Request::new(trap.peer, &trap.mad)
                .keep_tid()
                .no_reply()
                .context(TRAP_CONTEXT);
            if self
                .sender
                .is_none_or(|agent| stack.send(agent, request).is_err())
            {
                stack.count_unsent();
            }
        }
        self.agent.deadline()
    }

    fn intercept(&mut self, now: Now, packet: &mut Packet) -> Verdict {
        self.process_mad(now, packet)
    }
}
