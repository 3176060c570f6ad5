//! Named reasons for dropping a packet, each with a counter.

/// Makes an enum `DropReason` of these variants, and a table `Drops` that counts them.
#[doc(hidden)]
#[macro_export]
macro_rules! drop_reasons {
    ($(#[$doc:meta])* DropReason { $($(#[$why:meta])* $reason:ident = $name:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
        #[error("{}", self.name())]
        #[non_exhaustive]
        pub enum DropReason {
            $($(#[$why])* $reason,)*
        }

        impl DropReason {
            /// Every reason.
            pub const ALL: &[Self] = &[$(Self::$reason),*];

            /// A name for logs and JSON.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$reason => $name,)*
                }
            }
        }

        /// How many packets were dropped for each [`DropReason`]. The counts wrap.
        #[derive(Clone, Debug, Default, PartialEq, Eq)]
        pub struct Drops([u32; DropReason::ALL.len()]);

        impl Drops {
            /// The count for one reason.
            pub fn get(&self, reason: DropReason) -> u32 {
                self.0.get(reason as usize).copied().unwrap_or_default()
            }

            pub(crate) fn count(&mut self, reason: DropReason) {
                if let Some(count) = self.0.get_mut(reason as usize) {
                    *count = count.wrapping_add(1);
                }
            }
        }
    };
}
