//! The records that a query matches, one place at a time.
//!
//! The fields of each, and their bits in the component mask, are those of OpenSM's `ib_types.h`.

use super::{join, path};
use crate::attr::{Attribute, NodeDescription, NodeInfo, PortInfo, SmInfo};
use crate::discover::{Port, PortId, Subnet};
use crate::rmpp::copy;
use crate::sa::{MemberRecord, NodeRecord, PathRecord, Record, header};
use crate::sm::election::Other;
use crate::sm::groups::Groups;
use crate::sm::plan::Plan;
use crate::wire::{AttributeId, Lid, Mad, PortNumber, Status};

/// Room for the longest record.
pub(super) type RecordBytes = [u8; 112];

const PORT_INFO_RECORD: AttributeId = AttributeId(0x12);
const SWITCH_INFO_RECORD: AttributeId = AttributeId(0x14);
const SM_INFO_RECORD: AttributeId = AttributeId(0x18);
const LINK_RECORD: AttributeId = AttributeId(0x20);
/// With this bit in its modifier, a query asks for the ports that have at least some capabilities.
const SOME_CAPABILITIES: u32 = 1 << 31;
const CAPABILITIES: u64 = 1 << 7;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Node,
    PortInfo,
    SwitchInfo,
    SmInfo,
    Link,
    Path,
    Member,
}

impl Kind {
    /// The length in bits of each field that a query can name. Paths and members have rules of their own.
    fn fields(self) -> &'static [u16] {
        match self {
            Self::Node => &[16, 16, 8, 8, 8, 8, 64, 64, 64, 16, 16, 32, 8, 24, 512],
            Self::PortInfo => &[
                16, 8, 8, 64, 64, 16, 16, 32, 16, 16, 8, 8, 8, 8, 4, 4, 4, 4, 2, 3, 3, 4, 4, 4, 4,
                4, 4, 8, 8, 8, 4, 4, 3, 5, 4, 1, 1, 1, 1, 16, 16, 16, 8,
            ],
            Self::SwitchInfo => &[16, 16],
            Self::SmInfo => &[16, 16, 64, 64, 32, 4, 4],
            Self::Link => &[16, 8, 8, 16],
            Self::Path | Self::Member => &[],
        }
    }
}

/// The places to search are rows, each of some columns. A row is a LID or a group, and a column is a
/// port of its switch or a second LID.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cursor {
    row: u16,
    column: u16,
}

/// The LIDs from the first to before the second.
pub(super) type Span = (u16, u16);
pub(super) const ALL_LIDS: Span = (1, Lid::FIRST_MULTICAST.0);

pub(super) fn only(lid: Lid) -> Span {
    (lid.0, lid.0.saturating_add(1))
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Search {
    kind: Kind,
    rows: Span,
    columns: Span,
}

impl Search {
    pub(super) fn new(plan: &Plan<'_>, request: &Mad) -> Result<Self, Status> {
        let kind = match request.attribute_id() {
            NodeRecord::ID => Kind::Node,
            PORT_INFO_RECORD => Kind::PortInfo,
            SWITCH_INFO_RECORD => Kind::SwitchInfo,
            SM_INFO_RECORD => Kind::SmInfo,
            LINK_RECORD => Kind::Link,
            PathRecord::ID => Kind::Path,
            MemberRecord::ID => Kind::Member,
            _ => return Err(Status::UNSUPPORTED),
        };
        let mask = header::mask(request);
        let lid = request
            .data()
            .first_chunk()
            .map_or(Lid(0), |&bytes| Lid(u16::from_be_bytes(bytes)));
        let (rows, columns) = match kind {
            Kind::Path => path::ends(plan, request)?,
            Kind::Member => ((0, u16::MAX), join::members_asked_for(plan, request)),
            _ if mask.unbounded_shr(kind.fields().len() as u32) != 0 => {
                return Err(header::INVALID);
            }
            // OpenSM takes LID 0 for any.
            _ if mask & 1 != 0 && (lid.0 != 0 || kind == Kind::Node) => (only(lid), (0, u16::MAX)),
            _ => (ALL_LIDS, (0, u16::MAX)),
        };
        Ok(Self {
            kind,
            rows,
            columns,
        })
    }

    pub(super) fn start(&self) -> Cursor {
        Cursor {
            row: self.rows.0,
            column: self.columns.0,
        }
    }

    pub(super) fn stride(&self) -> u32 {
        match self.kind {
            Kind::Node => 112,
            Kind::PortInfo => 72,
            Kind::SwitchInfo => 24,
            Kind::SmInfo => 32,
            Kind::Link => 8,
            Kind::Path => 64,
            Kind::Member => 56,
        }
    }
}

pub(super) enum Found {
    Record,
    Nothing,
    End,
}

/// All that the administrator answers from.
pub(super) struct Records<'r> {
    pub(super) subnet: &'r Subnet<'r>,
    pub(super) plan: &'r Plan<'r>,
    pub(super) groups: &'r Groups<'r>,
    pub(super) own: SmInfo,
    pub(super) others: &'r [Option<Other>],
    pub(super) is_routing: bool,
}

