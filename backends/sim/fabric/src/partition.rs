//! P_Keys: which ports may exchange packets other than SMPs.

use mad_core::perf::Counter;
use mad_core::sma::Block;
use mad_topology::End;

use crate::DropReason;
use crate::build::{ADAPTER_P_KEYS, EXTERNAL_PORT_P_KEYS, SWITCH_P_KEYS};
use crate::hardware::{Hardware, PortId};

const FULL_MEMBER: u16 = 0x8000;

#[derive(Clone, Copy, Debug)]
pub(crate) struct PKey(pub(crate) u16);

impl PKey {
    fn is_full(self) -> bool {
        self.0 & FULL_MEMBER != 0
    }

    fn is_same_partition(self, other: Self) -> bool {
        let partition = self.0 & !FULL_MEMBER;
        partition != 0 && partition == other.0 & !FULL_MEMBER
    }

    /// Two limited members may not talk.
    fn may_reach(self, entry: Self) -> bool {
        self.is_same_partition(entry) && (self.is_full() || entry.is_full())
    }

    /// A sender may not claim more than its switch port's entry gives it.
    fn is_within(self, entry: Self) -> bool {
        self.is_same_partition(entry) && (entry.is_full() || !self.is_full())
    }
}

impl Hardware {
    pub(crate) fn p_keys(&self, id: PortId) -> impl Iterator<Item = PKey> {
        self.p_keys_at(self[id].end)
    }

    pub(crate) fn p_keys_at(&self, end: End) -> impl Iterator<Item = PKey> {
        let End { node, port } = end;
        let (holder, capacity) = match (self.topology[node].is_switch(), port.0) {
            (true, 0) => (end, SWITCH_P_KEYS),
            (true, _) => (node.port(0), EXTERNAL_PORT_P_KEYS),
            (false, _) => (end, ADAPTER_P_KEYS),
        };
        let block = move |index| {
            let data = self.block(holder, Block::PKeys { port, index });
            (0..data.len())
                .step_by(2)
                .map(move |at| u16::from_be_bytes([data[at], data[at + 1]]))
        };
        (0..).flat_map(block).take(capacity.into()).map(PKey)
    }

    /// The check of switch ports that enforce partitions, as a packet goes from one to the other.
    pub(crate) fn enforce(
        &mut self,
        from: PortId,
        to: PortId,
        key: PKey,
    ) -> Result<(), DropReason> {
        if self[from].info.enforce_partitions_out()
            && !self.p_keys(from).any(|entry| key.may_reach(entry))
        {
            self[from].counters.count(Counter::TransmitConstraintErrors);
            return Err(DropReason::BadPKey);
        }
        if self[to].info.enforce_partitions_in()
            && !self.p_keys(to).any(|entry| key.is_within(entry))
        {
            self[to].counters.count(Counter::ReceiveConstraintErrors);
            return Err(DropReason::BadPKey);
        }
        Ok(())
    }

    /// The entry of an end port's table that lets a packet in.
    pub(crate) fn admit(&mut self, end_port: PortId, key: PKey) -> Result<u16, DropReason> {
        if let Some(index) = self.p_keys(end_port).position(|entry| key.may_reach(entry)) {
            return Ok(index as u16);
        }
        let info = &mut self[end_port].info;
        info.set_p_key_violations(info.p_key_violations().saturating_add(1));
        Err(DropReason::BadPKey)
    }
}
