//! The Linux port against the kit, and with descriptors to watch.

#![cfg(target_os = "linux")]

use std::io::{Read, Write, pipe};
use std::os::unix::net::UnixStream;
use std::thread;
use std::time::{Duration, Instant};

use mad_os_linux::{EventFd, LinuxOs};
use mad_osal::kit::{self, Check, Skip};
use mad_osal::{Osal, Ticks, Timebase, Wait, Wake, Wakeup};

fn watching_a_socket() -> (LinuxOs, UnixStream, UnixStream) {
    let (near, far) = UnixStream::pair().unwrap();
    let mut os = LinuxOs::new().unwrap();
    os.watch(&near).unwrap();
    (os, near, far)
}

#[test]
fn the_port_passes_the_kit() {
    let report = mad_kit_host::check(&mut LinuxOs::new().unwrap());
    assert!(report.passed(), "{report}");
    let ran = |(check, why)| why == Skip::Inconclusive || check == Check::Wrap;
    assert!(report.skipped().all(ran), "{report}");
}

#[test]
fn a_borrowed_event_is_a_port_and_its_own_waker() {
    let mut os = &EventFd::open().unwrap();
    os.waker().wake();
    assert_eq!(os.wait(Wait::Forever), Wakeup::Event);
    assert_eq!(os.wait(Wait::For(Ticks(1))), Wakeup::Elapsed);
}

#[test]
fn the_kit_runs_with_no_rig() {
    let report = kit::check(&mut LinuxOs::new().unwrap(), &mut ());
    assert!(report.passed(), "{report}");
    assert!(report.skipped().any(|(check, _)| check == Check::Rate));
}

#[test]
fn an_idle_wait_is_one_sleep() {
    let (mut os, _near, _far) = watching_a_socket();
    let (start, length) = (Instant::now(), Duration::from_millis(50));
    let limit = Wait::For(Ticks(length.as_nanos() as u64));
    assert_eq!(os.wait(limit), Wakeup::Elapsed);
    assert!(start.elapsed() >= length);
    assert_eq!(Timebase::new(&mut os).plan_wait(None), Wait::Forever);
}

#[test]
fn a_watched_source_ends_waits_until_it_is_drained() {
    let (mut os, mut near, far) = watching_a_socket();
    assert_eq!(os.wait(Wait::Poll), Wakeup::Elapsed);
    thread::scope(|scope| {
        scope.spawn(|| (&far).write_all(b"x").unwrap());
        assert_eq!(os.wait(Wait::Forever), Wakeup::Event);
    });
    assert_eq!(os.wait(Wait::Poll), Wakeup::Event);
    near.read_exact(&mut [0]).unwrap();
    assert_eq!(os.wait(Wait::Poll), Wakeup::Elapsed);
}

#[test]
fn a_source_that_hangs_up_ends_one_wait_and_the_others_are_still_watched() {
    let (mut os, _near, mut far) = watching_a_socket();
    let (reader, writer) = pipe().unwrap();
    os.watch(&reader).unwrap();
    drop(writer);
    assert_eq!(os.wait(Wait::Forever), Wakeup::Event);
    assert_eq!(os.wait(Wait::Poll), Wakeup::Elapsed);
    far.write_all(b"x").unwrap();
    assert_eq!(os.wait(Wait::Poll), Wakeup::Event);
}

/// As a umad device does when its adapter is removed, a pipe with no reader gives POLLERR alone.
#[test]
fn a_source_with_a_lasting_error_ends_one_wait() {
    let mut os = LinuxOs::new().unwrap();
    os.watch(pipe().unwrap().1).unwrap();
    assert_eq!(os.wait(Wait::Forever), Wakeup::Event);
    assert_eq!(os.wait(Wait::Poll), Wakeup::Elapsed);
}

#[test]
fn a_waker_may_outlive_its_port_and_wakes_no_other() {
    let waker = LinuxOs::new().unwrap().waker();
    let mut os = LinuxOs::new().unwrap();
    waker.wake();
    assert_eq!(os.wait(Wait::Poll), Wakeup::Elapsed);
}
