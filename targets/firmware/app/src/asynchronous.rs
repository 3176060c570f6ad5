//! The same steps on an async executor.

use mad_core::share::Signal;
use mad_core::sma::{SimpleNode, Sma};
use mad_core::{Async, Driver, Interface};
use mad_osal::{AsyncOsal, Wake};
use semihosting::process::exit;

use crate::{GUID, Instruments, Step, Uart, cable, stack, sweep};

static SIGNAL: Signal = Signal::new();

/// For the UART's receive interrupt.
pub fn deliver(byte: Option<u8>) {
    if let Some(byte) = byte {
        Uart::deliver(byte);
        (&SIGNAL).wake();
    }
}

/// The whole program.
pub async fn run_async(
    name: &str,
    mut port: impl AsyncOsal,
    instruments: &Instruments,
    open_uart: fn() -> Uart,
) -> ! {
    if Step::KIT.is_wanted() {
        instruments.check_async(&mut port).await;
    }
    let driver = Driver::new(Async::new(port, &SIGNAL), cable(open_uart()));
    let mut ib =
        Interface::of_parts(stack(), driver).serving(Sma::new(SimpleNode::new(GUID, name)));
    if Step::DISCOVER.is_wanted() {
        let mut sweep = sweep::start(&mut ib.stack);
        ib.run(&mut sweep).await;
        sweep::log(&sweep, &ib.stack);
    }
    if !Step::SERVE.is_wanted() {
        exit(0);
    }
    defmt::info!("serving");
    loop {
        ib.next_event().await;
    }
}
