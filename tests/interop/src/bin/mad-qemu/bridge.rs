//! The far end of the UART: a simulated fabric behind a bad cable.

use std::io::Write;
use std::os::unix::net::UnixStream;

use anyhow::Result;
use mad_core::link::{Link, Received, Routing, SendToken};
use mad_core::wire::Packet;
use mad_faults::{Fault, HeldSlot, Injector, Probability};
use mad_link_serial::{Frame, HostPort, SerialLink};
use mad_link_sim::{Fabric, SimLink};
use mad_os_linux::LinuxOs;
use mad_osal::Timebase;
use mad_topology::{End, Topology};

const SEED: u64 = 1;
const LOSS: Probability = Probability::percent(10);
/// Every so many replies, one is cut short.
const DAMAGE_EVERY: u64 = 7;

/// What the cable did.
pub(crate) struct Harm {
    pub(crate) lost: u64,
    pub(crate) damaged: u64,
}

/// Stands the firmware in the place of `end`, until the UART closes.
pub(crate) fn run(uart: UnixStream, topology: Topology, end: End) -> Result<Harm> {
    // The least that the kernel allows: a few frames. With a long queue, a slow guest's retries would
    // bury the replies that it waits for under their duplicates.
    rustix::net::sockopt::set_socket_send_buffer_size(&uart, 1)?;
    let mut os = LinuxOs::new()?;
    os.watch(&uart)?;
    let mut time = Timebase::new(&mut os);
    let mut serial = SerialLink::new(HostPort::from_stream(uart.try_clone()?)?, Routing::Link);
    let mut injector = Injector::new(SEED, [HeldSlot::EMPTY; 0]);
    injector.set(Fault::Loss(LOSS))?;
    let mut fabric = injector.wrap(SimLink::new(Fabric::new(topology), end)?);
    let (mut packet, mut replies) = (Packet::EMPTY, 0);

    while !serial.is_closed() {
        time.wait_until(&mut os, None);
        let now = time.now(&mut os);
        while let Some(received) = serial.receive(now, &mut packet) {
            if received == Received::Packet {
                fabric.transmit(now, &packet, SendToken::UNTRACKED)?;
            }
            while let Some(received) = fabric.receive(now, &mut packet) {
                if received == Received::Packet {
                    replies += 1;
                    reply(&uart, &packet, replies % DAMAGE_EVERY == 0);
                }
            }
        }
    }
    Ok(Harm {
        lost: injector.counters().lost,
        damaged: replies / DAMAGE_EVERY,
    })
}

fn reply(mut uart: &UnixStream, packet: &Packet, cut_short: bool) {
    let frame = Frame::new(packet);
    let bytes = frame.as_bytes();
    let len = if cut_short {
        bytes.len() / 2
    } else {
        bytes.len()
    };
    // What a stopped or stalled image cannot take is lost, as on a real line.
    let _ = uart.write_all(&bytes[..len]);
}
