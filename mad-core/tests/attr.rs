//! Attribute layouts, link rates and their names.

use mad_core::attr::{
    Attribute, Capabilities, LinkRate, LinkSpeed, MtuCode, NodeDescription, NodeInfo,
    PhysicalState, PortInfo, PortState, SwitchInfo,
};
use mad_core::wire::{Guid, Lid, Oui, PortNumber};

fn decode<A: Attribute>(hex: &str) -> A {
    let digits: String = hex.split_whitespace().collect();
    let mut bytes = [0; 64];
    for (byte, at) in bytes.iter_mut().zip((0..digits.len()).step_by(2)) {
        *byte = u8::from_str_radix(&digits[at..at + 2], 16).unwrap();
    }
    A::from_bytes(bytes)
}

#[test]
fn node_info_is_read_from_its_places() {
    let info: NodeInfo = decode(
        "01 01 02 24 0002c90300000001 0002c90300000002 0002c90300000003 0008 d2f2 000000a1 07 0002c9",
    );
    assert!(info.is_switch());
    assert_eq!((info.port_count(), info.local_port()), (36, PortNumber(7)));
    assert_eq!(info.system_guid(), Guid(0x0002_c903_0000_0001));
    assert_eq!(info.node_guid(), Guid(0x0002_c903_0000_0002));
    assert_eq!(info.port_guid(), Guid(0x0002_c903_0000_0003));
    assert_eq!((info.partition_cap(), info.device_id()), (8, 0xd2f2));
    assert_eq!((info.revision(), info.vendor_id()), (0xa1, Oui(0x2c9)));
}

#[test]
fn port_info_is_read_from_its_places() {
    let port: PortInfo = decode(
        "0102030405060708 fe80000000000000 0010 0001 0251484a 0000 003c 01 03 03 02
         74 52 82 47 53 40 04 08 08 05 f2 3c 0001 0002 0003 80 12 10 88 0000 00000000 0430 8f 0f",
    );
    assert_eq!(
        (port.lid(), port.lmc(), port.sm_lid()),
        (Lid(16), 2, Lid(1))
    );
    assert_eq!(
        (port.m_key_protection(), port.m_key_lease_period()),
        (2, 60)
    );
    assert_eq!(port.state(), PortState::ACTIVE);
    assert_eq!(port.physical_state(), PhysicalState::LINK_UP);
    assert_eq!(
        (port.neighbor_mtu(), port.sm_service_level()),
        (MtuCode::BYTES_4096, 3)
    );
    assert_eq!((port.vl_stall_count(), port.head_of_queue_life()), (7, 18));
    assert_eq!((port.operational_vls(), port.subnet_timeout()), (3, 18));
    assert!(port.enforce_partitions_out() && !port.filter_raw_in());
    assert!(port.capabilities().contains(Capabilities::IS_SM));
    assert_eq!(port.active_rate(port.capabilities()), "4xNDR".parse().ok());
    let owned: Vec<_> = (0..32).filter(|&lid| port.has_lid(Lid(lid))).collect();
    assert_eq!(owned, [16, 17, 18, 19]);
}

#[test]
fn switch_info_is_read_from_its_places() {
    let switch: SwitchInfo = decode("c000 0000 0400 02be 00 ff ff 94 0000 0020 c8 00 c003");
    assert_eq!(
        (switch.linear_cap(), switch.linear_top()),
        (49_152, Lid(702))
    );
    assert_eq!(
        (switch.lifetime(), switch.multicast_top()),
        (18, Lid(0xc003))
    );
    assert!(switch.port_state_change() && switch.enhanced_port_0());
}

#[test]
fn every_rate_survives_its_name_and_port_info() {
    for width in ["1x", "2x", "4x", "8x", "12x"] {
        for speed in ["SDR", "DDR", "QDR", "FDR", "EDR", "HDR", "NDR"] {
            let name = format!("{width}{speed}");
            let port = PortInfo::new(name.to_lowercase().parse().unwrap());
            let shown = port.active_rate(Capabilities::EXTENDED_SPEEDS).unwrap();
            assert_eq!(shown.to_string(), name);
        }
    }
    for bad in ["", "x", "4x", "3xSDR", "4xXYZ", "NDR"] {
        assert!(bad.parse::<LinkRate>().is_err(), "{bad}");
    }
}

#[test]
fn extended_speeds_count_only_with_their_capability() {
    let port = PortInfo::new("4xHDR".parse().unwrap());
    assert_eq!(
        port.active_speed(Capabilities::empty()),
        Some(LinkSpeed::Qdr)
    );
    assert_eq!(PortInfo::ZERO.active_rate(Capabilities::all()), None);
}

#[test]
fn a_description_keeps_whole_characters() {
    let long = format!("{}é", "a".repeat(63));
    assert_eq!(
        NodeDescription::new(&long).text_bytes(),
        &long.as_bytes()[..63]
    );
    assert_eq!(NodeDescription::new(&long[1..]).text(), &long[1..]);
    let damaged: NodeDescription = decode("6f6b ff 41 00 42");
    assert_eq!((damaged.text(), damaged.text_bytes().len()), ("ok", 4));
}

#[test]
fn an_mtu_code_gives_its_size_unless_it_is_reserved() {
    let sizes = [0, 1, 5, 6].map(|code| MtuCode(code).mtu().map(|mtu| mtu.bytes()));
    assert_eq!(sizes, [None, Some(256), Some(4096), None]);
}
