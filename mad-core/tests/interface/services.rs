//! Every service in one loop.

use std::cell::RefCell;

use mad_core::attr::{Capabilities, NodeDescription, NodeInfo, PortInfo};
use mad_core::cm::{self, Change, Cm, Connect, ConnectionSlot, Offer, Path, ServiceId};
use mad_core::discover::{Discovery, NodeSlot, PortSlot, Problem};
use mad_core::sa::{Filter, NodeRecord, Query, SaError};
use mad_core::sma::{Node, SimpleNode, Sma};
use mad_core::timing::Psn;
use mad_core::wire::{Class, Gid, Guid, Lid, Method, Qpn, Status};
use mad_core::{
    AgentConfig, Claim, Event, Handler, Interface, MethodMask, Origin, Request, SendError, Service,
    Stack, Target,
};
use mad_faults::{Fault, HeldSlot, Injector};
use mad_link_sim::SimLink;
use mad_os_virtual::VirtualOs;
use mad_osal::{ClockFault, FaultyClock, InjectedFault};

use crate::fixture::*;

const RECORDS: u16 = 40;

/// An SA that is busy at first, and then has a node record for each LID.
fn administrator() -> impl FnMut(&mut Stack<'_>, Event) {
    let mut was_busy = false;
    move |stack, event| {
        let Event::Received(mut incoming) = event else {
            return;
        };
        let mut table = vec![[0; 112]; RECORDS.into()];
        for (record, lid) in table.iter_mut().zip(1u16..) {
            record[..2].copy_from_slice(&lid.to_be_bytes());
        }
        // AttributeOffset, in words of 8 bytes.
        incoming.message.mad.as_bytes_mut()[45] = 14;
        let agent = incoming.agent;
        let response = if std::mem::replace(&mut was_busy, true) {
            incoming
                .make_response(Status::OK)
                .data(table.as_flattened())
        } else {
            incoming.make_response(Status::BUSY)
        };
        stack.send(agent, response).unwrap();
    }
}

#[test]
fn discovery_a_query_the_cm_and_a_users_agent_share_one_loop_under_loss() {
    for seed in 0..30 {
        let mut injector = Injector::new(seed, vec![HeldSlot::EMPTY; 64]);
        for fault in ["loss=0.02", "delay=5"] {
            injector.set(Fault::parse(fault).unwrap()).unwrap();
        }
        let mut ib = interface(injector.wrap(SimLink::built_in()));
        let claim = Claim::new(Class::SUBNET_ADMIN, 2, MethodMask::of(&[Method::GET_TABLE]));
        let sa = Handler::new(
            ib.register(AgentConfig::server(claim).rmpp()).unwrap(),
            administrator(),
        );
        let vendor = Handler::new(ib.register(vendor_server()).unwrap(), serve_pattern);

        let (mut slots, changes) = ([ConnectionSlot::EMPTY; 4], RefCell::new(Vec::new()));
        let mut cm = Cm::new(&mut ib.stack, cm::Config::new(Guid(1), 1), &mut slots).unwrap();
        let (here, offer) = ((ourselves().lid, Gid([0; 16])), |qpn| {
            Offer::new(Qpn(qpn), Psn::MAX)
        });
        cm.listen(ServiceId(5)).unwrap();
        cm.connect(
            &mut ib.stack,
            &Connect::new(Path::infiniband(here, here), offer(17), ServiceId(5)),
        )
        .unwrap();
        let connections = cm.with_handler(|cm, stack, event| {
            changes.borrow_mut().push(event.change);
            match event.change {
                Change::Requested { .. } => {
                    cm.accept(stack, event.id, offer(18), &[]).unwrap();
                }
                Change::Replied => cm.confirm(stack, event.id, &[]).unwrap(),
                Change::Established | Change::DisconnectRequested => {
                    cm.disconnect(stack, event.id, &[]).unwrap()
                }
                _ => {}
            }
        });
        let mut ib = ib.serving((sa, vendor, connections));

        let (mut nodes, mut ports, mut lids) =
            ([NodeSlot::EMPTY; 16], [PortSlot::EMPTY; 64], Vec::new());
        let sweep = Discovery::new(
            ib.register(AgentConfig::client()).unwrap(),
            &mut nodes,
            &mut ports,
        );
        let agent = ib.register(AgentConfig::client().rmpp()).unwrap();
        let query = Query::table(agent, ourselves(), Filter::<NodeRecord>::ANY);
        let mut jobs = (sweep, query.each(|record| lids.push(record.lid().0)));
        ib.run_until(&mut jobs, |(sweep, _)| sweep.node_count() > 2);
        let get = get_pattern(2000);
        assert_eq!(
            ib.call(Request::new(ourselves(), &get), &mut [0; 2000]),
            Ok(&pattern(2000)[..])
        );
        ib.run(&mut jobs);
        let later = ib.driver.now().deadline(millis(200_000));
        assert!(ib.next_event_until(Some(later)).is_none(), "seed {seed}");

        assert_eq!((jobs.0.node_count(), jobs.0.unreachable().count()), (8, 0));
        assert_eq!(jobs.1.result(), Ok(RECORDS.into()));
        assert_eq!(lids, Vec::from_iter(1..=RECORDS));
        let count = |wanted| {
            changes
                .borrow()
                .iter()
                .filter(|&&change| change == wanted)
                .count()
        };
        assert_eq!((count(Change::Established), count(Change::Closed)), (1, 2));
        assert!(ib.stack.is_idle());
    }
}

