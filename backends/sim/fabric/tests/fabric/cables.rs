//! Cables that are bad, slow, flapping or moved.

use std::time::Duration;

use mad_core::attr::{Attribute, CapabilityMasks, Notice, PortState};
use mad_core::perf::Counter;
use mad_core::wire::{Class, Lid, Method};
use mad_faults::{Fault, FaultKind};

use crate::bench::{Bench, HOME, data, name_at};

impl Bench {
    fn listening_for_traps() -> Self {
        let mut bench = Self::managed();
        bench.listen(HOME, Class::SUBNET_LID_ROUTED, Method::TRAP);
        bench.set_port("0,1", 0, |port| port.set_sm_lid(Lid(2)));
        bench
    }

    fn traps(&mut self) -> Vec<Notice> {
        let received = self.hosts[HOME].received.drain(..);
        Vec::from_iter(received.map(|trap| Notice::from_bytes(data(&trap.mad))))
    }
}

fn answers_over_a_bad_cable(seed: u64) -> (Bench, Vec<bool>) {
    let mut bench = Bench::listening_for_traps();
    bench.fabric.set_seed(seed);
    bench.fault("bad-cable=switch1:3:0.5");
    let answers = (0..200).map(|_| bench.ask(&name_at("0,1,3")).is_some());
    let answers = answers.collect();
    (bench, answers)
}

#[test]
fn a_bad_cable_counts_each_loss_and_raises_its_traps() {
    let (mut bench, answers) = answers_over_a_bad_cable(1);
    let lost = answers.iter().filter(|&&answered| !answered).count() as u64;
    assert!((130..170).contains(&lost), "{lost}");
    assert_eq!(bench.drops(), [("bad_cable", lost)]);

    bench.fabric.clear_faults(FaultKind::BadCable);
    let mut at_both_ends = |counter| bench.counter(1, 3, counter) + bench.counter(4, 1, counter);
    assert_eq!(at_both_ends(Counter::ReceiveErrors), lost);
    assert!(at_both_ends(Counter::SymbolErrors) > lost);
    assert_eq!(bench.counter(1, 2, Counter::SymbolErrors), 0);

    let traps = bench.traps();
    assert!(traps.iter().all(|trap| trap.subject_port().0 == 3));
    for number in 129..=131 {
        assert!(traps.iter().any(|trap| trap.trap_number() == number));
    }
}

#[test]
fn a_seed_repeats_the_losses() {
    let [first, again, other] = [7, 7, 8].map(|seed| answers_over_a_bad_cable(seed).1);
    assert!(first == again && first != other);
}

#[test]
fn a_degraded_link_is_slower_than_its_ports_until_it_is_mended() {
    let mut bench = Bench::managed();
    let rates = |bench: &Bench| {
        let port = bench.port("ca3", 1);
        let best = port.supported_rates(CapabilityMasks::ALL).best();
        [port.active_rate(&port), best].map(|rate| rate.unwrap().to_string())
    };
    bench.fault("degrade=switch1:3:1xQDR");
    assert_eq!(rates(&bench), ["1xQDR", "4xEDR"]);
    let end = bench.end("ca3", 1);
    bench.fabric.pull_cable(end).unwrap();
    bench.fabric.restore_cable(end).unwrap();
    assert_eq!(rates(&bench), ["1xQDR", "4xEDR"]);

    bench.fabric.clear_faults(FaultKind::Degrade);
    assert_eq!(rates(&bench), ["4xEDR", "4xEDR"]);
    let faster = Fault::parse("degrade=switch1:3:4xNDR").unwrap();
    assert!(bench.fabric.set_fault(faster).is_err());
}

#[test]
fn a_flapping_link_changes_every_half_period_and_the_switch_says_so() {
    let mut bench = Bench::listening_for_traps();
    bench.run(Duration::ZERO);
    bench.fault("flap=ca3:1:100");
    bench.run(Duration::from_millis(25));
    let states = [(); 4].map(|()| {
        let state = bench.port("switch1", 3).state();
        bench.run(Duration::from_millis(50));
        state
    });
    assert_eq!(
        states[..],
        [PortState::DOWN, PortState::INITIALIZE].repeat(2)
    );
    assert!(bench.counter(1, 3, Counter::LinkDowned) >= 3);
    assert_eq!(bench.traps()[0].trap_number(), Notice::LINK_CHANGED);

    bench.fabric.clear_faults(FaultKind::Flap);
    bench.run(Duration::from_millis(75));
    assert_eq!(bench.port("switch1", 3).state(), PortState::INITIALIZE);
}

#[test]
fn connecting_a_port_moves_its_cable() {
    let mut bench = Bench::fresh();
    let (adapter, spare) = (bench.end("ca3", 1), bench.end("switch1", 8));
    bench.fabric.connect(adapter, spare).unwrap();
    assert_eq!(bench.name(&name_at("0,1,8")).unwrap(), "ca3");
    assert_eq!(bench.port("switch1", 3).state(), PortState::DOWN);
    assert!(bench.fabric.connect(spare, spare).is_err());
    assert_eq!(bench.name(&name_at("0,1,8")).unwrap(), "ca3");
}
