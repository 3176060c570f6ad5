//! Queries of the subnet administrator.

#![allow(dead_code, reason = "the constants are for C")]

use core::ffi::c_void;

use mad_core::Target;
use mad_core::attr::{Attribute, PortInfo};
use mad_core::sa::{self, Filter, MemberRecord, NodeRecord, PathRecord, Query, Record, SaError};
use mad_core::wire::{Address, Method};

use self::madstack_sa_method::*;
use crate::argument::{self, Growable};
use crate::call::judge;
use crate::handle::madstack;
use crate::owned::Owned;
use crate::status::madstack_status::*;
use crate::status::{Result, madstack_status, status_of};
use crate::subnet::patience;

/// The length of a node record.
pub const MADSTACK_NODE_RECORD_BYTES: usize = 108;
/// Where its NodeInfo starts.
pub const MADSTACK_NODE_RECORD_INFO: usize = 4;
/// Where its 64 bytes of description start.
pub const MADSTACK_NODE_RECORD_DESCRIPTION: usize = 44;
/// In a mask: the node record's LID.
pub const MADSTACK_NODE_BY_LID: u64 = 1;
/// In a mask: its node GUID.
pub const MADSTACK_NODE_BY_GUID: u64 = 128;
/// The length of a path record.
pub const MADSTACK_PATH_RECORD_BYTES: usize = 64;
/// Where its destination GID starts. The source's follows.
pub const MADSTACK_PATH_RECORD_GIDS: usize = 8;
/// In a mask: both GIDs of the path record.
pub const MADSTACK_PATH_BY_GIDS: u64 = 12;
/// In a mask: both its LIDs.
pub const MADSTACK_PATH_BY_LIDS: u64 = 48;
/// The length of a member record, which starts with the group's GID and then the port's.
pub const MADSTACK_MEMBER_RECORD_BYTES: usize = 52;
/// The mask for joining or leaving a group: both GIDs, and the join state.
pub const MADSTACK_MEMBER_JOIN: u64 = 65539;

const _: () = assert!(MADSTACK_MEMBER_JOIN == MemberRecord::JOIN);

/// What to ask of the SA.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum madstack_sa_method {
    /// Every record that matches. More than 200 bytes of them need an RMPP buffer that holds them all,
    /// and otherwise give `MADSTACK_E_ABORTED`.
    MADSTACK_SA_TABLE = 0,
    /// The one record that matches, if any does.
    MADSTACK_SA_GET = 1,
    /// Joins a group.
    MADSTACK_SA_SET = 2,
    /// Leaves one.
    MADSTACK_SA_DELETE = 3,
}

/// A query of the SA. With only `size`, it asks for all records.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct madstack_sa_query {
    /// `sizeof(madstack_sa_query)`.
    pub size: u32,
    /// A `madstack_sa_method`.
    pub method: u32,
    /// The component mask: which fields of `record` count.
    pub mask: u64,
    /// A whole record, as on the wire. It may be null if the mask is zero.
    pub record: *const u8,
    /// How long to wait for each reply. Default 200.
    pub timeout_ms: u32,
    /// How many times to ask, at most 65535. Default 10.
    pub attempts: u32,
}

// SAFETY: it has only integers and nullable pointers.
unsafe impl Growable for madstack_sa_query {}

/// Gets a record, as on the wire, for the accessors of `madstack_fields.h`.
pub type madstack_record_visitor =
    Option<unsafe extern "C" fn(context: *mut c_void, record: *const u8)>;

impl From<SaError> for madstack_status {
    fn from(error: SaError) -> Self {
        match error {
            SaError::Send(error) => error.into(),
            SaError::NoReply(outcome) => outcome.into(),
            _ => MADSTACK_E_REFUSED,
        }
    }
}

/// The local port knows where the SA is, once a manager has found it.
fn find_administrator(owned: &mut Owned) -> Result<Address> {
    let (agent, get) = (
        owned.agent()?,
        Target::LOCAL.smp(Method::GET, PortInfo::ID, &[0; _]),
    );
    let id = owned.ib.stack.send(agent, Target::LOCAL.request(&get))?;
    let ended = owned.await_outcome(id);
    judge(&ended)?;
    let address = sa::address(&ended.attribute().or(Err(MADSTACK_E_REFUSED))?);
    address
        .lid
        .is_unicast()
        .then_some(address)
        .ok_or(MADSTACK_E_INCOMPLETE)
}

unsafe fn ask<R: Record>(
    stack: *mut madstack,
    query: *const madstack_sa_query,
    visit: madstack_record_visitor,
    context: *mut c_void,
) -> Result {
    // SAFETY: `stack` is null or a handle, and the query is null or has `size` bytes.
    let (handle, query) = unsafe { (madstack::get(stack)?, argument::read(query)?) };
    let length = if query.mask == 0 {
        0
    } else {
        R::ZERO.wire_bytes().len()
    };
    // SAFETY: with a mask, the query has a whole record.
    let template =
        R::from_prefix(unsafe { argument::bytes(query.record, length) }?).unwrap_or(R::ZERO);
    let make = match query.method {
        code if code == MADSTACK_SA_TABLE as u32 => Query::table,
        code if code == MADSTACK_SA_GET as u32 => Query::get,
        code if code == MADSTACK_SA_SET as u32 => Query::set,
        code if code == MADSTACK_SA_DELETE as u32 => Query::delete,
        _ => return Err(MADSTACK_E_INVALID),
    };
    let (timeout, retries) = patience(query.timeout_ms, query.attempts)?;
    handle.enter(|owned| {
        let query = make(
            owned.agent()?,
            find_administrator(owned)?,
            Filter::matching(template, query.mask),
        );
        let mut query = query.timeout(timeout).retries(retries).each(|record: R| {
            if let Some(visit) = visit {
                // SAFETY: a callback, with its own context and a whole record.
                unsafe { visit(context, record.wire_bytes().as_ptr()) };
            }
        });
        owned.finish(&mut query);
        Ok(query.result().map(drop)?)
    })
}

/// Asks the SA for node records, and shows each to `visit`, which may be null. Other events wait for
/// `madstack_run`. A port that no manager has found yet gives `MADSTACK_E_INCOMPLETE`.
///
/// Context: owner.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn madstack_sa_nodes(
    stack: *mut madstack,
    query: *const madstack_sa_query,
    visit: madstack_record_visitor,
    context: *mut c_void,
) -> madstack_status {
    // SAFETY: `stack` is null or a handle, and the query is null or whole.
    status_of(|| unsafe { ask::<NodeRecord>(stack, query, visit, context) })
}

/// The same for path records.
///
/// Context: owner.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn madstack_sa_paths(
    stack: *mut madstack,
    query: *const madstack_sa_query,
    visit: madstack_record_visitor,
    context: *mut c_void,
) -> madstack_status {
    // SAFETY: `stack` is null or a handle, and the query is null or whole.
    status_of(|| unsafe { ask::<PathRecord>(stack, query, visit, context) })
}

/// The same for the members of multicast groups.
///
/// Context: owner.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn madstack_sa_members(
    stack: *mut madstack,
    query: *const madstack_sa_query,
    visit: madstack_record_visitor,
    context: *mut c_void,
) -> madstack_status {
    // SAFETY: `stack` is null or a handle, and the query is null or whole.
    status_of(|| unsafe { ask::<MemberRecord>(stack, query, visit, context) })
}
