//! Transfers in both directions with a peer that keeps to the protocol only when it likes.

use mad_core::link::Routing;
use mad_core::wire::{
    Address, AttributeId, Class, Lid, Mad, Method, Oui, Packet, RMPP_HEADER_END, Rmpp, RmppHeader,
    RmppStatus, Status, Tid,
};
use mad_core::{AgentConfig, AgentId, Claim, Event, MethodMask, Request, Responder, Retries};

use crate::input::Input;
use crate::rig::{Rig, with_rig};

const LENGTHS: [u32; 8] = [0, 1, 200, 201, 432, 700, 15_000, 17_000];
const FULL_PAYLOAD: u32 = (Mad::LEN - RMPP_HEADER_END) as u32;
static DATA: [u8; 17_000] = [0x5a; 17_000];

pub(crate) fn run(bytes: &[u8]) -> bool {
    with_rig(&mut Input(bytes), Routing::Link, script)
}

/// A message that the peer is sending.
struct Upload {
    packet: Packet,
    len: u32,
    sent: u32,
}

impl Upload {
    fn new(packet: Packet, len: u32) -> Self {
        Self {
            packet,
            len,
            sent: 0,
        }
    }

    fn header(&self, segment: u32) -> RmppHeader {
        let total = self.len + self.segments() * (FULL_PAYLOAD - self.capacity());
        let last = segment == self.segments();
        let payload_len = match segment {
            1 => total,
            _ if last => total - (segment - 1) * FULL_PAYLOAD,
            _ => 0,
        };
        RmppHeader::Data {
            segment,
            last,
            payload_len,
        }
    }

    fn capacity(&self) -> u32 {
        (self.packet.mad.data().len() as u32).min(FULL_PAYLOAD)
    }

    fn segments(&self) -> u32 {
        self.len.div_ceil(self.capacity()).max(1)
    }

    fn send(&mut self, rig: &mut Rig<'_>, count: u32) {
        for segment in (self.sent.saturating_add(1)..=self.segments()).take(count as usize) {
            rig.deliver(with_header(self.packet.clone(), self.header(segment)));
            self.sent = segment;
        }
    }
}

/// Delivers every segment of a message with `len` bytes of data.
pub(crate) fn deliver_message(rig: &mut Rig<'_>, packet: Packet, len: u32) {
    Upload::new(packet, len).send(rig, u32::MAX);
}

fn script(rig: &mut Rig<'_>, input: &mut Input<'_>) -> bool {
    let class = Class(input.pick(&[0x03, 0x06, 0x30]));
    let claim = Claim::new(class, 1, MethodMask::of(&[Method::GET, Method::SET])).oui(Oui(1));
    let responder = input.pick(&[Responder::Any, Responder::Addressed, Responder::Expected]);
    let config = AgentConfig::server(claim).responder(responder).rmpp();
    let mut agent = rig.stack.register(config).unwrap();
    let mut upload = Upload::new(request(class, input), 700);
    let mut reassembled = false;
    while let Some(action) = input.action(12) {
        match action {
            0 => send(request(class, input), rig, input, agent),
            1 => upload = Upload::new(request(class, input), input.pick(&LENGTHS)),
            2 => upload = Upload::new(opposite(rig, input, &upload), input.pick(&LENGTHS)),
            3 | 4 => upload.send(rig, input.pick(&[1, 2, 4, 64])),
            5 => {
                upload.sent = input.near(upload.sent + 1);
                let mut packet = with_header(upload.packet.clone(), upload.header(upload.sent));
                upload.sent %= 128;
                input.patch(&mut packet.mad.as_bytes_mut()[24..40]);
                rig.deliver(packet);
            }
            6 | 7 => control(rig, input, &upload),
            8 | 9 => reassembled |= serve(rig, input),
            10 if input.rarely() => {
                rig.stack.unregister(agent).unwrap();
                let choices = [config, AgentConfig::server(claim), AgentConfig::client()];
                agent = rig.stack.register(input.pick(&choices)).unwrap();
            }
            _ => rig.disturb(input),
        }
    }
    reassembled
}

fn request(class: Class, input: &mut Input<'_>) -> Packet {
    let method = input.pick(&[Method::GET, Method::SET]);
    let mut mad = Mad::new(class, 1, method, AttributeId(input.rarely().into()));
    mad.set_oui(Oui(1));
    mad.set_tid(Tid::from_halves(1, input.below(3).into()));
    let peer = Address::general_services(Lid(1 + u16::from(input.rarely())));
    Packet { peer, mad }
}

fn send(packet: Packet, rig: &mut Rig<'_>, input: &mut Input<'_>, agent: AgentId) {
    let plain = Request::new(packet.peer, &packet.mad).retries(Retries(input.below(3).into()));
    let long = plain.data(&DATA[..input.pick(&LENGTHS) as usize]);
    let timed = long.timeout(input.duration());
    let choices = [plain, long, timed, long.no_reply(), long.keep_low_tid()];
    rig.send(agent, input.pick(&choices));
    rig.poll();
}

/// A packet that travels against one that the stack sent.
fn opposite(rig: &Rig<'_>, input: &mut Input<'_>, otherwise: &Upload) -> Packet {
    let mut packet = rig
        .recent(input)
        .unwrap_or_else(|| otherwise.packet.clone());
    packet.mad.set_method(Method(packet.mad.method().0 ^ 0x80));
    packet
}

fn control(rig: &mut Rig<'_>, input: &mut Input<'_>, upload: &Upload) {
    let packet = opposite(rig, input, upload);
    let segment = match Rmpp::new(&packet.mad).map(|rmpp| rmpp.header()) {
        Some(Ok(RmppHeader::Data { segment, .. })) => input.near(segment),
        _ => input.near(0),
    };
    let window_end = segment.wrapping_add(input.pick(&[64, 2, 1, 0, u32::MAX, 1 << 31]));
    let header = if input.rarely() {
        RmppHeader::End(RmppStatus(input.pick(&[1, 118, 127, 0])))
    } else {
        RmppHeader::Ack {
            segment,
            window_end,
        }
    };
    let mut packet = with_header(packet, header);
    input.patch(packet.mad.as_bytes_mut());
    rig.deliver(packet);
}

fn serve(rig: &mut Rig<'_>, input: &mut Input<'_>) -> bool {
    let Some(Event::Received(got)) = rig.next_event() else {
        return false;
    };
    let (peer, mut mad) = (got.message.peer, got.message.mad.clone());
    mad.make_response(Status::OK);
    send(Packet { peer, mad }, rig, input, got.agent);
    got.message.size() > Mad::LEN
}

fn with_header(mut packet: Packet, header: RmppHeader) -> Packet {
    if let Some(mut rmpp) = Rmpp::new(&mut packet.mad) {
        rmpp.set_header(header);
    }
    packet
}
