//! The serial link, from its bytes up.

mod framing;
mod link;

use mad_core::wire::{Address, Lid, Mad, Packet};

fn packet(fill: u8) -> Packet {
    Packet {
        peer: Address::general_services(Lid(0x1234)),
        mad: Mad::from_bytes([fill; Mad::LEN]),
    }
}
