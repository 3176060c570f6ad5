//! Reliable connections, in virtual time.

#![cfg(feature = "rc")]

mod fixture;
mod lossy;
mod requester;
mod responder;
