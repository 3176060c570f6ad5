//! Multi-packet transfers, and what their tests share.

mod between_stacks;
mod buffers;
mod crossings;
mod kernel;
mod receiver;
mod receiving;
mod remembering;
mod restarts;
mod sending;

use mad_core::rmpp::{self, SliceBuffers};
use mad_core::wire::{Method, Packet, Rmpp, RmppHeader, RmppStatus};
use mad_core::{AgentConfig, Config, Event, Message};

use crate::fixture::*;

/// The data in a full segment of the vendor class.
const SEGMENT: usize = 216;
const HEADERS: usize = 40;

fn pattern(len: usize) -> Vec<u8> {
    (0..len).map(|n| (n % 251) as u8).collect()
}

/// A host whose agent runs RMPP and serves the vendor class, with two buffers of `size` bytes.
fn rmpp_host(config: rmpp::Config, size: usize) -> Host {
    let mut host = Host::with(Config::default().receive_queue(2), 4);
    host.stack.unregister(host.agent).unwrap();
    let buffers = SliceBuffers::new(vec![0xee; 2 * size].leak(), 2);
    host.stack
        .set_rmpp(config, Box::leak(Box::new(buffers)))
        .unwrap();
    let claim = vendor_claim(&[Method::GET, Method::SET, Method::SEND]);
    host.agent = host
        .stack
        .register(AgentConfig::server(claim).rmpp())
        .unwrap();
    host
}

/// One that repairs losses only as Linux does.
fn plain_host() -> Host {
    rmpp_host(rmpp::Config::default().without_fast_repair(), 65_536)
}

fn repairing_host() -> Host {
    rmpp_host(rmpp::Config::default().fast_repair(ms(5)), 65_536)
}

fn header(packet: &Packet) -> RmppHeader {
    Rmpp::new(&packet.mad).unwrap().header().unwrap()
}

fn with_header(mut packet: Packet, header: RmppHeader) -> Packet {
    Rmpp::new(&mut packet.mad).unwrap().set_header(header);
    packet
}

/// The headers sent since this was last called.
fn take_headers(host: &mut Host) -> Vec<RmppHeader> {
    host.link
        .sent
        .drain(..)
        .map(|sent| header(&sent.packet))
        .collect()
}

fn data(segment: u32, last: bool, payload_len: u32) -> RmppHeader {
    RmppHeader::Data {
        segment,
        last,
        payload_len,
    }
}

fn ack(segment: u32, window_end: u32) -> RmppHeader {
    RmppHeader::Ack {
        segment,
        window_end,
    }
}

fn end(status: u8) -> RmppHeader {
    RmppHeader::End(RmppStatus(status))
}

/// The next event's message, and all of its bytes.
fn next_message(host: &mut Host) -> (Message, Vec<u8>) {
    let message = match host.stack.next_event().expect("no message came") {
        Event::Received(incoming) => incoming.message,
        Event::Ended(ended) => ended.reply().unwrap().clone(),
    };
    let bytes = host.stack.bytes(&message).unwrap().to_vec();
    (message, bytes)
}
