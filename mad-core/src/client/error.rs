//! Why a call gave no answer.

use crate::wire::{Mad, Status};
use crate::{DataError, Ended, Failure, Outcome, RegisterError, SendError};

/// Why a call gave no answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum CallError {
    /// No reply came. The packets were lost, nothing is there, or the node wants an M_Key.
    #[error("timed out after {attempts} attempt{}", if *attempts == 1 { "" } else { "s" })]
    #[non_exhaustive]
    TimedOut {
        /// How often the request was transmitted.
        attempts: u32,
    },
    /// The node answered with an error.
    #[error("the node gave status {} ({})", .0, .0.meaning())]
    Refused(Status),
    /// The request could not go on.
    #[error(transparent)]
    Failed(Failure),
    /// The request was cancelled, or its agent was unregistered.
    #[error("cancelled")]
    Cancelled,
    /// The request was sent as one that expects no reply.
    #[error("the request expected no reply: give it a timeout, or use `send`")]
    NoReplyExpected,
    /// The reply is about something else. Only an agent that accepts any reply sees this.
    #[error("the reply holds another attribute")]
    OtherAttribute,
    /// The reply's data does not fit the caller's buffer.
    #[error("the reply has {len} bytes of data: give a buffer that holds them")]
    #[non_exhaustive]
    TooLong {
        /// How much there is.
        len: usize,
    },
    /// The reply's data cannot be read.
    #[error(transparent)]
    Data(#[from] DataError),
    /// The stack did not accept the request.
    #[error(transparent)]
    Send(#[from] SendError),
    /// There was no room for the agent that makes the calls.
    #[error(transparent)]
    Register(#[from] RegisterError),
    /// A desk did not accept the request.
    #[error(transparent)]
    Submit(#[from] SubmitError),
}

/// Why a [`Desk`](crate::share::Desk) did not take a request. It will have no outcome.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum SubmitError {
    /// Every seat is taken.
    #[error("every seat at the desk is taken: collect some outcomes first, or give it more seats")]
    Full,
    /// The request has RMPP data, which is too long to copy in a critical section.
    #[error("a desk takes single packets: send RMPP data from the task that owns the stack")]
    HasData,
}

impl Ended {
    /// The reply, if one came and its status is no error.
    pub fn success(&self) -> Result<&Mad, CallError> {
        let (mad, attempts) = (&self.message.mad, self.attempts);
        match self.outcome {
            Outcome::Answered if mad.status().is_ok() => Ok(mad),
            Outcome::Answered => Err(CallError::Refused(mad.status())),
            Outcome::Sent => Err(CallError::NoReplyExpected),
            Outcome::TimedOut => Err(CallError::TimedOut { attempts }),
            Outcome::Cancelled => Err(CallError::Cancelled),
            Outcome::Failed(failure) => Err(CallError::Failed(failure)),
        }
    }
}
