//! Faults and their `KIND=VALUE` spelling.

use core::fmt;
use core::num::NonZeroU64;
use core::str::FromStr;
use core::time::Duration;

use mad_core::attr::LinkRate;
use mad_core::perf::Counter;
use mad_core::wire::{AttributeId, PortNumber};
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

    /// The chance as a number from 0 to 1.
    pub fn as_f64(self) -> f64 {
        f64::from(self.0) / f64::from(BILLION)
    }

    /// Whether it happens, given a uniform `draw`.
    pub fn admits(self, draw: u32) -> bool {
        (u64::from(draw) * u64::from(BILLION)) >> 32 < u64::from(self.0)
    }
}

impl fmt::Display for Probability {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_f64().fmt(f)
    }
}

/// `NODE:PORT`. The node's name may hold colons.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PortName<'a> {
    /// The node's id, description or GUID.
    pub node: &'a str,
    /// Its port.
    pub port: PortNumber,
}

impl<'a> PortName<'a> {
    /// Reads `NODE:PORT`.
    pub fn parse(text: &'a str) -> Option<Self> {
        let (node, port) = text.rsplit_once(':').filter(|(node, _)| !node.is_empty())?;
        let port = PortNumber(port.trim().parse().ok()?);
        Some(Self { node, port })
    }
}

impl fmt::Display for PortName<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.node, self.port)
    }
}

/// What to do to a counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Amount {
    /// `N`: give it this value.
    Value(u64),
    /// `N/s`: have it rise at this rate.
    PerSecond(u64),
}

/// Decimal, or hexadecimal after `0x`.
fn number(text: &str) -> Option<u64> {
    match text.trim().strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => text.trim().parse().ok(),
    }
}

fn milliseconds(text: &str) -> Option<Duration> {
    let millis = text.trim().parse().ok();
    let millis = millis.filter(|millis| (0.0..=LONGEST_DELAY_MILLIS).contains(millis))?;
    Some(Duration::from_nanos(
        (millis * NANOS_PER_MILLI + 0.5) as u64,
    ))
}

