//! The conformance kit, on ports and rigs in virtual time.

mod counters;
mod events;
mod fixture;
mod good_ports;
mod rigs;
mod sleeps;
mod timers;
mod timings;
mod waits;
