//! The caller's slots, each holding a connection or a listener.

use core::fmt;

use super::connection::Connection;
use super::{CmError, ServiceId};

/// Names a connection, to its caller and on the wire. It is refused once that has closed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct ConnectionId(pub(super) u32);

impl ConnectionId {
    fn index(self) -> usize {
        (self.0 as u16).into()
    }
}

impl fmt::Display for ConnectionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#010x}", self.0)
    }
}

/// Room for one connection, or one listener.
#[derive(Debug, Default)]
pub struct ConnectionSlot {
    /// The upper half of the last id made here. The lower half is the slot's index.
    generation: u16,
    listener: Option<ServiceId>,
    connection: Option<Connection>,
}

impl ConnectionSlot {
    /// An unused slot.
    pub const EMPTY: Self = Self {
        generation: 0,
        listener: None,
        connection: None,
    };

    fn is_free(&self) -> bool {
        self.listener.is_none() && self.connection.is_none()
    }
}

#[derive(Debug)]
pub(super) struct Table<'a>(&'a mut [ConnectionSlot]);

impl<'a> Table<'a> {
    pub(super) fn new(slots: &'a mut [ConnectionSlot], seed: u16) -> Self {
        for slot in &mut *slots {
            *slot = ConnectionSlot::EMPTY;
            slot.generation = seed;
        }
        Self(slots)
    }

    /// The id that the next connection will have. It is never zero, which means "unknown".
    pub(super) fn next_id(&self) -> Result<ConnectionId, CmError> {
        let mut slots = (0..=u16::MAX).zip(self.0.iter());
        let (index, slot) = slots
            .find(|(_, slot)| slot.is_free())
            .ok_or(CmError::Full)?;
        let generation = slot.generation.checked_add(1).unwrap_or(1);
        Ok(ConnectionId(u32::from(generation) << 16 | u32::from(index)))
    }

    /// Keeps a connection whose id came from [`next_id`](Self::next_id).
    pub(super) fn insert(&mut self, connection: Connection) {
        if let Some(slot) = self.0.get_mut(connection.id.index()) {
            slot.generation = (connection.id.0 >> 16) as u16;
            slot.connection = Some(connection);
        }
    }

    pub(super) fn remove(&mut self, id: ConnectionId) {
        if let Some(slot) = self.0.get_mut(id.index()) {
            slot.connection = None;
        }
    }

    pub(super) fn get(&self, id: ConnectionId) -> Option<&Connection> {
        let slot = self.0.get(id.index())?;
        slot.connection.as_ref().filter(|found| found.id == id)
    }

    pub(super) fn get_mut(&mut self, id: ConnectionId) -> Result<&mut Connection, CmError> {
        let found = self
            .0
            .get_mut(id.index())
            .and_then(|slot| slot.connection.as_mut());
        found
            .filter(|found| found.id == id)
            .ok_or(CmError::UnknownConnection)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Connection> {
        self.0.iter().filter_map(|slot| slot.connection.as_ref())
    }

    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = &mut Connection> {
        self.0
            .iter_mut()
            .filter_map(|slot| slot.connection.as_mut())
    }

    pub(super) fn is_listening(&self, service: ServiceId) -> bool {
        self.0.iter().any(|slot| slot.listener == Some(service))
    }

    pub(super) fn listen(&mut self, service: ServiceId) -> Result<(), CmError> {
        if self.is_listening(service) {
            return Err(CmError::AlreadyListening);
        }
        let slot = self.0.iter_mut().find(|slot| slot.is_free());
        slot.ok_or(CmError::Full)?.listener = Some(service);
        Ok(())
    }

    pub(super) fn stop_listening(&mut self, service: ServiceId) {
        for slot in &mut *self.0 {
            slot.listener.take_if(|listener| *listener == service);
        }
    }
}
