//! Finds the connection that each of the stack's events concerns, or begins one.

use super::connection::{Connection, Outbox};
use super::message::{Answers, Kind, Message};
use super::transitions::{Handled, send};
use super::{
    Change, Cm, ConnectionId, DropReason, Event, Failure, IpAddressing, RejectReason, State,
};
use crate::wire::{Address, Guid, Mad, Qpn};
use crate::{Ended, Outcome, Stack};

impl Cm<'_> {
    /// Takes in one of the stack's events. Those of other agents are ignored.
    pub fn handle<'e>(
        &mut self,
        stack: &mut Stack<'_>,
        event: &'e crate::Event,
    ) -> Option<Event<'e>> {
        let out = &mut self.outbox(stack);
        let handled = match event {
            _ if event.agent() != self.agent => Ok(None),
            crate::Event::Received(got) => self.received(out, &got.message.peer, &got.message.mad),
            crate::Event::Ended(ended) => self.ended(out, ended),
        };
        handled.inspect_err(|&why| self.drops.count(why)).ok()?
    }

    fn ended(&mut self, out: &mut Outbox<'_, '_>, ended: &Ended) -> Handled<Event<'static>> {
        let id = ConnectionId(ended.context as u32);
        let is_pending = |found: &&mut Connection| {
            found
                .pending
                .is_some_and(|(request, _)| request == ended.id)
        };
        let Some(connection) = self.table.get_mut(id).ok().filter(is_pending) else {
            return match ended.outcome {
                Outcome::Failed(_) => Err(DropReason::NotSent),
                _ => Ok(None),
            };
        };
        let unanswered = Change::Failed(Failure::Unanswered(ended.outcome));
        let (state, change) = match connection.state {
            State::RequestSent => (State::Closing, unanswered),
            // Our queue pair was ready, and may have been in use.
            State::ReplySent => (State::Timewait, unanswered),
            _ => (State::Timewait, Change::Disconnected { answered: false }),
        };
        connection.enter(out, state);
        let private_data = &[];
        Ok(Some(Event {
            id,
            change,
            private_data,
        }))
    }

    fn received<'e>(
        &mut self,
        out: &mut Outbox<'_, '_>,
        from: &Address,
        mad: &'e Mad,
    ) -> Handled<Event<'e>> {
        let kind = Kind::of(mad).ok_or(DropReason::Unsupported)?;
        let (message, private_data) = (&Message(mad.clone()), kind.private_data(mad));
        if kind == Kind::Req {
            return self.requested(out, from, message, private_data).map(Some);
        }
        let Some((id, state)) = self.addressee(kind, from, message) else {
            if kind == Kind::Dreq {
                // Our DREP may have been lost, and the peer would go on asking for a minute.
                send(out, from.for_reply(), &message.answer(Kind::Drep))?;
            }
            return Err(DropReason::UnknownConnection);
        };
        let is_stale = (kind, state) == (Kind::Rep, State::RequestSent)
            && self.evict_stale(out, message.rep_guid(), message.rep_qpn());
        let connection = self
            .table
            .get_mut(id)
            .map_err(|_| DropReason::UnknownConnection)?;
        let change = connection.receive(out, kind, message, is_stale)?;
        Ok(change.map(|change| Event {
            id,
            change,
            private_data,
        }))
    }

    fn requested<'e>(
        &mut self,
        out: &mut Outbox<'_, '_>,
        from: &Address,
        req: &Message,
        private_data: &'e [u8],
    ) -> Result<Event<'e>, DropReason> {
        let reason = match self.known_as(req.sender_id(), req.req_guid()) {
            Some(known) if known.state == State::Timewait => RejectReason::STALE_CONNECTION,
            Some(known) => return Err(known.repeat(out, Kind::Mra)),
            None => match self.admit(out, from, req, private_data) {
                Ok(event) => return Ok(event),
                Err(reason) => reason,
            },
        };
        let mut rej = req.answer(Kind::Rej);
        rej.set_answers(Answers::Req as u8);
        rej.set_rej_reason(reason);
        send(out, from.for_reply(), &rej)?;
        Err(DropReason::Rejected)
    }

    fn admit<'e>(
        &mut self,
        out: &mut Outbox<'_, '_>,
        from: &Address,
        req: &Message,
        private_data: &'e [u8],
    ) -> Result<Event<'e>, RejectReason> {
        let service = req.req_service();
        if self.evict_stale(out, req.req_guid(), req.req_qpn()) {
            return Err(RejectReason::STALE_CONNECTION);
        }
        if !self.table.is_listening(service) {
            return Err(RejectReason::BAD_SERVICE_ID);
        }
        let (addressing, private_data) =
            match (service.tcp_port(), IpAddressing::split(private_data)) {
                (None, _) => (None, private_data),
                (Some(_), Some((addressing, rest))) => (Some(addressing), rest),
                (Some(_), None) => return Err(RejectReason::CONSUMER),
            };
        let id = self.table.next_id().or(Err(RejectReason::NO_RESOURCES))?;
        self.table
            .insert(Connection::passive(id, &self.config, from, req)?);
        let change = Change::Requested {
            service,
            addressing,
        };
        Ok(Event {
            id,
            change,
            private_data,
        })
    }

    /// The connection that the adapter `guid` knows by `remote_id`.
    fn known_as(&self, remote_id: u32, guid: Guid) -> Option<&Connection> {
        let mut open = self.table.iter().filter(|c| c.state != State::Closing);
        open.find(|found| found.remote == Some((remote_id, guid)))
    }

    fn addressee(
        &self,
        kind: Kind,
        from: &Address,
        message: &Message,
    ) -> Option<(ConnectionId, State)> {
        let sender_id = message.sender_id();
        let found = match kind {
            Kind::Rej
                if message.rej_reason() == RejectReason::TIMEOUT && message.receiver_id() == 0 =>
            {
                self.known_as(sender_id, message.rej_guid())
            }
            _ => self.table.get(ConnectionId(message.receiver_id())),
        }?;
        let fits = found.remote.is_none_or(|(id, _)| id == sender_id)
            && found.peer.is_same_peer(from)
            && found.state != State::Closing;
        fits.then_some((found.id, found.state))
    }

    /// Whether a connection still has this remote queue pair. The peer has evidently forgotten
    /// that one, so it is disconnected.
    fn evict_stale(&mut self, out: &mut Outbox<'_, '_>, guid: Guid, qpn: Qpn) -> bool {
        let mut live = self.table.iter_mut().filter(|found| !found.has_ended());
        let has_it = |found: &&mut Connection| {
            found.remote.is_some_and(|(_, theirs)| theirs == guid)
                && found.parameters.peer.qpn == qpn
        };
        let Some(old) = live.find(has_it) else {
            return false;
        };
        // One that is not established ends by its own timers, or by its caller.
        if old.state == State::Established && old.request_disconnect(out, &[]).is_err() {
            self.drops.count(DropReason::NotSent);
        }
        true
    }
}
