//! Support for tests against real peers. There is one test file for each peer.
//!
//! Such a test is `#[ignore = "needs X"]`, and fails if the program is missing. Everything here
//! panics on failure, with what the program said.

mod build;
mod ibsim;
mod process;
mod served;
mod subnet;

pub use build::{built, madstack, madstack_path, workspace_root};
pub use ibsim::Ibsim;
pub use process::{Finished, Running, run, wait_for};
pub use served::Served;
pub use subnet::{OPENSM, Subnet, active_ports};
