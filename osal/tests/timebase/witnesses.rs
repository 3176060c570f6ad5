//! Time from a counter and a timer, judged by a true time that neither shows.

use std::time::Duration;

use mad_osal::{ClockFault, ClockSpec, Instant, Now, Stamp, Timebase, Wait, Width};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::machine::ms;

const SECOND: u64 = 1_000_000_000;
const MILLISECOND: u64 = 1_000_000;

/// A piece of hardware that counts, unless it has been tampered with.
#[derive(Clone, Copy, Debug)]
struct Source {
    width: Width,
    hertz: u64,
    /// Where in a tick it was at the beginning, in nanoseconds.
    phase: u64,
    offset: u64,
    frozen_at: Option<u64>,
}

impl Source {
    fn new(width: Width, hertz: u64) -> Self {
        Self {
            width,
            hertz,
            phase: 0,
            offset: 0,
            frozen_at: None,
        }
    }

    fn spec(&self) -> ClockSpec {
        ClockSpec::hertz(self.width, self.hertz).unwrap()
    }

    fn ticks_in(&self, nanos: u64) -> u64 {
        (u128::from(nanos) * u128::from(self.hertz) / u128::from(SECOND)) as u64
    }

    fn nanos_in(&self, ticks: u64) -> u64 {
        (u128::from(ticks) * u128::from(SECOND)).div_ceil(self.hertz.into()) as u64
    }

    fn read(&self, truth: u64) -> Stamp {
        let count = self.ticks_in(self.frozen_at.unwrap_or(truth) + self.phase);
        Stamp(count.wrapping_add(self.offset))
    }

    fn leap(&mut self, nanos: u64) {
        self.offset = self.offset.wrapping_add(self.ticks_in(nanos));
    }
}

struct Board {
    counter: Source,
    timer: Source,
    truth: u64,
    time: Timebase,
    /// The furthest that any reading's latest instant has been behind the true time.
    greatest_lag: i128,
    /// How early the earliest timeout has been, of any length and begun at any reading.
    worst: u64,
}

impl Board {
    fn new(counter: Source, timer: Source) -> Self {
        let time = Timebase::starting_at(counter.spec(), counter.read(0)).with_timer(timer.spec());
        let mut board = Self {
            counter,
            timer,
            truth: 0,
            time,
            greatest_lag: i128::MIN,
            worst: 0,
        };
        board.now();
        board
    }

    fn both(width: Width, hertz: u64) -> Self {
        Self::new(Source::new(width, hertz), Source::new(width, hertz))
    }

    fn step(&self) -> u64 {
        self.counter.nanos_in(1).max(self.timer.nanos_in(1))
    }

    fn now(&mut self) -> Now {
        self.now_interrupted_for(0)
    }

    /// Reads the clocks, with a stall between the first reading of the one and of the other.
    fn now_interrupted_for(&mut self, mut stall: u64) -> Now {
        let now = self.time.observe_both(|| {
            let counter = self.counter.read(self.truth);
            let timer = self.timer.read(self.truth + stall);
            self.truth += std::mem::take(&mut stall);
            (counter, timer)
        });
        let lag = |instant: Instant| i128::from(self.truth) - i128::from(instant.as_nanos());
        let early = self.greatest_lag.saturating_sub(lag(now.instant()));
        self.worst = self.worst.max(early.max(0) as u64);
        self.greatest_lag = self.greatest_lag.max(lag(now.deadline(Duration::ZERO)));
        now
    }

    /// Waits towards `deadline`, unless an event comes after `gap`.
    fn wait(&mut self, deadline: Option<Instant>, gap: u64) {
        let length = match self.time.plan_wait(deadline) {
            Wait::Poll => 0,
            Wait::For(ticks) => self.counter.nanos_in(ticks.0),
            Wait::Forever => u64::MAX,
        };
        self.truth += length.min(gap);
        if length < gap {
            self.time.wait_elapsed();
        }
    }

    /// Runs a timeout, with `turn` between readings, and gives the true time that it took.
    fn run(&mut self, timeout: Duration, mut turn: impl FnMut(&mut Self, Instant)) -> Duration {
        let (start, deadline) = (self.truth, self.now().deadline(timeout));
        for _ in 0..1_000_000 {
            turn(self, deadline);
            if self.now().has_reached(deadline) {
                return Duration::from_nanos(self.truth - start);
            }
        }
        panic!("a timeout of {timeout:?} is stuck");
    }

