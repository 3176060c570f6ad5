//! One program for all the tests, so that they share one boot.

#![cfg(target_os = "linux")]

mod connections;
mod datagrams;
mod rdma;
mod reliable;
mod rmpp;
mod scenarios;
mod umad;
mod vendor;
