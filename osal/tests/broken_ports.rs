//! Each deliberately broken port fails the kit, with the right diagnosis.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use mad_os_virtual::VirtualOs;
use mad_osal::kit::{self, Check, Failure::*, Report, Rig, Skip};
use mad_osal::{ClockSpec, Now, Osal, Rate, Stamp, Ticks, Wait, Wakeup, Width};

type WaitFn = dyn FnMut(&mut VirtualOs, Wait) -> Wakeup;

/// A good port, and a flaw laid over its description, its counter or its wait.
struct Port {
    truth: VirtualOs,
    declared: ClockSpec,
    ticks: Box<dyn FnMut(&mut VirtualOs) -> Stamp>,
    wait: Box<WaitFn>,
}

fn spec(width: Width, hertz: u32, step: u64) -> ClockSpec {
    ClockSpec::new(width, Rate::hertz(hertz).unwrap(), Ticks(step)).unwrap()
}

impl Port {
    /// A good port, half a second before its counter wraps.
    fn on(spec: ClockSpec) -> Self {
        let before_wrap = spec.rate().ticks_covering(Duration::from_millis(500));
        Self {
            truth: VirtualOs::new(spec, spec.width().rewind(Stamp(0), before_wrap)),
            declared: spec,
            ticks: Box::new(Osal::ticks),
            wait: Box::new(Osal::wait),
        }
    }

    fn at_1_mhz() -> Self {
        Self::on(spec(Width::U64, 1_000_000, 1))
    }

    fn declaring(self, declared: ClockSpec) -> Self {
        Self { declared, ..self }
    }

    fn reading(self, ticks: impl FnMut(&mut VirtualOs) -> Stamp + 'static) -> Self {
        let ticks = Box::new(ticks);
        Self { ticks, ..self }
    }

    fn waiting(self, wait: impl FnMut(&mut VirtualOs, Wait) -> Wakeup + 'static) -> Self {
        let wait = Box::new(wait);
        Self { wait, ..self }
    }

    /// Changes each limit before a good wait sees it.
    fn converting(self, convert: fn(Wait) -> Wait) -> Self {
        self.waiting(move |os, limit| os.wait(convert(limit)))
    }

