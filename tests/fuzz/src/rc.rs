//! A queue pair, given requests and acknowledgements that are close to those it expects.

use mad_core::connection::Parameters;
use mad_core::link::{LinkError, TransmitError};
use mad_core::rc::{Completion, QueuePair, State, Transport, WorkSlot};
use mad_core::timing::{AckTimeout, Psn, RetryCount, RnrRetry};
use mad_core::wire::{Address, Bth, Mtu, Opcode, Qpn, TransportPacket};
use mad_osal::{Instant, Now};

use crate::input::Input;

pub(crate) const QPN: Qpn = Qpn(17);
pub(crate) static DATA: [u8; 20_000] = [0x5a; 20_000];

pub(crate) type Pair<'a> = QueuePair<'a, &'static [u8], Vec<u8>>;

/// Follows the PSNs that each side expects.
struct Peer {
    answer: Result<(), TransmitError>,
    last_request: u32,
    expected: u32,
}

impl Transport for Peer {
    fn transmit(
        &mut self,
        _: Now,
        _: &Address,
        packet: TransportPacket<'_>,
    ) -> Result<(), TransmitError> {
        assert!(packet.body.len() <= Mtu::Bytes256.bytes());
        if packet.bth.opcode() != Opcode::ACKNOWLEDGE {
            self.last_request = packet.bth.psn().value();
        }
        self.answer
    }
}

pub(crate) fn parameters(mut peer: Address, first: Psn, input: &mut Input<'_>) -> Parameters {
    peer.qpn = QPN;
    let mut parameters = Parameters::new(peer, first, first);
    parameters.mtu = Mtu::Bytes256;
    parameters.recovery.ack_timeout = AckTimeout::new(input.below(32)).unwrap();
    parameters.recovery.retry_count = RetryCount::new(input.below(8)).unwrap();
    parameters.recovery.rnr_retry = RnrRetry::new(input.below(8)).unwrap();
    parameters
}

pub(crate) fn run(bytes: &[u8]) -> bool {
    let input = &mut Input(bytes);
    let (mut sends, mut receives) = ([WorkSlot::EMPTY; 3], [WorkSlot::EMPTY; 3]);
    let mut pair = Pair::new(QPN, &mut sends, &mut receives);
    let mut peer = Peer {
        answer: Ok(()),
        last_request: 0,
        expected: 0,
    };
    let (mut now, mut posted, mut delivered) = (Now::exact(Instant::ZERO), 0, false);
    while let Some(action) = input.action(10) {
        if pair.state() != State::Connected && !input.rarely() {
            let first = Psn::truncating(input.pick(&[0, 0xff_fffd, 0x7f_fffe]));
            (peer.last_request, peer.expected) = (first.value(), first.value());
            pair.reset();
            pair.connect(parameters(Address::default(), first, input))
                .unwrap();
        }
        let len = input.pick(&[600, 0, 1, 256, 257, 5000, DATA.len()]);
        match action {
            0 => posted += u32::from(pair.post_send(&DATA[..len]).is_ok()),
            1 => posted += u32::from(pair.post_receive(vec![0; len]).is_ok()),
            2 => now = Now::exact(now.deadline(input.duration())),
            3 => {
                let (down, bad) = (LinkError::Down.into(), LinkError::BadAddress.into());
                let busy = Err(TransmitError::Busy);
                peer.answer = input.pick(&[Ok(()), Ok(()), Ok(()), busy, Err(down), Err(bad)]);
            }
            4..7 => request(&mut pair, &mut peer, now, input),
            _ => respond(&mut pair, &peer, now, input),
        }
        if !input.rarely() {
            pair.poll(now, &mut peer);
            assert!(pair.deadline().is_none_or(|next| !now.has_reached(next)));
        }
        while let Some(completion) = pair.next_completion() {
            posted -= 1;
            if let Completion::Received(buffer, Ok(message)) = completion {
                assert_eq!(buffer[..message.len], DATA[..message.len]);
                delivered = true;
            }
        }
    }
    pair.close();
    let flushed = std::iter::from_fn(|| pair.next_completion()).count();
    assert_eq!(flushed, posted as usize, "each buffer comes back once");
    delivered
}

fn request(pair: &mut Pair<'_>, peer: &mut Peer, now: Now, input: &mut Input<'_>) {
    let psn = Psn::truncating(input.near(peer.expected));
    let opcode = Opcode(input.pick(&[4, 0, 1, 2, 3, 5, 4, 0x0a, 0x0d, 0x64]));
    let mut bth = Bth::new(opcode, Qpn(input.near(QPN.0)), psn);
    bth.set_ack_request(input.flag());
    let body = &DATA[..input.pick(&[256, 256, 0, 3, 4, 255, 257, 260, 261])];
    if pair
        .handle_packet(now, &Address::default(), TransportPacket { bth, body })
        .is_ok()
    {
        peer.expected += 1;
    }
}

fn respond(pair: &mut Pair<'_>, peer: &Peer, now: Now, input: &mut Input<'_>) {
    let behind = input.pick(&[0, 0, 1, 2, 16, 63, 64]);
    let psn = Psn::truncating(input.near(peer.last_request)).minus(behind);
    let mut aeth = [input.pick(&[0x1f, 0x1f, 0x60, 0x21, 0x61]), 0, 0, 0, 0];
    input.patch(&mut aeth);
    let bth = Bth::new(Opcode::ACKNOWLEDGE, QPN, psn);
    let body = &aeth[..input.pick(&[4, 4, 4, 4, 4, 4, 3, 5])];
    _ = pair.handle_packet(now, &Address::default(), TransportPacket { bth, body });
}
