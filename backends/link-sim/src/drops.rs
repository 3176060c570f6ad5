//! Why the fabric lost a packet, and how often.

use std::fmt;

macro_rules! drop_reasons {
    ($($(#[$doc:meta])* $reason:ident = $name:literal,)*) => {
        /// Why the fabric lost a packet.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum DropReason {
            $($(#[$doc])* $reason,)*
        }

        impl DropReason {
            const ALL: &[Self] = &[$(Self::$reason),*];

            /// A name for scripts, such as `port_down`.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$reason => $name,)*
                }
            }
        }
    };
}

drop_reasons! {
    /// It had to leave by a port that has no link.
    PortDown = "port_down",
    /// It was not an SMP, and had to cross a link that is not Active.
    PortNotActive = "port_not_active",
    /// Its directed route cannot be followed.
    BadRoute = "bad_route",
    /// A switch has no entry for its LID.
    NoRoute = "no_route",
    /// It was led to an adapter that does not have its LID.
    WrongLid = "wrong_lid",
    /// The forwarding tables sent it round in circles.
    Loop = "loop",
    /// A port on its way is not in its partition.
    BadPKey = "bad_p_key",
    /// It had the wrong M_Key.
    BadMKey = "bad_m_key",
    /// Its base version is unknown, or its class does not belong on its queue pair.
    Malformed = "malformed",
    /// It was a request to a muted node.
    Muted = "muted",
    /// Its node had too many SMPs waiting.
    Overrun = "overrun",
    /// It needed a stack, and its port has none.
    NoStack = "no_stack",
    /// Its stack had too many packets waiting.
    InboxFull = "inbox_full",
}

impl fmt::Display for DropReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// How many packets the fabric has lost, by reason.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Drops([u64; DropReason::ALL.len()]);

impl Drops {
    /// How many were lost for this reason.
    pub fn get(&self, reason: DropReason) -> u64 {
        self.0[reason as usize]
    }

    /// How many were lost in all.
    pub fn total(&self) -> u64 {
        self.0.iter().sum()
    }

    /// The reasons that have occurred, with their counts.
    pub fn iter(&self) -> impl Iterator<Item = (DropReason, u64)> + use<> {
        (DropReason::ALL.iter().copied().zip(self.0)).filter(|&(_, count)| count > 0)
    }

    pub(crate) fn count(&mut self, reason: DropReason) {
        self.0[reason as usize] += 1;
    }
}
