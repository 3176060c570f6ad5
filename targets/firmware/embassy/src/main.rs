//! madstack on a Cortex-M4 under Embassy.

#![no_std]
#![no_main]

use core::time::Duration;

use embassy_time::{Instant, TICK_HZ, Timer};
use mad_osal::{AsyncOsal, ClockSpec, Stamp, Width};

struct Port(ClockSpec);

impl AsyncOsal for Port {
    fn clock(&self) -> ClockSpec {
        self.0
    }

    fn ticks(&mut self) -> Stamp {
        Stamp(Instant::now().as_ticks())
    }

    async fn sleep(&mut self, length: Duration) {
        Timer::after_ticks(self.0.rate().ticks_covering(length).0).await;
    }

    fn timer(&self) -> Option<ClockSpec> {
        Some(mps2::CLOCK)
    }

    fn timer_ticks(&mut self) -> Stamp {
        Stamp(mps2::second_counter().into())
    }
}

#[unsafe(export_name = "UART0_RX")]
extern "C" fn on_byte() {
    app::deliver(mps2::take_byte());
}

#[embassy_executor::main]
async fn main(_spawner: embassy_executor::Spawner) {
    mps2::init();
    mps2::start_counters(0);
    let port = Port(ClockSpec::hertz(Width::U64, TICK_HZ).expect("the rate is sound"));
    app::run_async(
        "madstack on embassy",
        port,
        &mps2::INSTRUMENTS,
        mps2::open_uart,
    )
    .await
}
