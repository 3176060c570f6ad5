//! Serves one fabric to many processes, as the kernel shares an adapter.
//!
//! **This crate is internal to madstack, and any release may change it** or its protocol. Use
//! `madstack serve` and `madstack run`: their options, JSON and environment variables are stable.
//!
//! - A [`Server`] is one thread that owns some [`Served`] ports, and a stack for each that is in use.
//! - A `Network` is such ports: a simulated fabric or another `Backend`, with faults and a capture.
//! - [`Remote`] is the way to a server for libibumad, [`SocketLink`] for another stack, and
//!   [`Connection`] for `status` and `fault`.
//!
//! Calls that need an answer go over a Unix socket. On Linux, single MADs go through two rings in
//! shared memory, and need no system call while both sides are awake. A portable server uses only
//! sockets and `poll`, and there every MAD is a call.
//!
//! ```
//! use mad_os_linux::LinuxOs;
//! use mad_umad_engine::{Notifier, Transport};
//! use mad_umad_server::{Listener, Remote, Server, Settings};
//! use std::os::fd::AsFd;
//!
//! let directory = tempfile::tempdir()?;
//! let socket = directory.path().join("socket");
//! let settings = Settings::default();
//! let host = settings.host(settings.simulate()?, LinuxOs::new()?, LinuxOs::new()?)?;
//! let mut server = Server::new(Listener::bind(&socket)?, host, |os, source| {
//!     os.inner_mut().watch(source)
//! })?;
//!
//! let (running, finished) = Notifier::pair()?;
//! let client = std::thread::spawn(move || {
//!     let _running = running;
//!     Remote::new(socket, Some("ca3".into())).device()
//! });
//! server.run(finished.as_fd(), |fault| eprintln!("{fault}"))?;
//! assert_eq!(client.join().unwrap()?.ports.len(), 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![cfg(unix)]

mod client;
mod control;
#[cfg(all(feature = "simulator", target_os = "linux"))]
mod network;
#[doc(hidden)] // Public for the fuzzer.
pub mod protocol;
#[cfg(target_os = "linux")]
mod ring;
mod server;
mod socket;
#[cfg(target_os = "linux")]
mod spin;

pub use client::{Connection, Remote, SocketLink};
pub use control::{Change, Served, Status};
#[cfg(all(feature = "simulator", target_os = "linux"))]
pub use network::{
    Backend, Line, Network, NetworkHost, NetworkServer, OVERWRITES_FABRIC, Settings,
};
pub use server::{Listener, Server};

/// The variable that names the server's socket.
pub const SOCKET_VARIABLE: &str = "MADSTACK_SOCKET";
/// The variable that names the node at which a process is attached.
pub const NODE_VARIABLE: &str = "MADSTACK_NODE";
/// The variable that holds the `Settings`, as JSON, of a process that has a fabric of its own.
pub const IN_PROCESS_VARIABLE: &str = "MADSTACK_IN_PROCESS";
