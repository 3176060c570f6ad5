//! The reliable connections that a link runs.

use mad_core::rc::{QueuePair, Transport};
use mad_core::wire::{Address, TransportPacket};
use mad_osal::{Instant, Now};

/// A set of queue pairs: none (`()`), one [`QueuePair`], or an array or slice of them.
///
/// Those are searched in order. For thousands, implement this on a table of your own.
pub trait QueuePairs {
    /// Gives `packet` to the queue pair that it is for, and says whether there is one.
    fn handle_packet(&mut self, now: Now, from: &Address, packet: TransportPacket<'_>) -> bool;

    /// Polls those that are due.
    fn poll(&mut self, now: Now, transport: &mut dyn Transport);

    /// When the first is due.
    fn deadline(&self) -> Option<Instant>;
}

impl QueuePairs for () {
    fn handle_packet(&mut self, _: Now, _: &Address, _: TransportPacket<'_>) -> bool {
        false
    }

    fn poll(&mut self, _: Now, _: &mut dyn Transport) {}

    fn deadline(&self) -> Option<Instant> {
        None
    }
}

impl<S: AsRef<[u8]>, R: AsMut<[u8]>> QueuePairs for QueuePair<'_, S, R> {
    fn handle_packet(&mut self, now: Now, from: &Address, packet: TransportPacket<'_>) -> bool {
        let is_ours = packet.bth.destination() == self.qpn();
        if is_ours {
            // The queue pair counts what it drops.
            let _ = QueuePair::handle_packet(self, now, from, packet);
        }
        is_ours
    }

    fn poll(&mut self, now: Now, transport: &mut dyn Transport) {
        QueuePair::poll(self, now, transport);
    }

    fn deadline(&self) -> Option<Instant> {
        QueuePair::deadline(self)
    }
}

macro_rules! sequence {
    ($($generics_and_type:tt)*) => {
        impl $($generics_and_type)* {
            fn handle_packet(&mut self, now: Now, from: &Address, packet: TransportPacket<'_>) -> bool {
                self.iter_mut().any(|qp| qp.handle_packet(now, from, packet))
            }

            fn poll(&mut self, now: Now, transport: &mut dyn Transport) {
                self.iter_mut().for_each(|qp| qp.poll(now, transport));
            }

            fn deadline(&self) -> Option<Instant> {
                self.iter().filter_map(Q::deadline).min()
            }
        }
    };
}
sequence!(<Q: QueuePairs> QueuePairs for &mut [Q]);
sequence!(<Q: QueuePairs, const N: usize> QueuePairs for [Q; N]);
