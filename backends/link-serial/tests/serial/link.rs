use std::cell::RefCell;
use std::collections::VecDeque;
use std::iter;
use std::time::Duration;

use embedded_io::{ErrorKind, ErrorType, Read, ReadReady, Write, WriteReady};
use mad_core::link::{Link, LinkError, Received, Routing, SendToken, Sent, TransmitError};
use mad_core::wire::Packet;
use mad_link_serial::{Frame, FrameError, SerialLink};
use mad_osal::{Instant, Now};

use crate::packet;

const NOW: Now = Now::exact(Instant::from_nanos(1));
const TOKEN: SendToken = SendToken(9);

/// A port that fails the test wherever a real one would block.
#[derive(Default)]
struct Line {
    incoming: VecDeque<u8>,
    written: Vec<u8>,
    room: usize,
    broken: bool,
    ended: bool,
}

struct Port<'a>(&'a RefCell<Line>);

impl ErrorType for Port<'_> {
    type Error = ErrorKind;
}

impl ReadReady for Port<'_> {
    fn read_ready(&mut self) -> Result<bool, ErrorKind> {
        let line = self.0.borrow();
        let ready = line.ended || !line.incoming.is_empty();
        (!line.broken).then_some(ready).ok_or(ErrorKind::Other)
    }
}

impl WriteReady for Port<'_> {
    fn write_ready(&mut self) -> Result<bool, ErrorKind> {
        let line = self.0.borrow();
        (!line.broken)
            .then_some(line.room > 0)
            .ok_or(ErrorKind::Other)
    }
}

impl Read for Port<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> Result<usize, ErrorKind> {
        assert!(self.read_ready()?, "the read would block");
        Ok(std::io::Read::read(&mut self.0.borrow_mut().incoming, buffer).unwrap())
    }
}

impl Write for Port<'_> {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, ErrorKind> {
        assert!(self.write_ready()?, "the write would block");
        let mut line = self.0.borrow_mut();
        let count = bytes.len().min(line.room);
        line.room -= count;
        line.written.extend(&bytes[..count]);
        Ok(count)
    }

    fn flush(&mut self) -> Result<(), ErrorKind> {
        panic!("a flush would block")
    }
}

fn link(line: &RefCell<Line>) -> SerialLink<Port<'_>> {
    SerialLink::new(Port(line), Routing::Link)
}

fn drain(link: &mut impl Link) -> Vec<Received> {
    iter::from_fn(|| link.receive(NOW, &mut packet(0)))
        .take(100)
        .collect()
}

#[test]
fn a_slow_port_gets_the_frame_in_pieces_and_the_link_is_busy_meanwhile() {
    let line = RefCell::default();
    let mut link = link(&line);
    assert_eq!(link.transmit(NOW, &packet(1), TOKEN), Ok(Sent::Pending));
    for _ in 0..2 {
        line.borrow_mut().room = 100;
        assert_eq!(drain(&mut link), []);
        assert_eq!(
            link.transmit(NOW, &packet(2), TOKEN),
            Err(TransmitError::Busy)
        );
        assert!(link.deadline(NOW) > Some(NOW.instant()));
    }
    line.borrow_mut().room = 1000;
    assert_eq!(drain(&mut link), [Received::Completion(TOKEN, Ok(()))]);
    assert_eq!(line.borrow().written, Frame::new(&packet(1)).as_bytes());
    assert_eq!(link.deadline(NOW), None);
    assert_eq!(link.transmit(NOW, &packet(2), TOKEN), Ok(Sent::Done));
}

#[test]
fn frames_back_to_back_all_arrive_and_noise_is_counted() {
    let line = RefCell::<Line>::default();
    let frame = Frame::new(&packet(1));
    line.borrow_mut().incoming = [frame.as_bytes(), b"noise", frame.as_bytes()]
        .concat()
        .into();
    let (mut link, mut received) = (link(&line), Packet::EMPTY);
    assert_eq!(link.receive(NOW, &mut received), Some(Received::Packet));
    assert_eq!(received, packet(1));
    assert_eq!(
        link.deadline(NOW),
        Some(Instant::ZERO),
        "bytes are waiting in the link"
    );
    assert_eq!(drain(&mut link), [Received::Damaged, Received::Packet]);
    assert_eq!(link.last_error(), Some(FrameError::Damaged));
}

#[test]
fn a_flood_cannot_hold_one_call() {
    let line = RefCell::<Line>::default();
    line.borrow_mut().incoming = vec![0; 10_000].into();
    let received = link(&line).receive(NOW, &mut packet(0));
    assert_eq!(received, Some(Received::Other));
    assert!(line.borrow().incoming.len() > 9_000);
}

#[test]
fn a_broken_port_fails_the_send_and_lets_the_stack_sleep() {
    let line = RefCell::<Line>::default();
    let mut link = link(&line);
    assert_eq!(link.transmit(NOW, &packet(1), TOKEN), Ok(Sent::Pending));
    line.borrow_mut().broken = true;
    let failed = Received::Completion(TOKEN, Err(LinkError::Down));
    assert_eq!(drain(&mut link), [failed, Received::Damaged]);
    assert_eq!(
        link.transmit(NOW, &packet(1), TOKEN),
        Err(LinkError::Down.into())
    );
}

#[test]
fn the_end_of_the_stream_takes_the_link_down_and_stops_polling() {
    let line = RefCell::<Line>::default();
    let mut link = link(&line).polling(Duration::from_nanos(5));
    assert_eq!(link.deadline(NOW), Some(Instant::from_nanos(6)));
    line.borrow_mut().ended = true;
    assert_eq!(drain(&mut link), []);
    assert_eq!(link.deadline(NOW), None);
    assert_eq!(
        link.transmit(NOW, &packet(1), TOKEN),
        Err(LinkError::Down.into())
    );
}

#[cfg(feature = "host")]
#[test]
fn host_ports_carry_a_packet_and_notice_a_hang_up() {
    let link = |end| {
        SerialLink::new(
            mad_link_serial::HostPort::from_stream(end).unwrap(),
            Routing::Link,
        )
    };
    let (near, far) = std::os::unix::net::UnixStream::pair().unwrap();
    let (mut near, mut far) = (link(near), link(far));
    assert_eq!(drain(&mut far), []);
    assert_eq!(near.transmit(NOW, &packet(1), TOKEN), Ok(Sent::Done));
    drop(near);
    assert_eq!(drain(&mut far), [Received::Packet]);
    assert!(far.is_closed());
}
