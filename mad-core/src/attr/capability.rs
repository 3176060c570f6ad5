//! What a port says that it can do.

use crate::wire::field::Field;

bitflags::bitflags! {
    /// PortInfo's CapabilityMask. On a switch only port 0 has one, and it speaks for all ports.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Capabilities: u32 {
        /// A subnet manager runs on this port.
        const IS_SM = 1 << 1;
        /// The port keeps a queue of notices.
        const NOTICES = 1 << 2;
        /// The port sends traps.
        const TRAPS = 1 << 3;
        /// The port has an SL-to-VL table.
        const SL_MAPPING = 1 << 6;
        /// NodeInfo has a system GUID.
        const SYSTEM_GUID = 1 << 11;
        /// The fields for FDR and faster are valid.
        const EXTENDED_SPEEDS = 1 << 14;
        /// CapabilityMask2 is valid.
        const CAPABILITIES_2 = 1 << 15;
        /// A connection manager runs on this port.
        const CONNECTION_MANAGEMENT = 1 << 16;
        /// The port has vendor-specific classes.
        const VENDOR_CLASSES = 1 << 19;
        /// The port sends trap 144 when this mask changes.
        const CAPABILITY_NOTICE = 1 << 22;
        /// The port obeys ClientReregister.
        const CLIENT_REREGISTRATION = 1 << 25;
        /// The switch has MulticastFDBTop.
        const MULTICAST_TOP = 1 << 30;

        const _ = !0;
    }

    /// PortInfo's CapabilityMask2.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Capabilities2: u16 {
        /// Links may be two lanes wide.
        const WIDTH_2X = 1 << 4;
        /// Links may run at HDR.
        const HDR = 1 << 5;
        /// Links may run at NDR.
        const NDR = 1 << 10;
        /// The fields for XDR and faster are valid.
        const EXTENDED_SPEEDS_2 = 1 << 11;
        /// Links may run at XDR.
        const XDR = 1 << 12;

        const _ = !0;
    }
}

macro_rules! flag_fields {
    ($($flags:ty),*) => {$(
        impl Field for $flags {
            #[inline]
            fn from_field(bits: u64) -> Self {
                Self::from_bits_retain(Field::from_field(bits))
            }

            #[inline]
            fn into_field(self) -> u64 {
                self.bits().into()
            }
        }
    )*};
}
flag_fields!(Capabilities, Capabilities2);
