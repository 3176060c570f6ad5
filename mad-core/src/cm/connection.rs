//! One connection's record, and the messages that it sends.

use core::time::Duration;

use mad_osal::Countdown;

use super::message::{Answers, Kind, Message};
use super::{CmError, ConnectionId, Offer, RejectReason};
use crate::connection::Parameters;
use crate::timing::{CmRetries, PacketLifetime};
use crate::wire::{Address, Guid, Tid};
use crate::{AgentId, Request, RequestId, Retries, Stack};

/// Where a connection is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum State {
    /// Our REQ awaits a REP.
    RequestSent,
    /// The peer's REQ awaits the caller.
    RequestReceived,
    /// Our REP awaits an RTU.
    ReplySent,
    /// The peer's REP awaits the caller.
    ReplyReceived,
    /// Both queue pairs are ready.
    Established,
    /// Our DREQ awaits a DREP.
    DisconnectSent,
    /// The peer's DREQ awaits the caller.
    DisconnectReceived,
    /// It has ended, and its packets may still be in the fabric.
    Timewait,
    /// It has ended with no need of timewait, and closes at the next poll.
    Closing,
}

/// The stack, and who we are to it.
pub(super) struct Outbox<'s, 'a> {
    pub(super) stack: &'s mut Stack<'a>,
    pub(super) agent: AgentId,
}

impl Outbox<'_, '_> {
    pub(super) fn send_once(&mut self, to: Address, message: &Message) -> Result<(), CmError> {
        let request = Request::new(to, &message.0).keep_tid().no_reply();
        self.stack.send(self.agent, request)?;
        Ok(())
    }

    /// The TID of a connection's own REQ and DREQ. Nothing is matched by it.
    pub(super) fn tid(&self, id: ConnectionId) -> Tid {
        Tid::from_halves(self.agent.number(), id.0)
    }
}

#[derive(Debug)]
pub(super) struct Connection {
    pub(super) id: ConnectionId,
    pub(super) state: State,
    /// The peer's connection manager.
    pub(super) peer: Address,
    /// The peer's id and adapter, once it has given them.
    pub(super) remote: Option<(u32, Guid)>,
    /// The TID that our next answer echoes.
    pub(super) tid: Tid,
    pub(super) offer: Offer,
    pub(super) parameters: Parameters,
    /// Whether both sides have had their say on `parameters`.
    pub(super) negotiated: bool,
    pub(super) lifetime: PacketLifetime,
    pub(super) timeout: Duration,
    pub(super) retries: CmRetries,
    /// The message that the stack is repeating, and whether an MRA has extended its wait.
    pub(super) pending: Option<(RequestId, bool)>,
    /// Our MRA, RTU or DREP, for when the peer repeats itself.
    pub(super) last_answer: Option<Message>,
    pub(super) timewait: Option<Countdown>,
}

impl Connection {
    pub(super) fn require(&self, state: State) -> Result<(), CmError> {
        if self.state == state {
            Ok(())
        } else {
            Err(CmError::WrongState(self.state))
        }
    }

    pub(super) fn has_ended(&self) -> bool {
        matches!(self.state, State::Timewait | State::Closing)
    }

    /// The longest that a packet and its ACK can be in the fabric.
    pub(super) fn round_trip(&self) -> Duration {
        self.parameters
            .recovery
            .ack_timeout
            .duration()
            .unwrap_or_default()
    }

    /// Which of the peer's messages awaits our answer.
    pub(super) fn unanswered(&self) -> Answers {
        match self.state {
            State::RequestReceived => Answers::Req,
            State::ReplyReceived => Answers::Rep,
            _ => Answers::Other,
        }
    }

    pub(super) fn message(&self, kind: Kind, private_data: &[u8]) -> Result<Message, CmError> {
        let remote_id = self.remote.map_or(0, |(id, _)| id);
        let mut message = Message::new(kind, self.tid, self.id.0, remote_id);
        message.set_private_data(&[], private_data)?;
        Ok(message)
    }

    /// Changes state. Whatever was being repeated has been answered, or no longer matters.
    pub(super) fn enter(&mut self, out: &mut Outbox<'_, '_>, state: State) {
        if let Some((request, _)) = self.pending.take() {
            // If it has just ended, its outcome will find nothing pending.
            let _ = out.stack.cancel(request);
        }
        (self.state, self.last_answer) = (state, None);
    }

    /// Has the stack repeat `message` until the next change of state.
    pub(super) fn ask(
        &mut self,
        out: &mut Outbox<'_, '_>,
        message: &Message,
        state: State,
    ) -> Result<(), CmError> {
        let request = Request::new(self.peer, &message.0)
            .keep_tid()
            .timeout(self.timeout)
            .retries(Retries(self.retries.code().into()))
            .context(self.id.0.into());
        let request = out.stack.send(out.agent, request)?;
        self.enter(out, state);
        self.pending = Some((request, false));
        Ok(())
    }

    /// Sends `message` once, and keeps it in case the peer did not hear.
    pub(super) fn answer(
        &mut self,
        out: &mut Outbox<'_, '_>,
        message: Message,
        state: State,
    ) -> Result<(), CmError> {
        out.send_once(self.peer, &message)?;
        self.enter(out, state);
        self.last_answer = Some(message);
        Ok(())
    }

    pub(super) fn request_disconnect(
        &mut self,
        out: &mut Outbox<'_, '_>,
        private_data: &[u8],
    ) -> Result<(), CmError> {
        self.require(State::Established)?;
        let mut dreq = self.message(Kind::Dreq, private_data)?;
        dreq.0.set_tid(out.tid(self.id));
        dreq.set_dreq_receiver_qpn(self.parameters.peer.qpn);
        self.ask(out, &dreq, State::DisconnectSent)
    }

    pub(super) fn rejection(
        &self,
        reason: RejectReason,
        private_data: &[u8],
    ) -> Result<Message, CmError> {
        let mut rej = self.message(Kind::Rej, private_data)?;
        rej.set_answers(self.unanswered() as u8);
        rej.set_rej_reason(reason);
        Ok(rej)
    }
}
