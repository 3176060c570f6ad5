//! Lets a request time out before a wait of the same length does.
//!
//! libibmad waits exactly as long as its request's timeout. It retries if the request times out,
//! but gives up if the wait does. So a wait that covers the whole request lets that end first.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use mad_umad_engine::{Header, RequestKey, lock};

/// A port's latest request and the time that all its attempts take, until its outcome is read.
#[derive(Default)]
pub(crate) struct LastRequest {
    latest: Mutex<Option<(RequestKey, Duration)>>,
    unfinished: AtomicU32,
}

impl LastRequest {
    /// A send that expects no reply changes nothing, since the request before it is still due.
    pub(crate) fn sent(&self, header: &Header, message: &[u8]) {
        if let Some(key) = RequestKey::of_request(header, message) {
            let timeout = Duration::from_millis(header.timeout_ms.into());
            let attempts = header.retries.saturating_add(1);
            *lock(&self.latest) = Some((key, timeout.saturating_mul(attempts)));
            self.unfinished.fetch_add(1, Relaxed);
        }
    }

    pub(crate) fn received(&self, header: &Header, message: &[u8]) {
        let ended = RequestKey::of_outcome(header, message);
        lock(&self.latest).take_if(|(key, _)| Some(*key) == ended);
        self.unfinished.fetch_sub(ended.is_some().into(), Relaxed);
    }

    /// About how many requests have outcomes that have not been read.
    pub(crate) fn unfinished(&self) -> u32 {
        self.unfinished
            .load(Relaxed)
            .cast_signed()
            .max(0)
            .cast_unsigned()
    }

    pub(crate) fn unregistered(&self, agent: u32) {
        lock(&self.latest).take_if(|(key, _)| key.agent() == agent);
    }

    pub(crate) fn is_due_within(&self, wait: Duration) -> bool {
        lock(&self.latest).is_some_and(|(_, span)| span <= wait)
    }
}

#[cfg(test)]
mod tests {
    use mad_core::wire::{AttributeId, Class, Mad, Method};

    use super::*;

    const SPAN: Duration = Duration::from_millis(300);

    fn mad(method: Method) -> [u8; Mad::LEN] {
        *Mad::new(Class::SUBNET_LID_ROUTED, 1, method, AttributeId::SM_INFO).as_bytes()
    }

    fn after_a_request() -> LastRequest {
        let header = Header {
            timeout_ms: 100,
            retries: 2,
            ..Header::default()
        };
        let last = LastRequest::default();
        last.sent(&header, &mad(Method::GET));
        last
    }

    #[test]
    fn a_request_is_due_only_within_a_wait_that_covers_all_its_attempts() {
        let last = after_a_request();
        assert!(last.is_due_within(SPAN) && !last.is_due_within(Duration::from_millis(299)));
    }

    #[test]
    fn other_traffic_leaves_a_request_due() {
        let (last, plain) = (after_a_request(), Header::default());
        last.sent(&plain, &mad(Method::TRAP));
        last.sent(
            &Header {
                timeout_ms: 9999,
                ..plain
            },
            &mad(Method::TRAP_REPRESS),
        );
        // A peer may choose the same TID for a request of its own.
        last.received(&plain, &mad(Method::GET));
        last.unregistered(1);
        assert!(last.is_due_within(SPAN));
    }

    #[test]
    fn a_request_is_forgotten_with_its_reply_its_failure_or_its_agent() {
        let [answered, failed, orphaned] = [(); 3].map(|()| after_a_request());
        let plain = Header::default();
        answered.received(&plain, &mad(Method::GET_RESPONSE));
        failed.received(
            &Header {
                status: 110,
                ..plain
            },
            &mad(Method::GET),
        );
        orphaned.unregistered(0);
        assert_eq!(
            [answered, failed, orphaned].map(|last| last.is_due_within(SPAN)),
            [false; 3]
        );
    }
}
