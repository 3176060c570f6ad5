//! The bodies of the fuzz targets, as ordinary functions.
//!
//! Most read their input as a script: act, let time pass, or deliver a packet. A packet is usually
//! a sound one with a few bytes changed and its checksums put right, so that it gets past the
//! first checks. A target panics if the code under test does, or breaks a promise.

mod administrator;
mod cm;
mod discovery;
mod input;
mod mad;
mod rc;
mod rig;
mod rmpp;
mod roce;
mod sa;
mod serial;
mod server;
mod sma;
mod topology;

/// One thing to fuzz.
#[derive(Debug)]
pub struct Target {
    /// What `cargo xtask fuzz` calls it.
    pub name: &'static str,
    /// Runs one input, and says whether it got deep: as far as a message accepted, for example.
    pub run: fn(&[u8]) -> bool,
}

macro_rules! targets {
    ($($name:ident),*) => {
        &[$(Target { name: stringify!($name), run: $name::run }),*]
    };
}

/// Every target.
pub const TARGETS: &[Target] = targets![
    mad,
    rmpp,
    cm,
    rc,
    roce,
    serial,
    topology,
    server,
    administrator
];
