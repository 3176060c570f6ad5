//! `madstack query --link umad` in the guest, with our stack on the host as its peer.

use std::time::Instant;

use crate::rig::{Frame, Guest, Host, Job, Sender};
use mad_core::wire::{Class, Method, RmppHeader, Status};
use mad_core::{AgentConfig, Claim, Event, Incoming, MethodMask, Request};

const NODE_RECORD_LEN: usize = 112;
/// Enough for the slowest host.
const MANY: &str = "--retries 500";

/// Its last line is the exit status.
fn query(guest: &Guest, words: &str) -> Job {
    let link = "--link umad:rxe0:1 --gid fe80::ff:fe00:2";
    guest.spawn(&format!("madstack query {words} {link}; echo status $?"))
}

fn serve(host: &mut Host, class: Class, version: u8, method: Method) {
    let config = AgentConfig::server(Claim::new(class, version, MethodMask::of(&[method])));
    let config = if class.has_rmpp() {
        config.rmpp()
    } else {
        config
    };
    host.stack.register(config).unwrap();
}

fn next_request(host: &mut Host, job: &mut Job) -> Incoming {
    host.until(|host| {
        assert!(!job.has_ended(), "{:?}", job.output());
        match host.events.pop_front()? {
            (Event::Received(request), _) => Some(request),
            _ => None,
        }
    })
}

#[test]
#[ignore = "needs cargo xtask kernel"]
fn a_reply_to_the_first_attempt_or_a_retry_ends_the_request_however_late() {
    let guest = Guest::take();
    for (attempts, answered) in [(1, 0), (2, 1), (4, 0)] {
        let mut host = Host::new(&guest);
        serve(&mut host, Class::PERFORMANCE, 1, Method::GET);
        let mut job = query(&guest, &format!("class-port-info {MANY}"));
        let requests: Vec<_> = (0..attempts)
            .map(|_| next_request(&mut host, &mut job))
            .collect();
        let request = &requests[answered];
        let mut mad = request.message.mad.clone();
        mad.make_response(Status::OK);
        mad.as_bytes_mut()[64..72].copy_from_slice(&[1, 1, 0x12, 0x00, 0, 0, 0, 0x32]);
        let reply = Request::new(request.message.peer.for_reply(), &mad);
        host.stack.send(request.agent, reply).unwrap();
        let output = host.finish(&mut job).join("\n");
        let words: Vec<_> = output.split_whitespace().collect();
        assert_eq!(
            words.join(" "),
            "base_version 1 class_version 1 capabilities 0x1200 capabilities2 0x1 \
             response_time 18 status 0"
        );
    }
}

#[test]
#[ignore = "needs cargo xtask kernel"]
fn every_retry_goes_out_and_the_timeout_is_not_early() {
    let guest = Guest::take();
    // The second needs more attempts than one of the kernel's agents is given.
    for (timeout_ms, retries) in [(500, 3), (1, 199)] {
        let mut host = Host::new(&guest);
        host.cable().lose(|_| true);
        let start = Instant::now();
        let words = format!("class-port-info --timeout {timeout_ms} --retries {retries}");
        let output = host.finish(&mut query(&guest, &words));
        let attempts = retries + 1;
        assert!(start.elapsed().as_millis() >= timeout_ms * attempts as u128);
        let complaint = format!("timed out after {attempts} attempts");
        assert!(output[0].ends_with(&complaint), "{output:?}");
        assert_eq!(output[1], "status 1");
        let sent = |host: &mut Host| {
            let mads = host.cable().frames().iter().filter_map(|f| f.mad.as_ref());
            mads.filter(|mad| mad.class() == Class::PERFORMANCE).count()
        };
        host.until(|host| (sent(host) >= attempts).then_some(()));
        assert_eq!(sent(&mut host), attempts);
    }
}

fn segment_of(frame: &Frame) -> Option<u32> {
    match frame.rmpp()? {
        RmppHeader::Data { segment, .. } if frame.sender == Sender::Host => Some(segment),
        _ => None,
    }
}

#[test]
#[ignore = "needs cargo xtask kernel"]
fn a_table_arrives_whole_though_a_segment_is_lost_and_two_attempts_are_answered() {
    let guest = Guest::take();
    let mut host = Host::new(&guest);
    serve(&mut host, Class::SUBNET_ADMIN, 2, Method::GET_TABLE);
    let mut is_lost = false;
    host.cable()
        .lose(move |frame| segment_of(frame) == Some(70) && !std::mem::replace(&mut is_lost, true));
    let mut job = query(&guest, &format!("node-records {MANY}"));
    let requests = [(); 2].map(|()| next_request(&mut host, &mut job));
    // The tables differ, so a mixture would show.
    for (request, lids) in requests.iter().zip([1..=150_u16, 201..=350]) {
        let mut mad = request.message.mad.clone();
        mad.make_response(Status::OK);
        mad.as_bytes_mut()[45] = (NODE_RECORD_LEN / 8) as u8;
        let record = |lid: u16| [&lid.to_be_bytes()[..], &[0; NODE_RECORD_LEN - 2]].concat();
        let table: Vec<_> = lids.flat_map(record).collect();
        let reply = Request::new(request.message.peer.for_reply(), &mad);
        let reply = reply.data(&table).retries(crate::rmpp::RETRIES);
        host.stack.send(request.agent, reply).unwrap();
    }
    let output = host.finish(&mut job);
    let lids = output.iter().filter_map(|line| line.strip_prefix("lid "));
    let lids: Vec<u16> = lids.map(|lid| lid.trim().parse().unwrap()).collect();
    assert_eq!(lids, Vec::from_iter(1..=150), "{output:?}");
    assert!(host.cable().frames().iter().any(|frame| frame.lost));
}

#[test]
#[ignore = "needs cargo xtask kernel"]
fn a_missing_device_permission_or_qp0_is_explained() {
    let guest = Guest::take();
    guest.run("echo nobody:x:65534:65534::/:/bin/sh >/etc/passwd");
    for (command, advice, status) in [
        (
            "madstack discover --link umad:mlx5_0",
            "choose from rxe0:1",
            2,
        ),
        (
            "su nobody -c '/bin/madstack discover --link umad'",
            "umad0: run as root",
            2,
        ),
        (
            "madstack query node-info --link umad",
            "subnet management",
            1,
        ),
    ] {
        let output = guest.run(&format!("{command}; echo status $?"));
        assert!(output[0].contains(advice), "{output:?}");
        assert_eq!(output[1], format!("status {status}"));
    }
}
