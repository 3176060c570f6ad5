/*
 * madstack: the fields of MADs, attributes and records.
 * SPDX-License-Identifier: MIT OR Apache-2.0
 *
 * Generated from the core's own definitions. Each accessor takes the first byte of its attribute or
 * record as it is on the wire, and checks nothing. A setter keeps the low bits of its value.
 */

#ifndef MADSTACK_FIELDS_H
#define MADSTACK_FIELDS_H

#include <stdint.h>

/// The attribute in a `madstack_packet` that holds an SMP.
#define MADSTACK_SMP_DATA(packet) ((packet).mad + 64)

/// Reads a field of up to 64 bits. Bit 0 is the most significant of the first byte.
static inline uint64_t madstack_get_bits(const uint8_t *bytes, unsigned first, unsigned count)
{
    uint64_t value = 0;
    for (unsigned bit = first; bit < first + count; bit++)
        value = value << 1 | ((unsigned)bytes[bit / 8] >> (7 - bit % 8) & 1u);
    return value;
}

/// Writes one.
static inline void madstack_set_bits(uint8_t *bytes, unsigned first, unsigned count, uint64_t value)
{
    for (unsigned bit = first + count; bit-- > first; value >>= 1) {
        const unsigned mask = 0x80u >> bit % 8;
        bytes[bit / 8] = (uint8_t)(value & 1 ? bytes[bit / 8] | mask : bytes[bit / 8] & ~mask);
    }
}

/// A MAD's status, without the direction bit of a directed-route SMP.
static inline uint16_t madstack_mad_status(const uint8_t *bytes)
{
    const unsigned direction = bytes[1] == 0x81;
    return (uint16_t)madstack_get_bits(bytes, 32 + direction, 16 - direction);
}

/// Its transaction id.
static inline uint64_t madstack_mad_tid(const uint8_t *bytes) { return madstack_get_bits(bytes, 64, 64); }

/// Subnet management, routed by LID.
#define MADSTACK_CLASS_SUBNET_LID_ROUTED 0x01

/// Subnet management by directed route.
#define MADSTACK_CLASS_SUBNET_DIRECTED 0x81

/// Subnet administration (SA).
#define MADSTACK_CLASS_SUBNET_ADMIN 0x03

/// Performance management.
#define MADSTACK_CLASS_PERFORMANCE 0x04

/// Baseboard management.
#define MADSTACK_CLASS_BASEBOARD 0x05

/// Communication management (CM).
#define MADSTACK_CLASS_CONNECTION 0x07

/// Reads an attribute.
#define MADSTACK_METHOD_GET 0x01

/// Writes an attribute.
#define MADSTACK_METHOD_SET 0x02

/// Answers both a Get and a Set.
#define MADSTACK_METHOD_GET_RESPONSE 0x81

/// A datagram with no response.
#define MADSTACK_METHOD_SEND 0x03

/// An unsolicited notice.
#define MADSTACK_METHOD_TRAP 0x05

/// A notice forwarded to a subscriber.
#define MADSTACK_METHOD_REPORT 0x06

/// Answers a Report.
#define MADSTACK_METHOD_REPORT_RESPONSE 0x86

/// Answers a Trap.
#define MADSTACK_METHOD_TRAP_REPRESS 0x07

/// Reads a table from the SA.
#define MADSTACK_METHOD_GET_TABLE 0x12

/// Answers a GetTable.
#define MADSTACK_METHOD_GET_TABLE_RESPONSE 0x92

/// Reads the hops of a path from the SA.
#define MADSTACK_METHOD_GET_TRACE_TABLE 0x13

/// Reads several paths from the SA.
#define MADSTACK_METHOD_GET_MULTI 0x14

/// Removes a record from the SA.
#define MADSTACK_METHOD_DELETE 0x15

/// ClassPortInfo, which every general-services class has.
#define MADSTACK_ATTRIBUTE_CLASS_PORT_INFO 0x0001

/// Notice, the body of a trap.
#define MADSTACK_ATTRIBUTE_NOTICE 0x0002

/// The subnet management attribute NodeDescription.
#define MADSTACK_ATTRIBUTE_NODE_DESCRIPTION 0x0010

/// The subnet management attribute NodeInfo.
#define MADSTACK_ATTRIBUTE_NODE_INFO 0x0011

/// The subnet management attribute SwitchInfo.
#define MADSTACK_ATTRIBUTE_SWITCH_INFO 0x0012

/// The subnet management attribute GUIDInfo.
#define MADSTACK_ATTRIBUTE_GUID_INFO 0x0014

/// The subnet management attribute PortInfo.
#define MADSTACK_ATTRIBUTE_PORT_INFO 0x0015

/// The subnet management attribute P_KeyTable.
#define MADSTACK_ATTRIBUTE_P_KEY_TABLE 0x0016

/// The subnet management attribute SLtoVLMappingTable.
#define MADSTACK_ATTRIBUTE_SL_TO_VL_TABLE 0x0017

/// The subnet management attribute VLArbitrationTable.
#define MADSTACK_ATTRIBUTE_VL_ARBITRATION_TABLE 0x0018

/// The subnet management attribute LinearForwardingTable.
#define MADSTACK_ATTRIBUTE_LINEAR_FORWARDING_TABLE 0x0019

/// The subnet management attribute MulticastForwardingTable.
#define MADSTACK_ATTRIBUTE_MULTICAST_FORWARDING_TABLE 0x001b

/// The subnet management attribute SMInfo.
#define MADSTACK_ATTRIBUTE_SM_INFO 0x0020

