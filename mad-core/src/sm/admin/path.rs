//! Path records, which follow the forwarding tables.

use super::records::{ALL_LIDS, Records, Span, only};
use crate::attr::{MtuCode, PortInfo};
use crate::discover::PortId;
use crate::sa::{PathRecord, Selector, code_of_rate, header, rate_of_code};
use crate::sm::plan::Plan;
use crate::sm::ports::LIFETIME;
use crate::wire::{DEFAULT_P_KEY, DirectedPath, Gid, Lid, Mad, Method, Status};

const SERVICE_ID: u64 = 0b11;
const DESTINATION_GID: u64 = 1 << 2;
const SOURCE_GID: u64 = 1 << 3;
const DESTINATION_LID: u64 = 1 << 4;
const SOURCE_LID: u64 = 1 << 5;
const FLOW_LABEL: u64 = 1 << 8;
const HOP_LIMIT: u64 = 1 << 9;
const TRAFFIC_CLASS: u64 = 1 << 10;
const P_KEY: u64 = 1 << 13;
const SERVICE_LEVEL: u64 = 1 << 15;
const MTU: u64 = 0b11 << 16;
const RATE: u64 = 0b11 << 18;
const LIFETIME_BITS: u64 = 0b11 << 20;
/// A route goes up to the root and down again, and no node is further than a directed route reaches.
const MAX_HOPS: usize = 4 * DirectedPath::MAX_HOPS + 2;

pub(super) fn is_default_partition(key: u16) -> bool {
    key | 0x8000 == DEFAULT_P_KEY
}

/// The port that has a GID.
pub(super) fn port_with(plan: &Plan<'_>, gid: Gid) -> Result<Option<PortId>, Status> {
    let (prefix, guid) = gid.parts();
    (prefix == PortInfo::DEFAULT_GID_PREFIX)
        .then(|| plan.find(guid))
        .ok_or(header::BAD_GID)
}

/// The sources and the destinations that a request names. An end that is left out means every port.
pub(super) fn ends(plan: &Plan<'_>, request: &Mad) -> Result<(Span, Span), Status> {
    let wanted = PathRecord::from_prefix(request.data()).ok_or(header::INVALID)?;
    let mask = header::mask(request);
    let end = |(by_gid, gid), (by_lid, lid)| match (mask & by_gid != 0, mask & by_lid != 0) {
        (true, has_lid) => {
            let found = plan.lid_of(port_with(plan, gid)?.ok_or(header::BAD_GID)?);
            Ok(only(if has_lid && lid != found {
                Lid::UNASSIGNED
            } else {
                found
            }))
        }
        (false, true) => Ok(only(lid)),
        (false, false) if request.method() == Method::GET => Err(header::TOO_FEW_FIELDS),
        (false, false) => Ok(ALL_LIDS),
    };
    Ok((
        end(
            (SOURCE_GID, wanted.source_gid()),
            (SOURCE_LID, wanted.source_lid()),
        )?,
        end(
            (DESTINATION_GID, wanted.destination_gid()),
            (DESTINATION_LID, wanted.destination_lid()),
        )?,
    ))
}

pub(super) fn between(
    records: &Records<'_>,
    request: &Mad,
    from: Lid,
    to: Lid,
) -> Option<PathRecord> {
    let (wanted, plan) = (PathRecord::from_prefix(request.data())?, records.plan);
    let has = |bits| header::mask(request) & bits == bits;
    let (source, destination) = (plan.owner(from)?, plan.owner(to)?);
    let (mtu, rate) = walk(records, source, destination)?;
    (!has(P_KEY) || is_default_partition(wanted.p_key())).then_some(())?;

    let mut path = PathRecord::ZERO;
    let gid = |id| {
        Some(Gid::from_parts(
            PortInfo::DEFAULT_GID_PREFIX,
            plan.port(id)?.guid,
        ))
    };
    path.set_source_gid(gid(source)?);
    path.set_destination_gid(gid(destination)?);
    path.set_source_lid(from);
    path.set_destination_lid(to);
    path.set_reversible(true);
    path.set_p_key(DEFAULT_P_KEY);
    let selected = |bits, selector| if has(bits) { selector } else { Selector::BEST };
    path.set_mtu(fit_mtu(
        selected(MTU, wanted.mtu_selector()),
        wanted.mtu(),
        mtu,
    )?);
    path.set_rate(fit_rate(
        selected(RATE, wanted.rate_selector()),
        wanted.rate(),
        rate,
    )?);
    let lifetime = if from == to { 0 } else { LIFETIME };
    let selector = selected(LIFETIME_BITS, wanted.lifetime_selector());
    path.set_packet_lifetime(selector.fit(wanted.packet_lifetime().into(), lifetime.into())? as u8);
    path.set_mtu_selector(Selector::EXACTLY);
    path.set_rate_selector(Selector::EXACTLY);
    path.set_lifetime_selector(Selector::EXACTLY);
    // With no quality of service, these make no difference, and the client has what it asked for.
    path.set_service_id(if has(SERVICE_ID) {
        wanted.service_id()
    } else {
        0
    });
    path.set_service_level(if has(SERVICE_LEVEL) {
        wanted.service_level()
    } else {
        0
    });
    path.set_traffic_class(if has(TRAFFIC_CLASS) {
        wanted.traffic_class()
    } else {
        0
    });
    path.set_flow_label(if has(FLOW_LABEL) {
        wanted.flow_label()
    } else {
        0
    });
    path.set_hop_limit(if has(HOP_LIMIT) {
        wanted.hop_limit()
    } else {
        0
    });
    Some(path)
}

pub(super) fn fit_mtu(selector: Selector, wanted: MtuCode, most: MtuCode) -> Option<MtuCode> {
    let code = MtuCode(selector.fit(wanted.0.into(), most.0.into())? as u8);
    code.mtu().map(|_| code)
}

/// `most` is in tenths of a gigabit a second. The codes are not in order of rate.
pub(super) fn fit_rate(selector: Selector, wanted: u8, most: u16) -> Option<u8> {
    let most = rate_of_code(code_of_rate(most)?);
    code_of_rate(selector.fit(rate_of_code(wanted), most)?)
}

/// The least MTU and rate on the way, both ends included.
fn walk(records: &Records<'_>, source: PortId, destination: PortId) -> Option<(MtuCode, u16)> {
    let (plan, lid) = (records.plan, records.plan.lid_of(destination));
    let (mut mtu, mut rate) = (MtuCode::BYTES_4096, u16::MAX);
    let mut pass = |id| {
        let port = records.subnet.port(id)?;
        // What a switch's port 0 says of these may mean nothing.
        mtu = port
            .info()
            .map(PortInfo::mtu_cap)
            .filter(|cap| cap.0 > 0)
            .map_or(mtu, |cap| cap.min(mtu));
        rate = port
            .rate()
            .map_or(rate, |link| link.tenths_of_gigabits().min(rate));
        Some(())
    };
    let mut at = source;
    for _ in 0..MAX_HOPS {
        pass(at)?;
        if at == destination {
            return Some((
                mtu,
                if rate == u16::MAX {
                    rate_of_code(2)
                } else {
                    rate
                },
            ));
        }
        let exit = match plan.port(at)?.switch {
            Some(switch) => plan.exit(switch, lid)?,
            None => Some(at).filter(|&at| at == source)?,
        };
        pass(exit)?;
        at = if exit == destination {
            exit
        } else {
            plan.port(exit)?.peer?
        };
    }
    None
}
