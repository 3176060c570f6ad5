//! Faults, seen from both sides of a link that keeps what it is given.

use std::collections::VecDeque;
use std::time::Duration;

use mad_core::link::{Link, Received, Routing, SendToken, Sent, TransmitError};
use mad_core::wire::{Packet, Tid};
use mad_faults::{Fault, FaultKind, HeldSlot, Injector, SetFaultError, TrueTime};
use mad_os_virtual::VirtualOs;
use mad_osal::{Instant, Now};

/// Packets are told apart by their TIDs.
#[derive(Default)]
struct Wire {
    sent: Vec<u64>,
    arriving: VecDeque<u64>,
    busy: bool,
}

impl Link for Wire {
    fn routing(&self) -> Routing {
        Routing::Link
    }

    fn transmit(&mut self, _: Now, packet: &Packet, _: SendToken) -> Result<Sent, TransmitError> {
        if self.busy {
            return Err(TransmitError::Busy);
        }
        self.sent.push(packet.mad.tid().0);
        Ok(Sent::Done)
    }

    fn receive(&mut self, _: Now, packet: &mut Packet) -> Option<Received> {
        *packet = numbered(self.arriving.pop_front()?);
        Some(Received::Packet)
    }
}

fn numbered(number: u64) -> Packet {
    let mut packet = Packet::EMPTY;
    packet.mad.set_tid(Tid(number));
    packet
}

fn at(millis: u64) -> Now {
    Now::exact(Instant::ZERO.saturating_add(Duration::from_millis(millis)))
}

fn injector(seed: u64, room: usize, faults: &[&str]) -> Injector<Vec<HeldSlot>> {
    let mut injector = Injector::new(seed, vec![HeldSlot::EMPTY; room]);
    for fault in faults {
        injector.set(Fault::parse(fault).unwrap()).unwrap();
    }
    injector
}

fn send(link: &mut impl Link, numbers: impl IntoIterator<Item = u64>) {
    for number in numbers {
        link.transmit(at(0), &numbered(number), SendToken::UNTRACKED)
            .unwrap();
    }
}

fn drain(link: &mut impl Link, now: Now) -> Vec<u64> {
    let (mut packet, mut numbers) = (Packet::EMPTY, Vec::new());
    while let Some(received) = link.receive(now, &mut packet) {
        numbers.extend((received == Received::Packet).then(|| packet.mad.tid().0));
    }
    numbers
}

#[test]
fn loss_takes_its_share_in_each_direction_and_counts_it() {
    let mut faults = injector(1, 0, &["loss=0.1"]);
    let mut link = faults.wrap(Wire::default());
    send(&mut link, 0..10_000);
    link.link.arriving.extend(0..10_000);
    let (received, sent) = (drain(&mut link, at(0)).len(), link.link.sent.len());
    assert!((8_850..9_150).contains(&sent) && (8_850..9_150).contains(&received));
    assert_eq!(faults.counters().lost as usize, 20_000 - sent - received);
}

#[test]
fn a_seed_decides_the_faults() {
    let survivors = |seed| {
        let mut wire = Wire::default();
        send(&mut injector(seed, 0, &["loss=0.5"]).wrap(&mut wire), 0..64);
        wire.sent
    };
    assert_eq!(survivors(7), survivors(7));
    assert_ne!(survivors(7), survivors(8));
}

#[test]
fn a_busy_link_does_not_raise_the_loss() {
    let mut faults = injector(1, 0, &["loss=0.5"]);
    let mut link = faults.wrap(Wire::default());
    for number in 0..1_000 {
        let mut tries = 0..;
        link.link.busy = true;
        while link
            .transmit(at(0), &numbered(number), SendToken::UNTRACKED)
            .is_err()
        {
            link.link.busy = tries.next() < Some(5);
        }
    }
    assert!((440..560).contains(&link.link.sent.len()));
    assert_eq!(faults.counters().sent, 1_000);
}

