//! madstack on a Cortex-M4 under RTIC.

#![no_std]
#![no_main]

use core::time::Duration;

use mad_osal::{AsyncOsal, ClockSpec, Stamp, Width};
use rtic_monotonics::systick::prelude::*;

systick_monotonic!(Tick, 1000);

struct Port(ClockSpec);

impl AsyncOsal for Port {
    fn clock(&self) -> ClockSpec {
        self.0
    }

    fn ticks(&mut self) -> Stamp {
        Stamp(Tick::now().duration_since_epoch().to_millis().into())
    }

    async fn sleep(&mut self, length: Duration) {
        Tick::delay((self.0.rate().ticks_covering(length).0 as u32).millis()).await;
    }

    fn timer(&self) -> Option<ClockSpec> {
        Some(mps2::CLOCK)
    }

    fn timer_ticks(&mut self) -> Stamp {
        Stamp(mps2::second_counter().into())
    }
}

#[rtic::app(device = mps2, peripherals = false)]
mod tasks {
    use super::*;

    #[shared]
    struct Shared {}

    #[local]
    struct Local {}

    #[init]
    fn init(context: init::Context) -> (Shared, Local) {
        mps2::init();
        mps2::start_counters(0);
        Tick::start(context.core.SYST, mps2::HERTZ);
        run::spawn().ok();
        (Shared {}, Local {})
    }

    #[task(binds = UART0_RX)]
    fn on_byte(_: on_byte::Context) {
        app::deliver(mps2::take_byte());
    }

    #[task(priority = 0)]
    async fn run(_: run::Context) {
        let port = Port(ClockSpec::hertz(Width::U32, 1000).expect("the rate is sound"));
        app::run_async(
            "madstack on rtic",
            port,
            &mps2::INSTRUMENTS,
            mps2::open_uart,
        )
        .await
    }
}
