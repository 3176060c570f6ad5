//! A `no_std`, heap-free InfiniBand management datagram (MAD) stack.

#![no_std]
#![forbid(unsafe_code)]
#![deny(
    clippy::expect_used,
    clippy::indexing_slicing,
    clippy::panic,
    clippy::unwrap_used
)]

pub mod attr;
pub mod link;
pub mod route;
pub mod sma;
pub mod wire;
