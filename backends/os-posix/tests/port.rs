//! The port on this host.

#![cfg(target_os = "linux")]

use mad_os_posix::{Error, Event, PosixOs};

#[test]
fn it_passes_the_kit() {
    static EVENT: Event = Event::new();
    let report = mad_kit_host::check(&mut PosixOs::new(&EVENT).unwrap());
    assert!(report.passed() && report.has_checked_rate(), "{report}");
}

#[test]
fn an_event_serves_one_port() {
    static EVENT: Event = Event::new();
    let results = [(); 2].map(|()| PosixOs::new(&EVENT).err());
    assert_eq!(results, [None, Some(Error::EventInUse)]);
}
