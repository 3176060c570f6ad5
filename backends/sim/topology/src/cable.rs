//! A cable, and what is known of its width and speed.

use std::fmt;

use mad_core::attr::{LinkRate, LinkSpeed, LinkWidth};

use crate::End;

/// A cable, seen from one of its ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cable {
    /// The other end.
    pub peer: End,
    /// The active width and speed. Where one is not known, this has 4x or SDR in its place.
    pub rate: LinkRate,
    /// The best that both ports support. A degraded link runs below it.
    pub best: LinkRate,
    /// The active width and speed, as far as they are known.
    pub known: KnownRate,
}

/// A width and a speed, either of which may be unknown. It prints as in `4xNDR` or `4x???`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct KnownRate {
    /// How many lanes.
    pub width: Option<LinkWidth>,
    /// How fast each is.
    pub speed: Option<LinkSpeed>,
}

impl KnownRate {
    /// The rate, if all of it is known.
    pub fn whole(self) -> Option<LinkRate> {
        Some(LinkRate::new(self.width?, self.speed?))
    }

    pub(crate) fn or_default(self) -> LinkRate {
        LinkRate::new(
            self.width.unwrap_or(LinkWidth::X4),
            self.speed.unwrap_or(LinkSpeed::Sdr),
        )
    }

    /// What the ports of a link at this rate are taken to support. A 1x link is nearly always a 4x
    /// one that has lost lanes, but a 2x link is usually half of a split port.
    pub(crate) fn usual_best(self) -> LinkRate {
        match self.or_default() {
            rate if rate.width == LinkWidth::X1 => LinkRate::new(LinkWidth::X4, rate.speed),
            rate => rate,
        }
    }
}

impl From<LinkRate> for KnownRate {
    fn from(rate: LinkRate) -> Self {
        Self {
            width: Some(rate.width),
            speed: Some(rate.speed),
        }
    }
}

impl fmt::Display for KnownRate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = self.width.map_or("?x".into(), |width| width.to_string());
        let speed = self.speed.map_or("???", LinkSpeed::name);
        f.pad(&format!("{width}{speed}"))
    }
}
