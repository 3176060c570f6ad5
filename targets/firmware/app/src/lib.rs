//! What every image does, whatever its board: it checks its OS port, discovers the fabric across
//! its UART, and then answers as a managed node.
//!
//! Semihosting carries the log, the exit status and the command line, which may name some of the
//! [`Step`]s.

#![no_std]

mod asynchronous;
mod register;
mod rig;
mod sweep;
mod uart;

use defmt_semihosting as _;
use mad_core::link::{Hooked, Link, Routing};
use mad_core::route::Role;
use mad_core::sma::{SimpleNode, Sma};
use mad_core::wire::Guid;
use mad_core::{AgentSlot, Config, Driver, Event, Slot, Stack};
use mad_link_serial::SerialLink;
use mad_osal::Osal;
use semihosting::experimental::env;
use semihosting::process::exit;
use static_cell::ConstStaticCell;

pub use asynchronous::{deliver, run_async};
pub use register::Register;
pub use rig::Instruments;
pub use uart::Uart;

/// Locally administered, so it is no vendor's.
pub const GUID: Guid = Guid(0x0200_0000_0f00_0000);

/// One part of the program.
#[derive(Clone, Copy)]
pub struct Step(&'static str);

impl Step {
    /// Run the conformance kit.
    pub const KIT: Self = Self("kit");
    /// Sweep the fabric.
    pub const DISCOVER: Self = Self("discover");
    /// Answer subnet management packets, for ever.
    pub const SERVE: Self = Self("serve");

    /// Whether the command line names this step, or names none.
    pub fn is_wanted(self) -> bool {
        let Ok(words) = env::args::<256>() else {
            return true;
        };
        let mut steps = words.flatten().skip(1).peekable();
        steps.peek().is_none() || steps.any(|step| step == self.0)
    }
}

/// The UART as the cable of an adapter's only port.
pub fn cable(uart: Uart) -> SerialLink<Uart> {
    let port = SimpleNode::PORT;
    SerialLink::new(uart, Routing::Stack(Role::Endpoint { port }))
}

/// A driver for `link`, on which a subnet management agent answers to `name`.
pub fn driver<O: Osal>(name: &str, os: O, link: impl Link) -> Driver<O, impl Link> {
    let hook = Sma::new(SimpleNode::new(GUID, name));
    Driver::new(os, Hooked { link, hook })
}

/// Makes the program's one stack.
pub fn stack() -> Stack<'static> {
    static SLOTS: ConstStaticCell<[Slot; 12]> = ConstStaticCell::new([Slot::EMPTY; _]);
    static AGENTS: ConstStaticCell<[AgentSlot; 2]> = ConstStaticCell::new([AgentSlot::EMPTY; _]);
    defmt::unwrap!(Stack::new(
        Config::new().window(4),
        SLOTS.take(),
        AGENTS.take()
    ))
}

/// Discovers the fabric, if that is wanted. `next_event` runs the stack.
pub fn discover(stack: &mut Stack<'_>, next_event: impl FnMut(&mut Stack<'_>) -> Event) {
    if Step::DISCOVER.is_wanted() {
        sweep::run(stack, next_event);
    }
}

/// Serves for ever if that is wanted, and otherwise ends the program.
pub fn serve(stack: &mut Stack<'_>, mut next_event: impl FnMut(&mut Stack<'_>) -> Event) -> ! {
    if !Step::SERVE.is_wanted() {
        exit(0);
    }
    defmt::info!("serving");
    loop {
        next_event(stack);
    }
}

/// All that follows the kit, for an image with one task.
pub fn run(name: &str, os: impl Osal, uart: Uart) -> ! {
    let mut driver = driver(name, os, cable(uart));
    let stack = &mut stack();
    discover(stack, |stack| driver.next_event(stack));
    serve(stack, |stack| driver.next_event(stack))
}

#[panic_handler]
fn panic(info: &core::panic::PanicInfo<'_>) -> ! {
    defmt::error!("{}", defmt::Display2Format(info));
    exit(1)
}

#[defmt::panic_handler]
fn logged_panic() -> ! {
    exit(1)
}