/// Mellanox's subnet management attribute ExtendedPortInfo.
#define MADSTACK_ATTRIBUTE_EXTENDED_PORT_INFO 0xff90

/// Success.
#define MADSTACK_MAD_STATUS_OK 0

/// The responder is busy; ask again later.
#define MADSTACK_MAD_STATUS_BUSY 0x0001

/// The class or its version is not supported.
#define MADSTACK_MAD_STATUS_BAD_VERSION 0x0004

/// The method is not supported.
#define MADSTACK_MAD_STATUS_UNSUPPORTED_METHOD 0x0008

/// The method is not supported for this attribute.
#define MADSTACK_MAD_STATUS_UNSUPPORTED 0x000c

/// A field of the attribute, or the modifier, has a bad value.
#define MADSTACK_MAD_STATUS_INVALID_FIELD 0x001c

/// The version of this header.
static inline uint8_t madstack_mad_base_version(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 0, 8); }
static inline void madstack_mad_set_base_version(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 0, 8, value); }

/// The management class.
static inline uint8_t madstack_mad_class(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 8, 8); }
static inline void madstack_mad_set_class(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 8, 8, value); }

/// The version of the class.
static inline uint8_t madstack_mad_class_version(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 16, 8); }
static inline void madstack_mad_set_class_version(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 16, 8, value); }

/// The method, with its response bit.
static inline uint8_t madstack_mad_method(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 24, 8); }
static inline void madstack_mad_set_method(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 24, 8, value); }

/// Which attribute this is about.
static inline uint16_t madstack_mad_attribute_id(const uint8_t *bytes) { return (uint16_t)madstack_get_bits(bytes, 128, 16); }
static inline void madstack_mad_set_attribute_id(uint8_t *bytes, uint16_t value) { madstack_set_bits(bytes, 128, 16, value); }

/// Which instance of the attribute, such as a port or a block of a table.
static inline uint32_t madstack_mad_attribute_modifier(const uint8_t *bytes) { return (uint32_t)madstack_get_bits(bytes, 160, 32); }
static inline void madstack_mad_set_attribute_modifier(uint8_t *bytes, uint32_t value) { madstack_set_bits(bytes, 160, 32, value); }

/// The vendor. It has this meaning only where `Class::has_oui` holds.
static inline uint32_t madstack_mad_oui(const uint8_t *bytes) { return (uint32_t)madstack_get_bits(bytes, 296, 24); }
static inline void madstack_mad_set_oui(uint8_t *bytes, uint32_t value) { madstack_set_bits(bytes, 296, 24, value); }

/// A channel adapter (CA).
#define MADSTACK_NODE_TYPE_CHANNEL_ADAPTER 1

/// A switch.
#define MADSTACK_NODE_TYPE_SWITCH 2

/// A router.
#define MADSTACK_NODE_TYPE_ROUTER 3

/// The highest MAD base version supported.
static inline uint8_t madstack_node_info_base_version(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 0, 8); }
static inline void madstack_node_info_set_base_version(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 0, 8, value); }

/// The highest version of subnet management supported.
static inline uint8_t madstack_node_info_class_version(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 8, 8); }
static inline void madstack_node_info_set_class_version(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 8, 8, value); }

/// The kind of node.
static inline uint8_t madstack_node_info_node_type(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 16, 8); }
static inline void madstack_node_info_set_node_type(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 16, 8, value); }

/// NumPorts. A switch's port 0 is not counted.
static inline uint8_t madstack_node_info_port_count(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 24, 8); }
static inline void madstack_node_info_set_port_count(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 24, 8, value); }

/// SystemImageGUID, shared by the nodes of one chassis.
static inline uint64_t madstack_node_info_system_guid(const uint8_t *bytes) { return (uint64_t)madstack_get_bits(bytes, 32, 64); }
static inline void madstack_node_info_set_system_guid(uint8_t *bytes, uint64_t value) { madstack_set_bits(bytes, 32, 64, value); }

/// The node's GUID.
static inline uint64_t madstack_node_info_node_guid(const uint8_t *bytes) { return (uint64_t)madstack_get_bits(bytes, 96, 64); }
static inline void madstack_node_info_set_node_guid(uint8_t *bytes, uint64_t value) { madstack_set_bits(bytes, 96, 64, value); }

/// The GUID of the port asked; on a switch, of port 0.
static inline uint64_t madstack_node_info_port_guid(const uint8_t *bytes) { return (uint64_t)madstack_get_bits(bytes, 160, 64); }
static inline void madstack_node_info_set_port_guid(uint8_t *bytes, uint64_t value) { madstack_set_bits(bytes, 160, 64, value); }

/// The length of an end port's P_Key table.
static inline uint16_t madstack_node_info_partition_cap(const uint8_t *bytes) { return (uint16_t)madstack_get_bits(bytes, 224, 16); }
static inline void madstack_node_info_set_partition_cap(uint8_t *bytes, uint16_t value) { madstack_set_bits(bytes, 224, 16, value); }

/// The maker's number for the device.
static inline uint16_t madstack_node_info_device_id(const uint8_t *bytes) { return (uint16_t)madstack_get_bits(bytes, 240, 16); }
static inline void madstack_node_info_set_device_id(uint8_t *bytes, uint16_t value) { madstack_set_bits(bytes, 240, 16, value); }

/// The maker's revision of the device.
static inline uint32_t madstack_node_info_revision(const uint8_t *bytes) { return (uint32_t)madstack_get_bits(bytes, 256, 32); }
static inline void madstack_node_info_set_revision(uint8_t *bytes, uint32_t value) { madstack_set_bits(bytes, 256, 32, value); }

