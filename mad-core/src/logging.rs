//! Sends a message to `log`, `defmt`, both or neither, so that call sites carry no `cfg`.

macro_rules! emit {
    ($level:ident, $format:literal $(, $argument:expr)*) => {{
        #[cfg(feature = "log")]
        ::log::$level!($format $(, $argument)*);
        #[cfg(feature = "defmt")]
        ::defmt::$level!($format $(, $argument)*);
        #[cfg(not(any(feature = "log", feature = "defmt")))]
        let _ = ($(&$argument,)*);
    }};
}
pub(crate) use emit;
