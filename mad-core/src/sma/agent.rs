//! The agent of one end port: which SMPs it takes, and when it raises traps.

use mad_osal::{Instant, Now};

use super::Node;
use super::key::{Access, Lease};
use super::serve::{Request, answer};
use super::trap::{LinkError, Trap, Traps, Violation};
use crate::attr::Capabilities;
use crate::link::Verdict;
use crate::wire::{AttributeId, Method, Packet, PortNumber, Smp};

/// What the agent of one end port remembers: its M_Key lease and its traps.
///
/// It is apart from the [`Node`] so that the agents of several ports can share one. With a single
/// end port, use [`Sma`](super::Sma).
#[derive(Clone, Debug)]
pub struct PortAgent {
    lease: Lease,
    traps: Traps,
}

impl Default for PortAgent {
    fn default() -> Self {
        Self::new()
    }
}

impl PortAgent {
    /// An agent with no lease running and no trap raised.
    pub const fn new() -> Self {
        Self {
            lease: Lease::STOPPED,
            traps: Traps::new(),
        }
    }

    /// Examines a MAD for `node`, as [`Hook::process_mad`](crate::link::Hook::process_mad) does.
    ///
    /// An SMP with the wrong M_Key is consumed, and counted in the end port's PortInfo.
    pub fn process_mad(&mut self, node: &mut impl Node, now: Now, packet: &mut Packet) -> Verdict {
        let (method, attribute) = (packet.mad.method(), packet.mad.attribute_id());
        let Some(key) = Smp::new(&packet.mad).map(|smp| smp.m_key()) else {
            return Verdict::NotMine;
        };
        let is_ours = matches!(method, Method::GET | Method::SET | Method::TRAP_REPRESS);
        if !is_ours || attribute == AttributeId::SM_INFO {
            return Verdict::NotMine;
        }

        let end_port = node.end_port();
        let Some(guard) = node.port_info(end_port) else {
            return Verdict::Failed;
        };
        let modifier = packet.mad.attribute_modifier();
        if self.lease.check(guard, now, key, method == Method::GET) == Access::Denied {
            let sender = packet.peer.lid;
            self.traps.violation = Violation {
                key,
                modifier,
                attribute,
                sender,
                method,
            };
            self.raise(node, Trap::BadMKey, end_port, Capabilities::TRAPS);
            return Verdict::Consumed;
        }
        if method == Method::TRAP_REPRESS {
            self.traps.repress(packet.mad.tid());
            return Verdict::Consumed;
        }

        let came_in_by = match end_port {
            PortNumber::MANAGEMENT => packet.peer.port,
            _ => end_port,
        };
        let is_set = method == Method::SET;
        answer(
            node,
            Request {
                attribute,
                modifier,
                is_set,
                key,
                came_in_by,
            },
            packet,
        )
    }

    /// Tells the agent that one of the node's links has come up or gone down. A switch sets
    /// PortStateChange and raises trap 128.
    pub fn link_changed(&mut self, node: &mut impl Node) {
        if let Some(switch) = node.switch_info() {
            switch.set_port_state_change(true);
            self.raise(
                node,
                Trap::LinkChanged,
                PortNumber::MANAGEMENT,
                Capabilities::TRAPS,
            );
        }
    }

    /// Tells the agent of errors on one of the node's ports, which raises trap 129, 130 or 131.
    pub fn link_error(&mut self, node: &mut impl Node, port: PortNumber, error: LinkError) {
        self.raise(node, Trap::Errors(error), port, Capabilities::TRAPS);
    }

    /// Turns capabilities of the end port on or off, and raises trap 144 if that changes them.
    pub fn set_capabilities(&mut self, node: &mut impl Node, which: Capabilities, on: bool) {
        let Some(port) = node.port_info(node.end_port()) else {
            return;
        };
        let mut capabilities = port.capabilities();
        capabilities.set(which, on);
        if capabilities != port.capabilities() {
            port.set_capabilities(capabilities);
            self.raise(
                node,
                Trap::CapabilitiesChanged,
                node.end_port(),
                Capabilities::CAPABILITY_NOTICE,
            );
        }
    }

    /// A trap that is due, for the caller to send. Each falls due again every subnet timeout until
    /// it is repressed.
    pub fn next_trap(&mut self, node: &mut impl Node, now: Now) -> Option<Packet> {
        let producer = node.node_info().node_type();
        self.traps
            .next(now, producer, node.port_info(node.end_port())?)
    }

    /// When [`next_trap`](Self::next_trap) will next give one.
    pub fn deadline(&self) -> Option<Instant> {
        self.traps.deadline()
    }

    /// Raises `trap` if the port has the capability, and a subnet manager to tell.
    fn raise(&mut self, node: &mut impl Node, trap: Trap, about: PortNumber, needs: Capabilities) {
        if let Some(port) = node.port_info(node.end_port())
            && port.capabilities().contains(needs)
            && port.sm_lid().is_unicast()
        {
            self.traps.raise(trap, about);
        }
    }
}
