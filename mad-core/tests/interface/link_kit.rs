//! The link kit passes our portable links, and finds each fault of a broken one.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::net::Ipv4Addr;

use embedded_io::{ErrorType, Read, ReadReady, Write, WriteReady};
use mad_core::link::kit::{self, Failure};
use mad_core::link::{Hooked, Link, Received, Routing, SendToken, Sent, TransmitError, Verdict};
use mad_core::route::Role;
use mad_core::share::{Inbox, InboxSlot};
use mad_core::sma::{SimpleNode, Sma};
use mad_core::wire::{Address, AttributeId, Class, Guid, Lid, Mad, Method, Packet, Status};
use mad_core::{DropReason, Outcome, Request, Target};
use mad_faults::{Fault, FileCapture, HeldSlot, Injector, TrueTime};
use mad_link_roce::{Ethernet, FRAME_LEN, NeighbourSlot, RoceLink};
use mad_link_serial::{Decoder, Frame, SerialLink};
use mad_link_sim::SimLink;
use mad_os_virtual::VirtualOs;
use mad_osal::{Instant, Now, Osal, Wake};

use crate::fixture::*;

const PEER: Address = Address::general_services(Lid(2));

fn check(os: &VirtualOs, mut link: impl Link, peer: Address) -> Result<(), Failure> {
    let get = Mad::new(
        Class::PERFORMANCE,
        1,
        Method::GET,
        AttributeId::CLASS_PORT_INFO,
    );
    kit::check(
        &mut os.clone(),
        &mut link,
        memory(),
        Request::new(peer, &get),
    )
}

/// Answers every request that has reached `link`.
fn answer_all(link: &mut impl Link) {
    let (now, mut packet) = (Now::exact(Instant::ZERO), Packet::EMPTY);
    while let Some(received) = link.receive(now, &mut packet) {
        if received == Received::Packet {
            packet.mad.make_response(Status::OK);
            packet.peer = packet.peer.for_reply();
            link.transmit(now, &packet, SendToken::UNTRACKED).unwrap();
        }
    }
}

#[test]
fn the_simulated_link_passes_alone_and_beneath_every_wrapper() {
    let (os, switch) = (VirtualOs::default(), Target::from(route("0,1")));
    let get = kit::node_info(switch);
    assert_eq!(
        kit::check(
            &mut os.clone(),
            &mut SimLink::built_in(),
            memory(),
            switch.request(&get)
        ),
        Ok(())
    );

    let mut injector = Injector::new(1, vec![HeldSlot::EMPTY; 64]);
    injector.set(Fault::parse("delay=5").unwrap()).unwrap();
    let mut capture = FileCapture::create("/dev/null").unwrap();
    let (mut time, inbox) = (TrueTime::new(os.clone()), Inbox::new([InboxSlot::EMPTY]));
    let mut link = inbox.feed(
        time.wrap(capture.wrap(injector.wrap(SimLink::built_in()))),
        os.waker(),
    );
    assert_eq!(
        kit::check(&mut os.clone(), &mut link, memory(), switch.request(&get)),
        Ok(())
    );
}

/// A line whose far end answers each frame.
struct Uart {
    incoming: VecDeque<u8>,
    far: Decoder,
    os: VirtualOs,
}

impl ErrorType for Uart {
    type Error = Infallible;
}

impl ReadReady for Uart {
    fn read_ready(&mut self) -> Result<bool, Infallible> {
        Ok(!self.incoming.is_empty())
    }
}

impl WriteReady for Uart {
    fn write_ready(&mut self) -> Result<bool, Infallible> {
        Ok(true)
    }
}

impl Read for Uart {
    fn read(&mut self, buffer: &mut [u8]) -> Result<usize, Infallible> {
        Ok(std::io::Read::read(&mut self.incoming, buffer).unwrap())
    }
}