#[test]
fn the_sma_answers_during_a_call_and_repeats_its_trap() {
    let ib = interface(tapped(SimLink::built_in(), |_, _| true));
    let mut ib = ib.serving(Sma::new(SimpleNode::new(Guid(1), "ours")));
    assert_eq!(
        ib.get::<NodeDescription>(Target::LOCAL).unwrap().text(),
        "ours"
    );

    ib.update(Target::LOCAL, |port: &mut PortInfo| {
        port.set_sm_lid(Lid(999))
    })
    .unwrap();
    let Sma { node, agent, .. } = &mut ib.services;
    let port = node.port_info(SimpleNode::PORT).unwrap();
    port.set_capabilities(port.capabilities() | Capabilities::CAPABILITY_NOTICE);
    agent.set_capabilities(node, Capabilities::IS_SM, true);
    let later = ib.driver.now().deadline(millis(300));
    assert!(ib.next_event_until(Some(later)).is_none());
    let methods = Vec::from_iter(ib.driver.link().sent.iter().map(|mad| mad.method()));
    assert_eq!(methods, [Method::TRAP; 3], "at 0, 134 and 268 ms");
}

#[test]
fn a_service_whose_agent_is_gone_finishes_and_says_so() {
    let mut ib = interface(SimLink::built_in());
    let agent = ib.register(AgentConfig::client()).unwrap();
    ib.stack.unregister(agent).unwrap();
    let (mut nodes, mut ports) = ([NodeSlot::EMPTY; 16], [PortSlot::EMPTY; 64]);
    let query = Query::table(agent, ourselves(), Filter::<NodeRecord>::ANY).each(drop);
    let mut jobs = (Discovery::new(agent, &mut nodes, &mut ports), query);
    ib.run(&mut jobs);
    let problems = Vec::from_iter(jobs.0.unreachable().map(|gap| gap.problem));
    assert_eq!(problems, [Problem::NotSent(SendError::UnknownAgent)]);
    assert_eq!(jobs.1.result(), Err(SaError::Send(SendError::UnknownAgent)));
}

/// Claims every event.
struct Greedy(Vec<ClockFault>);

impl Service for Greedy {
    fn owns(&self, _: Origin) -> bool {
        true
    }

    fn handle_event(&mut self, _: &mut Stack<'_>, event: Event) {
        panic!("a call lost its outcome: {event:?}");
    }

    fn clock_failed(&mut self, fault: ClockFault) {
        self.0.push(fault);
    }
}

#[test]
fn a_service_hears_of_each_kind_of_clock_fault_once_and_cannot_take_a_calls_outcome() {
    let os = FaultyClock::new(VirtualOs::default(), Some(InjectedFault::Backward));
    let mut ib = Interface::new(os, SimLink::built_in(), memory()).serving(Greedy(Vec::new()));
    for _ in 0..50 {
        ib.get::<NodeInfo>(Target::from(nowhere()).timeout(millis(5)))
            .unwrap_err();
    }
    assert!(ib.driver.clock_health().faults > 1);
    assert_eq!(ib.services.0, [ClockFault::Backward]);
}
