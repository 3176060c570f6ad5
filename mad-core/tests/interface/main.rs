//! The handle, its services and the link kit, on the simulated fabric in virtual time.

#![cfg(all(feature = "cm", feature = "sa"))]

mod calls;
mod counters;
mod fixture;
mod futures;
mod link_kit;
mod services;
mod sweeps;
mod update;
