//! Read, change and write.

use mad_core::CallError;
use mad_core::attr::{Attribute, MtuCode, PhysicalState, PortInfo, PortState, SwitchInfo};
use mad_core::wire::{Lid, Mad, Method, Packet, PortNumber, Smp, Status};
use mad_link_sim::{Fabric, SimLink};
use mad_topology::Topology;

use crate::fixture::*;

fn at_power_on() -> SimLink {
    let topology = Topology::built_in();
    let end = topology.attachment_point(None).unwrap();
    SimLink::new(Fabric::new(topology), end).unwrap()
}

fn sets<A: Attribute>(sent: &[Mad]) -> Vec<A> {
    let sets = sent.iter().filter(|mad| mad.method() == Method::SET);
    sets.map(|mad| A::from_bytes(*Smp::new(mad).unwrap().data()))
        .collect()
}

/// Loses the reply to the first Set, and refuses the retry as hardware does.
fn strict_and_lossy() -> impl FnMut(&Mad, &mut Packet) -> bool {
    let mut sets = 0;
    move |sent, reply| {
        if sent.method() != Method::SET {
            return true;
        }
        reply.mad.set_status(Status::INVALID_FIELD);
        sets += 1;
        sets > 1
    }
}

#[test]
fn what_is_not_changed_is_written_as_no_change() {
    let mut ib = interface(tapped(at_power_on(), |_, _| true));
    let port = ib.update(route("0,1,3"), |port: &mut PortInfo| {
        assert_eq!(port.state(), PortState::INITIALIZE);
        port.set_lid(Lid(9));
    });
    assert_eq!(
        port.map(|port| (port.lid(), port.state())),
        Ok((Lid(9), PortState::INITIALIZE))
    );
    let [set] = sets::<PortInfo>(&ib.driver.link().sent)[..] else {
        panic!()
    };
    assert_eq!(
        (set.state(), set.physical_state()),
        (PortState::NO_CHANGE, PhysicalState::NO_CHANGE)
    );
    assert_eq!(
        [
            set.width_enabled(),
            set.speed_enabled(),
            set.extended_speed_enabled()
        ],
        [0; 3]
    );
}

#[test]
fn nothing_is_written_if_nothing_changes() {
    let mut ib = interface(tapped(SimLink::built_in(), |_, _| true));
    let activate = |port: &mut PortInfo| port.set_state(PortState::ACTIVE);
    assert_eq!(
        ib.update(route("0,1,3"), activate).unwrap().state(),
        PortState::ACTIVE
    );
    assert_eq!(ib.driver.link().sent.len(), 1);
}

#[test]
fn a_retry_that_is_refused_because_the_first_try_worked_is_a_success() {
    let mut ib = interface(tapped(at_power_on(), strict_and_lossy()));
    let arm = |port: &mut PortInfo| port.set_state(PortState::ARMED);
    let port = ib.update((route("0,1"), PortNumber(3)), arm);
    assert_eq!(port.map(|port| port.state()), Ok(PortState::ARMED));
    assert_eq!(sets::<PortInfo>(&ib.driver.link().sent).len(), 2);
}

#[test]
fn a_real_refusal_stays_one() {
    let mut ib = interface(at_power_on());
    let changes: [fn(&mut PortInfo); 2] = [
        |port| port.set_state(PortState::ACTIVE),
        |port| port.set_neighbor_mtu(MtuCode(9)),
    ];
    for change in changes {
        assert_eq!(
            ib.update(route("0,1,3"), change),
            Err(CallError::Refused(Status::INVALID_FIELD))
        );
    }
}

#[test]
fn a_new_key_whose_reply_is_lost_is_found_to_be_in_force() {
    let mut ib = interface(tapped(at_power_on(), strict_and_lossy()));
    let protect = |port: &mut PortInfo| {
        port.set_m_key(7);
        port.set_m_key_protection(2);
    };
    assert_eq!(
        ib.update(route("0,1,3"), protect).map(|port| port.m_key()),
        Ok(7)
    );
}

#[test]
fn a_command_beside_a_new_key_does_not_hide_that_the_key_is_in_force() {
    let commands: [fn(&mut PortInfo); 3] = [
        |port| port.set_width_enabled(0xff),
        |port| port.set_client_reregister(true),
        |port| port.set_state(PortState::DOWN),
    ];
    for command in commands {
        let mut ib = interface(tapped(at_power_on(), strict_and_lossy()));
        let port = ib.update(route("0,1,3"), |port: &mut PortInfo| {
            port.set_m_key(7);
            command(port);
        });
        assert_eq!(port.map(|port| port.m_key()), Ok(7));
    }
}

#[test]
fn a_hidden_key_is_not_taken_for_one_that_has_been_removed() {
    let mut ib = interface(at_power_on());
    let hide = |port: &mut PortInfo| {
        port.set_m_key(7);
        port.set_m_key_protection(1);
    };
    ib.update(route("0,1,3"), hide).unwrap();
    let removed = ib.update(route("0,1,3"), |port: &mut PortInfo| port.set_m_key(0));
    assert!(matches!(removed, Err(CallError::TimedOut { .. })));
}

#[test]
fn a_switchs_record_of_a_changed_link_is_cleared_only_on_purpose() {
    let (mut ib, switch) = (interface(SimLink::built_in()), route("0,1"));
    let fabric = ib.driver.link_mut().fabric_mut();
    fabric
        .pull_cable(fabric.topology().attachment_point(Some("ca3")).unwrap())
        .unwrap();
    let info = ib
        .update(switch, |info: &mut SwitchInfo| info.set_lifetime(9))
        .unwrap();
    assert_eq!((info.lifetime(), info.port_state_change()), (9, true));
    let info = ib.update(switch, |info: &mut SwitchInfo| {
        info.set_port_state_change(true)
    });
    assert!(!info.unwrap().port_state_change());
}