impl Write for Uart {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, Infallible> {
        let mut packet = Packet::EMPTY;
        for &byte in bytes {
            if self.far.push(byte, &mut packet) == Some(Ok(())) {
                packet.mad.make_response(Status::OK);
                self.incoming.extend(Frame::new(&packet).as_bytes());
                self.os.wake();
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> Result<(), Infallible> {
        Ok(())
    }
}

#[test]
fn the_serial_link_passes() {
    let os = VirtualOs::default();
    let uart = Uart {
        incoming: VecDeque::new(),
        far: Decoder::new(),
        os: os.clone(),
    };
    let routing = Routing::Stack(Role::Endpoint {
        port: SimpleNode::PORT,
    });
    let link = SerialLink::new(uart, routing);
    let hook = Sma::new(SimpleNode::new(Guid(1), "board"));
    assert_eq!(check(&os, Hooked { link, hook }, PEER), Ok(()));
}

/// One end of a cable. The end that has `far` carries each frame there, and the answers back.
#[derive(Default)]
struct Nic {
    incoming: VecDeque<Vec<u8>>,
    outgoing: Vec<Vec<u8>>,
    far: Option<(Box<RoceLink<'static, Nic>>, VirtualOs)>,
}

impl Ethernet for Nic {
    fn send(&mut self, frame: &[u8]) -> Result<(), TransmitError> {
        let Some((far, os)) = &mut self.far else {
            self.outgoing.push(frame.into());
            return Ok(());
        };
        far.ethernet_mut().incoming.push_back(frame.into());
        answer_all(&mut **far);
        self.incoming.extend(far.ethernet_mut().outgoing.drain(..));
        os.wake();
        Ok(())
    }

    fn receive(&mut self, frame: &mut [u8]) -> Option<usize> {
        let next = self.incoming.pop_front()?;
        frame[..next.len()].copy_from_slice(&next);
        Some(next.len())
    }
}

#[test]
fn the_roce_link_passes() {
    let (os, address) = (VirtualOs::default(), |n| Ipv4Addr::new(192, 0, 2, n));
    let host = |n, far| {
        let config = mad_link_roce::Config::new([2, 0, 0, 0, 0, n]).ipv4(address(n), 24, None);
        let (frame, neighbours) = (
            vec![0; FRAME_LEN].leak(),
            Box::leak(Box::new([NeighbourSlot::EMPTY; 2])),
        );
        RoceLink::new(
            config.unwrap(),
            Nic {
                far,
                ..Nic::default()
            },
            frame,
            neighbours,
        )
        .unwrap()
    };
    let link = host(1, Some((host(2, None).into(), os.clone())));
    assert_eq!(check(&os, link, Address::global(address(2).into())), Ok(()));
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Flaw {
    None,
    NeverEmpty,
    Spins,
    ChangesRouting,
    HookScribbles,
    KeepsGlobalRoute,
    CopiesHalf,
    Deaf,
    GivesOwnAddress,
    Silent,
    Repeats,
    Overflows,
    NeverCompletes,
    CompletesTwice,
    NoAgent,
}

struct Flawed {
    flaw: Flaw,
    queue: VecDeque<(Received, Packet)>,
    sent_at: Option<Instant>,
}

impl Link for Flawed {
    fn routing(&self) -> Routing {
        match self.flaw {
            Flaw::ChangesRouting if self.sent_at.is_some() => Routing::Link,
            Flaw::NoAgent => Routing::Stack(Role::Endpoint {
                port: SimpleNode::PORT,
            }),
            _ => Routing::NoSubnetManagement,
        }
    }

    fn transmit(
        &mut self,
        now: Now,
        packet: &Packet,
        token: SendToken,
    ) -> Result<Sent, TransmitError> {
        self.sent_at = Some(now.instant());
        let mut reply = packet.clone();
        reply.mad.make_response(Status::OK);
        if self.flaw == Flaw::GivesOwnAddress {
            reply.peer.lid = Lid(9);
        }
        let (completions, replies) = match self.flaw {
            Flaw::NeverCompletes | Flaw::Silent => (0, 1),
            Flaw::CompletesTwice => (2, 1),
            Flaw::Deaf => (1, 0),
            Flaw::Overflows if self.queue.len() > 6 => (1, 0),
            Flaw::Repeats => (1, 2),
            _ => (1, 1),
        };
        self.queue.extend(vec![
            (Received::Completion(token, Ok(())), Packet::EMPTY);
            completions
        ]);
        self.queue.extend(vec![(Received::Packet, reply); replies]);
        Ok(if self.flaw == Flaw::Silent {
            Sent::Done
        } else {
            Sent::Pending
        })
    }

    fn receive(&mut self, now: Now, packet: &mut Packet) -> Option<Received> {
        if self.flaw == Flaw::NeverEmpty {
            return Some(Received::Other);
        }
        if self.flaw == Flaw::Silent && now.since(self.sent_at?) < millis(1) {
            return None;
        }
        let (received, mut next) = self.queue.pop_front()?;
        match self.flaw {
            Flaw::KeepsGlobalRoute => next.peer.global = packet.peer.global,
            Flaw::CopiesHalf => {
                next.mad.as_bytes_mut()[128..].copy_from_slice(&packet.mad.as_bytes()[128..])
            }
            _ => {}
        }
        *packet = next;
        Some(received)
    }

    fn deadline(&mut self, _: Now) -> Option<Instant> {
        (self.flaw == Flaw::Spins).then_some(Instant::ZERO)
    }

    fn process_mad(&mut self, _: Now, packet: &mut Packet) -> Verdict {
        if self.flaw == Flaw::HookScribbles {
            packet.mad.set_status(Status::UNSUPPORTED);
        }
        Verdict::NotMine
    }
}

#[test]
fn each_flaw_of_a_link_is_found() {
    let check = |flaw| {
        check(
            &VirtualOs::default(),
            Flawed {
                flaw,
                queue: VecDeque::new(),
                sent_at: None,
            },
            PEER,
        )
    };
    assert_eq!(check(Flaw::None), Ok(()));
    assert!(matches!(
        check(Flaw::Overflows),
        Err(Failure::LostInBurst { .. })
    ));
    for (flaw, failure) in [
        (Flaw::NeverEmpty, Failure::NeverEmpty),
        (Flaw::Spins, Failure::DeadlineStaysPast),
        (Flaw::ChangesRouting, Failure::RoutingChanged),
        (Flaw::HookScribbles, Failure::HookChangedPacket),
        (Flaw::KeepsGlobalRoute, Failure::PacketNotOverwritten),
        (Flaw::CopiesHalf, Failure::PacketNotOverwritten),
        (Flaw::Deaf, Failure::NoReply(Outcome::TimedOut)),
        (
            Flaw::GivesOwnAddress,
            Failure::ReplyDropped(DropReason::WrongResponder),
        ),
        (Flaw::Silent, Failure::ReplyNotAnnounced),
        (Flaw::Repeats, Failure::ReplyRepeated),
        (Flaw::NeverCompletes, Failure::NoCompletion),
        (Flaw::CompletesTwice, Failure::StrayCompletion),
        (Flaw::NoAgent, Failure::NoLocalAgent),
    ] {
        assert_eq!(check(flaw), Err(failure), "{flaw:?}");
    }
}
