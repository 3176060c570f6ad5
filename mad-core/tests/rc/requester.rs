//! The sending half, against forged ACKs and NAKs.

use std::time::Duration;

use mad_core::link::{LinkError, TransmitError};
use mad_core::rc::{ConnectError, DropReason, Failure, PostError, State};
use mad_core::timing::{AckTimeout, Recovery, RnrTimer};
use mad_core::wire::Syndrome;

use crate::fixture::{End, SLOTS, STEP, ack_timeout, recovery};

const NANOSECOND: Duration = Duration::from_nanos(1);
const NOT_READY: Syndrome = Syndrome::not_ready(RnrTimer::LONGEST);

#[test]
fn a_dead_peer_gets_exactly_the_configured_attempts_and_none_early() {
    for retries in 0..=7 {
        let mut end = End::new(recovery(retries, 7));
        end.post(&[1, 1]);
        for _ in 0..=retries {
            assert_eq!(end.numbers(), [0, 1]);
            end.wait(ack_timeout() - NANOSECOND);
            assert_eq!((end.numbers(), end.outcomes()), (vec![], vec![]));
            end.wait(NANOSECOND);
        }
        assert_eq!(end.numbers(), []);
        assert_eq!(
            end.outcomes(),
            [Err(Failure::RetriesExceeded), Err(Failure::Flushed)]
        );
        assert_eq!(end.qp.deadline(), None);
    }
}

#[test]
fn a_sequence_nak_completes_what_precedes_it_and_the_resend_starts_there() {
    let mut end = End::new(recovery(1, 7));
    end.post(&[1, 4]);
    assert_eq!(end.numbers(), [0, 1, 2, 3, 4]);
    assert_eq!(end.response(Syndrome::SEQUENCE_ERROR, 3), Ok(()));
    assert_eq!(end.outcomes(), [Ok(())]);
    assert_eq!(end.numbers(), [3, 4]);

    let repeated = end.response(Syndrome::SEQUENCE_ERROR, 3);
    assert_eq!(
        (repeated, end.numbers()),
        (Err(DropReason::StaleResponse), vec![])
    );
    end.response(Syndrome::ACK, 4).unwrap();
    assert_eq!((end.outcomes(), end.qp.deadline()), (vec![Ok(())], None));
}

#[test]
fn the_ack_timer_waits_for_the_packet_that_asks_for_the_ack_to_leave() {
    let mut end = End::new(recovery(0, 7));
    end.post(&[2]);
    assert_eq!(end.poll_with(1, TransmitError::Busy).len(), 1);
    assert!(!end.now().has_reached(end.qp.deadline().unwrap()));
    end.wait(ack_timeout() * 10);
    assert_eq!(end.numbers(), [1]);
    assert_eq!(end.outcomes(), []);
}

#[test]
fn time_lost_between_reading_the_clock_and_sending_is_not_charged_to_the_peer() {
    let mut end = End::new(recovery(0, 7));
    end.post(&[1]);
    assert_eq!((end.numbers(), end.numbers()), (vec![0], vec![]));
    end.time = end.time.saturating_add(ack_timeout() * 10);
    assert_eq!((end.numbers(), end.outcomes()), (vec![], vec![]));
    assert_eq!(
        end.qp.deadline(),
        Some(end.time.saturating_add(ack_timeout()))
    );
}

#[test]
fn progress_restarts_the_timer_and_the_retry_count() {
    let mut end = End::new(recovery(1, 7));
    end.post(&[1, 1]);
    end.poll();
    end.wait(ack_timeout());
    assert_eq!(end.numbers(), [0, 1]);
    end.wait(ack_timeout() / 2);
    end.response(Syndrome::ACK, 0).unwrap();
    end.wait(ack_timeout() - NANOSECOND);
    assert_eq!(end.numbers(), []);
    end.wait(NANOSECOND);
    assert_eq!(end.numbers(), [1]);
}

