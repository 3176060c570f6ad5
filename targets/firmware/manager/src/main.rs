//! A Cortex-M4 that manages the subnet across its UART, and logs what is wrong with it.

#![no_std]
#![no_main]

use core::time::Duration;

use mad_core::attr::{Capabilities, NodeDescription};
use mad_core::discover::Port;
use mad_core::health::{self, Limits};
use mad_core::perf::{CounterSlot, Sweep};
use mad_core::sm::{self, Manager};
use mad_core::sma::{SimpleNode, Sma};
use mad_core::{AgentConfig, Config, Interface, Resources};
use static_cell::ConstStaticCell;

const PORTS: usize = 72;
/// A serial line is slow, and an emulator on a busy host slower.
const TIMEOUT: Duration = Duration::from_millis(300);
const CHECK_EVERY: Duration = Duration::from_secs(1);

static STACK: ConstStaticCell<Resources<16>> = ConstStaticCell::new(Resources::new());
static SUBNET: ConstStaticCell<sm::Resources<32, PORTS>> =
    ConstStaticCell::new(sm::Resources::new());
static COUNTERS: ConstStaticCell<[CounterSlot; PORTS]> =
    ConstStaticCell::new([CounterSlot::EMPTY; _]);

#[cortex_m_rt::entry]
fn main() -> ! {
    let (os, link) = (cortex_m4::start(), app::cable(mps2::open_uart()));
    let mut ib = defmt::unwrap!(Interface::with_config(
        os,
        link,
        STACK.take(),
        Config::new().window(4)
    ));
    let mut sma = Sma::new(SimpleNode::new(app::GUID, "madstack on manager"));
    sma.agent
        .set_capabilities(&mut sma.node, Capabilities::IS_SM, true);
    let config = sm::Config::new().timeout(TIMEOUT);
    let manager = defmt::unwrap!(Manager::new(&mut ib.stack, config, SUBNET.take()));
    let agent = defmt::unwrap!(ib.register(AgentConfig::client()));
    let mut counters = Sweep::new(agent, COUNTERS.take())
        .timeout(TIMEOUT)
        .retries(sm::Config::DEFAULT_RETRIES)
        .window(4);
    let mut ib = ib.serving((sma, manager));
    loop {
        let next = ib.driver.now().deadline(CHECK_EVERY);
        ib.next_event_until(Some(next));
        if counters.start(ib.services.1.subnet()).is_ok() {
            ib.run(&mut counters);
        }
        let manager = &ib.services.1;
        if manager.is_settled() {
            let report = manager.report();
            defmt::info!(
                "{} nodes, {} of {} ports Active",
                report.nodes,
                report.active_ports,
                report.linked_ports
            );
            health::judge(
                manager.subnet(),
                Some((&counters, Limits::Usual)),
                &mut [0; 64],
                |finding| {
                    let [near, far] = finding.ports().map(|port| port.map_or(("", 0), name));
                    defmt::warn!(
                        "{}: {}[{}] {}[{}]",
                        finding.kind(),
                        near.0,
                        near.1,
                        far.0,
                        far.1
                    );
                },
            );
        }
    }
}

fn name(port: Port<'_>) -> (&str, u8) {
    (
        port.node().description().map_or("?", NodeDescription::text),
        port.number().0,
    )
}
