//! A client of the subnet administrator (SA): node and path records, and multicast groups.
//!
//! The agent must be registered with [`AgentConfig::rmpp`](crate::AgentConfig::rmpp), and a table
//! of more than 200 bytes needs [buffers](crate::Resources).
//!
//! ```
//! use mad_core::AgentConfig;
//! use mad_core::sa::{Filter, NodeRecord, Query};
//! use mad_core::wire::{Address, Lid};
//! # use {mad_core::{link::*, wire::{Packet, Status}}, mad_osal::Now};
//! # /// An SA whose one record is whatever it is asked for.
//! # struct Sa(Option<Packet>);
//! # impl Link for Sa {
//! #     fn routing(&self) -> Routing { Routing::Link }
//! #     fn transmit(&mut self, _: Now, get: &Packet, _: SendToken) -> Result<Sent, TransmitError> {
//! #         self.0.insert(get.clone()).mad.make_response(Status::OK);
//! #         Ok(Sent::Done)
//! #     }
//! #     fn receive(&mut self, _: Now, packet: &mut Packet) -> Option<Received> {
//! #         *packet = self.0.take()?;
//! #         Some(Received::Packet)
//! #     }
//! # }
//! # let (os, mut resources) = (mad_os_virtual::VirtualOs::default(), mad_core::Resources::<8>::new());
//! # let mut ib = mad_core::Interface::new(os, Sa(None), &mut resources);
//! # let sm_lid = Lid(1);
//!
//! let agent = ib.register(AgentConfig::client().rmpp())?;
//! let sa = Address::general_services(sm_lid);
//! let mut lids = Vec::new();
//! let mut query = Query::get(agent, sa, Filter::<NodeRecord>::ANY.lid(Lid(5)))
//!     .each(|record| lids.push(record.lid()));
//! ib.run(&mut query);
//! query.result()?;
//! assert_eq!(lids, [Lid(5)]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod each;
pub(crate) mod header;
mod member;
mod record;
mod selector;
mod table;

use core::time::Duration;

use mad_osal::{Instant, Now, Osal};

pub use self::each::Each;
pub use self::header::CLASS_VERSION;
pub use self::member::{JoinState, MemberRecord};
pub use self::record::{Filter, NodeRecord, PathRecord, Record};
pub use self::selector::{Selector, code_of_rate, rate_of_code};
pub use self::table::Records;
use crate::attr::PortInfo;
use crate::link::Link;
use crate::wire::{Address, Method, Status};
use crate::{
    AgentId, Driver, Event, Message, Outcome, Request, RequestId, Retries, SendError, Stack,
};

/// Where the SA is, by the local port's PortInfo. Some ports, such as an adapter's virtual functions,
/// send nothing without a global route: for those, set the address's `global` to
/// [`GlobalRoute::to_administrator`](crate::wire::GlobalRoute::to_administrator).
pub fn address(local: &PortInfo) -> Address {
    let mut address = Address::general_services(local.sm_lid());
    address.service_level = local.sm_service_level();
    address
}

/// Why a query gave no records.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SaError {
    /// The stack did not accept the request.
    #[error(transparent)]
    Send(#[from] SendError),
    /// The request ended with no reply.
    #[error("no reply from the SA: {0}")]
    NoReply(Outcome),
    /// The SA was busy every time.
    #[error("the SA stayed busy: try again later")]
    Busy,
    /// The SA answered with an error.
    #[error("the SA gave status {} ({})", .0, header::meaning(.0))]
    Refused(Status),
    /// The reply is for another attribute, or does not hold whole records.
    #[error("the SA's reply is malformed")]
    Malformed,
    /// The query has not finished, or the stack has moved on to another event since it did.
    #[error("the records are not available: read them after the query ends, before the next event")]
    Unavailable,
    /// Only the first segment of the reply was kept.
    #[error("a table comes by RMPP: register the agent with `AgentConfig::rmpp`")]
    NoRmpp,
}

#[derive(Clone, Debug)]
#[allow(clippy::large_enum_variant, reason = "there is no heap to box it on")]
enum State {
    /// To be sent at this time.
    Due(Instant),
    Asked(RequestId),
    /// The pause starts at the next [`Query::advance`], which knows the time.
    WasBusy,
    Ended(Result<Message, Outcome>),
}

/// One question to the SA. A busy reply is asked again after a pause, which doubles each time.
#[derive(Clone, Debug)]
pub struct Query<R> {
    agent: AgentId,
    sa: Address,
    method: Method,
    filter: Filter<R>,
    timeout: Duration,
    retries: Retries,
    pause: Duration,
    busy_retries: Retries,
    state: State,
}