/// The port that the request came in by.
static inline uint8_t madstack_node_info_local_port(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 288, 8); }
static inline void madstack_node_info_set_local_port(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 288, 8, value); }

/// The maker.
static inline uint32_t madstack_node_info_vendor_id(const uint8_t *bytes) { return (uint32_t)madstack_get_bits(bytes, 296, 24); }
static inline void madstack_node_info_set_vendor_id(uint8_t *bytes, uint32_t value) { madstack_set_bits(bytes, 296, 24, value); }

/// In a Set: leave the state alone.
#define MADSTACK_PORT_STATE_NO_CHANGE 0

/// There is no link.
#define MADSTACK_PORT_STATE_DOWN 1

/// The link carries only SMPs.
#define MADSTACK_PORT_STATE_INITIALIZE 2

/// The port receives any packet, and sends only SMPs.
#define MADSTACK_PORT_STATE_ARMED 3

/// The link carries everything.
#define MADSTACK_PORT_STATE_ACTIVE 4

/// In a Set: leave the state alone.
#define MADSTACK_PHYSICAL_STATE_NO_CHANGE 0

/// Waiting for the other end to call.
#define MADSTACK_PHYSICAL_STATE_SLEEP 1

/// Calling the other end.
#define MADSTACK_PHYSICAL_STATE_POLLING 2

/// Turned off.
#define MADSTACK_PHYSICAL_STATE_DISABLED 3

/// Agreeing on a width and a speed.
#define MADSTACK_PHYSICAL_STATE_TRAINING 4

/// The link is up.
#define MADSTACK_PHYSICAL_STATE_LINK_UP 5

/// Training again after errors.
#define MADSTACK_PHYSICAL_STATE_ERROR_RECOVERY 6

/// Sending test patterns.
#define MADSTACK_PHYSICAL_STATE_PHY_TEST 7

/// 256 bytes.
#define MADSTACK_MTU_BYTES_256 1

/// 512 bytes.
#define MADSTACK_MTU_BYTES_512 2

/// 1,024 bytes.
#define MADSTACK_MTU_BYTES_1024 3

/// 2,048 bytes.
#define MADSTACK_MTU_BYTES_2048 4

/// 4,096 bytes.
#define MADSTACK_MTU_BYTES_4096 5

/// The key that a subnet manager must show; 0 for none.
static inline uint64_t madstack_port_info_m_key(const uint8_t *bytes) { return (uint64_t)madstack_get_bits(bytes, 0, 64); }
static inline void madstack_port_info_set_m_key(uint8_t *bytes, uint64_t value) { madstack_set_bits(bytes, 0, 64, value); }

/// The upper half of the port's GIDs.
static inline uint64_t madstack_port_info_gid_prefix(const uint8_t *bytes) { return (uint64_t)madstack_get_bits(bytes, 64, 64); }
static inline void madstack_port_info_set_gid_prefix(uint8_t *bytes, uint64_t value) { madstack_set_bits(bytes, 64, 64, value); }

/// The port's first LID.
static inline uint16_t madstack_port_info_lid(const uint8_t *bytes) { return (uint16_t)madstack_get_bits(bytes, 128, 16); }
static inline void madstack_port_info_set_lid(uint8_t *bytes, uint16_t value) { madstack_set_bits(bytes, 128, 16, value); }

/// MasterSMLID: where traps go.
static inline uint16_t madstack_port_info_sm_lid(const uint8_t *bytes) { return (uint16_t)madstack_get_bits(bytes, 144, 16); }
static inline void madstack_port_info_set_sm_lid(uint8_t *bytes, uint16_t value) { madstack_set_bits(bytes, 144, 16, value); }

/// CapabilityMask.
static inline uint32_t madstack_port_info_capabilities(const uint8_t *bytes) { return (uint32_t)madstack_get_bits(bytes, 160, 32); }
static inline void madstack_port_info_set_capabilities(uint8_t *bytes, uint32_t value) { madstack_set_bits(bytes, 160, 32, value); }

/// The result of self-tests; 0 is healthy.
static inline uint16_t madstack_port_info_diagnostic_code(const uint8_t *bytes) { return (uint16_t)madstack_get_bits(bytes, 192, 16); }
static inline void madstack_port_info_set_diagnostic_code(uint8_t *bytes, uint16_t value) { madstack_set_bits(bytes, 192, 16, value); }

/// Seconds from an M_Key violation until protection lapses; 0 for never.
static inline uint16_t madstack_port_info_m_key_lease_period(const uint8_t *bytes) { return (uint16_t)madstack_get_bits(bytes, 208, 16); }
static inline void madstack_port_info_set_m_key_lease_period(uint8_t *bytes, uint16_t value) { madstack_set_bits(bytes, 208, 16, value); }

/// The port that the request came in by.
static inline uint8_t madstack_port_info_local_port(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 224, 8); }
static inline void madstack_port_info_set_local_port(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 224, 8, value); }

/// The widths that the link may take, as `LinkWidth::bit`s.
static inline uint8_t madstack_port_info_width_enabled(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 232, 8); }
static inline void madstack_port_info_set_width_enabled(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 232, 8, value); }

/// The widths that the port can do.
static inline uint8_t madstack_port_info_width_supported(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 240, 8); }
static inline void madstack_port_info_set_width_supported(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 240, 8, value); }

/// The width in use. See `active_rate`.
static inline uint8_t madstack_port_info_width_active(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 248, 8); }
static inline void madstack_port_info_set_width_active(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 248, 8, value); }

