//! madstack against ibsim, with Debian's `ibnetdiscover` and `smpquery` as the judges.

mod command;
mod fixture;
mod link;
mod sets;
mod umad;
