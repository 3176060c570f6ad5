//! Ending a connection, timewait, and stale or stray messages.

use mad_core::cm::Change::{Closed, DisconnectRequested, Disconnected, Failed};
use mad_core::cm::{CmError, DropReason, Failure, RejectReason, State};

use crate::fixture::*;

const ANSWERED: mad_core::cm::Change = Disconnected { answered: true };

#[test]
fn both_sides_close_after_the_timewait_and_their_ids_are_void() {
    let mut pair = Pair::new();
    let (active, passive) = pair.established();
    pair.active.disconnect(active);
    assert_eq!(
        (pair.run(MOMENT), pair.passive.changes()),
        (vec![DREQ], vec![DisconnectRequested])
    );
    pair.passive.disconnect(passive);
    assert_eq!(
        (pair.run(TIMEWAIT), pair.active.changes()),
        (vec![DREP], vec![ANSWERED])
    );
    assert_eq!(pair.history[3].tid(), pair.history[4].tid());
    assert_eq!(pair.passive.changes(), []);
    pair.run(MOMENT);
    assert_eq!(
        (pair.active.changes(), pair.passive.changes()),
        (vec![Closed], vec![Closed])
    );

    assert_ne!(pair.established(), (active, passive));
    let refused = pair
        .active
        .cm
        .disconnect(&mut pair.active.stack, active, &[]);
    assert_eq!(refused, Err(CmError::UnknownConnection));
}

#[test]
fn a_lost_drep_is_sent_again_in_timewait_and_after_it() {
    let mut pair = Pair::new();
    let (active, passive) = pair.established();
    pair.lose = vec![DREP, DREP];
    pair.active.disconnect(active);
    pair.run(MOMENT);
    assert_eq!(pair.replay(DREQ, |_| ()), []);
    pair.passive.disconnect(passive);
    pair.run(MOMENT);
    assert_eq!(pair.replay(DREQ, |_| ()), [DREP]);
    assert!(pair.history.last().unwrap().body()[8..].starts_with(b"bye"));
    assert_eq!(pair.run(TIMEOUT * 9), [DREQ, DREP]);
    assert_eq!(pair.active.changes(), [ANSWERED, Closed]);
    assert_eq!(pair.passive.changes(), [DisconnectRequested, Closed]);
}

#[test]
fn disconnects_that_cross_end_both_sides() {
    let mut pair = Pair::new();
    let (active, passive) = pair.established();
    pair.active.disconnect(active);
    pair.passive.disconnect(passive);
    assert_eq!(pair.run(TIMEOUT * 9), [DREQ, DREQ, DREP, DREP]);
    assert_eq!(
        [pair.active.changes(), pair.passive.changes()],
        [[ANSWERED, Closed]; 2]
    );
}

#[test]
fn an_unanswered_disconnect_still_closes() {
    let mut pair = Pair::new();
    let (active, _) = pair.established();
    pair.active.disconnect(active);
    assert_eq!(pair.run(TIMEOUT * 9), [DREQ; 3]);
    assert_eq!(
        pair.active.changes(),
        [Disconnected { answered: false }, Closed]
    );
}

#[test]
fn a_late_copy_of_the_request_is_rejected_in_timewait() {
    let mut pair = Pair::new();
    let (active, passive) = pair.established();
    assert_eq!(pair.replay(REQ, |_| ()), []);
    pair.active.disconnect(active);
    pair.passive.disconnect(passive);
    pair.run(MOMENT);
    assert_eq!(
        (pair.replay(REQ, |_| ()), pair.passive.changes()),
        (vec![REJ], vec![ANSWERED])
    );
}

#[test]
fn a_peer_that_restarts_is_rejected_once_and_its_old_connection_is_ended() {
    let mut pair = Pair::new();
    pair.established();
    pair.active = Node::new(1, 99);
    pair.connect(17);
    assert_eq!(pair.run(TIMEOUT), [REQ, DREQ, REJ, DREP]);
    let stale = Failure::Rejected(RejectReason::STALE_CONNECTION);
    assert_eq!(pair.active.changes(), [Failed(stale), Closed]);
    assert_eq!(pair.passive.changes(), [ANSWERED, Closed]);
    pair.established();
}

#[test]
fn a_reply_that_names_a_queue_pair_in_use_is_stale() {
    let mut pair = Pair::new();
    pair.established();
    pair.passive = Node::new(2, 99);
    pair.passive.cm.listen(SERVICE).unwrap();
    pair.connect(19);
    pair.run(MOMENT);
    let (id, _) = pair.passive.only_event();
    pair.accept(id);
    assert_eq!(pair.run(TIMEOUT), [REP, DREQ, REJ, DREP]);
    let reason = RejectReason::STALE_CONNECTION;
    assert_eq!(
        pair.active.changes(),
        [Failed(Failure::BadReply(reason)), Closed, ANSWERED, Closed]
    );
    assert_eq!(
        pair.passive.changes(),
        [Failed(Failure::Rejected(reason)), Closed]
    );
}

#[test]
fn a_disconnect_with_the_wrong_id_or_queue_pair_ends_nothing() {
    let mut pair = Pair::new();
    let (active, passive) = pair.established();
    pair.lose = vec![DREQ, DREP];
    pair.active.disconnect(active);
    pair.run(MOMENT);
    assert_eq!(pair.replay(DREQ, |dreq| dreq[10] ^= 1), []);
    let wrong_sender = |dreq: &mut [u8]| (dreq[10], dreq[0]) = (dreq[10] ^ 1, dreq[0] ^ 1);
    assert_eq!(pair.replay(DREQ, wrong_sender), [DREP]);
    assert_eq!(pair.passive.cm.state(passive), Some(State::Established));
    assert_eq!(
        pair.passive.cm.drops().get(DropReason::UnknownConnection),
        2
    );
}