/// The speeds up to QDR that the port can do, as `base_bit`s.
static inline uint8_t madstack_port_info_speed_supported(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 256, 4); }
static inline void madstack_port_info_set_speed_supported(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 256, 4, value); }

/// The logical state.
static inline uint8_t madstack_port_info_state(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 260, 4); }
static inline void madstack_port_info_set_state(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 260, 4, value); }

/// The physical state.
static inline uint8_t madstack_port_info_physical_state(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 264, 4); }
static inline void madstack_port_info_set_physical_state(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 264, 4, value); }

/// The physical state to take when the link goes down.
static inline uint8_t madstack_port_info_link_down_default_state(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 268, 4); }
static inline void madstack_port_info_set_link_down_default_state(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 268, 4, value); }

/// What a Get without the M_Key learns: 0 everything, 1 all but the key, 2 or 3 nothing.
static inline uint8_t madstack_port_info_m_key_protection(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 272, 2); }
static inline void madstack_port_info_set_m_key_protection(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 272, 2, value); }

/// The port has two to this power LIDs.
static inline uint8_t madstack_port_info_lmc(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 277, 3); }
static inline void madstack_port_info_set_lmc(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 277, 3, value); }

/// The speed in use, up to QDR. See `active_rate`.
static inline uint8_t madstack_port_info_speed_active(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 280, 4); }
static inline void madstack_port_info_set_speed_active(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 280, 4, value); }

/// The speeds up to QDR that the link may take.
static inline uint8_t madstack_port_info_speed_enabled(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 284, 4); }
static inline void madstack_port_info_set_speed_enabled(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 284, 4, value); }

/// The largest payload to send on this link.
static inline uint8_t madstack_port_info_neighbor_mtu(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 288, 4); }
static inline void madstack_port_info_set_neighbor_mtu(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 288, 4, value); }

/// MasterSMSL: the service level for reaching the subnet manager.
static inline uint8_t madstack_port_info_sm_service_level(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 292, 4); }
static inline void madstack_port_info_set_sm_service_level(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 292, 4, value); }

/// The data lanes supported: 1 to 5 stand for 1, 2, 4, 8 and 15.
static inline uint8_t madstack_port_info_vl_cap(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 296, 4); }
static inline void madstack_port_info_set_vl_cap(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 296, 4, value); }

/// How the port asks to be initialised.
static inline uint8_t madstack_port_info_init_type(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 300, 4); }
static inline void madstack_port_info_set_init_type(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 300, 4, value); }

/// How much high-priority traffic may go before low-priority traffic gets a turn.
static inline uint8_t madstack_port_info_vl_high_limit(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 304, 8); }
static inline void madstack_port_info_set_vl_high_limit(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 304, 8, value); }

/// The length of the high-priority arbitration table.
static inline uint8_t madstack_port_info_vl_arbitration_high_cap(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 312, 8); }
static inline void madstack_port_info_set_vl_arbitration_high_cap(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 312, 8, value); }

/// The length of the low-priority arbitration table.
static inline uint8_t madstack_port_info_vl_arbitration_low_cap(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 320, 8); }
static inline void madstack_port_info_set_vl_arbitration_low_cap(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 320, 8, value); }

/// How the subnet manager initialised the port.
static inline uint8_t madstack_port_info_init_type_reply(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 328, 4); }
static inline void madstack_port_info_set_init_type_reply(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 328, 4, value); }

/// The largest payload supported.
static inline uint8_t madstack_port_info_mtu_cap(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 332, 4); }
static inline void madstack_port_info_set_mtu_cap(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 332, 4, value); }

/// How many packets in a row may expire before a lane counts as stalled.
static inline uint8_t madstack_port_info_vl_stall_count(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 336, 3); }
static inline void madstack_port_info_set_vl_stall_count(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 336, 3, value); }

/// HOQLife: the exponent of how long a packet may wait at the head of a queue.
static inline uint8_t madstack_port_info_head_of_queue_life(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 339, 5); }
static inline void madstack_port_info_set_head_of_queue_life(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 339, 5, value); }

/// The data lanes in use, coded like `vl_cap`.
static inline uint8_t madstack_port_info_operational_vls(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 344, 4); }
static inline void madstack_port_info_set_operational_vls(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 344, 4, value); }

/// Whether a switch port checks the P_Key of what it receives.
static inline uint8_t madstack_port_info_enforce_partitions_in(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 348, 1); }
static inline void madstack_port_info_set_enforce_partitions_in(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 348, 1, value); }

/// Whether a switch port checks the P_Key of what it sends.
static inline uint8_t madstack_port_info_enforce_partitions_out(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 349, 1); }
static inline void madstack_port_info_set_enforce_partitions_out(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 349, 1, value); }

/// Whether a switch port drops raw packets that it receives.
static inline uint8_t madstack_port_info_filter_raw_in(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 350, 1); }
static inline void madstack_port_info_set_filter_raw_in(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 350, 1, value); }

/// Whether a switch port drops raw packets that it would send.
static inline uint8_t madstack_port_info_filter_raw_out(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 351, 1); }
static inline void madstack_port_info_set_filter_raw_out(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 351, 1, value); }

/// SMPs refused for their M_Key.
static inline uint16_t madstack_port_info_m_key_violations(const uint8_t *bytes) { return (uint16_t)madstack_get_bits(bytes, 352, 16); }
static inline void madstack_port_info_set_m_key_violations(uint8_t *bytes, uint16_t value) { madstack_set_bits(bytes, 352, 16, value); }

