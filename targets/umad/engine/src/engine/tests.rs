//! Files on one port whose packets all come straight back, in virtual time.

use std::collections::VecDeque;
use std::time::Duration;

use mad_core::Config;
use mad_core::link::{Link, LinkError, Received, Routing, SendToken, Sent, TransmitError};
use mad_core::wire::{
    Address, AttributeId, Class, Lid, Mad, Method, Oui, Packet, PortNumber, Status, Tid,
};
use mad_os_virtual::VirtualOs;
use mad_osal::{ClockFault, FaultyClock, InjectedFault, Instant, Now};

use crate::file::{MAX_UNFINISHED, MAX_UNSOLICITED};
use crate::{
    Device, DeviceId, Engine, Error, FileId, Header, Host, Message, PortId, Ports, Registration,
};

const PORT: PortId = PortId {
    device: DeviceId(0),
    number: PortNumber(1),
};
const CLASS: Class = Class(0x30);
const HERE: Lid = Lid(1);
const NOWHERE: Lid = Lid(2);
const BROKEN: Lid = Lid(3);

#[derive(Default)]
struct Loopback(VecDeque<Packet>);

impl Link for Loopback {
    fn routing(&self) -> Routing {
        Routing::Link
    }

    fn transmit(&mut self, _: Now, packet: &Packet, _: SendToken) -> Result<Sent, TransmitError> {
        match packet.peer.lid {
            HERE => self.0.push_back(packet.clone()),
            BROKEN => return Err(LinkError::Down.into()),
            _ => {}
        }
        Ok(Sent::Done)
    }

    fn receive(&mut self, _: Now, packet: &mut Packet) -> Option<Received> {
        *packet = self.0.pop_front()?;
        Some(Received::Packet)
    }

    fn deadline(&mut self, _: Now) -> Option<Instant> {
        self.0.front().map(|_| Instant::ZERO)
    }
}

impl Ports for Loopback {
    fn find(&mut self, _: Option<&str>) -> Result<PortId, Error> {
        Ok(PORT)
    }

    fn describe(&mut self, _: DeviceId) -> Result<Device, Error> {
        Err(Error::invalid("it has no attributes"))
    }

    fn attach(&mut self, _: PortId) -> Result<String, Error> {
        Ok("loopback".into())
    }

    fn with_link(&mut self, _: PortId, work: &mut dyn FnMut(&mut dyn Link)) {
        work(self);
    }

    fn set_is_sm(&mut self, _: PortId, _: bool) {}
}

struct Bench {
    engine: Engine<Loopback>,
    now: Now,
}

impl Bench {
    fn new() -> Self {
        Self {
            engine: Engine::new(Loopback::default(), Config::default()),
            now: Now::exact(Instant::ZERO),
        }
    }

    /// A file whose agent 0 receives `methods`.
    fn open(&mut self, methods: u64) -> FileId {
        let file = self.engine.open(PORT).unwrap();
        assert_eq!(self.engine.register(file, &claim(methods)), Ok(0));
        file
    }

    fn send(&mut self, file: FileId, to: Lid, timeout_ms: u32, message: &[u8]) -> Result<(), i32> {
        let peer = Header::for_peer(&Address::general_services(to));
        let header = Header {
            timeout_ms,
            retries: 1,
            ..peer
        };
        self.engine
            .send(file, &header, message)
            .map_err(|error| error.errno())
    }

    fn run_for(&mut self, millis: u64) {
        let end = self.now.deadline(Duration::from_millis(millis));
        while let Some(next) = self.engine.deadline(self.now).filter(|&next| next <= end) {
            self.now = Now::exact(next.max(self.now.instant()));
            self.engine.poll(self.now);
        }
        self.now = Now::exact(end);
    }

    fn read_all(&mut self, file: FileId) -> Vec<Message> {
        std::iter::from_fn(|| self.engine.take(file)).collect()
    }

    fn statuses(&mut self, file: FileId) -> Vec<i32> {
        self.read_all(file)
            .iter()
            .map(|message| message.header().status as i32)
            .collect()
    }
}

