use mad_core::attr::MtuCode;
use mad_core::sa::{Filter, JoinState, NodeRecord, PathRecord, Query, Selector};
use mad_core::wire::{AttributeId, Class, Lid, Mad, Method, Status};
use mad_faults::{Fault, Probability};
use mad_soak::subnet::BROADCAST;

use crate::{MOMENT, fat_tree, lid};

#[test]
fn linuxs_path_queries_get_the_least_rate_on_the_way() {
    let mut subnet = fat_tree(4, 2);
    subnet
        .fabric
        .set_fault(Fault::parse("degrade=ca8:1:1xFDR").unwrap())
        .unwrap();
    subnet.run(MOMENT);
    let from = subnet.port("ca2");
    let gid = |name| {
        subnet
            .membership(subnet.port(name), BROADCAST, JoinState::FULL)
            .port()
    };
    let mut wanted = PathRecord::ZERO;
    wanted.set_source_gid(gid("ca2"));
    wanted.set_path_count(1);
    wanted.set_p_key(0xffff);
    wanted.set_reversible(true);
    wanted.set_service_id(0x0106_1389);
    for (to, to_gid, rate) in [("ca7", gid("ca7"), 16), ("ca8", gid("ca8"), 11)] {
        wanted.set_destination_gid(to_gid);
        for mask in [0x340c, 0x780f, 0x3c0f] {
            let path = subnet
                .query(from, Query::get, Filter::matching(wanted, mask))
                .unwrap()[0];
            assert_eq!(path.destination_lid(), Lid(lid(&subnet, to)));
            assert_eq!(
                path.as_bytes()[49..57],
                [0x80, 0xff, 0xff, 0, 0, 0x85, 0x80 | rate, 0x92]
            );
        }
    }
    wanted.set_mtu(MtuCode::BYTES_2048);
    wanted.set_mtu_selector(Selector::BELOW);
    let path = subnet
        .query(from, Query::get, Filter::matching(wanted, 0x3_000c))
        .unwrap()[0];
    assert_eq!(path.mtu(), MtuCode::BYTES_1024);
    wanted.set_p_key(0x8001);
    assert_eq!(
        subnet.query(from, Query::get, Filter::matching(wanted, 0x340c)),
        Ok(vec![])
    );
}

#[test]
fn a_path_that_is_being_repaired_is_never_denied() {
    let mut subnet = fat_tree(4, 2);
    // It makes each sweep wait between finding the cables and routing over them.
    let fault = Fault::parse("drop-attribute=ca6:0x16").unwrap();
    subnet.fabric.set_fault(fault).unwrap();
    subnet.fabric.reboot(subnet.port("ca6").node).unwrap();
    subnet.run(8 * MOMENT);
    let cable = subnet.port("switch1-2").node.port(3);
    subnet.fabric.pull_cable(cable).unwrap();
    let mut wanted = PathRecord::ZERO;
    wanted.set_source_lid(Lid(lid(&subnet, "ca3")));
    for to in ["ca7", "ca8"].repeat(20) {
        subnet.run(MOMENT / 10);
        wanted.set_destination_lid(Lid(lid(&subnet, to)));
        let paths = subnet.query(
            subnet.port("ca2"),
            Query::get,
            Filter::matching(wanted, 0x30),
        );
        assert_eq!(paths.unwrap().len(), 1);
    }
}

#[test]
fn a_long_table_is_whole_and_in_order_whatever_is_lost() {
    let mut subnet = fat_tree(8, 2);
    let from = subnet.port("ca9");
    let nodes = subnet
        .query(from, Query::table, Filter::<NodeRecord>::ANY)
        .unwrap();
    let paths = subnet
        .query(from, Query::table, Filter::<PathRecord>::ANY)
        .unwrap();
    assert!(nodes.iter().map(|node| node.lid().0).eq(1..=44));
    assert_eq!(paths.len(), 44 * 44);
    for seed in 0..3 {
        subnet.set_loss(Probability::percent(10), seed);
        assert_eq!(
            subnet.query(from, Query::table, Filter::ANY),
            Ok(nodes.clone())
        );
        assert_eq!(
            subnet.query(from, Query::table, Filter::ANY),
            Ok(paths.clone())
        );
    }
}

#[test]
fn what_is_not_kept_gets_the_proper_error() {
    let mut subnet = fat_tree(4, 2);
    for (method, attribute, status) in [
        (Method::GET, 0x11, 0x0400),
        (Method::GET, 0x35, 0x0600),
        (Method::GET_TABLE, 0x31, Status::UNSUPPORTED.0),
        (Method::SET, 0x03, Status::UNSUPPORTED.0),
        (Method::DELETE, 0x11, Status::UNSUPPORTED.0),
        (Method::GET_MULTI, 0x3a, Status::UNSUPPORTED_METHOD.0),
    ] {
        let request = Mad::new(Class::SUBNET_ADMIN, 2, method, AttributeId(attribute));
        let reply = subnet
            .ask(subnet.port("ca3"), &request)
            .0
            .reply()
            .unwrap()
            .mad
            .clone();
        assert_eq!(
            (reply.method(), reply.status()),
            (method.response(), Status(status))
        );
    }
}
