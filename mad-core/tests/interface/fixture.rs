//! A simulated port whose packets a test can edit, and a server of long replies.

use std::time::Duration;

use mad_core::link::{Link, Received, SendToken, Sent, TransmitError, Wrapper};
use mad_core::wire::{
    Address, AttributeId, Class, DirectedPath, Lid, Mad, Method, Oui, Packet, Status,
};
use mad_core::{AgentConfig, Claim, Event, Interface, MethodMask, Resources, Stack};
use mad_link_sim::SimLink;
use mad_os_virtual::VirtualOs;
use mad_osal::Now;

pub(crate) type Memory = Resources<16, 8, 6, 8192>;
pub(crate) type Ib<'a, L = SimLink> = Interface<'a, VirtualOs, L>;

pub(crate) fn interface<L: Link>(link: L) -> Ib<'static, L> {
    Interface::new(VirtualOs::default(), link, memory())
}

pub(crate) fn memory() -> &'static mut Memory {
    Box::leak(Box::default())
}

pub(crate) fn route(text: &str) -> DirectedPath {
    text.parse().unwrap()
}

/// Port 8 of the switch has no cable.
pub(crate) fn nowhere() -> DirectedPath {
    route("0,1,8")
}

pub(crate) fn millis(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// The local port's own QP1, which the fabric loops back.
pub(crate) fn ourselves() -> Address {
    let link = SimLink::built_in();
    let end = link.fabric().end_of(link.attachment());
    Address::general_services(link.fabric().port_info(end).unwrap().lid())
}

pub(crate) fn lid_of(text: &str) -> Lid {
    let port = interface(SimLink::built_in()).get::<mad_core::attr::PortInfo>(route(text));
    port.unwrap().lid()
}

/// Records what is sent, and lets `edit` change or drop what is received.
pub(crate) struct Tapped<F> {
    pub(crate) link: SimLink,
    pub(crate) sent: Vec<Mad>,
    edit: F,
}

/// `edit` is given the last MAD that was sent, and returns whether to keep the packet.
pub(crate) fn tapped<F: FnMut(&Mad, &mut Packet) -> bool>(link: SimLink, edit: F) -> Tapped<F> {
    Tapped {
        link,
        sent: Vec::new(),
        edit,
    }
}

impl<F: FnMut(&Mad, &mut Packet) -> bool> Wrapper for Tapped<F> {
    type Inner = SimLink;

    fn inner(&self) -> &SimLink {
        &self.link
    }

    fn inner_mut(&mut self) -> &mut SimLink {
        &mut self.link
    }

    fn on_transmit(
        &mut self,
        now: Now,
        packet: &Packet,
        token: SendToken,
    ) -> Result<Sent, TransmitError> {
        self.sent.push(packet.mad.clone());
        self.link.transmit(now, packet, token)
    }

    fn on_receive(&mut self, now: Now, packet: &mut Packet) -> Option<Received> {
        let received = self.link.receive(now, packet)?;
        let is_kept =
            received != Received::Packet || (self.edit)(self.sent.last().unwrap(), packet);
        Some(if is_kept { received } else { Received::Other })
    }
}

const VENDOR: Class = Class(0x30);
const OUI: Oui = Oui(0x02_0000);

pub(crate) fn vendor_server() -> AgentConfig {
    AgentConfig::server(Claim::new(VENDOR, 1, MethodMask::of(&[Method::GET])).oui(OUI)).rmpp()
}

/// Asks [`serve_pattern`] for `len` bytes.
pub(crate) fn get_pattern(len: usize) -> Mad {
    let mut get = Mad::new(VENDOR, 1, Method::GET, AttributeId(0x10));
    get.set_oui(OUI);
    get.set_attribute_modifier(len as u32);
    get
}

pub(crate) fn pattern(len: usize) -> Vec<u8> {
    (0..len).map(|at| (at % 251) as u8).collect()
}

pub(crate) fn serve_pattern(stack: &mut Stack<'_>, event: Event) {
    if let Event::Received(mut incoming) = event {
        let data = pattern(incoming.message.mad.attribute_modifier() as usize);
        let agent = incoming.agent;
        stack
            .send(agent, incoming.make_response(Status::OK).data(&data))
            .unwrap();
    }
}
