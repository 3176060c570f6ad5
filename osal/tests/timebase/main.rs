//! Never early and never stuck, judged by the true time of a virtual machine.

mod faults;
mod injection;
mod machine;
mod random;
mod timeouts;
mod trust;
mod witnesses;
