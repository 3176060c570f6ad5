//! Scripts rely on the keys of `--format json`, and the manual is where they are promised.

mod support;

use std::collections::BTreeMap;
use std::mem::discriminant;

use mad_interop::{Running, Served, run, wait_for};
use serde_json::Value;
use support::{MADSTACK, command, virtually};

const MANUAL: &str = include_str!("../../../docs/command.md");
const SERVER_MANUAL: &str = include_str!("../../../docs/opensm.md");

/// Objects whose keys are reasons, which come and go.
const COUNTS: [&str; 3] = ["dropped", "injected", "fabric_dropped"];

fn members(value: &Value) -> Vec<(&str, &Value)> {
    match value {
        Value::Array(items) => items.iter().flat_map(members).collect(),
        Value::Object(object) => object
            .iter()
            .flat_map(|(key, value)| {
                let inner = (!COUNTS.contains(&key.as_str())).then(|| members(value));
                inner.into_iter().flatten().chain([(key.as_str(), value)])
            })
            .collect(),
        _ => Vec::new(),
    }
}

fn busy_status() -> Value {
    let served = Served::start(MADSTACK, "");
    let _askers = ["--route 0,1,8", "--lid 99"].map(|target| {
        Running::spawn(&mut served.linked(&format!("query node-info {target} --retries 999")))
    });
    wait_for("both requests", || {
        let status = served.status();
        let requests = status["ports"][0]["outstanding"].as_array()?;
        let has = |key, value: Value| requests.iter().any(|request| request[key] == value);
        (has("route", "0,1,8".into()) && has("lid", 99.into())).then_some(status)
    })
}

#[test]
fn every_key_is_in_the_manual_and_has_one_type_in_all_subcommands() {
    let results = [
        "discover --fault mute=ca3",
        "check-os",
        "query node-info",
        "query node-description",
        "query port-info",
        "query switch-info --lid 1",
        "query 0x16",
        "query class-port-info --lid 4",
    ]
    .map(|words| (MANUAL, virtually(&format!("{words} --format json")).json()));
    let more = [
        (
            include_str!("../../../docs/manager.md"),
            "manage --once --fault mute=ca3",
        ),
        (
            include_str!("../../../docs/health.md"),
            "health --routes --fabric fat-tree:4:2 --fault bad-cable=ca3:1:0.01",
        ),
    ]
    .map(|(manual, words)| {
        let mut result = virtually(&format!("{words} --format json")).json();
        result.as_object_mut().unwrap().remove("stats");
        (manual, result)
    });
    let status = (SERVER_MANUAL, busy_status());
    let timeouts = run(&mut command("timeouts --packet-lifetime 18 --format json")).json();

    let mut types = BTreeMap::new();
    let mut check_type = |key, value: &Value| {
        if !value.is_null() {
            let first = *types.entry(key).or_insert(discriminant(value));
            assert_eq!(first, discriminant(value), "{key} is {value}");
        }
    };
    for (manual, result) in results.iter().chain(&more).chain([&status]) {
        for (key, value) in members(result) {
            assert!(
                manual.contains(&format!("`{key}`")),
                "the manual lacks {key}"
            );
            check_type(key, value);
        }
    }
    for (key, value) in members(&timeouts) {
        check_type(key, value);
    }
}
