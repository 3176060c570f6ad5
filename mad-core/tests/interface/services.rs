//! Every service in one loop.

use std::cell::RefCell;
use std::pin::pin;
use std::task::{Context, Poll, Waker};

use mad_core::attr::{Attribute, Capabilities, NodeDescription, NodeInfo, PortInfo};
use mad_core::cm::{self, Change, Cm, Connect, ConnectionSlot, Offer, Path, ServiceId};
use mad_core::discover::{Discovery, NodeSlot, PortSlot, Problem};
use mad_core::sa::{Filter, NodeRecord, Query, SaError};
use mad_core::share::{AsyncDesk, Signal};
use mad_core::sma::{Node, SimpleNode, Sma};
use mad_core::timing::Psn;
use mad_core::wire::{Address, Class, Gid, Guid, Lid, Method, Qpn, Status};
use mad_core::{
    AgentConfig, Claim, Event, Handler, Interface, MethodMask, Origin, Request, Resources,
    SendError, Service, Stack, Target,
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
fn the_sma_answers_during_a_call_and_repeats_its_trap_though_no_agent_is_left() {
    let ib = interface(tapped(SimLink::built_in(), |_, _| true));
    let mut ib = ib.serving(Sma::new(SimpleNode::new(Guid(1), "ours")));
    assert_eq!(
        ib.get::<NodeDescription>(Target::LOCAL).unwrap().text(),
        "ours"
    );

    ib.update(Target::LOCAL, |port: &mut PortInfo| {
        port.set_lid(Lid(2));
        port.set_sm_lid(Lid(999));
    })
    .unwrap();
    while ib.register(AgentConfig::client()).is_ok() {}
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

#[test]
fn a_query_gets_its_reply_though_a_handler_owns_its_agent() {
    let mut ib = interface(SimLink::built_in());
    let agent = ib.register(AgentConfig::client().rmpp()).unwrap();
    let mut ib = ib.serving(Handler::new(agent, |_, event| panic!("{event:?}")));
    let mut query = Query::get(agent, ourselves(), Filter::<NodeRecord>::ANY).each(drop);
    let (mut nodes, mut ports) = ([NodeSlot::EMPTY; 16], [PortSlot::EMPTY; 64]);
    let mut sweep = Discovery::new(agent, &mut nodes, &mut ports);
    ib.run(&mut (&mut query, &mut sweep));
    assert_eq!(query.result(), Err(SaError::Refused(Status::UNSUPPORTED)));
    assert_eq!(sweep.node_count(), 8);
}

#[test]
fn a_paused_service_whose_outcomes_went_elsewhere_asks_again() {
    let mut ib = interface(SimLink::built_in());
    let agent = ib.register(AgentConfig::client().rmpp()).unwrap();
    let query = Query::get(agent, ourselves(), Filter::<NodeRecord>::ANY).each(drop);
    let (mut nodes, mut ports) = ([NodeSlot::EMPTY; 16], [PortSlot::EMPTY; 64]);
    let mut jobs = (query, Discovery::new(agent, &mut nodes, &mut ports));
    ib.run_until(&mut jobs, |_| true);
    let later = ib.driver.now().deadline(millis(5000));
    assert_eq!(
        std::iter::from_fn(|| ib.next_event_until(Some(later))).count(),
        2
    );
    ib.run(&mut jobs);
    assert_eq!(jobs.0.result(), Err(SaError::Refused(Status::UNSUPPORTED)));
    assert_eq!((jobs.1.node_count(), jobs.1.unreachable().count()), (8, 0));
}

#[test]
fn a_call_does_not_wait_for_ever_behind_agents_that_keep_every_slot() {
    let get = Target::from(nowhere()).smp(Method::GET, NodeInfo::ID, &[0; 64]);
    let request = Request::new(Address::DIRECTED, &get);
    let mut resources = Resources::<2>::new();
    let mut ib = Interface::new(VirtualOs::default(), SimLink::built_in(), &mut resources);
    let agent = ib.register(AgentConfig::client()).unwrap();
    ib.stack.send(agent, request).unwrap();
    let again = |stack: &mut Stack<'_>, _| assert!(stack.send(agent, request).is_ok());
    let mut ib = ib.serving(Handler::new(agent, again));

    let soon = ib.driver.now().deadline(millis(100));
    let late = ib.send(request.deadline(soon)).unwrap_err();
    assert_eq!(late.to_string(), "timed out after 0 attempts");
    assert!(ib.driver.now().since(soon) < millis(5));
    assert_eq!(ib.send(request).err(), Some(SendError::Full.into()));
}

#[test]
fn a_service_hears_of_a_clock_fault_from_before_it_joined() {
    let os = FaultyClock::new(VirtualOs::default(), Some(InjectedFault::Frozen));
    let mut ib = Interface::new(os, SimLink::built_in(), memory());
    ib.get::<NodeInfo>(nowhere()).unwrap_err();
    let mut ib = ib.serving(Greedy(Vec::new()));
    ib.get::<NodeInfo>(Target::LOCAL).unwrap();
    assert_eq!(ib.services.0, [ClockFault::Frozen]);
}

#[test]
fn a_desk_call_ends_when_events_that_nobody_takes_hold_every_slot() {
    let desk = AsyncDesk::<1>::empty();
    let mut resources = Resources::<2>::new();
    let mut ib = Interface::new(VirtualOs::default(), SimLink::built_in(), &mut resources);
    let [hoarder, agent] = [(); 2].map(|()| ib.register(AgentConfig::client()).unwrap());
    let get = Target::LOCAL.smp(Method::GET, NodeInfo::ID, &[0; 64]);
    ib.stack.send(hoarder, Target::LOCAL.request(&get)).unwrap();

    static SIGNAL: Signal = Signal::new();
    let mut clerk = desk.open(agent, &SIGNAL);
    let mut call = pin!(desk.get::<NodeInfo>(Target::LOCAL).into_future());
    let mut task = Context::from_waker(Waker::noop());
    assert!(call.as_mut().poll(&mut task).is_pending());
    ib.run_until(&mut clerk, |_| true);
    assert_eq!(
        call.poll(&mut task),
        Poll::Ready(Err(SendError::Full.into()))
    );
}

#[test]
fn a_sweep_that_was_given_up_spoils_neither_the_next_one_nor_a_call() {
    for turns in 1..30 {
        let mut injector = Injector::new(turns, vec![HeldSlot::EMPTY; 64]);
        injector.set(Fault::parse("delay=5").unwrap()).unwrap();
        let mut resources = Resources::<8>::new();
        let link = injector.wrap(SimLink::built_in());
        let mut ib = Interface::new(VirtualOs::default(), link, &mut resources);
        let agent = ib.register(AgentConfig::client()).unwrap();
        let (mut nodes, mut ports) = ([NodeSlot::EMPTY; 8], [PortSlot::EMPTY; 16]);
        let mut turn = 1..turns;
        ib.run_until(&mut Discovery::new(agent, &mut nodes, &mut ports), |_| {
            turn.next().is_none()
        });
        if turns % 2 == 0 {
            ib.get::<NodeInfo>(Target::LOCAL).unwrap();
        }
        let mut sweep = Discovery::new(agent, &mut nodes, &mut ports);
        ib.run(&mut sweep);
        let found = (
            sweep.node_count(),
            sweep.links().count(),
            sweep.unreachable().count(),
        );
        assert_eq!(found, (8, 7, 0), "after {turns} turns");
    }
}

#[test]
fn a_handler_gets_the_whole_of_a_burst_that_is_larger_than_the_receive_queue() {
    let (mut resources, mut taken) = (Resources::<8>::new(), 0);
    let mut ib = Interface::new(VirtualOs::default(), SimLink::built_in(), &mut resources);
    let agent = ib.register(vendor_server()).unwrap();
    let (to, get) = (ourselves(), get_pattern(1));
    for _ in 0..5 {
        ib.stack
            .send(agent, Request::new(to, &get).no_reply())
            .unwrap();
    }
    let count = |_: &mut Stack<'_>, event| taken += u32::from(matches!(event, Event::Received(_)));
    let later = ib.driver.now().deadline(millis(10));
    ib.serving(Handler::new(agent, count))
        .next_event_until(Some(later));
    assert_eq!(taken, 5);
}

#[test]
fn two_updates_of_one_port_through_a_desk_both_last() {
    static SIGNAL: Signal = Signal::new();
    let (desk, mut ib) = (AsyncDesk::<2>::empty(), interface(SimLink::built_in()));
    let mut clerk = desk.open(ib.register(AgentConfig::client()).unwrap(), &SIGNAL);
    let to = route("0,1,3");
    let mut both = pin!(embassy_futures::join::join(
        desk.update(to, |port: &mut PortInfo| port.set_lid(Lid(77))),
        desk.update(to, |port: &mut PortInfo| port.set_sm_lid(Lid(5))),
    ));
    while both
        .as_mut()
        .poll(&mut Context::from_waker(Waker::noop()))
        .is_pending()
    {
        ib.run_until(&mut clerk, |_| true);
    }
    let port: PortInfo = ib.get(to).unwrap();
    assert_eq!((port.lid(), port.sm_lid()), (Lid(77), Lid(5)));
}
