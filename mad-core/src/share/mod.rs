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
//! use mad_core::link::Link;
//! use mad_core::share::{Desk, Seat};
//! use mad_core::wire::{Address, Mad};
//! use mad_core::{AgentId, Driver, Request, Stack};
//! use mad_osal::Osal;
//!
//! type Shared<W> = Desk<[Seat<W>; 4], W>;
//!
//! fn owner<O: Osal>(
//!     desk: &Shared<O::Waker>,
//!     mut driver: Driver<O, impl Link>,
//!     stack: &mut Stack<'_>,
//!     agent: AgentId,
//! ) -> ! {
//!     let mut clerk = desk.open(agent, driver.os().waker());
//!     loop {
//!         let event = clerk.next_event(&mut driver, stack);
//!         // It is for one of the owner's own agents.
//!     }
//! }
//!
//! fn any_task<O: Osal>(desk: &Shared<O::Waker>, os: &mut O, mad: &Mad) -> Option<Mad> {
//!     let ticket = desk.submit(Request::new(Address::DIRECTED, mad), os.waker()).ok()?;
//!     let ended = ticket.wait(os).ok()?;
//!     Some(ended.reply().ok()?.mad.clone())
//! }
//! ```

mod clerk;
mod desk;
mod guarded;
mod inbox;
mod seat;

pub use clerk::Clerk;
pub use desk::{Desk, SubmitError, Ticket};
pub use inbox::{Delivery, Fed, Inbox, InboxFull};
pub use seat::Seat;
