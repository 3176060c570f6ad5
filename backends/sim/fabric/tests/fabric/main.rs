//! The simulated fabric, driven by real stacks in virtual time.

mod bench;
mod counters;
mod faults;
mod forwarding;
mod links;
mod shapes;
mod stacks;
