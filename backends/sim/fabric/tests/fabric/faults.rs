//! Muted and overrun nodes.

use std::time::Duration;

use mad_core::Outcome;
use mad_core::perf::Counter;
use mad_link_sim::Fabric;
use mad_topology::Topology;

use crate::bench::{Bench, HOME, TIMEOUT, name_at, ping};

/// The attempts that each of four requests needs, when they are sent together.
fn attempts(bench: &mut Bench, paths: [&str; 4]) -> Vec<u32> {
    for path in paths {
        bench.send(HOME, &name_at(path), 3);
    }
    let ended = bench.run(4 * TIMEOUT);
    assert!(ended.iter().all(|ended| ended.outcome == Outcome::Answered));
    ended.iter().map(|ended| ended.attempts).collect()
}

#[test]
fn a_muted_switch_answers_nothing_and_still_forwards() {
    let mut bench = Bench::managed();
    let switch = bench.end("switch1", 0).node;
    bench.fabric.set_muted(switch, true).unwrap();
    assert_eq!(
        (bench.ask(&name_at("0,1")), bench.ask(&ping(1))),
        (None, None)
    );
    assert_eq!(bench.name(&name_at("0,1,2")).unwrap(), "ca2");
    assert_eq!(bench.drops(), [("muted", 2)]);

    bench.fabric.set_muted(switch, false).unwrap();
    assert_eq!(bench.name(&name_at("0,1")).unwrap(), "switch1");
}

#[test]
fn a_muted_node_ignores_its_own_stack_but_passes_on_responses() {
    let mut bench = Bench::fresh();
    bench
        .fabric
        .set_muted(bench.end("ca1", 1).node, true)
        .unwrap();
    assert_eq!(bench.name(&name_at("0")), None);
    assert_eq!(bench.name(&name_at("0,1")).unwrap(), "switch1");
}

#[test]
fn a_window_of_four_overruns_a_node_with_room_for_two() {
    let mut bench = Bench::fresh();
    bench.fabric.set_overrun(Some(2));
    assert_eq!(attempts(&mut bench, ["0,1"; 4]), [1, 1, 2, 2]);
    assert_eq!(bench.drops(), [("overrun", 2)]);
    assert_eq!(
        attempts(&mut bench, ["0,1", "0,1", "0,1,2", "0,1,2"]),
        [1; 4]
    );

    bench.fabric.set_overrun(None);
    assert_eq!(attempts(&mut bench, ["0,1"; 4]), [1; 4]);
}

#[test]
fn smps_that_are_waiting_survive_the_end_of_the_fault() {
    let mut bench = Bench::fresh();
    bench.fabric.set_overrun(Some(2));
    bench.send(HOME, &name_at("0,1"), 0);
    assert!(bench.run(Duration::ZERO).is_empty());
    bench.fabric.set_overrun(None);
    assert_eq!(
        bench.run(Duration::from_millis(1))[0].outcome,
        Outcome::Answered
    );
}

#[test]
fn the_do_lines_of_a_file_are_carried_out() {
    let text = r#"
        Switch 8 "s"
        [1] "ca1"[1]
        [2] "pulled"[1]
        [3] "mute"[1]
        [4] "moved"[1]
        Ca 1 "ca1"
        Ca 1 "pulled"
        Ca 1 "mute"
        Ca 1 "moved"
        do Unlink "s"[2]
        do Error "mute" 100
        do Unlink "moved"
        do Link "moved"[1] "s"[8]
        do Baselid "s" 40
        do PerformanceSet "s"[8] PortCounters.SymbolErrorCounter=12
    "#;
    let mut bench = Bench::new(Fabric::managed(Topology::parse(text, "t").unwrap()).unwrap());
    let names = ["0,1,2", "0,1,3", "0,1,4", "0,1,8"].map(|path| bench.name(&name_at(path)));
    assert_eq!(names, [None, None, None, Some("moved".into())]);
    assert_eq!(bench.counter(40, 8, Counter::SymbolErrors), 12);
}
