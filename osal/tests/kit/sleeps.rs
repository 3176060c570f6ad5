//! Async ports, sound and broken.

use std::pin::pin;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use mad_os_virtual::VirtualOs;
use mad_osal::kit::{self, Check, Report};
use mad_osal::{AsyncOsal, ClockSpec, Stamp, Width};

/// It counts milliseconds. The fields are in thousandths of what is right.
struct Port {
    os: VirtualOs,
    sleeps_last: u32,
    counts_asleep: u32,
    timer_rate: u32,
    missed: Duration,
}

impl AsyncOsal for Port {
    fn clock(&self) -> ClockSpec {
        ClockSpec::hertz(Width::U32, 1000).unwrap()
    }

    fn ticks(&mut self) -> Stamp {
        Stamp((self.os.elapsed() - self.missed).as_millis() as u64)
    }

    async fn sleep(&mut self, length: Duration) {
        let length = length * self.sleeps_last / 1000;
        self.os.advance(length);
        self.missed += length * (1000 - self.counts_asleep) / 1000;
    }

    fn timer(&self) -> Option<ClockSpec> {
        Some(ClockSpec::NANOSECONDS)
    }

    fn timer_ticks(&mut self) -> Stamp {
        Stamp((self.os.elapsed() * self.timer_rate / 1000).as_nanos() as u64)
    }
}

fn check([sleeps_last, counts_asleep, timer_rate]: [u32; 3]) -> Report {
    let (mut rig, missed) = (VirtualOs::default(), Duration::ZERO);
    let mut port = Port {
        os: rig.clone(),
        sleeps_last,
        counts_asleep,
        timer_rate,
        missed,
    };
    match pin!(kit::check_async(&mut port, &mut rig)).poll(&mut Context::from_waker(Waker::noop()))
    {
        Poll::Ready(report) => report,
        Poll::Pending => panic!("no sleep waits here"),
    }
}

#[test]
fn a_sound_async_port_passes_all_that_applies() {
    let report = check([1000; 3]);
    assert!(
        report
            .to_string()
            .ends_with("10 passed, 10 skipped, 0 failed"),
        "{report}"
    );
}

#[test]
fn each_fault_of_an_async_port_is_named() {
    for (port, expected) in [
        ([300, 1000, 1000], Check::ElapsedIsHonest),
        ([1000, 500, 1000], Check::RateWhileIdle),
        ([1000, 1000, 2000], Check::TimerRate),
    ] {
        let report = check(port);
        assert_eq!(
            report.failure().map(|(check, _)| check),
            Some(expected),
            "{report}"
        );
    }
}
