//! RMPP requests that draw RMPP responses, so that each exchange moves data both ways.

use std::collections::HashSet;
use std::time::Duration;

use crate::rig::{Guest, Host, PATIENCE, Sender, complement, pattern};
use mad_core::rmpp;
use mad_core::wire::{RmppHeader, Tid};
use mad_core::{Outcome, Request, Retries};

use crate::vendor::{DATA_PER_MAD, get, kernel, next_end, register, serve, start_server};

/// Around the edges of a segment and of the kernel's window.
const SIZES: [usize; 10] = [0, 1, 216, 217, 432, 1000, 14_040, 14_041, 30_000, 1_000_000];
pub(crate) const RETRIES: Retries = Retries(30);

/// In each transfer, loses the first copy of its middle segment and of its first ACK. Each costs
/// the sender 2 s, so the transfers of a test run together.
fn lose_a_segment_and_an_ack(host: &mut Host) {
    let mut seen = HashSet::new();
    host.cable().lose(move |frame| {
        let Some(tid) = frame.mad.as_ref().map(|mad| mad.tid()) else {
            return false;
        };
        // Both sides put a request's size in its TID.
        let middle = (tid.low() as usize).div_ceil(2 * DATA_PER_MAD).max(1) as u32;
        match frame.rmpp() {
            Some(RmppHeader::Data { segment, .. }) if segment == middle => {
                seen.insert((frame.sender, tid, "data"))
            }
            Some(RmppHeader::Ack { segment: 1, .. }) => seen.insert((frame.sender, tid, "ack")),
            _ => false,
        }
    });
}

fn lost_segments(host: &mut Host, sender: Sender) -> usize {
    let lost = host
        .cable()
        .frames()
        .iter()
        .filter(|frame| frame.lost && frame.sender == sender);
    lost.filter(|frame| matches!(frame.rmpp(), Some(RmppHeader::Data { .. })))
        .count()
}

fn ask_the_kernel(guest: &Guest, host: &mut Host, sizes: &[usize]) {
    let (_server, agent, mut get) = (start_server(guest, host), register(host), get());
    for &size in sizes {
        let data = pattern(size);
        get.set_tid(Tid(size as u64));
        let request = Request::new(kernel(), &get).data(&data).keep_low_tid();
        let request = request
            .timeout(PATIENCE)
            .retries(RETRIES)
            .context(size as u64);
        host.stack.send(agent, request).unwrap();
    }
    for _ in sizes {
        let (ended, data) = next_end(host);
        let size = ended.context as usize;
        assert_eq!((ended.outcome, data.len()), (Outcome::Answered, size));
        assert!(
            data == complement(&pattern(size)),
            "{size} bytes were damaged"
        );
    }
}

fn answer_the_kernel(guest: &Guest, host: &mut Host) {
    register(host);
    // With a timeout of 2 s or less, the kernel stalls after a lost ACK.
    let (timeout, retries) = (PATIENCE.as_millis(), RETRIES.0);
    let mut clients =
        SIZES.map(|size| guest.spawn(&format!("exec mad_peer rmpp {size} {timeout} {retries}")));
    assert_eq!(
        serve(host, true, &mut clients),
        SIZES.map(|size| format!("{size} bytes intact"))
    );
}

/// A host that outwaits the slowest guest.
fn host(guest: &Guest, config: rmpp::Config) -> Host {
    Host::with(guest, 2, config.transfer_limit(PATIENCE))
}

#[test]
#[ignore = "needs cargo xtask kernel"]
fn our_requests_and_the_kernels_responses_arrive_intact() {
    let guest = Guest::take();
    ask_the_kernel(&guest, &mut host(&guest, rmpp::Config::default()), &SIZES);
}

#[test]
#[ignore = "needs cargo xtask kernel"]
fn the_kernels_requests_and_our_responses_arrive_intact() {
    let guest = Guest::take();
    answer_the_kernel(&guest, &mut host(&guest, rmpp::Config::default()));
}

#[test]
#[ignore = "needs cargo xtask kernel"]
fn our_requests_and_the_kernels_responses_survive_loss() {
    let guest = Guest::take();
    let mut host = host(&guest, rmpp::Config::default());
    lose_a_segment_and_an_ack(&mut host);
    ask_the_kernel(&guest, &mut host, &SIZES);
    let lost = [Sender::Host, Sender::Guest].map(|sender| lost_segments(&mut host, sender));
    assert_eq!(lost, [SIZES.len(); 2]);
}

#[test]
#[ignore = "needs cargo xtask kernel"]
fn the_kernels_requests_and_our_responses_survive_loss() {
    let guest = Guest::take();
    let mut host = host(&guest, rmpp::Config::default());
    lose_a_segment_and_an_ack(&mut host);
    answer_the_kernel(&guest, &mut host);
    let lost = [Sender::Host, Sender::Guest].map(|sender| lost_segments(&mut host, sender));
    assert_eq!(lost, [SIZES.len(); 2]);
}

#[test]
#[ignore = "needs cargo xtask kernel"]
fn the_kernel_tolerates_the_probes_of_fast_repair() {
    let guest = Guest::take();
    let mut host = host(
        &guest,
        rmpp::Config::default().fast_repair(Duration::from_millis(20)),
    );
    let mut seen = HashSet::new();
    host.cable()
        .lose(move |frame| match (frame.sender, frame.rmpp()) {
            (Sender::Host, Some(RmppHeader::Data { segment, .. })) => {
                segment == 100 && seen.insert(segment)
            }
            _ => false,
        });
    ask_the_kernel(&guest, &mut host, &[30_000]);
    assert_eq!(lost_segments(&mut host, Sender::Host), 1);
}
