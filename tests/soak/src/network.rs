//! What lies between the nodes: it loses, repeats, delays, damages and forges.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use mad_core::link::{LinkError, SendToken};
use mad_core::wire::{AttributeId, Class, DirectedSmp, Lid, Method, Packet};

use crate::payload;
use crate::random::{Odds, Random};
use crate::record::Transmission;
use crate::stream::Datagram;
use crate::world::World;
use crate::{MILLISECOND, Mark, NEVER, Nanos, SECOND};

/// No node has it.
const STRANGER: Lid = Lid(99);

/// Something on its way to a node.
#[derive(Clone, Debug)]
#[expect(clippy::large_enum_variant, reason = "nearly all of them are MADs")]
pub(crate) enum Cargo {
    Mad(Packet),
    Damaged,
    Completion(SendToken, Option<Transmission>, Result<(), LinkError>),
    Rc(Datagram),
}

#[derive(Debug, Default)]
struct Weather {
    loss: Odds,
    duplication: Odds,
    delay: Odds,
    damage: Odds,
    forgery: Odds,
    partitioned_until: Nanos,
}

pub(crate) struct Network {
    pub(crate) latency: Nanos,
    weather: Weather,
    /// The time of arrival, the order of departure, and a place in `hold`.
    arrivals: BinaryHeap<Reverse<(Nanos, u32, u32)>>,
    departures: u32,
    hold: Vec<Option<(usize, Cargo)>>,
    vacant: Vec<u32>,
}

impl Network {
    pub(crate) fn new(random: &mut Random) -> Self {
        Self {
            latency: random.between(100, 10 * MILLISECOND),
            weather: Weather {
                loss: random.odds(40),
                duplication: random.odds(20),
                delay: random.odds(30),
                damage: random.odds(5),
                forgery: random.odds(5),
                partitioned_until: 0,
            },
            arrivals: BinaryHeap::new(),
            departures: 0,
            hold: Vec::new(),
            vacant: Vec::new(),
        }
    }

    pub(crate) fn calm(&mut self) {
        self.weather = Weather::default();
    }

    pub(crate) fn partition_until(&mut self, time: Nanos) {
        self.weather.partitioned_until = time;
    }

    pub(crate) fn schedule(&mut self, time: Nanos, node: usize, cargo: Cargo) {
        let place = self.vacant.pop().unwrap_or_else(|| {
            self.hold.push(None);
            self.hold.len() as u32 - 1
        });
        self.hold[place as usize] = Some((node, cargo));
        self.departures += 1;
        self.arrivals.push(Reverse((time, self.departures, place)));
    }

    pub(crate) fn next_arrival(&self) -> Nanos {
        self.arrivals.peek().map_or(NEVER, |next| next.0.0)
    }

    pub(crate) fn take_arrival(&mut self, now: Nanos) -> Option<(usize, Cargo)> {
        if self.next_arrival() > now {
            return None;
        }
        let Reverse((_, _, place)) = self.arrivals.pop()?;
        self.vacant.push(place);
        self.hold[place as usize].take()
    }
}

impl World {
    /// Sends `cargo` across the network.
    pub(crate) fn carry(&mut self, to: usize, cargo: Cargo) {
        let is_cut_off = to >= self.node_count || self.now < self.network.weather.partitioned_until;
        if is_cut_off || self.happens(self.network.weather.loss, Mark::PacketLost) {
            return;
        }
        if self.happens(self.network.weather.damage, Mark::PacketDamaged) {
            return self.launch(to, Cargo::Damaged);
        }
        if let Cargo::Mad(packet) = &cargo
            && packet.mad.class() != Class::CONNECTION
            && packet.mad.is_response()
            && packet.mad.status().is_ok()
            && payload::rmpp_header(&packet.mad).is_none()
            && self.happens(self.network.weather.forgery, Mark::PacketForged)
        {
            let forged = near_miss(packet.clone(), &mut self.random);
            self.launch(to, Cargo::Mad(forged));
        }
        if self.happens(self.network.weather.duplication, Mark::PacketDuplicated) {
            self.launch(to, cargo.clone());
        }
        self.launch(to, cargo);
    }

    fn launch(&mut self, to: usize, cargo: Cargo) {
        let mut arrival = self.now + self.network.latency;
        if self.happens(self.network.weather.delay, Mark::PacketDelayed) {
            arrival += self.random.between(self.network.latency, 4 * SECOND);
        }
        self.network.schedule(arrival, to, cargo);
    }
}

/// A reply with the right TID, and one other thing wrong.
fn near_miss(mut reply: Packet, random: &mut Random) -> Packet {
    const FIRST_HOP: usize = 129;
    let mad = &mut reply.mad;
    payload::mark_forged(mad);
    match random.below(4) {
        0 => mad.set_attribute_modifier(!mad.attribute_modifier()),
        1 => mad.set_attribute_id(AttributeId(!mad.attribute_id().0)),
        2 => mad.set_method(Method(mad.method().0 ^ 0x10)),
        _ if DirectedSmp::new(&*mad).is_some() => mad.as_bytes_mut()[FIRST_HOP] += 1,
        _ => reply.peer.lid = STRANGER,
    }
    reply
}
