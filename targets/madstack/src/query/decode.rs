//! The fields of each attribute.

use mad_core::attr::{Attribute, CapabilityMasks, NodeDescription, NodeInfo, PortInfo, SwitchInfo};
use mad_core::sa::{NodeRecord, PathRecord};
use mad_core::wire::{AttributeId, SMP_DATA_LEN};

use super::fields::Fields;

pub(super) fn attribute(id: AttributeId, data: [u8; SMP_DATA_LEN]) -> Fields {
    let fields = Fields::default();
    match id {
        NodeInfo::ID => node_info(fields, &NodeInfo::from_bytes(data)),
        NodeDescription::ID => description(fields, &NodeDescription::from_bytes(data)),
        PortInfo::ID => port_info(fields, &PortInfo::from_bytes(data)),
        SwitchInfo::ID => switch_info(fields, &SwitchInfo::from_bytes(data)),
        _ => {
            let words = data
                .as_chunks()
                .0
                .iter()
                .map(|&word| u32::from_be_bytes(word));
            let words: Vec<_> = words.map(|word| format!("{word:08x}")).collect();
            fields
                .hex("attribute_id", id.0)
                .text("data", words.join(" "))
        }
    }
}

pub(super) fn node_record(record: NodeRecord) -> Fields {
    let fields = Fields::default().value("lid", record.lid().0);
    node_info(
        description(fields, &record.description()),
        &record.node_info(),
    )
}

pub(super) fn path_record(path: PathRecord) -> Fields {
    Fields::default()
        .value("source_lid", path.source_lid().0)
        .value("destination_lid", path.destination_lid().0)
        .text("source_gid", path.source_gid())
        .text("destination_gid", path.destination_gid())
        .value("service_level", path.service_level())
        .hex("p_key", path.p_key())
        .named("mtu", path.mtu().name(), path.mtu().0)
        .value("rate_code", path.rate())
        .value("packet_lifetime", path.packet_lifetime())
        .value("reversible", path.reversible())
}

fn description(fields: Fields, description: &NodeDescription) -> Fields {
    fields.text(
        "description",
        String::from_utf8_lossy(description.text_bytes()),
    )
}

fn node_info(fields: Fields, info: &NodeInfo) -> Fields {
    let kind = info.node_type().name().map(str::to_lowercase);
    fields
        .named("type", kind.as_deref(), info.node_type().0)
        .text("guid", info.node_guid())
        .text("port_guid", info.port_guid())
        .text("system_guid", info.system_guid())
        .value("port_count", info.port_count())
        .value("local_port", info.local_port().0)
        .hex("vendor_id", info.vendor_id().0)
        .hex("device_id", info.device_id())
        .hex("revision", info.revision())
        .value("partition_cap", info.partition_cap())
        .value("base_version", info.base_version())
        .value("class_version", info.class_version())
}

fn port_info(fields: Fields, info: &PortInfo) -> Fields {
    // A switch keeps its capabilities on port 0, so another port's speed fields speak for themselves.
    let own = (!info.capabilities().is_empty()).then(|| info.into());
    let rate = info.active_rate(own.unwrap_or(CapabilityMasks::ALL));
    let (state, physical) = (info.state(), info.physical_state());
    let (mtu, mtu_cap) = (info.neighbor_mtu(), info.mtu_cap());
    fields
        .named("state", state.name(), state.0)
        .named("physical_state", physical.name(), physical.0)
        .value(
            "rate",
            rate.filter(|_| info.is_linked())
                .map(|rate| rate.to_string()),
        )
        .value("lid", info.lid().0)
        .value("lmc", info.lmc())
        .value("sm_lid", info.sm_lid().0)
        .value("sm_service_level", info.sm_service_level())
        .text("gid_prefix", format_args!("{:#x}", info.gid_prefix()))
        .hex("capabilities", info.capabilities().bits())
        .hex("capabilities2", info.capabilities2().bits())
        .value("local_port", info.local_port().0)
        .hex("width_supported", info.width_supported())
        .hex("width_enabled", info.width_enabled())
        .hex("speed_supported", info.speed_supported())
        .hex("speed_enabled", info.speed_enabled())
        .hex("extended_speed_supported", info.extended_speed_supported())
        .hex("extended_speed_enabled", info.extended_speed_enabled())
        .named("neighbor_mtu", mtu.name(), mtu.0)
        .named("mtu_cap", mtu_cap.name(), mtu_cap.0)
        .value("vl_cap", info.vl_cap())
        .value("operational_vls", info.operational_vls())
        .value("guid_cap", info.guid_cap())
        .value("subnet_timeout", info.subnet_timeout())
        .value("response_time", info.response_time())
        .value("m_key_protection", info.m_key_protection())
        .value("m_key_violations", info.m_key_violations())
        .value("p_key_violations", info.p_key_violations())
        .value("q_key_violations", info.q_key_violations())
}

fn switch_info(fields: Fields, info: &SwitchInfo) -> Fields {
    fields
        .value("linear_cap", info.linear_cap())
        .value("linear_top", info.linear_top().0)
        .value("random_cap", info.random_cap())
        .value("multicast_cap", info.multicast_cap())
        .value("multicast_top", info.multicast_top().0)
        .value("default_port", info.default_port().0)
        .value("lifetime", info.lifetime())
        .value("port_state_change", info.port_state_change())
        .value("lids_per_port", info.lids_per_port())
        .value(
            "partition_enforcement_cap",
            info.partition_enforcement_cap(),
        )
        .value("enhanced_port_0", info.enhanced_port_0())
}
