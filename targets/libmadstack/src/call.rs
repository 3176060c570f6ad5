//! One blocking request.

use mad_core::{Ended, Event, Outcome, RequestId};

use crate::argument::{self, GrowableOut};
use crate::event::madstack_event;
use crate::handle::madstack;
use crate::owned::Owned;
use crate::request::madstack_request;
use crate::status::madstack_status::*;
use crate::status::{Result, madstack_status, status_of};

impl Owned {
    pub(crate) fn await_outcome(&mut self, id: RequestId) -> Ended {
        self.run_until(None, |owned, _| owned.ib.stack.take_outcome(id))
    }
}

pub(crate) fn judge(ended: &Ended) -> Result {
    match ended.outcome {
        Outcome::Answered if !ended.message.mad.status().is_ok() => Err(MADSTACK_E_REFUSED),
        Outcome::Answered | Outcome::Sent => Ok(()),
        outcome => Err(outcome.into()),
    }
}

/// Sends a request, and runs the stack until it ends. Other events wait for `madstack_run`.
///
/// It gives `MADSTACK_OK` only for a reply with status 0, or a send that expected none. If the send
/// was accepted, `event` has its end whatever the result, and `madstack_read` gives a long reply.
///
/// Context: owner.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn madstack_call(
    stack: *mut madstack,
    request: *const madstack_request,
    event: *mut madstack_event,
) -> madstack_status {
    status_of(|| {
        // SAFETY: `stack` is null or a handle, and the other pointers are null or have their stated sizes.
        let (handle, request, out) = unsafe {
            (
                madstack::get(stack)?,
                argument::read(request)?,
                GrowableOut::new(event)?,
            )
        };
        handle.enter(|owned| {
            let agent = owned.agent()?;
            // SAFETY: the request points to a whole packet, and to as much data as it says.
            let id = unsafe { request.send(&mut owned.ib.stack, agent) }?;
            let ended = owned.await_outcome(id);
            let result = judge(&ended);
            out.write(&owned.give(Event::Ended(ended)));
            result
        })
    })
}
