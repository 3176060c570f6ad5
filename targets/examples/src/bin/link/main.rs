//! A link for an adapter with send and receive queues, checked by the kit.

mod adapter;

use adapter::{Adapter, Completion, Peer, PostError};
use mad_core::link::{
    Link, LinkError, Received, Routing, SendToken, Sent, TransmitError, Verdict, kit,
};
use mad_core::route::Role;
use mad_core::wire::{Address, DirectedPath, Lid, Mad, Packet, PortNumber, Qpn};
use mad_core::{Resources, Target};
use mad_os_linux::LinuxOs;
use mad_osal::{Now, Osal, Wake};

const PORT: PortNumber = PortNumber(1);

struct AdapterLink(Adapter);

impl Link for AdapterLink {
    fn routing(&self) -> Routing {
        Routing::Stack(Role::Endpoint { port: PORT })
    }

    fn transmit(
        &mut self,
        _: Now,
        packet: &Packet,
        token: SendToken,
    ) -> Result<Sent, TransmitError> {
        let Packet { peer, mad } = packet;
        if peer.global.is_some() {
            return Err(LinkError::BadAddress.into());
        }
        let to = Peer {
            lid: peer.lid.0,
            qpn: peer.qpn.0,
            service_level: peer.service_level,
            p_key_index: peer.p_key_index,
        };
        let our_qp = if mad.class().is_subnet_management() {
            0
        } else {
            1
        };
        match self.0.post_send(our_qp, to, mad.as_bytes(), token.0) {
            Ok(()) => Ok(Sent::Pending),
            Err(PostError::QueueFull) => Err(TransmitError::Busy),
            Err(PostError::PortDown) => Err(LinkError::Down.into()),
        }
    }

    fn receive(&mut self, _: Now, packet: &mut Packet) -> Option<Received> {
        Some(match self.0.poll_completion()? {
            Completion::Send { id } => Received::Completion(SendToken(id), Ok(())),
            Completion::Receive { from, bytes } => {
                // Start from a new address, so that nothing is left of the last packet's.
                packet.peer = Address::general_services(Lid(from.lid));
                packet.peer.qpn = Qpn(from.qpn);
                packet.peer.service_level = from.service_level;
                packet.peer.p_key_index = from.p_key_index;
                packet.mad = Mad::from_bytes(*bytes);
                Received::Packet
            }
        })
    }

    fn process_mad(&mut self, _: Now, packet: &mut Packet) -> Verdict {
        let Some(response) = self.0.ask_firmware(packet.mad.as_bytes()) else {
            return Verdict::NotMine;
        };
        packet.mad = Mad::from_bytes(response);
        Verdict::Reply
    }
}

fn main() -> anyhow::Result<()> {
    let mut os = LinuxOs::new()?;
    let waker = os.waker();
    // The interrupt handler only wakes the stack's task.
    let mut link = AdapterLink(Adapter::open(move || waker.wake()));

    let neighbour = Target::from(DirectedPath::new(&[PORT.0])?);
    let get = kit::node_info(neighbour);
    kit::check(
        &mut os,
        &mut link,
        &mut Resources::<16>::new(),
        neighbour.request(&get),
    )?;
    println!("the link passed");
    Ok(())
}
