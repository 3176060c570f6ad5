//! One program for all the tests, so that they share one boot.

#![cfg(target_os = "linux")]

mod connections;
mod datagrams;
mod rdma;
mod reliable;
mod rig;
mod rmpp;
mod scenarios;
mod umad;
mod vendor;
