//! A request that owns its MAD, so that it can wait for another task.

use super::Request;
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
        #[cfg(feature = "rmpp")]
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
            tid: request.tid,
            #[cfg(feature = "rmpp")]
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
}
