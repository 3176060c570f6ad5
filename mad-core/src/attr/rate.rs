//! Link widths and speeds, and their names.

use core::fmt;
use core::str::FromStr;

/// How many lanes a link has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum LinkWidth {
    /// One lane.
    X1,
    /// Two lanes.
    X2,
    /// Four lanes.
    X4,
    /// Eight lanes.
    X8,
    /// Twelve lanes.
    X12,
}

impl LinkWidth {
    const ALL: [Self; 5] = [Self::X1, Self::X2, Self::X4, Self::X8, Self::X12];

    /// The number of lanes.
    pub const fn lanes(self) -> u8 {
        match self {
            Self::X1 => 1,
            Self::X2 => 2,
            Self::X4 => 4,
            Self::X8 => 8,
            Self::X12 => 12,
        }
    }

    /// The width with so many lanes.
    pub fn from_lanes(lanes: u8) -> Option<Self> {
        Self::ALL.into_iter().find(|width| width.lanes() == lanes)
    }

    /// Its bit in PortInfo's width fields.
    pub const fn bit(self) -> u8 {
        match self {
            Self::X1 => 1,
            Self::X4 => 2,
            Self::X8 => 4,
            Self::X12 => 8,
            Self::X2 => 16,
        }
    }

    /// The widest of those in a width field.
    pub fn widest(mask: u8) -> Option<Self> {
        Self::ALL.into_iter().rfind(|width| mask & width.bit() != 0)
    }
}

impl fmt::Display for LinkWidth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x", self.lanes())
    }
}

/// How fast each lane of a link runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum LinkSpeed {
    /// 2.5 Gb/s.
    Sdr,
    /// 5 Gb/s.
    Ddr,
    /// 10 Gb/s.
    Qdr,
    /// 10.3125 Gb/s. It is a vendor's extension, which PortInfo shows as QDR.
    Fdr10,
    /// 14.0625 Gb/s.
    Fdr,
    /// 25.78125 Gb/s.
    Edr,
    /// 53.125 Gb/s.
    Hdr,
    /// 106.25 Gb/s.
    Ndr,
    /// 212.5 Gb/s.
    Xdr,
}

impl LinkSpeed {
    const BASE: [Self; 3] = [Self::Sdr, Self::Ddr, Self::Qdr];
    const EXTENDED: [Self; 4] = [Self::Fdr, Self::Edr, Self::Hdr, Self::Ndr];

    /// The usual name, such as `NDR`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Sdr => "SDR",
            Self::Ddr => "DDR",
            Self::Qdr => "QDR",
            Self::Fdr10 => "FDR10",
            Self::Fdr => "FDR",
            Self::Edr => "EDR",
            Self::Hdr => "HDR",
            Self::Ndr => "NDR",
            Self::Xdr => "XDR",
        }
    }

    /// The speed with this name, in any letter case.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::BASE
            .into_iter()
            .chain([Self::Fdr10, Self::Xdr])
            .chain(Self::EXTENDED)
            .find(|speed| speed.name().eq_ignore_ascii_case(name))
    }

    /// Its bit in PortInfo's original speed fields, where anything faster shows as QDR.
    pub const fn base_bit(self) -> u8 {
        match self {
            Self::Sdr => 1,
            Self::Ddr => 2,
            _ => 4,
        }
    }

    /// Its bit in PortInfo's extended speed fields, or 0 below FDR. XDR shows there as NDR.
    pub const fn extended_bit(self) -> u8 {
        match self {
            Self::Sdr | Self::Ddr | Self::Qdr | Self::Fdr10 => 0,
            Self::Fdr => 1,
            Self::Edr => 2,
            Self::Hdr => 4,
            Self::Ndr | Self::Xdr => 8,
        }
    }

    /// Its bit in PortInfo's second extended speed fields, or 0 below XDR.
    pub const fn extended2_bit(self) -> u8 {
        matches!(self, Self::Xdr) as u8
    }

    /// What one lane is said to carry, in tenths of a gigabit a second.
    const fn nominal(self) -> u16 {
        match self {
            Self::Sdr => 25,
            Self::Ddr => 50,
            Self::Qdr | Self::Fdr10 => 100,
            Self::Fdr => 140,
            Self::Edr => 250,
            Self::Hdr => 500,
            Self::Ndr => 1000,
            Self::Xdr => 2000,
        }
    }

    /// The fastest of those in an original and an extended speed field.
    pub fn fastest(base_mask: u8, extended_mask: u8) -> Option<Self> {
        let in_base = |speed: &Self| base_mask & speed.base_bit() != 0;
        let in_extended = |speed: &Self| extended_mask & speed.extended_bit() != 0;
        Self::EXTENDED
            .into_iter()
            .rfind(in_extended)
            .or_else(|| Self::BASE.into_iter().rfind(in_base))
    }
}

