//! Support for images that are linked and measured, never run.
//!
//! The panic handler calls a function that does not exist. So an image links only if the optimiser
//! has removed every path to a panic.

#![no_std]

pub mod opaque;

/// Puts the calls that the build script wrote to `$file` into the image.
#[macro_export]
macro_rules! keep_calls {
    ($file:literal) => {{
        #[allow(warnings, clippy::all, reason = "the code is generated")]
        fn keep() {
            use core::{net::*, str::FromStr};
            use mad_core::{attr::*, link::*, wire::*, *};
            use mad_osal::*;
            use $crate::opaque::{Opaque, any, consume, drain};

            consume(&include!(concat!(env!("OUT_DIR"), "/", $file)));
        }
        keep();
    }};
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    unsafe extern "C" {
        safe fn a_panic_is_reachable() -> !;
    }
    a_panic_is_reachable()
}
