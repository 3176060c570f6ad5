//! The subnet manager and administrator, on the simulated fabric in virtual time.

mod administrator;
mod bring_up;
mod election;
mod multicast;
mod repair;

use std::time::Duration;

use mad_core::sm::Config;
use mad_soak::subnet::{Routes, Subnet, judge};
use mad_topology::Topology;

/// Long enough for traps and the sweeps that follow them, and too short for a light sweep.
const MOMENT: Duration = Duration::from_secs(1);
const MINUTE: Duration = Duration::from_secs(60);

/// With a manager on `ca1`.
fn managed(topology: Topology) -> Subnet {
    let mut subnet = Subnet::new(topology);
    subnet.start(subnet.port("ca1"), Config::new());
    subnet.run(MOMENT);
    subnet
}

fn fat_tree(radix: u32, levels: u32) -> Subnet {
    managed(Topology::fat_tree(radix, levels).unwrap())
}

#[track_caller]
fn routes(subnet: &Subnet) -> Routes {
    judge(&subnet.fabric).unwrap()
}

fn lid(subnet: &Subnet, name: &str) -> u16 {
    subnet.fabric.port_info(subnet.port(name)).unwrap().lid().0
}

#[test]
fn the_first_seeds_end_with_one_master_and_a_sound_subnet() {
    for seed in 0..8 {
        mad_soak::subnet::run(seed);
    }
}
