//! Port counters.

use std::time::Duration;

use mad_core::perf::Counter;
use mad_core::wire::{Class, Method, Packet, Status};

use crate::bench::{Bench, data, general, name_at};

const BASIC: u16 = 0x12;
const EXTENDED: u16 = 0x1d;
/// The first byte and the length of some counters.
const LINK_DOWNED: (usize, usize) = (7, 1);
const SEND_DISCARDS: (usize, usize) = (14, 2);
const SENT_WORDS: (usize, usize) = (24, 4);
const SENT_PACKETS: (usize, usize) = (32, 4);
const SENT_PACKETS_64: (usize, usize) = (24, 8);

fn of_switch(attribute: u16, port: u8) -> Packet {
    let mut packet = general(1, Class::PERFORMANCE, attribute);
    packet.mad.as_bytes_mut()[65] = port;
    packet
}

fn read(bench: &mut Bench, attribute: u16, port: u8, (start, len): (usize, usize)) -> u64 {
    let counters = data(&bench.ask(&of_switch(attribute, port)).unwrap());
    counters[start..][..len]
        .iter()
        .fold(0, |value, &byte| value << 8 | u64::from(byte))
}

#[test]
fn traffic_is_counted_and_only_the_selected_counters_are_reset() {
    let mut bench = Bench::managed();
    for _ in 0..3 {
        bench.ask(&name_at("0,1,2"));
    }
    assert_eq!(read(&mut bench, BASIC, 2, SENT_PACKETS), 3);

    let mut reset = of_switch(BASIC, 2);
    reset.mad.set_method(Method::SET);
    reset.mad.as_bytes_mut()[66] = 0x40;
    bench.ask(&reset);
    bench.ask(&name_at("0,1,2"));
    assert_eq!(read(&mut bench, BASIC, 2, SENT_PACKETS), 1);
    assert_eq!(read(&mut bench, BASIC, 2, SENT_WORDS), 4 * 72);
    assert_eq!(read(&mut bench, EXTENDED, 2, SENT_PACKETS_64), 4);
}

#[test]
fn errors_are_counted_summed_and_stop_when_full() {
    let mut bench = Bench::managed();
    let end = bench.end("ca3", 1);
    for _ in 0..300 {
        bench.fabric.restore_cable(end).unwrap();
        bench.fabric.pull_cable(end).unwrap();
    }
    bench.ask(&name_at("0,1,3"));
    bench.ask(&name_at("0,1,8"));
    assert_eq!(read(&mut bench, BASIC, 3, LINK_DOWNED), 255);
    assert_eq!(read(&mut bench, BASIC, 3, SEND_DISCARDS), 1);
    assert_eq!(read(&mut bench, BASIC, 0xff, SEND_DISCARDS), 2);
}

#[test]
fn a_port_that_is_not_there_is_refused() {
    let reply = Bench::managed().ask(&of_switch(BASIC, 9)).unwrap();
    assert_eq!(reply.status(), Status::INVALID_FIELD);
}

#[test]
fn a_counter_rises_at_its_rate_and_each_layout_stops_at_its_own_limit() {
    let mut bench = Bench::managed();
    bench.fault("counter=switch1:8:PortXmitData:1000000000/s");
    bench.run(Duration::from_secs(10));
    assert_eq!(bench.counter(1, 8, Counter::TransmitData), 10_000_000_000);
    assert_eq!(read(&mut bench, BASIC, 8, SENT_WORDS), u32::MAX.into());

    bench.fault("counter=switch1:8:PortXmitData:5");
    bench.run(Duration::from_secs(10));
    assert_eq!(bench.counter(1, 8, Counter::TransmitData), 5);
}