impl fmt::Display for LinkSpeed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A link's width and speed. Its text form is `4xNDR`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct LinkRate {
    /// How many lanes.
    pub width: LinkWidth,
    /// How fast each is.
    pub speed: LinkSpeed,
}

impl LinkRate {
    /// `width` lanes at `speed`.
    pub const fn new(width: LinkWidth, speed: LinkSpeed) -> Self {
        Self { width, speed }
    }

    /// The nominal rate in tenths of a gigabit a second: 1,000 for 4xEDR.
    pub const fn tenths_of_gigabits(self) -> u16 {
        self.speed.nominal() * self.width.lanes() as u16
    }

    /// The wider of the two widths, at the faster of the two speeds.
    #[must_use]
    pub fn at_least(self, other: Self) -> Self {
        Self::new(self.width.max(other.width), self.speed.max(other.speed))
    }
}

/// Some widths and some speeds, such as those that a port supports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RateSet {
    widths: u8,
    /// The original, the extended and the second extended field.
    speeds: [u8; 3],
}

impl RateSet {
    pub(super) const fn new(widths: u8, speeds: [u8; 3]) -> Self {
        Self { widths, speeds }
    }

    /// Every width and speed that is no more than that of `rate`.
    pub fn up_to(rate: LinkRate) -> Self {
        let widths = LinkWidth::ALL.into_iter();
        let widths = widths.filter(|&width| width <= rate.width);
        let and_below = |bit: u8| bit | bit.saturating_sub(1);
        let speed = rate.speed;
        Self {
            widths: widths.fold(0, |mask, width| mask | width.bit()),
            speeds: [
                speed.base_bit(),
                speed.extended_bit(),
                speed.extended2_bit(),
            ]
            .map(and_below),
        }
    }

    /// Those that are in both.
    #[must_use]
    pub const fn common(self, other: Self) -> Self {
        let ([a, b, c], [x, y, z]) = (self.speeds, other.speeds);
        Self::new(self.widths & other.widths, [a & x, b & y, c & z])
    }

    /// Those that are in either.
    #[must_use]
    pub const fn union(self, other: Self) -> Self {
        let ([a, b, c], [x, y, z]) = (self.speeds, other.speeds);
        Self::new(self.widths | other.widths, [a | x, b | y, c | z])
    }

    /// The widest at the fastest, unless there is no width or no speed.
    pub fn best(self) -> Option<LinkRate> {
        let width = LinkWidth::widest(self.widths)?;
        Some(LinkRate::new(width, self.fastest()?))
    }

    pub(super) fn fastest(self) -> Option<LinkSpeed> {
        let [base, extended, second] = self.speeds;
        if second & LinkSpeed::Xdr.extended2_bit() != 0 {
            return Some(LinkSpeed::Xdr);
        }
        LinkSpeed::fastest(base, extended)
    }
}

/// Text that names no [`LinkRate`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a link rate is 1x, 2x, 4x, 8x or 12x and a speed from SDR to XDR, as in 4xEDR")]
#[non_exhaustive]
pub struct ParseRateError;

impl FromStr for LinkRate {
    type Err = ParseRateError;

    fn from_str(text: &str) -> Result<Self, ParseRateError> {
        let (lanes, speed) = text.split_once(['x', 'X']).ok_or(ParseRateError)?;
        let width = lanes.parse().ok().and_then(LinkWidth::from_lanes);
        let (width, speed) = width
            .zip(LinkSpeed::from_name(speed))
            .ok_or(ParseRateError)?;
        Ok(Self { width, speed })
    }
}

impl fmt::Display for LinkRate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.width, self.speed)
    }
}
