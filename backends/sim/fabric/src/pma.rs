//! The performance management agent (PMA), which reads and resets port counters.

use mad_core::link::Verdict;
use mad_core::wire::{AttributeId, Class, Mad, Method, Status};

use crate::counters::{ErrorKind, Quantity};
use crate::delivery::expects_answer;
use crate::hardware::{Hardware, PortId};

const CLASS_VERSION: u8 = 1;
const PORT_COUNTERS: AttributeId = AttributeId(0x0012);
const PORT_COUNTERS_EXTENDED: AttributeId = AttributeId(0x001d);
/// Where the attribute starts in the MAD.
const DATA: usize = 64;
/// The PortSelect that stands for the sum of a node's ports.
const ALL_PORTS: u8 = 0xff;
/// The start of ClassPortInfo: both versions; that all ports can be selected and that there are
/// 64-bit counters; and a response time of about a quarter of a second.
const CLASS_PORT_INFO: [u8; 8] = [Mad::BASE_VERSION, CLASS_VERSION, 0x03, 0x00, 0, 0, 0, 16];

/// A counter that can be other than zero: its bit in CounterSelect, its first byte, its length.
struct Counter(u8, usize, usize, Quantity);

const BASIC: &[Counter] = &[
    Counter(2, 7, 1, Quantity::Errors(ErrorKind::LinkDowned)),
    Counter(5, 12, 2, Quantity::Errors(ErrorKind::Relay)),
    Counter(6, 14, 2, Quantity::Errors(ErrorKind::SendDiscard)),
    Counter(7, 16, 1, Quantity::Errors(ErrorKind::SendConstraint)),
    Counter(8, 17, 1, Quantity::Errors(ErrorKind::ReceiveConstraint)),
    Counter(11, 22, 2, Quantity::Errors(ErrorKind::Vl15Dropped)),
    Counter(12, 24, 4, Quantity::SentWords),
    Counter(13, 28, 4, Quantity::ReceivedWords),
    Counter(14, 32, 4, Quantity::SentPackets),
    Counter(15, 36, 4, Quantity::ReceivedPackets),
];

/// The last two count unicast packets, which all MADs are.
const EXTENDED: &[Counter] = &[
    Counter(0, 8, 8, Quantity::SentWords),
    Counter(1, 16, 8, Quantity::ReceivedWords),
    Counter(2, 24, 8, Quantity::SentPackets),
    Counter(3, 32, 8, Quantity::ReceivedPackets),
    Counter(4, 40, 8, Quantity::SentPackets),
    Counter(5, 48, 8, Quantity::ReceivedPackets),
];

impl Hardware {
    pub(crate) fn serve_performance(&mut self, at: PortId, mad: &mut Mad) -> Verdict {
        if mad.class() != Class::PERFORMANCE || !expects_answer(mad) {
            return Verdict::NotMine;
        }
        let status = match mad.attribute_id() {
            _ if mad.class_version() != CLASS_VERSION => Status::BAD_VERSION,
            AttributeId::CLASS_PORT_INFO if mad.method() == Method::GET => {
                let data = &mut mad.as_bytes_mut()[DATA..];
                data.fill(0);
                data[..CLASS_PORT_INFO.len()].copy_from_slice(&CLASS_PORT_INFO);
                Status::OK
            }
            PORT_COUNTERS => self.serve_counters(at, BASIC, mad),
            PORT_COUNTERS_EXTENDED => self.serve_counters(at, EXTENDED, mad),
            _ => Status::UNSUPPORTED,
        };
        mad.make_response(status);
        Verdict::Reply
    }

    fn serve_counters(&mut self, at: PortId, counters: &[Counter], mad: &mut Mad) -> Status {
        let (attribute, is_set) = (mad.attribute_id().0, mad.method() == Method::SET);
        let data = &mut mad.as_bytes_mut()[DATA..];
        let Some(ports) = self.selected_ports(at, data[1]) else {
            return Status::INVALID_FIELD;
        };
        let to_reset = if is_set {
            u16::from_be_bytes([data[2], data[3]])
        } else {
            0
        };
        data[4..].fill(0);
        for &Counter(bit, start, len, quantity) in counters {
            let mut sum = 0;
            for &id in &ports {
                let port = &mut self[id];
                if to_reset >> bit & 1 != 0 {
                    port.counters.reset((attribute, bit), quantity);
                }
                sum += port.counters.read((attribute, bit), quantity);
            }
            // A full counter stops, and does not wrap.
            let shown = sum.min(u64::MAX >> (64 - 8 * len)).to_be_bytes();
            data[start..][..len].copy_from_slice(&shown[shown.len() - len..]);
        }
        Status::OK
    }

    /// A port that has not been made has counted nothing.
    fn selected_ports(&self, at: PortId, select: u8) -> Option<Vec<PortId>> {
        let own = self[at].end;
        let end = match select {
            ALL_PORTS => {
                let ports = self.ports_of(own.node);
                return Some(ports.filter(|&id| self[id].end.port.0 != 0).collect());
            }
            0 => own,
            number => own.node.port(number),
        };
        self.has(end).then(|| Vec::from_iter(self.find(end)))
    }
}
