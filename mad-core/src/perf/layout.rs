//! The attributes that hold counters. The places are those of `fields.c` in rdma-core's libibmad.

use super::Counter::{self, *};
use crate::wire::field::{bytes, bytes_mut};
use crate::wire::{AttributeId, Class, Mad, Method, PortNumber};

/// Where the attribute starts in its MAD.
const START: usize = 64;
const LEN: usize = Mad::LEN - START;
const LANES: u8 = 16;

/// The version of the performance class.
pub const CLASS_VERSION: u8 = 1;

/// A counter, its first bit, its length in bits, and the bit that selects it for a reset. The bits
/// of both select fields are counted from the start of the attribute.
#[derive(Clone, Copy, Debug)]
struct Place(Counter, u16, u8, u8);

/// The bit of CounterSelect.
const fn first(bit: u8) -> u8 {
    31 - bit
}

/// Which of the attributes that hold counters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Layout {
    /// PortCounters, which every port has.
    Basic = 0x12,
    /// PortRcvErrorDetails.
    ReceiveErrorDetails = 0x15,
    /// PortXmitDiscardDetails.
    DiscardDetails = 0x16,
    /// PortOpRcvCounters.
    Opcode = 0x17,
    /// PortFlowCtlCounters.
    FlowControl = 0x18,
    /// PortVLOpPackets.
    LanePackets = 0x19,
    /// PortVLOpData.
    LaneData = 0x1a,
    /// PortVLXmitFlowCtlUpdateErrors.
    LaneFlowErrors = 0x1b,
    /// PortVLXmitWaitCounters.
    LaneWait = 0x1c,
    /// PortCountersExtended, in which every counter has 64 bits.
    Extended = 0x1d,
}

const BASIC: &[Place] = &[
    Place(SymbolErrors, 32, 16, first(0)),
    Place(LinkRecoveries, 48, 8, first(1)),
    Place(LinkDowned, 56, 8, first(2)),
    Place(ReceiveErrors, 64, 16, first(3)),
    Place(RemotePhysicalErrors, 80, 16, first(4)),
    Place(RelayErrors, 96, 16, first(5)),
    Place(TransmitDiscards, 112, 16, first(6)),
    Place(TransmitConstraintErrors, 128, 8, first(7)),
    Place(ReceiveConstraintErrors, 136, 8, first(8)),
    Place(IntegrityErrors, 152, 4, first(9)),
    Place(ExcessiveOverruns, 156, 4, first(10)),
    Place(Qp1Dropped, 160, 16, 150),
    Place(Vl15Dropped, 176, 16, first(11)),
    Place(TransmitData, 192, 32, first(12)),
    Place(ReceiveData, 224, 32, first(13)),
    Place(TransmitPackets, 256, 32, first(14)),
    Place(ReceivePackets, 288, 32, first(15)),
    Place(TransmitWait, 320, 32, 151),
];

/// The counters of PortCountersExtended, in order.
pub(super) const EXTENDED: [Counter; 22] = [
    TransmitData,
    ReceiveData,
    TransmitPackets,
    ReceivePackets,
    UnicastTransmitPackets,
    UnicastReceivePackets,
    MulticastTransmitPackets,
    MulticastReceivePackets,
    SymbolErrors,
    LinkRecoveries,
    LinkDowned,
    ReceiveErrors,
    RemotePhysicalErrors,
    RelayErrors,
    TransmitDiscards,
    TransmitConstraintErrors,
    ReceiveConstraintErrors,
    IntegrityErrors,
    ExcessiveOverruns,
    Vl15Dropped,
    TransmitWait,
    Qp1Dropped,
];

const RECEIVE_ERRORS: [Counter; 6] = [
    LocalPhysicalErrors,
    MalformedPackets,
    BufferOverruns,
    LidMappingErrors,
    LaneMappingErrors,
    LoopingErrors,
];

const DISCARDS: [Counter; 4] = [
    InactiveDiscards,
    MtuDiscards,
    LifetimeDiscards,
    HeadOfQueueDiscards,
];

impl Layout {
    const ALL: [Self; 10] = [
        Self::Basic,
        Self::Extended,
        Self::ReceiveErrorDetails,
        Self::DiscardDetails,
        Self::Opcode,
        Self::FlowControl,
        Self::LanePackets,
        Self::LaneData,
        Self::LaneFlowErrors,
        Self::LaneWait,
    ];

    /// Its id in the performance class.
    pub const fn id(self) -> AttributeId {
        AttributeId(self as u16)
    }

    /// The counters that it holds, in order.
    pub fn counters(self) -> impl Iterator<Item = Counter> {
        self.places().map(|Place(counter, ..)| counter)
    }

    /// The value at which a counter stops, if this layout has it.
    pub fn most(self, counter: Counter) -> Option<u64> {
        self.find(counter).map(most)
    }

    fn places(self) -> impl Iterator<Item = Place> {
        (0..u8::MAX).map_while(move |index| self.place(index))
    }

    /// Most have counters of one length, one after another.
    fn place(self, index: u8) -> Option<Place> {
        let of = |counters: &[Counter]| counters.get(usize::from(index)).copied();
        let lane = |counter: Counter| (index < LANES).then_some(counter.on_lane(index));
        let (counter, bits) = match self {
            Self::Basic => return BASIC.get(usize::from(index)).copied(),
            Self::Extended => {
                let counter = of(&EXTENDED)?;
                // Those after the eighth are selected by CounterSelect2.
                let select = if index < 8 { first(index) } else { 71 - index };
                return Some(Place(counter, 64 + 64 * u16::from(index), 64, select));
            }
            Self::ReceiveErrorDetails => (of(&RECEIVE_ERRORS)?, 16),
            Self::DiscardDetails => (of(&DISCARDS)?, 16),
            Self::Opcode => (of(&[OpcodeReceivePackets, OpcodeReceiveData])?, 32),
            Self::FlowControl => (of(&[TransmitFlowPackets, ReceiveFlowPackets])?, 32),
            Self::LanePackets => (lane(LanePackets(0))?, 16),
            Self::LaneData => (lane(LaneData(0))?, 32),
            Self::LaneFlowErrors => (lane(LaneFlowErrors(0))?, 2),
            Self::LaneWait => (lane(LaneWait(0))?, 16),
        };
        let start = 32 + u16::from(index) * u16::from(bits);
        Some(Place(counter, start, bits, first(index)))
    }

