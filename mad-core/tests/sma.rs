//! The subnet management agent, on the ready-made node.

use std::time::Duration;

use mad_core::attr::{Attribute, Capabilities, Notice, PhysicalState, PortInfo, PortState};
use mad_core::link::{Hook, Verdict};
use mad_core::sma::{SimpleNode, Sma};
use mad_core::wire::{Address, AttributeId, Guid, Lid, Mad, Method, Packet, Smp, Status};
use mad_osal::{Instant, Now};
use proptest::prelude::*;

const KEY: u64 = 0x5ec2e7;
const MANAGER: Lid = Lid(9);

struct Bench {
    sma: Sma<SimpleNode>,
    now: Now,
    /// The M_Key of the requests.
    key: u64,
}

impl Bench {
    fn new() -> Self {
        let mut sma = Sma::new(SimpleNode::new(Guid(0x77), "node"));
        sma.node
            .port
            .set_capabilities(Capabilities::TRAPS | Capabilities::CAPABILITY_NOTICE);
        Self {
            sma,
            now: Now::exact(Instant::ZERO),
            key: 0,
        }
    }

    fn protected(level: u8) -> Self {
        let mut bench = Self::new();
        let status = bench.set_port(|port| {
            port.set_lid(Lid(4));
            port.set_sm_lid(MANAGER);
            port.set_m_key(KEY);
            port.set_m_key_protection(level);
            port.set_m_key_lease_period(10);
        });
        assert_eq!(status, Some(Status::OK));
        bench
    }

    fn pass(&mut self, time: Duration) {
        self.now = Now::exact(self.now.deadline(time));
    }

    fn process(&mut self, mut smp: Smp<Mad>) -> (Verdict, Mad) {
        smp.set_m_key(self.key);
        let mut packet = Packet {
            peer: Address::subnet_management(Lid(3)),
            mad: smp.into_inner(),
        };
        (self.sma.process_mad(self.now, &mut packet), packet.mad)
    }

    fn ask(
        &mut self,
        method: Method,
        id: u16,
        modifier: u32,
        data: [u8; 64],
    ) -> Option<(Status, [u8; 64])> {
        let mut smp = Smp::lid_routed(method, AttributeId(id), modifier);
        *smp.data_mut() = data;
        let (verdict, mad) = self.process(smp);
        (verdict == Verdict::Reply).then(|| (mad.status(), *Smp::new(&mad).unwrap().data()))
    }

    fn get_port(&mut self) -> Option<PortInfo> {
        Some(PortInfo::from_bytes(
            self.ask(Method::GET, PortInfo::ID.0, 0, [0; 64])?.1,
        ))
    }

    fn set_port(&mut self, change: impl FnOnce(&mut PortInfo)) -> Option<Status> {
        let mut port = self.sma.node.port;
        port.set_state(PortState::NO_CHANGE);
        port.set_physical_state(PhysicalState::NO_CHANGE);
        change(&mut port);
        Some(
            self.ask(Method::SET, PortInfo::ID.0, 1, *port.as_bytes())?
                .0,
        )
    }

    fn trap(&mut self) -> Option<Packet> {
        self.sma.agent.next_trap(&mut self.sma.node, self.now)
    }

    fn repress(&mut self, trap: &Packet) {
        let mut mad = trap.mad.clone();
        mad.make_response(Status::OK);
        assert_eq!(self.process(Smp::new(mad).unwrap()).0, Verdict::Consumed);
    }

    fn set_is_sm(&mut self, on: bool) {
        self.sma
            .agent
            .set_capabilities(&mut self.sma.node, Capabilities::IS_SM, on);
    }
}

fn notice(trap: &Packet) -> Notice {
    Notice::from_bytes(*Smp::new(&trap.mad).unwrap().data())
}

