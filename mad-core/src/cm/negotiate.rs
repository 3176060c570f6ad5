//! REQ and REP: which field sets what, on which side.
//!
//! A starting PSN is what its sender expects to receive. An RNR retry count is for the other side.
//! One side's initiator depth is the other's responder resources.

use super::connection::Connection;
use super::message::{Kind, Message};
use super::{CmError, Config, Connect, ConnectionId, Offer, Path, RejectReason, State};
use crate::connection::Parameters;
use crate::timing::{AckTimeout, CmRetries, CmTimeout, PacketLifetime, Psn};
use crate::wire::{Address, Gid, GlobalRoute, Lid, Mtu, Qpn, Tid};

const TRANSPORT_RC: u8 = 0;
const FAILOVER_UNSUPPORTED: u8 = 1;

impl Connection {
    fn new(
        (id, state, tid): (ConnectionId, State, Tid),
        peer: Address,
        lifetime: PacketLifetime,
        (timeout, retries): (CmTimeout, CmRetries),
    ) -> Self {
        let mut parameters = Parameters::new(peer, Psn::default(), Psn::default());
        parameters.recovery.ack_timeout = AckTimeout::round_trip(lifetime);
        let travel = lifetime.duration().saturating_mul(2);
        Self {
            id,
            state,
            peer,
            remote: None,
            tid,
            offer: Offer::new(Qpn::default(), Psn::default()),
            parameters,
            negotiated: false,
            lifetime,
            timeout: timeout.duration().saturating_add(travel),
            retries,
            pending: None,
            last_answer: None,
            timewait: None,
        }
    }

    /// The active side of a new connection, and its REQ.
    pub(super) fn active(
        id: ConnectionId,
        tid: Tid,
        config: &Config,
        connect: &Connect<'_>,
    ) -> Result<(Self, Message), CmError> {
        let Connect { path, offer, .. } = connect;
        let mut req = Message::new(Kind::Req, tid, id.0, 0);
        match connect.addressing {
            Some(addressing) => {
                let header = addressing.to_bytes().ok_or(CmError::MixedIpVersions)?;
                req.set_private_data(&header, connect.private_data)?;
            }
            None => req.set_private_data(&[], connect.private_data)?,
        }
        req.set_req_service(connect.service);
        req.set_req_guid(config.guid);
        req.set_req_transport(TRANSPORT_RC);
        req.set_req_active_timeout(config.response_timeout);
        req.set_req_passive_timeout(config.response_timeout);
        req.set_req_cm_retries(config.retries);
        req.set_req_ack_timeout(AckTimeout::covering(path.lifetime, config.ack_delay));
        req.set_req_qpn(offer.qpn);
        req.set_req_psn(offer.psn);
        req.set_req_retry_count(offer.retry_count);
        req.set_req_rnr_retry(offer.rnr_retry);
        req.set_req_depth(offer.initiator_depth);
        req.set_req_resources(offer.responder_resources);
        write_path(&mut req, path);

        let patience = (config.response_timeout, config.retries);
        let mut connection = Self::new(
            (id, State::RequestSent, tid),
            path.peer,
            path.lifetime,
            patience,
        );
        connection.parameters.mtu = path.mtu;
        connection.parameters.recovery.retry_count = offer.retry_count;
        connection.offer = *offer;
        Ok((connection, req))
    }

    /// The passive side of the connection that `req` asks for.
    pub(super) fn passive(
        id: ConnectionId,
        config: &Config,
        from: &Address,
        req: &Message,
    ) -> Result<Self, RejectReason> {
        if req.req_transport() != TRANSPORT_RC {
            return Err(RejectReason::BAD_TRANSPORT);
        }
        let mtu = Mtu::from_code(req.req_mtu()).filter(|&mtu| mtu <= config.max_mtu);
        let lifetime = PacketLifetime(req.req_ack_timeout().code().saturating_sub(1));
        let identity = (id, State::RequestReceived, req.0.tid());
        let patience = (req.req_active_timeout(), req.req_cm_retries());
        let mut connection = Self::new(identity, from.for_reply(), lifetime, patience);
        connection.remote = Some((req.sender_id(), req.req_guid()));
        let parameters = &mut connection.parameters;
        parameters.mtu = mtu.ok_or(RejectReason::BAD_MTU)?;
        parameters.peer = read_path(from, req)?;
        parameters.send_psn = req.req_psn();
        parameters.recovery.retry_count = req.req_retry_count();
        parameters.recovery.rnr_retry = req.req_rnr_retry();
        parameters.initiator_depth = req.req_resources();
        parameters.responder_resources = req.req_depth();
        Ok(connection)
    }

