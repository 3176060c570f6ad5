//! Sweeps of fabrics that misbehave in ways that the simulator does not.

use mad_core::attr::{Attribute, NodeInfo, NodeType, PortInfo, PortState};
use mad_core::discover::{Discovery, NodeSlot, PortSlot, Problem};
use mad_core::link::Routing;
use mad_core::wire::{AttributeId, DirectedSmp, Guid, Mad, PortNumber, Smp, Status};
use mad_core::{Config, Outcome, SendError};

use crate::fixture::*;

/// Switches of two ports in a line: port 2 of each leads to port 1 of the next.
fn line_of(switches: u8, request: &mut Mad) {
    let hops = DirectedSmp::new(&*request).unwrap().hop_count();
    let data = if request.attribute_id() == NodeInfo::ID {
        let mut info = NodeInfo::new(NodeType::SWITCH, Guid(hops.into()), 2);
        info.set_local_port(PortNumber(hops.min(1)));
        *info.as_bytes()
    } else {
        let mut info = PortInfo::ZERO;
        let down = [(0, 1), (switches - 1, 2)].contains(&(hops, request.attribute_modifier()));
        info.set_state(if down {
            PortState::DOWN
        } else {
            PortState::ACTIVE
        });
        *info.as_bytes()
    };
    *Smp::new(&mut *request).unwrap().data_mut() = data;
    request.make_response(Status::OK);
}

type Gap = (String, AttributeId, Problem);

/// Sweeps a line whose replies `tamper` may alter, or drop by returning `false`. Gives the number
/// of nodes and links, and the gaps.
fn sweep(
    switches: u8,
    (nodes, ports): (usize, usize),
    tamper: impl Fn(u8, &mut Mad) -> bool,
) -> (usize, usize, Vec<Gap>) {
    let mut host = Host::with(Config::default(), 3);
    host.link.routing = Routing::Link;
    let (mut nodes, mut ports) = (vec![NodeSlot::EMPTY; nodes], vec![PortSlot::EMPTY; ports]);
    let mut sweep = Discovery::new(host.agent, &mut nodes, &mut ports);
    while !sweep.is_finished() {
        sweep.advance(&mut host.stack).unwrap();
        host.settle();
        for Transmission { mut packet, .. } in std::mem::take(&mut host.link.sent) {
            line_of(switches, &mut packet.mad);
            if tamper(packet.mad.as_bytes()[7], &mut packet.mad) {
                host.arrive(packet);
            }
        }
        host.run_until(host.time.saturating_add(ms(200)));
        assert!(host.events().iter().all(|event| sweep.handle(event)));
    }
    let gaps = sweep
        .unreachable()
        .map(|gap| (gap.route.to_string(), gap.attribute, gap.problem));
    (sweep.nodes().count(), sweep.links().count(), gaps.collect())
}

const ROOMY: (usize, usize) = (100, 300);

fn gap(route: &str, attribute: AttributeId, problem: Problem) -> Vec<Gap> {
    vec![(route.to_owned(), attribute, problem)]
}

#[test]
fn a_sweep_fits_exactly_the_storage_that_it_needs() {
    assert_eq!(sweep(3, (3, 9), |_, _| true), (3, 2, vec![]));
    for short in [(2, 9), (3, 8)] {
        let no_room = gap("0,2,2", NodeInfo::ID, Problem::NoRoom);
        assert_eq!(sweep(3, short, |_, _| true), (2, 1, no_room));
    }
    assert_eq!(
        sweep(3, (0, 0), |_, _| true),
        (0, 0, gap("0", NodeInfo::ID, Problem::NoRoom))
    );
}

#[test]
fn a_sweep_stops_at_sixty_three_hops_and_says_so() {
    let too_far = gap(
        &format!("0{}", ",2".repeat(63)),
        NodeInfo::ID,
        Problem::TooFar,
    );
    assert_eq!(sweep(70, ROOMY, |_, _| true), (64, 63, too_far));
}

#[test]
fn a_silent_node_is_reported_with_its_route() {
    let silent = gap("0,2,2", NodeInfo::ID, Problem::NoReply(Outcome::TimedOut));
    assert_eq!(sweep(4, ROOMY, |hops, _| hops != 2), (2, 1, silent));
}

#[test]
fn a_refused_attribute_is_a_gap_and_the_sweep_goes_on() {
    for attribute in [
        AttributeId::NODE_DESCRIPTION,
        AttributeId::SWITCH_INFO,
        PortInfo::ID,
    ] {
        let found = sweep(3, ROOMY, |hops, reply| {
            if (hops, reply.attribute_id(), reply.attribute_modifier()) == (1, attribute, 0) {
                reply.set_status(Status::UNSUPPORTED);
            }
            true
        });
        assert_eq!(
            found,
            (
                3,
                2,
                gap("0,2", attribute, Problem::Refused(Status::UNSUPPORTED))
            )
        );
    }
}

#[test]
fn a_node_that_lies_is_left_out() {
    // The attribute id, the last byte of the GUID, and the entry port twice.
    for (byte, value, problem) in [
        (17, 0x99, Problem::NoReply(mad_core::Outcome::TimedOut)),
        (64 + 19, 1, Problem::DuplicateGuid),
        (64 + 36, 0, Problem::Malformed),
        (64 + 36, 3, Problem::Malformed),
    ] {
        let found = sweep(3, ROOMY, |hops, reply| {
            if hops == 2 {
                reply.as_bytes_mut()[byte] = value;
            }
            true
        });
        assert_eq!(found, (2, 1, gap("0,2,2", NodeInfo::ID, problem)));
    }
}

#[test]
fn a_stack_with_no_send_slots_is_an_error_and_not_a_hang() {
    let mut host = Host::with(Config::default().receive_queue(1), 1);
    let mut sweep = Discovery::new(host.agent, &mut [], &mut []);
    assert_eq!(sweep.advance(&mut host.stack), Err(SendError::Full));
}