#[test]
fn sm_info_vendor_attributes_traps_and_responses_go_on_unchanged() {
    for (method, id) in [
        (Method::GET, 0x0020),
        (Method::SET, 0xff90),
        (Method::TRAP, 0x0002),
        (Method::GET_RESPONSE, 0x0011),
    ] {
        let smp = Smp::lid_routed(method, AttributeId(id), 0);
        assert_eq!(
            Bench::new().process(smp.clone()),
            (Verdict::NotMine, smp.into_inner())
        );
    }
}

#[test]
fn what_the_node_lacks_is_refused_with_the_right_status() {
    for (method, id, modifier, status) in [
        (Method::GET, 0x0099, 0, Status::UNSUPPORTED),
        (Method::SET, 0x0011, 0, Status::UNSUPPORTED),
        (Method::GET, 0x0012, 0, Status::UNSUPPORTED),
        (Method::GET, 0x0017, 0, Status::UNSUPPORTED),
        (Method::GET, 0x0019, 0, Status::UNSUPPORTED),
        (Method::GET, 0x0014, 1, Status::INVALID_FIELD),
        (Method::GET, 0x0015, 2, Status::INVALID_FIELD),
        (Method::GET, 0x0015, 0x101, Status::INVALID_FIELD),
        (Method::GET, 0x0016, 1, Status::INVALID_FIELD),
        (
            Method::GET,
            0x0015,
            PortInfo::MODIFIER_EXTENDED_SPEEDS | 1,
            Status::OK,
        ),
    ] {
        let answer = Bench::new().ask(method, id, modifier, [0; 64]).unwrap();
        assert_eq!(answer.0, status, "{method} {id:#x} {modifier:#x}");
    }
}

#[test]
fn a_port_becomes_active_only_through_armed_and_its_present_state_is_refused() {
    let mut bench = Bench::new();
    for (wanted, status, result) in [
        (
            PortState::ACTIVE,
            Status::INVALID_FIELD,
            PortState::INITIALIZE,
        ),
        (PortState::ARMED, Status::OK, PortState::ARMED),
        (PortState::ARMED, Status::INVALID_FIELD, PortState::ARMED),
        (PortState::ACTIVE, Status::OK, PortState::ACTIVE),
        (PortState::ACTIVE, Status::INVALID_FIELD, PortState::ACTIVE),
        (PortState::ARMED, Status::INVALID_FIELD, PortState::ACTIVE),
        (
            PortState::INITIALIZE,
            Status::INVALID_FIELD,
            PortState::ACTIVE,
        ),
        (PortState::DOWN, Status::OK, PortState::INITIALIZE),
    ] {
        let change = |port: &mut PortInfo| {
            port.set_lid(Lid(2));
            port.set_state(wanted);
        };
        assert_eq!(bench.set_port(change), Some(status));
        assert_eq!(bench.get_port().unwrap().state(), result);
    }
}

#[test]
fn a_set_with_one_bad_field_changes_nothing() {
    let spoilers: [fn(&mut PortInfo); 8] = [
        |port| port.set_lid(Lid(0)),
        |port| port.set_neighbor_mtu(mad_core::attr::MtuCode(0)),
        |port| port.set_sm_lid(Lid(0xc000)),
        |port| port.set_width_enabled(2),
        |port| port.set_speed_enabled(4),
        |port| port.set_extended_speed_enabled(1),
        |port| port.set_operational_vls(2),
        |port| port.set_physical_state(PhysicalState::LINK_UP),
    ];
    for spoil in spoilers {
        let mut bench = Bench::new();
        let before = bench.get_port();
        let status = bench.set_port(|port| {
            port.set_lid(Lid(5));
            spoil(port);
        });
        assert_eq!(
            (status, bench.get_port()),
            (Some(Status::INVALID_FIELD), before)
        );
    }
}

#[test]
fn p_keys_can_be_written_but_not_the_first_guid() {
    let mut bench = Bench::new();
    assert_eq!(
        bench.ask(Method::GET, 0x16, 0, [0; 64]).unwrap().1[..4],
        [0xff, 0xff, 0, 0]
    );
    bench.ask(Method::SET, 0x16, 0, [7; 64]);
    assert_eq!(
        bench.ask(Method::GET, 0x16, 0, [0; 64]),
        Some((Status::OK, [7; 64]))
    );
    assert_eq!(
        bench.ask(Method::SET, 0x14, 0, [7; 64]).unwrap().1[..8],
        0x77u64.to_be_bytes()
    );
}

