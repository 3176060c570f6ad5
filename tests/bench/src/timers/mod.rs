//! Cancelling one timer and arming another, among many with mixed timeouts.

mod peers;
use std::hint::black_box;
use std::time;

use anyhow::{Context, Result};
use mad_osal::Instant;

use crate::measure::medians;
use crate::stack::Wheel;

/// In nanoseconds: from an RNR pause, through OpenSM's 200 ms, to the limit of an RMPP transfer.
const TIMEOUTS: [u64; 8] = [
    1_000_000,
    5_000_000,
    50_000_000,
    200_000_000,
    200_000_000,
    1_000_000_000,
    4_096_000_000,
    40_000_000_000,
];
const OPERATIONS: u64 = 200_000;

pub(crate) fn report() -> Result<()> {
    println!("\nTimer cancel and arm, mixed timeouts, in ns (and times ours)");
    compare::<64, 128>()?;
    compare::<4096, 8192>()
}

fn compare<const TIMERS: usize, const TWICE: usize>() -> Result<()> {
    let [ours, peers @ ..] = medians(
        9,
        [
            &mut || {
                let mut slots = Vec::new();
                let mut wheel = Wheel::new(&mut slots, TIMERS).context("no slots")?;
                Ok(time_rearming::<TIMERS>(|timer, expiry| {
                    black_box(&mut wheel).arm(timer as u16, Instant::from_nanos(expiry));
                }))
            },
            &mut || Ok(time_rearming::<TIMERS>(peers::binary_heap::<TWICE>())),
            &mut || Ok(time_rearming::<TIMERS>(peers::embassy::<TIMERS>())),
            &mut || Ok(time_rearming::<TIMERS>(peers::nexus(TIMERS))),
        ],
    )?;
    print!("  {TIMERS:>4} timers   madstack {ours:.1}");
    for (name, peer) in ["heapless", "embassy", "nexus-timer"].iter().zip(peers) {
        print!("   {name} {peer:.1} ({:.1})", peer / ours);
    }
    println!();
    Ok(())
}

/// The nanoseconds that `rearm(timer, expiry)` takes. Every contender gets the same sequence.
fn time_rearming<const TIMERS: usize>(mut rearm: impl FnMut(usize, u64)) -> f64 {
    (0..TIMERS).for_each(|timer| rearm(timer, TIMEOUTS[timer % TIMEOUTS.len()]));
    let mut random = 1u64;
    let start = time::Instant::now();
    for operation in 0..OPERATIONS {
        random = random
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        let expiry = operation * 100 + TIMEOUTS[(random >> 61) as usize];
        rearm((random >> 32) as usize % TIMERS, expiry);
    }
    start.elapsed().as_secs_f64() * 1e9 / OPERATIONS as f64
}
