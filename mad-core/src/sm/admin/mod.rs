//! The subnet administrator (SA), which answers from the manager's plan.
//!
//! Hosts take a busy status for a failure, and ask again after silence. So a request that cannot be
//! answered yet is dropped.

mod join;
mod path;
mod query;
mod records;

use mad_osal::{Instant, Now, earliest};

pub use self::query::QuerySlot;
use self::query::{Query, Turn};
use self::records::{Records, Search};
use super::Manager;
use crate::attr::{ClassPortInfo, SmState};
use crate::sa::{self, MemberRecord, Record, header};
use crate::wire::{AttributeId, Mad, Method, Packet, Rmpp, RmppHeader, Status};
use crate::{AgentId, Incoming, Request, Stack};

/// The most places that all queries together search in one turn.
const TURN: u32 = 1024;
/// Multicast, and matching by some of a port's capabilities.
const CAPABILITIES: u16 = 1 << 9 | 1 << 13;
/// A switch's top multicast LID, extended speeds, and members that only send.
const CAPABILITIES_2: u32 = 1 << 3 | 1 << 7 | 1 << 12;
/// About a quarter of a second.
const RESPONSE_TIME: u8 = 16;

impl Manager<'_> {
    fn is_serving(&self) -> bool {
        self.election.state == SmState::MASTER && self.progress.is_serving
    }

    pub(super) fn administer(&mut self, stack: &mut Stack<'_>, request: Incoming) {
        let (peer, mad) = (request.message.peer.for_reply(), request.message.mad);
        let mut packet = Packet { peer, mad };
        let key = header::key(&packet.mad);
        let rmpp = Rmpp::new(&packet.mad)
            .filter(Rmpp::is_active)
            .map(|rmpp| rmpp.header());
        let mut queries = self.queries.iter_mut().map(|slot| &mut slot.0);
        if let Some(query) =
            queries.find(|query| query.as_ref().is_some_and(|query| query.is_for(&packet)))
        {
            // Anything else is a repeat of the request.
            query.take_if(|query| {
                rmpp.is_some_and(|header| query.take_control(header) == Turn::Ended)
            });
            return;
        }
        let is_request = matches!(rmpp, None | Some(Ok(RmppHeader::Data { segment: 1, .. })));
        if !is_request || !self.is_serving() || key != 0 && key != self.config.sm_key {
            return stack.count_unserved();
        }
        let mad = &mut packet.mad;
        let result = match (mad.method(), mad.attribute_id()) {
            (Method::GET, AttributeId::CLASS_PORT_INFO) => {
                let mut info = ClassPortInfo::new(sa::CLASS_VERSION, RESPONSE_TIME);
                info.set_capabilities(CAPABILITIES);
                info.set_capabilities2(CAPABILITIES_2);
                info.write_to(mad);
                Ok(())
            }
            (Method::SET | Method::DELETE, MemberRecord::ID) => {
                self.change_membership(peer.lid, mad)
            }
            (Method::GET | Method::GET_TABLE, _) => match Search::new(&self.plan, mad) {
                Ok(search) => return self.start_query(stack, Query::new(packet, search)),
                Err(status) => Err(status),
            },
            (Method::SET | Method::DELETE, _) => Err(Status::UNSUPPORTED),
            _ => Err(Status::UNSUPPORTED_METHOD),
        };
        reply(
            stack,
            self.administrator,
            &mut packet,
            result.err().unwrap_or(Status::OK),
        );
    }

    /// Most are for one record, and end here with no slot.
    fn start_query(&mut self, stack: &mut Stack<'_>, mut query: Query) {
        if query.count(stack, self.administrator, &self.records(stack), &mut {
            TURN / 8
        }) == Turn::Ended
        {
            return;
        }
        let place = self
            .queries
            .iter()
            .position(|slot| slot.0.is_none())
            .unwrap_or(self.queries.len());
        self.queries.extend_to(place + 1, &QuerySlot::EMPTY);
        match self.queries.get_mut(place) {
            Some(slot) => slot.0 = Some(query),
            None => stack.count_unserved(),
        }
    }

    pub(super) fn serve_queries(&mut self, stack: &mut Stack<'_>, now: Now) -> Option<Instant> {
        let (mut budget, mut due, count) = (TURN, None, self.queries.len());
        let (first, is_serving) = (self.next_query, self.is_serving());
        self.next_query = (first + 1).checked_rem(count)?;
        let mut queries = core::mem::take(&mut self.queries);
        let records = self.records(stack);
        for place in (first..count).chain(0..first) {
            let Some(QuerySlot(slot)) = queries.get_mut(place) else {
                continue;
            };
            let query = slot.as_mut().filter(|_| is_serving);
            match query
                .map(|query| query.work(stack, self.administrator, &records, now, &mut budget))
            {
                Some(Turn::Waits(until)) => due = earliest(due, until),
                Some(Turn::Ended) | None => *slot = None,
            }
        }
        if queries.iter().all(|slot| slot.0.is_none()) {
            queries.clear();
        }
        self.queries = queries;
        due
    }

    fn records(&self, stack: &Stack<'_>) -> Records<'_> {
        Records {
            subnet: &self.sweep,
            plan: &self.plan,
            groups: &self.groups,
            own: self.own_info(stack),
            others: &self.election.others,
            is_routing: self.progress.is_routing(),
        }
    }
}

/// Answers in one packet. An error carries no record.
fn reply(stack: &mut Stack<'_>, agent: AgentId, packet: &mut Packet, status: Status) {
    make_response(&mut packet.mad, status);
    if !status.is_ok() {
        packet.mad.data_mut().fill(0);
    }
    if stack
        .send(agent, Request::new(packet.peer, &packet.mad))
        .is_err()
    {
        stack.count_unsent();
    }
}

fn make_response(mad: &mut Mad, status: Status) {
    mad.make_response(status);
    header::set_key(mad, 0);
    if let Some(mut rmpp) = Rmpp::new(mad) {
        rmpp.clear();
    }
}
