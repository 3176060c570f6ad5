//! The instructions that the core runs for one request and its reply, counted by callgrind.

use std::hint::black_box;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use mad_core::wire::{Address, Mad};
use mad_core::{AgentId, Driver, Event, Outcome, Request, Stack};
use mad_osal::{ClockSpec, Instant, Now, Osal, Stamp, Wait, Wake, Wakeup};

use crate::echo::{Echo, one_hop_get, with_stack};

const LINK: &str = "<mad_bench::echo::Echo as mad_core::link::Link>";
const REQUESTS: u64 = 100_000;
/// As a number of polls: a driver decides.
const BY_DRIVER: u16 = 0;

pub(crate) fn report() -> Result<()> {
    println!("\nCore instructions for a directed-route request and its reply");
    for outstanding in [1, 64, 4096, 60_000] {
        let count = count(outstanding, 1)?;
        println!("  {outstanding:>6} outstanding, a poll each   {count:>5.0}");
    }
    println!("       1 outstanding, three polls   {:>5.0}", count(1, 3)?);
    println!(
        "       1 outstanding, by a Driver   {:>5.0}",
        count(1, BY_DRIVER)?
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
            "--toggle-collect=mad_bench::instructions::counted*",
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
    let total = profile
        .lines()
        .find_map(|line| line.strip_prefix("totals: "))
        .context("callgrind gave no total")?;
    Ok(total.trim().parse::<f64>()? / REQUESTS as f64)
}

/// Keeps `outstanding` requests waiting, with their timers armed, while each round sends one more
/// and has the oldest answered.
pub(crate) fn workload(outstanding: u16, polls: u16) -> Result<()> {
    with_stack(usize::from(outstanding) + 1, |stack, agent| {
        let (mad, mut link) = (one_hop_get()?, Echo::default());
        let answered = if polls == BY_DRIVER {
            fill(stack, agent, &mad, &mut link, outstanding - 1)?;
            link.replies_per_wait = 1;
            counted_by_driver(stack, agent, &mad, &mut Driver::new(Ticker(0), link))
        } else {
            fill(stack, agent, &mad, &mut link, outstanding)?;
            counted(stack, agent, &mad, &mut link, polls)
        };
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

/// Each reply comes during a wait, as it does from a real fabric.
#[inline(never)]
fn counted_by_driver(
    stack: &mut Stack<'_>,
    agent: AgentId,
    mad: &Mad,
    driver: &mut Driver<Ticker, Echo>,
) -> u64 {
    let mut answered = 0;
    for _ in 0..REQUESTS {
        let _ = stack.send(agent, Request::new(Address::DIRECTED, black_box(mad)));
        if let Event::Ended(ended) = black_box(&driver.next_event(stack)) {
            answered += u64::from(ended.outcome == Outcome::Answered);
        }
    }
    answered
}

/// A port with a counter and a timer that cost next to nothing, and whose every wait an event ends.
#[derive(Clone)]
struct Ticker(u64);

impl Osal for Ticker {
    type Waker = Self;

    fn clock(&self) -> ClockSpec {
        black_box(ClockSpec::NANOSECONDS)
    }

    fn ticks(&mut self) -> Stamp {
        self.0 += 300;
        Stamp(black_box(self.0))
    }

    fn wait(&mut self, limit: Wait) -> Wakeup {
        black_box((limit, Wakeup::Event)).1
    }

    fn waker(&self) -> Self {
        self.clone()
    }

    fn timer(&self) -> Option<ClockSpec> {
        Some(self.clock())
    }

    fn timer_ticks(&mut self) -> Stamp {
        Stamp(black_box(self.0))
    }
}

impl Wake for Ticker {
    fn wake(&self) {}
}
