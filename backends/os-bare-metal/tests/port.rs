//! The port against the kit, and against clocks that fail.

#![cfg(not(loom))]

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use embedded_hal::delay::DelayNs;
use embedded_time::fraction::Fraction;
use embedded_time::{Clock, Instant, clock};
use mad_os_bare_metal::{BareMetalOs, Event, Halt, Naps, Sleep, hosted};
use mad_os_virtual::VirtualOs;
use mad_osal::kit::{self, Check, Skip};
use mad_osal::{ClockFault, ClockSpec, Osal, Stamp, Ticks, Timebase, Wait, Wakeup, Width};

#[derive(Clone, Copy)]
enum Timer {
    Running,
    Unreadable,
    Behind(u32),
}

/// A 24-bit timer at 32,768 Hz and a delay, in virtual time.
#[derive(Clone)]
struct Board {
    time: VirtualOs,
    timer: Rc<Cell<Timer>>,
    event: &'static Event,
}

impl Board {
    fn new() -> Self {
        let spec = ClockSpec::hertz(Width::U24, 32_768).unwrap();
        Self {
            time: VirtualOs::new(spec, Stamp(0xff_c000)),
            timer: Rc::new(Cell::new(Timer::Running)),
            event: Box::leak(Box::default()),
        }
    }

    fn port<S: Sleep>(&self, sleep: S) -> BareMetalOs<Self, S> {
        BareMetalOs::new(self.clone(), Width::U24, Ticks(1), sleep, self.event).unwrap()
    }

    fn port_with_timer<S: Sleep>(&self, sleep: S) -> impl Osal + use<S> {
        let timer = Milliseconds(self.time.clone());
        self.port(sleep)
            .with_timer(timer, Width::U32, Ticks(1))
            .unwrap()
    }

    fn naps(&self) -> Naps<Self> {
        Naps::new(self.clone(), Duration::from_micros(300))
    }

    /// Sleeps to the limit or an interrupt, whose handler raises the event.
    fn halt(&self, limit: Wait) {
        if self.time.clone().wait(limit) == Wakeup::Event {
            self.event.raise();
        }
    }
}

impl Clock for Board {
    type T = u32;
    const SCALING_FACTOR: Fraction = Fraction::new(1, 32_768);

    fn try_now(&self) -> Result<Instant<Self>, clock::Error> {
        self.halt(Wait::Poll);
        let count = self.time.clone().ticks().0 as u32;
        match self.timer.get() {
            Timer::Running => Ok(Instant::new(count)),
            Timer::Unreadable => Err(clock::Error::NotRunning),
            Timer::Behind(ticks) => Ok(Instant::new(count - ticks)),
        }
    }
}

/// A count of periodic interrupts.
struct Milliseconds(VirtualOs);

impl Clock for Milliseconds {
    type T = u32;
    const SCALING_FACTOR: Fraction = Fraction::new(1, 1000);

    fn try_now(&self) -> Result<Instant<Self>, clock::Error> {
        Ok(Instant::new(self.0.elapsed().as_millis() as u32))
    }
}

impl DelayNs for Board {
    fn delay_ns(&mut self, nanos: u32) {
        self.time.advance(Duration::from_nanos(nanos.into()));
        self.halt(Wait::Poll);
    }
}

fn assert_conforms(board: &Board, sleep: impl Sleep) {
    let report = kit::check(&mut board.port_with_timer(sleep), &mut board.time.clone());
    assert!(report.passed(), "{report}");
    let skipped: Vec<_> = report.skipped().collect();
    assert_eq!(skipped, [(Check::IdleWaitRests, Skip::NoProcessorTime)]);
}

#[test]
fn the_hosted_port_passes_the_kit() {
    let report = mad_kit_host::check(&mut hosted::open().unwrap());
    assert!(report.passed(), "{report}");
    let ran = |(check, why)| why == Skip::Inconclusive || check == Check::Wrap;
    assert!(report.skipped().all(ran), "{report}");
}

#[test]
fn halting_passes_the_kit_with_a_timer_armed_for_each_wait() {
    let board = Board::new();
    assert_conforms(&board, Halt::new(|limit| board.halt(limit)));
}

#[test]
fn halting_passes_the_kit_with_a_periodic_interrupt() {
    let board = Board::new();
    assert_conforms(&board, Halt::new(|_| board.halt(Wait::For(Ticks(33)))));
}

#[test]
fn napping_passes_the_kit() {
    let board = Board::new();
    assert_conforms(&board, board.naps());
}

fn assert_times_out_with_no_clock(board: &Board, mut os: impl Osal) {
    let mut time = Timebase::new(&mut os);
    board.timer.set(Timer::Unreadable);

    let timeout = Duration::from_millis(200);
    let deadline = time.now(&mut os).deadline(timeout);
    while !time.now(&mut os).has_reached(deadline) {
        time.wait_until(&mut os, Some(deadline));
        assert!(board.time.elapsed() < 2 * timeout);
    }
    assert!(board.time.elapsed() >= timeout);
    assert_eq!(time.take_fault(), Some(ClockFault::Frozen));
}

#[test]
fn naps_keep_timeouts_going_when_the_clock_cannot_be_read() {
    let board = Board::new();
    assert_times_out_with_no_clock(&board, board.port(board.naps()));
}

#[test]
fn a_second_timer_ends_halts_and_keeps_timeouts_going_when_the_clock_cannot_be_read() {
    let board = Board::new();
    let halt = Halt::new(|limit| {
        assert!(board.time.elapsed() < Duration::from_secs(1));
        board.halt(limit);
    });
    assert_times_out_with_no_clock(&board, board.port_with_timer(halt));
}

#[test]
fn a_clock_that_falls_during_a_halt_is_not_taken_for_a_long_sleep() {
    let board = Board::new();
    let mut os = board.port(Halt::new(|_| board.timer.set(Timer::Behind(5))));
    assert_eq!(os.wait(Wait::For(Ticks(1000))), Wakeup::Spurious);
}

#[test]
fn a_raised_event_prevents_the_halt() {
    let event = Event::new();
    assert_eq!(event.unless_raised(|| "halted"), Some("halted"));
    event.raise();
    assert_eq!(event.unless_raised(|| "halted"), None);
}
