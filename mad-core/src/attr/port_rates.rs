//! The widths and speeds in a PortInfo, which are spread over a dozen fields.

use super::{Capabilities, Capabilities2, LinkRate, LinkSpeed, LinkWidth, PortInfo, RateSet};

/// The capabilities that say which of a port's speed fields are valid.
///
/// Make it from the [`PortInfo`] of the port itself or, on a switch, of port 0. If it is made from
/// [`Capabilities`] alone, the port's own CapabilityMask2 is used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CapabilityMasks {
    first: Capabilities,
    second: Option<Capabilities2>,
}

impl CapabilityMasks {
    /// Takes every field as valid.
    pub const ALL: Self = Self {
        first: Capabilities::all(),
        second: Some(Capabilities2::all()),
    };

    /// Masks that keep the first and the second extended speed field of `port`, if they are valid.
    fn extended_speeds(self, port: &PortInfo) -> (u8, u8) {
        let has_first = self.first.contains(Capabilities::EXTENDED_SPEEDS);
        let second = self.second.unwrap_or(port.capabilities2());
        let has_second = has_first
            && self.first.contains(Capabilities::CAPABILITIES_2)
            && second.contains(Capabilities2::EXTENDED_SPEEDS_2);
        (0xff * u8::from(has_first), 0xff * u8::from(has_second))
    }
}

impl From<Capabilities> for CapabilityMasks {
    fn from(first: Capabilities) -> Self {
        Self {
            first,
            second: None,
        }
    }
}

impl From<&PortInfo> for CapabilityMasks {
    fn from(end_port: &PortInfo) -> Self {
        Self {
            first: end_port.capabilities(),
            second: Some(end_port.capabilities2()),
        }
    }
}

impl PortInfo {
    /// The width in use, unless the field names none.
    pub fn active_width(&self) -> Option<LinkWidth> {
        LinkWidth::widest(self.width_active())
    }

    /// The speed in use, unless the fields name none. FDR10 shows as QDR.
    pub fn active_speed(&self, capabilities: impl Into<CapabilityMasks>) -> Option<LinkSpeed> {
        let (first, second) = capabilities.into().extended_speeds(self);
        let speeds = [
            self.speed_active(),
            self.extended_speed_active() & first,
            self.extended_speed2_active() & second,
        ];
        RateSet::new(0, speeds).fastest()
    }

    /// Both [`active_width`](Self::active_width) and [`active_speed`](Self::active_speed).
    pub fn active_rate(&self, capabilities: impl Into<CapabilityMasks>) -> Option<LinkRate> {
        Some(LinkRate::new(
            self.active_width()?,
            self.active_speed(capabilities)?,
        ))
    }

    /// Sets the fields that give the width and speed in use.
    pub fn set_active_rate(&mut self, rate: LinkRate) {
        self.set_width_active(rate.width.bit());
        self.set_speed_active(rate.speed.base_bit());
        self.set_extended_speed_active(rate.speed.extended_bit());
        self.set_extended_speed2_active(rate.speed.extended2_bit());
    }

    /// The widths and speeds that the port can do.
    pub fn supported_rates(&self, capabilities: impl Into<CapabilityMasks>) -> RateSet {
        let (first, second) = capabilities.into().extended_speeds(self);
        let speeds = [
            self.speed_supported(),
            self.extended_speed_supported() & first,
            self.extended_speed2_supported() & second,
        ];
        RateSet::new(self.width_supported(), speeds)
    }

    /// The widths and speeds that the link may take.
    pub fn enabled_rates(&self, capabilities: impl Into<CapabilityMasks>) -> RateSet {
        let (first, second) = capabilities.into().extended_speeds(self);
        let extended = match self.extended_speed_enabled() {
            Self::NO_EXTENDED_SPEEDS => 0,
            speeds => speeds,
        };
        let speeds = [
            self.speed_enabled(),
            extended & first,
            self.extended_speed2_enabled() & second,
        ];
        RateSet::new(self.width_enabled(), speeds)
    }
}
