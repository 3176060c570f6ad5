//! Member records: joining, creating and leaving multicast groups, and listing them.

use super::path::{fit_mtu, fit_rate, is_default_partition, port_with};
use super::records::{ALL_LIDS, Records, Span, only};
use crate::attr::{MtuCode, PortInfo};
use crate::discover::PortId;
use crate::sa::header::{self, INVALID, NO_RESOURCES, TOO_FEW_FIELDS};
use crate::sa::{JoinState, MemberRecord, Selector, rate_of_code};
use crate::sm::Manager;
use crate::sm::groups::LINK_LOCAL;
use crate::sm::plan::Plan;
use crate::sm::ports::LIFETIME;
use crate::wire::{Gid, Lid, Mad, Method, Status};

const GROUP: u64 = 1;
const PORT: u64 = 1 << 1;
const Q_KEY: u64 = 1 << 2;
const LID: u64 = 1 << 3;
const MTU: u64 = 0b11 << 4;
const TRAFFIC_CLASS: u64 = 1 << 6;
const P_KEY: u64 = 1 << 7;
const RATE: u64 = 0b11 << 8;
const LIFETIME_BITS: u64 = 0b11 << 10;
const SERVICE_LEVEL: u64 = 1 << 12;
const FLOW_LABEL: u64 = 1 << 13;
const HOP_LIMIT: u64 = 1 << 14;
const SCOPE: u64 = 1 << 15;
const STATE: u64 = 1 << 16;
/// The signatures in a group's GID: IPv4's, IPv6's, and that of a GID which we chose.
const OF_IP: [u16; 2] = [0x401b, 0x601b];
const OF_ADMINISTRATOR: u16 = 0xa01b;

/// A request's record, with the mask that says which of its fields count.
struct Wanted(MemberRecord, u64);

impl Wanted {
    fn of(request: &Mad) -> Option<Self> {
        Some(Self(
            MemberRecord::from_prefix(request.data())?,
            header::mask(request),
        ))
    }

    fn has(&self, bits: u64) -> bool {
        self.1 & bits == bits
    }

    fn selector(&self, bits: u64, selector: Selector) -> Selector {
        if self.has(bits) {
            selector
        } else {
            Selector::BEST
        }
    }

    fn fits(&self, group: &MemberRecord) -> bool {
        let Self(wanted, _) = self;
        let admits = |bits, selector, limit: u16, value: u16| {
            self.selector(bits, selector).admits(limit, value)
        };
        let equal = [
            (Q_KEY, wanted.q_key() == group.q_key()),
            (
                TRAFFIC_CLASS,
                wanted.traffic_class() == group.traffic_class(),
            ),
            (P_KEY, is_default_partition(wanted.p_key())),
            (
                SERVICE_LEVEL,
                wanted.service_level() == group.service_level(),
            ),
            (FLOW_LABEL, wanted.flow_label() == group.flow_label()),
            (HOP_LIMIT, wanted.hop_limit() == group.hop_limit()),
            (SCOPE, wanted.scope() == group.scope()),
        ];
        equal
            .into_iter()
            .all(|(bit, is_equal)| is_equal || !self.has(bit))
            && admits(
                MTU,
                wanted.mtu_selector(),
                wanted.mtu().0.into(),
                group.mtu().0.into(),
            )
            && admits(
                RATE,
                wanted.rate_selector(),
                rate_of_code(wanted.rate()),
                rate_of_code(group.rate()),
            )
            && admits(
                LIFETIME_BITS,
                wanted.lifetime_selector(),
                wanted.packet_lifetime().into(),
                group.packet_lifetime().into(),
            )
    }
}

