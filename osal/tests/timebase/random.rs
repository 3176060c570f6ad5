//! Seeded runs of waits, events and faults, on counters of every kind.

use mad_osal::{ClockSpec, InjectedFault, Osal, Rate, Stamp, Ticks};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::machine::{Machine, WIDTHS};

/// Something that can happen between two readings. Lengths are in sixteenths of a step.
#[derive(Clone, Debug)]
enum Move {
    Busy(u32),
    Wait(u32),
    EventIn(u32),
    SpuriousWake(u32),
    Fault(Option<InjectedFault>),
    LowReading(u64),
}

fn moves(faults: bool) -> impl Strategy<Value = Vec<Move>> {
    let length = || prop_oneof![0..40u32, 0..2000u32];
    let kinds = [
        None,
        None,
        Some(InjectedFault::Frozen),
        Some(InjectedFault::Backward),
    ];
    let one = prop_oneof![
        3 => length().prop_map(Move::Busy),
        8 => length().prop_map(Move::Wait),
        2 => length().prop_map(Move::EventIn),
        1 => length().prop_map(Move::SpuriousWake),
        2 => (0..kinds.len()).prop_map(move |kind| Move::Fault(kinds[kind])),
        1 => (1..5000u64).prop_map(Move::LowReading),
    ];
    prop::collection::vec(one, 0..80).prop_map(move |mut moves| {
        moves.retain(|one| faults || !matches!(one, Move::Fault(_) | Move::LowReading(_)));
        moves
    })
}

fn counters() -> impl Strategy<Value = (ClockSpec, Stamp)> {
    let rates = prop::sample::select(&[(100, 1), (1024, 1), (32_768, 1), (1_193_182, 65_536)]);
    let rates = prop_oneof![rates, (1_000_000..10_000_000_000u64, Just(1))];
    let widths = prop::sample::select(&WIDTHS);
    (widths, rates, prop_oneof![Just(1), 1..50u64], 0..3000u64).prop_map(
        |(width, (ticks, seconds), step, before_wrap)| {
            let spec = ClockSpec::new(width, Rate::ratio(ticks, seconds).unwrap(), Ticks(step));
            (spec.unwrap(), width.rewind(Stamp(0), Ticks(before_wrap)))
        },
    )
}

/// Plays `moves`, and gives how long a timeout of 100 steps then takes, in steps.
fn play(machine: &mut Machine, moves: Vec<Move>) -> u128 {
    let spec = machine.os.clock();
    let step = spec.rate().duration_of(spec.step());
    for one in moves {
        let now = machine.now();
        match one {
            Move::Busy(length) => machine.truth.advance(step * length / 16),
            Move::Wait(length) => _ = machine.wait_until(now.deadline(step * length / 16)),
            Move::EventIn(length) => machine.truth.wake_after(step * length / 16),
            Move::SpuriousWake(length) => {
                machine.time.plan_wait(Some(now.deadline(step * length)));
                machine.truth.advance(step * length / 16);
            }
            Move::Fault(fault) => machine.os.set_fault(fault),
            Move::LowReading(by) => {
                let reading = machine.os.ticks();
                machine.observe(spec.width().rewind(reading, Ticks(by)));
            }
        }
    }
    machine.sleep(step * 100).as_nanos() / step.as_nanos()
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_healthy_clock_is_never_early_late_or_accused(
        (spec, start) in counters(),
        moves in moves(false),
    ) {
        let mut machine = Machine::new(spec, start);
        let steps = play(&mut machine, moves);
        prop_assert!(steps <= 105, "{steps} steps");
        prop_assert_eq!(machine.time.health().faults, 0);
    }

    #[test]
    fn no_run_of_faults_makes_a_timeout_early_or_stuck(
        (spec, start) in counters(),
        moves in moves(true),
    ) {
        play(&mut Machine::new(spec, start), moves);
    }
}
