//! Why frames are dropped.

mad_core::drop_reasons! {
    /// Why a [`RoceLink`](crate::RoceLink) dropped a frame.
    DropReason {
        /// It is for another MAC or IP address.
        NotForUs = "not_for_us",
        /// It is not RoCEv2, ARP or neighbour discovery; or it has a VLAN tag, IP options or
        /// extension headers; or it is a fragment.
        OtherProtocol = "other_protocol",
        /// It is cut short, or a header is impossible or fails its checksum.
        Malformed = "malformed",
        /// Its ICRC is wrong.
        BadIcrc = "bad_icrc",
        /// It is not in the default partition.
        BadPartition = "bad_partition",
        /// It is for QP1 and has another Q_Key.
        BadQKey = "bad_q_key",
        /// No queue pair of that number and service exists.
        UnknownQueuePair = "unknown_queue_pair",
    }
    Drops(u32)
}
