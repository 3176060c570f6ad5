//! Values and implementations about which the optimiser knows nothing.

use core::hint::black_box;
use core::time::Duration;

use mad_core::attr::{NodeDescription, NodeInfo, PortInfo, PortState, SwitchInfo};
use mad_core::link::{
    Hook, Link, Received, Routing, SendToken, Sent, TransmitError, Verdict, Wrapper,
};
use mad_core::sma::{Block, Node};
use mad_core::wire::{Mad, Packet, PortNumber, SMP_DATA_LEN, Status};
use mad_core::{Event, Origin, Service, Stack};
use mad_osal::kit::{Check, Rig};
use mad_osal::{AsyncOsal, ClockFault, ClockSpec, Instant, Now, Osal, Stamp, Wait, Wake, Wakeup};

/// Any value at all of its type, even one that no constructor would make.
pub fn any<T>() -> T {
    // SAFETY: no image that has this function is ever run.
    unsafe { black_box(core::ptr::dangling::<T>()).read() }
}

/// Keeps the optimiser from dropping the work that gave `value`.
pub fn consume<T>(value: T) {
    black_box(&value);
}

/// Does the work of an iterator too.
pub fn drain(values: impl Iterator) {
    values.for_each(consume);
}

/// Implements each of the core's traits. It may do anything but panic.
#[derive(Clone)]
pub struct Opaque;

/// The same for `Wrapper`, which a link cannot also be.
pub struct Wrapping;

macro_rules! opaque {
    ($(fn $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?;)*) => {$(
        fn $name($($argument: $type),*) $(-> $result)? {
            black_box(($($argument,)*));
            any()
        }
    )*};
}

impl Wake for Opaque {
    opaque! { fn wake(self: &Self); }
}

impl Osal for Opaque {
    type Waker = Self;

    opaque! {
        fn clock(self: &Self) -> ClockSpec;
        fn ticks(self: &mut Self) -> Stamp;
        fn wait(self: &mut Self, limit: Wait) -> Wakeup;
        fn waker(self: &Self) -> Self;
        fn timer(self: &Self) -> Option<ClockSpec>;
        fn timer_ticks(self: &mut Self) -> Stamp;
    }
}

impl Rig for Opaque {
    opaque! {
        fn reference(self: &mut Self) -> Option<Now>;
        fn wake_later(self: &mut Self, delay: Duration) -> bool;
        fn has_woken(self: &mut Self) -> bool;
        fn processor_time(self: &mut Self) -> Option<Duration>;
        fn simulate(self: &mut Self, duration: Duration) -> bool;
        fn starting(self: &mut Self, check: Check);
    }
}

impl Link for Opaque {
    opaque! {
        fn routing(self: &Self) -> Routing;
        fn transmit(self: &mut Self, now: Now, packet: &Packet, token: SendToken) -> Result<Sent, TransmitError>;
        fn receive(self: &mut Self, now: Now, packet: &mut Packet) -> Option<Received>;
        fn deadline(self: &mut Self, now: Now) -> Option<Instant>;
        fn process_mad(self: &mut Self, now: Now, packet: &mut Packet) -> Verdict;
    }
}

impl Hook for Opaque {
    opaque! { fn process_mad(self: &mut Self, now: Now, packet: &mut Packet) -> Verdict; }
}

impl Node for Opaque {
    opaque! {
        fn end_port(self: &Self) -> PortNumber;
        fn node_info(self: &Self) -> NodeInfo;
        fn description(self: &Self) -> NodeDescription;
        fn port_info(self: &mut Self, port: PortNumber) -> Option<&mut PortInfo>;
        fn switch_info(self: &mut Self) -> Option<&mut SwitchInfo>;
        fn restart_link(self: &mut Self, port: PortNumber);
        fn neighbor_state(self: &Self, port: PortNumber) -> Option<PortState>;
        fn reregister(self: &mut Self);
        fn load(self: &mut Self, block: Block) -> Option<[u8; SMP_DATA_LEN]>;
        fn store(self: &mut Self, block: Block, data: &[u8; SMP_DATA_LEN]) -> Result<(), Status>;
        fn vendor_attribute(self: &mut Self, mad: &mut Mad) -> Option<Status>;
    }
}

impl Wrapper for Wrapping {
    type Inner = Opaque;

    opaque! {
        fn inner(self: &Self) -> &Opaque;
        fn inner_mut(self: &mut Self) -> &mut Opaque;
    }
}

impl AsyncOsal for Opaque {
    opaque! {
        fn clock(self: &Self) -> ClockSpec;
        fn ticks(self: &mut Self) -> Stamp;
        fn timer(self: &Self) -> Option<ClockSpec>;
        fn timer_ticks(self: &mut Self) -> Stamp;
    }

    fn sleep(&mut self, length: Duration) -> impl Future<Output = ()> {
        consume(length);
        core::future::poll_fn(|_| any())
    }
}

impl Service for Opaque {
    opaque! {
        fn owns(self: &Self, origin: Origin) -> bool;
        fn awaits(self: &Self, origin: Origin) -> bool;
        fn handle_event(self: &mut Self, stack: &mut Stack<'_>, event: Event);
        fn work(self: &mut Self, stack: &mut Stack<'_>, now: Now) -> Option<Instant>;
        fn is_finished(self: &Self) -> bool;
        fn intercept(self: &mut Self, now: Now, packet: &mut Packet) -> Verdict;
        fn clock_failed(self: &mut Self, fault: ClockFault);
    }
}
