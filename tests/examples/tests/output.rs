//! Runs each example, and checks what it prints.

use std::process::{Command, Output};

const REQUEST: &str = env!("CARGO_BIN_EXE_request");

/// A hang becomes a failure.
fn run(program: &str, arguments: &[&str]) -> Output {
    let mut command = Command::new("timeout");
    command.args(["120", program]).args(arguments);
    command.output().expect("cannot run `timeout`")
}

fn stdout(program: &str) -> String {
    let output = run(program, &[]);
    assert!(output.status.success(), "{output:?}");
    String::from_utf8_lossy(&output.stdout).into()
}

#[test]
fn a_request_prints_the_name_of_the_node() {
    assert_eq!(stdout(REQUEST), "ca3\n");
}

#[test]
fn a_request_to_nowhere_times_out() {
    let output = run(REQUEST, &["0,1,8"]);
    assert_eq!(output.status.code(), Some(1));
    assert!(
        output.stderr.starts_with(b"Error: timed out\n"),
        "{output:?}"
    );
}

#[test]
fn a_request_fits_in_25_lines() {
    assert!(include_str!("../src/bin/request.rs").lines().count() <= 25);
}

#[test]
fn the_vendor_server_refuses_one_attribute_and_sends_all_of_a_long_one() {
    let log: String = (1..=300).map(|n| format!("event {n}\n")).collect();
    let expected = format!(
        "attribute 0x0011: unsupported method or attribute\nattribute 0x0010: success\n{log}"
    );
    assert_eq!(stdout(env!("CARGO_BIN_EXE_vendor")), expected);
}

#[test]
fn under_embassy_requests_are_answered_time_out_and_do_not_block() {
    let expected = "0,1,3: ca3\n0,1,8: timed out\n0,1,8: cancelled\n";
    assert_eq!(stdout(env!("CARGO_BIN_EXE_embassy")), expected);
}