#[test]
fn drop_nth_takes_one_packet_counting_from_when_it_is_set() {
    let (mut faults, mut wire) = (
        injector(1, 0, &["drop-nth=2", "drop-nth=3"]),
        Wire::default(),
    );
    send(&mut faults.wrap(&mut wire), 1..=6);
    assert_eq!(faults.faults().count(), 0);
    faults.set(Fault::parse("drop-nth=2").unwrap()).unwrap();
    send(&mut faults.wrap(&mut wire), 7..=10);
    assert_eq!(wire.sent, [1, 4, 5, 6, 7, 9, 10]);
}

#[test]
fn duplicates_go_both_ways() {
    let mut faults = injector(1, 4, &["duplicate=1"]);
    let mut link = faults.wrap(Wire::default());
    send(&mut link, [1]);
    link.link.arriving.push_back(2);
    assert_eq!(drain(&mut link, at(0)), [2, 2]);
    assert_eq!(link.link.sent, [1, 1]);
}

#[test]
fn delay_reorders_and_lets_everything_out_by_its_limit_even_once_cleared() {
    let mut faults = injector(1, 100, &["delay=10"]);
    let mut link = faults.wrap(Wire::default());
    send(&mut link, 0..100);
    link.injector.clear(FaultKind::Delay);
    let mut last = Instant::ZERO;
    while let Some(deadline) = link.deadline(at(0)) {
        assert!(last < deadline && at(10).has_reached(deadline));
        drain(&mut link, Now::exact(deadline));
        last = deadline;
    }
    assert!(!link.link.sent.is_sorted());
    link.link.sent.sort();
    assert!(link.link.sent.into_iter().eq(0..100));
}

#[test]
fn full_storage_and_a_busy_link_lose_nothing() {
    let mut faults = injector(1, 1, &["delay=10"]);
    let mut link = faults.wrap(Wire::default());
    send(&mut link, [1, 2]);
    link.link.busy = true;
    drain(&mut link, at(10));
    link.link.busy = false;
    drain(&mut link, at(11));
    assert_eq!(link.link.sent, [2, 1]);
    assert_eq!(faults.counters().no_room, 1);
}

#[test]
fn on_true_time_a_delay_ends_while_the_stacks_clock_stands_still() {
    let os = VirtualOs::default();
    let (mut time, mut faults) = (TrueTime::new(os.clone()), injector(1, 1, &["delay=10"]));
    let mut link = time.wrap(faults.wrap(Wire::default()));
    send(&mut link, [1]);
    let stuck = at(5_000);
    let left = stuck.until(link.deadline(stuck).unwrap());
    drain(&mut link, stuck);
    assert!(link.link.link.sent.is_empty() && left <= Duration::from_millis(10));
    os.advance(left);
    drain(&mut link, stuck);
    assert_eq!(link.link.link.sent, [1]);
}

#[test]
fn faults_print_as_they_are_spelled() {
    let texts = "loss=0.1 duplicate=1 drop-nth=3 delay=0.25 mute=a=b overrun=2 clock=backward";
    for text in texts.split(' ') {
        assert_eq!(Fault::parse(text).unwrap().to_string(), text);
    }
}

#[test]
fn a_bad_fault_says_what_it_takes() {
    for (text, advice) in [
        ("los=0.1", "the kinds of fault are"),
        ("loss", "0 to 1"),
        ("loss=10", "0 to 1"),
        ("loss=NaN", "0 to 1"),
        ("drop-nth=0", "counting from 1"),
        ("delay=-1", "milliseconds"),
        ("mute=", "node"),
        ("clock=fast", "frozen, backward, jump or wrap"),
    ] {
        let error = Fault::parse(text).unwrap_err().to_string();
        assert!(error.contains(advice), "{text}: {error}");
    }
    let refusal = injector(1, 0, &[]).set(Fault::Overrun(1));
    assert_eq!(
        refusal,
        Err(SetFaultError::NotOfTheLink(FaultKind::Overrun))
    );
}