#[test]
fn an_rnr_nak_holds_the_resend_for_the_peers_time_and_seven_never_gives_up() {
    for (rnr_retries, naks) in [(0, 1), (6, 7), (7, 300)] {
        let mut end = End::new(recovery(0, rnr_retries));
        end.post(&[2]);
        for _ in 0..naks {
            assert_eq!(end.numbers(), [0, 1]);
            end.response(NOT_READY, 0).unwrap();
            // Linux follows its RNR NAK with a sequence NAK, and the wire may repeat either.
            assert!(end.response(Syndrome::SEQUENCE_ERROR, 0).is_err());
            assert!(end.response(NOT_READY, 0).is_err());
            end.wait(RnrTimer::LONGEST.duration() + STEP - NANOSECOND);
            assert_eq!(end.numbers(), []);
            end.wait(NANOSECOND);
        }
        let failed = (rnr_retries < 7).then_some(Err(Failure::RnrRetriesExceeded));
        assert_eq!(end.outcomes(), Vec::from_iter(failed));
    }
}

#[test]
fn a_fatal_nak_fails_its_own_message_and_flushes_the_rest() {
    for (syndrome, failure) in [
        (Syndrome::INVALID_REQUEST, Failure::RemoteInvalidRequest),
        (Syndrome::REMOTE_ACCESS_ERROR, Failure::RemoteAccess),
        (Syndrome::REMOTE_OPERATIONAL_ERROR, Failure::RemoteOperation),
    ] {
        let mut end = End::new(recovery(7, 7));
        end.post(&[1, 2, 1]);
        end.poll();
        end.response(syndrome, 2).unwrap();
        assert_eq!(
            end.outcomes(),
            [Ok(()), Err(failure), Err(Failure::Flushed)]
        );
        assert_eq!(end.qp.state(), State::Ended(failure));
    }
}

#[test]
fn an_ack_of_what_was_never_sent_completes_nothing() {
    let mut end = End::new(recovery(7, 7));
    end.post(&[1, 1]);
    end.poll_with(1, TransmitError::Busy);
    for n in [1, 1 << 23, (1 << 23) + 1, (1 << 24) - 1] {
        assert_eq!(
            end.response(Syndrome::ACK, n),
            Err(DropReason::StaleResponse)
        );
    }
    assert_eq!(end.response(Syndrome(0x7f), 0), Err(DropReason::Malformed));
    assert_eq!(end.outcomes(), []);
    assert_eq!(end.qp.counters().drops.get(DropReason::StaleResponse), 4);
}

#[test]
fn a_long_message_goes_a_window_at_a_time() {
    let mut end = End::new(recovery(7, 7));
    end.post(&[100]);
    assert_eq!(end.numbers(), Vec::from_iter(0..64));
    end.response(Syndrome::ACK, 2).unwrap();
    assert_eq!(end.numbers(), [64, 65, 66]);
}

#[test]
fn timeout_zero_runs_no_timer() {
    let mut end = End::new(Recovery::ROCE);
    let mut recovery = Recovery::ROCE;
    recovery.ack_timeout = AckTimeout::NEVER;
    end.qp.set_recovery(recovery);
    end.post(&[1]);
    assert_eq!((end.numbers(), end.qp.deadline()), (vec![0], None));
}

#[test]
fn a_link_that_is_down_is_loss_and_any_other_failure_is_fatal() {
    let mut end = End::new(recovery(1, 7));
    end.post(&[1]);
    end.poll_with(0, LinkError::Down.into());
    end.wait(ack_timeout());
    assert_eq!((end.outcomes(), end.qp.counters().link_down), (vec![], 1));
    end.poll_with(0, LinkError::BadAddress.into());
    assert_eq!(end.outcomes(), [Err(Failure::Link(LinkError::BadAddress))]);
}

#[test]
fn a_refusal_changes_nothing_and_gives_the_buffer_back() {
    let mut end = End::new(recovery(3, 3));
    let before = *end.qp.parameters().unwrap();
    let mut other = before;
    other.recovery = Recovery::ROCE;
    assert_eq!(end.qp.connect(other), Err(ConnectError::NotIdle));
    assert_eq!(end.qp.parameters(), Some(&before));

    end.post(&[1; SLOTS]);
    let refused = end.qp.post_send(vec![9]).unwrap_err();
    assert_eq!((refused.buffer, refused.reason), (vec![9], PostError::Full));
    end.qp.close();
    assert_eq!(
        end.qp.post_send(vec![]).unwrap_err().reason,
        PostError::Ended
    );
    assert_eq!(end.outcomes(), [Err(Failure::Flushed); SLOTS]);

    end.qp.reset();
    end.qp.connect(other).unwrap();
    end.post(&[1]);
    assert_eq!(end.numbers(), [0]);
}