    fn sleep(&mut self, timeout: Duration, gap: u64) -> Duration {
        self.run(timeout, |board, deadline| board.wait(Some(deadline), gap))
    }

    fn freeze(&mut self) {
        self.counter.frozen_at.get_or_insert(self.truth);
    }
}

#[test]
fn a_frozen_counter_times_out_however_often_events_come() {
    for hertz in [100, 1000, 32_768, SECOND] {
        for gap in [10_000, MILLISECOND, 20 * MILLISECOND, SECOND] {
            let mut board = Board::both(Width::U64, hertz);
            board.freeze();
            let took = board.sleep(ms(200), gap);
            let latest = ms(201) + Duration::from_nanos(6 * board.step());
            assert!((ms(200)..latest).contains(&took), "{hertz} Hz: {took:?}");
            assert_eq!(board.time.take_fault(), Some(ClockFault::Frozen));
            assert_eq!(board.time.health().faults, 1);
        }
    }
}

#[test]
fn a_caller_that_never_waits_times_out_on_any_counter_and_no_sound_one_is_accused() {
    for is_frozen in [false, true] {
        for pause in [10_000, 50 * MILLISECOND] {
            let mut board = Board::both(Width::U32, 1_000_000);
            board.counter.frozen_at = is_frozen.then_some(0);
            let took = board.run(ms(200), |board, _| board.truth += pause);
            assert!((ms(200)..=ms(300)).contains(&took), "{took:?}");
            assert_eq!(board.time.health().faults, u32::from(is_frozen));
        }
    }
}

#[test]
fn a_counter_that_only_counts_its_own_readings_is_frozen() {
    let mut board = Board::new(
        Source::new(Width::U32, 1_000_000),
        Source::new(Width::U32, 100),
    );
    board.freeze();
    let took = board.run(ms(200), |board, _| {
        board.truth += 100_000;
        board.counter.offset += 1;
    });
    assert!((ms(200)..ms(260)).contains(&took), "{took:?}");
    assert_eq!(board.time.take_fault(), Some(ClockFault::Frozen));
}

/// Runs a timeout of 200 ms, 1 ms into which `upset` strikes, and gives what was reported.
fn survives(board: &mut Board, upset: impl FnOnce(&mut Source, u64)) -> Option<ClockFault> {
    let mut upset = Some(upset);
    let took = board.run(ms(200), |board, deadline| match upset.take() {
        Some(upset) => {
            board.wait(Some(deadline), MILLISECOND);
            upset(&mut board.counter, board.truth);
        }
        None => board.wait(Some(deadline), SECOND),
    });
    assert!((ms(200)..ms(202)).contains(&took), "{took:?}");
    board.time.take_fault()
}

#[test]
fn a_leap_expires_nothing() {
    let mut board = Board::both(Width::U64, SECOND);
    let fault = survives(&mut board, |counter, _| counter.leap(10 * SECOND));
    assert_eq!(
        (fault, board.time.health().fault),
        (Some(ClockFault::Jump), None)
    );
}

#[test]
fn a_thaw_after_an_idle_freeze_expires_nothing() {
    let mut board = Board::both(Width::U64, SECOND);
    board.truth += MILLISECOND;
    board.freeze();
    board.wait(None, 5 * SECOND);
    let fault = survives(&mut board, |counter, _| counter.frozen_at = None);
    assert_eq!(fault, Some(ClockFault::Frozen));
}

#[test]
fn a_restart_that_looks_like_a_wrap_expires_nothing() {
    let counter = Source {
        offset: 3_000_000_000,
        ..Source::new(Width::U32, 1_000_000)
    };
    let mut board = Board::new(counter, Source::new(Width::U32, 1000));
    let restart = |counter: &mut Source, truth| {
        counter.offset = counter.ticks_in(truth).wrapping_neg();
    };
    assert_eq!(survives(&mut board, restart), Some(ClockFault::Jump));
}