impl Records<'_> {
    /// It changes whenever a search might find other records.
    pub(super) fn edition(&self, search: &Search) -> u32 {
        let members = if search.kind == Kind::Member {
            self.groups.edition
        } else {
            0
        };
        let nodes = (self.subnet.node_count() as u32).rotate_right(12);
        self.plan.edition.wrapping_add(members) ^ nodes
    }

    pub(super) fn must_wait(&self, search: &Search) -> bool {
        search.kind == Kind::Path && self.is_routing
    }

    /// Looks at one place, and moves on.
    pub(super) fn next(
        &self,
        search: &Search,
        request: &Mad,
        cursor: &mut Cursor,
        record: &mut RecordBytes,
    ) -> Found {
        let (Cursor { row, column }, lids) = (*cursor, self.plan.lids.len());
        let rows = if search.kind == Kind::Member {
            self.groups.len()
        } else {
            lids
        };
        if row >= search.rows.1 || usize::from(row) >= rows {
            return Found::End;
        }
        let owner = self.plan.owner(Lid(row));
        let switch = owner.and_then(|id| self.plan.switch_of(id));
        let columns = match search.kind {
            Kind::Member => self.groups.get(row.into()).map_or(0, |_| lids),
            Kind::Path => owner.map_or(0, |_| lids),
            Kind::PortInfo | Kind::Link => switch.map_or(1, |switch| switch.ports().len()),
            _ => 1,
        };
        cursor.column = column.saturating_add(1);
        if cursor.column >= search.columns.1 || usize::from(cursor.column) >= columns {
            *cursor = Cursor {
                row: row.saturating_add(1),
                column: search.columns.0,
            };
        }
        *record = [0; _];
        let found = match search.kind {
            Kind::Member => join::member(self, request, row.into(), Lid(column))
                .map(|found| put(record, &[found.as_bytes()])),
            Kind::Path => path::between(self, request, Lid(row), Lid(column))
                .map(|found| put(record, &[found.as_bytes()])),
            kind => {
                let port = switch.map_or(owner, |switch| switch.port(PortNumber(column as u8)));
                port.and_then(|id| self.describe(kind, request, id, record))
            }
        };
        found.map_or(Found::Nothing, |()| Found::Record)
    }

    fn describe(
        &self,
        kind: Kind,
        request: &Mad,
        id: PortId,
        record: &mut RecordBytes,
    ) -> Option<()> {
        let (port, lid) = (self.subnet.port(id)?, self.plan.lid_of(id).0.to_be_bytes());
        // A LID that was asked for has chosen the row.
        let mut mask = header::mask(request) & !1;
        match kind {
            Kind::Node => {
                let description = port.node().description().unwrap_or(&NodeDescription::ZERO);
                let info = node_info(port)?;
                put(
                    record,
                    &[
                        &lid,
                        &[0; 2],
                        info.as_bytes().get(..NodeInfo::LEN)?,
                        description.text_bytes(),
                    ],
                );
            }
            Kind::PortInfo => {
                let mut info = *port.info()?;
                // The key that makes a client trusted is well known, so nobody is shown this one.
                info.set_m_key(0);
                if mask & CAPABILITIES != 0 && request.attribute_modifier() & SOME_CAPABILITIES != 0
                {
                    let wanted = PortInfo::from_bytes(*request.data().get(4..)?.first_chunk()?);
                    info.capabilities()
                        .contains(wanted.capabilities())
                        .then_some(())?;
                    mask &= !CAPABILITIES;
                }
                // The options are no property of the port.
                mask &= !(1 << 2);
                put(record, &[&lid, &[port.number().0, 0], info.as_bytes()]);
            }
            Kind::SwitchInfo => put(
                record,
                &[
                    &lid,
                    &[0; 2],
                    port.node().switch_info()?.as_bytes().get(..20)?,
                ],
            ),
            Kind::SmInfo => put(
                record,
                &[&lid, &[0; 2], self.manager_at(port)?.as_bytes().get(..21)?],
            ),
            _ => {
                let peer = self.subnet.port(self.plan.port(id)?.peer?)?;
                let numbers = [port.number().0, peer.number().0];
                put(
                    record,
                    &[&lid, &numbers, &self.plan.lid_of(peer.id()).0.to_be_bytes()],
                );
            }
        }
        matches(kind.fields(), mask, request.data(), record).then_some(())
    }

    fn manager_at(&self, port: Port<'_>) -> Option<SmInfo> {
        let mut info = self.own;
        info.set_sm_key(0);
        if port.guid() != Some(info.guid()) {
            port.info()?
                .capabilities()
                .contains(crate::attr::Capabilities::IS_SM)
                .then_some(())?;
            let other = self
                .others
                .iter()
                .flatten()
                .find(|other| other.port == port.id())?;
            info.set_guid(other.guid);
            info.set_activity(other.activity);
            info.set_priority(other.priority);
            info.set_state(other.state);
        }
        Some(info)
    }
}

/// As it is seen through an end port.
fn node_info(port: Port<'_>) -> Option<NodeInfo> {
    let mut info = *port.node().info();
    if !info.is_switch() {
        info.set_port_guid(port.guid()?);
    }
    info.set_local_port(port.number());
    Some(info)
}

fn put(record: &mut RecordBytes, parts: &[&[u8]]) {
    parts
        .iter()
        .fold(record.as_mut_slice(), |rest, part| copy(part, rest));
}

/// Whether two records are equal in each field that the mask names.
fn matches(fields: &[u16], mask: u64, wanted: &[u8], record: &[u8]) -> bool {
    let mut start = 0;
    fields.iter().enumerate().all(|(index, &length)| {
        let mut bits = start..start + usize::from(length);
        start = bits.end;
        let bit =
            |bytes: &[u8], bit: usize| bytes.get(bit / 8).map(|byte| byte << (bit % 8) & 0x80);
        mask.unbounded_shr(index as u32) & 1 == 0
            || bits.all(|at| bit(wanted, at) == bit(record, at))
    })
}
