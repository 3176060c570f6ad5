//! The server's end of a client's file.

use mad_umad_engine::{Engine, Error, FileId, Notifier, Ports};

#[cfg(target_os = "linux")]
use super::shared::Shared;

#[derive(Debug)]
pub(super) enum OpenFile {
    #[cfg(target_os = "linux")]
    Shared(Box<Shared>),
    Called(Called),
}

/// A file whose every message crosses in a call.
#[derive(Debug)]
pub(super) struct Called {
    id: FileId,
    /// What the client's second connection shows, to become the notifier.
    pub(super) token: u64,
    pub(super) notifier: Option<Notifier>,
    pub(super) is_watched: bool,
}

impl Called {
    pub(super) fn new(id: FileId, token: u64) -> Self {
        Self {
            id,
            token,
            notifier: None,
            is_watched: true,
        }
    }

    /// Rings the notifier if that is due, and says whether there is a message.
    pub(super) fn announce(&mut self, engine: &Engine<impl Ports>) -> Result<bool, Error> {
        let has_message = engine.peek(self.id).is_some();
        if let Some(notifier) = self
            .notifier
            .as_ref()
            .filter(|_| has_message && self.is_watched)
        {
            notifier.notify()?;
            self.is_watched = false;
        }
        Ok(has_message)
    }
}

impl OpenFile {
    pub(super) fn id(&self) -> FileId {
        match self {
            #[cfg(target_os = "linux")]
            Self::Shared(file) => file.id,
            Self::Called(file) => file.id,
        }
    }

    /// The notifier, if the client rings it too.
    pub(super) fn bell(&self) -> Option<&Notifier> {
        match self {
            #[cfg(target_os = "linux")]
            Self::Shared(file) => Some(&file.notifier),
            Self::Called(_) => None,
        }
    }

    pub(super) fn called(&mut self) -> Option<&mut Called> {
        match self {
            #[cfg(target_os = "linux")]
            Self::Shared(_) => None,
            Self::Called(file) => Some(file),
        }
    }

    /// Says whether shared memory had anything for the engine.
    pub(super) fn take_sends(&mut self, _engine: &mut Engine<impl Ports>) -> Result<bool, Error> {
        match self {
            #[cfg(target_os = "linux")]
            Self::Shared(file) => file.take_sends(_engine),
            Self::Called(_) => Ok(false),
        }
    }

    /// Says whether the engine had anything for shared memory.
    pub(super) fn give_messages(&mut self, engine: &mut Engine<impl Ports>) -> Result<bool, Error> {
        match self {
            #[cfg(target_os = "linux")]
            Self::Shared(file) => file.give_messages(engine),
            Self::Called(file) => file.announce(engine).map(|_| false),
        }
    }
}
