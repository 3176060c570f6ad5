//! The connection manager, between two stacks in virtual time.

#![cfg(feature = "cm")]

mod fixture;
mod setup;
mod teardown;
