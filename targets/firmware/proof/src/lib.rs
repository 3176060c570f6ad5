//! Support for images that are linked and measured, never run.

#![no_std]

pub mod board;
pub mod opaque;

/// Puts the calls that the build script wrote to `$file` into the image.
#[macro_export]
macro_rules! keep_calls {
    ($file:literal) => {{
        #[allow(warnings, clippy::all, reason = "the code is generated")]
        fn keep() {
            use core::{net::*, str::FromStr, task::Waker};
            use mad_core::{attr::*, link::*, wire::*, *};
            use mad_osal::*;
            use $crate::opaque::{Opaque, any, consume, drain};

            consume(&include!(concat!(env!("OUT_DIR"), "/", $file)));
        }
        keep();
    }};
}

/// One entry, where cortex-m-rt would otherwise make room for 240.
#[unsafe(link_section = ".vector_table.interrupts")]
#[unsafe(no_mangle)]
static __INTERRUPTS: [usize; 1] = [0];
