//! What the caller can do to a connection. A call that is refused changes nothing.

use super::connection::Connection;
use super::message::{Answers, Kind};
use super::{Cm, CmError, Connect, ConnectionId, Offer, RejectReason, State};
use crate::Stack;
use crate::connection::Parameters;
use crate::timing::CmTimeout;
use crate::wire::Guid;

impl Cm<'_> {
    /// Sends a REQ.
    pub fn connect(
        &mut self,
        stack: &mut Stack<'_>,
        connect: &Connect<'_>,
    ) -> Result<ConnectionId, CmError> {
        check(&connect.offer)?;
        let (out, id) = (&mut self.outbox(stack), self.table.next_id()?);
        let (mut connection, req) = Connection::active(id, out.tid(id), &self.config, connect)?;
        connection.ask(out, &req, State::RequestSent)?;
        self.table.insert(connection);
        Ok(id)
    }

    /// Answers a request with a REP, and up to 196 bytes of private data. Ready the queue pair
    /// with the result before the stack is next polled.
    pub fn accept(
        &mut self,
        stack: &mut Stack<'_>,
        id: ConnectionId,
        offer: Offer,
        private_data: &[u8],
    ) -> Result<Parameters, CmError> {
        check(&offer)?;
        let (out, connection) = (&mut self.outbox(stack), self.table.get_mut(id)?);
        connection.require(State::RequestReceived)?;
        let rep = connection.reply(&self.config, &offer, private_data)?;
        connection.ask(out, &rep, State::ReplySent)?;
        connection.settle(offer);
        Ok(connection.parameters)
    }

    /// Answers a reply with an RTU, and up to 224 bytes of private data. The connection is then
    /// established.
    pub fn confirm(
        &mut self,
        stack: &mut Stack<'_>,
        id: ConnectionId,
        private_data: &[u8],
    ) -> Result<(), CmError> {
        let (out, connection) = (&mut self.outbox(stack), self.table.get_mut(id)?);
        connection.require(State::ReplyReceived)?;
        let rtu = connection.message(Kind::Rtu, private_data)?;
        connection.answer(out, rtu, State::Established)
    }

    /// Establishes an accepted connection without its RTU, because data has reached its queue
    /// pair. No [`Change::Established`](super::Change::Established) follows.
    pub fn establish(&mut self, stack: &mut Stack<'_>, id: ConnectionId) -> Result<(), CmError> {
        let (out, connection) = (&mut self.outbox(stack), self.table.get_mut(id)?);
        connection.require(State::ReplySent)?;
        connection.enter(out, State::Established);
        Ok(())
    }

    /// Sends an MRA: the answer to the peer's request or reply may take as long as `time`.
    pub fn delay(
        &mut self,
        stack: &mut Stack<'_>,
        id: ConnectionId,
        time: CmTimeout,
    ) -> Result<(), CmError> {
        let (out, connection) = (&mut self.outbox(stack), self.table.get_mut(id)?);
        let mut mra = connection.message(Kind::Mra, &[])?;
        match connection.unanswered() {
            Answers::Other => return Err(CmError::WrongState(connection.state)),
            unanswered => mra.set_answers(unanswered as u8),
        }
        mra.set_mra_timeout(time);
        connection.answer(out, mra, connection.state)
    }

    /// Refuses or gives up a connection that is not yet established, with a REJ and up to 148
    /// bytes of private data.
    pub fn reject(
        &mut self,
        stack: &mut Stack<'_>,
        id: ConnectionId,
        private_data: &[u8],
    ) -> Result<(), CmError> {
        let (out, connection) = (&mut self.outbox(stack), self.table.get_mut(id)?);
        let mut rej = connection.rejection(RejectReason::CONSUMER, private_data)?;
        let next = match connection.state {
            State::RequestSent => {
                // We do not know the peer's id, so it must find the connection by ours.
                rej.set_rej_reason(RejectReason::TIMEOUT);
                rej.set_rej_extra_len(size_of::<Guid>() as u8);
                rej.set_rej_guid(self.config.guid);
                State::Closing
            }
            State::RequestReceived | State::ReplyReceived => State::Closing,
            State::ReplySent => State::Timewait,
            state => return Err(CmError::WrongState(state)),
        };
        out.send_once(connection.peer, &rej)?;
        connection.enter(out, next);
        Ok(())
    }

    /// Ends an established connection with a DREQ, or answers the peer's with a DREP. There is
    /// room for 220 bytes of private data. Stop the queue pair first.
    pub fn disconnect(
        &mut self,
        stack: &mut Stack<'_>,
        id: ConnectionId,
        private_data: &[u8],
    ) -> Result<(), CmError> {
        let (out, connection) = (&mut self.outbox(stack), self.table.get_mut(id)?);
        if connection.state != State::DisconnectReceived {
            return connection.request_disconnect(out, private_data);
        }
        let drep = connection.message(Kind::Drep, private_data)?;
        connection.answer(out, drep, State::Timewait)
    }
}

fn check(offer: &Offer) -> Result<(), CmError> {
    offer
        .qpn
        .is_connectable()
        .then_some(())
        .ok_or(CmError::BadQpn)
}