impl<R: Record> Query<R> {
    /// Asks for the one record that `filter` matches (Get).
    pub fn get(agent: AgentId, sa: Address, filter: Filter<R>) -> Self {
        Self {
            agent,
            sa,
            method: Method::GET,
            filter,
            timeout: Request::DEFAULT_TIMEOUT,
            retries: Request::DEFAULT_RETRIES,
            pause: Duration::from_millis(50),
            busy_retries: Retries(5),
            state: State::Due(Instant::ZERO),
        }
    }

    /// Asks for every record that `filter` matches (GetTable).
    pub fn table(agent: AgentId, sa: Address, filter: Filter<R>) -> Self {
        Self {
            method: Method::GET_TABLE,
            ..Self::get(agent, sa, filter)
        }
    }

    /// Asks the SA to keep the record in `filter` (Set), which joins a multicast group.
    pub fn set(agent: AgentId, sa: Address, filter: Filter<R>) -> Self {
        Self {
            method: Method::SET,
            ..Self::get(agent, sa, filter)
        }
    }

    /// Asks it to remove one (Delete), which leaves a group.
    pub fn delete(agent: AgentId, sa: Address, filter: Filter<R>) -> Self {
        Self {
            method: Method::DELETE,
            ..Self::get(agent, sa, filter)
        }
    }

    /// Sets how long to wait for the reply to start.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// Sets how often to ask again after a timeout.
    #[must_use]
    pub fn retries(mut self, retries: Retries) -> Self {
        self.retries = retries;
        self
    }

    /// Sets the first pause after a busy reply, and how often to ask again. The default is 50 ms
    /// and 5 times.
    #[must_use]
    pub fn when_busy(mut self, first_pause: Duration, retries: Retries) -> Self {
        (self.pause, self.busy_retries) = (first_pause, retries);
        self
    }

    /// Whether [`records`](Self::records) has the result.
    pub fn is_finished(&self) -> bool {
        matches!(self.state, State::Ended(_))
    }

    /// Sends if that is due, and blocks for one event or the end of a pause. An event that is not
    /// this query's is given back.
    pub fn step(
        &mut self,
        stack: &mut Stack<'_>,
        driver: &mut Driver<impl Osal, impl Link>,
    ) -> Result<Option<Event>, SendError> {
        if self.is_finished() {
            return Ok(None);
        }
        self.advance(stack, driver.now())?;
        let event = driver.next_event_until(stack, self.deadline());
        Ok(event.filter(|event| !self.handle(event)))
    }

    /// Sends if that is due. Call it at the start, after events, and at [`deadline`](Self::deadline).
    pub fn advance(&mut self, stack: &mut Stack<'_>, now: Now) -> Result<(), SendError> {
        match self.state {
            State::WasBusy => {
                self.state = State::Due(now.deadline(self.pause));
                self.pause = self.pause.saturating_add(self.pause);
            }
            State::Due(when) if now.has_reached(when) => {
                let Filter { template, mask } = &self.filter;
                let mad = header::request(self.method, R::ID, *mask, template.wire_bytes());
                let request = Request::new(self.sa, &mad).timeout(self.timeout);
                self.state = State::Asked(stack.send(self.agent, request.retries(self.retries))?);
            }
            State::Due(_) | State::Asked(_) | State::Ended(_) => {}
        }
        Ok(())
    }

    /// When [`advance`](Self::advance) next has something to do.
    pub fn deadline(&self) -> Option<Instant> {
        match self.state {
            State::Due(when) => Some(when),
            State::WasBusy => Some(Instant::ZERO),
            State::Asked(_) | State::Ended(_) => None,
        }
    }

    /// Takes in an event, and says whether it was this query's.
    pub fn handle(&mut self, event: &Event) -> bool {
        let ended = match (event, &self.state) {
            (Event::Ended(ended), State::Asked(id)) if ended.id == *id => ended,
            _ => return false,
        };
        self.state = match (ended.reply(), self.busy_retries.0.checked_sub(1)) {
            (Ok(reply), Some(left)) if reply.mad.status().is_busy() => {
                self.busy_retries = Retries(left);
                State::WasBusy
            }
            (result, _) => State::Ended(result.cloned()),
        };
        true
    }

    /// The result. A table lies in the stack's buffers, so read it before taking another event.
    pub fn records<'r>(&'r self, stack: &'r Stack<'_>) -> Result<Records<'r, R>, SaError> {
        match &self.state {
            State::Ended(Ok(reply)) if reply.is_segment() => Err(SaError::NoRmpp),
            State::Ended(Ok(reply)) => {
                let whole = stack.bytes(reply).map_err(|_| SaError::Unavailable)?;
                Records::parse(&reply.mad, whole)
            }
            State::Ended(Err(outcome)) => Err(SaError::NoReply(*outcome)),
            _ => Err(SaError::Unavailable),
        }
    }
}