/// Packets refused for their P_Key.
static inline uint16_t madstack_port_info_p_key_violations(const uint8_t *bytes) { return (uint16_t)madstack_get_bits(bytes, 368, 16); }
static inline void madstack_port_info_set_p_key_violations(uint8_t *bytes, uint16_t value) { madstack_set_bits(bytes, 368, 16, value); }

/// Packets refused for their Q_Key.
static inline uint16_t madstack_port_info_q_key_violations(const uint8_t *bytes) { return (uint16_t)madstack_get_bits(bytes, 384, 16); }
static inline void madstack_port_info_set_q_key_violations(uint8_t *bytes, uint16_t value) { madstack_set_bits(bytes, 384, 16, value); }

/// The length of the port's GUID table.
static inline uint8_t madstack_port_info_guid_cap(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 400, 8); }
static inline void madstack_port_info_set_guid_cap(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 400, 8, value); }

/// In a Set: the SA's clients must register again.
static inline uint8_t madstack_port_info_client_reregister(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 408, 1); }
static inline void madstack_port_info_set_client_reregister(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 408, 1, value); }

/// Whether P_Key violations by multicast packets send no trap.
static inline uint8_t madstack_port_info_multicast_trap_suppression(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 409, 2); }
static inline void madstack_port_info_set_multicast_trap_suppression(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 409, 2, value); }

/// The exponent of the longest trip across the subnet, which also spaces traps.
static inline uint8_t madstack_port_info_subnet_timeout(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 411, 5); }
static inline void madstack_port_info_set_subnet_timeout(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 411, 5, value); }

/// The exponent of the longest time that the port takes to answer.
static inline uint8_t madstack_port_info_response_time(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 419, 5); }
static inline void madstack_port_info_set_response_time(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 419, 5, value); }

/// The threshold for link integrity errors.
static inline uint8_t madstack_port_info_local_phy_errors(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 424, 4); }
static inline void madstack_port_info_set_local_phy_errors(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 424, 4, value); }

/// The threshold for buffer overrun errors.
static inline uint8_t madstack_port_info_overrun_errors(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 428, 4); }
static inline void madstack_port_info_set_overrun_errors(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 428, 4, value); }

/// The most flow-control credits that the port offers.
static inline uint16_t madstack_port_info_max_credit_hint(const uint8_t *bytes) { return (uint16_t)madstack_get_bits(bytes, 432, 16); }
static inline void madstack_port_info_set_max_credit_hint(uint8_t *bytes, uint16_t value) { madstack_set_bits(bytes, 432, 16, value); }

/// The speed in use from XDR up, as an `extended2_bit`; 0 for none.
static inline uint8_t madstack_port_info_extended_speed2_active(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 449, 2); }
static inline void madstack_port_info_set_extended_speed2_active(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 449, 2, value); }

/// The speeds from XDR up that the port can do.
static inline uint8_t madstack_port_info_extended_speed2_supported(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 451, 2); }
static inline void madstack_port_info_set_extended_speed2_supported(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 451, 2, value); }

/// The speeds from XDR up that the link may take.
static inline uint8_t madstack_port_info_extended_speed2_enabled(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 453, 3); }
static inline void madstack_port_info_set_extended_speed2_enabled(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 453, 3, value); }

/// The link's round trip, in units of 4 ns.
static inline uint32_t madstack_port_info_round_trip_latency(const uint8_t *bytes) { return (uint32_t)madstack_get_bits(bytes, 456, 24); }
static inline void madstack_port_info_set_round_trip_latency(uint8_t *bytes, uint32_t value) { madstack_set_bits(bytes, 456, 24, value); }

/// CapabilityMask2.
static inline uint16_t madstack_port_info_capabilities2(const uint8_t *bytes) { return (uint16_t)madstack_get_bits(bytes, 480, 16); }
static inline void madstack_port_info_set_capabilities2(uint8_t *bytes, uint16_t value) { madstack_set_bits(bytes, 480, 16, value); }

/// The speed in use from FDR to NDR, as an `extended_bit`; 0 for none.
static inline uint8_t madstack_port_info_extended_speed_active(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 496, 4); }
static inline void madstack_port_info_set_extended_speed_active(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 496, 4, value); }

/// The speeds from FDR to NDR that the port can do.
static inline uint8_t madstack_port_info_extended_speed_supported(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 500, 4); }
static inline void madstack_port_info_set_extended_speed_supported(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 500, 4, value); }

/// The speeds from FDR to NDR that the link may take.
static inline uint8_t madstack_port_info_extended_speed_enabled(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 507, 5); }
static inline void madstack_port_info_set_extended_speed_enabled(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 507, 5, value); }

/// Whether the port can do FDR10.
static inline uint8_t madstack_extended_port_info_fdr10_supported(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 63, 1); }
static inline void madstack_extended_port_info_set_fdr10_supported(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 63, 1, value); }

/// Whether the link may take it.
static inline uint8_t madstack_extended_port_info_fdr10_enabled(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 95, 1); }
static inline void madstack_extended_port_info_set_fdr10_enabled(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 95, 1, value); }

/// Whether it is in use.
static inline uint8_t madstack_extended_port_info_fdr10_active(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 127, 1); }
static inline void madstack_extended_port_info_set_fdr10_active(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 127, 1, value); }

/// LinearFDBCap: the length of the linear forwarding table.
static inline uint16_t madstack_switch_info_linear_cap(const uint8_t *bytes) { return (uint16_t)madstack_get_bits(bytes, 0, 16); }
static inline void madstack_switch_info_set_linear_cap(uint8_t *bytes, uint16_t value) { madstack_set_bits(bytes, 0, 16, value); }

