//! `madstack query`, as a user runs it.

mod support;

use support::virtually;

#[test]
fn an_attribute_is_decoded_by_route_or_by_lid() {
    for (query, field, value) in [
        ("node-info", "guid", "0x0200000001000020"),
        ("NodeInfo --route 0,1", "type", "switch"),
        ("node-description --route 0,1,3", "description", "ca3"),
        ("nodedesc --lid 0x4", "description", "ca3"),
        ("port-info --route 0,1 --port 3", "rate", "4xEDR"),
        ("port-info --lid 1 --port 8", "state", "Down"),
        ("switch-info --lid 1", "linear_top", "8"),
        ("0x16 --lid 4", "data", "ffff0000 00000000"),
    ] {
        let text = virtually(&format!("query {query}")).success();
        let line = text
            .lines()
            .find_map(|line| line.strip_prefix(&format!("{field} ")));
        assert!(line.unwrap().trim().starts_with(value), "{query}: {text}");
        let json = virtually(&format!("query {query} --format json")).json();
        assert!(json[field].to_string().trim_matches('"').starts_with(value));
    }
}

#[test]
fn a_failure_exits_1_and_bad_usage_2_with_the_cause() {
    for (query, code, cause) in [
        (
            "node-info --route 0,1,8",
            1,
            "route 0,1,8: NodeInfo: timed out after 4 attempts",
        ),
        (
            "node-info --lid 99 --retries 0",
            1,
            "LID 99: NodeInfo: timed out after 1 attempt",
        ),
        ("switch-info", 1, "unsupported"),
        ("node-records --fault mute=switch1", 1, "timed out"),
        ("node-records --route 0", 2, "--route"),
        ("node-info --route 1,3", 2, "starts with 0"),
        ("node-info --lid 0", 2, "1 to 49151"),
        ("node-info --lid 1 --route 0", 2, "cannot be used with"),
        (
            "class-port-info --lid 99",
            1,
            "LID 99: ClassPortInfo: timed out",
        ),
        ("class-port-info", 2, "--lid or a --gid"),
        ("class-port-info --lid 4 --class 0x81", 2, "2 to 0x2f"),
        ("node-info --class sa", 2, "only for class-port-info"),
        ("path-records --gid fe80::1", 2, "--gid is only for"),
        ("nodes", 2, "node-info"),
    ] {
        let finished = virtually(&format!("query {query}")).exited(code);
        assert!(
            finished.stdout.is_empty() && finished.stderr.contains(cause),
            "{finished:?}"
        );
    }
}
