//! The C libraries, as a C programmer uses them.

#![cfg(target_os = "linux")]

mod build;
mod contract;
mod driver_example;
mod header;
mod port_example;
mod qnx;
