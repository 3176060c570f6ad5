//! Runs a batch of seeds, or replays one. `cargo xtask soak` builds and starts it.

use std::ops::Range;
use std::process::ExitCode;
use std::{env, panic};

use mad_soak::{Tally, run, subnet};

/// A smaller batch may miss a rare path by chance.
const FULL_BATCH: u64 = 200;

fn main() -> ExitCode {
    let numbers: Result<Vec<u64>, _> = env::args().skip(1).map(|word| word.parse()).collect();
    let result = match numbers.as_deref() {
        Ok(&[seed]) => {
            print!("{}", run_both(seed, true));
            Ok(())
        }
        Ok(&[first, count]) => batch(first..first.saturating_add(count)),
        _ => Err("give one seed to replay, or a first seed and a count".into()),
    };
    result.map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn run_both(seed: u64, is_traced: bool) -> Tally {
    let mut tally = run(seed, is_traced);
    tally += subnet::run(seed);
    tally
}

fn batch(seeds: Range<u64>) -> Result<(), String> {
    let mut total = Tally::default();
    for seed in seeds.clone() {
        total += panic::catch_unwind(|| run_both(seed, false))
            .map_err(|_| format!("seed {seed} failed: see `cargo xtask soak --replay {seed}`"))?;
    }
    print!("{total}");
    let missing: Vec<_> = total.missing().collect();
    if missing.is_empty() || seeds.end - seeds.start < FULL_BATCH {
        Ok(())
    } else {
        Err(format!("these never occurred: {missing:?}"))
    }
}
