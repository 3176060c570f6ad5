//! A node that is also the manager and administrator of 32 nodes: a switch of 36 ports, and adapters.

#![no_std]
#![no_main]

use cortex_m::singleton;
use mad_core::sm::{self, Manager};
use mad_core::sma::{SimpleNode, Sma};
use mad_core::{Config, Interface, Resources};
use proof::board::{self, Os};
use proof::opaque::{Opaque, any, consume};

type Node = Interface<'static, Os, Opaque, (Sma<SimpleNode>, Manager<'static>)>;

#[cortex_m_rt::entry]
fn main() -> ! {
    if let Some(node) = make_node() {
        loop {
            consume(node.next_event());
            consume(node.services.1.report());
        }
    }
    loop {
        cortex_m::asm::wfi();
    }
}

#[inline(never)]
fn make_node() -> Option<&'static mut Node> {
    let stack = singleton!(STACK: Resources<11, 3> = Resources::new())?;
    let subnet = singleton!(SUBNET: sm::Resources<32, 68, 1> = sm::Resources::new())?;
    let mut node =
        Interface::with_config(board::os()?, Opaque, stack, Config::new().window(4)).ok()?;
    let manager = Manager::new(&mut node.stack, any(), subnet).ok()?;
    singleton!(NODE: Node = node.serving((Sma::new(SimpleNode::new(any(), "node")), manager)))
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    cortex_m::asm::udf()
}