#[test]
fn a_counter_that_runs_fast_is_held_to_the_timer() {
    let mut board = Board::both(Width::U64, SECOND);
    let took = board.run(ms(200), |board, _| {
        board.truth += 10_000;
        board.counter.leap(10_000);
    });
    assert!((ms(199)..=ms(200)).contains(&took), "{took:?}");
}

#[test]
fn a_timer_that_leaps_beside_a_running_counter_expires_nothing() {
    for hertz in [100, 1000, SECOND] {
        let timer = Source::new(Width::U64, SECOND);
        let mut board = Board::new(Source::new(Width::U64, hertz), timer);
        let took = board.run(ms(200), |board, deadline| {
            if board.truth == 0 {
                board.timer.leap(10 * SECOND);
            }
            board.wait(Some(deadline), MILLISECOND / 2);
        });
        assert!((ms(200)..ms(230)).contains(&took), "{hertz}: {took:?}");
    }
}

#[test]
fn a_timer_that_stops_is_reported_and_stops_no_timeout() {
    for gap in [10_000, SECOND] {
        for counter_is_frozen_too in [false, true] {
            let mut board = Board::both(Width::U32, 1_000_000);
            board.timer.frozen_at = Some(0);
            board.counter.frozen_at = counter_is_frozen_too.then_some(0);
            let took = board.sleep(ms(200), gap);
            assert!((ms(200)..ms(800)).contains(&took), "{gap}: {took:?}");
            let fault = board.time.take_fault().unwrap();
            let last = [ClockFault::TimerStopped, ClockFault::Frozen];
            assert_eq!(fault, last[usize::from(counter_is_frozen_too)]);
        }
    }
}

#[test]
fn a_counter_that_reads_as_noise_does_not_get_a_coarse_timer_dismissed() {
    let mut board = Board::new(
        Source::new(Width::U32, 1_000_000),
        Source::new(Width::U32, 100),
    );
    let took = board.run(ms(200), |board, _| {
        board.truth += 10_000;
        board.counter.offset = board
            .counter
            .offset
            .wrapping_mul(1_664_525)
            .wrapping_add(0x3c6e_f35f);
    });
    assert!((ms(160)..ms(500)).contains(&took), "{took:?}");
}

#[test]
fn idle_waits_do_not_set_sound_witnesses_at_odds() {
    let mut board = Board::new(
        Source::new(Width::U64, SECOND),
        Source::new(Width::U32, 100),
    );
    for _ in 0..100 {
        // The timer ticks during each idle wait, and never during a timeout.
        board.wait(None, 6 * MILLISECOND - 1);
        assert!(board.sleep(ms(4), SECOND) < ms(5));
    }
}

#[test]
fn a_timer_that_starts_again_is_a_witness_again() {
    let mut board = Board::both(Width::U32, 1_000_000);
    board.timer.frozen_at = Some(0);
    board.sleep(ms(200), SECOND);
    board.timer.frozen_at = None;
    board.sleep(ms(1), SECOND);
    let fault = survives(&mut board, |counter, _| counter.leap(10 * SECOND));
    assert_eq!(fault, Some(ClockFault::Jump));
}

#[test]
fn a_narrow_timer_shortens_waits_so_that_it_witnesses_idle_time_too() {
    let mut board = Board::new(
        Source::new(Width::U64, SECOND),
        Source::new(Width::U16, 1000),
    );
    let late = board.sleep(ms(600_000), u64::MAX) - ms(600_000);
    assert!(late < ms(1), "{late:?}");
    for _ in 0..10 {
        board.wait(None, u64::MAX);
        board.now();
    }
    assert_eq!(board.time.health().faults, 0);

    let before = board.now().instant();
    board.wait(None, 20 * MILLISECOND);
    board.counter.leap(1000 * SECOND);
    assert!(board.now().since(before) < ms(25));
    assert_eq!(board.time.take_fault(), Some(ClockFault::Jump));
}

#[test]
fn wide_witnesses_never_wake_an_idle_stack() {
    let mut board = Board::both(Width::U64, SECOND);
    assert_eq!(board.time.plan_wait(None), Wait::Forever);
}

#[test]
fn an_interruption_between_the_two_readings_is_no_fault() {
    let mut board = Board::both(Width::U64, SECOND);
    board.truth += 200 * MILLISECOND;
    board.now_interrupted_for(50 * MILLISECOND);
    assert_eq!(board.now().since(Instant::ZERO), ms(250));
    assert_eq!(board.time.health().faults, 0);
}

