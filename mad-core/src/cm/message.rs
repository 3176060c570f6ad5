//! The wire format of CM messages.

use super::CmError;
use crate::timing::{AckDelay, AckTimeout, CmRetries, CmTimeout, Psn, RetryCount, RnrRetry};
use crate::wire::field::{bytes, bytes_mut, fields, wire_number};
use crate::wire::{AttributeId, Class, Gid, Guid, Lid, Mad, Method, Qpn, Tid};

pub(super) const CLASS_VERSION: u8 = 2;
/// The specification's tables count from the end of the MAD header.
const BODY: usize = Mad::HEADER_LEN;
const PATH: usize = BODY + 52;

wire_number! {
    /// Names what a passive side listens for.
    ServiceId(u64), "{:#018x}"
}

wire_number! {
    /// Why a connection was rejected.
    RejectReason(u16), "{}"
}

impl RejectReason {
    /// There is no room for another connection.
    pub const NO_RESOURCES: Self = Self(3);
    /// The active side gave up.
    pub const TIMEOUT: Self = Self(4);
    /// The request makes no sense, such as one for a reserved queue pair.
    pub const UNSUPPORTED: Self = Self(5);
    /// Nobody listens for the service.
    pub const BAD_SERVICE_ID: Self = Self(8);
    /// The transport is not RC.
    pub const BAD_TRANSPORT: Self = Self(9);
    /// The queue pair is still in another connection, or this one has ended.
    pub const STALE_CONNECTION: Self = Self(10);
    /// The path is unusable.
    pub const BAD_GID: Self = Self(12);
    /// The MTU is unsupported.
    pub const BAD_MTU: Self = Self(26);
    /// The application refused.
    pub const CONSUMER: Self = Self(28);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Req = 0x10,
    Mra,
    Rej,
    Rep,
    Rtu,
    Dreq,
    Drep,
}

impl Kind {
    pub(super) fn of(mad: &Mad) -> Option<Self> {
        use Kind::*;
        let mut kinds = [Req, Mra, Rej, Rep, Rtu, Dreq, Drep].into_iter();
        kinds.find(|&kind| kind as u16 == mad.attribute_id().0)
    }

    pub(super) fn private_data(self, mad: &Mad) -> &[u8] {
        mad.body().get(self.private_data_at()..).unwrap_or_default()
    }

    fn private_data_at(self) -> usize {
        match self {
            Self::Req => 140,
            Self::Mra => 10,
            Self::Rej => 84,
            Self::Rep => 36,
            Self::Rtu | Self::Drep => 8,
            Self::Dreq => 12,
        }
    }
}

/// Which message an MRA or a REJ answers.
#[derive(Clone, Copy)]
pub(super) enum Answers {
    Req,
    Rep,
    Other,
}

/// A CM MAD. Each field's name begins with the message that has it.
#[derive(Clone, Debug)]
pub(super) struct Message(pub(super) Mad);

