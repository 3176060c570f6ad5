//! One script of Sets, legal and illegal, on ibsim and on our simulator.

use std::os::fd::AsFd;
use std::time::Duration;

use mad_core::attr::{Attribute, MtuCode, PhysicalState, PortInfo, PortState, SwitchInfo};
use mad_core::link::Link;
use mad_core::wire::{Address, AttributeId, DirectedPath, Lid, Method, Smp};
use mad_core::{Interface, Request, Resources};
use mad_interop::Ibsim;
use mad_link_ibsim::IbsimLink;
use mad_link_sim::{Fabric, SimLink};
use mad_os_linux::LinuxOs;
use mad_topology::Topology;

use crate::fixture::fat_tree;

const SWITCH: &str = "0,1";
/// It is on the switch's port 2.
const ADAPTER: &str = "0,1,2";

/// Those that ibsim accepts and hardware does not. The manual's page on the simulator has each.
const ONLY_WE_REFUSE: [&str; 9] = [
    "Armed from Active",
    "Armed with no link",
    "groups beyond the table",
    "LID 0",
    "a multicast LID",
    "MTU 0",
    "physical state LinkUp",
    "state Initialize",
    "a top beyond the table",
];

struct Script<'a, L> {
    ib: Interface<'a, LinuxOs, L>,
    statuses: Vec<(&'static str, u16)>,
}

impl<L: Link> Script<'_, L> {
    fn ask(&mut self, smp: Smp<mad_core::wire::Mad>) -> (u16, [u8; 64]) {
        let mad = smp.into_inner();
        let request = Request::new(Address::DIRECTED, &mad).timeout(Duration::from_secs(30));
        let reply = self.ib.send(request).unwrap().reply().unwrap().mad.clone();
        (reply.status().0, *Smp::new(&reply).unwrap().data())
    }

    fn set(
        &mut self,
        (what, route): (&'static str, &str),
        (id, modifier): (AttributeId, u32),
        change: impl FnOnce([u8; 64]) -> [u8; 64],
    ) {
        let route: DirectedPath = route.parse().unwrap();
        let (_, present) = self.ask(Smp::directed(Method::GET, id, modifier, &route));
        let mut set = Smp::directed(Method::SET, id, modifier, &route);
        *set.data_mut() = change(present);
        let (status, _) = self.ask(set);
        self.statuses.push((what, status));
    }

    fn port(&mut self, what: &'static str, route: &str, port: u32, change: fn(&mut PortInfo)) {
        self.set((what, route), (PortInfo::ID, port), |data| {
            let mut info = PortInfo::from_bytes(data);
            info.set_state(PortState::NO_CHANGE);
            info.set_physical_state(PhysicalState::NO_CHANGE);
            info.set_lid(Lid(9));
            info.set_neighbor_mtu(MtuCode::BYTES_2048);
            change(&mut info);
            *info.as_bytes()
        });
    }

    fn top(&mut self, what: &'static str, top: u16) {
        self.set((what, SWITCH), (SwitchInfo::ID, 0), |data| {
            let mut info = SwitchInfo::from_bytes(data);
            info.set_linear_top(Lid(top));
            *info.as_bytes()
        });
    }
}

fn statuses(os: LinuxOs, link: impl Link) -> Vec<(&'static str, u16)> {
    let mut resources = Resources::<8>::new();
    let mut script = Script {
        ib: Interface::new(os, link, &mut resources),
        statuses: Vec::new(),
    };
    let s = &mut script;
    s.port("a LID", ADAPTER, 1, |_| {});
    s.port("Active from Initialize", ADAPTER, 1, |port| {
        port.set_state(PortState::ACTIVE)
    });
    s.port("Armed", ADAPTER, 1, |port| port.set_state(PortState::ARMED));
    s.port("Armed again", ADAPTER, 1, |port| {
        port.set_state(PortState::ARMED)
    });
    s.port("Active before the far end is Armed", ADAPTER, 1, |port| {
        port.set_state(PortState::ACTIVE)
    });
    s.port("the far end Armed", SWITCH, 2, |port| {
        port.set_state(PortState::ARMED)
    });
    s.port("Active", ADAPTER, 1, |port| {
        port.set_state(PortState::ACTIVE)
    });
    s.port("Active again", ADAPTER, 1, |port| {
        port.set_state(PortState::ACTIVE)
    });
    s.port("Armed from Active", ADAPTER, 1, |port| {
        port.set_state(PortState::ARMED)
    });
    s.port("a port that is not there", SWITCH, 5, |_| {});
    s.port("more lanes than it has", SWITCH, 3, |port| {
        port.set_operational_vls(5)
    });
    s.port("Down", SWITCH, 3, |port| port.set_state(PortState::DOWN));
    s.port("Disabled", SWITCH, 3, |port| {
        port.set_physical_state(PhysicalState::DISABLED)
    });
    s.port("Armed with no link", SWITCH, 3, |port| {
        port.set_state(PortState::ARMED)
    });
    s.top("a top", 100);
    for (what, id, modifier) in [
        ("a block of routes", AttributeId::LINEAR_FORWARDING_TABLE, 1),
        (
            "routes beyond the table",
            AttributeId::LINEAR_FORWARDING_TABLE,
            0x400,
        ),
        (
            "a block of groups",
            AttributeId::MULTICAST_FORWARDING_TABLE,
            0,
        ),
        (
            "groups beyond the table",
            AttributeId::MULTICAST_FORWARDING_TABLE,
            0x100,
        ),
        ("P_Keys", AttributeId::P_KEY_TABLE, 0),
        ("P_Keys beyond the table", AttributeId::P_KEY_TABLE, 9),
    ] {
        s.set((what, SWITCH), (id, modifier), |data| data);
    }
    s.port("LID 0", ADAPTER, 1, |port| port.set_lid(Lid(0)));
    s.port("a multicast LID", ADAPTER, 1, |port| {
        port.set_lid(Lid::FIRST_MULTICAST)
    });
    s.port("MTU 0", SWITCH, 4, |port| port.set_neighbor_mtu(MtuCode(0)));
    s.port("physical state LinkUp", SWITCH, 4, |port| {
        port.set_physical_state(PhysicalState::LINK_UP)
    });
    s.port("state Initialize", SWITCH, 2, |port| {
        port.set_state(PortState::INITIALIZE)
    });
    s.top("a top beyond the table", 0xc000);
    script.statuses
}

#[test]
#[ignore = "needs ibsim"]
fn sets_get_ibsims_statuses_but_where_hardware_is_stricter() {
    let text = fat_tree("4:1");
    let ibsim = Ibsim::start(&text);
    let link = IbsimLink::connect(ibsim.name(), Some("ca1")).unwrap();
    let mut os = LinuxOs::new().unwrap();
    os.watch(link.as_fd()).unwrap();
    let theirs = statuses(os, link);

    let topology = Topology::parse(&text, "t").unwrap();
    let from = topology.attachment_point(Some("ca1")).unwrap();
    let link = SimLink::new(Fabric::new(topology), from).unwrap();
    let ours = statuses(LinuxOs::new().unwrap(), link);

    let differences = ours
        .iter()
        .zip(&theirs)
        .filter(|(ours, theirs)| ours != theirs);
    let differences = Vec::from_iter(differences.map(|(ours, theirs)| (ours.0, ours.1, theirs.1)));
    assert_eq!(differences, ONLY_WE_REFUSE.map(|what| (what, 0x1c, 0)));
    assert!(theirs.contains(&("Active again", 0x1c)) && theirs.contains(&("Active", 0)));
}
