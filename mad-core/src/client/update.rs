//! Reads an attribute, changes it and writes it back.

use core::fmt;
use core::marker::PhantomData;
use core::task::Poll;

use super::operation::{Data, Operation, smp_data};
use super::{CallError, Target};
use crate::attr::{Attribute, PhysicalState, PortInfo, PortState, SwitchInfo};
use crate::wire::{AttributeId, Method, Status};
use crate::{Ended, Request};

/// A Get, a Set and, if that may have worked although it seemed not to, a second Get.
pub struct Update<A, F> {
    target: Target,
    change: Option<F>,
    step: Step,
    read: Data,
    wanted: Data,
    attribute: PhantomData<fn() -> A>,
}

#[derive(Clone, Copy, Debug)]
enum Step {
    Read,
    Write,
    /// The Set gave this error.
    Check(CallError),
}

impl<A: Attribute, F: FnOnce(&mut A)> Update<A, F> {
    pub(crate) fn new(target: Target, change: F) -> Self {
        Self {
            target,
            change: Some(change),
            step: Step::Read,
            read: [0; _],
            wanted: [0; _],
            attribute: PhantomData,
        }
    }

    fn advance(&mut self, reply: Result<Data, CallError>) -> Poll<Result<Data, CallError>> {
        match (self.step, reply) {
            (Step::Read, Ok(present)) => {
                self.read = without_actions(A::ID, present);
                let mut value = A::from_bytes(self.read);
                if let Some(change) = self.change.take() {
                    change(&mut value);
                }
                self.wanted = *value.as_bytes();
                if self.wanted == self.read && !may_hide_key(A::ID, present) {
                    return Poll::Ready(Ok(present));
                }
                self.step = Step::Write;
            }
            // If only the reply was lost, a retry meets a port that is in that state already, which
            // hardware refuses, or one that has a new M_Key, which ignores it.
            (
                Step::Write,
                Err(
                    error
                    @ (CallError::TimedOut { .. } | CallError::Refused(Status::INVALID_FIELD)),
                ),
            ) => {
                if let Some(key) = new_m_key(A::ID, self.read, self.wanted) {
                    self.target = self.target.m_key(key);
                }
                self.step = Step::Check(error);
            }
            (Step::Check(error), reply) => {
                // A retry of a command is never refused, so only silence leaves one in doubt.
                let wanted = match error {
                    CallError::TimedOut { .. } => lasting_part(A::ID, self.read, self.wanted),
                    _ => self.wanted,
                };
                let is_done = |present: &Data| has_changed(A::ID, self.read, wanted, *present);
                return Poll::Ready(reply.ok().filter(is_done).ok_or(error));
            }
            (Step::Read | Step::Write, reply) => return Poll::Ready(reply),
        }
        Poll::Pending
    }
}

impl<A: Attribute, F: FnOnce(&mut A)> Operation for Update<A, F> {
    type Output = A;

    const IS_EXCLUSIVE: bool = true;

    fn with_request<R>(&self, send: impl FnOnce(Request<'_>) -> R) -> R {
        let (method, data) = match self.step {
            Step::Read | Step::Check(_) => (Method::GET, [0; _]),
            Step::Write => (Method::SET, for_set(A::ID, self.read, self.wanted)),
        };
        send(self.target.request(&self.target.smp(method, A::ID, &data)))
    }

    fn finish(&mut self, ended: Ended) -> Poll<Result<A, CallError>> {
        self.advance(smp_data(&ended, A::ID)).map_ok(A::from_bytes)
    }
}

impl<A, F> fmt::Debug for Update<A, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Update")
            .field(&self.target)
            .field(&self.step)
            .finish()
    }
}

/// Clears the bits that do something when they are written as 1.
fn without_actions(id: AttributeId, data: Data) -> Data {
    match id {
        PortInfo::ID => {
            let mut port = PortInfo::from_bytes(data);
            port.set_client_reregister(false);
            *port.as_bytes()
        }
        SwitchInfo::ID => {
            let mut switch = SwitchInfo::from_bytes(data);
            switch.set_port_state_change(false);
            *switch.as_bytes()
        }
        _ => data,
    }
}

/// Puts "no change" in each field of PortInfo that has such a value, unless the field is to change.
pub(crate) fn for_set(id: AttributeId, read: Data, wanted: Data) -> Data {
    if id != PortInfo::ID {
        return wanted;
    }
    let (read, mut port) = (PortInfo::from_bytes(read), PortInfo::from_bytes(wanted));
    if port.state() == read.state() {
        port.set_state(PortState::NO_CHANGE);
    }
    if port.physical_state() == read.physical_state() {
        port.set_physical_state(PhysicalState::NO_CHANGE);
    }
    if port.link_down_default_state() == read.link_down_default_state() {
        port.set_link_down_default_state(PhysicalState::NO_CHANGE);
    }
    if port.width_enabled() == read.width_enabled() {
        port.set_width_enabled(0);
    }
    if port.speed_enabled() == read.speed_enabled() {
        port.set_speed_enabled(0);
    }
    if port.extended_speed_enabled() == read.extended_speed_enabled() {
        port.set_extended_speed_enabled(0);
    }
    if port.extended_speed2_enabled() == read.extended_speed2_enabled() {
        port.set_extended_speed2_enabled(0);
    }
    *port.as_bytes()
}

/// A key that reads as 0 may be one that the caller wants to remove.
fn may_hide_key(id: AttributeId, data: Data) -> bool {
    let port = PortInfo::from_bytes(data);
    id == PortInfo::ID && port.m_key_protection() == 1 && port.m_key() == 0
}

fn new_m_key(id: AttributeId, read: Data, wanted: Data) -> Option<u64> {
    let key = |data| PortInfo::from_bytes(data).m_key();
    (id == PortInfo::ID && key(wanted) != key(read)).then(|| key(wanted))
}

/// Leaves out the commands in a Set, which never read back as they were written.
fn lasting_part(id: AttributeId, read: Data, wanted: Data) -> Data {
    let wanted = without_actions(id, wanted);
    if id != PortInfo::ID {
        return wanted;
    }
    let (read, mut port) = (PortInfo::from_bytes(read), PortInfo::from_bytes(wanted));
    port.set_width_enabled(port.width_enabled() & read.width_supported());
    port.set_speed_enabled(port.speed_enabled() & read.speed_supported());
    port.set_extended_speed_enabled(match port.extended_speed_enabled() {
        PortInfo::NO_EXTENDED_SPEEDS => 0,
        speeds => speeds & read.extended_speed_supported(),
    });
    // Retries with the old key count as violations.
    port.set_m_key_violations(read.m_key_violations());
    if port.physical_state() == PhysicalState::POLLING {
        port.set_physical_state(read.physical_state());
    }
    if port.state() == PortState::DOWN {
        port.set_state(read.state());
    }
    *port.as_bytes()
}

/// Whether something was to change, and each such byte has.
fn has_changed(id: AttributeId, read: Data, wanted: Data, present: Data) -> bool {
    let mut present = without_actions(id, present);
    if id == PortInfo::ID {
        let mut port = PortInfo::from_bytes(present);
        // An armed port becomes active by itself when it receives data.
        let states = [read, wanted].map(|data| PortInfo::from_bytes(data).state());
        if states == [PortState::INITIALIZE, PortState::ARMED] && port.state() == PortState::ACTIVE
        {
            port.set_state(PortState::ARMED);
        }
        present = *port.as_bytes();
    }
    let mut bytes = read.iter().zip(wanted).zip(present);
    wanted != read && bytes.all(|((&read, wanted), present)| wanted == read || wanted == present)
}
