//! The host's half of `guest/mad_peer.c`.

use crate::rig::{Guest, Host, Job, complement, pattern};
use mad_core::wire::{Address, AttributeId, Class, Gid, Mad, Method, Oui, Status};
use mad_core::{AgentConfig, AgentId, Claim, Ended, Event, MethodMask, Request};

pub(crate) const CLASS: Class = Class(0x30);
const OUI: Oui = Oui(0x02_1234);
pub(crate) const HEADERS: usize = CLASS.header_len();
pub(crate) const DATA_PER_MAD: usize = Mad::LEN - HEADERS;

pub(crate) fn kernel() -> Address {
    Address::global(Gid::from(Guest::LINK_LOCAL))
}

pub(crate) fn get() -> Mad {
    let mut mad = Mad::new(CLASS, 1, Method::GET, AttributeId(0x10));
    mad.set_oui(OUI);
    mad.data_mut().copy_from_slice(&pattern(DATA_PER_MAD));
    mad
}

pub(crate) fn register(host: &mut Host) -> AgentId {
    let claim = Claim::new(CLASS, 1, MethodMask::of(&[Method::GET])).oui(OUI);
    host.stack
        .register(AgentConfig::server(claim).rmpp())
        .unwrap()
}

pub(crate) fn start_server(guest: &Guest, host: &mut Host) -> Job {
    let mut server = guest.spawn("exec mad_peer serve");
    host.until(|_| (server.has_ended() || !server.output().is_empty()).then_some(()));
    assert_eq!(server.output(), ["serving"]);
    server
}

/// The end of the next request, and the data of its reply.
pub(crate) fn next_end(host: &mut Host) -> (Ended, Vec<u8>) {
    match host.next_event() {
        (Event::Ended(ended), mut bytes) => (ended, bytes.split_off(HEADERS)),
        (event, _) => panic!("{event:?}"),
    }
}

/// Answers requests until every client has ended, and gives what they wrote.
pub(crate) fn serve(host: &mut Host, by_rmpp: bool, clients: &mut [Job]) -> Vec<String> {
    host.until(|host| {
        while let Some((event, bytes)) = host.events.pop_front() {
            let Event::Received(request) = event else {
                continue;
            };
            let data = &bytes[HEADERS..];
            assert!(data == pattern(data.len()), "a request was damaged");
            let (mut mad, data) = (request.message.mad, complement(data));
            mad.make_response(Status::OK);
            mad.data_mut().iter_mut().for_each(|byte| *byte = !*byte);
            let reply = Request::new(request.message.peer.for_reply(), &mad);
            let reply = if by_rmpp {
                reply.data(&data).retries(crate::rmpp::RETRIES)
            } else {
                reply
            };
            // The answer to an earlier copy of the request may still be on its way.
            let _ = host.stack.send(request.agent, reply);
        }
        clients.iter_mut().all(Job::has_ended).then_some(())
    });
    clients.iter_mut().flat_map(Job::wait).collect()
}