    fn find(self, counter: Counter) -> Option<Place> {
        self.places().find(|place| place.0 == counter)
    }
}

/// The counters of one port, as one attribute of the performance class holds them.
///
/// ```
/// use mad_core::perf::{Counter, Layout, PortCounters};
/// use mad_core::wire::{Method, PortNumber};
///
/// let mut counters = PortCounters::new(Layout::Basic, PortNumber(3));
/// counters.set(Counter::LinkDowned, 1000);
/// let read = PortCounters::of(&counters.to_mad(Method::GET_RESPONSE)).unwrap();
/// assert_eq!(read.get(Counter::LinkDowned), Some(255));
/// assert!(read.is_full(Counter::LinkDowned));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PortCounters {
    layout: Layout,
    data: [u8; LEN],
}

impl PortCounters {
    /// In place of a port's number: the sum of all of a node's ports.
    pub const ALL_PORTS: PortNumber = PortNumber(0xff);

    /// Every counter is 0, and none is selected.
    pub const fn new(layout: Layout, port: PortNumber) -> Self {
        let mut data = [0; LEN];
        data[1] = port.0;
        Self { layout, data }
    }

    /// The attribute of `mad`, if that holds counters.
    pub fn of(mad: &Mad) -> Option<Self> {
        let is_it = |layout: &Layout| layout.id() == mad.attribute_id();
        let layout = Layout::ALL.into_iter().find(is_it)?;
        let data = *bytes::<START, _, _>(mad.as_bytes());
        (mad.class() == Class::PERFORMANCE).then_some(Self { layout, data })
    }

    /// A MAD that holds it. A Set resets the counters that are [selected](Self::select).
    pub fn to_mad(&self, method: Method) -> Mad {
        let mut mad = Mad::new(Class::PERFORMANCE, CLASS_VERSION, method, self.layout.id());
        self.write_to(&mut mad);
        mad
    }

    /// Makes it the data of `mad`.
    pub fn write_to(&self, mad: &mut Mad) {
        *bytes_mut::<START, _, _>(mad.as_bytes_mut()) = self.data;
    }

    /// Which attribute it is.
    pub const fn layout(&self) -> Layout {
        self.layout
    }

    /// Whose counters they are.
    pub const fn port(&self) -> PortNumber {
        PortNumber(self.data[1])
    }

    /// The value of a counter, if this layout has it.
    pub fn get(&self, counter: Counter) -> Option<u64> {
        Some(self.read(self.layout.find(counter)?))
    }

    /// Each counter with its value, and whether it is [full](Self::is_full).
    pub fn values(&self) -> impl Iterator<Item = (Counter, u64, bool)> {
        self.layout.places().map(|place| {
            let value = self.read(place);
            (place.0, value, value == most(place))
        })
    }

    /// Whether a counter has stopped at its highest value, so that the true count may be higher.
    pub fn is_full(&self, counter: Counter) -> bool {
        let place = self.layout.find(counter);
        place.is_some_and(|place| self.read(place) == most(place))
    }

    /// Gives a counter this value, or else its highest, if this layout has it.
    pub fn set(&mut self, counter: Counter, value: u64) {
        if let Some(place) = self.layout.find(counter) {
            self.write(place, value);
        }
    }

    /// Gives each counter the value that `value_of` has for it and for whether it is selected.
    pub fn fill(&mut self, mut value_of: impl FnMut(Counter, bool) -> u64) {
        for place in self.layout.places() {
            let value = value_of(place.0, self.read(selector(place)) != 0);
            self.write(place, value);
        }
    }

    /// Marks a counter for a reset.
    pub fn select(&mut self, counter: Counter) {
        if let Some(place) = self.layout.find(counter) {
            self.write(selector(place), 1);
        }
    }

    fn read(&self, place: Place) -> u64 {
        let (span, shift) = span(place);
        let bytes = self.data.get(span).unwrap_or_default().iter();
        bytes.fold(0, |word, &byte| word << 8 | u64::from(byte)) >> shift & most(place)
    }

    fn write(&mut self, place: Place, value: u64) {
        let (span, shift) = span(place);
        let (mut mask, mut value) = (most(place) << shift, value.min(most(place)) << shift);
        for byte in self.data.get_mut(span).unwrap_or_default().iter_mut().rev() {
            *byte = *byte & !(mask as u8) | value as u8;
            (mask, value) = (mask >> 8, value >> 8);
        }
    }
}

fn selector(Place(counter, _, _, select): Place) -> Place {
    Place(counter, select.into(), 1, select)
}

fn most(Place(_, _, bits, _): Place) -> u64 {
    u64::MAX.unbounded_shr(64 - u32::from(bits))
}

/// The bytes that hold a place, and how many bits of the last come after it.
fn span(Place(_, start, bits, _): Place) -> (core::ops::Range<usize>, usize) {
    let (start, end) = (usize::from(start), usize::from(start) + usize::from(bits));
    (start / 8..end.div_ceil(8), end.wrapping_neg() % 8)
}
