//! The agent of one end port: which SMPs it takes, and how it answers them.

use mad_osal::{Instant, Now};

use super::key::{Access, Lease};
use super::port::LinkAction;
use super::trap::{Trap, Traps, Violation};
use super::{Data, Node, block, port};
use crate::attr::{Attribute, Capabilities, PortInfo, SwitchInfo};
use crate::link::Verdict;
use crate::wire::{AttributeId, Method, Packet, PortNumber, SMP_CLASS_VERSION, Smp, Status};

/// The bits of PortInfo's modifier that are not flags.
const MODIFIER_PORT: u32 = 0x3fff_ffff;

/// What the agent of one end port remembers: its M_Key lease and its traps.
///
/// It is apart from the [`Node`] so that the agents of several ports can share one. With a single
/// end port, use [`Sma`](super::Sma).
#[derive(Clone, Debug)]
pub struct PortAgent {
    lease: Lease,
    traps: Traps,
}

/// A Get or Set that has passed the M_Key check.
#[derive(Clone, Copy)]
struct Request {
    attribute: AttributeId,
    modifier: u32,
    is_set: bool,
    key: u64,
    came_in_by: PortNumber,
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
            self.raise(node, Trap::BadMKey, Capabilities::TRAPS);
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
            self.raise(node, Trap::LinkChanged, Capabilities::TRAPS);
        }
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
    fn raise(&mut self, node: &mut impl Node, trap: Trap, needs: Capabilities) {
        if let Some(port) = node.port_info(node.end_port())
            && port.capabilities().contains(needs)
            && port.sm_lid().is_unicast()
        {
            self.traps.raise(trap);
        }
    }
}

fn answer(node: &mut impl Node, request: Request, packet: &mut Packet) -> Verdict {
    let mad = &mut packet.mad;
    let status = if request.attribute.is_vendor_specific() {
        node.vendor_attribute(mad)
    } else if mad.class_version() != SMP_CLASS_VERSION {
        Some(Status::BAD_VERSION)
    } else {
        let outcome = Smp::new(&mut *mad).map(|mut smp| serve(node, request, smp.data_mut()));
        outcome.map(|outcome| outcome.err().unwrap_or(Status::OK))
    };
    let Some(status) = status else {
        return Verdict::NotMine;
    };
    mad.make_response(status);
    Verdict::Reply
}

/// Leaves in `data` the attribute as it now stands, even if a Set was refused.
fn serve(node: &mut impl Node, request: Request, data: &mut Data) -> Result<(), Status> {
    match request.attribute {
        AttributeId::NODE_INFO if !request.is_set => {
            let mut info = node.node_info();
            info.set_local_port(request.came_in_by);
            *data = *info.as_bytes();
            Ok(())
        }
        AttributeId::NODE_DESCRIPTION if !request.is_set => {
            *data = *node.description().as_bytes();
            Ok(())
        }
        AttributeId::PORT_INFO => serve_port_info(node, request, data),
        AttributeId::SWITCH_INFO => {
            let switch = node.switch_info().ok_or(Status::UNSUPPORTED)?;
            let outcome = match request.is_set {
                true => set_switch_info(switch, &SwitchInfo::from_bytes(*data)),
                false => Ok(()),
            };
            *data = *switch.as_bytes();
            outcome
        }
        other => block::serve(node, other, request.modifier, request.is_set, data),
    }
}

fn serve_port_info(node: &mut impl Node, request: Request, data: &mut Data) -> Result<(), Status> {
    let end_port = node.end_port();
    let number = match u8::try_from(request.modifier & MODIFIER_PORT) {
        Ok(0) => end_port,
        Ok(number) => PortNumber(number),
        Err(_) => return Err(Status::INVALID_FIELD),
    };
    let stored = node.port_info(number).ok_or(Status::INVALID_FIELD)?;
    // Another port of the same adapter has a key of its own.
    let access = Access::to(stored, request.key, !request.is_set);
    if access == Access::Denied {
        return Err(Status::INVALID_FIELD);
    }

    let is_end_port = number == end_port || end_port != PortNumber::MANAGEMENT;
    let action = match request.is_set {
        true => port::set(stored, &PortInfo::from_bytes(*data), is_end_port),
        false => Ok(LinkAction::Keep),
    };
    let mut shown = *stored;
    shown.set_local_port(request.came_in_by);
    if access == Access::KeyHidden {
        shown.set_m_key(0);
    }
    *data = *shown.as_bytes();
    if action? == LinkAction::Restart {
        node.restart_link(number);
    }
    Ok(())
}

fn set_switch_info(switch: &mut SwitchInfo, wanted: &SwitchInfo) -> Result<(), Status> {
    if wanted.linear_top().0 >= switch.linear_cap().max(1) {
        return Err(Status::INVALID_FIELD);
    }
    switch.set_linear_top(wanted.linear_top());
    switch.set_default_port(wanted.default_port());
    switch.set_default_multicast_port(wanted.default_multicast_port());
    switch.set_other_multicast_port(wanted.other_multicast_port());
    switch.set_lifetime(wanted.lifetime());
    switch.set_multicast_top(wanted.multicast_top());
    if wanted.port_state_change() {
        switch.set_port_state_change(false);
    }
    Ok(())
}