/// Something to go wrong on purpose. An [`Injector`](crate::Injector) applies the first four, and the
/// simulated fabric all the others but the clock's.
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
    /// `mute=NODE`: this node answers nothing.
    Mute(&'a str),
    /// `overrun=N`: a node drops SMPs beyond this many waiting.
    Overrun(u32),
    /// `clock=frozen|backward|jump|wrap`. A [`FaultyClock`](mad_osal::FaultyClock) applies it.
    Clock(InjectedFault),
    /// `counter=NODE:PORT:NAME:N` or `...:N/s`: sets a counter, or has it rise.
    Counter(PortName<'a>, Counter, Amount),
    /// `bad-cable=NODE:PORT:P`: that cable loses each packet with this chance, and its ports count errors.
    BadCable(PortName<'a>, Probability),
    /// `degrade=NODE:PORT:RATE`: that link runs below what its ports support.
    Degrade(PortName<'a>, LinkRate),
    /// `flap=NODE:PORT:MS`: that link goes down and up with this period.
    Flap(PortName<'a>, Duration),
    /// `drop-attribute=NODE:ID`: that node ignores the requests for one attribute.
    DropAttribute(&'a str, AttributeId),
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
            Self::Counter(..) => FaultKind::Counter,
            Self::BadCable(..) => FaultKind::BadCable,
            Self::Degrade(..) => FaultKind::Degrade,
            Self::Flap(..) => FaultKind::Flap,
            Self::DropAttribute(..) => FaultKind::DropAttribute,
        }
    }

    fn with_value(kind: FaultKind, value: &'a str) -> Option<Self> {
        let chance = |text: &str| Probability::new(text.trim().parse().ok()?);
        let (subject, last) = value.rsplit_once(':').unwrap_or_default();
        let port = PortName::parse(subject);
        match kind {
            FaultKind::Loss => chance(value).map(Self::Loss),
            FaultKind::Duplicate => chance(value).map(Self::Duplicate),
            FaultKind::DropNth => value.parse().ok().map(Self::DropNth),
            FaultKind::Delay => milliseconds(value).map(Self::Delay),
            FaultKind::Counter => {
                let (port, counter) = subject.rsplit_once(':')?;
                let amount = match last.strip_suffix("/s") {
                    Some(rate) => Amount::PerSecond(number(rate)?),
                    None => Amount::Value(number(last)?),
                };
                Some(Self::Counter(
                    PortName::parse(port)?,
                    counter.trim().parse().ok()?,
                    amount,
                ))
            }
            FaultKind::BadCable => Some(Self::BadCable(port?, chance(last)?)),
            FaultKind::Degrade => Some(Self::Degrade(port?, last.trim().parse().ok()?)),
            FaultKind::Flap => {
                let period = milliseconds(last).filter(|period| period.as_millis() > 0);
                Some(Self::Flap(port?, period?))
            }
            FaultKind::DropAttribute => {
                let id = AttributeId(number(last)?.try_into().ok()?);
                (!subject.is_empty()).then_some(Self::DropAttribute(subject, id))
            }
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
        let millis = |time: &Duration| time.as_nanos() as f64 / NANOS_PER_MILLI;
        match self {
            Self::Counter(port, name, Amount::Value(value)) => write!(f, "{port}:{name}:{value}"),
            Self::Counter(port, name, Amount::PerSecond(rate)) => {
                write!(f, "{port}:{name}:{rate}/s")
            }
            Self::BadCable(port, chance) => write!(f, "{port}:{chance}"),
            Self::Degrade(port, rate) => write!(f, "{port}:{rate}"),
            Self::Flap(port, period) => write!(f, "{port}:{}", millis(period)),
            Self::DropAttribute(node, id) => write!(f, "{node}:{id}"),
            Self::Loss(chance) | Self::Duplicate(chance) => write!(f, "{chance}"),
            Self::DropNth(nth) => write!(f, "{nth}"),
            Self::Delay(limit) => write!(f, "{}", millis(limit)),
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
    Counter,
    BadCable,
    Degrade,
    Flap,
    DropAttribute,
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
        Self::Counter,
        Self::BadCable,
        Self::Degrade,
        Self::Flap,
        Self::DropAttribute,
    ];

    /// Whether it acts on simulated nodes or cables, and not on a link or a clock.
    pub const fn is_of_the_fabric(self) -> bool {
        !matches!(
            self,
            Self::Loss | Self::Duplicate | Self::DropNth | Self::Delay | Self::Clock
        )
    }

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
            Self::Counter => "counter",
            Self::BadCable => "bad-cable",
            Self::Degrade => "degrade",
            Self::Flap => "flap",
            Self::DropAttribute => "drop-attribute",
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
            Self::Counter => {
                "a port, a counter as perfquery names it, and a value or a rate, as in \
                 counter=switch1:3:SymbolErrorCounter:50 or counter=ca2:1:PortXmitData:1000/s"
            }
            Self::BadCable => "a port and a chance from 0 to 1, as in bad-cable=switch1:3:0.2",
            Self::Degrade => "a port and a rate, as in degrade=switch1:3:1xEDR",
            Self::Flap => {
                "a port and a period of 1 to 3600000 milliseconds, as in flap=switch1:3:500"
            }
            Self::DropAttribute => {
                "a node and an attribute's number, as in drop-attribute=ca3:0x15"
            }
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
    #[error(
        "the kinds of fault are loss, duplicate, drop-nth, delay, mute, overrun, clock, counter, \
         bad-cable, degrade, flap and drop-attribute"
    )]
    UnknownKind,
    /// The value is missing, or does not suit the kind.
    #[error("{} takes {}", .0, .0.usage())]
    BadValue(FaultKind),
}
