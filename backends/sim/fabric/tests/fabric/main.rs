//! The simulated fabric, driven by real stacks in virtual time.

mod bench;
mod cables;
mod counters;
mod faults;
mod forwarding;
mod links;
mod multicast;
mod power;
mod shapes;
mod stacks;
