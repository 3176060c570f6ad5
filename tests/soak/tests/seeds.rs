//! A few seeds. `cargo xtask soak` runs more.

use mad_soak::{Mark, run};

#[test]
fn the_first_seeds_break_no_promise() {
    for seed in 2..10 {
        assert_ne!(run(seed, false)[Mark::Requests], 0);
    }
}

#[test]
fn a_seed_replays_exactly() {
    assert_eq!(run(10, false), run(10, false));
    assert_ne!(run(10, false), run(11, false));
}
