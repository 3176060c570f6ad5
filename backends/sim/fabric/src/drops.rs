//! Why the fabric lost a packet, and how often.

mad_core::drop_reasons! {
    /// Why the fabric lost a packet.
    DropReason {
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
        /// It asked a node for an attribute that the node is set to ignore.
        DroppedAttribute = "dropped_attribute",
        /// It was a local request at a node that has no power.
        PoweredOff = "powered_off",
        /// A bad cable spoiled it.
        BadCable = "bad_cable",
        /// Its node had too many SMPs waiting.
        Overrun = "overrun",
        /// It needed a stack, and its port has none.
        NoStack = "no_stack",
        /// Its stack had too many packets waiting.
        InboxFull = "inbox_full",
    }
    Drops(u64)
}

impl Drops {
    /// How many were lost in all.
    pub fn total(&self) -> u64 {
        self.0.iter().sum()
    }
}
