//! The hardware of a topology, as it is at power-on.

use std::collections::BTreeMap;

use mad_core::attr::{
    Capabilities, Capabilities2, LinkRate, LinkSpeed, LinkWidth, MtuCode, NodeType, PhysicalState,
    PortInfo, PortState, SwitchInfo,
};
use mad_core::route::Role;
use mad_core::wire::{Lid, PortNumber};
use mad_topology::{End, NodeIndex, Topology};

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
pub(crate) const RESPONSE_TIME: u8 = 16;
/// About a second.
const SUBNET_TIMEOUT: u8 = 18;

impl Hardware {
    pub(crate) fn new(topology: Topology) -> Self {
        let mut hardware = Self {
            nodes: topology.nodes().iter().map(node).collect(),
            ports: Vec::with_capacity(
                2 * topology.cables().count() + topology.count(NodeType::SWITCH),
            ),
            agent_count: 0,
            topology,
            blocks: BTreeMap::new(),
            restarts: Vec::new(),
            link_errors: Vec::new(),
            random: oorandom::Rand32::new(1),
        };
        for index in (0..hardware.nodes.len() as u32).map(NodeIndex) {
            let cables = Vec::from_iter(hardware.topology[index].cables());
            hardware.make_port(index.port(0));
            for (port, cable) in cables {
                let here = hardware.make_port(index.port(port.0));
                if let Some((a, b)) = here.zip(hardware.find(cable.peer)) {
                    hardware.plug(a, b, (cable.rate != cable.best).then_some(cable.rate));
                    hardware.bring_up(a, b, cable.rate);
                }
            }
        }
        hardware
    }

    pub(crate) fn plug(&mut self, a: PortId, b: PortId, limit: Option<LinkRate>) {
        for (id, peer) in [(a, b), (b, a)] {
            (self[id].peer, self[id].limit) = (Some(peer), limit);
        }
    }

    /// Makes a port that has not been made. A switch's port 0 must come first.
    #[cold]
    pub(crate) fn make_port(&mut self, end: End) -> Option<PortId> {
        let info = self.info_at_power_on(end)?;
        let (id, node) = (PortId(self.ports.len() as u32), &self.topology[end.node]);
        let role = if node.is_switch() {
            Role::Switch {
                ports: node.port_count(),
            }
        } else {
            Role::Endpoint { port: end.port }
        };
        let port_0 = self.find(end.node.port(0));
        let agent = port_0.map_or(self.agent_count, |port_0| self[port_0].agent);
        self.agent_count += u32::from(port_0.is_none());
        self.ports.push(Port {
            end,
            end_port: port_0.unwrap_or(id),
            agent,
            role,
            peer: None,
            limit: None,
            is_pulled: false,
            is_flapped: false,
            noise: None,
            is_board: false,
            best: self.best_rate(end),
            reregistrations: 0,
            is_up: false,
            attachment: None,
            counters: Counters::default(),
            info,
        });
        let (ports, number) = (
            &mut self.nodes[end.node.as_usize()].ports,
            usize::from(end.port.0),
        );
        ports.resize(ports.len().max(number + 1), None);
        ports[number] = Some(id);
        Some(id)
    }

    /// A port keeps what it supports, whatever cable it is given later.
    fn best_rate(&self, end: End) -> LinkRate {
        let made = self.find(end).map(|id| self[id].best);
        let spare = LinkRate::new(LinkWidth::X4, self.nodes[end.node.as_usize()].fastest);
        made.or(self.topology.cable(end).map(|cable| cable.best))
            .unwrap_or(spare)
    }

    pub(crate) fn info_at_power_on(&self, end: End) -> Option<PortInfo> {
        let node = self.topology.nodes().get(end.node.as_usize())?;
        let (given, fastest) = (
            node.port(end.port)?,
            self.nodes[end.node.as_usize()].fastest,
        );
        let mut info = link_settings(self.best_rate(end));
        if !node.is_switch() || end.port == PortNumber::MANAGEMENT {
            make_end_port(&mut info, node, &given, fastest);
        }
        Some(info)
    }
}

fn node(node: &mad_topology::Node) -> Node {
    let fastest = node.cables().map(|(_, cable)| cable.best.speed).max();
    Node {
        ports: Vec::new(),
        fastest: fastest.unwrap_or(LinkSpeed::Sdr),
        is_muted: false,
        is_off: false,
        dropped_attributes: Vec::new(),
        switch: switch(node),
    }
}

pub(crate) fn switch(node: &mad_topology::Node) -> Option<Box<Switch>> {
    node.is_switch().then_some(())?;
    let mut info = SwitchInfo::ZERO;
    info.set_linear_cap(Lid::LAST_UNICAST.0 + 1);
    info.set_multicast_cap(MULTICAST_LIDS);
    info.set_port_state_change(true);
    info.set_partition_enforcement_cap(EXTERNAL_PORT_P_KEYS);
    info.set_can_enforce_in(true);
    info.set_can_enforce_out(true);
    info.set_enhanced_port_0(node.enhanced_port_0);
    let linear = Vec::new();
    Some(Box::new(Switch { info, linear }))
}

fn link_settings(rate: LinkRate) -> PortInfo {
    let mut info = PortInfo::new(rate);
    // Every node says that it has 2x.
    if rate.width > LinkWidth::X2 {
        info.set_width_supported(info.width_supported() | LinkWidth::X2.bit());
        info.set_width_enabled(info.width_supported());
    }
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
    capabilities.set(Capabilities::CLIENT_REREGISTRATION, !node.is_switch());
    capabilities.set(Capabilities::MULTICAST_TOP, node.is_switch());
    let mut more = Capabilities2::WIDTH_2X;
    more.set(Capabilities2::HDR, fastest >= LinkSpeed::Hdr);
    more.set(Capabilities2::NDR, fastest >= LinkSpeed::Ndr);
    let xdr = Capabilities2::EXTENDED_SPEEDS_2 | Capabilities2::XDR;
    more.set(xdr, fastest >= LinkSpeed::Xdr);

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