    fn check(mut self) -> Report {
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
}

macro_rules! assert_fails {
    ($report:expr, $check:ident, $failure:pat $(if $guard:expr)?) => {{
        let report = $report;
        let failure = report.failure();
        assert!(matches!(failure, Some((Check::$check, $failure)) $(if $guard)?), "{report}");
    }};
}

#[test]
fn frozen_ticks_are_named_and_nothing_else_passes() {
    let report = Port::at_1_mhz().reading(|_| Stamp(7)).check();
    assert_fails!(&report, TicksAdvance, Frozen { at: Stamp(7) });
    assert_eq!(report.skipped().count(), Check::ALL.len() - 1);
    let first_line = "FAILED   ticks-advance: the counter is frozen at 7; start the timer";
    assert!(report.to_string().starts_with(first_line), "{report}");
}

#[test]
fn a_counter_that_counts_down_falls() {
    let port = Port::at_1_mhz().reading(|os| Stamp(!os.ticks().0));
    assert_fails!(port.check(), TicksNeverFall, Fell { .. });
}

#[test]
fn a_counter_that_is_set_back_late_in_the_run_falls() {
    let port = Port::at_1_mhz().reading(|os| {
        let micros = os.elapsed().as_micros() as u64;
        Stamp(micros + if micros < 400_000 { 900_000 } else { 700_000 })
    });
    assert_fails!(port.check(), TicksNeverFall, Fell { .. });
}

#[test]
fn a_rate_of_1024_hz_declared_as_1000_is_wrong() {
    let port = Port::on(spec(Width::U32, 1024, 1)).declaring(spec(Width::U32, 1000, 1));
    assert_fails!(port.check(), Rate, WrongRate { counted, really } if counted > really);
}

#[test]
fn a_forgotten_prescaler_is_a_wrong_rate() {
    let port = Port::on(spec(Width::U32, 125_000, 1)).declaring(spec(Width::U32, 1_000_000, 1));
    assert_fails!(port.check(), Rate, WrongRate { counted, really } if counted < really);
}

#[test]
fn a_narrower_counter_than_declared_has_the_wrong_width() {
    for (real, claimed) in [(Width::U16, Width::U32), (Width::U32, Width::U64)] {
        let port = Port::on(spec(real, 1000, 1)).declaring(spec(claimed, 1000, 1));
        let bits = (claimed.bits(), real.bits());
        assert_fails!(port.check(), Wrap, WrongWidth { declared, seen } if (declared, seen) == bits);
    }
}

#[test]
fn nanoseconds_that_move_by_milliseconds_understate_the_step() {
    for claimed in [1, 500_000] {
        let nanoseconds = |step| spec(Width::U64, 1_000_000_000, step);
        let port = Port::on(nanoseconds(1_000_000)).declaring(nanoseconds(claimed));
        assert_fails!(port.check(), Step, StepUnderstated { seen, .. } if seen.0 == 1_000_000);
    }
}

#[test]
fn a_cycle_counter_that_sleeps_with_the_core_stops_while_idle() {
    let asleep = Rc::new(Cell::new(Duration::ZERO));
    let slept = Rc::clone(&asleep);
    let port = Port::at_1_mhz()
        .reading(move |os| Stamp((os.elapsed() - slept.get()).as_micros() as u64))
        .waiting(move |os, limit| {
            let (start, wakeup) = (os.elapsed(), os.wait(limit));
            asleep.set(asleep.get() + os.elapsed() - start);
            wakeup
        });
    assert_fails!(port.check(), RateWhileIdle, StopsWhileIdle { .. });
}

#[test]
fn a_counter_that_jumps_in_short_waits_makes_timeouts_early() {
    let jumped = Rc::new(Cell::new(false));
    let (pending, mut ahead) = (Rc::clone(&jumped), 0);
    let port = Port::at_1_mhz()
        .reading(move |os| {
            ahead += 5000 * u64::from(pending.take());
            Stamp(os.ticks().0.wrapping_add(ahead))
        })
        .waiting(move |os, limit| match limit {
            Wait::For(Ticks(1000..2000)) if os.elapsed() > Duration::from_millis(400) => {
                jumped.set(true);
                Wakeup::Spurious
            }
            _ => os.wait(limit),
        });
    assert_fails!(port.check(), NeverEarly, EarlyTimeout { .. });
}

#[test]
fn a_poll_taken_as_for_ever_never_ends() {
    let port = Port::at_1_mhz().converting(|limit| match limit {
        Wait::Poll => Wait::Forever,
        _ => limit,
    });
    let report = port.check();
    assert_fails!(report, ShortWaitsEnd, WaitNeverEnds { limit } if limit == Wait::Poll);
}

#[test]
fn a_limit_rounded_down_to_zero_and_taken_as_for_ever_never_ends() {
    let port = Port::at_1_mhz().converting(|limit| match limit {
        Wait::For(Ticks(..1000)) => Wait::Forever,
        _ => limit,
    });
    let one_tick = Wait::For(Ticks(1));
    assert_fails!(port.check(), ShortWaitsEnd, WaitNeverEnds { limit } if limit == one_tick);
}

#[test]
fn a_wait_that_only_polls_never_blocks() {
    let port = Port::at_1_mhz().converting(|_| Wait::Poll);
    assert_fails!(port.check(), IdleWaitBlocks, WaitNeverBlocks { .. });
}

#[test]
fn a_limit_rounded_down_is_a_false_elapsed() {
    let port = Port::at_1_mhz().converting(|limit| match limit {
        Wait::For(ticks) => Wait::For(Ticks(ticks.0 / 1000 * 1000)),
        _ => limit,
    });
    assert_fails!(port.check(), ElapsedIsHonest, FalseElapsed { .. });
}

#[test]
fn a_limit_cut_to_32_bits_is_a_false_elapsed() {
    let port = Port::at_1_mhz().converting(|limit| match limit {
        Wait::For(ticks) => Wait::For(Ticks((ticks.0 as u32).into())),
        _ => limit,
    });
    assert_fails!(port.check(), LongestWait, FalseElapsed { .. });
}

#[test]
fn a_wait_for_ever_that_the_system_refuses_never_blocks() {
    let port = Port::at_1_mhz().waiting(|os, limit| match limit {
        Wait::Forever => Wakeup::Spurious,
        _ => os.wait(limit),
    });
    assert_fails!(port.check(), EndlessWait, WaitNeverBlocks { .. });
}

#[test]
fn an_event_that_is_not_latched_is_lost() {
    let port = Port::at_1_mhz().waiting(|os, limit| {
        os.wait(Wait::Poll);
        os.wait(limit)
    });
    assert_fails!(port.check(), EventBeforeWait, EventLost { .. });
}

#[test]
fn an_event_reported_as_spurious_is_lost() {
    let port = Port::at_1_mhz().waiting(|os, limit| match os.wait(limit) {
        Wakeup::Event => Wakeup::Spurious,
        other => other,
    });
    assert_fails!(port.check(), EventBeforeWait, EventLost { .. });
}

#[test]
fn an_event_that_stays_raised_never_clears() {
    let mut raised = false;
    let port = Port::at_1_mhz().waiting(move |os, limit| {
        raised = raised || os.wait(limit) == Wakeup::Event;
        if raised {
            Wakeup::Event
        } else {
            Wakeup::Elapsed
        }
    });
    assert_fails!(port.check(), ShortWaitsEnd, EventNeverClears);
}

/// Tests the event, and then after `gap` sleeps without looking again.
fn with_gap(gap: Duration) -> Port {
    Port::at_1_mhz().waiting(move |os, limit| {
        let (Wait::For(ticks), start) = (limit, os.elapsed()) else {
            return os.wait(limit);
        };
        let wakeup = os.wait(limit);
        let took = os.elapsed() - start;
        if wakeup == Wakeup::Event && !took.is_zero() && took <= gap {
            os.advance(Duration::from_micros(ticks.0));
        }
        wakeup
    })
}

#[test]
fn a_sleep_that_no_event_ends_sleeps_through() {
    let port = with_gap(Duration::MAX);
    assert_fails!(port.check(), EventDuringWait, EventSleptThrough);
}

#[test]
fn a_gap_between_testing_the_event_and_sleeping_loses_the_race() {
    let port = with_gap(Duration::from_micros(2));
    assert_fails!(port.check(), EventRacingWait, EventSleptThrough);
}

#[test]
fn a_port_that_never_reports_elapsed_is_told_what_it_loses() {
    let port = Port::at_1_mhz().waiting(|os, limit| match os.wait(limit) {
        Wakeup::Elapsed => Wakeup::Spurious,
        other => other,
    });
    let (report, skip) = (port.check(), (Check::ElapsedIsHonest, Skip::NeverElapsed));
    assert!(
        report.passed() && report.skipped().any(|s| s == skip),
        "{report}"
    );
}

/// A rig on a processor that is never idle, which may also forget to say that it has woken.
struct Busy {
    truth: VirtualOs,
    is_forgetful: bool,
}

impl Rig for Busy {
    fn reference(&mut self) -> Option<Now> {
        self.truth.reference()
    }

