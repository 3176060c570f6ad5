//! Rates, deadlines and descriptions of counters.

use std::time::Duration;

use mad_osal::{
    ClockSpec, ClockSpecError, Countdown, Instant, Now, Rate, Stamp, Ticks, Width, earliest,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn at(nanos: u64) -> Now {
    Now::exact(Instant::from_nanos(nanos))
}

#[test]
fn three_hours_at_1024_hz_is_exact() {
    let (rate, three_hours) = (
        Rate::hertz(1024).unwrap(),
        Duration::from_millis(10_800_000),
    );
    assert_eq!(rate.ticks_covering(three_hours), Ticks(11_059_200));
    assert_eq!(rate.ticks_within(three_hours), Ticks(11_059_200));
    assert_eq!(rate.duration_of(Ticks(11_059_200)), three_hours);
}

#[test]
fn less_than_a_tick_is_covered_by_one() {
    let rate = Rate::hertz(100).unwrap();
    assert_eq!(rate.ticks_covering(Duration::from_millis(9)), Ticks(1));
    assert_eq!(rate.ticks_covering(Duration::ZERO), Ticks(0));
}

#[test]
fn a_cycle_counter_may_be_faster_than_32_bits_can_say() {
    let rate = Rate::hertz(4_700_000_001).unwrap();
    assert_eq!(
        rate.ticks_covering(Duration::from_secs(10)),
        Ticks(47_000_000_010)
    );
    assert_eq!(
        rate.duration_of(Ticks(47_000_000_010)),
        Duration::from_secs(10)
    );
    assert_eq!(Rate::hertz(1 << 62), Err(ClockSpecError::RateTooHigh));
}

#[test]
fn conversions_saturate() {
    let (fastest, slowest) = (Rate::hertz(u64::MAX >> 2), Rate::ratio(1, u32::MAX));
    let most = Ticks(u64::MAX);
    assert_eq!(fastest.unwrap().ticks_covering(Duration::MAX), most);
    let longest = Duration::from_nanos(u64::MAX);
    assert_eq!(slowest.unwrap().duration_of(most), longest);
}

#[test]
fn a_timeout_too_long_to_count_is_never_reached() {
    let deadline = at(5).deadline(Duration::MAX);
    assert_eq!(deadline, Instant::NEVER);
    assert!(!Now::exact(Instant::NEVER).has_reached(deadline));
}

#[test]
fn impossible_counters_are_refused_by_name() {
    for (ticks, seconds) in [(0, 1), (1, 0), (0, 0)] {
        assert_eq!(Rate::ratio(ticks, seconds), Err(ClockSpecError::ZeroRate));
    }
    let with_step = |step| ClockSpec::new(Width::U16, Rate::NANOSECONDS, Ticks(step)).err();
    assert_eq!(with_step(0), Some(ClockSpecError::ZeroStep));
    assert_eq!(with_step(1024), None);
    assert_eq!(with_step(1025), Some(ClockSpecError::StepTooLarge));
}

#[test]
fn the_earlier_deadline_wins_and_none_is_no_deadline() {
    let [one, two] = [1, 2].map(|nanos| Some(Instant::from_nanos(nanos)));
    let pairs = [
        (one, two),
        (two, one),
        (None, two),
        (two, None),
        (None, None),
    ];
    assert_eq!(
        pairs.map(|(a, b)| earliest(a, b)),
        [one, one, two, two, None]
    );
}

#[test]
fn a_countdown_starts_at_the_first_reading_that_differs() {
    let mut countdown = Countdown::after(at(100), Duration::from_nanos(10));
    assert!(!countdown.has_expired(at(100)));
    assert_eq!(countdown.deadline(), Some(Instant::from_nanos(101)));
    assert!(!countdown.has_expired(at(500)));
    assert_eq!(countdown.deadline(), Some(Instant::from_nanos(510)));
    assert!(!countdown.has_expired(at(509)));
    assert!(countdown.has_expired(at(510)));
}

#[test]
fn an_endless_countdown_needs_no_wake_up() {
    let mut countdown = Countdown::NEVER;
    assert!(!countdown.has_expired(at(u64::MAX)));
    assert_eq!(countdown.deadline(), None);
}

#[test]
fn a_deadline_keeps_its_distance_on_another_clock() {
    let translated = |nanos| at(100).translate(Instant::from_nanos(nanos), at(7));
    assert_eq!(translated(9), Instant::from_nanos(102));
    assert_eq!(translated(3), Instant::from_nanos(100));
    assert_eq!(at(7).translate(Instant::NEVER, at(100)), Instant::NEVER);
}

#[test]
fn a_wait_in_pieces_counts_the_longer_of_ticks_and_sleep() {
    let clock = ClockSpec::hertz(Width::U16, 1000).unwrap();
    let left = |now, slept| {
        let slept = Duration::from_millis(slept);
        clock.left_to_wait(Ticks(10), Stamp(0xfffe), Stamp(now), slept)
    };
    assert_eq!(left(2, 0), Some(Ticks(6)));
    assert_eq!(left(2, 7), Some(Ticks(3)));
    assert_eq!(left(20, 0), Some(Ticks(0)));
    assert_eq!(left(0xfff0, 2), Some(Ticks(8)));
    assert_eq!(left(0xfff0, 0), None);
}

#[test]
fn a_refused_counter_says_what_to_do() {
    assert!(ClockSpecError::ZeroStep.to_string().contains("step 1"));
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn conversions_round_to_the_adjacent_tick(
        ticks in prop_oneof![1..2000u64, 1..10_000_000_000u64],
        seconds in 1..100u32,
        nanos in prop_oneof![0..10_000_000u64, 0..1u64 << 60],
    ) {
        let (rate, duration) = (Rate::ratio(ticks, seconds).unwrap(), Duration::from_nanos(nanos));
        let (product, divisor) = (u128::from(nanos) * u128::from(ticks), u128::from(seconds) * 1_000_000_000);
        prop_assert_eq!(u128::from(rate.ticks_covering(duration).0), product.div_ceil(divisor));
        prop_assert_eq!(u128::from(rate.ticks_within(duration).0), product / divisor);
        prop_assert!(rate.duration_of(rate.ticks_covering(duration)) >= duration);
        prop_assert!(rate.duration_of(rate.ticks_within(duration)) <= duration);
    }
}
