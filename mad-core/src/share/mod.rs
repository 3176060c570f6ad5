//! One stack, many tasks, and interrupts.
//!
//! One task owns the [`Stack`](crate::Stack) and polls it, with interrupts enabled. The rest reach
//! it through two fixed queues:
//!
//! - an [`Inbox`] takes packets and completions from interrupt handlers;
//! - a [`Desk`] takes requests from any task, and gives each outcome to the task that asked.
//!
//! Each critical section moves one packet or one outcome and has no loop, so its length depends on
//! neither the load nor any capacity. Nobody is woken from inside one. The program must link an
//! implementation of the `critical-section` crate.
//!
//! ```
//! use mad_core::attr::{Attribute, NodeDescription};
//! use mad_core::share::{Desk, Seat};
//! use mad_core::wire::{Address, Method, Smp};
//! use mad_core::{AgentConfig, Request};
//! use mad_os_virtual::VirtualOs;
//! use mad_osal::Osal;
//! # use mad_core::{AgentSlot, Config, Driver, Slot, Stack};
//! # let (mut slots, mut agents) = ([Slot::EMPTY; 8], [AgentSlot::EMPTY; 1]);
//! # let mut stack = Stack::new(Config::default(), &mut slots, &mut agents)?;
//! # let mut driver = Driver::new(VirtualOs::default(), mad_link_sim::SimLink::built_in());
//!
//! static DESK: Desk<[Seat<VirtualOs>; 4], VirtualOs> = Desk::new([const { Seat::new() }; 4]);
//!
//! // Any task, with a port of its own:
//! let mut os = VirtualOs::default();
//! let get = Smp::directed(Method::GET, NodeDescription::ID, 0, &"0,1".parse()?).into_inner();
//! let ticket = DESK.submit(Request::new(Address::DIRECTED, &get), os.waker())?;
//!
//! // The task that owns the stack. A real one calls `clerk.next_event` for ever.
//! let mut clerk = DESK.open(stack.register(AgentConfig::client())?, driver.os().waker());
//! clerk.admit(&mut stack);
//! assert!(clerk.sort(driver.next_event(&mut stack)).is_none());
//!
//! // The first task again:
//! assert_eq!(ticket.wait(&mut os)?.attribute::<NodeDescription>()?.text(), "switch1");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod clerk;
mod desk;
mod guarded;
mod inbox;
mod seat;

pub use clerk::Clerk;
pub use desk::{Desk, SubmitError, Ticket};
pub use inbox::{Fed, Inbox, InboxFull, InboxSlot};
pub use seat::Seat;
