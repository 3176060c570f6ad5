//! The instructions that the core runs for one request and its reply, counted by callgrind.

use std::hint::black_box;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use mad_core::wire::{Address, Mad};
use mad_core::{AgentId, Event, Outcome, Request, Stack};
use mad_osal::{Instant, Now};

use crate::echo::{Echo, one_hop_get, with_stack};

const LINK: &str = "<mad_bench::echo::Echo as mad_core::link::Link>";
const REQUESTS: u64 = 100_000;

pub(crate) fn report() -> Result<()> {
    println!("\nCore instructions for a directed-route request and its reply");
    for outstanding in [1, 64, 4096, 60_000] {
        let count = count(outstanding, 1)?;
        println!("  {outstanding:>6} outstanding, a poll each   {count:>5.0}");
    }
    println!(
        "  {:>6} outstanding, three polls   {:>5.0}",
        1,
        count(1, 3)?
    );
    Ok(())
}

fn count(outstanding: u16, polls: u16) -> Result<f64> {
    let folder = tempfile::tempdir()?;
    let profile = folder.path().join("profile");
    let status = Command::new("valgrind")
        .args([
            "--tool=callgrind",
            "--quiet",
            "--toggle-collect=mad_bench::instructions::counted",
        ])
        .arg("--dump-after=mad_bench::instructions::fill")
        .args(["transmit", "receive"].map(|method| format!("--toggle-collect={LINK}::{method}")))
        .arg(format!("--callgrind-out-file={}", profile.display()))
        .arg(env::current_exe()?)
        .args(["--workload", &outstanding.to_string(), &polls.to_string()])
        .status()
        .context("cannot start valgrind; is it installed?")?;
    ensure!(status.success(), "the workload failed: {status}");
    let profile = fs::read_to_string(profile)?;
    let total = (profile
        .lines()
        .find_map(|line| line.strip_prefix("totals: ")))
    .context("callgrind gave no total")?;
    Ok(total.trim().parse::<f64>()? / REQUESTS as f64)
}

/// Keeps `outstanding` requests waiting, with their timers armed, while each round sends one more
/// and has the oldest answered.
pub(crate) fn workload(outstanding: u16, polls: u16) -> Result<()> {
    with_stack(usize::from(outstanding) + 1, |stack, agent| {
        let (mad, mut link) = (one_hop_get()?, Echo::default());
        fill(stack, agent, &mad, &mut link, outstanding)?;
        let answered = counted(stack, agent, &mad, &mut link, polls);
        ensure!(answered == REQUESTS, "only {answered} were answered");
        Ok(())
    })
}

/// Callgrind starts a new count after this, since the link's toggles turn counting on here.
#[inline(never)]
fn fill(
    stack: &mut Stack<'_>,
    agent: AgentId,
    mad: &Mad,
    link: &mut Echo,
    count: u16,
) -> Result<()> {
    for _ in 0..count {
        stack.send(agent, Request::new(Address::DIRECTED, mad))?;
        stack.poll(Now::exact(Instant::ZERO), link);
    }
    Ok(())
}

#[inline(never)]
fn counted(stack: &mut Stack<'_>, agent: AgentId, mad: &Mad, link: &mut Echo, polls: u16) -> u64 {
    let mut answered = 0;
    for round in 0..REQUESTS {
        let now = Now::exact(Instant::from_nanos(round * 1000));
        let _ = stack.send(agent, Request::new(Address::DIRECTED, black_box(mad)));
        for poll in 1..=polls {
            link.replies_due = usize::from(poll == polls);
            stack.poll(now, black_box(&mut *link));
        }
        if let Some(Event::Ended(ended)) = black_box(&stack.next_event()) {
            answered += u64::from(ended.outcome == Outcome::Answered);
        }
    }
    answered
}
