//! What the manager writes to ports: addresses, link settings, the default P_Key, and states.

use super::Manager;
use super::plan::{PortFlags, Table};
use super::stage::{Order, Reply, Stage};
use crate::attr::{Attribute, Capabilities, MtuCode, PortInfo, PortState};
use crate::client::for_set;
use crate::discover::{Port, PortId, Problem};
use crate::wire::field::{bytes, bytes_mut};
use crate::wire::{AttributeId, DEFAULT_P_KEY, PortNumber, Status};

/// About a second, as the exponent of 4.096 µs. These settings are OpenSM's defaults.
pub(super) const LIFETIME: u8 = 18;
const LIFETIME_TOWARD_ADAPTER: u8 = 16;
const STALL_COUNT: u8 = 7;
const ERROR_THRESHOLD: u8 = 8;
/// Anyone can read the port, but not its key.
const KEY_HIDDEN: u8 = 1;

impl Manager<'_> {
    pub(super) fn configure(&mut self, id: PortId) -> Option<Order> {
        let order = self.configuration(id)?;
        // If the switch has just restarted, this Set hides that.
        let switch = self.plan.port(id)?.switch;
        if let Some(switch) = switch.and_then(|switch| self.plan.switch_mut(switch))
            && (switch.port_0, switch.table) == (id, Table::Known)
        {
            (switch.table, switch.digests) = (Table::Unknown, [0; _]);
            self.groups.mark_all();
        }
        Some(order)
    }

    fn configuration(&self, id: PortId) -> Option<Order> {
        let (port, read) = self.writable(id)?;
        let mut wanted = self.settings(port, &read)?;
        (wanted != read).then_some(())?;
        // An adapter takes up other lanes or another MTU only when its link starts again. One that
        // we have brought up before is left alone, in case it merely ignores them.
        let lanes = |info: &PortInfo| (info.neighbor_mtu(), info.operational_vls());
        if lanes(&wanted) != lanes(&read)
            && !port.node().info().is_switch()
            && port.peer().is_some()
            && self.plan.port(id)?.is(PortFlags::REREGISTER)
        {
            wanted.set_state(PortState::DOWN);
        }
        Some(set(port, &read, &wanted))
    }

    pub(super) fn arm(&self, id: PortId) -> Option<Order> {
        let (port, read) = self.writable(id)?;
        let can_rise = match port.peer() {
            Some(peer) => self.writable(peer.id()).is_some(),
            None => is_enhanced_port_0(port),
        };
        let mut wanted = read;
        wanted.set_state(PortState::ARMED);
        (can_rise && read.state() == PortState::INITIALIZE).then(|| set(port, &read, &wanted))
    }

    /// The administrator answers from now on, so this is also when hosts are told to register again.
    pub(super) fn activate(&mut self, id: PortId) -> Option<Order> {
        let (port, read) = self.writable(id)?;
        let can_rise = match port.peer() {
            Some(peer) => peer.info()?.state() >= PortState::ARMED,
            None => is_enhanced_port_0(port),
        };
        let mut wanted = read;
        if can_rise && read.state() == PortState::ARMED {
            wanted.set_state(PortState::ACTIVE);
        }
        let must_register = self
            .plan
            .port(id)?
            .is(PortFlags::END | PortFlags::REREGISTER);
        wanted.set_client_reregister(
            must_register
                && wanted.state() >= PortState::ACTIVE
                && read
                    .capabilities()
                    .contains(Capabilities::CLIENT_REREGISTRATION),
        );
        let order = (wanted != read).then(|| set(port, &read, &wanted));
        if order.is_none() && read.state() >= PortState::ACTIVE {
            self.plan.port_mut(id)?.flags.remove(PortFlags::REREGISTER);
        }
        order
    }

    pub(super) fn learn_port(&mut self, reply: Reply) -> Option<Order> {
        let (id, stage) = (PortId::at(reply.item), self.progress.stage);
        let (port, before) = self.writable(id)?;
        let (number, peer) = (port.number(), port.peer().map(Port::id));
        let refusal = Problem::Refused(Status::INVALID_FIELD);
        let mut info = match reply.answer {
            Ok(data) => PortInfo::from_bytes(data),
            // If only the reply was lost, the retry has asked for the state that the port now has.
            Err(problem) if problem == refusal && reply.is_to_set && stage != Stage::Configure => {
                return Some(Order::get(id, PortInfo::ID, number.0.into()));
            }
            Err(problem) => return self.fail_port(id, problem),
        };
        let was_restarted = stage == Stage::Configure
            && self
                .configuration(id)
                .and_then(|order| order.data)
                .is_some_and(|data| PortInfo::from_bytes(data).state() == PortState::DOWN);
        if was_restarted {
            info.set_state(PortState::INITIALIZE);
            self.sweep
                .port_info_mut(peer?)?
                .set_state(PortState::INITIALIZE);
            self.groups.leave_all(self.plan.port_mut(id)?);
        }
        info.set_client_reregister(false);
        *self.sweep.port_info_mut(id)? = info;
        let least = match stage {
            Stage::Arm => PortState::ARMED,
            Stage::Activate => PortState::ACTIVE,
            _ => return None,
        };
        if info.state() < before.state() {
            // Its link has gone down meanwhile, which is no failure of the port's.
            self.schedule.wants_sweep = true;
        } else if info.state() < least {
            return self.fail_port(id, refusal);
        } else if stage == Stage::Activate {
            let flags = &mut self.plan.port_mut(id)?.flags;
            self.schedule.has_work |= flags.contains(PortFlags::STUCK);
            flags.remove(PortFlags::REREGISTER);
        }
        None
    }

    fn fail_port(&mut self, id: PortId, problem: Problem) -> Option<Order> {
        if self.progress.stage != Stage::Configure {
            self.plan.port_mut(id)?.flags.insert(PortFlags::STUCK);
        }
        self.plan.fail(id, PortInfo::ID, problem);
        None
    }

    pub(super) fn read_keys(&self, id: PortId) -> Option<Order> {
        let (port, plan) = (self.writable(id)?.0, self.plan.port(id)?);
        let has_table = plan.is(PortFlags::END) && port.node().info().partition_cap() > 0;
        (has_table && !plan.is(PortFlags::HAS_KEY))
            .then(|| Order::get(id, AttributeId::P_KEY_TABLE, 0))
    }

    /// Linux looks for the default key to reach the administrator, and we send with the first.
    pub(super) fn learn_keys(&mut self, reply: Reply) -> Option<Order> {
        let (id, default) = (PortId::at(reply.item), DEFAULT_P_KEY.to_be_bytes());
        match reply.answer {
            Ok(mut keys) if !reply.is_to_set && *bytes::<0, 2, _>(&keys) != default => {
                *bytes_mut::<0, _, _>(&mut keys) = default;
                return Some(Order::set(id, reply.attribute, 0, &keys));
            }
            Ok(_) => self.plan.port_mut(id)?.flags.insert(PortFlags::HAS_KEY),
            Err(problem) => self.plan.fail(id, reply.attribute, problem)?,
        }
        None
    }

    fn writable(&self, id: PortId) -> Option<(Port<'_>, PortInfo)> {
        let port = self.sweep.port(id).filter(|_| !self.plan.has_failed(id))?;
        let mut info = *port.info()?;
        info.set_client_reregister(false);
        Some((port, info))
    }

    /// `None` for a port that needs nothing.
    fn settings(&self, port: Port<'_>, read: &PortInfo) -> Option<PortInfo> {
        let (plan, mut info) = (self.plan.port(port.id())?, *read);
        let far = port.peer().and_then(|peer| Some((peer, peer.info()?)));
        if plan.is(PortFlags::END) {
            info.set_m_key(self.config.m_key);
            if self.config.m_key != 0 {
                info.set_m_key_protection(read.m_key_protection().max(KEY_HIDDEN));
            }
            info.set_gid_prefix(PortInfo::DEFAULT_GID_PREFIX);
            info.set_lid(plan.lid);
            info.set_lmc(0);
            info.set_sm_lid(self.election.lid);
            info.set_sm_service_level(0);
            info.set_subnet_timeout(LIFETIME);
        } else if far.is_none() {
            return None;
        }
        // Some devices give 0 for what they support.
        let mtu = |info: &PortInfo| {
            info.mtu_cap()
                .clamp(MtuCode::BYTES_256, MtuCode::BYTES_4096)
        };
        let Some((peer, far)) = far else {
            if read.neighbor_mtu().0 == 0 && !is_base_port_0(port) {
                info.set_neighbor_mtu(mtu(read));
            }
            return Some(info);
        };
        info.set_neighbor_mtu(mtu(read).min(mtu(far)));
        // Fewer lanes that work are not worth a break in the link.
        let is_agreed =
            read.operational_vls() == far.operational_vls() && read.operational_vls() > 0;
        if !(is_agreed && read.state() >= PortState::ACTIVE) {
            info.set_operational_vls(read.vl_cap().min(far.vl_cap()).max(1));
        }
        info.set_local_phy_errors(ERROR_THRESHOLD);
        info.set_overrun_errors(ERROR_THRESHOLD);
        if port.node().info().is_switch() {
            let is_to_switch = peer.node().info().is_switch();
            info.set_head_of_queue_life(if is_to_switch {
                LIFETIME
            } else {
                LIFETIME_TOWARD_ADAPTER
            });
            info.set_vl_stall_count(STALL_COUNT);
            info.set_enforce_partitions_in(false);
            info.set_enforce_partitions_out(false);
        }
        Some(info)
    }
}

fn is_enhanced_port_0(port: Port<'_>) -> bool {
    port.number() == PortNumber::MANAGEMENT && !is_base_port_0(port)
}

fn is_base_port_0(port: Port<'_>) -> bool {
    port.number() == PortNumber::MANAGEMENT
        && port
            .node()
            .switch_info()
            .is_none_or(|info| !info.enhanced_port_0())
}

fn set(port: Port<'_>, read: &PortInfo, wanted: &PortInfo) -> Order {
    let mut modifier = port.number().0.into();
    let capabilities = port.end_port_info().map(PortInfo::capabilities);
    if capabilities.is_some_and(|all| all.contains(Capabilities::EXTENDED_SPEEDS)) {
        modifier |= PortInfo::MODIFIER_EXTENDED_SPEEDS;
    }
    let data = for_set(PortInfo::ID, *read.as_bytes(), *wanted.as_bytes());
    Order::set(port.id(), PortInfo::ID, modifier, &data)
}
