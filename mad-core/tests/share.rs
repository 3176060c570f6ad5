//! One stack, shared by real threads.

use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;
use std::{iter, thread};

use mad_core::link::{Link, Received, Routing, SendToken, Sent, TransmitError};
use mad_core::share::{Clerk, Desk, Inbox, InboxFull, InboxSlot, Seat, SubmitError};
use mad_core::wire::{Address, AttributeId, Class, Lid, Mad, Method, Packet, Status};
use mad_core::{
    AgentConfig, AgentId, AgentSlot, Config, Driver, Event, Outcome, Request, SendError, Slot,
    Stack,
};
use mad_os_virtual::VirtualOs;
use mad_osal::{ClockSpec, Instant, Now, Osal, Stamp, Wait, Wake, Wakeup};

const PEER: Address = Address::general_services(Lid(2));
const NOW: Now = Now::exact(Instant::ZERO);

/// A port on which no time passes, so that only the event can end a wait.
#[derive(Clone, Debug, Default)]
struct Latch(Arc<(Mutex<bool>, Condvar)>);

impl Latch {
    fn take(&self) -> bool {
        std::mem::take(&mut self.0.0.lock().unwrap())
    }
}

impl Wake for Latch {
    fn wake(&self) {
        *self.0.0.lock().unwrap() = true;
        self.0.1.notify_all();
    }
}

impl Osal for Latch {
    type Waker = Self;

    fn clock(&self) -> ClockSpec {
        ClockSpec::NANOSECONDS
    }

    fn ticks(&mut self) -> Stamp {
        Stamp(0)
    }

    fn wait(&mut self, _: Wait) -> Wakeup {
        let (raised, patience) = (self.0.0.lock().unwrap(), Duration::from_secs(60));
        let (mut raised, _) = self
            .0
            .1
            .wait_timeout_while(raised, patience, |up| !*up)
            .unwrap();
        assert!(std::mem::take(&mut *raised), "a wake-up was lost");
        Wakeup::Event
    }

    fn waker(&self) -> Self {
        self.clone()
    }
}

struct Transmitter(Sender<Packet>);

impl Link for Transmitter {
    fn routing(&self) -> Routing {
        Routing::Link
    }

    fn transmit(&mut self, _: Now, packet: &Packet, _: SendToken) -> Result<Sent, TransmitError> {
        self.0.send(packet.clone()).unwrap();
        Ok(Sent::Done)
    }

    fn receive(&mut self, _: Now, _: &mut Packet) -> Option<Received> {
        None
    }
}

fn question(number: u32) -> Mad {
    let mut mad = Mad::new(Class(4), 1, Method::GET, AttributeId(1));
    mad.set_attribute_modifier(number);
    mad
}

fn stack(sends: usize) -> (Stack<'static>, AgentId) {
    let slots = Vec::from_iter((0..sends).map(|_| Slot::EMPTY)).leak();
    let agents = Box::leak(Box::new([AgentSlot::EMPTY]));
    let mut stack = Stack::new(Config::new().receive_queue(0), slots, agents).unwrap();
    let agent = stack.register(AgentConfig::client()).unwrap();
    (stack, agent)
}

fn desk<const SEATS: usize>() -> Desk<[Seat<Latch>; SEATS], Latch> {
    Desk::new([const { Seat::new() }; SEATS])
}

/// One turn of the owner's loop. It gives the numbers of the questions that left.
fn turn(clerk: &mut Clerk<'_, Latch>, stack: &mut Stack<'_>) -> Vec<u32> {
    let (wire, sent) = mpsc::channel();
    clerk.admit(stack);
    stack.poll(NOW, &mut Transmitter(wire));
    assert!(iter::from_fn(|| stack.next_event()).all(|event| clerk.sort(event).is_none()));
    sent.iter()
        .map(|packet| packet.mad.attribute_modifier())
        .collect()
}

#[test]
fn tasks_get_their_own_replies_from_a_stack_fed_by_another_thread() {
    const TASKS: u32 = 4;
    const EACH: u32 = 200;
    let (desk, inbox) = (&desk::<4>(), &Inbox::new([InboxSlot::EMPTY; 3]));
    let (wire, sent) = mpsc::channel::<Packet>();
    let (mut stack, agent) = stack(3);
    let (last, os) = (question(u32::MAX), Latch::default());
    // The answer to this one comes last, and ends the owner's loop.
    let last = stack.send(agent, Request::new(PEER, &last)).unwrap();

    thread::scope(|scope| {
        let tasks = Vec::from_iter((0..TASKS).map(|task| {
            scope.spawn(move || {
                let mut os = Latch::default();
                for number in task * EACH..(task + 1) * EACH {
                    let mad = question(number);
                    let request = Request::new(PEER, &mad).context(number.into());
                    let ended = desk
                        .submit(request, os.waker())
                        .unwrap()
                        .wait(&mut os)
                        .unwrap();
                    assert_eq!(ended.reply().unwrap().mad.attribute_modifier(), number);
                    assert_eq!(ended.context, u64::from(number));
                }
            })
        }));
        scope.spawn(move || {
            let answer = |mut packet: Packet| {
                packet.mad.make_response(Status(0));
                inbox.deliver(&packet).unwrap();
            };
            let held = sent.recv().unwrap();
            sent.iter().take((TASKS * EACH) as usize).for_each(answer);
            tasks.into_iter().for_each(|task| task.join().unwrap());
            answer(held);
        });
        let mut clerk = desk.open(agent, os.waker());
        let link = inbox.feed(Transmitter(wire), os.waker());
        let event = clerk.next_event(&mut stack, &mut Driver::new(os, link));
        assert!(matches!(event, Event::Ended(ended) if ended.id == last));
    });
    assert_eq!(stack.counters().answered, u64::from(TASKS * EACH + 1));
}

