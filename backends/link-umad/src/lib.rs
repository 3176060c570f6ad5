//! A link through a port of a Linux host, by way of `/dev/infiniband/umadN`. It needs no libibumad,
//! and it also works under `ibsim-run`.
//!
//! The stack keeps its own timers, retries and RMPP. The kernel passes on a reply only while it
//! waits for one itself, and refuses a request whose TID it is waiting on. So each attempt leaves
//! under a TID of its own, with a long wait, and a reply to any of them comes back under the
//! stack's TID. The kernel's reports of timeouts are discarded.
//!
//! [`UmadLink::open`] chooses a device and a port, and [`Port`] describes what it chose.
//!
//! ```no_run
//! use mad_link_umad::UmadLink;
//!
//! let link = UmadLink::open(Some("mlx5_0"), None)?;
//! println!("using {}", link.port());
//! # Ok::<(), mad_link_umad::UmadError>(())
//! ```
//!
//! Poll the stack when the link's descriptor is readable.
//!
//! # Limits
//!
//! - The link gets only the requests that it is told to [claim](UmadLink::claim).
//! - A responder cannot tell a retry from a new request.
//! - When a request goes by RMPP and its reply does not, the kernel drops the reply if it comes
//!   before the stack has taken the last ACK.
//! - On RoCE, the kernel holds up a send while it looks for a neighbour that it does not know.

mod header;

// The drop-in libibumad has the same header, on any POSIX system.
pub use header::Header;

cfg_if::cfg_if! {
    if #[cfg(target_os = "linux")] {
        mod attempts;
        mod device;
        mod devices;
        mod error;
        mod link;
        mod port;
        mod relay;
        mod sys;

        pub use error::UmadError;
        pub use link::UmadLink;
        pub use port::Port;
    }
}