/// Something that can happen between two readings. Lengths are in nanoseconds.
#[derive(Clone, Debug)]
enum Move {
    Busy(u64),
    Wait(u64, u64),
    Idle(u64),
    Freeze,
    Thaw {
        catches_up: bool,
    },
    Leap(u64),
    Fall(u64),
    /// Many small leaps, with this much time between them.
    Creep(u64, u64),
}

fn moves(faults: bool) -> impl Strategy<Value = Vec<Move>> {
    let length = || (0..31u32, any::<u32>()).prop_map(|(bits, n)| u64::from(n) >> (31 - bits));
    let sound = prop_oneof![
        length().prop_map(Move::Busy),
        (length(), length()).prop_map(|(timeout, gap)| Move::Wait(timeout, gap)),
        length().prop_map(Move::Idle),
    ];
    let broken = prop_oneof![
        Just(Move::Freeze),
        any::<bool>().prop_map(|catches_up| Move::Thaw { catches_up }),
        length().prop_map(Move::Leap),
        length().prop_map(Move::Fall),
        (length(), length()).prop_map(|(leap, gap)| Move::Creep(leap, gap / 64 + 1)),
    ];
    let one =
        prop_oneof![3 => sound.clone(), 1 => if faults { broken.boxed() } else { sound.boxed() }];
    prop::collection::vec(one, 0..60)
}

fn source() -> impl Strategy<Value = Source> {
    let rates = prop::sample::select(&[100, 1000, 1024, 32_768, 1_000_000, 168_000_000]);
    let widths = prop::sample::select(&[Width::U32, Width::U64]);
    (widths, rates, 0..SECOND, any::<u64>()).prop_map(|(width, hertz, phase, offset)| Source {
        phase,
        offset,
        ..Source::new(width, hertz)
    })
}

fn play(board: &mut Board, moves: Vec<Move>) {
    for one in moves {
        let now = board.now();
        match one {
            Move::Busy(length) => board.truth += length,
            Move::Wait(timeout, gap) => {
                board.wait(Some(now.deadline(Duration::from_nanos(timeout))), gap);
            }
            Move::Idle(gap) => board.wait(None, gap),
            Move::Freeze => board.freeze(),
            Move::Thaw { catches_up } => {
                if let (Some(since), false) = (board.counter.frozen_at.take(), catches_up) {
                    let lost = board.counter.ticks_in(board.truth - since);
                    board.counter.offset = board.counter.offset.wrapping_sub(lost);
                }
            }
            Move::Leap(length) => board.counter.leap(length),
            Move::Fall(length) => {
                let ticks = board.counter.ticks_in(length);
                board.counter.offset = board.counter.offset.wrapping_sub(ticks);
            }
            Move::Creep(leap, gap) => {
                for _ in 0..12 {
                    board.truth += gap;
                    board.counter.leap(leap);
                    board.now();
                }
                // A timer that shows nothing through many leaps would be taken for stopped.
                board.truth += board.step();
            }
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        cases: 1000,
        ..ProptestConfig::default()
    })]

    #[test]
    fn sound_witnesses_are_never_early_late_or_accused(
        counter in source(),
        timer in source(),
        moves in moves(false),
    ) {
        let mut board = Board::new(counter, timer);
        play(&mut board, moves);
        let late = board.sleep(ms(200), 7 * MILLISECOND) - ms(200);
        prop_assert!(late.as_nanos() <= 3 * u128::from(counter.nanos_in(1)), "{late:?}");
        prop_assert_eq!((board.worst, board.time.health().faults), (0, 0));
    }

    #[test]
    fn whatever_the_counter_does_a_timeout_is_within_the_slack_and_ends(
        counter in source(),
        timer in source(),
        moves in moves(true),
        gap in 100_000..SECOND,
    ) {
        let mut board = Board::new(counter, timer);
        play(&mut board, moves);
        let took = board.sleep(ms(20), gap);
        let step = board.step();
        prop_assert!(took <= ms(40) + Duration::from_nanos(10 * step), "{took:?}");
        prop_assert!(board.worst <= MILLISECOND.max(4 * step), "{} ns early", board.worst);
    }
}
