//! Runs each example, and checks what it prints.

use std::process::Command;

use mad_interop::run;

const REQUEST: &str = env!("CARGO_BIN_EXE_request");

fn stdout(program: &str) -> String {
    run(&mut Command::new(program)).success()
}

#[test]
fn a_request_prints_the_name_of_the_node() {
    assert_eq!(stdout(REQUEST), "ca3\n");
}

#[test]
fn a_request_to_nowhere_times_out() {
    let output = run(Command::new(REQUEST).arg("0,1,8")).exited(1);
    assert!(
        output
            .stderr
            .starts_with("Error: timed out after 4 attempts\n"),
        "{output:?}"
    );
}

#[test]
fn a_request_fits_in_12_lines() {
    assert!(include_str!("../src/bin/request.rs").lines().count() <= 12);
}

#[test]
fn the_vendor_server_refuses_one_attribute_and_sends_all_of_a_long_one() {
    let log: String = (1..=300).map(|n| format!("event {n}\n")).collect();
    let expected = format!(
        "attribute 0x0011: the node gave status 0x000c (unsupported method or attribute)\n\
         attribute 0x0010:\n{log}"
    );
    assert_eq!(stdout(env!("CARGO_BIN_EXE_vendor")), expected);
}

#[test]
fn under_embassy_requests_are_answered_time_out_and_do_not_block() {
    let expected =
        "this is ca1\n0,1,3: ca3\n0,1,8: timed out after 4 attempts\n0,1,3: ca3\n1 cancelled\n";
    assert_eq!(stdout(env!("CARGO_BIN_EXE_embassy")), expected);
}

#[test]
fn the_link_in_the_manual_passes_the_kit() {
    assert_eq!(stdout(env!("CARGO_BIN_EXE_link")), "the link passed\n");
    let (page, source) = (
        include_str!("../../../docs/links.md"),
        include_str!("../src/bin/link/main.rs"),
    );
    assert!(
        page.contains(source),
        "docs/links.md does not show the example as it is"
    );
}

#[test]
fn the_readme_shows_the_request_as_it_is() {
    let (_, source) = include_str!("../src/bin/request.rs")
        .split_once("\n\n")
        .unwrap();
    assert!(include_str!("../../../README.md").contains(source));
}
