//! The hardware of a topology, as it is at power-on.

use std::collections::BTreeMap;

use mad_core::attr::{
    Capabilities, Capabilities2, LinkRate, LinkSpeed, LinkWidth, MtuCode, PhysicalState, PortInfo,
    PortState, SwitchInfo,
};
use mad_core::route::Role;
use mad_core::wire::{Lid, PortNumber};
use mad_topology::{NodeIndex, Topology};

use crate::counters::Counters;
use crate::hardware::{Hardware, Node, Port, PortId, Switch};

pub(crate) const ADAPTER_P_KEYS: u16 = 64;
pub(crate) const SWITCH_P_KEYS: u16 = 8;
pub(crate) const EXTERNAL_PORT_P_KEYS: u16 = 32;
const ADAPTER_GUIDS: u8 = 32;
const MULTICAST_LIDS: u16 = 1024;
/// The code for eight data lanes.
const VL_CAP: u8 = 4;
const ARBITRATION_ENTRIES: u8 = 8;
/// About a quarter of a second.
const RESPONSE_TIME: u8 = 16;
/// About a second.
const SUBNET_TIMEOUT: u8 = 18;

impl Hardware {
    pub(crate) fn new(topology: Topology) -> Self {
        let port_count = topology.nodes().iter().map(|node| node.ports().len()).sum();
        let mut hardware = Self {
            nodes: Vec::with_capacity(topology.nodes().len()),
            ports: Vec::with_capacity(port_count),
            topology: Topology::new(),
            blocks: BTreeMap::new(),
            first_lid_owners: Vec::new(),
            restarts: Vec::new(),
        };
        for (index, node) in topology.iter() {
            hardware.add(index, node);
        }
        for (end, cable) in topology.cables() {
            if let Some((a, b)) = hardware.find(end).zip(hardware.find(cable.peer)) {
                hardware[a].peer = Some(b);
                hardware[b].peer = Some(a);
                hardware.bring_up(a, b, cable.rate);
            }
        }
        hardware.topology = topology;
        hardware
    }

    /// How many end ports there are.
    pub(crate) fn agent_count(&self) -> u32 {
        self.ports.last().map_or(0, |port| port.agent + 1)
    }

    fn add(&mut self, index: NodeIndex, node: &mad_topology::Node) {
        let (first_port, first_agent) = (PortId(self.ports.len() as u32), self.agent_count());
        let (is_switch, port_count) = (node.is_switch(), node.port_count());
        self.nodes.push(Node {
            first_port,
            port_count,
            is_muted: false,
            switch: is_switch.then(|| Box::new(switch(node))),
        });

        let fastest = node.cables().map(|(_, cable)| cable.rate.speed).max();
        let best = LinkRate::new(LinkWidth::X4, fastest.unwrap_or(LinkSpeed::Sdr));
        for (offset, number) in (0..).zip(u8::from(!is_switch)..=port_count) {
            let given = &node.ports()[usize::from(number)];
            let mut info = link_settings(given.cable().map_or(best, |cable| cable.rate));
            if !is_switch || number == 0 {
                make_end_port(&mut info, node, given, best.speed);
            }
            let (role, end_offset) = if is_switch {
                (Role::Switch { ports: port_count }, 0)
            } else {
                (
                    Role::Endpoint {
                        port: PortNumber(number),
                    },
                    offset,
                )
            };
            self.ports.push(Port {
                end: index.port(number),
                end_port: PortId(first_port.0 + end_offset),
                agent: first_agent + end_offset,
                role,
                peer: None,
                is_pulled: false,
                is_up: false,
                attachment: None,
                counters: Counters::default(),
                info,
            });
        }
    }
}

fn switch(node: &mad_topology::Node) -> Switch {
    let mut info = SwitchInfo::ZERO;
    info.set_linear_cap(Lid::LAST_UNICAST.0 + 1);
    info.set_multicast_cap(MULTICAST_LIDS);
    info.set_port_state_change(true);
    info.set_partition_enforcement_cap(EXTERNAL_PORT_P_KEYS);
    info.set_can_enforce_in(true);
    info.set_can_enforce_out(true);
    info.set_enhanced_port_0(node.enhanced_port_0);
    let linear = Some(Vec::new());
    Switch { info, linear }
}

fn link_settings(rate: LinkRate) -> PortInfo {
    let mut info = PortInfo::new(rate);
    info.set_mtu_cap(MtuCode::BYTES_4096);
    info.set_neighbor_mtu(MtuCode::BYTES_4096);
    info.set_vl_cap(VL_CAP);
    info.set_operational_vls(VL_CAP);
    info.set_vl_arbitration_low_cap(ARBITRATION_ENTRIES);
    info.set_vl_arbitration_high_cap(ARBITRATION_ENTRIES);
    info
}

fn make_end_port(
    info: &mut PortInfo,
    node: &mad_topology::Node,
    given: &mad_topology::Port,
    fastest: LinkSpeed,
) {
    let mut capabilities = Capabilities::TRAPS
        | Capabilities::SL_MAPPING
        | Capabilities::SYSTEM_GUID
        | Capabilities::CAPABILITY_NOTICE
        | Capabilities::CAPABILITIES_2;
    capabilities.set(Capabilities::EXTENDED_SPEEDS, fastest >= LinkSpeed::Fdr);
    let mut more = Capabilities2::WIDTH_2X;
    more.set(Capabilities2::HDR, fastest >= LinkSpeed::Hdr);
    more.set(Capabilities2::NDR, fastest >= LinkSpeed::Ndr);

    info.set_capabilities(capabilities);
    info.set_capabilities2(more);
    info.set_gid_prefix(PortInfo::DEFAULT_GID_PREFIX);
    info.set_lid(given.lid);
    info.set_lmc(given.lmc);
    info.set_response_time(RESPONSE_TIME);
    info.set_subnet_timeout(SUBNET_TIMEOUT);
    info.set_guid_cap(if node.is_switch() { 1 } else { ADAPTER_GUIDS });
    if node.is_switch() {
        start_port_0(info, node.enhanced_port_0);
    }
}

/// Port 0 has no cable to wait for, and only an enhanced one waits for a subnet manager.
pub(crate) fn start_port_0(info: &mut PortInfo, is_enhanced: bool) {
    info.set_physical_state(PhysicalState::LINK_UP);
    info.set_state(if is_enhanced {
        PortState::INITIALIZE
    } else {
        PortState::ACTIVE
    });
}