/// RandomFDBCap: the length of the random forwarding table.
static inline uint16_t madstack_switch_info_random_cap(const uint8_t *bytes) { return (uint16_t)madstack_get_bits(bytes, 16, 16); }
static inline void madstack_switch_info_set_random_cap(uint8_t *bytes, uint16_t value) { madstack_set_bits(bytes, 16, 16, value); }

/// MulticastFDBCap: the length of the multicast forwarding table.
static inline uint16_t madstack_switch_info_multicast_cap(const uint8_t *bytes) { return (uint16_t)madstack_get_bits(bytes, 32, 16); }
static inline void madstack_switch_info_set_multicast_cap(uint8_t *bytes, uint16_t value) { madstack_set_bits(bytes, 32, 16, value); }

/// LinearFDBTop: the highest LID that is forwarded.
static inline uint16_t madstack_switch_info_linear_top(const uint8_t *bytes) { return (uint16_t)madstack_get_bits(bytes, 48, 16); }
static inline void madstack_switch_info_set_linear_top(uint8_t *bytes, uint16_t value) { madstack_set_bits(bytes, 48, 16, value); }

/// Where LIDs go that the random table lacks.
static inline uint8_t madstack_switch_info_default_port(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 64, 8); }
static inline void madstack_switch_info_set_default_port(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 64, 8, value); }

/// Where multicast LIDs go that the table lacks.
static inline uint8_t madstack_switch_info_default_multicast_port(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 72, 8); }
static inline void madstack_switch_info_set_default_multicast_port(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 72, 8, value); }

/// Where they go if they came in by the default multicast port.
static inline uint8_t madstack_switch_info_other_multicast_port(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 80, 8); }
static inline void madstack_switch_info_set_other_multicast_port(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 80, 8, value); }

/// The exponent of how long a packet may stay in the switch.
static inline uint8_t madstack_switch_info_lifetime(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 88, 5); }
static inline void madstack_switch_info_set_lifetime(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 88, 5, value); }

/// Whether a link has come up or gone down. Setting it in a Set clears it.
static inline uint8_t madstack_switch_info_port_state_change(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 93, 1); }
static inline void madstack_switch_info_set_port_state_change(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 93, 1, value); }

/// Whether one Set can program the SL-to-VL tables of many ports.
static inline uint8_t madstack_switch_info_optimized_sl_to_vl(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 94, 2); }
static inline void madstack_switch_info_set_optimized_sl_to_vl(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 94, 2, value); }

/// How many LIDs each port can have in the random table.
static inline uint16_t madstack_switch_info_lids_per_port(const uint8_t *bytes) { return (uint16_t)madstack_get_bits(bytes, 96, 16); }
static inline void madstack_switch_info_set_lids_per_port(uint8_t *bytes, uint16_t value) { madstack_set_bits(bytes, 96, 16, value); }

/// The length of each external port's P_Key table.
static inline uint16_t madstack_switch_info_partition_enforcement_cap(const uint8_t *bytes) { return (uint16_t)madstack_get_bits(bytes, 112, 16); }
static inline void madstack_switch_info_set_partition_enforcement_cap(uint8_t *bytes, uint16_t value) { madstack_set_bits(bytes, 112, 16, value); }

/// Whether ports can check the P_Key of what they receive.
static inline uint8_t madstack_switch_info_can_enforce_in(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 128, 1); }
static inline void madstack_switch_info_set_can_enforce_in(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 128, 1, value); }

/// Whether ports can check the P_Key of what they send.
static inline uint8_t madstack_switch_info_can_enforce_out(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 129, 1); }
static inline void madstack_switch_info_set_can_enforce_out(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 129, 1, value); }

/// Whether ports can drop raw packets that they receive.
static inline uint8_t madstack_switch_info_can_filter_raw_in(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 130, 1); }
static inline void madstack_switch_info_set_can_filter_raw_in(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 130, 1, value); }

/// Whether ports can drop raw packets that they would send.
static inline uint8_t madstack_switch_info_can_filter_raw_out(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 131, 1); }
static inline void madstack_switch_info_set_can_filter_raw_out(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 131, 1, value); }

/// Whether port 0 is a full end port, with a state that the subnet manager sets.
static inline uint8_t madstack_switch_info_enhanced_port_0(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 132, 1); }
static inline void madstack_switch_info_set_enhanced_port_0(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 132, 1, value); }

/// MulticastFDBTop: the highest multicast LID that is forwarded.
static inline uint16_t madstack_switch_info_multicast_top(const uint8_t *bytes) { return (uint16_t)madstack_get_bits(bytes, 144, 16); }
static inline void madstack_switch_info_set_multicast_top(uint8_t *bytes, uint16_t value) { madstack_set_bits(bytes, 144, 16, value); }

/// A master has told it to do nothing.
#define MADSTACK_SM_STATE_NOT_ACTIVE 0

/// It is looking for other managers.
#define MADSTACK_SM_STATE_DISCOVERING 1

/// It watches another, and writes nothing.
#define MADSTACK_SM_STATE_STANDBY 2

/// It manages the subnet.
#define MADSTACK_SM_STATE_MASTER 3

/// The manager's port.
static inline uint64_t madstack_sm_info_guid(const uint8_t *bytes) { return (uint64_t)madstack_get_bits(bytes, 0, 64); }
static inline void madstack_sm_info_set_guid(uint8_t *bytes, uint64_t value) { madstack_set_bits(bytes, 0, 64, value); }

