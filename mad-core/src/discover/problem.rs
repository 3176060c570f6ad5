//! What a sweep could not learn, and why.

use super::{Node, Port};
use crate::wire::{AttributeId, DirectedPath, Status};
use crate::{Outcome, SendError};

/// Why part of the fabric is not known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Problem {
    /// The request ended with no reply.
    #[error(transparent)]
    NoReply(Outcome),
    /// The node answered with an error.
    #[error("status {} ({})", .0, .0.meaning())]
    Refused(Status),
    /// The reply is for another attribute, or contradicts itself.
    #[error("the reply makes no sense")]
    Malformed,
    /// Another node has the same GUID, or a cable moved during the sweep.
    #[error("its GUID was already found elsewhere")]
    DuplicateGuid,
    /// The route would be longer than 63 hops.
    #[error("it is more than 63 hops away")]
    TooFar,
    /// The node or port slots are used up.
    #[error("the storage for nodes or ports is full: give the sweep more slots")]
    NoRoom,
    /// The stack did not accept the request.
    #[error(transparent)]
    NotSent(SendError),
}

/// A place that a sweep could not reach, or could not read.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Unreachable<'d> {
    /// Where the request went. For [`Problem::TooFar`] it ends one hop short.
    pub route: DirectedPath,
    /// What was asked for. NodeInfo means that the node at the end of the route is unknown.
    pub attribute: AttributeId,
    /// The last known node on the route, unless even the local one is unknown.
    pub node: Option<Node<'d>>,
    /// The port of `node` that was asked about, or that leads to the unknown node.
    pub port: Option<Port<'d>>,
    /// What went wrong.
    pub problem: Problem,
    /// For [`Problem::DuplicateGuid`], the node that was found first with that GUID.
    pub twin: Option<Node<'d>>,
}