#[test]
fn a_request_cancelled_at_the_desk_ends_cancelled_and_never_leaves() {
    let (desk, (mut stack, agent), task) = (desk::<1>(), stack(1), Latch::default());
    let ticket = desk
        .submit(Request::new(PEER, &question(1)), task.clone())
        .unwrap();
    ticket.cancel();
    assert_eq!(
        turn(&mut desk.open(agent, Latch::default()), &mut stack),
        []
    );
    assert!(task.take());
    assert_eq!(
        ticket.try_take().unwrap().unwrap().outcome,
        Outcome::Cancelled
    );
}

#[test]
fn a_dropped_ticket_cancels_its_request_and_frees_its_seat() {
    let (desk, (mut stack, agent), owner) = (desk::<1>(), stack(1), Latch::default());
    let mut clerk = desk.open(agent, owner.clone());
    let submit = |number| desk.submit(Request::new(PEER, &question(number)), Latch::default());
    let ticket = submit(1).unwrap();
    assert_eq!(turn(&mut clerk, &mut stack), [1]);
    owner.take();
    drop(ticket);
    assert!(owner.take());
    assert_eq!(submit(2).err(), Some(SubmitError::Full));
    turn(&mut clerk, &mut stack);
    assert_eq!(stack.counters().cancelled, 1);
    let _ticket = submit(3).unwrap();
    assert_eq!(turn(&mut clerk, &mut stack), [3]);
}

#[test]
fn seats_take_turns_at_a_full_stack() {
    let (desk, (mut stack, agent)) = (desk::<2>(), stack(1));
    let mut clerk = desk.open(agent, Latch::default());
    let submit = |number| {
        let mad = question(number);
        desk.submit(Request::new(PEER, &mad).no_reply(), Latch::default())
            .unwrap()
    };
    let (first, _second) = (submit(1), submit(2));
    assert_eq!(turn(&mut clerk, &mut stack), [1]);
    drop(first);
    let _third = submit(3);
    assert_eq!(turn(&mut clerk, &mut stack), [2]);
    assert_eq!(turn(&mut clerk, &mut stack), [3]);
}

#[test]
fn a_request_at_the_desk_needs_no_slot_to_be_cancelled_or_to_reach_its_deadline() {
    let (desk, (mut stack, agent)) = (Desk::new([const { Seat::new() }; 2]), stack(1));
    let (os, (wire, sent)) = (VirtualOs::default(), mpsc::channel());
    let mut driver = Driver::new(os.clone(), Transmitter(wire));
    let mut clerk = desk.open(agent, os.clone());
    let mad = question(1);
    let request = Request::new(PEER, &mad).timeout(Duration::from_secs(60));
    stack.send(agent, request).unwrap();

    let task = VirtualOs::default();
    let deadline = driver.now().deadline(Duration::from_millis(5));
    let cancelled = desk.submit(request.context(7), task.clone()).unwrap();
    let hurried = desk.submit(request.deadline(deadline), task).unwrap();
    cancelled.cancel();
    clerk.admit(&mut stack);
    let ended = cancelled.try_take().unwrap().unwrap();
    assert_eq!((ended.outcome, ended.context), (Outcome::Cancelled, 7));

    while !driver.now().has_reached(deadline) {
        clerk.turn(&mut stack, &mut driver);
    }
    assert!(os.elapsed() < Duration::from_millis(6));
    driver.poll(&mut stack);
    clerk.admit(&mut stack);
    let ended = hurried.try_take().unwrap().unwrap();
    assert_eq!((ended.outcome, ended.attempts), (Outcome::TimedOut, 0));
    assert_eq!(sent.try_iter().count(), 1);
}

#[test]
fn the_stacks_refusal_reaches_the_task() {
    let (desk, (mut stack, agent)) = (desk::<1>(), stack(1));
    stack.unregister(agent).unwrap();
    let ticket = desk
        .submit(Request::new(PEER, &question(1)), Latch::default())
        .unwrap();
    turn(&mut desk.open(agent, Latch::default()), &mut stack);
    assert_eq!(
        ticket.try_take().unwrap().err(),
        Some(SendError::UnknownAgent)
    );
}

#[cfg(feature = "rmpp")]
#[test]
fn a_desk_refuses_rmpp_data() {
    let (desk, mad) = (desk::<1>(), question(1));
    let refusal = desk.submit(Request::new(PEER, &mad).data(&[0]), Latch::default());
    assert_eq!(refusal.err(), Some(SubmitError::HasData));
}

#[test]
fn an_inbox_keeps_order_round_its_end_and_counts_overflows() {
    let mut storage = [InboxSlot::EMPTY; 3];
    let inbox = Inbox::<_, Latch>::new(&mut storage[..]);
    let mut taken = Packet::EMPTY;
    inbox.report_damage().unwrap();
    for number in 1..5 {
        let (mad, token) = (question(number), SendToken(number.into()));
        inbox.deliver(&Packet { peer: PEER, mad }).unwrap();
        inbox.complete(token, Ok(())).unwrap();
        assert_eq!(inbox.report_damage(), Err(InboxFull));
        assert_eq!(inbox.take(&mut taken), Some(Received::Damaged));
        assert_eq!(inbox.take(&mut taken), Some(Received::Packet));
        assert_eq!(
            inbox.take(&mut taken),
            Some(Received::Completion(token, Ok(())))
        );
        assert_eq!(taken.mad, question(number));
        assert_eq!(inbox.take(&mut taken), None);
        inbox.report_damage().unwrap();
    }
    assert_eq!(inbox.overflows(), 4);
}