#[test]
fn the_protection_level_decides_what_a_stranger_sees() {
    for (level, seen) in [(0, Some(KEY)), (1, Some(0)), (2, None), (3, None)] {
        let mut bench = Bench::protected(level);
        assert_eq!(bench.get_port().map(|port| port.m_key()), seen);
        assert_eq!(bench.set_port(|port| port.set_lid(Lid(66))), None);
        bench.key = KEY;
        let port = bench.get_port().unwrap();
        assert_eq!((port.m_key(), port.lid()), (KEY, Lid(4)));
        assert_eq!(port.m_key_violations(), 1 + u16::from(seen.is_none()));
    }
}

#[test]
fn protection_lapses_a_lease_after_the_first_violation() {
    let mut bench = Bench::protected(2);
    bench.pass(Duration::from_secs(100));
    assert_eq!(bench.get_port(), None);
    bench.pass(Duration::from_millis(9999));
    assert_eq!(bench.get_port(), None);
    bench.pass(Duration::from_millis(1));
    assert_eq!(bench.get_port().unwrap().m_key(), KEY);
}

#[test]
fn the_right_key_stops_the_lease() {
    let mut bench = Bench::protected(2);
    assert_eq!(bench.get_port(), None);
    bench.key = KEY;
    assert!(bench.get_port().is_some());
    bench.key = 1;
    bench.pass(Duration::from_secs(100));
    assert_eq!(bench.get_port(), None);
}

#[test]
fn a_violation_is_reported_until_it_is_repressed_with_the_key() {
    let mut bench = Bench::protected(2);
    bench.key = 0xbad;
    bench.get_port();
    let trap = bench.trap().unwrap();
    let body = notice(&trap);
    assert_eq!((trap.peer.lid, body.trap_number()), (MANAGER, 256));
    assert_eq!((body.issuer_lid(), body.subject_lid()), (Lid(4), Lid(3)));
    assert_eq!(
        (body.refused_key(), body.refused_attribute()),
        (0xbad, PortInfo::ID)
    );
    assert_eq!(bench.trap(), None);

    bench.pass(Duration::from_secs(1));
    assert_eq!(bench.trap().as_ref(), Some(&trap));
    bench.key = KEY;
    bench.repress(&trap);
    assert_eq!(bench.sma.agent.deadline(), None);
}

#[test]
fn repressing_an_old_trap_does_not_silence_a_newer_one() {
    let mut bench = Bench::protected(0);
    bench.key = KEY;
    bench.set_is_sm(true);
    let old = bench.trap().unwrap();
    assert!(notice(&old).capabilities().contains(Capabilities::IS_SM));
    bench.set_is_sm(false);
    bench.repress(&old);
    assert!(
        !notice(&bench.trap().unwrap())
            .capabilities()
            .contains(Capabilities::IS_SM)
    );
}

#[test]
fn no_trap_is_raised_without_a_subnet_manager() {
    let mut bench = Bench::new();
    bench.set_is_sm(true);
    assert_eq!(bench.sma.agent.deadline(), None);
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_set_changes_what_a_port_is_capable_of(noise: [u8; 64], mask: [bool; 64]) {
        let fixed = |port: PortInfo| {
            (port.capabilities(), port.width_supported(), port.mtu_cap(), port.guid_cap())
        };
        let mut bench = Bench::new();
        let before = bench.sma.node.port;
        bench.set_port(|port| {
            // Only some bytes, so that some of the Sets are valid.
            for at in (0..64).filter(|&at| mask[at] && mask[(at + 1) % 64] && mask[(at + 2) % 64]) {
                port.as_bytes_mut()[at] = noise[at];
            }
        });
        prop_assert_eq!(fixed(bench.sma.node.port), fixed(before));
    }
}