    fn wake_later(&mut self, delay: Duration) -> bool {
        self.truth.wake_later(delay)
    }

    fn has_woken(&mut self) -> bool {
        self.truth.has_woken() && !self.is_forgetful
    }

    fn processor_time(&mut self) -> Option<Duration> {
        Some(self.truth.elapsed())
    }

    fn simulate(&mut self, duration: Duration) -> bool {
        self.truth.simulate(duration)
    }
}

fn check_busy(is_forgetful: bool) -> Report {
    let mut port = Port::at_1_mhz();
    let truth = port.truth.clone();
    kit::check(
        &mut port,
        &mut Busy {
            truth,
            is_forgetful,
        },
    )
}

#[test]
fn a_wait_that_keeps_the_processor_spins() {
    assert_fails!(check_busy(false), IdleWaitRests, WaitSpins { .. });
}

#[test]
fn a_rig_that_never_confirms_its_wake_is_blamed() {
    assert_fails!(check_busy(true), ShortWaitsEnd, RigNeverWoke);
}

#[test]
fn a_failure_says_what_was_asked_and_what_was_seen() {
    let port = Port::at_1_mhz().converting(|limit| match limit {
        Wait::For(Ticks(1000..2100)) => Wait::For(Ticks(500)),
        _ => limit,
    });
    let report = port.check();
    let text = report.to_string();
    let verdicts: Vec<_> = report.iter().map(|(_, verdict)| verdict.name()).collect();
    assert_eq!(verdicts[8..11], ["passed", "failed", "skipped"]);
    assert!(
        !report.passed() && text.ends_with("8 passed, 7 skipped, 1 failed"),
        "{text}"
    );
    assert!(
        text.contains(" ticks") && text.contains("Elapsed after 0.499 ms"),
        "{text}"
    );
    assert!(
        text.contains("skipped  wrap: fix the failure first"),
        "{text}"
    );
}

#[test]
fn a_counter_that_freezes_in_a_later_check_is_still_blamed() {
    let port = Port::at_1_mhz().reading(|os| Stamp(os.elapsed().as_micros().min(100) as u64));
    assert_fails!(port.check(), TicksAdvance, Frozen { .. });
}

#[test]
fn a_counter_that_gains_while_idle_has_the_wrong_rate() {
    let asleep = Rc::new(Cell::new(Duration::ZERO));
    let slept = Rc::clone(&asleep);
    let port = Port::at_1_mhz()
        .reading(move |os| Stamp((os.elapsed() + slept.get() / 10).as_micros() as u64))
        .waiting(move |os, limit| {
            let (start, wakeup) = (os.elapsed(), os.wait(limit));
            asleep.set(asleep.get() + os.elapsed() - start);
            wakeup
        });
    assert_fails!(port.check(), RateWhileIdle, WrongRate { .. });
}

#[test]
fn a_counter_is_called_frozen_only_after_a_second() {
    for (starts_after_ms, passes) in [(900, true), (1100, false)] {
        let delay = Duration::from_millis(starts_after_ms);
        let port = Port::at_1_mhz()
            .reading(move |os| Stamp(os.elapsed().saturating_sub(delay).as_micros() as u64));
        assert_eq!(port.check().passed(), passes);
    }
}

#[test]
fn a_wait_that_returns_every_20_us_never_blocks_and_one_of_a_millisecond_does() {
    for (micros, blocks) in [(20, false), (1000, true)] {
        let port = Port::at_1_mhz().waiting(move |os, limit| match limit {
            Wait::For(ticks) if ticks.0 > micros => match os.wait(Wait::For(Ticks(micros))) {
                Wakeup::Elapsed => Wakeup::Spurious,
                other => other,
            },
            _ => os.wait(limit),
        });
        let report = port.check();
        assert_eq!(
            report.failure().map(|(check, _)| check),
            (!blocks).then_some(Check::IdleWaitBlocks)
        );
    }
}

#[test]
fn a_rate_within_one_percent_is_tolerated() {
    let port = Port::on(spec(Width::U32, 1_005_000, 1)).declaring(spec(Width::U32, 1_000_000, 1));
    let report = port.check();
    assert!(report.passed(), "{report}");
}

#[test]
fn a_wrap_up_to_two_seconds_away_is_waited_for() {
    for (millis, is_seen) in [(2000, true), (5000, false)] {
        let mut port = Port::at_1_mhz();
        port.truth = VirtualOs::new(
            port.declared,
            Width::U64.rewind(Stamp(0), Ticks(millis * 1000)),
        );
        let skipped = port
            .check()
            .skipped()
            .any(|(check, _)| check == Check::Wrap);
        assert_eq!(skipped, !is_seen);
    }
}
