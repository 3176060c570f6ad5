//! Faults and their `KIND=VALUE` spelling.

use core::fmt;
use core::num::NonZeroU64;
use core::str::FromStr;
use core::time::Duration;

use mad_osal::InjectedFault;

const BILLION: u32 = 1_000_000_000;
const NANOS_PER_MILLI: f64 = 1e6;
const LONGEST_DELAY_MILLIS: f64 = 3_600_000.0;
const CLOCK_FAULTS: [(&str, InjectedFault); 4] = [
    ("frozen", InjectedFault::Frozen),
    ("backward", InjectedFault::Backward),
    ("jump", InjectedFault::Jump),
    ("wrap", InjectedFault::Wrap),
];

/// A chance from 0 to 1, in steps of a billionth.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Probability(u32);

impl Probability {
    /// It never happens.
    pub const NEVER: Self = Self(0);

    /// `None` unless `chance` is from 0 to 1.
    pub const fn new(chance: f64) -> Option<Self> {
        if chance >= 0.0 && chance <= 1.0 {
            Some(Self((chance * BILLION as f64 + 0.5) as u32))
        } else {
            None
        }
    }

    /// So many in a hundred, without floating point. More than 100 counts as 100.
    pub const fn percent(percent: u8) -> Self {
        Self(if percent < 100 { percent } else { 100 } as u32 * (BILLION / 100))
    }

    /// Whether it happens, given a uniform `draw`.
    pub(crate) fn admits(self, draw: u32) -> bool {
        (u64::from(draw) * u64::from(BILLION)) >> 32 < u64::from(self.0)
    }
}

impl fmt::Display for Probability {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f64::from(self.0) / f64::from(BILLION)).fmt(f)
    }
}

/// Something to go wrong on purpose. An [`Injector`](crate::Injector) applies the first four.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fault<'a> {
    /// `loss=P`: each packet, sent or received, is lost with this chance.
    Loss(Probability),
    /// `duplicate=P`: each packet, sent or received, comes twice with this chance.
    Duplicate(Probability),
    /// `drop-nth=N`: just one packet is lost, the Nth to be sent once the fault is set.
    DropNth(NonZeroU64),
    /// `delay=MS`: each packet, sent or received, is held for a random time up to this.
    Delay(Duration),
    /// `mute=NODE`: this node answers nothing. The simulated fabric applies it.
    Mute(&'a str),
    /// `overrun=N`: a node drops SMPs beyond this many waiting. The simulated fabric applies it.
    Overrun(u32),
    /// `clock=frozen|backward|jump|wrap`. A [`FaultyClock`](mad_osal::FaultyClock) applies it.
    Clock(InjectedFault),
}

impl<'a> Fault<'a> {
    /// Reads `KIND=VALUE`.
    pub fn parse(text: &'a str) -> Result<Self, ParseFaultError> {
        let (kind, value) = text.split_once('=').unwrap_or((text, ""));
        let kind = kind.parse()?;
        Self::with_value(kind, value.trim()).ok_or(ParseFaultError::BadValue(kind))
    }

    /// The part before `=`.
    pub const fn kind(&self) -> FaultKind {
        match self {
            Self::Loss(_) => FaultKind::Loss,
            Self::Duplicate(_) => FaultKind::Duplicate,
            Self::DropNth(_) => FaultKind::DropNth,
            Self::Delay(_) => FaultKind::Delay,
            Self::Mute(_) => FaultKind::Mute,
            Self::Overrun(_) => FaultKind::Overrun,
            Self::Clock(_) => FaultKind::Clock,
        }
    }

    fn with_value(kind: FaultKind, value: &'a str) -> Option<Self> {
        let chance = || Probability::new(value.parse().ok()?);
        match kind {
            FaultKind::Loss => chance().map(Self::Loss),
            FaultKind::Duplicate => chance().map(Self::Duplicate),
            FaultKind::DropNth => value.parse().ok().map(Self::DropNth),
            FaultKind::Delay => value
                .parse()
                .ok()
                .filter(|millis| (0.0..=LONGEST_DELAY_MILLIS).contains(millis))
                .map(|millis| Duration::from_nanos((millis * NANOS_PER_MILLI + 0.5) as u64))
                .map(Self::Delay),
            FaultKind::Mute => (!value.is_empty()).then_some(Self::Mute(value)),
            FaultKind::Overrun => value.parse().ok().map(Self::Overrun),
            FaultKind::Clock => CLOCK_FAULTS
                .iter()
                .find(|(name, _)| name.eq_ignore_ascii_case(value))
                .map(|&(_, fault)| Self::Clock(fault)),
        }
    }
}

impl fmt::Display for Fault<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}=", self.kind())?;
        match self {
            Self::Loss(chance) | Self::Duplicate(chance) => write!(f, "{chance}"),
            Self::DropNth(nth) => write!(f, "{nth}"),
            Self::Delay(limit) => write!(f, "{}", limit.as_nanos() as f64 / NANOS_PER_MILLI),
            Self::Mute(node) => f.write_str(node),
            Self::Overrun(limit) => write!(f, "{limit}"),
            Self::Clock(fault) => {
                let known = CLOCK_FAULTS.iter().find(|(_, known)| known == fault);
                f.write_str(known.map_or("other", |(name, _)| name))
            }
        }
    }
}

/// A [`Fault`] without its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "`Fault` describes each")]
pub enum FaultKind {
    Loss,
    Duplicate,
    DropNth,
    Delay,
    Mute,
    Overrun,
    Clock,
}

impl FaultKind {
    /// Every kind.
    pub const ALL: &[Self] = &[
        Self::Loss,
        Self::Duplicate,
        Self::DropNth,
        Self::Delay,
        Self::Mute,
        Self::Overrun,
        Self::Clock,
    ];

    /// How it is spelled.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Loss => "loss",
            Self::Duplicate => "duplicate",
            Self::DropNth => "drop-nth",
            Self::Delay => "delay",
            Self::Mute => "mute",
            Self::Overrun => "overrun",
            Self::Clock => "clock",
        }
    }

    const fn usage(self) -> &'static str {
        match self {
            Self::Loss => "a chance from 0 to 1, as in loss=0.1",
            Self::Duplicate => "a chance from 0 to 1, as in duplicate=0.1",
            Self::DropNth => "a packet's number, counting from 1, as in drop-nth=3",
            Self::Delay => "milliseconds from 0 to 3600000, as in delay=5",
            Self::Mute => "a node's id, description or GUID, as in mute=ca3",
            Self::Overrun => "a number of waiting SMPs, as in overrun=2",
            Self::Clock => "frozen, backward, jump or wrap, as in clock=frozen",
        }
    }
}

impl FromStr for FaultKind {
    type Err = ParseFaultError;

    fn from_str(text: &str) -> Result<Self, ParseFaultError> {
        Self::ALL
            .iter()
            .copied()
            .find(|kind| kind.name().eq_ignore_ascii_case(text.trim()))
            .ok_or(ParseFaultError::UnknownKind)
    }
}

impl fmt::Display for FaultKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// Why text is not a [`Fault`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ParseFaultError {
    /// There is no such kind.
    #[error("the kinds of fault are loss, duplicate, drop-nth, delay, mute, overrun and clock")]
    UnknownKind,
    /// The value is missing, or does not suit the kind.
    #[error("{} takes {}", .0, .0.usage())]
    BadValue(FaultKind),
}
