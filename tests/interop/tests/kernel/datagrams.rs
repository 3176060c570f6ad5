//! Single MADs: answers, retries and timeouts, in both directions.

use std::time::Duration;

use crate::rig::{Frame, Guest, Host, Sender, complement, pattern};
use mad_core::rmpp;
use mad_core::wire::{Address, Gid, Mad, Status};
use mad_core::{Ended, Outcome, Request, Retries};

use crate::vendor::{CLASS, DATA_PER_MAD, get, kernel, next_end, register, serve, start_server};

const TIMEOUT: Duration = Duration::from_millis(200);
/// Enough for the slowest guest.
const MANY: Retries = Retries(500);

fn ask(host: &mut Host, peer: Address, retries: Retries) -> (Ended, Vec<u8>) {
    let (agent, get) = (register(host), get());
    let request = Request::new(peer, &get).timeout(TIMEOUT).retries(retries);
    host.stack.send(agent, request).unwrap();
    let ended = next_end(host);
    host.stack.unregister(agent).unwrap();
    ended
}

/// The kernel may still be repeating a message of an earlier test's connection.
fn vendor_mad(frame: &Frame) -> Option<&Mad> {
    frame.mad.as_ref().filter(|mad| mad.class() == CLASS)
}

/// Loses the first request and the first response.
fn lose_one_each_way(host: &mut Host) {
    let mut seen = std::collections::HashSet::new();
    host.cable()
        .lose(move |frame| vendor_mad(frame).is_some() && seen.insert(frame.sender));
}

fn requests(host: &mut Host, sender: Sender) -> Vec<Frame> {
    let is_request = |frame: &&Frame| vendor_mad(frame).is_some_and(|mad| !mad.is_response());
    let frames = host.cable().frames().iter().filter(is_request);
    frames
        .filter(|frame| frame.sender == sender)
        .cloned()
        .collect()
}

#[test]
#[ignore = "needs cargo xtask kernel"]
fn the_kernel_answers_our_get_with_and_without_loss() {
    let guest = Guest::take();
    for (lossy, fewest_attempts) in [(false, 1), (true, 3)] {
        let mut host = Host::new(&guest);
        let _server = start_server(&guest, &mut host);
        if lossy {
            lose_one_each_way(&mut host);
        }
        let (ended, data) = ask(&mut host, kernel(), MANY);
        assert_eq!(
            (ended.outcome, data),
            (Outcome::Answered, complement(&pattern(DATA_PER_MAD)))
        );
        assert!(ended.attempts >= fewest_attempts);
    }
}

#[test]
#[ignore = "needs cargo xtask kernel"]
fn we_answer_the_kernels_get_with_and_without_loss() {
    let guest = Guest::take();
    for (lossy, fewest_attempts) in [(false, 1), (true, 3)] {
        let mut host = Host::new(&guest);
        register(&mut host);
        if lossy {
            lose_one_each_way(&mut host);
        }
        let client = guest.spawn("mad_peer get 216 200 500");
        assert_eq!(serve(&mut host, false, &mut [client]), ["216 bytes intact"]);
        assert!(requests(&mut host, Sender::Guest).len() >= fewest_attempts);
    }
}

#[test]
#[ignore = "needs cargo xtask kernel"]
fn three_retries_are_four_identical_copies_on_both_sides() {
    let guest = Guest::take();
    let mut host = Host::new(&guest);
    host.cable().lose(|_| true);
    let mut client = guest.spawn("mad_peer get 216 200 3");
    assert_eq!(host.finish(&mut client), ["Connection timed out"]);
    let (ended, _) = ask(&mut host, kernel(), Retries(3));
    assert_eq!((ended.outcome, ended.attempts), (Outcome::TimedOut, 4));
    for sender in [Sender::Host, Sender::Guest] {
        let copies = requests(&mut host, sender);
        assert_eq!(copies.len(), 4, "{sender:?}");
        assert!(copies.iter().all(|copy| copy.mad == copies[0].mad));
    }
}

#[test]
#[ignore = "needs cargo xtask kernel"]
fn each_side_answers_an_unserved_get_as_unsupported() {
    let guest = Guest::take();
    let mut host = Host::new(&guest);
    let mut client = guest.spawn("mad_peer get 216 200 500");
    assert_eq!(host.finish(&mut client), ["status 0x000c"]);
    for gid in [
        Gid::from(Guest::LINK_LOCAL),
        Guest::IPV4.into(),
        Guest::IPV6.into(),
    ] {
        let (ended, _) = ask(&mut host, Address::global(gid), MANY);
        assert_eq!(
            ended.reply().map(|reply| reply.mad.status()),
            Ok(Status::UNSUPPORTED),
            "{gid}"
        );
    }
}

#[test]
#[ignore = "needs cargo xtask kernel"]
fn the_kernel_finds_a_new_host_by_arp_and_neighbour_discovery() {
    let guest = Guest::take();
    let mut host = Host::with(&guest, 3, rmpp::Config::default());
    for address in ["192.0.2.3", "2001:db8::3", "fe80::ff:fe00:3"] {
        let mut job = guest.spawn(&format!(
            "until /bin/ip neighbour show {address} | grep 'lladdr 02:00:00:00:00:03'; \
             do ping -c 1 -W 1 -I eth0 {address} >/dev/null || true; done"
        ));
        assert_eq!(host.finish(&mut job).len(), 1);
    }
}
