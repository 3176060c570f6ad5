//! madstack on a Cortex-M4 under FreeRTOS.
//!
//! One task owns the stack. The UART's interrupt feeds it through an inbox, and a second task
//! shares it through a desk. `c/start.c` creates both tasks.

#![no_std]
#![no_main]

mod client;

use core::cell::RefCell;
use core::ffi::{CStr, c_char, c_uint, c_void};
use core::sync::atomic::{AtomicBool, Ordering};

use app::{Instruments, Step};
use critical_section::Mutex;
use mad_core::AgentConfig;
use mad_core::share::{Desk, Inbox, InboxSlot, Seat};
use mad_core::wire::Packet;
use mad_link_serial::Decoder;
use mad_os_freertos::{Event, FreeRtos, FreeRtosWaker};
use mad_osal::{Osal, Wake};

static INBOX: Inbox<[InboxSlot; 8], FreeRtosWaker> = Inbox::new([InboxSlot::EMPTY; _]);
static DESK: Desk<[Seat<FreeRtosWaker>; 2], FreeRtosWaker> = Desk::new([const { Seat::new() }; _]);
static STACK_WAKER: Mutex<RefCell<Option<FreeRtosWaker>>> = Mutex::new(RefCell::new(None));
static IS_CHECKING: AtomicBool = AtomicBool::new(false);

unsafe extern "C" {
    fn start_tasks() -> !;
}

#[cortex_m_rt::entry]
fn main() -> ! {
    mps2::init();
    // SAFETY: this is the only call, so the tasks' static memory is unused.
    unsafe { start_tasks() }
}

#[unsafe(no_mangle)]
extern "C" fn stack_task(_: *mut c_void) -> ! {
    static EVENT: Event = Event::new();
    let mut os = FreeRtos::new(&EVENT).expect("the kernel's configuration is sound");
    let waker = os.waker();
    critical_section::with(|cs| STACK_WAKER.replace(cs, Some(waker)));
    if Step::KIT.is_wanted() {
        IS_CHECKING.store(true, Ordering::Relaxed);
        mps2::INSTRUMENTS.check(&mut os);
        IS_CHECKING.store(false, Ordering::Relaxed);
    }
    let link = INBOX.feed(app::cable(mps2::open_uart()), waker);
    let mut driver = app::driver("madstack on freertos", os, link);
    let stack = &mut app::stack();
    let mut clerk = DESK.open(defmt::unwrap!(stack.register(AgentConfig::client())), waker);
    app::discover(stack, |stack| clerk.next_event(stack, &mut driver));
    while !client::has_finished() {
        clerk.turn(stack, &mut driver);
    }
    app::serve(stack, |stack| clerk.next_event(stack, &mut driver))
}

fn wake_stack_task() {
    if let Some(waker) = critical_section::with(|cs| *STACK_WAKER.borrow_ref(cs)) {
        waker.wake();
    }
}

#[unsafe(export_name = "UART0_RX")]
extern "C" fn on_byte() {
    static mut RECEIVER: (Decoder, Packet) = (Decoder::new(), Packet::EMPTY);
    let receiver = &raw mut RECEIVER;
    // SAFETY: only this handler can name the static, and a handler does not interrupt itself.
    let (decoder, packet) = unsafe { &mut *receiver };
    // A full inbox counts what it drops, and the request is retried.
    let _ = match mps2::take_byte().and_then(|byte| decoder.push(byte, packet)) {
        Some(Ok(())) => INBOX.deliver(packet),
        Some(Err(_)) => INBOX.report_damage(),
        None => Ok(()),
    };
}

#[unsafe(export_name = "TIMER1")]
extern "C" fn on_kit_timer() {
    mps2::KIT_TIMER.stop();
    wake_stack_task();
    Instruments::woke();
}

#[unsafe(export_name = "vApplicationIdleHook")]
extern "C" fn on_idle() {
    mps2::INSTRUMENTS.idle(|| {
        if IS_CHECKING.load(Ordering::Relaxed) {
            // When QEMU counts instructions, as it does for the kit, a halt loses every second SysTick.
            cortex_m::asm::delay(100);
        } else {
            cortex_m::asm::wfi();
        }
    });
}

/// # Safety
///
/// `what` must be a C string.
#[unsafe(no_mangle)]
unsafe extern "C" fn kernel_failed(what: *const c_char, line: c_uint) -> ! {
    // SAFETY: the caller's promise.
    let what = unsafe { CStr::from_ptr(what) };
    defmt::panic!("FreeRTOS: {=[u8]:a}, line {}", what.to_bytes(), line)
}
