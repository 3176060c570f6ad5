//! The clients that a command leaves in the background.

use std::collections::HashSet;
use std::io;
use std::os::fd::AsFd;

use mad_umad_server::NetworkServer;
use rustix::process::{Pid, Signal, kill_process};
use rustix::time::{
    Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags, Timespec, timerfd_create,
    timerfd_settime,
};

use super::process;
use crate::os::AnyOs;

/// They are served for two seconds in all.
const TURNS: u32 = 200;
const TURN: Itimerspec = Itimerspec {
    it_interval: Timespec {
        tv_sec: 0,
        tv_nsec: 0,
    },
    it_value: Timespec {
        tv_sec: 0,
        tv_nsec: 10_000_000,
    },
};

/// Asks them to end, and serves them while they do. A subnet manager would otherwise outlive its
/// fabric for ever.
pub(super) fn end(server: &mut NetworkServer<AnyOs>) -> io::Result<()> {
    let leftovers: HashSet<_> = clients(server)
        .filter(|&pid| process::is_descendant(pid))
        .collect();
    for &pid in &leftovers {
        // It may have ended by itself.
        let _ = kill_process(pid, Signal::TERM);
    }
    for _ in 0..TURNS {
        if !clients(server).any(|pid| leftovers.contains(&pid)) {
            break;
        }
        let timer = timerfd_create(TimerfdClockId::Monotonic, TimerfdFlags::CLOEXEC)?;
        timerfd_settime(&timer, TimerfdTimerFlags::empty(), &TURN)?;
        server.run(timer.as_fd(), drop)?;
    }
    Ok(())
}

fn clients(server: &NetworkServer<AnyOs>) -> impl Iterator<Item = Pid> {
    server
        .clients()
        .filter_map(|pid| Pid::from_raw(pid.cast_signed()))
}
