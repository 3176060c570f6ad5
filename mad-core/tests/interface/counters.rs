//! The counter sweep, against an agent with only narrow counters.

use std::cell::Cell;

use mad_core::attr::ClassPortInfo;
use mad_core::discover::{Discovery, NodeSlot, PortSlot};
use mad_core::link::{Link, Received, SendToken, Sent, TransmitError, Wrapper};
use mad_core::perf::{Counter, CounterSlot, Features, Sweep};
use mad_core::wire::{AttributeId, Class, Lid, Packet, Status};
use mad_core::{AgentConfig, Interface, Resources};
use mad_link_sim::SimLink;
use mad_os_virtual::VirtualOs;
use mad_osal::Now;

/// Hides the wide counters, and has the switch, at LID 1, redirect to itself on another service level.
struct Narrow<'a>(SimLink, &'a Cell<u32>, Vec<Packet>);

impl Wrapper for Narrow<'_> {
    type Inner = SimLink;

    fn inner(&self) -> &SimLink {
        &self.0
    }

    fn inner_mut(&mut self) -> &mut SimLink {
        &mut self.0
    }

    fn on_transmit(
        &mut self,
        now: Now,
        packet: &Packet,
        token: SendToken,
    ) -> Result<Sent, TransmitError> {
        if (
            packet.mad.class(),
            packet.peer.lid,
            packet.peer.service_level,
        ) != (Class::PERFORMANCE, Lid(1), 0)
        {
            return self.0.transmit(now, packet, token);
        }
        let (mut reply, mut info) = (packet.clone(), ClassPortInfo::new(1, 0));
        info.set_redirect_service_level(5);
        info.set_redirect_qpn(packet.peer.qpn);
        info.write_to(&mut reply.mad);
        reply.mad.make_response(Status(2));
        self.1.set(self.1.get() + 1);
        self.2.push(reply);
        Ok(Sent::Done)
    }

    fn on_receive(&mut self, now: Now, packet: &mut Packet) -> Option<Received> {
        if let Some(redirection) = self.2.pop() {
            *packet = redirection;
            return Some(Received::Packet);
        }
        let received = self.0.receive(now, packet)?;
        if (packet.mad.class(), packet.mad.attribute_id())
            == (Class::PERFORMANCE, AttributeId::CLASS_PORT_INFO)
        {
            let mut info = ClassPortInfo::new(1, 0);
            Features::empty().write_to(&mut info);
            info.write_to(&mut packet.mad);
        }
        Some(received)
    }
}

/// The total of an 8-bit counter, and whether it is full, after the port has shown each value.
fn totals<const N: usize>(resets: bool, values: [Option<u64>; N]) -> [(u64, bool); N] {
    let (mut resources, redirections) = (Resources::<16>::new(), Cell::new(0));
    let link = Narrow(SimLink::built_in(), &redirections, Vec::new());
    let mut ib = Interface::new(VirtualOs::default(), link, &mut resources);
    let agent = ib.register(AgentConfig::client()).unwrap();
    let (mut nodes, mut ports) = ([NodeSlot::EMPTY; 8], [PortSlot::EMPTY; 16]);
    let mut subnet = Discovery::new(agent, &mut nodes, &mut ports);
    ib.run(&mut subnet);
    let port = subnet.local_port().unwrap().peer().unwrap();
    let mut slots = [CounterSlot::EMPTY; 16];
    let sweep = Sweep::new(agent, &mut slots);
    let mut sweep = if resets { sweep.resetting() } else { sweep };
    let totals = values.map(|value| {
        let fabric = ib.driver.link_mut().0.fabric_mut();
        let end = fabric.topology().find("switch1").unwrap().port(1);
        if let Some(value) = value {
            fabric.set_counter(end, Counter::LinkDowned, value).unwrap();
        }
        sweep.start(&subnet).unwrap();
        ib.run(&mut sweep);
        let totals = sweep.totals(port).unwrap();
        assert_eq!(totals.get(Counter::TransmitWait), None);
        (
            totals.get(Counter::LinkDowned).unwrap(),
            totals.is_full(Counter::LinkDowned),
        )
    });
    assert_eq!(redirections.get(), N as u32);
    totals
}

#[test]
fn a_total_goes_on_through_anothers_reset_and_says_when_it_is_stuck() {
    let values = [Some(200), Some(7), Some(999), None];
    assert_eq!(
        totals(false, values),
        [(200, false), (207, false), (455, true), (455, true)]
    );
}

#[test]
fn only_when_told_does_it_reset_a_counter_that_is_nearly_full() {
    let values = [Some(200), None, Some(250), Some(3)];
    assert_eq!(
        totals(true, values),
        [(200, false), (200, false), (450, false), (453, false)]
    );
}
