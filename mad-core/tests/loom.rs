//! `RUSTFLAGS="--cfg loom" cargo test --package mad-core --test loom`
//!
//! The code under test is unchanged: loom supplies the critical section, and so sees every point at
//! which another thread could come between. A lost wake-up shows as a deadlock.

#![cfg(loom)]

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use loom::sync::{Condvar, Mutex, MutexGuard};
use loom::thread::{Builder, JoinHandle};
use mad_core::link::{Link, Received, Routing, SendToken, Sent, TransmitError};
use mad_core::share::{Desk, Inbox, InboxSlot, Seat};
use mad_core::wire::{Address, AttributeId, Class, Lid, Mad, Method, Packet};
use mad_core::{AgentConfig, AgentSlot, Config, Outcome, Request, Slot, Stack};
use mad_osal::{ClockSpec, Instant, Now, Osal, Stamp, Wait, Wake, Wakeup};

const NOW: Now = Now::exact(Instant::ZERO);

loom::lazy_static! {
    static ref LOCK: Mutex<()> = Mutex::new(());
}

loom::thread_local! {
    static HELD: RefCell<Option<MutexGuard<'static, ()>>> = RefCell::new(None);
}

struct Section;

#[expect(unsafe_code, reason = "this is how a critical section is supplied")]
const _: () = {
    critical_section::set_impl!(Section);

    // SAFETY: one mutex excludes all others. A nested section, which we never need, deadlocks.
    unsafe impl critical_section::Impl for Section {
        unsafe fn acquire() {
            let guard = LOCK.lock().unwrap();
            HELD.with(|held| held.replace(Some(guard)));
        }

        unsafe fn release((): ()) {
            HELD.with(RefCell::take);
        }
    }
};

#[derive(Clone, Debug, Default)]
struct Latch(Arc<(Mutex<bool>, Condvar)>);

impl Latch {
    fn wait(&self) {
        let mut raised = self.0.0.lock().unwrap();
        while !std::mem::take(&mut *raised) {
            raised = self.0.1.wait(raised).unwrap();
        }
    }
}

impl Wake for Latch {
    fn wake(&self) {
        HELD.with(|held| assert!(held.borrow().is_none(), "woken in a critical section"));
        *self.0.0.lock().unwrap() = true;
        self.0.1.notify_one();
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
        Latch::wait(self);
        Wakeup::Event
    }

    fn waker(&self) -> Self {
        self.clone()
    }
}

struct Sink;

impl Link for Sink {
    fn routing(&self) -> Routing {
        Routing::Link
    }

    fn transmit(&mut self, _: Now, _: &Packet, _: SendToken) -> Result<Sent, TransmitError> {
        Ok(Sent::Done)
    }

    fn receive(&mut self, _: Now, _: &mut Packet) -> Option<Received> {
        None
    }
}

type Shared = Arc<Desk<[Seat<Latch>; 2], Latch>>;

fn spawn(body: impl FnOnce() + Send + 'static) -> JoinHandle<()> {
    Builder::new().stack_size(1 << 16).spawn(body).unwrap()
}

/// Runs `tasks` against the owner of a stack with one slot, until they have all returned.
fn explore(tasks: &'static [fn(&Shared)]) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(2);
    model.check(move || {
        drop(LOCK.lock());
        let (desk, latch) = (Shared::new(Desk::empty()), Latch::default());
        // It changes only while the owner has nothing left to race with.
        let is_over = Arc::new(AtomicBool::new(false));
        let start = |&task: &fn(&Shared)| {
            let desk = Arc::clone(&desk);
            spawn(move || task(&desk))
        };
        let threads = Vec::from_iter(tasks.iter().map(start));
        let owner = (latch.clone(), Arc::clone(&is_over));
        let owner = spawn(move || own(&desk, owner.0, &owner.1));
        for thread in threads {
            thread.join().unwrap();
        }
        is_over.store(true, SeqCst);
        latch.wake();
        owner.join().unwrap();
    });
}

fn own(desk: &Shared, latch: Latch, is_over: &AtomicBool) {
    let (mut slots, mut agents) = ([Slot::EMPTY], [AgentSlot::EMPTY]);
    let mut stack = Stack::new(Config::new(), &mut slots, &mut agents).unwrap();
    let agent = stack.register(AgentConfig::client()).unwrap();
    let mut clerk = desk.open(agent, latch.clone());
    while !is_over.load(SeqCst) {
        clerk.admit(&mut stack);
        stack.poll(NOW, &mut Sink);
        match stack.next_event() {
            Some(event) => assert!(clerk.sort(event).is_none()),
            None => latch.wait(),
        }
    }
}

fn get(mad: &mut Mad) -> Request<'_> {
    *mad = Mad::new(Class(4), 1, Method::GET, AttributeId(1));
    Request::new(Address::general_services(Lid(2)), mad)
}

fn call(desk: &Shared, request: Request<'_>, cancel: bool) -> (Outcome, u64) {
    let latch = Latch::default();
    let mut ticket = desk.submit(request, latch.clone()).unwrap();
    if cancel {
        ticket.cancel();
    }
    loop {
        match ticket.try_take() {
            Ok(ended) => return ended.map(|ended| (ended.outcome, ended.context)).unwrap(),
            Err(back) => ticket = back,
        }
        latch.wait();
    }
}

fn send<const CONTEXT: u64>(desk: &Shared) {
    let mut mad = Mad::ZERO;
    let request = get(&mut mad).no_reply().context(CONTEXT);
    assert_eq!(call(desk, request, false), (Outcome::Sent, CONTEXT));
}

#[test]
fn two_tasks_each_get_their_own_outcome() {
    explore(&[send::<7>, send::<8>]);
}

#[test]
fn a_cancel_is_never_missed() {
    explore(&[|desk| {
        let mut mad = Mad::ZERO;
        assert_eq!(call(desk, get(&mut mad), true).0, Outcome::Cancelled);
    }]);
}

#[test]
fn a_dropped_tickets_outcome_reaches_nobody() {
    explore(&[|desk| {
        let mut mad = Mad::ZERO;
        drop(desk.submit(get(&mut mad), Latch::default()).unwrap());
        send::<7>(desk);
    }]);
}

#[test]
fn a_call_waits_for_the_seat_of_one_that_was_dropped() {
    explore(&[|desk| {
        let mut mad = Mad::ZERO;
        let request = get(&mut mad);
        drop([(); 2].map(|()| desk.submit(request, Latch::default()).unwrap()));
        let ended = desk.send(request.no_reply()).wait(&mut Latch::default());
        assert_eq!(ended.unwrap().outcome, Outcome::Sent);
    }]);
}

#[test]
fn no_delivery_is_slept_through_even_while_the_inbox_is_being_connected() {
    loom::model(|| {
        drop(LOCK.lock());
        let inbox = Arc::new(Inbox::new([InboxSlot::EMPTY; 2]));
        let theirs = Arc::clone(&inbox);
        let interrupt = spawn(move || {
            theirs.deliver(&Packet::EMPTY).unwrap();
            theirs.report_damage().unwrap();
        });
        let (latch, mut packet, mut seen) = (Latch::default(), Packet::EMPTY, Vec::new());
        let mut link = inbox.feed(Sink, latch.clone());
        while seen.len() < 2 {
            match link.receive(NOW, &mut packet) {
                Some(received) => seen.push(received),
                None => latch.wait(),
            }
        }
        assert_eq!(seen, [Received::Packet, Received::Damaged]);
        interrupt.join().unwrap();
    });
}
