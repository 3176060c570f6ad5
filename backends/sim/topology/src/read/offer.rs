//! The widths and speeds that one end of a cable allows, and what two ends settle on.

use mad_core::attr::{LinkRate, LinkSpeed, LinkWidth};

use super::cursor::Cursor;
use super::error::Cause;

/// What an end that says nothing allows, as in ibsim.
const DEFAULT_WIDTHS: u8 = LinkWidth::X4.bit();
const DEFAULT_SPEEDS: (u8, u8) = (LinkSpeed::Sdr.base_bit(), 0);

/// Masks as in PortInfo. `None` where the file says nothing.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Offer {
    widths: Option<u8>,
    base_speeds: Option<u8>,
    extended_speeds: Option<u8>,
    /// No mask tells FDR10 from QDR.
    is_fdr10: bool,
}

impl Offer {
    pub(super) fn exactly(LinkRate { width, speed }: LinkRate) -> Self {
        let is_extended = speed.extended_bit() != 0;
        Self {
            widths: Some(width.bit()),
            base_speeds: Some(if is_extended { 0 } else { speed.base_bit() }),
            extended_speeds: Some(speed.extended_bit()),
            is_fdr10: speed == LinkSpeed::Fdr10,
        }
    }

    /// Reads the value of a link option or a setting.
    pub(super) fn parse_mask(name: &str, cursor: &mut Cursor<'_>) -> Result<Self, Cause> {
        let mut within = |what, least, most| {
            let is_valid = |mask| (least..=most).contains(&mask);
            cursor.number_if(what, is_valid).map(Some)
        };
        let mut offer = Self::default();
        match name.to_ascii_lowercase().as_str() {
            "w" | "width" => offer.widths = within("a width mask from 1 to 31", 1, 31)?,
            "s" | "speed" => offer.base_speeds = within("a speed mask from 1 to 7", 1, 7)?,
            "e" | "extspeed" => offer.extended_speeds = within("a speed mask from 0 to 15", 0, 15)?,
            _ => return Err(Cause::UnknownSetting(name.into())),
        }
        Ok(offer)
    }

    /// This, with `other` where this says nothing.
    pub(super) fn or(self, other: Self) -> Self {
        Self {
            widths: self.widths.or(other.widths),
            base_speeds: self.base_speeds.or(other.base_speeds),
            extended_speeds: self.extended_speeds.or(other.extended_speeds),
            is_fdr10: self.is_fdr10 || (self.base_speeds.is_none() && other.is_fdr10),
        }
    }

    /// The best rate that both allow, or else the name of what they disagree on.
    pub(super) fn settle(self, other: Self) -> Result<LinkRate, &'static str> {
        let widest = |a, b| LinkWidth::widest(a & b);
        let fastest = |a: (u8, u8), b: (u8, u8)| LinkSpeed::fastest(a.0 & b.0, a.1 & b.1);
        let width = agree(self.widths, other.widths, DEFAULT_WIDTHS, widest).ok_or("width")?;
        let speed = match agree(self.speeds(), other.speeds(), DEFAULT_SPEEDS, fastest) {
            Some(LinkSpeed::Qdr) if self.is_fdr10 || other.is_fdr10 => LinkSpeed::Fdr10,
            speed => speed.ok_or("speed")?,
        };
        Ok(LinkRate::new(width, speed))
    }

    fn speeds(self) -> Option<(u8, u8)> {
        self.base_speeds.or(self.extended_speeds)?;
        let base = self.base_speeds.unwrap_or(DEFAULT_SPEEDS.0);
        Some((base, self.extended_speeds.unwrap_or(DEFAULT_SPEEDS.1)))
    }
}

/// An end that says nothing offers `default`. If that will not do, it follows the other end.
fn agree<M: Copy, T>(
    a: Option<M>,
    b: Option<M>,
    default: M,
    best: impl Fn(M, M) -> Option<T>,
) -> Option<T> {
    best(a.unwrap_or(default), b.unwrap_or(default)).or_else(|| best(a.or(b)?, b.or(a)?))
}