const GETS: u64 = 1 << Method::GET.0;

fn claim(methods: u64) -> Registration {
    Registration {
        class: CLASS.0,
        class_version: 1,
        oui: 0x1405,
        methods: [methods, 0],
        rmpp_version: 1,
        ..Registration::default()
    }
}

fn get(tid: u64) -> [u8; 256] {
    let mut mad = Mad::new(CLASS, 1, Method::GET, AttributeId(0x10));
    mad.set_oui(Oui(0x1405));
    mad.set_tid(Tid(tid));
    *mad.as_bytes()
}

fn response_to(request: &Message) -> Mad {
    let mut mad = Mad::from_slice(request.bytes()).unwrap();
    mad.make_response(Status::OK);
    mad
}

fn tid_of(message: &Message) -> Tid {
    Mad::from_bytes(message.record().start).tid()
}

#[test]
fn files_that_use_one_tid_each_get_their_own_reply() {
    let mut bench = Bench::new();
    let [server, first, second] = [GETS, 0, 0].map(|methods| bench.open(methods));
    for (file, mark) in [(first, 1), (second, 2)] {
        let mut request = get(0xffff_ffff_0000_0007);
        request[100] = mark;
        bench.send(file, HERE, 100, &request).unwrap();
    }
    bench.run_for(0);
    for request in bench.read_all(server).iter().rev() {
        bench
            .send(server, HERE, 0, response_to(request).as_bytes())
            .unwrap();
    }
    bench.run_for(1000);
    for (file, mark) in [(first, 1), (second, 2)] {
        let [reply] = &bench.read_all(file)[..] else {
            panic!("one reply is due")
        };
        assert_eq!((reply.bytes()[100], tid_of(reply).low()), (mark, 7));
    }
    assert!(bench.read_all(server).is_empty());
}

#[test]
fn a_timeout_comes_back_as_the_header_and_never_early() {
    let mut bench = Bench::new();
    let file = bench.open(0);
    bench.send(file, NOWHERE, 100, &get(7)).unwrap();
    bench.run_for(199);
    assert!(bench.engine.peek(file).is_none());
    bench.run_for(1);
    let message = bench.engine.take(file).unwrap();
    let header = message.header();
    assert_eq!(
        (header.status as i32, header.timeout_ms, header.retries),
        (libc::ETIMEDOUT, 100, 1)
    );
    assert_eq!(
        (
            header.peer().lid,
            message.bytes().len(),
            tid_of(&message).low()
        ),
        (NOWHERE, 24, 7)
    );
}

#[test]
fn a_send_that_the_link_fails_comes_back_with_a_status_even_with_no_timeout() {
    let mut bench = Bench::new();
    let file = bench.open(0);
    bench.send(file, BROKEN, 0, &get(1)).unwrap();
    bench.run_for(0);
    assert_eq!(bench.statuses(file), [libc::ENETDOWN]);
}

#[test]
fn a_tid_is_refused_while_outstanding_and_free_once_its_timeout_is_readable() {
    let mut bench = Bench::new();
    let file = bench.open(0);
    bench.send(file, NOWHERE, 100, &get(7)).unwrap();
    assert_eq!(
        bench.send(file, HERE, 100, &get(1 << 40 | 7)),
        Err(libc::EINVAL)
    );
    bench.run_for(200);
    assert_eq!(bench.send(file, NOWHERE, 100, &get(7)), Ok(()));
}

#[test]
fn a_file_has_32_agents_and_reuses_the_lowest_id() {
    let mut bench = Bench::new();
    let file = bench.open(0);
    for id in 1..32 {
        assert_eq!(bench.engine.register(file, &claim(0)), Ok(id));
    }
    assert_eq!(
        bench.engine.register(file, &claim(0)).unwrap_err().errno(),
        libc::ENOMEM
    );
    bench.engine.unregister(file, 9).unwrap();
    bench.engine.unregister(file, 4).unwrap();
    assert_eq!(bench.engine.register(file, &claim(0)), Ok(4));
}

