//! `madstack timeouts`, as a user runs it.

mod support;

use mad_interop::{Finished, run};

fn timeouts(words: &str) -> Finished {
    run(&mut support::command(&format!("timeouts {words}")))
}

#[test]
fn codes_become_times_and_a_fabric_becomes_a_lifetime() {
    let fabric = "--hops 5 --buffer 128MB --rate 25Gbps";
    for (words, field, expected) in [
        ("--packet-lifetime 18", "ack_timeout_ms", 2147.483648),
        ("--packet-lifetime 16", "ack_timeout_ms", 536.870912),
        ("--packet-lifetime 16", "dead_peer_ms", 4294.967296),
        (
            "--packet-lifetime 16 --retry-count 0",
            "dead_peer_ms",
            536.870912,
        ),
        ("--packet-lifetime 16 --ack-delay 16", "ack_timeout", 18.0),
        (
            "--packet-lifetime 0 --rnr-retry 6 --rnr-timer 12",
            "rnr_give_up_ms",
            3.84,
        ),
        (fabric, "transit_ms", 204.8),
        (fabric, "packet_lifetime", 16.0),
        (
            "--hops 1 --buffer 1MiB --rate 0.5Gb/s",
            "transit_ms",
            16.777216,
        ),
        // Exactly lifetime 12, so 13 is not needed.
        (
            "--hops 1 --buffer 1MiB --rate 0.5Gb/s",
            "packet_lifetime",
            12.0,
        ),
    ] {
        let json = timeouts(&format!("{words} --format json")).json();
        assert_eq!(json[field].as_f64(), Some(expected), "{words}: {field}");
    }
    let json = timeouts("--packet-lifetime 16 --rnr-retry 7 --format json").json();
    assert_eq!(json.get("rnr_give_up_ms"), Some(&serde_json::Value::Null));
}

#[test]
fn the_manual_shows_what_the_command_prints() {
    let manual = include_str!("../../../docs/timeouts.md");
    let examples: Vec<_> = manual.split("$ madstack timeouts ").skip(1).collect();
    assert_eq!(examples.len(), 2);
    for example in examples {
        let (words, rest) = example.split_once('\n').unwrap();
        assert_eq!(timeouts(words).success(), rest.split("```").next().unwrap());
    }
}

#[test]
fn bad_input_exits_2_and_names_the_cause() {
    for (words, cause) in [
        ("", "--packet-lifetime"),
        (
            "--packet-lifetime 32",
            "packet lifetime must be 0 to 31, not 32",
        ),
        ("--packet-lifetime -1", "0 to 31"),
        (
            "--packet-lifetime 16 --retry-count 8",
            "retry count must be 0 to 7",
        ),
        (
            "--packet-lifetime 16 --rnr-retry 256",
            "RNR retry count is a code, 0 to 7",
        ),
        ("--packet-lifetime 16 --buffer 1MB", "cannot be used with"),
        ("--hops 5 --buffer 1MB", "--rate"),
        ("--hops 0 --buffer 1MB --rate 1Gbps", "--hops"),
        ("--hops 5 --buffer 1Mb --rate 1Gbps", "in bytes"),
        ("--hops 5 --buffer 1MB --rate 0Gbps", "above zero"),
        ("--hops 5 --buffer 1MB --rate 25", "25Gbps"),
        (
            "--hops 1 --buffer 1000B --rate 1bps",
            "no ACK timeout covers",
        ),
        (
            "--hops 5 --buffer 1e300B --rate 1e-300bps",
            "no ACK timeout covers",
        ),
    ] {
        let stderr = timeouts(words).exited(2).stderr;
        assert!(stderr.contains(cause), "{words}: {stderr}");
    }
}
