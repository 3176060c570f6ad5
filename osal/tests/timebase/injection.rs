//! What `FaultyClock` does to a counter.

use mad_os_virtual::VirtualOs;
use mad_osal::{ClockSpec, FaultyClock, InjectedFault, Osal, Stamp, Width};

use crate::machine::ms;

#[test]
fn an_injected_wrap_comes_after_1_ms() {
    let truth = VirtualOs::default();
    let mut os = FaultyClock::new(truth.clone(), Some(InjectedFault::Wrap));
    assert_eq!(os.ticks(), Stamp(u64::MAX - 999_999));
    truth.advance(ms(1));
    assert_eq!(os.ticks(), Stamp(0));
}

#[test]
fn a_backward_clock_runs_between_its_falls() {
    let mut truth = VirtualOs::new(ClockSpec::hertz(Width::U32, 1000).unwrap(), Stamp(50_000));
    let other_handle = truth.clone();
    let mut os = FaultyClock::new(&mut truth, Some(InjectedFault::Backward));
    let readings = [0, 0, 99, 1].map(|millis| {
        other_handle.advance(ms(millis));
        os.ticks().0
    });
    assert_eq!(readings, [50_000, 40_000, 40_099, 30_099]);
}

#[test]
fn a_jumping_clock_leaps_10_s_every_100_ms_and_its_timer_does_not() {
    let truth = VirtualOs::new(ClockSpec::hertz(Width::U32, 1000).unwrap(), Stamp(0));
    let mut os = FaultyClock::new(truth.clone(), Some(InjectedFault::Jump));
    let readings = [0, 0, 99, 1].map(|millis| {
        truth.advance(ms(millis));
        (os.ticks().0, os.timer_ticks().0)
    });
    assert_eq!(readings, [(0, 0), (10_000, 0), (10_099, 99), (20_100, 100)]);
}
