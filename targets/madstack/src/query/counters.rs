//! One port's counters.

use anyhow::Result;
use mad_core::attr::ClassPortInfo;
use mad_core::perf::{CLASS_VERSION, Features, Layout, PortCounters};
use mad_core::wire::{Address, AttributeId, Class, Mad, Method, PortNumber};

use super::fields::Fields;
use super::{class, smp};
use crate::console::Failure;
use crate::options::RequestOptions;
use crate::session::Session;

/// Each is from the widest layout that has it. The keys are perfquery's names.
pub(super) fn of_port(
    session: &mut Session<'_>,
    options: &RequestOptions,
    mut peer: Address,
    port: PortNumber,
) -> Result<Fields> {
    let name = class::name(&peer);
    let mut ask = |get: &Mad| {
        let reply = smp::exchange_redirected(session, options, &mut peer, get);
        reply.map_err(|why| Failure(format!("{name}: the counters of port {port}: {why}")))
    };
    let get = Mad::new(
        Class::PERFORMANCE,
        CLASS_VERSION,
        Method::GET,
        AttributeId::CLASS_PORT_INFO,
    );
    let features = Features::of(&ClassPortInfo::of(&ask(&get)?));
    let mut fields = Fields::default().value("port", port.0);
    for layout in [Layout::Extended, Layout::Basic] {
        let is_here = |counter| features.layout_of(counter) == Some(layout);
        if layout.counters().any(is_here) {
            let read =
                PortCounters::of(&ask(&PortCounters::new(layout, port).to_mad(Method::GET))?);
            for (counter, value, _) in read
                .iter()
                .flat_map(PortCounters::values)
                .filter(|&(counter, ..)| is_here(counter))
            {
                fields = fields.value(counter.name(), value);
            }
        }
    }
    Ok(fields)
}
