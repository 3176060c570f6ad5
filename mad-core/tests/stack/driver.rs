//! Timeouts on awkward clocks, judged by true time.

use std::time::Duration;

use mad_core::wire::{Address, AttributeId, Method};
use mad_core::{AgentConfig, Config, Driver, Event, Outcome, Request, Retries};
use mad_link_sim::SimLink;
use mad_os_virtual::VirtualOs;
use mad_osal::{ClockFault, ClockSpec, FaultyClock, InjectedFault, Osal, Stamp, Ticks, Width};

use crate::fixture::*;

/// Lets a request time out, and gives the true time that it took.
fn time_to_time_out(
    driver: &mut Driver<impl Osal, TestLink>,
    truth: &VirtualOs,
    timeout: Duration,
    retries: u16,
) -> Duration {
    let mut stack = new_stack(Config::default(), 2);
    let agent = stack.register(AgentConfig::client()).unwrap();
    let mad = vendor_mad(Method::GET);
    let request = Request::new(PEER, &mad).timeout(timeout);
    stack
        .send(agent, request.retries(Retries(retries)))
        .unwrap();
    let start = truth.elapsed();
    let event = driver.next_event(&mut stack);
    assert!(matches!(event, Event::Ended(ended) if ended.outcome == Outcome::TimedOut));
    truth.elapsed() - start
}

#[test]
fn requests_straddling_a_wrap_time_out_on_time() {
    for width in [Width::U16, Width::U24, Width::U32, Width::U64] {
        let start = width.rewind(Stamp(0), Ticks(300));
        let os = VirtualOs::new(ClockSpec::hertz(width, 1000).unwrap(), start);
        let mut driver = Driver::new(os.clone(), TestLink::default());
        // Each attempt is padded by one tick.
        assert_eq!(time_to_time_out(&mut driver, &os, ms(200), 3), ms(804));
        assert_eq!(driver.clock_health().faults, 0);
    }
}

#[test]
fn a_timeout_may_be_many_times_the_counters_range() {
    let os = VirtualOs::new(ClockSpec::hertz(Width::U16, 1_000_000).unwrap(), Stamp(0));
    let mut driver = Driver::new(os.clone(), TestLink::default());
    let took = time_to_time_out(&mut driver, &os, ms(3000), 0);
    assert_eq!(took, ms(3000) + Duration::from_micros(1));
}

#[test]
fn a_short_timeout_begun_late_in_a_long_tick_is_not_early() {
    let os = VirtualOs::new(ClockSpec::hertz(Width::U32, 100).unwrap(), Stamp(0));
    let mut driver = Driver::new(os.clone(), TestLink::default());
    os.advance(Duration::from_micros(9900));
    assert_eq!(
        time_to_time_out(&mut driver, &os, ms(1), 0),
        Duration::from_micros(10_100)
    );
}

#[test]
fn early_wakes_expire_nothing() {
    let os = VirtualOs::default();
    let mut driver = Driver::new(os.clone(), TestLink::default());
    (0..200).for_each(|millis| os.wake_after(ms(millis)));
    assert!(time_to_time_out(&mut driver, &os, ms(200), 0) >= ms(200));
}

#[test]
fn a_broken_clock_is_reported_once_and_timeouts_go_on() {
    for (injected, seen) in [
        (InjectedFault::Frozen, ClockFault::Frozen),
        (InjectedFault::Backward, ClockFault::Backward),
    ] {
        let os = VirtualOs::default();
        let broken = FaultyClock::new(os.clone(), Some(injected));
        let mut driver = Driver::new(broken, TestLink::default());
        let took = time_to_time_out(&mut driver, &os, ms(200), 3);
        assert!(driver.clock_health().faults > 0);
        assert!((ms(800)..ms(820)).contains(&took), "{took:?}");
        assert_eq!(
            [driver.take_clock_fault(), driver.take_clock_fault()],
            [Some(seen), None]
        );
    }
}

#[test]
fn a_wait_for_an_event_can_be_bounded() {
    let os = VirtualOs::default();
    let mut driver = Driver::new(os.clone(), TestLink::default());
    let mut stack = new_stack(Config::default(), 1);
    assert!(driver.next_event_until(&mut stack, Some(at(30))).is_none());
    assert_eq!(os.elapsed(), ms(30));
}

#[test]
fn a_fault_can_be_seen_without_taking_it() {
    let broken = FaultyClock::new(VirtualOs::default(), Some(InjectedFault::Backward));
    let mut driver = Driver::new(broken, TestLink::default());
    assert!(!driver.has_clock_fault());
    driver.now();
    assert!(driver.has_clock_fault() && driver.take_clock_fault().is_some());
    assert!(!driver.has_clock_fault());
}

#[test]
fn the_clock_and_the_link_can_be_broken_while_the_driver_has_them() {
    let os = FaultyClock::new(VirtualOs::default(), None);
    let mut driver = Driver::new(os, SimLink::built_in());
    driver.os_mut().set_fault(Some(InjectedFault::Frozen));
    let fabric = driver.link_mut().fabric_mut();
    let cable = fabric.topology().find("ca3").unwrap().port(1);
    fabric.pull_cable(cable).unwrap();

    let mut stack = new_stack(Config::default(), 1);
    let agent = stack.register(AgentConfig::client()).unwrap();
    let get = directed(Method::GET, AttributeId::NODE_INFO, &[1, 3]);
    stack
        .send(agent, Request::new(Address::DIRECTED, &get))
        .unwrap();
    let event = driver.next_event(&mut stack);
    assert!(matches!(event, Event::Ended(ended) if ended.outcome == Outcome::TimedOut));
    assert_eq!(driver.take_clock_fault(), Some(ClockFault::Frozen));
}
