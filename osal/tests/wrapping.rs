//! `time_after` and its family, against signed arithmetic and against unwrapped time.

use mad_osal::{
    Stamp, Ticks, Width, time_after, time_after_eq, time_before, time_before_eq, time_in_range,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// Whether all four comparisons agree with the sign of the 16-bit difference.
fn agrees_with_signed_difference(a: u16, b: u16) -> bool {
    let difference = a.wrapping_sub(b) as i16;
    let ordered = difference != i16::MIN;
    let (a, b) = (Stamp(a.into()), Stamp(b.into()));
    (time_after(a, b, Width::U16) == (difference > 0))
        & (time_after_eq(a, b, Width::U16) == (difference >= 0))
        & (time_before(a, b, Width::U16) == (ordered & (difference < 0)))
        & (time_before_eq(a, b, Width::U16) == (ordered & (difference <= 0)))
}

fn assert_every_distance_from(b: u16) {
    // With no early exit, the loop can be vectorised.
    let agrees = |a: u32| u32::from(agrees_with_signed_difference(a as u16, b));
    let agreed: u32 = (0..1 << 16).map(agrees).sum();
    assert_eq!(agreed, 1 << 16, "compared with {b}");
}

#[test]
fn every_16_bit_distance_is_ordered_from_each_edge() {
    for b in [0, 1, 0x7fff, 0x8000, 0xffff] {
        assert_every_distance_from(b);
    }
}

#[test]
#[ignore = "needs a release build"]
fn every_16_bit_pair_is_ordered() {
    // Opaque, so that the optimiser cannot answer without running the comparisons.
    (0..=u16::MAX).for_each(|b| assert_every_distance_from(std::hint::black_box(b)));
}

#[test]
fn only_widths_of_16_to_64_bits_exist() {
    let widths = (0..=u8::MAX).filter_map(Width::new).map(Width::bits);
    assert!(widths.eq(16..=64));
}

/// A value below `2^bits`, often at either end.
fn below(bits: u8) -> impl Strategy<Value = u64> {
    let max = u64::MAX >> (64 - bits);
    prop_oneof![0..=max, 0..4u64, max - 3..=max]
}

/// A width, a value of it, and a distance of less than half its range.
fn counter() -> impl Strategy<Value = (Width, Stamp, Ticks)> {
    prop_oneof![Just(24), Just(32), Just(64), 16..=64u8].prop_flat_map(|bits| {
        let (start, distance) = (below(bits).prop_map(Stamp), below(bits - 1).prop_map(Ticks));
        (Just(Width::new(bits).unwrap()), start, distance)
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_later_value_is_after_an_earlier_one_across_a_wrap((width, start, ticks) in counter()) {
        let end = Stamp(((u128::from(start.0) + u128::from(ticks.0)) % (1 << width.bits())) as u64);
        prop_assert_eq!(width.advance(start, ticks), end);
        prop_assert_eq!(width.rewind(end, ticks), start);
        prop_assert_eq!(width.distance(start, end), ticks);
        prop_assert!(time_after_eq(end, start, width) && time_before_eq(start, end, width));
        prop_assert!(!time_after(start, end, width) && !time_before(end, start, width));
        prop_assert_eq!(time_after(end, start, width), ticks.0 > 0);
        prop_assert_eq!(time_before(start, end, width), ticks.0 > 0);
    }

    #[test]
    fn a_range_holds_its_ends_and_middle_and_no_more((width, first, ticks) in counter()) {
        let at = |offset| width.advance(first, Ticks(offset));
        let holds = |stamp| time_in_range(stamp, first, at(ticks.0), width);
        prop_assert!(holds(first) && holds(at(ticks.0 / 2)) && holds(at(ticks.0)));
        prop_assert!(!holds(at(ticks.0 + 1)) && !holds(width.rewind(first, Ticks(1))));
    }

    #[test]
    fn opposite_values_are_unordered((width, a, _) in counter()) {
        let b = width.advance(a, Ticks(1 << (width.bits() - 1)));
        prop_assert!(!time_after_eq(a, b, width) && !time_before_eq(a, b, width));
    }

    #[test]
    fn bits_above_the_width_are_ignored((width, a, ticks) in counter(), noise: u64) {
        let noisy = Stamp(a.0 | noise & !width.max().0);
        let b = width.advance(a, ticks);
        prop_assert_eq!(time_after(b, noisy, width), ticks.0 > 0);
        prop_assert_eq!(time_after_eq(noisy, b, width), ticks.0 == 0);
    }
}
