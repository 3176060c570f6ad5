use mad_core::sa::{Filter, JoinState, MemberRecord, Query, SaError};
use mad_core::wire::{Gid, Lid, Status};
use mad_soak::subnet::{BROADCAST, Subnet};

use crate::{MOMENT, fat_tree};

const INVALID: SaError = SaError::Refused(Status(0x0200));

fn group(number: u8) -> Gid {
    let mut gid = BROADCAST;
    gid.0[12..].copy_from_slice(&[0, 0, 0, number]);
    gid
}

fn join(subnet: &mut Subnet, name: &str, group: Gid, state: JoinState) -> Result<Lid, SaError> {
    subnet
        .join(subnet.port(name), group, state)
        .map(|record| record.lid())
}

fn leave(subnet: &mut Subnet, from: &str, name: &str, group: Gid) -> Result<(), SaError> {
    let record = subnet.membership(subnet.port(name), group, JoinState::FULL);
    subnet
        .query(
            subnet.port(from),
            Query::delete,
            Filter::matching(record, MemberRecord::JOIN),
        )
        .map(drop)
}

fn receivers(subnet: &mut Subnet, from: &str, lid: Lid) -> Vec<String> {
    subnet.run(MOMENT);
    let ends = subnet
        .fabric
        .send_multicast(subnet.port(from), lid)
        .unwrap();
    ends.iter()
        .map(|end| subnet.fabric.topology()[end.node].description.clone())
        .collect()
}

#[test]
fn packets_reach_the_members_through_joins_leaves_and_pulled_cables() {
    let mut subnet = fat_tree(4, 3);
    for name in ["ca2", "ca7", "ca16"] {
        assert_eq!(
            join(&mut subnet, name, BROADCAST, JoinState::FULL),
            Ok(Lid(0xc000))
        );
    }
    join(&mut subnet, "ca9", BROADCAST, JoinState::SEND_ONLY).unwrap();
    assert_eq!(
        receivers(&mut subnet, "ca9", Lid(0xc000)),
        ["ca2", "ca7", "ca16"]
    );
    leave(&mut subnet, "ca7", "ca7", BROADCAST).unwrap();
    assert_eq!(receivers(&mut subnet, "ca16", Lid(0xc000)), ["ca2"]);
    for port in [3, 4] {
        let cable = subnet.port("switch1-8").node.port(port);
        subnet.fabric.pull_cable(cable).unwrap();
        assert_eq!(receivers(&mut subnet, "ca2", Lid(0xc000)), ["ca16"]);
        subnet.fabric.restore_cable(cable).unwrap();
        subnet.run(MOMENT);
    }
    // A host that has rebooted is no member until it joins again.
    subnet.fabric.reboot(subnet.port("ca16").node).unwrap();
    assert_eq!(receivers(&mut subnet, "ca9", Lid(0xc000)), ["ca2"]);
}

#[test]
fn a_group_lasts_from_its_first_full_member_to_its_last() {
    let mut subnet = fat_tree(4, 2);
    assert_eq!(
        join(&mut subnet, "ca2", group(1), JoinState::NON_MEMBER),
        Err(INVALID)
    );
    let lids = Vec::from_iter(
        (1..=40).map(|number| join(&mut subnet, "ca2", group(number), JoinState::FULL).unwrap()),
    );
    join(&mut subnet, "ca8", group(40), JoinState::NON_MEMBER).unwrap();
    assert_eq!(
        (lids[39], receivers(&mut subnet, "ca2", lids[39])),
        (Lid(0xc028), vec!["ca8".into()])
    );

    assert_eq!(leave(&mut subnet, "ca3", "ca2", group(40)), Err(INVALID));
    leave(&mut subnet, "ca2", "ca2", group(40)).unwrap();
    assert_eq!(
        join(&mut subnet, "ca3", group(41), JoinState::FULL),
        Ok(lids[39])
    );
    assert_eq!(receivers(&mut subnet, "ca3", lids[39]), [""; 0]);
}

#[test]
fn linuxs_joins_are_accepted_and_one_that_does_not_fit_the_group_is_not() {
    let mut subnet = fat_tree(4, 2);
    let port = subnet.port("ca2");
    let mut set = |record, mask| subnet.query(port, Query::set, Filter::matching(record, mask));
    let mut wanted = fat_tree(4, 2).membership(port, BROADCAST, JoinState::FULL);
    wanted = set(wanted, 0x1_0083).unwrap()[0];
    assert_eq!(
        wanted.as_bytes()[32..44],
        [0, 0, 0x0b, 0x1b, 0xc0, 0, 0x84, 0, 0xff, 0xff, 0x83, 0x92]
    );
    for (number, mask) in [(1, 0x1_73f7), (1, 0x1_30c7), (2, 0x1_30c7)] {
        wanted.set_group(group(number));
        assert_eq!(set(wanted, mask).unwrap()[0].q_key(), 0x0b1b);
    }
    wanted.set_q_key(7);
    assert_eq!(set(wanted, 0x1_73f7), Err(INVALID));
    wanted.set_group(group(3));
    assert_eq!(set(wanted, 0x1_0083), Err(SaError::Refused(Status(0x0600))));
}
