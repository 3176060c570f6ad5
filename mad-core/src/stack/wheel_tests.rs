extern crate std;

use std::collections::BTreeMap;
use std::vec;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::table::{SlotIndex, Table};
use super::wheel::{SEARCH_LIMIT, Step, Wheel};
use crate::Slot;
use mad_osal::{Instant, Now};

#[test]
fn a_deadline_is_never_one_at_which_step_has_nothing_to_do() {
    let mut slots = vec![Slot::EMPTY; SEARCH_LIMIT + 1];
    let (mut table, mut wheel) = (Table::new(&mut slots).unwrap(), Wheel::EMPTY);
    assert_eq!(wheel.step(&mut table, Now::exact(Instant::ZERO)), None);
    for slot in 0..=SEARCH_LIMIT as u16 {
        wheel.arm(&mut table, SlotIndex(slot), Instant::from_nanos(0x180));
    }
    let now = Now::exact(wheel.deadline(&table).unwrap());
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
        let mut table = Table::new(&mut slots).unwrap();
        let (mut wheel, mut model, mut time) = (Wheel::EMPTY, BTreeMap::new(), start);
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
                    let now = Now::exact(Instant::from_nanos(time));
                    for _ in 0..if operation == 3 { slot % 4 } else { u16::MAX } {
                        match wheel.step(&mut table, now) {
                            Some(Step::Expired(index)) => {
                                prop_assert!(now.has_reached(model.remove(&index.0).unwrap()));
                            }
                            Some(Step::Moved) => {}
                            None => {
                                prop_assert!(model.values().all(|&e| !now.has_reached(e)));
                                let next = wheel.deadline(&table);
                                prop_assert!(next.is_none_or(|next| !now.has_reached(next)));
                                break;
                            }
                        }
                    }
                }
            }
            let due = model.values().min().map(|&e| e.max(Instant::from_nanos(time)));
            let deadline = wheel.deadline(&table);
            prop_assert_eq!(deadline.is_some(), due.is_some());
            prop_assert!(deadline <= due);
        }
    }
}
