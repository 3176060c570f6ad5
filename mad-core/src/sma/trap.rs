//! Traps: notices that a node repeats until its subnet manager represses them.

use mad_osal::{Instant, Now};

use crate::attr::{Attribute, NodeType, Notice, PortInfo};
use crate::timing::PacketLifetime;
use crate::wire::{Address, AttributeId, Lid, Method, Packet, PortNumber, Smp, Tid};

/// The least subnet timeout that spaces repeats, about 134 ms. An unset one would mean 4 µs.
const SHORTEST_REPEAT: u8 = 15;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Trap {
    LinkChanged,
    CapabilitiesChanged,
    BadMKey,
    Errors(LinkError),
}

/// What has gone wrong on a link that is still up. Each has the number of its trap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u16)]
#[non_exhaustive]
pub enum LinkError {
    /// Physical errors have passed the port's threshold.
    Integrity = Notice::LINK_INTEGRITY,
    /// Buffer overruns have passed the port's threshold.
    Overruns = Notice::BUFFER_OVERRUNS,
    /// A switch port's flow control was not updated in time.
    FlowControl = Notice::FLOW_CONTROL,
}

/// The SMP that a trap 256 is about.
#[derive(Clone, Copy, Debug)]
pub(super) struct Violation {
    pub(super) key: u64,
    pub(super) modifier: u32,
    pub(super) attribute: AttributeId,
    pub(super) sender: Lid,
    pub(super) method: Method,
}

#[derive(Clone, Copy, Debug)]
struct Slot {
    trap: Trap,
    /// Never, if the trap is not raised.
    due: Instant,
    tid: u32,
    /// The port that a link error is about.
    port: PortNumber,
}

/// One slot for each kind, so events of one kind merge and none is lost for want of room.
#[derive(Clone, Debug)]
pub(super) struct Traps {
    slots: [Slot; 6],
    last_tid: u32,
    pub(super) violation: Violation,
}

impl Traps {
    pub(super) const fn new() -> Self {
        const fn idle(trap: Trap) -> Slot {
            let (due, tid, port) = (Instant::NEVER, 0, PortNumber(0));
            Slot {
                trap,
                due,
                tid,
                port,
            }
        }
        Self {
            slots: [
                idle(Trap::LinkChanged),
                idle(Trap::CapabilitiesChanged),
                idle(Trap::BadMKey),
                idle(Trap::Errors(LinkError::Integrity)),
                idle(Trap::Errors(LinkError::Overruns)),
                idle(Trap::Errors(LinkError::FlowControl)),
            ],
            last_tid: 0,
            violation: Violation {
                key: 0,
                modifier: 0,
                attribute: AttributeId(0),
                sender: Lid::UNASSIGNED,
                method: Method(0),
            },
        }
    }

    pub(super) fn raise(&mut self, trap: Trap, port: PortNumber) {
        // A new TID, so that the repress of an earlier event does not silence this one.
        self.last_tid = self.last_tid.wrapping_add(1);
        for slot in self.slots.iter_mut().filter(|slot| slot.trap == trap) {
            (slot.tid, slot.port) = (self.last_tid, port);
            // Bad keys and errors come in floods, so they do not hasten a trap that is being repeated.
            if !matches!(trap, Trap::BadMKey | Trap::Errors(_)) || slot.due == Instant::NEVER {
                slot.due = Instant::ZERO;
            }
        }
    }

    pub(super) fn repress(&mut self, tid: Tid) {
        for slot in self.slots.iter_mut().filter(|slot| slot.tid == tid.low()) {
            slot.due = Instant::NEVER;
        }
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        let soonest = self.slots.iter().map(|slot| slot.due).min();
        soonest.filter(|&due| due != Instant::NEVER)
    }

    pub(super) fn next(&mut self, now: Now, producer: NodeType, port: &PortInfo) -> Option<Packet> {
        let slot = self
            .slots
            .iter_mut()
            .find(|slot| now.has_reached(slot.due))?;
        let exponent = port.subnet_timeout().max(SHORTEST_REPEAT);
        slot.due = now.deadline(PacketLifetime(exponent).duration());
        let slot = *slot;

        let mut smp = Smp::lid_routed(Method::TRAP, Notice::ID, 0);
        *smp.data_mut() = *self.notice(slot, producer, port).as_bytes();
        let mut mad = smp.into_inner();
        mad.set_tid(Tid::from_halves(0, slot.tid));
        let mut peer = Address::subnet_management(port.sm_lid());
        peer.service_level = port.sm_service_level();
        Some(Packet { peer, mad })
    }

    fn notice(&self, slot: Slot, producer: NodeType, port: &PortInfo) -> Notice {
        let mut notice = Notice::ZERO;
        let (kind, number) = match slot.trap {
            Trap::Errors(error) => {
                notice.set_subject_lid(port.lid());
                notice.set_subject_port(slot.port);
                (Notice::URGENT, error as u16)
            }
            Trap::LinkChanged => {
                notice.set_switch_lid(port.lid());
                (Notice::URGENT, Notice::LINK_CHANGED)
            }
            Trap::CapabilitiesChanged => {
                notice.set_subject_lid(port.lid());
                notice.set_capabilities(port.capabilities());
                (Notice::INFORMATIONAL, Notice::CAPABILITIES_CHANGED)
            }
            Trap::BadMKey => {
                notice.set_subject_lid(self.violation.sender);
                notice.set_refused_method(self.violation.method);
                notice.set_refused_attribute(self.violation.attribute);
                notice.set_refused_modifier(self.violation.modifier);
                notice.set_refused_key(self.violation.key);
                (Notice::SECURITY, Notice::BAD_M_KEY)
            }
        };
        notice.set_is_generic(true);
        notice.set_kind(kind);
        notice.set_producer(producer.0.into());
        notice.set_trap_number(number);
        notice.set_issuer_lid(port.lid());
        notice
    }
}
