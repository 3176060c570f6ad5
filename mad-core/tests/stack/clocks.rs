//! Timeouts on a busy stack whose counter is broken, judged by true time.

use std::time::Duration;

use mad_core::wire::Method;
use mad_core::{AgentConfig, Config, Driver, Event, Outcome, Request, Retries, Stack};
use mad_os_virtual::VirtualOs;
use mad_osal::{ClockFault, ClockSpec, FaultyClock, InjectedFault, Stamp, Width};

use crate::fixture::*;

struct Rig {
    truth: VirtualOs,
    driver: Driver<FaultyClock<VirtualOs>, TestLink>,
    stack: Stack<'static>,
}

impl Rig {
    /// A stack with a request that nobody answers: 4 attempts of 200 ms.
    fn new(hertz: u64, fault: InjectedFault) -> Self {
        let truth = VirtualOs::new(ClockSpec::hertz(Width::U64, hertz).unwrap(), Stamp(0));
        let os = FaultyClock::new(truth.clone(), Some(fault));
        let mut stack = new_stack(Config::default(), 2);
        let agent = stack.register(AgentConfig::client()).unwrap();
        let mad = vendor_mad(Method::GET);
        stack
            .send(agent, Request::new(PEER, &mad).retries(Retries(3)))
            .unwrap();
        let driver = Driver::new(os, TestLink::default());
        Self {
            truth,
            driver,
            stack,
        }
    }

    #[track_caller]
    fn assert_timed_out(mut self, event: Option<Event>, latest: Duration, fault: ClockFault) {
        assert!(matches!(event, Some(Event::Ended(ended)) if ended.outcome == Outcome::TimedOut));
        let took = self.truth.elapsed();
        assert!((ms(800)..=latest).contains(&took), "{took:?}");
        assert_eq!(self.driver.take_clock_fault(), Some(fault));
    }
}

const FAULTS: [(InjectedFault, ClockFault); 3] = [
    (InjectedFault::Frozen, ClockFault::Frozen),
    (InjectedFault::Backward, ClockFault::Backward),
    (InjectedFault::Jump, ClockFault::Jump),
];

#[test]
fn a_request_times_out_on_time_among_unrelated_wake_ups() {
    for (injected, fault) in FAULTS {
        for (hertz, gap, latest) in [(100, 20, 900), (100, 3, 900), (1_000_000_000, 1, 802)] {
            let mut rig = Rig::new(hertz, injected);
            (1..2000 / gap).for_each(|n| rig.truth.wake_after(ms(n * gap)));
            let event = rig.driver.next_event(&mut rig.stack);
            rig.assert_timed_out(Some(event), ms(latest), fault);
        }
    }
}

#[test]
fn a_request_times_out_on_time_for_a_caller_that_only_polls() {
    for (injected, fault) in FAULTS {
        let mut rig = Rig::new(1_000_000, injected);
        while !rig.stack.has_events() && rig.truth.elapsed() < ms(2000) {
            rig.truth.advance(Duration::from_micros(100));
            rig.driver.poll(&mut rig.stack);
        }
        let event = rig.stack.next_event();
        rig.assert_timed_out(event, ms(803), fault);
    }
}