/// Managers heed only those that have the same.
static inline uint64_t madstack_sm_info_sm_key(const uint8_t *bytes) { return (uint64_t)madstack_get_bits(bytes, 64, 64); }
static inline void madstack_sm_info_set_sm_key(uint8_t *bytes, uint64_t value) { madstack_set_bits(bytes, 64, 64, value); }

/// It rises while the manager lives.
static inline uint32_t madstack_sm_info_activity(const uint8_t *bytes) { return (uint32_t)madstack_get_bits(bytes, 128, 32); }
static inline void madstack_sm_info_set_activity(uint8_t *bytes, uint32_t value) { madstack_set_bits(bytes, 128, 32, value); }

/// The highest wins, and then the lowest GUID.
static inline uint8_t madstack_sm_info_priority(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 160, 4); }
static inline void madstack_sm_info_set_priority(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 160, 4, value); }

/// What it is doing.
static inline uint8_t madstack_sm_info_state(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 164, 4); }
static inline void madstack_sm_info_set_state(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 164, 4, value); }

/// The highest MAD base version supported.
static inline uint8_t madstack_class_port_info_base_version(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 0, 8); }
static inline void madstack_class_port_info_set_base_version(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 0, 8, value); }

/// The highest version of the class supported.
static inline uint8_t madstack_class_port_info_class_version(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 8, 8); }
static inline void madstack_class_port_info_set_class_version(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 8, 8, value); }

/// CapabilityMask. The class gives its upper eight bits their meaning.
static inline uint16_t madstack_class_port_info_capabilities(const uint8_t *bytes) { return (uint16_t)madstack_get_bits(bytes, 16, 16); }
static inline void madstack_class_port_info_set_capabilities(uint8_t *bytes, uint16_t value) { madstack_set_bits(bytes, 16, 16, value); }

/// CapabilityMask2.
static inline uint32_t madstack_class_port_info_capabilities2(const uint8_t *bytes) { return (uint32_t)madstack_get_bits(bytes, 32, 27); }
static inline void madstack_class_port_info_set_capabilities2(uint8_t *bytes, uint32_t value) { madstack_set_bits(bytes, 32, 27, value); }

/// The exponent of the longest time that the agent takes to answer.
static inline uint8_t madstack_class_port_info_response_time(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 59, 5); }
static inline void madstack_class_port_info_set_response_time(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 59, 5, value); }

/// The service level to ask on.
static inline uint8_t madstack_class_port_info_redirect_service_level(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 200, 4); }
static inline void madstack_class_port_info_set_redirect_service_level(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 200, 4, value); }

/// The port to ask, or 0 for the same one.
static inline uint16_t madstack_class_port_info_redirect_lid(const uint8_t *bytes) { return (uint16_t)madstack_get_bits(bytes, 224, 16); }
static inline void madstack_class_port_info_set_redirect_lid(uint8_t *bytes, uint16_t value) { madstack_set_bits(bytes, 224, 16, value); }

/// The queue pair to ask.
static inline uint32_t madstack_class_port_info_redirect_qpn(const uint8_t *bytes) { return (uint32_t)madstack_get_bits(bytes, 264, 24); }
static inline void madstack_class_port_info_set_redirect_qpn(uint8_t *bytes, uint32_t value) { madstack_set_bits(bytes, 264, 24, value); }

/// The port's base LID.
static inline uint16_t madstack_node_record_lid(const uint8_t *bytes) { return (uint16_t)madstack_get_bits(bytes, 0, 16); }
static inline void madstack_node_record_set_lid(uint8_t *bytes, uint16_t value) { madstack_set_bits(bytes, 0, 16, value); }

/// The service that the path is for, or zero.
static inline uint64_t madstack_path_record_service_id(const uint8_t *bytes) { return (uint64_t)madstack_get_bits(bytes, 0, 64); }
static inline void madstack_path_record_set_service_id(uint8_t *bytes, uint64_t value) { madstack_set_bits(bytes, 0, 64, value); }

/// Where the path ends.
static inline uint16_t madstack_path_record_destination_lid(const uint8_t *bytes) { return (uint16_t)madstack_get_bits(bytes, 320, 16); }
static inline void madstack_path_record_set_destination_lid(uint8_t *bytes, uint16_t value) { madstack_set_bits(bytes, 320, 16, value); }

/// Where the path starts.
static inline uint16_t madstack_path_record_source_lid(const uint8_t *bytes) { return (uint16_t)madstack_get_bits(bytes, 336, 16); }
static inline void madstack_path_record_set_source_lid(uint8_t *bytes, uint16_t value) { madstack_set_bits(bytes, 336, 16, value); }

/// The flow label for a global route.
static inline uint32_t madstack_path_record_flow_label(const uint8_t *bytes) { return (uint32_t)madstack_get_bits(bytes, 356, 20); }
static inline void madstack_path_record_set_flow_label(uint8_t *bytes, uint32_t value) { madstack_set_bits(bytes, 356, 20, value); }

/// The hop limit for a global route.
static inline uint8_t madstack_path_record_hop_limit(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 376, 8); }
static inline void madstack_path_record_set_hop_limit(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 376, 8, value); }

/// The traffic class for a global route.
static inline uint8_t madstack_path_record_traffic_class(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 384, 8); }
static inline void madstack_path_record_set_traffic_class(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 384, 8, value); }

/// Whether the same values serve for the way back.
static inline uint8_t madstack_path_record_reversible(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 392, 1); }
static inline void madstack_path_record_set_reversible(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 392, 1, value); }

