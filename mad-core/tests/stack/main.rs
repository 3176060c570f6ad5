//! The stack through its public interface, in virtual time.

mod agents;
mod answers;
mod clocks;
mod delivery;
mod discovery;
mod driver;
mod fairness;
mod fixture;
mod identity;
mod late_polls;
mod links;
mod matching;
mod patience;
mod replies;
#[cfg(feature = "rmpp")]
mod rmpp;
mod routes;
#[cfg(feature = "sa")]
mod sa;
mod smps;
mod timeouts;
mod transactions;
mod window;
mod wire;
