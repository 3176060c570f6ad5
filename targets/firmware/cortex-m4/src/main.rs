//! madstack on a Cortex-M4 with no operating system. `lib.rs` has its port.

#![no_std]
#![no_main]

use app::Step;

#[cortex_m_rt::entry]
fn main() -> ! {
    let mut os = cortex_m4::start();
    if Step::KIT.is_wanted() {
        mps2::INSTRUMENTS.check(&mut os);
    }
    app::run("madstack on cortex-m4", os, mps2::open_uart())
}