/// In a query, the most paths to give for each pair of ports.
static inline uint8_t madstack_path_record_path_count(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 393, 7); }
static inline void madstack_path_record_set_path_count(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 393, 7, value); }

/// The partition.
static inline uint16_t madstack_path_record_p_key(const uint8_t *bytes) { return (uint16_t)madstack_get_bits(bytes, 400, 16); }
static inline void madstack_path_record_set_p_key(uint8_t *bytes, uint16_t value) { madstack_set_bits(bytes, 400, 16, value); }

/// The service level.
static inline uint8_t madstack_path_record_service_level(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 428, 4); }
static inline void madstack_path_record_set_service_level(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 428, 4, value); }

/// How to take the MTU.
static inline uint8_t madstack_path_record_mtu_selector(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 432, 2); }
static inline void madstack_path_record_set_mtu_selector(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 432, 2, value); }

/// The smallest MTU on the way.
static inline uint8_t madstack_path_record_mtu(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 434, 6); }
static inline void madstack_path_record_set_mtu(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 434, 6, value); }

/// How to take the rate.
static inline uint8_t madstack_path_record_rate_selector(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 440, 2); }
static inline void madstack_path_record_set_rate_selector(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 440, 2, value); }

/// The [code of the slowest rate on the way.
static inline uint8_t madstack_path_record_rate(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 442, 6); }
static inline void madstack_path_record_set_rate(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 442, 6, value); }

/// How to take the lifetime.
static inline uint8_t madstack_path_record_lifetime_selector(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 448, 2); }
static inline void madstack_path_record_set_lifetime_selector(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 448, 2, value); }

/// The longest that a packet can take, as `n` in 4.096 µs × 2^n.
static inline uint8_t madstack_path_record_packet_lifetime(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 450, 6); }
static inline void madstack_path_record_set_packet_lifetime(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 450, 6, value); }

/// The Q_Key of its packets.
static inline uint32_t madstack_member_record_q_key(const uint8_t *bytes) { return (uint32_t)madstack_get_bits(bytes, 256, 32); }
static inline void madstack_member_record_set_q_key(uint8_t *bytes, uint32_t value) { madstack_set_bits(bytes, 256, 32, value); }

/// Its multicast LID.
static inline uint16_t madstack_member_record_lid(const uint8_t *bytes) { return (uint16_t)madstack_get_bits(bytes, 288, 16); }
static inline void madstack_member_record_set_lid(uint8_t *bytes, uint16_t value) { madstack_set_bits(bytes, 288, 16, value); }

/// How to take the MTU.
static inline uint8_t madstack_member_record_mtu_selector(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 304, 2); }
static inline void madstack_member_record_set_mtu_selector(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 304, 2, value); }

/// The MTU that every member must have.
static inline uint8_t madstack_member_record_mtu(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 306, 6); }
static inline void madstack_member_record_set_mtu(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 306, 6, value); }

/// The traffic class.
static inline uint8_t madstack_member_record_traffic_class(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 312, 8); }
static inline void madstack_member_record_set_traffic_class(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 312, 8, value); }

/// The partition.
static inline uint16_t madstack_member_record_p_key(const uint8_t *bytes) { return (uint16_t)madstack_get_bits(bytes, 320, 16); }
static inline void madstack_member_record_set_p_key(uint8_t *bytes, uint16_t value) { madstack_set_bits(bytes, 320, 16, value); }

/// How to take the rate.
static inline uint8_t madstack_member_record_rate_selector(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 336, 2); }
static inline void madstack_member_record_set_rate_selector(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 336, 2, value); }

/// The [code of the rate that every member must have.
static inline uint8_t madstack_member_record_rate(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 338, 6); }
static inline void madstack_member_record_set_rate(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 338, 6, value); }

/// How to take the lifetime.
static inline uint8_t madstack_member_record_lifetime_selector(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 344, 2); }
static inline void madstack_member_record_set_lifetime_selector(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 344, 2, value); }

/// The longest that a packet can take, as `n` in 4.096 µs × 2^n.
static inline uint8_t madstack_member_record_packet_lifetime(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 346, 6); }
static inline void madstack_member_record_set_packet_lifetime(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 346, 6, value); }

/// The service level.
static inline uint8_t madstack_member_record_service_level(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 352, 4); }
static inline void madstack_member_record_set_service_level(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 352, 4, value); }

/// The flow label.
static inline uint32_t madstack_member_record_flow_label(const uint8_t *bytes) { return (uint32_t)madstack_get_bits(bytes, 356, 20); }
static inline void madstack_member_record_set_flow_label(uint8_t *bytes, uint32_t value) { madstack_set_bits(bytes, 356, 20, value); }

/// The hop limit.
static inline uint8_t madstack_member_record_hop_limit(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 376, 8); }
static inline void madstack_member_record_set_hop_limit(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 376, 8, value); }

/// How far it reaches: 2 is this subnet.
static inline uint8_t madstack_member_record_scope(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 384, 4); }
static inline void madstack_member_record_set_scope(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 384, 4, value); }

/// The port's part in it.
static inline uint8_t madstack_member_record_join_state(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 388, 4); }
static inline void madstack_member_record_set_join_state(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 388, 4, value); }

/// Whether another port joined for this one.
static inline uint8_t madstack_member_record_is_proxy(const uint8_t *bytes) { return (uint8_t)madstack_get_bits(bytes, 392, 1); }
static inline void madstack_member_record_set_is_proxy(uint8_t *bytes, uint8_t value) { madstack_set_bits(bytes, 392, 1, value); }

#endif
