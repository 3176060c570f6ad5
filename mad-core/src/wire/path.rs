//! A directed route, as a list of ports to leave by.

use core::fmt;
use core::str::FromStr;

use super::PortNumber;

/// The exit port at each hop from the local port. Its text form is `0,1,3`: the leading zero
/// stands for the local port, as in infiniband-diags.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct DirectedPath {
    hops: u8,
    // Zero beyond `hops`, so that the derived comparisons hold.
    ports: [u8; Self::MAX_HOPS],
}

/// Why a [`DirectedPath`] could not be made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PathError {
    /// There are more than 63 hops.
    #[error("a directed route has at most 63 hops")]
    TooLong,
    /// The text does not start with the local port.
    #[error("a directed route starts with 0, the local port, as in 0,1,3")]
    NoLeadingZero,
    /// A hop is not a port that a cable can go to.
    #[error("hop {hop} is not a port number from 1 to 254")]
    BadPort {
        /// Which hop, counting from 1.
        hop: usize,
    },
}

impl DirectedPath {
    /// The most hops that an SMP can hold.
    pub const MAX_HOPS: usize = 63;
    /// No hops: the local port.
    pub const LOCAL: Self = Self {
        hops: 0,
        ports: [0; Self::MAX_HOPS],
    };

    /// The route that leaves by each of `ports` in turn.
    pub fn new(ports: &[u8]) -> Result<Self, PathError> {
        let mut path = Self::LOCAL;
        ports.iter().try_for_each(|&port| path.push(port))?;
        Ok(path)
    }

    /// This route, and then out of `port`.
    pub fn then(mut self, port: PortNumber) -> Result<Self, PathError> {
        self.push(port.0).map(|()| self)
    }

    fn push(&mut self, port: u8) -> Result<(), PathError> {
        let hops = usize::from(self.hops);
        if !matches!(port, 1..=254) {
            return Err(PathError::BadPort { hop: hops + 1 });
        }
        *self.ports.get_mut(hops).ok_or(PathError::TooLong)? = port;
        self.hops += 1;
        Ok(())
    }

    /// The exit ports, without the leading zero.
    pub fn ports(&self) -> &[u8] {
        self.ports.get(..usize::from(self.hops)).unwrap_or_default()
    }

    /// The number of hops.
    pub const fn hops(&self) -> u8 {
        self.hops
    }

    pub(super) const fn padded_ports(&self) -> &[u8; Self::MAX_HOPS] {
        &self.ports
    }
}

impl FromStr for DirectedPath {
    type Err = PathError;

    fn from_str(text: &str) -> Result<Self, PathError> {
        // The search for a lone `char` keeps a bounds check, and so a path to a panic.
        let mut ports = text.split([',']).map(|port| port.trim().parse().ok());
        if ports.next() != Some(Some(0)) {
            return Err(PathError::NoLeadingZero);
        }
        // Port 0 is refused like anything else that is no port.
        ports.try_fold(Self::LOCAL, |path, port| {
            path.then(PortNumber(port.unwrap_or(0)))
        })
    }
}

impl fmt::Display for DirectedPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("0")?;
        self.ports()
            .iter()
            .try_for_each(|port| write!(f, ",{port}"))
    }
}

impl fmt::Debug for DirectedPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "DirectedPath({self})")
    }
}
