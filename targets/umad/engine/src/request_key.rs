//! Pairing requests with their outcomes, for callers that keep track of a file's sends.

use mad_core::wire::Mad;

use crate::Header;

/// What a request has in common with its outcome, and with no other request of its file: the
/// agent, the class and the program's half of the TID.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RequestKey(u64);

impl RequestKey {
    /// The key of any message that is long enough to have one.
    pub fn new(header: &Header, message: &[u8]) -> Option<Self> {
        Self::of(header, message, |_| true)
    }

    /// The key of a send that waits for a reply. No response does, even if it has a timeout.
    pub fn of_request(header: &Header, message: &[u8]) -> Option<Self> {
        Self::of(header, message, |mad| {
            header.timeout_ms != 0 && !mad.is_response()
        })
    }

    /// The key of the request that a received message ends, as its reply or its failure.
    pub fn of_outcome(header: &Header, message: &[u8]) -> Option<Self> {
        Self::of(header, message, |mad| {
            mad.is_response() == (header.status == 0)
        })
    }

    /// The agent's id.
    pub fn agent(self) -> u32 {
        (self.0 >> 40) as u32
    }

    fn of(header: &Header, message: &[u8], counts: impl FnOnce(&Mad) -> bool) -> Option<Self> {
        let mad = Mad::from_slice(message.get(..Mad::HEADER_LEN)?).ok()?;
        let owner = u64::from(header.agent) << 8 | u64::from(mad.class().0);
        counts(&mad).then(|| Self(owner << 32 | u64::from(mad.tid().low())))
    }
}

#[cfg(test)]
mod tests {
    use mad_core::wire::{AttributeId, Class, Method};

    use super::*;

    #[test]
    fn requests_and_responses_are_told_apart_as_the_stack_does() {
        for (class, method, modifier, is_response) in [
            (Class::PERFORMANCE, Method::GET, 1, false),
            (Class::PERFORMANCE, Method::GET_RESPONSE, 0, true),
            (Class::SUBNET_LID_ROUTED, Method::TRAP, 0, false),
            (Class::SUBNET_LID_ROUTED, Method::TRAP_REPRESS, 0, true),
            (Class::BASEBOARD, Method::SEND, 0, false),
            (Class::BASEBOARD, Method::SEND, 1, true),
        ] {
            let mut mad = Mad::new(class, 1, method, AttributeId(2));
            mad.set_attribute_modifier(modifier);
            let [plain, timed, failed] =
                [(0, 0), (9, 0), (9, 110)].map(|(timeout_ms, status)| Header {
                    agent: 31,
                    timeout_ms,
                    status,
                    ..Header::default()
                });
            let (bytes, key) = (mad.as_bytes(), RequestKey::new(&plain, mad.as_bytes()));
            let key_if = |is_due| key.filter(|_| is_due);
            assert_eq!(key.map(RequestKey::agent), Some(31));
            assert_eq!(RequestKey::of_request(&plain, bytes), None);
            assert_eq!(RequestKey::of_request(&timed, bytes), key_if(!is_response));
            assert_eq!(RequestKey::of_outcome(&plain, bytes), key_if(is_response));
            let returned = &bytes[..Mad::HEADER_LEN];
            assert_eq!(
                RequestKey::of_outcome(&failed, returned),
                key_if(!is_response)
            );
        }
    }
}
