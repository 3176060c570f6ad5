//! The worst case of a poll, and how the stack keeps time on Linux.

use std::time::{self, Duration};
use std::{fs, thread};

use anyhow::{Context, Result};
use mad_core::wire::Address;
use mad_core::{Driver, Request, Retries};
use mad_os_linux::LinuxOs;
use mad_osal::{Instant, Now};

use crate::echo::{Echo, one_hop_get, with_stack};
use crate::measure::quantile;

const OUTSTANDING: usize = 60_000;
const TIMEOUT: Duration = Duration::from_millis(5);
const IDLE: Duration = Duration::from_secs(2);

pub(crate) fn report() -> Result<()> {
    println!("\nLatency");
    // The least of several runs of each poll is that poll's own cost, without the machine's noise.
    let mut polls = time_polls()?;
    for _ in 0..4 {
        polls
            .iter_mut()
            .zip(time_polls()?)
            .for_each(|(least, time)| *least = least.min(time));
    }
    let worst = quantile(&mut polls, 1.0);
    println!("  costliest poll, {OUTSTANDING} outstanding   {worst:.1} us");

    let mut late = lateness()?;
    let [least, median, tail] = [0.0, 0.5, 0.99].map(|q| quantile(&mut late, q));
    println!(
        "  timeouts fire late by: least {least:.0} us, median {median:.0} us, 99th percentile {tail:.0} us"
    );
    println!("  wake-ups in {IDLE:?} of idling   {}", idle_wakeups()?);
    Ok(())
}

/// The microseconds of each poll while all requests fall due at once, are retried, and are answered
/// as fast as a poll allows, so that every stage uses its whole budget.
fn time_polls() -> Result<Vec<f64>> {
    with_stack(OUTSTANDING, |stack, agent| {
        let (mad, mut link) = (one_hop_get()?, Echo::with_room(4 * OUTSTANDING));
        let (mut now, mut times) = (Instant::ZERO, Vec::new());
        for _ in 0..OUTSTANDING {
            stack.send(agent, Request::new(Address::DIRECTED, &mad))?;
        }
        while let Some(deadline) = stack.deadline() {
            now = now.max(deadline);
            link.replies_due = if stack.counters().retries > 0 { 64 } else { 0 };
            let start = time::Instant::now();
            stack.poll(Now::exact(now), &mut link);
            times.push(start.elapsed().as_secs_f64() * 1e6);
        }
        Ok(times)
    })
}

/// The microseconds by which each of many timeouts overran.
fn lateness() -> Result<Vec<f64>> {
    with_stack(1, |stack, agent| {
        let (mad, mut driver) = (
            one_hop_get()?,
            Driver::new(LinuxOs::new()?, Echo::default()),
        );
        let request = Request::new(Address::DIRECTED, &mad).timeout(TIMEOUT);
        let time_one = |_| {
            let start = time::Instant::now();
            stack.send(agent, request.retries(Retries(0)))?;
            driver.next_event(stack);
            Ok((start.elapsed().as_secs_f64() - TIMEOUT.as_secs_f64()) * 1e6)
        };
        (0..1000).map(time_one).collect()
    })
}

/// How often the kernel wakes a thread that runs a stack with nothing to do.
fn idle_wakeups() -> Result<u64> {
    let (tell, told) = std::sync::mpsc::channel();
    // It never has an event, so it sleeps until the process ends.
    thread::spawn(move || {
        with_stack(1, |stack, _| {
            tell.send(fs::canonicalize("/proc/thread-self")?)?;
            Ok(Driver::new(LinuxOs::new()?, Echo::default()).next_event(stack))
        })
    });
    let status = told.recv()?.join("status");
    let switches_after = |pause| -> Result<u64> {
        thread::sleep(pause);
        let status = fs::read_to_string(&status)?;
        let line = status
            .lines()
            .find_map(|line| line.strip_prefix("voluntary_ctxt_switches:"));
        Ok(line
            .context("no count of context switches")?
            .trim()
            .parse()?)
    };
    let before = switches_after(Duration::from_millis(100))?;
    Ok(switches_after(IDLE)? - before)
}
