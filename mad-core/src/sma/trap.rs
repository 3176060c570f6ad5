//! Traps: notices that a node repeats until its subnet manager represses them.

use mad_osal::{Instant, Now};

use crate::attr::{Attribute, NodeType, Notice, PortInfo};
use crate::timing::PacketLifetime;
use crate::wire::{Address, AttributeId, Lid, Method, Packet, Smp, Tid};

/// The least subnet timeout that spaces repeats, about 134 ms. An unset one would mean 4 µs.
const SHORTEST_REPEAT: u8 = 15;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Trap {
    LinkChanged,
    CapabilitiesChanged,
    BadMKey,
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
}

/// One slot for each kind, so events of one kind merge and none is lost for want of room.
#[derive(Clone, Debug)]
pub(super) struct Traps {
    slots: [Slot; 3],
    last_tid: u32,
    pub(super) violation: Violation,
}

impl Traps {
    pub(super) const fn new() -> Self {
        const fn idle(trap: Trap) -> Slot {
            let (due, tid) = (Instant::NEVER, 0);
            Slot { trap, due, tid }
        }
        Self {
            slots: [
                idle(Trap::LinkChanged),
                idle(Trap::CapabilitiesChanged),
                idle(Trap::BadMKey),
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

    pub(super) fn raise(&mut self, trap: Trap) {
        // A new TID, so that the repress of an earlier event does not silence this one.
        self.last_tid = self.last_tid.wrapping_add(1);
        for slot in self.slots.iter_mut().filter(|slot| slot.trap == trap) {
            slot.tid = self.last_tid;
            // Bad keys can come in floods, so they do not hasten a trap that is being repeated.
            if trap != Trap::BadMKey || slot.due == Instant::NEVER {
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
        let Slot { trap, tid, .. } = *slot;

        let mut smp = Smp::lid_routed(Method::TRAP, Notice::ID, 0);
        *smp.data_mut() = *self.notice(trap, producer, port).as_bytes();
        let mut mad = smp.into_inner();
        mad.set_tid(Tid::from_halves(0, tid));
        let mut peer = Address::subnet_management(port.sm_lid());
        peer.service_level = port.sm_service_level();
        Some(Packet { peer, mad })
    }

    fn notice(&self, trap: Trap, producer: NodeType, port: &PortInfo) -> Notice {
        let mut notice = Notice::ZERO;
        let (kind, number) = match trap {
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
