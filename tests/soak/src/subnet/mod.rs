//! Subnet managers on the simulated fabric, while cables are pulled, nodes reboot and managers are
//! killed. After the faults stop there must be one master, and all must be Active and routed.

mod judge;
mod shapes;
mod world;

use std::time::Duration;

use mad_core::attr::SmState;
use mad_core::sa::JoinState;
use mad_core::sm::Config;
use mad_faults::Probability;
use mad_topology::{End, NodeIndex};

pub use self::judge::{Routes, end_ports, judge};
pub use self::shapes::{random_fabric, torus};
pub use self::world::{BROADCAST, Subnet};
use crate::random::Random;
use crate::{MICROSECOND, Mark, SECOND, Tally};

/// Enough for a lost trap to be made up for by a light sweep, twice over.
const RECOVERY: Duration = Duration::from_secs(40);

/// Runs one seed, and panics at the first broken promise.
pub fn run(seed: u64) -> Tally {
    let (mut random, mut tally) = (Random::new(seed), Tally::default());
    let mut subnet = Subnet::new(random_fabric(seed));
    subnet.set_loss(Probability::percent(random.pick(&[0, 2, 10])), seed);
    let mut ports = end_ports(&subnet.fabric);
    let cables = Vec::from_iter(subnet.fabric.topology().cables().map(|(end, _)| end));
    let mut managers: Vec<(End, Config)> = Vec::new();
    for _ in 0..=random.below(3).min(ports.len() - 1) {
        let port = ports.swap_remove(random.below(ports.len()));
        managers.push((port, Config::new().priority(random.pick(&[0, 0, 3]))));
    }
    for &(port, config) in &managers {
        subnet.start(port, config);
    }
    for _ in 0..random.below(12) {
        subnet.run(Duration::from_nanos(
            random.between(MICROSECOND, 8 * SECOND),
        ));
        let cable = (!cables.is_empty()).then(|| random.pick(&cables));
        let (port, config) = random.pick(&managers);
        let node = NodeIndex(random.below(subnet.fabric.topology().nodes().len()) as u32);
        let mark = random.pick(&[
            Mark::CablePulled,
            Mark::CableRestored,
            Mark::NodeRebooted,
            Mark::ManagerKilled,
            Mark::ManagerStarted,
        ]);
        match mark {
            Mark::CablePulled => cable
                .into_iter()
                .for_each(|cable| subnet.fabric.pull_cable(cable).expect("it is a cable")),
            Mark::CableRestored => restore_cables(&mut subnet),
            Mark::NodeRebooted => subnet.fabric.reboot(node).expect("it is a node"),
            Mark::ManagerKilled => subnet.kill(port),
            _ => subnet.start(port, config),
        }
        tally[mark] += 1;
    }
    restore_cables(&mut subnet);
    if managers
        .iter()
        .all(|&(port, _)| subnet.manager(port).is_none())
    {
        subnet.start(managers[0].0, managers[0].1);
    }
    subnet.run(RECOVERY);

    let states = Vec::from_iter(
        managers
            .iter()
            .filter_map(|&(port, _)| Some(subnet.manager(port)?.state())),
    );
    let standbys = states
        .iter()
        .filter(|&&state| state == SmState::STANDBY)
        .count();
    assert!(
        states.contains(&SmState::MASTER) && standbys == states.len() - 1,
        "{states:?}"
    );
    tally.note_if(standbys > 0, Mark::Standby);
    judge(&subnet.fabric).unwrap_or_else(|fault| panic!("{fault}"));
    check_multicast(&mut subnet, &ports, &mut random);
    tally
}

fn restore_cables(subnet: &mut Subnet) {
    for cable in Vec::from_iter(subnet.fabric.pulled_cables()) {
        subnet.fabric.restore_cable(cable).expect("it is a cable");
    }
}

/// Each member gets one copy of what another sends, and no copy goes astray.
fn check_multicast(subnet: &mut Subnet, ports: &[End], random: &mut Random) {
    let mut members = Vec::from_iter(ports.iter().copied().filter(|_| random.one_in(3)));
    members.sort();
    let join = |&port: &End| {
        subnet
            .join(port, BROADCAST, JoinState::FULL)
            .expect("it may join")
            .lid()
    };
    let lids = Vec::from_iter(members.iter().map(join));
    subnet.run(RECOVERY);
    if let [sender, others @ ..] = &members[..]
        && !others.is_empty()
    {
        let drops = subnet.fabric.drops().total();
        assert_eq!(
            subnet
                .fabric
                .send_multicast(*sender, lids[0])
                .expect("it is a port"),
            others
        );
        assert_eq!(subnet.fabric.drops().total(), drops);
    }
}
