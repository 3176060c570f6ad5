//! Takes a stack's events, and has each one judged.

use mad_core::wire::{Mad, RmppStatus, Status};
use mad_core::{Ended, Event, Failure, Message, Outcome};
use mad_osal::Now;

use crate::node::Node;
use crate::world::World;
use crate::{Mark, payload};

/// More than fits in the first segment and the window that follows it.
const FIRST_WINDOW: usize = 65 * 220;

impl Node<'_> {
    /// Dates the ends of sends whose events are left waiting, by their absence from the listing.
    pub(crate) fn note_ends(&mut self, world: &mut World, now: Now) {
        let mut listed: Vec<_> = self
            .stack
            .outstanding(now)
            .map(|o| o.id.to_bits())
            .collect();
        listed.sort_unstable();
        for record in self.ledger.unfinished() {
            if listed.binary_search(&record.id.to_bits()).is_err() {
                record.ended_at = Some(world.now);
            }
        }
        world.tally[Mark::EventsLeftWaiting] += 1;
    }

    pub(crate) fn take(&mut self, world: &mut World, event: Event) {
        if let Some(connections) = &mut self.connections
            && connections.handle(world, &mut self.stack, &event)
        {
            self.cm_outcomes += u64::from(matches!(event, Event::Ended(_)));
            return;
        }
        match event {
            Event::Ended(ended) => self.ended(world, &ended),
            // An agent with no RMPP gets the segments for its number, which another may have had.
            Event::Received(incoming) if incoming.message.mad.is_response() => {
                assert!(
                    self.has_restarted && payload::rmpp_header(&incoming.message.mad).is_some()
                );
            }
            Event::Received(incoming) => {
                assert!(self.is_registered(incoming.agent), "{incoming:?}");
                self.check_message(world, &incoming.message);
                self.serve(world, incoming);
            }
        }
    }

    fn ended(&mut self, world: &mut World, ended: &Ended) {
        let label = payload::Label::of(&ended.message.mad);
        world.trace(format_args!("{label:?} ends: {}", ended.outcome));
        let record = self.ledger.close(world.now, ended);
        self.release_slot(&record);
        self.last_ended = Some(ended.id);
        match ended.reply() {
            Ok(reply) if reply.mad.status() == Status::UNSUPPORTED => world.note(Mark::Unsupported),
            Ok(reply) => self.check_message(world, reply),
            Err(_) => {}
        }
        let (is_local, is_rmpp) = (record.terms.is_local, record.uses_rmpp());
        world.tally[match ended.outcome {
            Outcome::Answered if is_local => Mark::LocalAnswered,
            Outcome::Answered => Mark::Answered,
            Outcome::Sent if is_rmpp => Mark::RmppSent,
            Outcome::Sent => Mark::Sent,
            Outcome::TimedOut if self.driver.os().is_frozen() => Mark::TimedOutWhileFrozen,
            Outcome::TimedOut if world.now >= record.terms.deadline => Mark::DeadlinePassed,
            Outcome::TimedOut if is_local => Mark::LocalTimedOut,
            Outcome::TimedOut if is_rmpp => Mark::RmppTimedOut,
            Outcome::TimedOut => Mark::TimedOut,
            Outcome::Cancelled => Mark::Cancelled,
            Outcome::Failed(Failure::LinkStalled) => Mark::LinkStalled,
            Outcome::Failed(Failure::Route(_)) => Mark::BadRoute,
            Outcome::Failed(Failure::NoSubnetManagement) => Mark::NoSubnetManagement,
            Outcome::Failed(Failure::Undelivered(_)) => Mark::LocalUndelivered,
            Outcome::Failed(Failure::Aborted(RmppStatus::TOO_SLOW)) => Mark::RmppTooSlow,
            Outcome::Failed(Failure::PeerAborted(_)) => Mark::RmppPeerAborted,
            Outcome::Failed(_) => return,
        }] += 1;
    }

    fn check_message(&self, world: &mut World, message: &Message) {
        let whole = self.stack.bytes(message).expect("a message has no bytes");
        payload::check(&message.mad, whole);
        let (tally, is_long) = (&mut world.tally, whole.len() > Mad::LEN);
        tally.note_if(is_long, Mark::RmppReceived);
        tally.note_if(is_long && self.repairs, Mark::RmppWithFastRepair);
        tally.note_if(whole.len() > FIRST_WINDOW, Mark::RmppPastFirstWindow);
    }
}
