//! A request that owns its MAD, so that it can wait for another task.

use mad_osal::Instant;

use super::rmpp::Loan;
use super::{AgentId, Ended, Message, Outcome, Request, RequestId};
use crate::wire::Mad;

#[derive(Clone)]
pub(crate) struct Detached {
    mad: Mad,
    /// Everything but the MAD.
    settings: Request<'static>,
}

impl Detached {
    /// Copies `request`, unless it has RMPP data.
    pub(crate) fn new(request: Request<'_>) -> Option<Self> {
        if request.data.is_some() {
            return None;
        }
        let settings = Request {
            peer: request.peer,
            mad: &Mad::ZERO,
            timeout: request.timeout,
            retries: request.retries,
            doublings: request.doublings,
            deadline: request.deadline,
            context: request.context,
            flags: request.flags,
            data: None,
        };
        let mad = request.mad.clone();
        Some(Self { mad, settings })
    }

    pub(crate) fn attach(&self) -> Request<'_> {
        Request {
            mad: &self.mad,
            ..self.settings
        }
    }

    pub(crate) fn context(&self) -> u64 {
        self.settings.context
    }

    pub(crate) fn deadline(&self) -> Instant {
        self.settings.deadline
    }

    /// The end of a request that never reached a stack.
    pub(crate) fn end(self, agent: AgentId, outcome: Outcome) -> Ended {
        Ended {
            agent,
            id: RequestId::from_bits(0),
            context: self.settings.context,
            attempts: 0,
            outcome,
            message: Message {
                peer: self.settings.peer,
                mad: self.mad,
                loan: Loan::NONE,
            },
        }
    }
}
