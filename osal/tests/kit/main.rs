//! The conformance kit, on ports and rigs in virtual time.

mod counters;
mod fixture;
mod good_ports;
mod rigs;
mod waits;
