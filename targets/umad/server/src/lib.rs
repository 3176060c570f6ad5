//! Serves one fabric to many processes, as the kernel shares an adapter.
//!
//! **This crate is internal to madstack, and any release may change it** or its protocol. Use
//! `madstack serve` and `madstack run`: their options, JSON and environment variables are stable.
//!
//! - A [`Network`] is a simulated fabric or another [`Backend`], with faults and a capture.
//! - A [`Server`] is one thread that owns a network and a stack for each port in use.
//! - [`Remote`] is the way to it for libibumad, [`SocketLink`] for another stack, and
//!   [`Connection`] for `status` and `fault`.
//!
//! Calls that need an answer go over a Unix socket. Single MADs go through two rings in shared
//! memory, and need no system call while both sides are awake.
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
//! let mut server = Server::new(Listener::bind(&socket)?, host, |os, source| os.watch(source))?;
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

#![cfg(target_os = "linux")]

mod client;
mod network;
#[doc(hidden)] // Public for the fuzzer.
pub mod protocol;
mod ring;
mod server;
mod settings;
mod socket;
mod spin;

pub use client::{Connection, Remote, SocketLink};
pub use network::{Backend, Change, Line, Network, NetworkHost, Status};
pub use server::{Listener, Server};
pub use settings::{OVERWRITES_FABRIC, Settings};

/// The variable that names the server's socket.
pub const SOCKET_VARIABLE: &str = "MADSTACK_SOCKET";
/// The variable that names the node at which a process is attached.
pub const NODE_VARIABLE: &str = "MADSTACK_NODE";
/// The variable that holds the [`Settings`], as JSON, of a process that has a fabric of its own.
pub const IN_PROCESS_VARIABLE: &str = "MADSTACK_IN_PROCESS";
