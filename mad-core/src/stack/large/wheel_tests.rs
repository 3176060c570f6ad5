extern crate std;

use std::collections::BTreeMap;
use std::vec;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::wheel::{SEARCH_LIMIT, Timers};
use crate::Slot;
use crate::stack::table::{SlotIndex, Table};
use crate::stack::timers::Step;
use mad_osal::Instant;

#[test]
fn a_deadline_is_never_one_at_which_step_has_nothing_to_do() {
    let mut slots = vec![Slot::EMPTY; SEARCH_LIMIT + 1];
    let (mut table, mut wheel) = (Table::new(slots.as_mut_slice().into()), Timers::EMPTY);
    assert_eq!(wheel.step(&mut table, Instant::ZERO), None);
    for slot in 0..=SEARCH_LIMIT as u16 {
        wheel.arm(&mut table, SlotIndex(slot), Instant::from_nanos(0x180));
    }
    let now = wheel.deadline(&table);
    assert!(wheel.step(&mut table, now).is_some());
}

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    /// Polls are cut short at random, so timers are also armed in the middle of a drain.
    #[test]
    fn agrees_with_a_sorted_map(
        start in prop_oneof![Just(0), any::<u64>().prop_map(|n| n / 2)],
        operations in prop::collection::vec((0..5u8, 0..24u16, any::<u64>(), 20..64u32), 0..200),
    ) {
        let mut slots = vec![Slot::EMPTY; 24];
        let mut table = Table::new(slots.as_mut_slice().into());
        let (mut wheel, mut model, mut time) = (Timers::EMPTY, BTreeMap::new(), start);
        for (operation, slot, amount, shift) in operations {
            let amount = amount >> shift;
            match operation {
                0 | 1 => {
                    let expiry = Instant::from_nanos((time + amount).saturating_sub(3));
                    wheel.arm(&mut table, SlotIndex(slot), expiry);
                    model.insert(slot, expiry);
                }
                2 => {
                    wheel.cancel(&mut table, SlotIndex(slot));
                    model.remove(&slot);
                }
                _ => {
                    time += amount;
                    let now = Instant::from_nanos(time);
                    for _ in 0..if operation == 3 { slot % 4 } else { u16::MAX } {
                        match wheel.step(&mut table, now) {
                            Some(Step::Expired(index)) => {
                                prop_assert!(model.remove(&index.0).unwrap() <= now);
                            }
                            Some(Step::Moved) => {}
                            None => {
                                prop_assert!(model.values().all(|&e| e > now));
                                prop_assert!(wheel.deadline(&table) > now);
                                break;
                            }
                        }
                    }
                }
            }
            let due = model.values().min().map(|&e| e.max(Instant::from_nanos(time)));
            let deadline = Some(wheel.deadline(&table)).filter(|&at| at != Instant::NEVER);
            prop_assert_eq!(deadline.is_some(), due.is_some());
            prop_assert!(deadline <= due);
        }
    }
}
