//! One stack, many tasks, and interrupts.
//!
//! One task owns the [`Stack`](crate::Stack) and polls it, with interrupts enabled. The rest reach
//! it through two fixed queues:
//!
//! - an [`Inbox`] takes packets and completions from interrupt handlers;
//! - a [`Desk`] takes calls from any task, blocking or async, and gives each outcome to the task that asked.
//!
//! Each critical section moves one packet or one outcome and has no loop, so its length depends on
//! neither the load nor any capacity. Nobody is woken from inside one. The program must link an
//! implementation of the `critical-section` crate.
//!
//! ```
//! use mad_core::attr::NodeDescription;
//! use mad_core::share::{Desk, Seat};
//! use mad_core::{AgentConfig, Interface, Resources, Target};
//! use mad_os_linux::{LinuxOs, LinuxWaker};
//! use mad_osal::Osal;
//! # let link = mad_link_sim::SimLink::built_in();
//!
//! static DESK: Desk<[Seat<LinuxWaker>; 4], LinuxWaker> = Desk::empty();
//!
//! // The task that owns the stack.
//! let os = LinuxOs::new()?;
//! std::thread::spawn(move || {
//!     let (waker, mut resources) = (os.waker(), Resources::<8>::new());
//!     let mut ib = Interface::new(os, link, &mut resources);
//!     let agent = ib.register(AgentConfig::client()).expect("this is the first agent");
//!     ib.run(&mut DESK.open(agent, waker));
//! });
//!
//! // Any other task, with a port of its own. With an `AsyncDesk`, it would await the call.
//! let name: NodeDescription = DESK.get(Target::LOCAL).wait(&mut LinuxOs::new()?)?;
//! assert_eq!(name.text(), "ca1");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod call;
mod clerk;
mod desk;
mod guarded;
mod inbox;
mod seat;
mod signal;

pub use call::Call;
pub use clerk::Clerk;
pub use desk::{AsyncDesk, Desk, Ticket};
pub use inbox::{Inbox, InboxFull, InboxLink, InboxSlot};
pub use seat::Seat;
pub use signal::Signal;

pub use crate::client::SubmitError;
