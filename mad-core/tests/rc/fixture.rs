//! A queue pair whose packets a test can see and forge.

use std::time::Duration;

use mad_core::connection::Parameters;
use mad_core::link::TransmitError;
use mad_core::rc::{Completion, DropReason, Failure, QueuePair, Transport, WorkSlot};
use mad_core::timing::{Psn, Recovery};
use mad_core::wire::{Address, Aeth, Bth, Lid, Mtu, Opcode, Qpn, Syndrome, TransportPacket};
use mad_osal::{Instant, Now};

pub(crate) const MTU: usize = 256;
pub(crate) const SLOTS: usize = 8;
const QPN: Qpn = Qpn(17);
/// The clock's step. A timer that leaves it out is early.
pub(crate) const STEP: Duration = Duration::from_micros(1);

/// The PSN of packet `n`. The third packet is the first after the wrap.
pub(crate) fn psn(n: u32) -> Psn {
    Psn::MAX.minus(1).plus(n)
}

pub(crate) fn peer() -> Address {
    let mut peer = Address::general_services(Lid(2));
    peer.qpn = QPN;
    peer
}

pub(crate) fn recovery(retries: u8, rnr_retries: u8) -> Recovery {
    Recovery::from_codes(10, retries, rnr_retries, 14).unwrap()
}

pub(crate) fn ack_timeout() -> Duration {
    recovery(0, 0).ack_timeout.duration().unwrap() + STEP
}

#[derive(Clone, Debug)]
pub(crate) struct Sent {
    pub(crate) bth: Bth,
    pub(crate) body: Vec<u8>,
}

impl Sent {
    pub(crate) fn syndrome(&self) -> Option<Syndrome> {
        let (aeth, _) = Aeth::split(&self.body)?;
        (self.bth.opcode() == Opcode::ACKNOWLEDGE).then(|| aeth.syndrome())
    }
}

/// Takes `room` packets, and then gives `error`.
struct Wire {
    sent: Vec<Sent>,
    room: usize,
    error: TransmitError,
}

impl Transport for Wire {
    fn transmit(
        &mut self,
        _: Now,
        _: &Address,
        packet: TransportPacket<'_>,
    ) -> Result<(), TransmitError> {
        if self.sent.len() == self.room {
            return Err(self.error);
        }
        let (bth, body) = (packet.bth, packet.body.to_vec());
        self.sent.push(Sent { bth, body });
        Ok(())
    }
}

pub(crate) struct End {
    pub(crate) qp: QueuePair<'static, Vec<u8>, Vec<u8>>,
    pub(crate) time: Instant,
}

impl End {
    pub(crate) fn new(recovery: Recovery) -> Self {
        Self::starting_at(psn(0), recovery)
    }

    pub(crate) fn starting_at(first: Psn, recovery: Recovery) -> Self {
        let slots = || Box::leak(Box::new([WorkSlot::EMPTY; SLOTS]));
        let mut qp = QueuePair::new(QPN, slots(), slots());
        let mut parameters = Parameters::new(peer(), first, first);
        (parameters.mtu, parameters.recovery) = (Mtu::Bytes256, recovery);
        qp.connect(parameters).unwrap();
        let time = Instant::ZERO;
        Self { qp, time }
    }

    pub(crate) fn now(&self) -> Now {
        Now::new(self.time, STEP)
    }

    /// Gives the fresh reading that starts new timers, and lets `time` pass from then.
    pub(crate) fn wait(&mut self, time: Duration) {
        let fresh = self.time.saturating_add(Duration::from_nanos(1));
        if self.qp.deadline() == Some(fresh) && time > STEP {
            self.time = fresh;
            self.poll_with(0, TransmitError::Busy);
        }
        self.time = self.time.saturating_add(time);
    }

    pub(crate) fn poll_with(&mut self, room: usize, error: TransmitError) -> Vec<Sent> {
        let sent = Vec::new();
        let mut wire = Wire { sent, room, error };
        self.qp.poll(self.now(), &mut wire);
        wire.sent
    }

    pub(crate) fn poll(&mut self) -> Vec<Sent> {
        self.poll_with(usize::MAX, TransmitError::Busy)
    }

    /// Polls, and gives the number of each packet sent.
    pub(crate) fn numbers(&mut self) -> Vec<u32> {
        let number = |sent: &Sent| sent.bth.psn().since(psn(0));
        self.poll().iter().map(number).collect()
    }

    /// Polls, and gives the one reply, if there is one.
    pub(crate) fn reply(&mut self) -> Option<(Syndrome, Psn)> {
        let sent = self.poll();
        assert!(sent.len() <= 1, "{sent:?}");
        Some((sent.first()?.syndrome().unwrap(), sent[0].bth.psn()))
    }

    pub(crate) fn deliver(&mut self, bth: Bth, body: &[u8]) -> Result<(), DropReason> {
        self.qp
            .handle_packet(self.now(), &peer(), TransportPacket { bth, body })
    }

    pub(crate) fn request(
        &mut self,
        opcode: Opcode,
        n: u32,
        body: &[u8],
    ) -> Result<(), DropReason> {
        let mut bth = Bth::new(opcode, QPN, psn(n));
        bth.set_ack_request(!matches!(opcode, Opcode::SEND_FIRST | Opcode::SEND_MIDDLE));
        self.deliver(bth, body)
    }

    pub(crate) fn response(&mut self, syndrome: Syndrome, n: u32) -> Result<(), DropReason> {
        self.request(Opcode::ACKNOWLEDGE, n, &[syndrome.0, 0, 0, 0])
    }

    /// Posts messages of these numbers of packets.
    pub(crate) fn post(&mut self, packets: &[usize]) {
        for packets in packets {
            self.qp.post_send(vec![0; packets * MTU]).unwrap();
        }
    }

    /// Collects completions: each message received, or for a send the message sent.
    pub(crate) fn completed(&mut self) -> Vec<Result<Vec<u8>, Failure>> {
        let outcome = |completion| match completion {
            Completion::<_, Vec<u8>>::Received(data, got) => Ok(data[..got?.len].to_vec()),
            Completion::Sent(data, sent) => sent.map(|()| data),
        };
        std::iter::from_fn(|| self.qp.next_completion().map(outcome)).collect()
    }

    pub(crate) fn outcomes(&mut self) -> Vec<Result<(), Failure>> {
        self.completed().into_iter().map(|c| c.map(drop)).collect()
    }
}
