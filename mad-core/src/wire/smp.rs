//! Subnet management packets, in their LID-routed and directed forms.

use core::borrow::{Borrow, BorrowMut};

use super::field::{Place, bytes, bytes_mut};
use super::{AttributeId, Class, DirectedPath, Lid, Mad, Method};

/// The length of an SMP's attribute.
pub const SMP_DATA_LEN: usize = 64;
/// The only version of the subnet management classes.
pub(crate) const SMP_CLASS_VERSION: u8 = 1;

type Returning = Place<4, 0, 1>;
type HopPointer = Place<6, 0, 8>;
type HopCount = Place<7, 0, 8>;
type MKey = Place<24, 0, 64>;
type SourceLid = Place<32, 0, 16>;
type DestinationLid = Place<34, 0, 16>;
const DATA: usize = 64;
const INITIAL_PATH: usize = 128;
const RETURN_PATH: usize = 192;

/// A view of a [`Mad`], owned or borrowed, that is an SMP of either form.
#[derive(Clone, Debug)]
pub struct Smp<M>(M);

impl Smp<Mad> {
    /// A request to be routed by LID.
    pub fn lid_routed(method: Method, attribute: AttributeId, modifier: u32) -> Self {
        let class = Class::SUBNET_LID_ROUTED;
        let mut mad = Mad::new(class, SMP_CLASS_VERSION, method, attribute);
        mad.set_attribute_modifier(modifier);
        Self(mad)
    }

    /// A request that follows `path` all the way.
    pub fn directed(
        method: Method,
        attribute: AttributeId,
        modifier: u32,
        path: &DirectedPath,
    ) -> Self {
        let mut mad = Self::lid_routed(method, attribute, modifier).0;
        mad.set_class(Class::SUBNET_DIRECTED);
        let mut route = DirectedSmp(&mut mad);
        route.set_source_lid(Lid::PERMISSIVE);
        route.set_destination_lid(Lid::PERMISSIVE);
        route.set_path(path);
        Self(mad)
    }
}

impl<M: Borrow<Mad>> Smp<M> {
    /// `None` unless `mad` is of a subnet management class.
    #[inline]
    pub fn new(mad: M) -> Option<Self> {
        mad.borrow()
            .class()
            .is_subnet_management()
            .then_some(Self(mad))
    }

    /// Gives the MAD back.
    pub fn into_inner(self) -> M {
        self.0
    }

    /// The key that authorises the request.
    pub fn m_key(&self) -> u64 {
        MKey::get(self.0.borrow().as_bytes())
    }

    /// The attribute.
    pub fn data(&self) -> &[u8; SMP_DATA_LEN] {
        bytes::<DATA, _, _>(self.0.borrow().as_bytes())
    }
}

impl<M: BorrowMut<Mad>> Smp<M> {
    /// Sets [`m_key`](Self::m_key).
    pub fn set_m_key(&mut self, key: u64) {
        MKey::set(self.0.borrow_mut().as_bytes_mut(), key);
    }

    /// The attribute.
    pub fn data_mut(&mut self) -> &mut [u8; SMP_DATA_LEN] {
        bytes_mut::<DATA, _, _>(self.0.borrow_mut().as_bytes_mut())
    }
}

/// A view of the routing fields of a directed-route SMP.
#[derive(Clone, Debug)]
pub struct DirectedSmp<M>(M);

impl<M: Borrow<Mad>> DirectedSmp<M> {
    /// `None` unless `mad` is of the directed-route class.
    #[inline]
    pub fn new(mad: M) -> Option<Self> {
        (mad.borrow().class() == Class::SUBNET_DIRECTED).then_some(Self(mad))
    }

    /// The direction bit: whether the SMP is on its way back.
    pub fn is_returning(&self) -> bool {
        Returning::get(self.bytes()) != 0
    }

    /// The hop that the SMP is on.
    pub fn hop_pointer(&self) -> u8 {
        HopPointer::get(self.bytes()) as u8
    }

    /// The number of directed hops.
    pub fn hop_count(&self) -> u8 {
        HopCount::get(self.bytes()) as u8
    }

    /// DrSLID: the requester, if a LID-routed leg comes before the hops; else permissive.
    pub fn source_lid(&self) -> Lid {
        Lid(SourceLid::get(self.bytes()) as u16)
    }

    /// DrDLID: the responder, if a LID-routed leg comes after the hops; else permissive.
    pub fn destination_lid(&self) -> Lid {
        Lid(DestinationLid::get(self.bytes()) as u16)
    }

    /// The exit port of each hop, from index 1.
    pub fn initial_path(&self) -> &[u8; 64] {
        bytes::<INITIAL_PATH, _, _>(self.bytes())
    }

    /// The entry port of each hop made so far, from index 1.
    pub fn return_path(&self) -> &[u8; 64] {
        bytes::<RETURN_PATH, _, _>(self.bytes())
    }

    /// The route, unless the hop count or a port is out of range.
    pub fn path(&self) -> Option<DirectedPath> {
        DirectedPath::new(self.initial_path().get(1..=usize::from(self.hop_count()))?).ok()
    }

    /// Whether both have the same hops. What lies beyond the hop count means nothing.
    #[inline]
    pub(crate) fn has_route_of(&self, other: &Self) -> bool {
        let (ours, theirs) = (self.initial_path(), other.initial_path());
        let mut hop = usize::from(self.hop_count());
        while hop > 0 && ours.get(hop) == theirs.get(hop) {
            hop -= 1;
        }
        hop == 0 && self.hop_count() == other.hop_count()
    }

    /// Whether the route ends where it starts.
    pub(crate) fn stays_here(&self) -> bool {
        let is_directed = |lid| lid == Lid::PERMISSIVE;
        self.hop_count() == 0
            && is_directed(self.source_lid())
            && is_directed(self.destination_lid())
    }

    fn bytes(&self) -> &[u8; Mad::LEN] {
        self.0.borrow().as_bytes()
    }
}

impl<M: BorrowMut<Mad>> DirectedSmp<M> {
    /// Sets [`hop_pointer`](Self::hop_pointer).
    pub fn set_hop_pointer(&mut self, pointer: u8) {
        HopPointer::set(self.bytes_mut(), pointer.into());
    }

    /// Sets [`source_lid`](Self::source_lid).
    pub fn set_source_lid(&mut self, lid: Lid) {
        SourceLid::set(self.bytes_mut(), lid.0.into());
    }

    /// Sets [`destination_lid`](Self::destination_lid).
    pub fn set_destination_lid(&mut self, lid: Lid) {
        DestinationLid::set(self.bytes_mut(), lid.0.into());
    }

    /// Sets the hop count and the initial path.
    pub fn set_path(&mut self, path: &DirectedPath) {
        HopCount::set(self.bytes_mut(), path.hops().into());
        *bytes_mut::<{ INITIAL_PATH + 1 }, _, _>(self.bytes_mut()) = *path.padded_ports();
    }

    pub(crate) fn return_path_mut(&mut self) -> &mut [u8; 64] {
        bytes_mut::<RETURN_PATH, _, _>(self.bytes_mut())
    }

    fn bytes_mut(&mut self) -> &mut [u8; Mad::LEN] {
        self.0.borrow_mut().as_bytes_mut()
    }
}
