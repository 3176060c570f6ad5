//! The C libraries, as a C programmer uses them.

#![cfg(target_os = "linux")]

mod box_example;
mod build;
mod contract;
mod driver_example;
mod fields;
mod header;
mod port_example;
mod qnx;
