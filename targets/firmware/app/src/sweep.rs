//! Discovers the fabric and logs it.

use core::time::Duration;

use mad_core::attr::NodeDescription;
use mad_core::discover::{Discovery, Node, NodeSlot, PortSlot};
use mad_core::{AgentConfig, Event, Retries, Stack};
use static_cell::ConstStaticCell;

const TIMEOUT: Duration = Duration::from_millis(300);
/// Enough for a lossy line, and for an emulator on a busy host.
const RETRIES: Retries = Retries(500);

static NODES: ConstStaticCell<[NodeSlot; 16]> = ConstStaticCell::new([NodeSlot::EMPTY; _]);
static PORTS: ConstStaticCell<[PortSlot; 64]> = ConstStaticCell::new([PortSlot::EMPTY; _]);

pub(crate) fn start(stack: &mut Stack<'_>) -> Discovery<'static> {
    let agent = defmt::unwrap!(stack.register(AgentConfig::client()));
    Discovery::new(agent, NODES.take(), PORTS.take())
        .timeout(TIMEOUT)
        .retries(RETRIES)
}

pub(crate) fn run(stack: &mut Stack<'_>, mut next_event: impl FnMut(&mut Stack<'_>) -> Event) {
    let mut sweep = start(stack);
    loop {
        defmt::unwrap!(sweep.advance(stack));
        if sweep.is_finished() {
            break;
        }
        sweep.handle(&next_event(stack));
    }
    log(&sweep, stack);
}

pub(crate) fn log(sweep: &Discovery<'_>, stack: &Stack<'_>) {
    for (near, far) in sweep.links() {
        let (from, to) = (name(near.node()), name(far.node()));
        defmt::info!(
            "cable {}[{}] {}[{}]",
            from,
            near.number().0,
            to,
            far.number().0
        );
    }
    let (nodes, gaps, counters) = (
        sweep.node_count(),
        sweep.unreachable().count(),
        stack.counters(),
    );
    defmt::info!(
        "found {} nodes with {} requests and {} retries",
        nodes,
        counters.requests,
        counters.retries
    );
    defmt::assert!(gaps == 0, "{} places could not be reached", gaps);
}

fn name(node: Node<'_>) -> &str {
    node.description().map_or("?", NodeDescription::text)
}
