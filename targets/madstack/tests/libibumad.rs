//! C programs on the library, through a server and in their own process.

mod support;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use mad_interop::{Running, Served, run};
use support::{MADSTACK, command};

const PCAP_HEADER: u64 = 24;

static INTERFACE: LazyLock<PathBuf> = LazyLock::new(|| compile("interface"));
static TRAFFIC: LazyLock<PathBuf> = LazyLock::new(|| compile("traffic"));
static FORK: LazyLock<PathBuf> = LazyLock::new(|| compile("fork"));

fn compile(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    // Another test process may be running the program, so it is replaced and not rewritten.
    let new = tempfile::tempdir_in(folder).unwrap();
    let (built, program) = (new.path().join(name), folder.join(name));
    run(Command::new("cc")
        .args(["-Wall", "-Werror", "-pthread", "-o"])
        .arg(&built)
        .arg(format!("{}/tests/c/{name}.c", env!("CARGO_MANIFEST_DIR")))
        .arg(Path::new(MADSTACK).with_file_name("deps/libmadstack_umad.so"))
        .arg("-ldl"))
    .success();
    std::fs::rename(built, &program).unwrap();
    program
}

fn passes(options: &[&str], program: &Path, case: &str) {
    let finished = run(command("run").args(options).arg(program).arg(case));
    assert_eq!(finished.exited(0).stderr, "");
}

fn passes_both_ways(program: &Path, case: &str) {
    passes(&[], program, case);
    passes(&["--in-process"], program, case);
}

#[test]
fn all_42_symbols_have_their_versions() {
    passes(&[], &INTERFACE, "symbols");
}

#[test]
fn the_device_is_described_in_libibumads_layouts() {
    passes_both_ways(&INTERFACE, "devices");
}

#[test]
fn headers_and_names_are_libibumads() {
    passes(&[], &INTERFACE, "headers");
}

#[test]
fn bad_arguments_get_libibumads_errors() {
    for case in ["bad_device_arguments", "bad_registrations", "bad_traffic"] {
        passes_both_ways(&INTERFACE, case);
    }
}

#[test]
fn is_sm_follows_the_issm_file() {
    passes_both_ways(&INTERFACE, "issm");
}

#[test]
fn a_reply_fills_no_more_of_the_buffer_than_it_needs() {
    passes_both_ways(&TRAFFIC, "replies");
}

#[test]
fn a_requests_timeout_beats_an_equal_wait_and_is_not_early() {
    passes_both_ways(&TRAFFIC, "timeouts");
    passes(&["--os", "qnx-model"], &TRAFFIC, "timeouts");
}

#[test]
fn a_frozen_clock_in_the_programs_process_is_reported_once_and_survived() {
    let finished = run(command("run --in-process --fault clock=frozen")
        .arg(&*TRAFFIC)
        .arg("timeouts"));
    let warnings = finished.exited(0).stderr;
    assert_eq!(warnings.matches("clock is frozen").count(), 1, "{warnings}");
}

#[test]
fn a_lost_request_times_out_beside_a_busy_client_whatever_the_clock_does() {
    for mode in ["", "--in-process"] {
        for clock in ["frozen", "jump"] {
            let mut program = command(&format!("run {mode} --fault clock={clock}"));
            let finished = run(program.arg(&*TRAFFIC).arg("lost_beside_busy"));
            assert!(
                finished.exited(0).stderr.contains("the clock"),
                "{mode} {clock}"
            );
        }
    }
}

#[test]
fn a_failure_after_acceptance_is_a_status() {
    passes_both_ways(&TRAFFIC, "failures");
}

#[test]
fn the_descriptor_can_be_polled() {
    passes_both_ways(&TRAFFIC, "descriptor");
}

#[test]
fn a_short_buffer_gives_enospc_and_the_length_and_the_message_stays() {
    passes_both_ways(&TRAFFIC, "long_messages");
}

#[test]
fn a_receiver_can_be_cancelled_busy_or_asleep() {
    passes_both_ways(&TRAFFIC, "cancellation");
}

#[test]
fn threads_that_share_a_port_get_each_reply_once() {
    passes_both_ways(&TRAFFIC, "threads");
}

#[test]
fn a_killed_client_frees_what_it_held() {
    passes(&[], &TRAFFIC, "killed_client");
}

#[test]
fn a_killed_server_gives_errors_and_no_hang() {
    let served = Served::start(MADSTACK, "");
    let mut client = Running::spawn(served.client("").arg(&*TRAFFIC).arg("dead_server"));
    client.wait_for("it waits", |client| {
        client.output().contains("waiting").then_some(())
    });
    served.process().signal("KILL");
    assert!(
        client
            .finish()
            .exited(0)
            .stderr
            .contains("the server has gone")
    );
}

#[test]
fn an_unknown_node_is_named_on_stderr() {
    let mut command = command("run");
    command
        .arg(&*TRAFFIC)
        .arg("replies")
        .env("MADSTACK_NODE", "nowhere");
    assert!(run(&mut command).exited(1).stderr.contains("\"nowhere\""));
}

#[test]
fn after_a_fork_each_process_gets_its_own_answers_or_an_error() {
    for case in [
        "after_listing_devices",
        "child_first",
        "both_at_once",
        "lost_request",
    ] {
        passes_both_ways(&FORK, case);
    }
}

#[test]
fn a_daemon_keeps_the_port_that_it_opened() {
    passes_both_ways(&FORK, "become_a_daemon");
}

#[test]
fn processes_with_fabrics_of_their_own_share_one_capture() {
    let capture = tempfile::NamedTempFile::new().unwrap();
    let length = |script: &str| {
        let mut command = command("run --in-process --pcap");
        run(command
            .arg(capture.path())
            .args(["sh", "-c", script])
            .arg(&*TRAFFIC))
        .success();
        capture.as_file().metadata().unwrap().len() - PCAP_HEADER
    };
    let one = length("$0 replies");
    assert!(one > 0);
    assert_eq!(
        length("$0 replies & $0 replies & wait; $0 replies"),
        3 * one
    );

    let mut limited = command("run --in-process --pcap");
    let script = "ulimit -f 1; trap '' XFSZ; $0 replies";
    let limited = run(limited
        .arg(capture.path())
        .args(["sh", "-c", script])
        .arg(&*TRAFFIC));
    assert!(
        limited
            .exited(1)
            .stderr
            .contains("the capture is cut short")
    );
}
