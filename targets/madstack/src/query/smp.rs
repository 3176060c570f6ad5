//! One Get.

use anyhow::{Context, Result};
use mad_core::attr::ClassPortInfo;
use mad_core::wire::{Address, AttributeId, Mad, Method, SMP_DATA_LEN, Smp};
use mad_core::{CallError, Request, Target};

use super::attribute_name;
use crate::console::Failure;
use crate::options::RequestOptions;
use crate::session::Session;

pub(crate) fn get(
    session: &mut Session<'_>,
    options: &RequestOptions,
    target: Target,
    attribute: AttributeId,
) -> Result<[u8; SMP_DATA_LEN]> {
    let target = target.m_key(options.m_key());
    let get = target.smp(Method::GET, attribute, &[0; _]);
    let reply = exchange(session, options, target.request(&get));
    let name = attribute_name(attribute);
    let reply = reply.map_err(|why| match why {
        CallError::TimedOut { .. } => {
            Failure(format!("{target}: {name}: {why}; {}", options.key_advice()))
        }
        _ => Failure(format!("{target}: {name}: {why}")),
    })?;
    Ok(*Smp::new(&reply).context("the reply is no SMP")?.data())
}

/// Gives a good reply, or else the reason that there is none.
pub(super) fn exchange(
    session: &mut Session<'_>,
    options: &RequestOptions,
    request: Request<'_>,
) -> Result<Mad, CallError> {
    let request = request
        .timeout(options.timeout())
        .retries(options.retries());
    session.send(request)?.success().cloned()
}

/// The same for a general-services class, whose agent may send the request on once. `peer` follows it.
pub(super) fn exchange_redirected(
    session: &mut Session<'_>,
    options: &RequestOptions,
    peer: &mut Address,
    mad: &Mad,
) -> Result<Mad, CallError> {
    let request = Request::new(*peer, mad)
        .timeout(options.timeout())
        .retries(options.retries());
    let ended = session.send(request)?;
    if !ended.message.mad.status().is_redirect() {
        return ended.success().cloned();
    }
    *peer = ClassPortInfo::of(&ended.message.mad).redirect(*peer);
    exchange(session, options, Request::new(*peer, mad))
}
