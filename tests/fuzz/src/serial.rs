//! A serial line with noise, sound frames, and strange frames whose checksums are right.

use std::convert::Infallible;

use crc::{CRC_32_ISO_HDLC, Crc};
use embedded_io::{ErrorType, Read, ReadReady, Write, WriteReady};
use mad_core::link::{Link, Received, Routing};
use mad_core::wire::{Address, Gid, Packet};
use mad_link_serial::{Frame, SerialLink};
use mad_osal::{Instant, Now};

use crate::input::Input;

static CRC: Crc<u32> = Crc::<u32>::new(&CRC_32_ISO_HDLC);

struct Line<'a> {
    unread: &'a [u8],
    burst: usize,
}

impl ErrorType for Line<'_> {
    type Error = Infallible;
}

impl Read for Line<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> Result<usize, Infallible> {
        let len = buffer.len().min(self.burst);
        self.unread.read(&mut buffer[..len])
    }
}

impl ReadReady for Line<'_> {
    fn read_ready(&mut self) -> Result<bool, Infallible> {
        Ok(true)
    }
}

impl Write for Line<'_> {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, Infallible> {
        Ok(bytes.len())
    }

    fn flush(&mut self) -> Result<(), Infallible> {
        Ok(())
    }
}

impl WriteReady for Line<'_> {
    fn write_ready(&mut self) -> Result<bool, Infallible> {
        Ok(true)
    }
}

pub(crate) fn run(bytes: &[u8]) -> bool {
    let input = &mut Input(bytes);
    let burst = input.pick(&[64, 7, 1]);
    let (mut line, mut sound) = (Vec::new(), Vec::new());
    while let Some(action) = input.action(4).filter(|_| line.len() < 4096) {
        let len = input.pick(&[268, 291, 1, 12, 400]);
        let len = input.near(len) as usize % 512;
        match action {
            0 => line.extend(input.take(len)),
            1 => line.extend(sealed(len, input)),
            _ => {
                let mut packet = Packet::EMPTY;
                packet.peer = input.pick(&[Address::DIRECTED, Address::global(Gid([1; 16]))]);
                packet.mad.as_bytes_mut().fill(input.byte());
                input.patch(packet.mad.as_bytes_mut());
                line.extend(Frame::new(&packet).as_bytes());
                sound.push(packet);
            }
        }
    }
    let received = receive_all(&line, burst);
    let mut rest = received.iter();
    let all_came = sound.iter().all(|sent| rest.any(|got| got == sent));
    assert!(all_came, "noise cost a frame that it did not touch");
    received.len() > sound.len()
}

fn sealed(len: usize, input: &mut Input<'_>) -> Vec<u8> {
    let mut body = vec![input.below(4); len];
    input.patch(&mut body);
    body.extend(CRC.checksum(&body).to_be_bytes());
    let mut frame = vec![0; cobs::max_encoding_length(body.len()) + 2];
    cobs::encode(&body, &mut frame[1..]);
    frame
}

fn receive_all(unread: &[u8], burst: usize) -> Vec<Packet> {
    let mut link = SerialLink::new(Line { unread, burst }, Routing::Link);
    let (mut packet, mut received) = (Packet::EMPTY, Vec::new());
    while let Some(what) = link.receive(Now::exact(Instant::ZERO), &mut packet) {
        received.extend((what == Received::Packet).then(|| packet.clone()));
    }
    assert!(link.is_closed(), "bytes were left unread");
    received
}
