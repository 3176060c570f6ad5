//! The attributes of subnet management, as typed views of their bytes.
//!
//! Any bytes are a valid attribute, so a value that the specification reserves survives a round
//! trip and no accessor can fail.
//!
//! ```
//! use mad_core::attr::{Attribute, NodeInfo, NodeType};
//! use mad_core::wire::{Method, DirectedPath, Smp};
//!
//! let mut info = NodeInfo::default();
//! info.set_node_type(NodeType::SWITCH);
//! let mut smp = Smp::directed(Method::GET_RESPONSE, NodeInfo::ID, 0, &DirectedPath::LOCAL);
//! *smp.data_mut() = *info.as_bytes();
//!
//! assert_eq!(NodeInfo::from_bytes(*smp.data()).node_type(), NodeType::SWITCH);
//! ```

use crate::wire::{AttributeId, SMP_DATA_LEN};

/// An attribute that travels in the data of an SMP.
pub trait Attribute: Sized {
    /// Its id in the subnet management classes.
    const ID: AttributeId;

    /// Takes the bytes as they are.
    fn from_bytes(bytes: [u8; SMP_DATA_LEN]) -> Self;

    /// The bytes, as on the wire.
    fn as_bytes(&self) -> &[u8; SMP_DATA_LEN];

    /// The bytes, as on the wire.
    fn as_bytes_mut(&mut self) -> &mut [u8; SMP_DATA_LEN];
}

/// Makes an [`Attribute`] whose default is all zeros, and whose `Debug` shows the given getters.
macro_rules! attribute {
    ($(#[$doc:meta])* $name:ident = $id:expr, debug [$($shown:ident),*]) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub struct $name([u8; $crate::wire::SMP_DATA_LEN]);

        impl $name {
            /// All zeros.
            pub const ZERO: Self = Self([0; $crate::wire::SMP_DATA_LEN]);
        }

        impl Default for $name {
            fn default() -> Self {
                Self::ZERO
            }
        }

        impl $crate::attr::Attribute for $name {
            const ID: $crate::wire::AttributeId = $id;

            #[inline]
            fn from_bytes(bytes: [u8; $crate::wire::SMP_DATA_LEN]) -> Self {
                Self(bytes)
            }

            #[inline]
            fn as_bytes(&self) -> &[u8; $crate::wire::SMP_DATA_LEN] {
                &self.0
            }

            #[inline]
            fn as_bytes_mut(&mut self) -> &mut [u8; $crate::wire::SMP_DATA_LEN] {
                &mut self.0
            }
        }

        impl core::fmt::Debug for $name {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                f.debug_struct(stringify!($name))
                    $(.field(stringify!($shown), &self.$shown()))*
                    .finish_non_exhaustive()
            }
        }
    };
}

/// Gives a `wire_number!` its named values, and a `name` method that knows them.
macro_rules! named_values {
    ($type:ident { $($(#[$doc:meta])* $constant:ident = $value:literal, $name:literal;)* }) => {
        impl $type {
            $($(#[$doc])* pub const $constant: Self = Self($value);)*

            /// The usual name, unless the value is reserved.
            pub const fn name(self) -> Option<&'static str> {
                match self {
                    $(Self::$constant => Some($name),)*
                    _ => None,
                }
            }
        }
    };
}

mod capability;
mod class;
mod manager;
mod node;
mod notice;
mod port;
mod port_rates;
mod rate;
mod switch;

pub use capability::{Capabilities, Capabilities2};
pub use class::ClassPortInfo;
pub use manager::{SmInfo, SmState};
pub use node::{NodeDescription, NodeInfo, NodeType, drives_terminals};
pub use notice::Notice;
pub use port::{ExtendedPortInfo, MtuCode, PhysicalState, PortInfo, PortState};
pub use port_rates::CapabilityMasks;
pub use rate::{LinkRate, LinkSpeed, LinkWidth, ParseRateError, RateSet};
pub use switch::SwitchInfo;
