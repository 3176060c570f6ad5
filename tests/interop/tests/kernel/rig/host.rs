//! Our side: a stack, a connection manager and one queue pair on a RoCE link.

use std::collections::VecDeque;
use std::net::{Ipv4Addr, Ipv6Addr};
use std::sync::atomic::{AtomicU16, Ordering};
use std::time::{Duration, Instant};

use mad_core::cm::{self, Change, Cm, ConnectionId, ConnectionSlot};
use mad_core::rc::{QueuePair, WorkSlot};
use mad_core::rmpp::{self, SliceBuffers};
use mad_core::wire::{Guid, Qpn};
use mad_core::{AgentSlot, Driver, Event, Slot, Stack};
use mad_link_roce::{FRAME_LEN, NeighbourSlot, RoceLink};
use mad_os_linux::LinuxOs;

use super::{Cable, Guest, Job, PATIENCE};

/// How often a waiting test looks at its condition.
const GLANCE: Duration = Duration::from_millis(5);
const RMPP_BUFFERS: usize = 32;
const RMPP_BUFFER_LEN: usize = 1 << 20;

/// A message, or room for one.
pub(crate) type Buffer = Vec<u8>;
type Link = RoceLink<'static, Cable, QueuePair<'static, Buffer, Buffer>>;

/// madstack, facing the guest. It runs only within [`until`](Self::until) and its relatives.
#[derive(Debug)]
pub(crate) struct Host {
    /// The MAD layer.
    pub(crate) stack: Stack<'static>,
    /// The connection manager.
    pub(crate) cm: Cm<'static>,
    /// The events of the test's own agents, each with its whole message.
    pub(crate) events: VecDeque<(Event, Buffer)>,
    /// The events of the connection manager.
    pub(crate) changes: VecDeque<(ConnectionId, Change)>,
    driver: Driver<LinuxOs, Link>,
}

fn leak<T>(storage: T) -> &'static mut T {
    Box::leak(Box::new(storage))
}

impl Host {
    /// The usual host, at 192.0.2.2, 2001:db8::2 and fe80::ff:fe00:2.
    pub(crate) fn new(guest: &Guest) -> Self {
        Self::with(guest, 2, rmpp::Config::default())
    }

    /// A host whose addresses end in `number`. The guest must discover any but 2.
    pub(crate) fn with(guest: &Guest, number: u8, rmpp: rmpp::Config) -> Self {
        // The kernel may remember earlier tests' connections.
        static HOSTS: AtomicU16 = AtomicU16::new(1);
        let serial = HOSTS.fetch_add(1, Ordering::Relaxed) * 100;

        let config = mad_core::Config::new().link_patience(PATIENCE);
        let (slots, agents) = (leak([Slot::EMPTY; 128]), leak([AgentSlot::EMPTY; 8]));
        let mut stack = Stack::new(config, slots, agents).unwrap();
        let memory = vec![0; RMPP_BUFFERS * RMPP_BUFFER_LEN].leak();
        stack
            .set_rmpp(rmpp, leak(SliceBuffers::new(memory, RMPP_BUFFERS)))
            .unwrap();
        let config = cm::Config::new(Guid(number.into()), serial);
        let mut os = LinuxOs::new().unwrap();
        os.watch(&guest.socket).unwrap();
        Self {
            cm: Cm::new(&mut stack, config, leak([ConnectionSlot::EMPTY; 4])).unwrap(),
            stack,
            events: VecDeque::new(),
            changes: VecDeque::new(),
            driver: Driver::new(os, link(guest, number, Qpn(serial.into()))),
        }
    }

    /// The cable.
    pub(crate) fn cable(&mut self) -> &mut Cable {
        self.link().ethernet_mut()
    }

    /// The queue pair.
    pub(crate) fn qp(&mut self) -> &mut QueuePair<'static, Buffer, Buffer> {
        self.link().queue_pairs_mut()
    }

    /// The link.
    pub(crate) fn link(&mut self) -> &mut Link {
        self.driver.link_mut()
    }

    /// Runs until `done` gives something. The test fails if that takes longer than [`PATIENCE`].
    #[track_caller]
    pub(crate) fn until<T>(&mut self, mut done: impl FnMut(&mut Self) -> Option<T>) -> T {
        let start = Instant::now();
        loop {
            if let Some(result) = done(self) {
                return result;
            }
            assert!(
                start.elapsed() < PATIENCE,
                "gave up, after:\n{:?}",
                self.cable()
            );
            self.step();
        }
    }

    /// Runs until `job` succeeds, and gives its output.
    #[track_caller]
    pub(crate) fn finish(&mut self, job: &mut Job) -> Vec<String> {
        self.until(|_| job.has_ended().then(|| job.output().to_vec()))
    }

    /// Runs until one of the test's agents has an event.
    #[track_caller]
    pub(crate) fn next_event(&mut self) -> (Event, Buffer) {
        self.until(|host| host.events.pop_front())
    }

    /// Runs until the connection manager has an event.
    #[track_caller]
    pub(crate) fn next_change(&mut self) -> (ConnectionId, Change) {
        self.until(|host| host.changes.pop_front())
    }

    fn step(&mut self) {
        let glance = self.driver.now().deadline(GLANCE);
        let deadline = self.cm.deadline().map_or(glance, |cm| cm.min(glance));
        self.driver.wait(&self.stack, Some(deadline));
        let now = self.driver.poll(&mut self.stack);
        while let Some(event) = self.stack.next_event() {
            if event.agent() == self.cm.agent() {
                let event = self.cm.handle(&mut self.stack, &event);
                self.changes
                    .extend(event.map(|event| (event.id, event.change)));
                continue;
            }
            let message = match &event {
                Event::Received(incoming) => &incoming.message,
                Event::Ended(ended) => &ended.message,
            };
            let bytes = self.stack.bytes(message).unwrap_or_default().to_vec();
            self.events.push_back((event, bytes));
        }
        self.changes
            .extend(self.cm.poll(now).map(|event| (event.id, event.change)));
    }
}

fn link(guest: &Guest, number: u8, qpn: Qpn) -> Link {
    let ipv6 = Ipv6Addr::new(0x2001, 0xdb8, 0, 0, 0, 0, 0, number.into());
    let config = mad_link_roce::Config::new([2, 0, 0, 0, 0, number])
        .ipv4(Ipv4Addr::new(192, 0, 2, number), 24, None)
        .and_then(|config| config.ipv6(ipv6, 64, None));
    let cable = Cable::new(guest.socket.try_clone().unwrap());
    let (frame, neighbours) = (leak([0; FRAME_LEN]), leak([NeighbourSlot::EMPTY; 4]));
    let qp = QueuePair::new(qpn, leak([WorkSlot::EMPTY; 4]), leak([WorkSlot::EMPTY; 4]));
    let link = RoceLink::new(config.unwrap(), cable, frame, neighbours);
    link.unwrap().with_queue_pairs(qp)
}
