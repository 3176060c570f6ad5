//! A node with transactions, directed routes, an SMA and 8 requests outstanding, on the bare-metal
//! port with both its clocks. The link is left opaque, as it is the board's. `everything` adds
//! each public operation of the optional features.

#![no_std]
#![no_main]

use core::mem::MaybeUninit;

use cortex_m::singleton;
use mad_core::link::Hooked;
use mad_core::sma::{SimpleNode, Sma};
use mad_core::{AgentSlot, Config, Driver, Slot, Stack};
use proof::board::{self, Os};
use proof::opaque::{Opaque, any, consume};

const OUTSTANDING: usize = 8;
const RECEIVE_QUEUE: u16 = 1;

type Node = Driver<Os, Hooked<Opaque, Sma<SimpleNode>>>;

#[cortex_m_rt::entry]
fn main() -> ! {
    #[cfg(feature = "everything")]
    proof::keep_calls!("optional.rs");
    if let Some((stack, driver)) = make_stack().zip(make_driver()) {
        loop {
            ask(stack);
            turn(stack, driver);
            take_events(stack);
        }
    }
    loop {
        cortex_m::asm::wfi();
    }
}

// These are kept out of `main`, so that their frames do not add up.

#[inline(never)]
fn make_stack() -> Option<&'static mut Stack<'static>> {
    const SLOTS: usize = OUTSTANDING + RECEIVE_QUEUE as usize;
    // Filled in place: an array of slots made by value would pass through the stack.
    let slots = singleton!(SLOTS_IN_USE: [MaybeUninit<Slot>; SLOTS] = [const { MaybeUninit::uninit() }; SLOTS])?;
    slots
        .iter_mut()
        .for_each(|slot| _ = slot.write(Slot::EMPTY));
    // SAFETY: every slot has just been written.
    let slots = unsafe { slots.assume_init_mut() };
    let agents = singleton!(AGENTS: [AgentSlot; 1] = [AgentSlot::EMPTY])?;
    let stack = Stack::new(Config::new().receive_queue(RECEIVE_QUEUE), slots, agents).ok()?;
    singleton!(STACK: Stack<'static> = stack)
}

#[inline(never)]
fn make_driver() -> Option<&'static mut Node> {
    let os = board::os()?;
    let hook = Sma::new(SimpleNode::new(any(), "node"));
    singleton!(DRIVER: Node = Driver::new(os, Hooked { link: Opaque, hook }))
}

#[inline(never)]
fn ask(stack: &mut Stack<'_>) {
    consume(stack.register(any()));
    consume(stack.send(any(), any()));
    consume(stack.modify(any(), any()));
    consume(stack.cancel(any()));
    consume(stack.unregister(any()));
}

#[inline(never)]
fn turn(stack: &mut Stack<'_>, driver: &mut Node) {
    driver.wait(stack, None);
    driver.poll(stack);
}

#[inline(never)]
fn take_events(stack: &mut Stack<'_>) {
    while let Some(event) = &stack.next_event() {
        consume(event);
    }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    cortex_m::asm::udf()
}
