//! Every public operation of the OSAL and the core.
//!
//! The panic handler calls a function that does not exist. So this links only if the optimiser has
//! removed every path to a panic.

#![no_std]
#![no_main]

use cortex_m as _;
use mad_core::wire::Mad;
use proof::opaque::{any, consume};

#[cortex_m_rt::entry]
fn main() -> ! {
    proof::keep_calls!("all.rs");
    if cfg!(feature = "planted-panic") {
        consume(any::<&Mad>().as_bytes()[any::<usize>()]);
    }
    loop {
        cortex_m::asm::wfi();
    }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    unsafe extern "C" {
        safe fn a_panic_is_reachable() -> !;
    }
    a_panic_is_reachable()
}
