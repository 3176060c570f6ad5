//! What each of the peer's messages does to its connection.

use super::connection::{Connection, Outbox};
use super::message::{Answers, Kind, Message};
use super::{Change, DropReason, Failure, RejectReason, State};
use crate::wire::Address;

/// A message may be of use and yet change nothing that the caller can see.
pub(super) type Handled<T> = Result<Option<T>, DropReason>;

impl Connection {
    pub(super) fn receive(
        &mut self,
        out: &mut Outbox<'_, '_>,
        kind: Kind,
        message: &Message,
        is_stale: bool,
    ) -> Handled<Change> {
        use State::*;
        let (state, change) = match (kind, self.state) {
            (Kind::Mra, RequestSent) => return self.extend_wait(out, message, Answers::Req),
            (Kind::Mra, ReplySent) => return self.extend_wait(out, message, Answers::Rep),
            (Kind::Rep, RequestSent) => self.replied(out, message, is_stale),
            (Kind::Rep, ReplyReceived) => return Err(self.repeat(out, Kind::Mra)),
            (Kind::Rep, Established) => return Err(self.repeat(out, Kind::Rtu)),
            (Kind::Rtu, ReplySent) => (Established, Change::Established),
            (Kind::Rtu, Established) => return Err(DropReason::Duplicate),
            (Kind::Rej, state) if !self.has_ended() => {
                let reason = message.rej_reason();
                let unused = matches!(state, RequestSent | RequestReceived | ReplySent)
                    && reason != RejectReason::STALE_CONNECTION;
                let next = if unused { Closing } else { Timewait };
                (next, Change::Failed(Failure::Rejected(reason)))
            }
            (Kind::Dreq, _) => return self.disconnect_requested(out, message),
            (Kind::Drep, DisconnectSent) => (Timewait, Change::Disconnected { answered: true }),
            _ => return Err(DropReason::WrongState),
        };
        self.enter(out, state);
        Ok(Some(change))
    }

    fn extend_wait(
        &mut self,
        out: &mut Outbox<'_, '_>,
        mra: &Message,
        ours: Answers,
    ) -> Handled<Change> {
        let wait = mra
            .mra_timeout()
            .duration()
            .saturating_add(self.round_trip());
        match &mut self.pending {
            _ if mra.answers() != ours as u8 => Err(DropReason::WrongState),
            // Only the first counts, or the peer could keep us waiting for ever.
            Some((request, extended @ false)) => {
                *extended = true;
                out.stack
                    .modify(*request, wait)
                    .or(Err(DropReason::WrongState))?;
                Ok(None)
            }
            _ => Err(DropReason::Duplicate),
        }
    }

    fn replied(
        &mut self,
        out: &mut Outbox<'_, '_>,
        rep: &Message,
        is_stale: bool,
    ) -> (State, Change) {
        let reason = match (is_stale, rep.rep_qpn().is_connectable()) {
            (true, _) => RejectReason::STALE_CONNECTION,
            (false, false) => RejectReason::UNSUPPORTED,
            (false, true) => {
                self.read_reply(rep);
                return (State::ReplyReceived, Change::Replied);
            }
        };
        let mut rej = rep.answer(Kind::Rej);
        rej.set_answers(Answers::Rep as u8);
        rej.set_rej_reason(reason);
        // If the stack is full this is as good as lost, and the peer's REP times out.
        let _ = out.send_once(self.peer, &rej);
        (State::Closing, Change::Failed(Failure::BadReply(reason)))
    }

    fn disconnect_requested(
        &mut self,
        out: &mut Outbox<'_, '_>,
        dreq: &Message,
    ) -> Handled<Change> {
        if dreq.dreq_receiver_qpn() != self.offer.qpn {
            return Err(DropReason::UnknownConnection);
        }
        match self.state {
            State::Established | State::ReplySent => {
                self.tid = dreq.0.tid();
                self.enter(out, State::DisconnectReceived);
                Ok(Some(Change::DisconnectRequested))
            }
            // Both sides asked at once. Our queue pair has stopped, so there is nothing to ask.
            State::DisconnectSent => {
                self.answer(out, dreq.answer(Kind::Drep), State::Timewait)
                    .or(Err(DropReason::NotSent))?;
                Ok(Some(Change::Disconnected { answered: true }))
            }
            State::Timewait => {
                self.last_answer
                    .get_or_insert_with(|| dreq.answer(Kind::Drep));
                Err(self.repeat(out, Kind::Drep))
            }
            State::DisconnectReceived => Err(DropReason::Duplicate),
            _ => Err(DropReason::WrongState),
        }
    }

    /// Meets a duplicate with our last answer, if that is of this kind.
    pub(super) fn repeat(&self, out: &mut Outbox<'_, '_>, kind: Kind) -> DropReason {
        let answer = self
            .last_answer
            .as_ref()
            .filter(|answer| Kind::of(&answer.0) == Some(kind));
        let failure = answer.and_then(|answer| send(out, self.peer, answer).err());
        failure.unwrap_or(DropReason::Duplicate)
    }
}

pub(super) fn send(
    out: &mut Outbox<'_, '_>,
    to: Address,
    message: &Message,
) -> Result<(), DropReason> {
    out.send_once(to, message).or(Err(DropReason::NotSent))
}