#[expect(dead_code, reason = "some fields are only written")]
impl Message {
    fields! {
        pub(super) sender_id, set_sender_id: u32 = (BODY, 0, 32);
        pub(super) receiver_id, set_receiver_id: u32 = (BODY + 4, 0, 32);

        pub(super) req_service, set_req_service: ServiceId = (BODY + 8, 0, 64);
        pub(super) req_guid, set_req_guid: Guid = (BODY + 16, 0, 64);
        pub(super) req_qpn, set_req_qpn: Qpn = (BODY + 32, 0, 24);
        pub(super) req_resources, set_req_resources: u8 = (BODY + 35, 0, 8);
        pub(super) req_depth, set_req_depth: u8 = (BODY + 39, 0, 8);
        pub(super) req_passive_timeout, set_req_passive_timeout: CmTimeout = (BODY + 43, 0, 5);
        pub(super) req_transport, set_req_transport: u8 = (BODY + 43, 5, 2);
        pub(super) req_psn, set_req_psn: Psn = (BODY + 44, 0, 24);
        pub(super) req_active_timeout, set_req_active_timeout: CmTimeout = (BODY + 47, 0, 5);
        pub(super) req_retry_count, set_req_retry_count: RetryCount = (BODY + 47, 5, 3);
        pub(super) req_p_key, set_req_p_key: u16 = (BODY + 48, 0, 16);
        pub(super) req_mtu, set_req_mtu: u8 = (BODY + 50, 0, 4);
        pub(super) req_rnr_retry, set_req_rnr_retry: RnrRetry = (BODY + 50, 5, 3);
        pub(super) req_cm_retries, set_req_cm_retries: CmRetries = (BODY + 51, 0, 4);
        pub(super) req_active_lid, set_req_active_lid: Lid = (PATH, 0, 16);
        pub(super) req_passive_lid, set_req_passive_lid: Lid = (PATH + 2, 0, 16);
        pub(super) req_flow_label, set_req_flow_label: u32 = (PATH + 36, 0, 20);
        pub(super) req_rate, set_req_rate: u8 = (PATH + 39, 2, 6);
        pub(super) req_traffic_class, set_req_traffic_class: u8 = (PATH + 40, 0, 8);
        pub(super) req_hop_limit, set_req_hop_limit: u8 = (PATH + 41, 0, 8);
        pub(super) req_service_level, set_req_service_level: u8 = (PATH + 42, 0, 4);
        pub(super) req_subnet_local, set_req_subnet_local: bool = (PATH + 42, 4, 1);
        pub(super) req_ack_timeout, set_req_ack_timeout: AckTimeout = (PATH + 43, 0, 5);

        pub(super) rep_qpn, set_rep_qpn: Qpn = (BODY + 12, 0, 24);
        pub(super) rep_psn, set_rep_psn: Psn = (BODY + 20, 0, 24);
        pub(super) rep_resources, set_rep_resources: u8 = (BODY + 24, 0, 8);
        pub(super) rep_depth, set_rep_depth: u8 = (BODY + 25, 0, 8);
        pub(super) rep_ack_delay, set_rep_ack_delay: AckDelay = (BODY + 26, 0, 5);
        pub(super) rep_failover, set_rep_failover: u8 = (BODY + 26, 5, 2);
        pub(super) rep_rnr_retry, set_rep_rnr_retry: RnrRetry = (BODY + 27, 0, 3);
        pub(super) rep_guid, set_rep_guid: Guid = (BODY + 28, 0, 64);

        /// In an MRA or a REJ.
        pub(super) answers, set_answers: u8 = (BODY + 8, 0, 2);
        pub(super) mra_timeout, set_mra_timeout: CmTimeout = (BODY + 9, 0, 5);
        pub(super) rej_extra_len, set_rej_extra_len: u8 = (BODY + 9, 0, 7);
        pub(super) rej_reason, set_rej_reason: RejectReason = (BODY + 10, 0, 16);
        /// The extra information of [`RejectReason::TIMEOUT`].
        pub(super) rej_guid, set_rej_guid: Guid = (BODY + 12, 0, 64);

        pub(super) dreq_receiver_qpn, set_dreq_receiver_qpn: Qpn = (BODY + 8, 0, 24);
    }
}

impl Message {
    pub(super) fn new(kind: Kind, tid: Tid, sender_id: u32, receiver_id: u32) -> Self {
        let attribute = AttributeId(kind as u16);
        let mut message = Self(Mad::new(
            Class::CONNECTION,
            CLASS_VERSION,
            Method::SEND,
            attribute,
        ));
        message.0.set_tid(tid);
        message.set_sender_id(sender_id);
        message.set_receiver_id(receiver_id);
        message
    }

    /// An answer from a side that has no connection.
    pub(super) fn answer(&self, kind: Kind) -> Self {
        let our_id = match Kind::of(&self.0) {
            Some(Kind::Req) => 0,
            _ => self.receiver_id(),
        };
        Self::new(kind, self.0.tid(), our_id, self.sender_id())
    }

    /// Writes `header` and then `data` as the private data.
    pub(super) fn set_private_data(&mut self, header: &[u8], data: &[u8]) -> Result<(), CmError> {
        let at = Kind::of(&self.0).map_or(usize::MAX, Kind::private_data_at);
        let area = self.0.body_mut().get_mut(at..).unwrap_or_default();
        let max = area.len().saturating_sub(header.len());
        if data.len() > max {
            return Err(CmError::PrivateDataTooLong { max });
        }
        for (to, from) in area.iter_mut().zip(header.iter().chain(data)) {
            *to = *from;
        }
        Ok(())
    }

    pub(super) fn req_active_gid(&self) -> Gid {
        Gid(*bytes::<{ PATH + 4 }, _, _>(self.as_bytes()))
    }

    pub(super) fn set_req_gids(&mut self, active: Gid, passive: Gid) {
        *bytes_mut::<{ PATH + 4 }, _, _>(self.as_bytes_mut()) = active.0;
        *bytes_mut::<{ PATH + 20 }, _, _>(self.as_bytes_mut()) = passive.0;
    }

    #[inline]
    fn as_bytes(&self) -> &[u8; Mad::LEN] {
        self.0.as_bytes()
    }

    #[inline]
    fn as_bytes_mut(&mut self) -> &mut [u8; Mad::LEN] {
        self.0.as_bytes_mut()
    }
}
