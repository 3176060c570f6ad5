//! What a Set of PortInfo may change.

use super::Data;
use crate::attr::{Attribute, PhysicalState, PortInfo, PortState};
use crate::wire::{Lid, Status};

/// The values of the three "enabled" fields that stand for all that the port supports.
const ALL_WIDTHS: u8 = 0xff;
const ALL_SPEEDS: u8 = 0x0f;
const ALL_EXTENDED_SPEEDS: u8 = 0x1f;

/// What a Set asks of the link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum LinkAction {
    Keep,
    Restart,
}

/// Which fields of a port mean anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// An adapter's port, or a switch's enhanced port 0.
    End,
    /// A base port 0 has addresses, and no link.
    BasePort0,
    /// Any other port of a switch.
    External,
}

/// Applies all of the PortInfo in `data` to `port`, or none of it.
pub(super) fn set(
    port: &mut PortInfo,
    data: &mut Data,
    kind: Kind,
    neighbor: Option<PortState>,
) -> Result<LinkAction, Status> {
    // The old values wait in `data`, which spares a small stack a copy.
    let wanted = PortInfo::from_bytes(*data);
    *data = *port.as_bytes();
    apply(port, &wanted, kind, neighbor).inspect_err(|_| *port.as_bytes_mut() = *data)
}

fn apply(
    port: &mut PortInfo,
    wanted: &PortInfo,
    kind: Kind,
    neighbor: Option<PortState>,
) -> Result<LinkAction, Status> {
    if kind == Kind::External {
        set_switch_port(port, wanted);
    } else {
        set_end_port(port, wanted)?;
    }
    if kind != Kind::BasePort0 {
        set_rates(port, wanted)?;
        set_lanes(port, wanted)?;
    }
    require(
        wanted.state() != PortState::ACTIVE
            || neighbor.is_none_or(|state| state >= PortState::ARMED),
    )?;
    set_states(port, wanted)
}

fn require(valid: bool) -> Result<(), Status> {
    valid.then_some(()).ok_or(Status::INVALID_FIELD)
}

fn set_end_port(port: &mut PortInfo, wanted: &PortInfo) -> Result<(), Status> {
    require(wanted.lid().is_unicast() && wanted.sm_lid() <= Lid::LAST_UNICAST)?;
    port.set_m_key(wanted.m_key());
    port.set_m_key_lease_period(wanted.m_key_lease_period());
    port.set_m_key_protection(wanted.m_key_protection());
    port.set_gid_prefix(wanted.gid_prefix());
    port.set_lid(wanted.lid());
    port.set_lmc(wanted.lmc());
    port.set_sm_lid(wanted.sm_lid());
    port.set_sm_service_level(wanted.sm_service_level());
    port.set_subnet_timeout(wanted.subnet_timeout());
    port.set_init_type_reply(wanted.init_type_reply());
    // A manager writes back what it read, so a count can be cleared but not rolled back.
    if wanted.m_key_violations() == 0 {
        port.set_m_key_violations(0);
    }
    if wanted.p_key_violations() == 0 {
        port.set_p_key_violations(0);
    }
    if wanted.q_key_violations() == 0 {
        port.set_q_key_violations(0);
    }
    Ok(())
}

fn set_switch_port(port: &mut PortInfo, wanted: &PortInfo) {
    port.set_vl_stall_count(wanted.vl_stall_count());
    port.set_head_of_queue_life(wanted.head_of_queue_life());
    port.set_enforce_partitions_in(wanted.enforce_partitions_in());
    port.set_enforce_partitions_out(wanted.enforce_partitions_out());
}

/// These take effect when the link next trains.
fn set_rates(port: &mut PortInfo, wanted: &PortInfo) -> Result<(), Status> {
    if let Some(widths) = enable(wanted.width_enabled(), ALL_WIDTHS, port.width_supported())? {
        port.set_width_enabled(widths);
    }
    if let Some(speeds) = enable(wanted.speed_enabled(), ALL_SPEEDS, port.speed_supported())? {
        port.set_speed_enabled(speeds);
    }
    let extended = match wanted.extended_speed_enabled() {
        PortInfo::NO_EXTENDED_SPEEDS => Some(0),
        mask => enable(mask, ALL_EXTENDED_SPEEDS, port.extended_speed_supported())?,
    };
    if let Some(speeds) = extended {
        port.set_extended_speed_enabled(speeds);
    }
    if wanted.extended_speed2_enabled() != 0 {
        port.set_extended_speed2_enabled(
            wanted.extended_speed2_enabled() & port.extended_speed2_supported(),
        );
    }
    Ok(())
}

/// The new value of an "enabled" field, or `None` to leave it.
fn enable(wanted: u8, all: u8, supported: u8) -> Result<Option<u8>, Status> {
    require(wanted == all || wanted & !supported == 0)?;
    Ok((wanted != 0).then_some(wanted & supported))
}

fn set_lanes(port: &mut PortInfo, wanted: &PortInfo) -> Result<(), Status> {
    require(wanted.neighbor_mtu() <= port.mtu_cap() && wanted.operational_vls() <= port.vl_cap())?;
    require(wanted.neighbor_mtu().0 != 0)?;
    port.set_neighbor_mtu(wanted.neighbor_mtu());
    if wanted.operational_vls() != 0 {
        port.set_operational_vls(wanted.operational_vls());
    }
    port.set_vl_high_limit(wanted.vl_high_limit());
    port.set_local_phy_errors(wanted.local_phy_errors());
    port.set_overrun_errors(wanted.overrun_errors());
    Ok(())
}

fn set_states(port: &mut PortInfo, wanted: &PortInfo) -> Result<LinkAction, Status> {
    let (state, physical) = (wanted.state(), wanted.physical_state());
    let when_down = wanted.link_down_default_state();
    require(physical <= PhysicalState::DISABLED && when_down <= PhysicalState::POLLING)?;
    if when_down != PhysicalState::NO_CHANGE {
        port.set_link_down_default_state(when_down);
    }

    if state == PortState::DOWN || physical != PhysicalState::NO_CHANGE {
        require(state <= PortState::DOWN)?;
        port.set_state(PortState::DOWN);
        port.set_physical_state(match (physical, port.physical_state()) {
            (PhysicalState::NO_CHANGE, PhysicalState::DISABLED) => PhysicalState::DISABLED,
            (PhysicalState::NO_CHANGE, _) => port.link_down_default_state(),
            _ => physical,
        });
        return Ok(LinkAction::Restart);
    }

    // As on hardware, asking for the present state is refused, even in a retry.
    match (port.state(), state) {
        (_, PortState::NO_CHANGE) => {}
        (PortState::INITIALIZE, PortState::ARMED) | (PortState::ARMED, PortState::ACTIVE) => {
            port.set_state(state);
        }
        _ => return Err(Status::INVALID_FIELD),
    }
    Ok(LinkAction::Keep)
}
