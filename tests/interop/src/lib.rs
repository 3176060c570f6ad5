//! Support for tests against real peers. There is one test program for each peer.
//!
//! Such a test is `#[ignore = "needs X"]`, and fails if the program is missing. Everything here
//! panics on failure, with what the program said.

mod build;
mod ibsim;
mod opensm;
mod process;
mod served;
mod subnet;

pub use build::{built, madstack, madstack_path, workspace_root};
pub use ibsim::Ibsim;
pub use opensm::{OPENSM, confine, under_run};
pub use process::{Finished, Running, run, wait_for};
pub use served::Served;
pub use subnet::{Subnet, active_ports};
