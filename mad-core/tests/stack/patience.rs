//! A link's patience runs only while something waits for it.

use mad_core::link::TransmitError;
use mad_core::{Config, Outcome};

use crate::fixture::*;

#[test]
fn an_old_refusal_does_not_count_against_a_new_send() {
    let mut host = Host::new();
    host.link.response = Err(TransmitError::Busy);
    let id = host.get(|request| request);
    host.stack.cancel(id).unwrap();
    assert_eq!(host.outcomes(), [Outcome::Cancelled]);

    host.time = at(10_000);
    host.get(|request| request);
    assert_eq!(host.outcomes(), []);
}

#[test]
fn an_old_refusal_does_not_count_against_a_request_that_enters_the_window() {
    let mut host = Host::with(Config::default().window(1), 8);
    let first = host.get(|request| request.timeout(ms(60_000)));
    host.get(|request| request);
    host.link.response = Err(TransmitError::Busy);
    let refused = host.get(|request| request.no_reply());
    host.stack.cancel(refused).unwrap();

    // The caller polls only if the stack asks.
    host.time = host.stack.deadline().unwrap().min(at(10_000));
    if host.time < at(10_000) {
        host.run_until(at(10_000));
    }
    host.stack.cancel(first).unwrap();
    host.settle();
    assert_eq!(host.outcomes(), [Outcome::Cancelled; 2]);
}
