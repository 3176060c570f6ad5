//! Queries to the subnet administrator, and their records.

use mad_core::sa::{Filter, NodeRecord, PathRecord, Query, Record, Records, SaError};
use mad_core::wire::{Class, Guid, Lid, Mad, Method, Rmpp, RmppHeader, Status};
use mad_core::{Outcome, Retries};

use crate::fixture::*;

const FIRST_OF_MANY: RmppHeader = RmppHeader::Data {
    segment: 1,
    last: false,
    payload_len: 0,
};

/// Runs a query against an SA that gives each status in turn, and then nothing.
fn ask<R: Record>(
    host: &mut Host,
    mut query: Query<R>,
    statuses: &[Status],
) -> Result<usize, SaError> {
    let mut statuses = statuses.iter();
    while !query.is_finished() {
        assert_eq!(query.records(&host.stack).err(), Some(SaError::Unavailable));
        if let Some(deadline) = query.deadline() {
            host.run_until(deadline);
            let now = host.now();
            query.advance(&mut host.stack, now).unwrap();
            host.settle();
            continue;
        }
        if let Some(&status) = statuses.next() {
            let mut reply = reply_to(host.last_sent());
            reply.mad.set_status(status);
            host.arrive(reply);
        }
        assert!(query.handle(&mad_core::Event::Ended(host.run_to_end())));
    }
    query.records(&host.stack).map(|records| records.len())
}

fn get_node(host: &Host) -> Query<NodeRecord> {
    Query::get(host.agent, PEER, Filter::<NodeRecord>::ANY.lid(Lid(5)))
}

#[test]
fn a_busy_reply_is_asked_again_after_pauses_that_double() {
    let mut host = Host::new();
    let query = get_node(&host);
    let statuses = [Status::BUSY, Status::BUSY, Status::BUSY, Status::OK];
    assert_eq!(ask(&mut host, query, &statuses), Ok(1));
    assert_eq!(host.send_times(), [0, 50, 150, 350].map(at));
}

#[test]
fn each_way_of_getting_no_records_is_told_apart() {
    for (statuses, result) in [
        (&[Status::BUSY; 2][..], Err(SaError::Busy)),
        (&[Status(0x0300)], Ok(0)),
        (&[Status(0x0400)], Err(SaError::Refused(Status(0x0400)))),
        (&[], Err(SaError::NoReply(Outcome::TimedOut))),
    ] {
        let mut host = Host::new();
        let query = get_node(&host).when_busy(ms(1), Retries(1));
        assert_eq!(ask(&mut host, query, statuses), result);
    }
}

#[test]
fn an_agent_without_rmpp_gets_an_error_and_not_the_start_of_a_table() {
    let mut host = Host::new();
    let mut query = Query::table(host.agent, PEER, Filter::<PathRecord>::ANY);
    let now = host.now();
    query.advance(&mut host.stack, now).unwrap();
    host.settle();
    let mut reply = reply_to(host.last_sent());
    // One record of 25 words fills the segment, so it would pass for a whole table.
    reply.mad.as_bytes_mut()[45] = 25;
    Rmpp::new(&mut reply.mad).unwrap().set_header(FIRST_OF_MANY);
    host.arrive(reply);
    assert!(query.handle(&mad_core::Event::Ended(host.run_to_end())));
    assert_eq!(query.records(&host.stack).err(), Some(SaError::NoRmpp));
}

#[test]
fn filters_set_their_fields_and_component_bits() {
    let mut host = Host::new();
    let filter = Filter::<PathRecord>::ANY
        .source_lid(Lid(1))
        .destination_lid(Lid(2));
    let query = Query::table(host.agent, PEER, filter.at_most(200));
    ask(&mut host, query, &[Status(0x0300)]).unwrap();
    let bytes = host.last_sent().mad.as_bytes();
    assert_eq!(
        (&bytes[..4], &bytes[16..18]),
        (&[1, 3, 2, 0x12][..], &[0, 0x35][..])
    );
    assert_eq!(bytes[48..56], 0x1030u64.to_be_bytes());
    assert_eq!(bytes[96..106], [0, 2, 0, 1, 0, 0, 0, 0, 0, 127]);

    let query = Query::get(
        host.agent,
        PEER,
        Filter::ANY.node_guid(Guid(7)).port_guid(Guid(8)),
    );
    ask(&mut host, query, &[Status::OK]).unwrap();
    let bytes = host.last_sent().mad.as_bytes();
    assert_eq!(bytes[48..56], 0x180u64.to_be_bytes());
    assert_eq!((bytes[56 + 23], bytes[56 + 31]), (7, 8));
}

#[test]
fn a_filter_can_name_any_component() {
    const SERVICE_LEVEL: u64 = 1 << 15;
    let (mut host, mut template) = (Host::new(), PathRecord::ZERO);
    template.set_service_level(3);
    let query = Query::get(host.agent, PEER, Filter::matching(template, SERVICE_LEVEL));
    ask(&mut host, query, &[Status::OK]).unwrap();
    let bytes = host.last_sent().mad.as_bytes();
    assert_eq!(bytes[48..56], SERVICE_LEVEL.to_be_bytes());
    assert_eq!(bytes[56 + 53], 3);
}

#[test]
fn a_table_is_cut_by_its_attribute_offset() {
    let lids = |words: u8, data_len: usize, active: bool| {
        let mut first = Mad::new(
            Class::SUBNET_ADMIN,
            2,
            Method::GET_TABLE_RESPONSE,
            NodeRecord::ID,
        );
        first.as_bytes_mut()[45] = words;
        if active {
            Rmpp::new(&mut first).unwrap().set_header(FIRST_OF_MANY);
        }
        let mut whole = vec![0; 56 + data_len];
        for (record, lid) in whole[56..].chunks_mut(112).zip(1..) {
            record[1] = lid;
        }
        Records::<NodeRecord>::parse(&first, &whole).map(|all| all.map(|r| r.lid().0).collect())
    };
    assert_eq!(lids(14, 336, true), Ok(vec![1, 2, 3]));
    assert_eq!(lids(14, 332, true), Ok(vec![1, 2, 3]));
    assert_eq!(lids(0, 0, true), Ok(vec![]));
    for (words, data_len, active) in [
        (0, 112, true),
        (8, 128, true),
        (14, 331, true),
        (14, 112, false),
    ] {
        assert_eq!(lids(words, data_len, active), Err(SaError::Malformed));
    }
}
