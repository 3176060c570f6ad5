//! ClassPortInfo, which every general-services class has.

use crate::wire::field::{bytes, fields, layout};
use crate::wire::{Address, Class, Gid, GlobalRoute, Lid, Mad, Qpn};

layout! {
    /// What the agent of a class can do. In a reply that redirects, it says where to ask instead.
    ClassPortInfo[72], debug [class_version, capabilities, capabilities2]
}

impl ClassPortInfo {
    const REDIRECT_GID: usize = 8;

    /// An agent of this version of its class, which takes up to 4.096 µs × 2^`response_time`.
    pub fn new(class_version: u8, response_time: u8) -> Self {
        let mut info = Self::ZERO;
        info.set_base_version(Mad::BASE_VERSION);
        info.set_class_version(class_version);
        info.set_response_time(response_time);
        info
    }

    /// The attribute in a MAD of any class.
    pub fn of(mad: &Mad) -> Self {
        let data = mad.as_bytes().get(Self::start_in(mad.class())..);
        Self::from_prefix(data.unwrap_or_default()).unwrap_or(Self::ZERO)
    }

    /// Makes it the data of `mad`.
    pub fn write_to(&self, mad: &mut Mad) {
        let start = Self::start_in(mad.class());
        let data = self.0.iter().copied().chain(core::iter::repeat(0));
        for (to, from) in mad.as_bytes_mut().iter_mut().skip(start).zip(data) {
            *to = from;
        }
    }

    fields! {
        /// The highest MAD base version supported.
        pub base_version, set_base_version: u8 = (0, 0, 8);
        /// The highest version of the class supported.
        pub class_version, set_class_version: u8 = (1, 0, 8);
        /// CapabilityMask. The class gives its upper eight bits their meaning.
        pub capabilities, set_capabilities: u16 = (2, 0, 16);
        /// CapabilityMask2.
        pub capabilities2, set_capabilities2: u32 = (4, 0, 27);
        /// The exponent of the longest time that the agent takes to answer.
        pub response_time, set_response_time: u8 = (7, 3, 5);
        /// The service level to ask on.
        pub redirect_service_level, set_redirect_service_level: u8 = (25, 0, 4);
        /// The port to ask, or 0 for the same one.
        pub redirect_lid, set_redirect_lid: Lid = (28, 0, 16);
        /// The queue pair to ask.
        pub redirect_qpn, set_redirect_qpn: Qpn = (33, 0, 24);
    }

    /// Where to send again what went to `asked`, and drew this with the redirect status.
    pub fn redirect(&self, mut asked: Address) -> Address {
        let gid = Gid(*bytes::<{ Self::REDIRECT_GID }, _, _>(&self.0));
        if self.redirect_lid().is_unicast() {
            asked.lid = self.redirect_lid();
        }
        (asked.qpn, asked.service_level) = (self.redirect_qpn(), self.redirect_service_level());
        asked.global = (gid.0 != [0; 16]).then(|| GlobalRoute::to(gid));
        asked
    }

    /// The performance, baseboard and congestion control classes have 40 bytes before their data.
    fn start_in(class: Class) -> usize {
        match class.0 {
            0x04 | 0x05 | 0x21 => 64,
            _ => class.header_len(),
        }
    }
}