impl Manager<'_> {
    /// Leaves the member's record in `request`.
    pub(super) fn change_membership(
        &mut self,
        sender: Lid,
        request: &mut Mad,
    ) -> Result<(), Status> {
        let wanted = Wanted::of(request)
            .filter(|wanted| wanted.has(GROUP | PORT | STATE))
            .ok_or(TOO_FEW_FIELDS)?;
        let port = port_with(&self.plan, wanted.0.port())?.ok_or(INVALID)?;
        let is_proxy = self.plan.owner(sender).ok_or(INVALID)? != port;
        let (group, asked) = (self.groups.find(wanted.0.group()), wanted.0.join_state());
        let plan = self.plan.port(port).ok_or(INVALID)?;
        let member = group
            .and_then(|group| self.groups.member(plan, group))
            .copied();
        // What a port has joined itself, no other may change.
        if asked.is_empty() || member.is_some_and(|member| is_proxy && !member.is_proxy) {
            return Err(INVALID);
        }
        let held = member.map_or(JoinState::empty(), |member| member.state);
        let (group, state) = if request.method() == Method::DELETE {
            (
                group.filter(|_| held.contains(asked)).ok_or(INVALID)?,
                held - asked,
            )
        } else if member.is_none() && !self.groups.has_room_for_member() {
            return Err(NO_RESOURCES);
        } else {
            (self.admit(port, group, &wanted)?, held | asked)
        };
        let mut record = *self.groups.get(group).ok_or(INVALID)?;
        let plan = self.plan.port_mut(port).ok_or(INVALID)?;
        self.groups
            .set_state(plan, group, state, is_proxy)
            .ok_or(NO_RESOURCES)?;
        record.set_port(wanted.0.port());
        record.set_join_state(state);
        record.set_is_proxy(is_proxy);
        crate::rmpp::copy(record.as_bytes(), request.data_mut()).fill(0);
        header::set_stride(request, 56);
        Ok(())
    }

    /// The group that a port may join, which is made if need be.
    fn admit(
        &mut self,
        id: PortId,
        group: Option<usize>,
        wanted: &Wanted,
    ) -> Result<usize, Status> {
        let port = self.sweep.port(id).ok_or(INVALID)?;
        let info = port.info().ok_or(INVALID)?;
        let mtu = if port.peer().is_some() {
            info.neighbor_mtu()
        } else {
            info.mtu_cap()
        };
        let rate = port
            .rate()
            .map_or(rate_of_code(2), |rate| rate.tenths_of_gigabits());
        let Some(group) = group else {
            let record = self.new_group(wanted, mtu, rate)?;
            return self.groups.create(record).ok_or(NO_RESOURCES);
        };
        let record = self.groups.get(group).ok_or(INVALID)?;
        let can_carry = record.mtu() <= mtu && rate_of_code(record.rate()) <= rate;
        (can_carry && wanted.fits(record))
            .then_some(group)
            .ok_or(INVALID)
    }

    fn new_group(&self, wanted: &Wanted, mtu: MtuCode, rate: u16) -> Result<MemberRecord, Status> {
        let mut record = wanted.0;
        if !record.join_state().is_full() {
            return Err(INVALID);
        } else if !wanted.has(Q_KEY | TRAFFIC_CLASS | P_KEY | SERVICE_LEVEL | FLOW_LABEL) {
            return Err(TOO_FEW_FIELDS);
        }
        let [first, flags_and_scope, high, low, ..] = record.group().0;
        let (signature, scope) = (u16::from_be_bytes([high, low]), flags_and_scope & 0xf);
        let is_reserved =
            flags_and_scope & 0xe0 != 0 || (signature, scope) == (OF_ADMINISTRATOR, LINK_LOCAL);
        if record.group() == Gid::default() {
            record.set_scope(if wanted.has(SCOPE) {
                record.scope()
            } else {
                LINK_LOCAL
            });
            record.set_group(self.choose_gid(record.scope()).ok_or(NO_RESOURCES)?);
        } else if first != 0xff || is_reserved && !OF_IP.contains(&signature) {
            return Err(INVALID);
        } else if !wanted.has(SCOPE) {
            record.set_scope(scope);
        }
        let mtu = fit_mtu(
            wanted.selector(MTU, record.mtu_selector()),
            record.mtu(),
            mtu,
        );
        let rate = fit_rate(
            wanted.selector(RATE, record.rate_selector()),
            record.rate(),
            rate,
        );
        let lifetime = match wanted.selector(LIFETIME_BITS, record.lifetime_selector()) {
            Selector::EXACTLY => Some(record.packet_lifetime().into()),
            selector => selector.fit(record.packet_lifetime().into(), LIFETIME.into()),
        };
        record.set_mtu(mtu.ok_or(INVALID)?);
        record.set_rate(rate.ok_or(INVALID)?);
        record.set_packet_lifetime(lifetime.ok_or(INVALID)? as u8);
        record.set_hop_limit(if wanted.has(HOP_LIMIT) {
            record.hop_limit()
        } else {
            0
        });
        record.set_port(Gid::default());
        record.set_join_state(JoinState::empty());
        record.set_is_proxy(false);
        is_default_partition(record.p_key())
            .then_some(record)
            .ok_or(INVALID)
    }

    /// It holds the subnet's prefix, and a count so that a group that has ended is not soon named again.
    fn choose_gid(&self, scope: u8) -> Option<Gid> {
        let head = (0xff10 | u128::from(scope)) << 16 | u128::from(OF_ADMINISTRATOR);
        let fixed = head << 96 | u128::from(PortInfo::DEFAULT_GID_PREFIX) << 32;
        let gid = Gid((fixed | u128::from(self.groups.edition)).to_be_bytes());
        self.groups.find(gid).is_none().then_some(gid)
    }
}

/// The LIDs of the members to list. LID 0 stands for the group itself, which is all that a client
/// with no key is shown.
pub(super) fn members_asked_for(plan: &Plan<'_>, request: &Mad) -> Span {
    match Wanted::of(request).filter(|wanted| wanted.has(PORT)) {
        Some(wanted) => {
            let port = port_with(plan, wanted.0.port()).ok().flatten();
            only(port.map_or(Lid::PERMISSIVE, |port| plan.lid_of(port)))
        }
        None if header::key(request) != 0 => ALL_LIDS,
        None => only(Lid::UNASSIGNED),
    }
}

pub(super) fn member(
    records: &Records<'_>,
    request: &Mad,
    group: usize,
    lid: Lid,
) -> Option<MemberRecord> {
    let (wanted, mut record) = (Wanted::of(request)?, *records.groups.get(group)?);
    if lid != Lid::UNASSIGNED {
        let port = records.plan.port(records.plan.owner(lid)?)?;
        let member = records.groups.member(port, group)?;
        record.set_port(Gid::from_parts(PortInfo::DEFAULT_GID_PREFIX, port.guid));
        record.set_join_state(member.state);
        record.set_is_proxy(member.is_proxy);
    }
    let equal = [
        (GROUP, wanted.0.group() == record.group()),
        (LID, wanted.0.lid() == record.lid()),
        (STATE, wanted.0.join_state() == record.join_state()),
    ];
    let is_named = equal
        .into_iter()
        .all(|(bit, is_equal)| is_equal || !wanted.has(bit));
    (is_named && wanted.fits(&record)).then_some(record)
}
