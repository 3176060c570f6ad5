//! What one end of a cable says of its width and speed, and what two ends settle on.

use mad_core::attr::{LinkRate, LinkSpeed, LinkWidth};

use super::cursor::Cursor;
use super::error::Cause;
use crate::KnownRate;

/// What an end that says nothing allows, as in ibsim.
const DEFAULT_WIDTHS: u8 = LinkWidth::X4.bit();
const DEFAULT_SPEEDS: (u8, u8) = (LinkSpeed::Sdr.base_bit(), 0);

/// `None` where the file says nothing.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Offer {
    /// The rate that the link was seen at, as in `4xEDR`. It beats the masks of the same end.
    seen: Option<KnownRate>,
    /// Masks as in PortInfo.
    widths: Option<u8>,
    base_speeds: Option<u8>,
    extended_speeds: Option<u8>,
}

/// How a cable runs.
pub(super) struct Settled {
    pub(super) rate: KnownRate,
    /// What its ports support, if the file shows that.
    pub(super) best: Option<LinkRate>,
    /// What the two ends say, if they disagree.
    pub(super) dispute: Option<[KnownRate; 2]>,
}

impl Offer {
    /// A word such as `4xEDR`, or `4x???` from a tool that did not know the speed.
    pub(super) fn parse_rate(word: &str) -> Option<Self> {
        let (lanes, speed) = word.split_once(['x', 'X'])?;
        let width = lanes.parse().ok().and_then(LinkWidth::from_lanes);
        let is_rate = (width.is_some() || lanes.starts_with('?')) && !speed.is_empty();
        let speed = LinkSpeed::from_name(speed.trim_end_matches([',', ';', '.']));
        is_rate.then(|| Self::seen_at(KnownRate { width, speed }))
    }

    pub(super) fn seen_at(rate: KnownRate) -> Self {
        Self {
            seen: Some(rate),
            ..Self::default()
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
        let whole = |offer: Self| offer.seen.filter(|rate| rate.whole().is_some());
        Self {
            seen: whole(self).or(whole(other)).or(self.seen).or(other.seen),
            widths: self.widths.or(other.widths),
            base_speeds: self.base_speeds.or(other.base_speeds),
            extended_speeds: self.extended_speeds.or(other.extended_speeds),
        }
    }

    /// The error is the name of what two sets of masks have nothing of in common.
    pub(super) fn settle(self, other: Self) -> Result<Settled, &'static str> {
        let (ours, theirs) = match (self.seen, other.seen) {
            (Some(ours), Some(theirs)) => (ours, theirs),
            (Some(ours), None) => (ours, other.answer_to(ours)),
            (None, Some(theirs)) => (self.answer_to(theirs), theirs),
            (None, None) => {
                let rate = self.best_in_common(other)?;
                return Ok(Settled {
                    rate: rate.into(),
                    best: Some(rate),
                    dispute: None,
                });
            }
        };
        let rate = KnownRate {
            width: [ours.width, theirs.width].into_iter().flatten().min(),
            speed: [ours.speed, theirs.speed].into_iter().flatten().min(),
        };
        let most = KnownRate {
            width: ours.width.max(theirs.width),
            speed: ours.speed.max(theirs.speed),
        };
        Ok(Settled {
            rate,
            best: (most != rate).then(|| most.usual_best()),
            dispute: (most != rate).then_some([ours, theirs]),
        })
    }

    /// `seen` where the masks allow it, and otherwise the best that they do allow.
    fn answer_to(self, seen: KnownRate) -> KnownRate {
        let width = match (self.widths, seen.width) {
            (Some(mask), Some(width)) if mask & width.bit() == 0 => LinkWidth::widest(mask),
            _ => seen.width,
        };
        let allows = |(base, extended): (u8, u8), speed: LinkSpeed| match speed.extended_bit() {
            0 => base & speed.base_bit() != 0,
            bit => extended & bit != 0,
        };
        let speed = match (self.speeds(), seen.speed) {
            (Some(masks), Some(speed)) if !allows(masks, speed) => {
                LinkSpeed::fastest(masks.0, masks.1)
            }
            _ => seen.speed,
        };
        KnownRate { width, speed }
    }

    fn best_in_common(self, other: Self) -> Result<LinkRate, &'static str> {
        let widest = |a, b| LinkWidth::widest(a & b);
        let fastest = |a: (u8, u8), b: (u8, u8)| LinkSpeed::fastest(a.0 & b.0, a.1 & b.1);
        let width = agree(self.widths, other.widths, DEFAULT_WIDTHS, widest).ok_or("width")?;
        let speed = agree(self.speeds(), other.speeds(), DEFAULT_SPEEDS, fastest).ok_or("speed")?;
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
