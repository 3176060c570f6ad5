//! Every public operation of the OSAL and the core. If this links, none of them can panic.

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
