//! Ports, good and flawed, and what to ask of their reports.

use std::time::Duration;

use mad_os_virtual::VirtualOs;
use mad_osal::kit::{self, Check, Report, Skip};
use mad_osal::{ClockSpec, Osal, Rate, Stamp, Ticks, Wait, Wakeup, Width};

pub(crate) fn spec(width: Width, hertz: u64, step: u64) -> ClockSpec {
    ClockSpec::new(width, Rate::hertz(hertz).unwrap(), Ticks(step)).unwrap()
}

/// A good port, half a second before its counter wraps.
pub(crate) fn about_to_wrap(spec: ClockSpec) -> VirtualOs {
    let before_wrap = spec.rate().ticks_covering(Duration::from_millis(500));
    VirtualOs::new(spec, spec.width().rewind(Stamp(0), before_wrap))
}

type WaitFn = dyn FnMut(&mut VirtualOs, Wait) -> Wakeup;

/// A good port, and a flaw laid over its description, its counter, its timer or its wait.
pub(crate) struct Port {
    pub(crate) truth: VirtualOs,
    declared: ClockSpec,
    ticks: Box<dyn FnMut(&mut VirtualOs) -> Stamp>,
    wait: Box<WaitFn>,
    timer: Option<ClockSpec>,
    timer_ticks: Box<dyn FnMut(&mut VirtualOs) -> Stamp>,
}

impl Port {
    pub(crate) fn on(spec: ClockSpec) -> Self {
        Self {
            truth: about_to_wrap(spec),
            declared: spec,
            ticks: Box::new(Osal::ticks),
            wait: Box::new(Osal::wait),
            timer: Some(spec),
            timer_ticks: Box::new(Osal::timer_ticks),
        }
    }

    pub(crate) fn at_1_mhz() -> Self {
        Self::on(spec(Width::U64, 1_000_000, 1))
    }

    pub(crate) fn declaring(self, declared: ClockSpec) -> Self {
        Self { declared, ..self }
    }

    pub(crate) fn reading(self, ticks: impl FnMut(&mut VirtualOs) -> Stamp + 'static) -> Self {
        let ticks = Box::new(ticks);
        Self { ticks, ..self }
    }

    pub(crate) fn timing(
        self,
        timer: Option<ClockSpec>,
        read: impl FnMut(&mut VirtualOs) -> Stamp + 'static,
    ) -> Self {
        let timer_ticks = Box::new(read);
        Self {
            timer,
            timer_ticks,
            ..self
        }
    }

    pub(crate) fn waiting(
        self,
        wait: impl FnMut(&mut VirtualOs, Wait) -> Wakeup + 'static,
    ) -> Self {
        let wait = Box::new(wait);
        Self { wait, ..self }
    }

    /// Changes each limit before a good wait sees it.
    pub(crate) fn converting(self, convert: fn(Wait) -> Wait) -> Self {
        self.waiting(move |os, limit| os.wait(convert(limit)))
    }

    pub(crate) fn check(mut self) -> Report {
        let mut rig = self.truth.clone();
        kit::check(&mut self, &mut rig)
    }
}

impl Osal for Port {
    type Waker = VirtualOs;

    fn clock(&self) -> ClockSpec {
        self.declared
    }

    fn ticks(&mut self) -> Stamp {
        (self.ticks)(&mut self.truth)
    }

    fn wait(&mut self, limit: Wait) -> Wakeup {
        (self.wait)(&mut self.truth, limit)
    }

    fn waker(&self) -> VirtualOs {
        self.truth.waker()
    }

    fn timer(&self) -> Option<ClockSpec> {
        self.timer
    }

    fn timer_ticks(&mut self) -> Stamp {
        (self.timer_ticks)(&mut self.truth)
    }
}

macro_rules! assert_fails {
    ($report:expr, $check:ident, $failure:pat $(if $guard:expr)?) => {{
        let report = $report;
        let failure = report.failure();
        assert!(matches!(failure, Some((Check::$check, $failure)) $(if $guard)?), "{report}");
    }};
}
pub(crate) use assert_fails;

pub(crate) const NO_PROCESSOR_TIME: (Check, Skip) = (Check::IdleWaitRests, Skip::NoProcessorTime);

#[track_caller]
pub(crate) fn skips(report: &Report) -> Vec<(Check, Skip)> {
    assert!(report.passed(), "{report}");
    report.skipped().collect()
}
