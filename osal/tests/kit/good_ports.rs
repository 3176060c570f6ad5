//! The kit passes good ports, even on a loaded host, and says what it could not check.

use std::time::Duration;

use mad_os_virtual::VirtualOs;
use mad_osal::kit::{self, Check, Rig, Skip};
use mad_osal::{ClockSpec, Instant, Now, Osal, Stamp, Wait, Wakeup, Width};

use crate::fixture::{NO_PROCESSOR_TIME, about_to_wrap, skips, spec};

#[test]
fn virtual_time_passes_at_every_width_rate_and_step() {
    for width in [Width::U16, Width::U24, Width::U32, Width::U64] {
        for (hertz, step) in [(10, 1), (100, 1), (1024, 1), (32_768, 33), (1_000_000, 1)] {
            let mut os = about_to_wrap(spec(width, hertz, step));
            let report = kit::check(&mut os.clone(), &mut os);
            assert_eq!(skips(&report), [NO_PROCESSOR_TIME], "{:?}", os.clock());
        }
    }
}

#[test]
fn a_run_needs_under_two_seconds_of_the_ports_time_or_four_at_100_hz() {
    for (hertz, most_seconds) in [(1_000_000, 2), (1000, 2), (100, 4)] {
        let mut os = about_to_wrap(spec(Width::U32, hertz, 1));
        assert!(kit::check(&mut os.clone(), &mut os).passed());
        assert!(os.elapsed() < Duration::from_secs(most_seconds), "{os:?}");
    }
}

#[test]
fn a_wrap_that_was_not_seen_is_skipped() {
    let mut os = VirtualOs::default();
    let report = kit::check(&mut os.clone(), &mut os);
    let wrap = (Check::Wrap, Skip::WrapOutOfReach);
    assert_eq!(skips(&report), [NO_PROCESSOR_TIME, wrap]);
    assert!(
        report
            .to_string()
            .ends_with("18 passed, 2 skipped, 0 failed")
    );
}

/// A good port, or its rig, on a host that takes the processor away at random.
struct Loaded {
    time: VirtualOs,
    random: u64,
}

impl Loaded {
    /// Lets a stall of up to 100 ms fall before and after one call in eight.
    fn stalled<T>(&mut self, call: impl FnOnce(&mut VirtualOs) -> T) -> T {
        self.stall();
        let result = call(&mut self.time);
        self.stall();
        result
    }

    fn stall(&mut self) {
        self.random = self
            .random
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        if self.random >> 61 == 0 {
            let micros = ((self.random >> 32) % 100_000) >> (self.random >> 20 & 7);
            self.time.advance(Duration::from_micros(micros));
        }
    }
}

impl Osal for Loaded {
    type Waker = VirtualOs;

    fn clock(&self) -> ClockSpec {
        self.time.clock()
    }

    fn ticks(&mut self) -> Stamp {
        self.stalled(Osal::ticks)
    }

    fn wait(&mut self, limit: Wait) -> Wakeup {
        self.stalled(|time| time.wait(limit))
    }

    fn waker(&self) -> VirtualOs {
        self.time.waker()
    }

    fn timer(&self) -> Option<ClockSpec> {
        self.time.timer()
    }

    fn timer_ticks(&mut self) -> Stamp {
        self.stalled(Osal::timer_ticks)
    }
}

impl Rig for Loaded {
    fn reference(&mut self) -> Option<Now> {
        // A reference of 32,768 Hz, like a watch crystal.
        let (nanos, step) = (
            self.stalled(|time| time.elapsed().as_nanos() as u64),
            30_518,
        );
        let reading = Instant::from_nanos(nanos - nanos % step);
        Some(Now::new(reading, Duration::from_nanos(step)))
    }

    fn wake_later(&mut self, delay: Duration) -> bool {
        let late = Duration::from_millis(self.random >> 56);
        self.stalled(|time| time.wake_later(delay + late))
    }

    fn has_woken(&mut self) -> bool {
        self.stalled(Rig::has_woken)
    }

    fn simulate(&mut self, duration: Duration) -> bool {
        self.stalled(|time| time.simulate(duration))
    }
}

#[test]
fn stalls_of_the_host_never_fail_a_good_port() {
    let counters = [
        (Width::U16, 1_000_000, 1),
        (Width::U32, 100, 1),
        (Width::U64, 1_000_000_000, 1_000_000),
    ];
    for (width, hertz, step) in counters {
        for seed in 0..5 {
            let time = about_to_wrap(spec(width, hertz, step));
            let [mut os, mut rig] = [seed, !seed].map(|random| Loaded {
                time: time.clone(),
                random,
            });
            let report = kit::check(&mut os, &mut rig);
            assert!(report.passed(), "{hertz} Hz, seed {seed}:\n{report}");
        }
    }
}