#[test]
fn closing_a_file_frees_its_claims_and_leaves_nothing_for_the_next() {
    let mut bench = Bench::new();
    let file = bench.open(GETS);
    for tid in 0..5000 {
        bench.send(file, NOWHERE, 100, &get(tid)).unwrap();
    }
    bench.run_for(0);
    bench.engine.close(file);
    let next = bench.open(GETS);
    bench.run_for(1000);
    assert_eq!(bench.statuses(next), []);
    assert_eq!(bench.engine.report(bench.now)[0].outstanding, []);
}

#[test]
fn a_flood_is_bounded_locks_nobody_out_and_loses_no_outcome() {
    let mut bench = Bench::new();
    let [flooder, other] = [0, 0].map(|methods| bench.open(methods));
    let accepted = (0..).take_while(|&tid| bench.send(flooder, NOWHERE, 100, &get(tid)).is_ok());
    assert_eq!(accepted.count(), MAX_UNFINISHED);

    bench.send(other, HERE, 100, &get(1)).unwrap();
    bench.run_for(0);
    assert_eq!(bench.statuses(other), [0]);

    bench.run_for(60_000);
    assert_eq!(bench.send(flooder, HERE, 100, &get(1)), Err(libc::ENOBUFS));
    assert_eq!(
        bench.statuses(flooder),
        vec![libc::ETIMEDOUT; MAX_UNFINISHED]
    );
}

#[test]
fn many_floods_together_lock_nobody_out() {
    let mut bench = Bench::new();
    for _ in 0..20 {
        let flooder = bench.open(0);
        (0..1600).for_each(|tid| bench.send(flooder, NOWHERE, 100_000, &get(tid)).unwrap());
    }
    let other = bench.open(0);
    bench.send(other, HERE, 100, &get(1)).unwrap();
    bench.run_for(0);
    assert_eq!(bench.statuses(other), [0]);
}

#[test]
fn a_file_that_is_not_read_drops_and_counts_requests_but_keeps_its_outcomes() {
    let mut bench = Bench::new();
    let [deaf, other] = [GETS, 0].map(|methods| bench.open(methods));
    for tid in 0..MAX_UNSOLICITED + 10 {
        bench.send(other, HERE, 0, &get(tid as u64)).unwrap();
    }
    bench.run_for(0);
    bench.send(deaf, NOWHERE, 1, &get(1)).unwrap();
    bench.run_for(10);
    assert_eq!(bench.engine.report(bench.now)[0].dropped["file_full"], 10);
    assert_eq!(bench.statuses(deaf)[MAX_UNSOLICITED..], [libc::ETIMEDOUT]);
}

#[test]
fn a_long_reply_arrives_whole() {
    let mut bench = Bench::new();
    let [server, client] = [GETS, 0].map(|methods| bench.open(methods));
    bench.send(client, HERE, 100, &get(1)).unwrap();
    bench.run_for(0);
    let mut reply = response_to(&bench.engine.take(server).unwrap()).as_bytes()[..40].to_vec();
    reply[26] = 1; // RMPP is active.
    reply.extend((0..5_000_000u32).map(|index| (index % 251) as u8));
    bench.send(server, HERE, 0, &reply).unwrap();
    bench.run_for(0);
    assert!(bench.engine.take(client).unwrap().bytes()[40..] == reply[40..]);
}

#[test]
fn a_host_counts_every_fall_of_its_clock_and_warns_of_the_first() {
    let os = FaultyClock::new(VirtualOs::default(), Some(InjectedFault::Backward));
    let mut host = Host::new(os, Bench::new().engine, std::env::temp_dir());
    let mut warnings = Vec::new();
    for _ in 0..100 {
        let now = host.poll();
        warnings.extend(host.wait_loop.faults.take_new_kind());
        let wait = host
            .wait_loop
            .plan(Some(now.deadline(Duration::from_millis(10))));
        host.wait_loop.sleep(wait);
    }
    assert!(host.wait_loop.clock_health().faults > 1);
    assert_eq!(warnings, [ClockFault::Backward]);
}
