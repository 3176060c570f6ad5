//! A simulation of whole stacks, in which one seed decides everything.
//!
//! Two to four nodes send, cancel, modify, unregister, connect and restart at random, over a bad
//! network, through bad links and by bad clocks. A model watches what crosses each stack's public
//! interfaces, and panics at the first broken promise. It knows the true time, which no stack does.
//! Then the faults stop, and every slot and buffer must come back.
//!
//! ```
//! let tally = mad_soak::run(1, false);
//! assert!(tally[mad_soak::Mark::Requests] > 0);
//! ```

mod audit;
mod buffers;
mod clock;
mod connections;
mod events;
mod ledger;
mod link;
mod machine;
mod network;
mod node;
mod payload;
mod random;
mod record;
mod stream;
pub mod subnet;
mod tally;
mod workload;
mod world;

pub use tally::{Mark, Tally};
pub use world::run;

/// True time, or a length of it, in nanoseconds. The model shares no arithmetic with the stack.
type Nanos = u64;

const MICROSECOND: Nanos = 1_000;
const MILLISECOND: Nanos = 1_000_000;
const SECOND: Nanos = 1_000_000_000;
const NEVER: Nanos = Nanos::MAX;