    /// The passive side's REP.
    pub(super) fn reply(
        &self,
        config: &Config,
        offer: &Offer,
        private_data: &[u8],
    ) -> Result<Message, CmError> {
        let (mut rep, agreed) = (self.message(Kind::Rep, private_data)?, self.with(offer));
        rep.set_rep_guid(config.guid);
        rep.set_rep_ack_delay(config.ack_delay);
        rep.set_rep_failover(FAILOVER_UNSUPPORTED);
        rep.set_rep_qpn(offer.qpn);
        rep.set_rep_psn(offer.psn);
        rep.set_rep_rnr_retry(offer.rnr_retry);
        rep.set_rep_depth(agreed.initiator_depth);
        rep.set_rep_resources(agreed.responder_resources);
        Ok(rep)
    }

    /// Takes in the REP, on the active side.
    pub(super) fn read_reply(&mut self, rep: &Message) {
        self.remote = Some((rep.sender_id(), rep.rep_guid()));
        let parameters = &mut self.parameters;
        parameters.peer.qpn = rep.rep_qpn();
        parameters.send_psn = rep.rep_psn();
        parameters.recovery.ack_timeout = AckTimeout::covering(self.lifetime, rep.rep_ack_delay());
        parameters.recovery.rnr_retry = rep.rep_rnr_retry();
        parameters.initiator_depth = rep.rep_resources();
        parameters.responder_resources = rep.rep_depth();
        self.settle(self.offer);
    }

    /// Completes the peer's wishes with our own.
    pub(super) fn settle(&mut self, offer: Offer) {
        (self.parameters, self.offer, self.negotiated) = (self.with(&offer), offer, true);
    }

    fn with(&self, offer: &Offer) -> Parameters {
        let mut agreed = self.parameters;
        agreed.receive_psn = offer.psn;
        agreed.recovery.rnr_timer = offer.rnr_timer;
        agreed.initiator_depth = agreed.initiator_depth.min(offer.initiator_depth);
        agreed.responder_resources = agreed.responder_resources.min(offer.responder_resources);
        agreed
    }
}

fn write_path(req: &mut Message, path: &Path) {
    let routed = path.peer.global.filter(|global| global.hop_limit > 1);
    let lid = |lid| routed.map_or(lid, |_| Lid::PERMISSIVE);
    req.set_req_active_lid(lid(path.local_lid));
    req.set_req_passive_lid(lid(path.peer.lid));
    req.set_req_gids(path.local_gid, path.peer_gid);
    req.set_req_subnet_local(routed.is_none());
    req.set_req_service_level(path.peer.service_level);
    req.set_req_rate(path.rate);
    req.set_req_mtu(path.mtu.code());
    req.set_req_p_key(path.p_key);
    if let Some(global) = path.peer.global {
        req.set_req_flow_label(global.flow_label);
        req.set_req_traffic_class(global.traffic_class);
        req.set_req_hop_limit(global.hop_limit);
    }
}

/// The way back to the active side's queue pair. Where the REQ is silent, it is the way it came.
fn read_path(from: &Address, req: &Message) -> Result<Address, RejectReason> {
    let mut peer = from.for_reply();
    peer.qpn = req.req_qpn();
    if !peer.qpn.is_connectable() {
        return Err(RejectReason::UNSUPPORTED);
    }
    if req.req_active_lid().is_unicast() {
        (peer.lid, peer.service_level) = (req.req_active_lid(), req.req_service_level());
    }
    if from.global.is_some() || req.req_hop_limit() > 1 {
        if req.req_active_gid() == Gid::default() {
            return Err(RejectReason::BAD_GID);
        }
        peer.global = Some(GlobalRoute {
            gid_index: from.global.map_or(0, |global| global.gid_index),
            hop_limit: req.req_hop_limit(),
            traffic_class: req.req_traffic_class(),
            flow_label: req.req_flow_label(),
            ..GlobalRoute::to(req.req_active_gid())
        });
    }
    Ok(peer)
}
